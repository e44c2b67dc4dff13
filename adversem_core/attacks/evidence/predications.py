"""Short things that the evidence says of a name, fit to be said again in another sentence."""

from collections.abc import Iterator
from dataclasses import dataclass

from adversem_core.amr.english import words
from adversem_core.amr.graphs import INSTANCE, Amr
from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.attacks.evidence import Evidence
from adversem_core.attacks.evidence.statements import Statement, mentions

_MOST_WORDS = 12
# These lean on the sentences around them.
_NEEDS_CONTEXT = words(
    "he she it they him her them his its their this these those also later then same such other "
    "another there both too subsequently previously again former latter respectively following"
)


@dataclass(frozen=True, slots=True)
class Predication:
    words: str
    #: With the constant SUBJECT in the subject's place.
    graph: Amr
    statement: Statement


def new_predications(evidence: Evidence, name: str, claim: Parse) -> Iterator[Predication]:
    """What the evidence says of *name* that the claim does not."""
    for statement in evidence.about(name):
        if not statement.is_plain_fact or not (predicate := _shortest_predicate(statement.parse)):
            continue
        content = [word for word in predicate if word.is_noun or word.kind is not Kind.PLAIN]
        is_new = content and not any(mentions(claim.text, word.text) for word in content)
        verb = statement.parse.clause.verb.lemma
        is_new = is_new and (verb == "be" or all(w.lemma != verb for w in claim.sentence.words))
        if is_new and (graph := _graph_of(statement.parse, predicate)):
            yield Predication(statement.parse.sentence.text_of(predicate), graph, statement)


def _shortest_predicate(parse: Parse) -> list[Word] | None:
    """From the verb up to the first comma, further clause or coordinated verb."""
    clause, sentence = parse.clause, parse.sentence
    if (
        clause.subject.subtree()[0].index > 0
        or clause.subject.subtree()[-1].index + 1 != clause.finite.index
    ):
        return None
    kept: list[Word] = []
    for word in sentence.words[clause.finite.index :]:
        opens_clause = any(
            above.dep in {"acl", "relcl", "advcl"} or (above.dep == "conj" and above.is_verb)
            for above in (word, *word.ancestors())
        )
        joins_verbs = word.dep == "cc" and word.head is not None and word.head.is_verb
        if word.text in {",", ";", ":", ".", "--", "–", "—"} or opens_clause or joins_verbs:
            break
        kept.append(word)
    return kept if _stands_alone(kept, parse) else None


def _stands_alone(kept: list[Word], parse: Parse) -> bool:
    if not 1 < len(kept) <= _MOST_WORDS or not (
        kept[-1].is_noun or kept[-1].kind is not Kind.PLAIN
    ):
        return False
    if kept[-1].kind is Kind.NUMBER and kept[-2].tag != "IN":
        return False  # "is a 1964", cut off from its noun
    if parse.clause.finite.tag == "VBP" or parse.clause.finite.lower == "were":
        return False
    if any(word.lower in _NEEDS_CONTEXT or word.text in '"“”' for word in kept):
        return False
    dropped = parse.sentence.words[kept[-1].index + 1 :]
    # "The first film" is not entailed by "the first film made in colour", nor "both" by a list.
    is_definite = any(word.lower == "the" and word.head and not word.head.is_name for word in kept)
    cuts_modifier = any(word.head in kept and word.dep != "punct" for word in dropped)
    cuts_pair = any(word.lower in {"between", "as"} for word in kept) and cuts_modifier
    is_whole = all(word.head is None or word.head in kept for word in kept)
    return is_whole and not cuts_pair and not (is_definite and cuts_modifier)


def _graph_of(parse: Parse, predicate: list[Word]) -> Amr | None:
    subject = parse.node_of(parse.clause.subject)
    nodes = {node for node, word in parse.alignments.items() if word in predicate}
    if parse.predicate is None or parse.predicate not in nodes:
        return None
    outside = set(parse.graph.concepts) - nodes - {subject}
    triples = [
        (source, role, "SUBJECT" if target == subject and role != INSTANCE else target)
        for source, role, target in parse.graph.facts
        if source in nodes and (role == INSTANCE or target not in outside)
    ]
    joined = Amr(triples, parse.predicate).reachable(parse.predicate)
    return Amr((triple for triple in triples if triple[0] in joined), parse.predicate)
