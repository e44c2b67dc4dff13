"""Whether a graph is well formed. `penman` alone accepts, or silently shortens, many that are not."""

import logging
import re
from collections import Counter
from typing import cast

import penman
from penman.models.amr import model as amr_model

from adversem_core.amr.graphs import INSTANCE, POLARITY, Amr, Triple

# One that is left open is matched too, so that no search starts again inside it.
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*(?P<end>")?')
_VARIABLE = re.compile(r"[a-z]\d*")
_DEEPEST = 100

logging.getLogger("penman").setLevel(logging.ERROR)  # what it warns of, we refuse with a reason


class MalformedGraph(ValueError):
    """A graph that cannot be trusted to mean what its writer meant."""


def read_graph(text: str) -> Amr:
    """The one graph in *text*, which may open with comment lines.

    >>> read_graph("(w / win-01 :ARG0 (b / boy)) :time (n / now))")
    Traceback (most recent call last):
    adversem_core.amr.well_formed.MalformedGraph: text follows the end of the graph
    """
    body = without_comments(text).strip()
    _check_marks(skeleton_of(body))
    try:
        decoded = penman.decode(body, model=amr_model)
    except penman.DecodeError as error:
        raise MalformedGraph(f"not PENMAN: {error.message}") from None
    graph = Amr(cast(list[Triple], decoded.triples), str(decoded.top))
    if found := problems(graph):
        raise MalformedGraph("; ".join(found))
    return graph


def without_comments(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not line.lstrip().startswith("#"))


def skeleton_of(text: str) -> str:
    """*text* with its strings blanked, as they may hold brackets and colons."""
    return _STRING.sub(lambda m: f'"{"_" * (len(m[0]) - 2)}"' if m["end"] else m[0], text)


def _check_marks(skeleton: str) -> None:
    if not skeleton.startswith("("):
        raise MalformedGraph("the text does not start with a graph")
    # penman takes the "~9" of "5~9" for an alignment, and curly marks for part of a name.
    if stray := re.search("[~“”]", skeleton):
        raise MalformedGraph(f"a value with {stray[0]} must stand in straight quotation marks")
    depth = 0
    for bracket in re.finditer("[()]", skeleton):
        depth += 1 if bracket[0] == "(" else -1
        if depth > _DEEPEST:
            raise MalformedGraph(f"the graph is more than {_DEEPEST} levels deep")
        if depth == 0 and bracket.end() < len(skeleton):
            raise MalformedGraph("text follows the end of the graph")
    if depth:
        raise MalformedGraph("a bracket or a quotation is not closed")


def problems(graph: Amr) -> list[str]:
    """Everything that is wrong with *graph*."""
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
    if apart := set(definitions) - graph.reachable(graph.root):
        found.append(f"{', '.join(sorted(map(str, apart)))} not joined to the top")
    return found
