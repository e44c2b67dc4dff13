"""Wording a new node that takes the whole claim as its content: modals, truth and attitudes."""

from adversem_core.amr.graphs import lemma_of
from adversem_core.amr.verbalizer.clause import Clause, Verb
from adversem_core.amr.verbalizer.draft import Draft, cannot_word

_MODALS = frozenset({"may", "might", "could", "must"})
_ADJECTIVES = frozenset({"possible-01", "likely-01", "true-01", "false-01", "doubtful", "certain"})


def say_operator(draft: Draft, node: str, content: Clause) -> Clause:
    concept, words = draft.take_new(node), draft.hints.words
    if words in _MODALS:
        return content.with_modal(words)
    if words and draft.hints.place == "inside":
        return content.with_adverb(words)
    if words and draft.hints.place == "before":
        return Clause(f"{words} {content}")
    if concept in _ADJECTIVES:
        return Clause("it", Verb.of("be"), f"{words or lemma_of(concept)} that {content}")
    if concept == "seem-01":
        return Clause("it", Verb.of(words or "seem"), f"that {content}")
    if holder := draft.take_role(node, ":ARG0"):
        is_plural = draft.after.name_of(holder) is None
        verb = Verb.of(lemma_of(concept), past=draft.hints.past, plural=is_plural)
        return Clause(draft.noun_phrase(holder, is_plural), verb, f"that {content}")
    raise cannot_word(f"there is no construction for {concept}")
