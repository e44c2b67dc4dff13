"""AMR graphs: look-ups, edits that return new graphs, and strict reading of PENMAN."""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from itertools import count
from typing import Self, cast

import penman
from penman.models.amr import model as amr_model

Triple = tuple[str, str, str]

INSTANCE = ":instance"
POLARITY = ":polarity"


class Amr(penman.Graph):  # type: ignore[misc]  # penman ships no types
    """A graph that is never changed in place. Roles are stored uninverted, as `penman` does."""

    def __init__(self, triples: Iterable[Triple], top: str) -> None:
        super().__init__(list(triples), top=top)
        self.root = top
        self.facts = cast(list[Triple], self.triples)

    @cached_property
    def concepts(self) -> dict[str, str]:
        return {node: concept for node, role, concept in self.facts if role == INSTANCE}

    @cached_property
    def _outgoing(self) -> dict[str, list[tuple[str, str]]]:
        outgoing = defaultdict(list)
        for source, role, target in self.facts:
            if role != INSTANCE:
                outgoing[source].append((role, target))
        return dict(outgoing)

    def roles(self, node: str) -> list[tuple[str, str]]:
        """Return each role of *node* with its value, a node or a constant."""
        return self._outgoing.get(node, [])

    def value(self, node: str, role: str) -> str | None:
        """Return the first value of *role* on *node*, or None."""
        for name, target in self.roles(node):
            if name == role:
                return target
        return None

    def find_parents(self, node: str) -> list[tuple[str, str]]:
        """Return each node that has *node* in some role, with that role."""
        return [(s, role) for s, role, t in self.facts if t == node and role != INSTANCE]

    def is_negated(self, node: str) -> bool:
        """Return whether *node* has `:polarity -`."""
        return (POLARITY, "-") in self.roles(node)

    def get_name(self, node: str) -> str | None:
        """Return the name of a named entity, or None for any other node."""
        if (name := self.value(node, ":name")) is None:
            return None
        return " ".join(
            unquote_constant(part) for role, part in self.roles(name) if role.startswith(":op")
        )

    def find_reachable(self, start: str, avoiding: Collection[str] = ()) -> set[str]:
        """Return the nodes connected to *start*, in either direction, not passing *avoiding*."""
        neighbours = defaultdict(list)
        for source, role, target in self.facts:
            if role != INSTANCE and target in self.concepts:
                neighbours[source].append(target)
                neighbours[target].append(source)
        found, frontier = {start}, [start]
        while frontier:
            for node in neighbours[frontier.pop()]:
                if node not in found and node not in avoiding:
                    found.add(node)
                    frontier.append(node)
        return found

    def copy_with(self, *triples: Triple) -> Self:
        """Return a copy with *triples* added."""
        return type(self)([*self.facts, *triples], self.root)

    def copy_without(self, *triples: Triple) -> Self:
        """Return a copy with *triples* removed."""
        return type(self)([t for t in self.facts if t not in triples], self.root)

    def rooted_at(self, node: str) -> Self:
        """Return a copy whose top is *node*."""
        return type(self)(self.facts, node)

    def renaming(self, node: str, concept: str) -> Self:
        """Return a copy with another concept at *node*."""
        old = (node, INSTANCE, self.concepts[node])
        return type(self)(
            ((node, INSTANCE, concept) if t == old else t for t in self.facts), self.root
        )

    def without(self, node: str) -> Self:
        """Return a copy without *node* and whatever was connected only through it.

        >>> print(decode_graph("(w / win-01 :time (d / day :mod (n / next)))").without("d").line)
        (w / win-01)
        """
        kept = self.find_reachable(self.root, avoiding={node})
        lost = set(self.concepts) - kept
        remaining = (
            (source, role, target)
            for source, role, target in self.facts
            if source in kept and (role == INSTANCE or target not in lost)
        )
        return type(self)(remaining, self.root)

    def toggling_polarity(self, node: str) -> Self:
        """Return a copy with the negation of *node* flipped.

        >>> print(decode_graph("(w / win-01)").toggling_polarity("w").line)
        (w / win-01 :polarity -)
        """
        negation = (node, POLARITY, "-")
        return self.copy_without(negation) if self.is_negated(node) else self.copy_with(negation)

    def wrapped(self, pattern: str, **bound: str) -> Self:
        """Return a copy under a new top. *pattern* is PENMAN, with CLAIM for the old top.

        >>> print(decode_graph("(p / play-01)").wrapped("(p / possible-01 :ARG1 CLAIM)").line)
        (p2 / possible-01 :ARG1 (p / play-01))
        """
        triples, top = self._instantiate(decode_graph(pattern), {"CLAIM": self.root, **bound})
        return type(self)([*triples, *self.facts], top)

    def attaching(self, node: str, role: str, branch: "str | Amr", **bound: str) -> Self:
        """Return a copy with *branch* in a role of *node*. *bound* maps its names to old nodes.

        >>> print(decode_graph("(w / win-01)").attaching("w", ":topic", "(s / sport)").line)
        (w / win-01 :topic (s / sport))
        """
        pattern = decode_graph(branch) if isinstance(branch, str) else branch
        triples, top = self._instantiate(pattern, bound)
        return self.copy_with((node, role, top), *triples)

    def _instantiate(self, pattern: "Amr", bound: dict[str, str]) -> tuple[list[Triple], str]:
        names, taken = dict(bound), set(self.concepts)
        for node, concept in pattern.concepts.items():
            names[node] = choose_variable(concept, taken)
            taken.add(names[node])
        triples = [
            (names[source], role, target if role == INSTANCE else names.get(target, target))
            for source, role, target in pattern.facts
        ]
        return triples, names[pattern.root]

    @cached_property
    def text(self) -> str:
        """The graph in indented PENMAN."""
        return str(penman.encode(self, model=amr_model, indent=4))

    @property
    def line(self) -> str:
        """The graph in PENMAN on one line."""
        return str(penman.encode(self, model=amr_model, indent=None))


