"""Wording what an edit has hung on a clause: adverbs, polarity, topics, sources and subevents."""

from dataclasses import replace

from adversem_core.amr.english import article_for, inflect, joined
from adversem_core.amr.graphs import POLARITY, lemma_of
from adversem_core.amr.verbalizer.clause import Clause, Verb
from adversem_core.amr.verbalizer.draft import Draft, require

_ADVERBS = {"definite": "definitely", "certain": "certainly", "real-04": "really"}


def say_inner_changes(draft: Draft, node: str, clause: Clause) -> Clause:
    """The changes to *node* that are worded in the verb group."""
    if draft.take((node, POLARITY, "-")):
        clause = (
            _negated(draft, node, clause) if draft.after.is_negated(node) else clause.affirmed()
        )
    for role in (":mod", ":degree"):
        if adverb := draft.take_role(node, role):
            concept = draft.take_new(adverb)
            clause = clause.with_adverb(_ADVERBS.get(concept, concept))
    if question := draft.take_role(node, POLARITY):
        require(draft.take_new(question) == "amr-unknown", "polarity is neither - nor a question")
        clause = clause.question()
    return clause


def _negated(draft: Draft, node: str, clause: Clause) -> Clause:
    if clause.verb is not None and clause.verb.tag == "MD" and not draft.is_new(node):
        # "May not" and "must not" would negate the verb below them, not the modal itself.
        wide = {"may": "can", "might": "could", "must": "need"}.get(clause.verb.form)
        if wide and draft.word(node) is draft.main.finite:
            clause = replace(clause, verb=Verb.modal(wide))
    if extent := draft.after.value(node, ":extent"):
        if draft.is_new(extent) and draft.after.concepts[extent] == "at-all":
            draft.take_role(node, ":extent")
            draft.take_new(extent)
            return clause.negated(draft.hints.words or "not at all")
    return clause.negated(contract=draft.hints.contract)


def say_outer_changes(draft: Draft, node: str, clause: Clause) -> Clause:
    """The changes to *node* that are worded before or after the clause."""
    if topic := draft.take_role(node, ":topic"):
        clause = clause.opened_by(
            joined(draft.hints.words or "speaking of", draft.noun_phrase(topic))
        )
    if source := draft.take_role(node, ":source"):
        phrase = f"according to {_source(draft, source)}"
        is_first = draft.hints.place == "before"
        clause = clause.opened_by(phrase) if is_first else clause.followed_by(f", {phrase}")
    if event := draft.take_role(node, ":subevent"):
        verb = inflect(lemma_of(draft.take_new(event)), "VBD")
        theme = draft.take_role(event, ":ARG1")
        noun = draft.noun_phrase(theme) if theme else ""
        clause = clause.followed_by(joined(f", which {verb}", noun and article_for(noun), noun))
    return clause


def _source(draft: Draft, node: str) -> str:
    if draft.after.concepts[node] == "evidence":
        return f"the {draft.noun_phrase(node)}"
    return draft.noun_phrase(node, plural=True)
