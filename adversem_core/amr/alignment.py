"""Align a model's graph with the words of its sentence, or with another graph."""

from collections import Counter

from adversem_core.amr.graphs import INSTANCE, Amr, choose_variable, strip_sense
from adversem_core.amr.parser import Parse


def align_graph(analysis: Parse, graph: Amr) -> Parse:
    """Return the embedded parser's *analysis* with another parser's *graph* in place of its own.

    A node takes the word of the one embedded node that has its name or concept, if there is one.
    """
    ours, theirs = _index_by_unique_label(analysis.graph), _index_by_unique_label(graph)
    node_for = {node: theirs[label] for label, node in ours.items() if label in theirs}
    alignments = {node_for[n]: word for n, word in analysis.alignments.items() if n in node_for}
    predicate = node_for.get(analysis.predicate or "")
    return Parse(analysis.sentence, graph, analysis.doubt, alignments, predicate)


def _index_by_unique_label(graph: Amr) -> dict[str, str]:
    labels = {node: graph.get_name(node) or strip_sense(c) for node, c in graph.concepts.items()}
    counts = Counter(labels.values())
    return {label: node for node, label in labels.items() if counts[label] == 1}


def align_variables(reference: Amr, graph: Amr) -> Amr:
    """Rename the variables of *graph* to those of the matching nodes of *reference*.

    >>> from adversem_core.amr.graphs import decode_graph
    >>> won = decode_graph("(w / win-01)")
    >>> hedged = decode_graph("(w / possible-01 :ARG1 (x / win-01))")
    >>> print(align_variables(won, hedged).line)
    (p / possible-01 :ARG1 (w / win-01))
    """
    mine, theirs = _collect_neighbourhoods(graph), _collect_neighbourhoods(reference)
    pairs = [
        (node, other)
        for node, concept in graph.concepts.items()
        for other, other_concept in reference.concepts.items()
        if concept == other_concept or node == other
    ]

    def score_match(pair: tuple[str, str]) -> tuple[bool, int, bool]:
        node, other = pair
        is_alike = graph.concepts[node] == reference.concepts[other]
        return is_alike, len(mine[node] & theirs[other]), node == other

    names: dict[str, str] = {}
    for node, other in sorted(pairs, key=score_match, reverse=True):
        if node not in names and other not in names.values():
            names[node] = other
    taken = {*reference.concepts, *graph.concepts}
    for node, concept in graph.concepts.items():
        if node not in names:
            names[node] = choose_variable(concept, taken) if node in reference.concepts else node
            taken.add(names[node])
    facts = [(names[s], r, t if r == INSTANCE else names.get(t, t)) for s, r, t in graph.facts]
    return Amr(facts, names[graph.root])


def _collect_neighbourhoods(graph: Amr) -> dict[str, set[tuple[str, str]]]:
    def get_label(value: str) -> str:
        return graph.get_name(value) or graph.concepts.get(value, value)

    around = {node: {("is", get_label(node))} for node in graph.concepts}
    for source, role, target in graph.facts:
        if role != INSTANCE:
            around[source].add((role, get_label(target)))
            if target in around:
                around[target].add((f"{role}-of", get_label(source)))
    return around