@lru_cache(maxsize=512)
def decode_graph(pattern: str) -> Amr:
    """Decode trusted PENMAN, written in the code. For text from a model, use `read_graph`."""
    graph = penman.decode(pattern, model=amr_model)
    return Amr(cast(list[Triple], graph.triples), str(graph.top))


def choose_variable(concept: str, taken: Collection[str]) -> str:
    """Return a variable for *concept* that is not *taken*: its initial, numbered if need be."""
    initial = concept[0] if concept[0].isascii() and concept[0].islower() else "x"
    candidates = (initial if n == 1 else f"{initial}{n}" for n in count(1))
    return next(name for name in candidates if name not in taken)


def quote_constant(text: str) -> str:
    """Return *text* as a PENMAN string constant."""
    return json.dumps(text, ensure_ascii=False)


def unquote_constant(constant: str) -> str:
    """Return the text of a PENMAN constant, without its quotation marks and escapes."""
    if not constant.startswith('"'):
        return constant
    return constant[1:-1].replace('\\"', '"').replace("\\\\", "\\")


def strip_sense(concept: str) -> str:
    """Return a concept without its PropBank sense number.

    >>> strip_sense("give-up-07"), strip_sense("film")
    ('give-up', 'film')
    """
    stem, _, sense = concept.rpartition("-")
    return stem if stem and sense.isdigit() else concept


def is_frame(concept: str) -> bool:
    """Return whether *concept* is a PropBank frame, which has a sense number."""
    return strip_sense(concept) != concept


def format_named_entity(concept: str, name: str) -> str:
    """Return a named entity in PENMAN.

    >>> format_named_entity("city", "New York")
    '(x / city :name (n / name :op1 "New" :op2 "York"))'
    """
    parts = " ".join(f":op{i} {quote_constant(part)}" for i, part in enumerate(name.split(), 1))
    return f"(x / {concept} :name (n / name {parts}))"


# A string that is left open is matched too, so that no search starts again inside it.
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*(?P<end>")?')
_VARIABLE = re.compile(r"[a-z]\d*")
_MAX_DEPTH = 100

logging.getLogger("penman").setLevel(logging.ERROR)  # read_graph raises on these instead


class MalformedGraph(ValueError):
    """A graph that cannot be trusted to mean what its writer meant."""


def read_graph(text: str) -> Amr:
    """Read the one graph in *text*, which may open with comments, or raise `MalformedGraph`.

    `penman` alone accepts, or silently shortens, many graphs that are malformed.

    >>> read_graph("(w / win-01 :ARG0 (b / boy)) :time (n / now))")
    Traceback (most recent call last):
    adversem_core.amr.graphs.MalformedGraph: text follows the end of the graph
    """
    body = strip_comments(text).strip()
    _check_punctuation(mask_strings(body))
    try:
        decoded = penman.decode(body, model=amr_model)
    except penman.DecodeError as error:
        raise MalformedGraph(f"not PENMAN: {error.message}") from None
    graph = Amr(cast(list[Triple], decoded.triples), str(decoded.top))
    if found := find_graph_errors(graph):
        raise MalformedGraph("; ".join(found))
    return graph


def strip_comments(text: str) -> str:
    """Remove the lines that start with "#"."""
    return "\n".join(line for line in text.split("\n") if not line.lstrip().startswith("#"))


def mask_strings(text: str) -> str:
    """Replace the contents of quoted strings with underscores, as they may hold brackets or colons."""
    return _STRING.sub(lambda m: f'"{"_" * (len(m[0]) - 2)}"' if m["end"] else m[0], text)


def _check_punctuation(skeleton: str) -> None:
    if not skeleton.startswith("("):
        raise MalformedGraph("the text does not start with a graph")
    # penman takes the "~9" of "5~9" for an alignment, and curly marks for part of a name.
    if stray := re.search("[~“”]", skeleton):
        raise MalformedGraph(f"a value with {stray[0]} must stand in straight quotation marks")
    depth = 0
    for bracket in re.finditer("[()]", skeleton):
        depth += 1 if bracket[0] == "(" else -1
        if depth > _MAX_DEPTH:
            raise MalformedGraph(f"the graph is more than {_MAX_DEPTH} levels deep")
        if depth == 0 and bracket.end() < len(skeleton):
            raise MalformedGraph("text follows the end of the graph")
    if depth:
        raise MalformedGraph("a bracket or a quotation is not closed")


def find_graph_errors(graph: Amr) -> list[str]:
    """Return a message for each way in which *graph* is not well formed."""
    if graph.root not in graph.concepts:
        return ["the top is not a node"]
    definitions = Counter(node for node, role, _ in graph.facts if role == INSTANCE)
    found = [f"{node} is defined twice" for node, times in definitions.items() if times > 1]
    for source, role, target in graph.facts:
        if source not in definitions:
            found.append(f"{source} is not defined")
        elif not target:
            found.append(
                f"{source} has no {'concept' if role == INSTANCE else 'value for ' + role}"
            )
        elif role == INSTANCE:
            continue
        elif _VARIABLE.fullmatch(target) and target not in definitions:
            found.append(f"{target} is not defined")
        elif role == POLARITY and target not in ("-", "+") and target not in definitions:
            found.append(f"the polarity of {source} is {target}, which is neither - nor a node")
        elif not amr_model.has_role(role):
            found.append(f"{role} is not an AMR role")
    if apart := set(definitions) - graph.find_reachable(graph.root):
        found.append(f"{', '.join(sorted(map(str, apart)))} not joined to the top")
    return found
