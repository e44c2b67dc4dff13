"""Whether a graph is well formed. `penman` alone accepts, or silently shortens, many that are not."""

import re
from collections import Counter
from typing import cast

import penman
from penman.models.amr import model as amr_model

from adversem_core.semantics.graphs import INSTANCE, Amr, Triple

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_VARIABLE = re.compile(r"[a-z]\d*")
_DEEPEST = 100


class MalformedGraph(ValueError):
    """A graph that cannot be trusted to mean what its writer meant."""


def read_graph(text: str) -> Amr:
    """The one graph in *text*, which may open with comment lines.

    >>> read_graph("(w / win-01 :ARG0 (b / boy)) :time (n / now))")
    Traceback (most recent call last):
    adversem_core.semantics.well_formed.MalformedGraph: text follows the end of the graph
    """
    body = "\n".join(line for line in text.split("\n") if not line.lstrip().startswith("#")).strip()
    _check_brackets(_STRING.sub('""', body))
    try:
        decoded = penman.decode(body, model=amr_model)
    except penman.DecodeError as error:
        raise MalformedGraph(f"not PENMAN: {error.message}") from None
    graph = Amr(cast(list[Triple], decoded.triples), str(decoded.top))
    if found := problems(graph):
        raise MalformedGraph("; ".join(found))
    return graph


def _check_brackets(skeleton: str) -> None:
    if not skeleton.startswith("("):
        raise MalformedGraph("the text does not start with a graph")
    depth = 0
    for position, character in enumerate(skeleton, start=1):
        depth += (character == "(") - (character == ")")
        if depth > _DEEPEST:
            raise MalformedGraph(f"the graph is more than {_DEEPEST} levels deep")
        if depth == 0 and position < len(skeleton):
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
        elif not amr_model.has_role(role):
            found.append(f"{role} is not an AMR role")
    if apart := set(definitions) - graph.reachable(graph.root):
        found.append(f"{', '.join(sorted(map(str, apart)))} not joined to the top")
    return found
