"""Extract OpenIE triples: a subject, a relation in the sentence's own words, and its arguments."""

from collections.abc import Iterator, Sequence

from adversem_core.amr.syntax.clauses import REPORTING_VERBS, SUBJECTS
from adversem_core.amr.syntax.words import ParsedSentence, Word
from adversem_core.srl.predicates import Predicate, find_predicates, is_infinitive
from adversem_core.srl.propositions import VERB, Proposition, expand_phrase, sort_spans, to_spans

_OBJECTS = ("dative", "dobj", "attr", "acomp", "oprd", "xcomp", "ccomp")
_ADJUNCTS = ("prep", "agent", "npadvmod", "advmod", "advcl")
_MAX_ARGUMENTS = 9


def extract_triples(sentence: ParsedSentence) -> list[Proposition]:
    """Return a triple for each clause with a subject and an argument, and for each appositive."""
    stated = [
        triple for each in find_predicates(sentence) if (triple := _extract_from_clause(each))
    ]
    return [*stated, *_extract_from_appositives(sentence)]


def _extract_from_clause(predicate: Predicate) -> Proposition | None:
    verb, subject = predicate.verb, predicate.subject
    if verb.dep in {"xcomp", "pcomp"} or is_infinitive(verb):
        return None  # these assert nothing by themselves, and are part of another clause's triple
    stand_in = {predicate.pronoun: predicate.antecedent}
    subject = stand_in.get(subject) or subject or verb.find_child("expl")
    objects = [
        w for w in verb.find_children(*_OBJECTS) if w.dep != "ccomp" or _is_complement(w, verb)
    ]
    adjuncts = [word for word in verb.find_children(*_ADJUNCTS) if _is_part_of_fact(word, verb)]
    arguments = [stand_in.get(word) or word for word in (*objects, *adjuncts)]
    arguments = [word for word in arguments if word is not subject][:_MAX_ARGUMENTS]
    if subject is None or not arguments:
        return None
    relation = [verb, *_find_auxiliaries(verb), *verb.find_children("prt")]
    relation += [
        w for w in verb.find_children("advmod") if subject.index < w.index == verb.index - 1
    ]
    tops = [subject, *(word for word in arguments if word not in relation)]
    if len(tops) == 1:
        return None
    apart = {*relation, *tops, *verb.get_ancestors()}
    parts = [expand_phrase(top, apart | _find_parentheticals(top)) for top in tops]
    if tops[1].dep in {"prep", "agent"} and parts[1][0] is tops[1] and len(parts[1]) > 1:
        relation.append(parts[1].pop(0))
    return _build_triple(relation, parts)


def _is_complement(clause: Word, verb: Word) -> bool:
    return clause.index > verb.index or verb.lemma in REPORTING_VERBS


def _is_part_of_fact(adjunct: Word, verb: Word) -> bool:
    """Return whether an adjunct is part of the verb's fact, unlike "however" or a finite clause."""
    if adjunct.dep == "advcl":
        return adjunct.index > verb.index and is_infinitive(adjunct)
    return adjunct.dep != "advmod" or adjunct.index > verb.index


def _find_auxiliaries(verb: Word) -> list[Word]:
    own = verb.find_children("aux", "auxpass", "neg")
    head = verb.head
    if own or head is None or verb.dep != "conj" or verb.find_child(*SUBJECTS):
        return own
    return _find_auxiliaries(head) if verb.tag == head.tag else []


def _find_parentheticals(top: Word) -> set[Word]:
    """Return the modifiers under *top* that a comma sets off. Each gets a triple of its own."""
    words = top.get_subtree()
    commas = {word.index for word in words if word.text in {",", "(", "--"}}
    return {
        word
        for word in words
        if word.dep in {"relcl", "appos", "acl"} and word.get_subtree()[0].index - 1 in commas
    } - {top}


def _extract_from_appositives(sentence: ParsedSentence) -> Iterator[Proposition]:
    for word in sentence.words:
        noun, first = word.head, word.get_subtree()[0]
        mark = sentence.get_previous(first)
        if word.dep == "appos" and noun and word.is_noun and mark and mark.text == ",":
            yield _build_triple(
                [],
                [
                    expand_phrase(noun, {word, *_find_parentheticals(noun)}),
                    expand_phrase(word, _find_parentheticals(word)),
                ],
            )


def _build_triple(relation: Sequence[Word], parts: Sequence[Sequence[Word]]) -> Proposition:
    numbered = (
        span for number, part in enumerate(parts) for span in to_spans(f"ARG{number}", part)
    )
    return sort_spans([*to_spans(VERB, relation), *numbered])
