"""Lining up a model's graph with the words of its sentence, or with another graph."""

from collections import Counter

from adversem_core.amr.graphs import INSTANCE, Amr, fresh_variable, lemma_of
from adversem_core.amr.parser import Parse


def with_graph(analysis: Parse, graph: Amr) -> Parse:
    """The embedded *analysis* of a sentence, around another parser's graph of it.

    A node takes the word of the one embedded node that has its name or concept, if there is one.
    """
    ours, theirs = _by_unique_label(analysis.graph), _by_unique_label(graph)
    node_for = {node: theirs[label] for label, node in ours.items() if label in theirs}
    alignments = {node_for[n]: word for n, word in analysis.alignments.items() if n in node_for}
    predicate = node_for.get(analysis.predicate or "")
    return Parse(analysis.sentence, graph, analysis.doubt, alignments, predicate)


def _by_unique_label(graph: Amr) -> dict[str, str]:
    labels = {node: graph.name_of(node) or lemma_of(c) for node, c in graph.concepts.items()}
    counts = Counter(labels.values())
    return {label: node for node, label in labels.items() if counts[label] == 1}


def in_variables_of(reference: Amr, graph: Amr) -> Amr:
    """*graph* with the variables that *reference* has for the same nodes, so that the two compare.

    >>> from adversem_core.amr.graphs import graph_of
    >>> won, hedged = graph_of("(w / win-01)"), graph_of("(w / possible-01 :ARG1 (x / win-01))")
    >>> print(in_variables_of(won, hedged).line)
    (p / possible-01 :ARG1 (w / win-01))
    """
    mine, theirs = _surroundings(graph), _surroundings(reference)
    pairs = [
        (node, other)
        for node, concept in graph.concepts.items()
        for other, other_concept in reference.concepts.items()
        if concept == other_concept or node == other
    ]

    def likeness(pair: tuple[str, str]) -> tuple[bool, int, bool]:
        node, other = pair
        is_alike = graph.concepts[node] == reference.concepts[other]
        return is_alike, len(mine[node] & theirs[other]), node == other

    names: dict[str, str] = {}
    for node, other in sorted(pairs, key=likeness, reverse=True):
        if node not in names and other not in names.values():
            names[node] = other
    taken = {*reference.concepts, *graph.concepts}
    for node, concept in graph.concepts.items():
        if node not in names:
            names[node] = fresh_variable(concept, taken) if node in reference.concepts else node
            taken.add(names[node])
    facts = [(names[s], r, t if r == INSTANCE else names.get(t, t)) for s, r, t in graph.facts]
    return Amr(facts, names[graph.root])


def _surroundings(graph: Amr) -> dict[str, set[tuple[str, str]]]:
    def label(value: str) -> str:
        return graph.name_of(value) or graph.concepts.get(value, value)

    around = {node: {("is", label(node))} for node in graph.concepts}
    for source, role, target in graph.facts:
        if role != INSTANCE:
            around[source].add((role, label(target)))
            if target in around:
                around[target].add((f"{role}-of", label(source)))
    return around
