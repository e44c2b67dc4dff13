"""OpenIE triples: a subject, a relation in the sentence's own words, and what it relates it to."""

from collections.abc import Iterator, Sequence

from adversem_core.amr.syntax.clauses import SUBJECTS
from adversem_core.amr.syntax.repairs import REPORTING_VERBS
from adversem_core.amr.syntax.words import Sentence, Word
from adversem_core.srl.phrases import in_order, phrase, spans
from adversem_core.srl.predicates import Predicate, is_infinitive, predicates_in
from adversem_core.srl.propositions import VERB, Proposition

_OBJECTS = ("dative", "dobj", "attr", "acomp", "oprd", "xcomp", "ccomp")
_ADJUNCTS = ("prep", "agent", "npadvmod", "advmod", "advcl")
_MOST_ARGUMENTS = 9


def triples_in(sentence: Sentence) -> list[Proposition]:
    """One for each clause with a subject and something said of it, and one for each apposition."""
    stated = [triple for each in predicates_in(sentence) if (triple := _of_clause(each))]
    return [*stated, *_of_appositions(sentence)]


def _of_clause(predicate: Predicate) -> Proposition | None:
    verb, subject = predicate.verb, predicate.subject
    if verb.dep in {"xcomp", "pcomp"} or is_infinitive(verb):
        return None  # these assert nothing by themselves, and are part of another clause's triple
    stand_in = {predicate.pronoun: predicate.antecedent}
    subject = stand_in.get(subject) or subject or verb.dependent("expl")
    objects = [w for w in verb.dependents(*_OBJECTS) if w.dep != "ccomp" or _is_said(w, verb)]
    adjuncts = [word for word in verb.dependents(*_ADJUNCTS) if _belongs(word, verb)]
    arguments = [stand_in.get(word) or word for word in (*objects, *adjuncts)]
    arguments = [word for word in arguments if word is not subject][:_MOST_ARGUMENTS]
    if subject is None or not arguments:
        return None
    relation = [verb, *_auxiliaries(verb), *verb.dependents("prt")]
    relation += [w for w in verb.dependents("advmod") if subject.index < w.index == verb.index - 1]
    tops = [subject, *(word for word in arguments if word not in relation)]
    if len(tops) == 1:
        return None
    apart = {*relation, *tops, *verb.ancestors()}
    parts = [phrase(top, apart | _asides(top)) for top in tops]
    if tops[1].dep in {"prep", "agent"} and parts[1][0] is tops[1] and len(parts[1]) > 1:
        relation.append(parts[1].pop(0))
    return _triple(relation, parts)


def _is_said(clause: Word, verb: Word) -> bool:
    return clause.index > verb.index or verb.lemma in REPORTING_VERBS


def _belongs(adjunct: Word, verb: Word) -> bool:
    """Whether it is part of this fact, unlike "however" or a clause that states another."""
    if adjunct.dep == "advcl":
        return adjunct.index > verb.index and is_infinitive(adjunct)
    return adjunct.dep != "advmod" or adjunct.index > verb.index


def _auxiliaries(verb: Word) -> list[Word]:
    own = verb.dependents("aux", "auxpass", "neg")
    head = verb.head
    if own or head is None or verb.dep != "conj" or verb.dependent(*SUBJECTS):
        return own
    return _auxiliaries(head) if verb.tag == head.tag else []


def _asides(top: Word) -> set[Word]:
    """What a comma sets off within a phrase. It gets a triple of its own."""
    words = top.subtree()
    commas = {word.index for word in words if word.text in {",", "(", "--"}}
    return {
        word
        for word in words
        if word.dep in {"relcl", "appos", "acl"} and word.subtree()[0].index - 1 in commas
    } - {top}


def _of_appositions(sentence: Sentence) -> Iterator[Proposition]:
    for word in sentence.words:
        noun, first = word.head, word.subtree()[0]
        mark = sentence.before(first)
        if word.dep == "appos" and noun and word.is_noun and mark and mark.text == ",":
            yield _triple([], [phrase(noun, {word, *_asides(noun)}), phrase(word, _asides(word))])


def _triple(relation: Sequence[Word], parts: Sequence[Sequence[Word]]) -> Proposition:
    numbered = (span for number, part in enumerate(parts) for span in spans(f"ARG{number}", part))
    return in_order([*spans(VERB, relation), *numbered])
