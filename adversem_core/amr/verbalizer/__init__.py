"""The embedded verbalizer: it rewrites just the words whose nodes an edit has changed.

It sees the source sentence, both graphs and the edit's hints, never which attack is at work. Every
difference between the graphs must find its words, or the verbalizer declines.
"""

from adversem_core.amr.graphs import Amr
from adversem_core.amr.parser import Parse
from adversem_core.amr.verbalizer.adjuncts import say_inner_changes, say_outer_changes
from adversem_core.amr.verbalizer.clause import Clause
from adversem_core.amr.verbalizer.conjunction import CONJUNCTIONS, say_conjunction
from adversem_core.amr.verbalizer.draft import Draft, require
from adversem_core.amr.verbalizer.focus import say_focus
from adversem_core.amr.verbalizer.hints import Hints as Hints
from adversem_core.amr.verbalizer.operators import say_operator
from adversem_core.amr.verbalizer.reattachment import (
    say_description,
    say_named_existent,
    say_unfolded_modifiers,
)
from adversem_core.amr.verbalizer.rewrites import rewrite_words


def verbalize(source: Parse, edited: Amr, hints: Hints) -> str:
    """The sentence for *edited*, a changed copy of the graph of *source*."""
    draft = Draft(source, edited, hints)
    rewrite_words(draft)
    say_unfolded_modifiers(draft)
    clause = _say(draft, edited.root)
    draft.finish()
    return draft.surface.sentence(str(clause), "?" if clause.is_question else None)


def _say(draft: Draft, node: str) -> Clause:
    if draft.is_new(node):
        clause = _say_new(draft, node)
    elif node == draft.before.root:
        clause = _say_source(draft)
    else:
        clause = say_focus(draft, node)
    return say_outer_changes(draft, node, say_inner_changes(draft, node, clause))


def _say_source(draft: Draft) -> Clause:
    if draft.is_new(draft.after.root) and draft.hints.place != "before":
        for mark in draft.main.verb.dependents("cc"):
            if mark.text in {",", ";"}:  # after "that", a second clause must be tied to the first
                draft.surface.rewrite(mark, "and that")
    clause = draft.surface.clause(draft.main)
    return say_named_existent(draft, clause) if draft.main.is_existential else clause


def _say_new(draft: Draft, node: str) -> Clause:
    if draft.after.concepts[node] in CONJUNCTIONS:
        return say_conjunction(draft, node)
    if entity := draft.take_role(node, ":domain"):
        return say_description(draft, node, entity)
    content = draft.take_role(node, ":ARG1") or draft.take_role(node, ":ARG2")
    require(content, "the new top does not hold the claim")
    return say_operator(draft, node, _say(draft, str(content)))
