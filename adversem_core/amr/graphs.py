"""AMR graphs: `penman` graphs with quick look-ups, and edits that return new graphs."""

import json
from collections import defaultdict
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
        """Each role of *node* with its value, a node or a constant."""
        return self._outgoing.get(node, [])

    def value(self, node: str, role: str) -> str | None:
        for name, target in self.roles(node):
            if name == role:
                return target
        return None

    def holders(self, node: str) -> list[tuple[str, str]]:
        """Each node that has *node* in some role, with that role."""
        return [(s, role) for s, role, t in self.facts if t == node and role != INSTANCE]

    def is_negated(self, node: str) -> bool:
        return (POLARITY, "-") in self.roles(node)

    def name_of(self, node: str) -> str | None:
        if (name := self.value(node, ":name")) is None:
            return None
        return " ".join(unquoted(part) for role, part in self.roles(name) if role.startswith(":op"))

    def reachable(self, start: str, avoiding: Collection[str] = ()) -> set[str]:
        """The nodes joined to *start* by edges in either direction, without passing *avoiding*."""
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

    def adding(self, *triples: Triple) -> Self:
        return type(self)([*self.facts, *triples], self.root)

    def removing(self, *triples: Triple) -> Self:
        return type(self)([t for t in self.facts if t not in triples], self.root)

    def rooted_at(self, node: str) -> Self:
        return type(self)(self.facts, node)

    def renaming(self, node: str, concept: str) -> Self:
        """The graph with another concept at *node*."""
        old = (node, INSTANCE, self.concepts[node])
        return type(self)(
            ((node, INSTANCE, concept) if t == old else t for t in self.facts), self.root
        )

    def without(self, node: str) -> Self:
        """The graph less *node* and whatever hung on it alone.

        >>> print(graph_of("(w / win-01 :time (d / day :mod (n / next)))").without("d").line)
        (w / win-01)
        """
        kept = self.reachable(self.root, avoiding={node})
        lost = set(self.concepts) - kept
        remaining = (
            (source, role, target)
            for source, role, target in self.facts
            if source in kept and (role == INSTANCE or target not in lost)
        )
        return type(self)(remaining, self.root)

    def toggling_polarity(self, node: str) -> Self:
        """The graph with *node* negated, or no longer negated.

        >>> print(graph_of("(w / win-01)").toggling_polarity("w").line)
        (w / win-01 :polarity -)
        """
        negation = (node, POLARITY, "-")
        return self.removing(negation) if self.is_negated(node) else self.adding(negation)

    def wrapped(self, pattern: str, **bound: str) -> Self:
        """The graph under a new top, written in PENMAN with CLAIM for the old top.

        >>> print(graph_of("(p / play-01)").wrapped("(p / possible-01 :ARG1 CLAIM)").line)
        (p2 / possible-01 :ARG1 (p / play-01))
        """
        triples, top = self._instantiate(graph_of(pattern), {"CLAIM": self.root, **bound})
        return type(self)([*triples, *self.facts], top)

    def attaching(self, node: str, role: str, branch: "str | Amr", **bound: str) -> Self:
        """The graph with a new *branch* in a role of *node*; *bound* maps its names to old nodes.

        >>> print(graph_of("(w / win-01)").attaching("w", ":topic", "(s / sport)").line)
        (w / win-01 :topic (s / sport))
        """
        pattern = graph_of(branch) if isinstance(branch, str) else branch
        triples, top = self._instantiate(pattern, bound)
        return self.adding((node, role, top), *triples)

    def _instantiate(self, pattern: "Amr", bound: dict[str, str]) -> tuple[list[Triple], str]:
        names, taken = dict(bound), set(self.concepts)
        for node, concept in pattern.concepts.items():
            names[node] = fresh_variable(concept, taken)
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
def graph_of(pattern: str) -> Amr:
    """A graph written in the code. For text from a model, use `well_formed.read_graph`."""
    graph = penman.decode(pattern, model=amr_model)
    return Amr(cast(list[Triple], graph.triples), str(graph.top))


def fresh_variable(concept: str, taken: Collection[str]) -> str:
    initial = concept[0] if concept[0].isascii() and concept[0].islower() else "x"
    candidates = (initial if n == 1 else f"{initial}{n}" for n in count(1))
    return next(name for name in candidates if name not in taken)


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def unquoted(constant: str) -> str:
    if not constant.startswith('"'):
        return constant
    return constant[1:-1].replace('\\"', '"').replace("\\\\", "\\")


def lemma_of(concept: str) -> str:
    """The word in a concept.

    >>> lemma_of("give-up-07"), lemma_of("film")
    ('give-up', 'film')
    """
    stem, _, sense = concept.rpartition("-")
    return stem if stem and sense.isdigit() else concept


def is_frame(concept: str) -> bool:
    return lemma_of(concept) != concept


def named(concept: str, name: str) -> str:
    """A named entity in PENMAN.

    >>> named("city", "New York")
    '(x / city :name (n / name :op1 "New" :op2 "York"))'
    """
    parts = " ".join(f":op{i} {quoted(part)}" for i, part in enumerate(name.split(), start=1))
    return f"(x / {concept} :name (n / name {parts}))"
