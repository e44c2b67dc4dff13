"""The embedded verbalizer (surface realizer) rewrites only the words whose nodes were edited.

It sees the source sentence, both graphs and the edit's hints, never which attack is at work. It
declines unless it can realize every difference between the graphs.
"""

from adversem_core.amr.graphs import Amr
from adversem_core.amr.parser import Parse
from adversem_core.amr.verbalizer.additions import (
    CONJUNCTIONS,
    realize_adjuncts,
    realize_conjunction,
    realize_operator,
    realize_verb_group,
)
from adversem_core.amr.verbalizer.clause import Clause
from adversem_core.amr.verbalizer.draft import Draft, require
from adversem_core.amr.verbalizer.draft import Hints as Hints
from adversem_core.amr.verbalizer.focus import (
    realize_description,
    realize_focus,
    realize_modifiers_as_relatives,
    realize_named_existential,
)
from adversem_core.amr.verbalizer.rewrites import rewrite_words


def verbalize(source: Parse, edited: Amr, hints: Hints) -> str:
    """Return the sentence for *edited*, a changed copy of *source*'s graph, or raise `Declined`."""
    draft = Draft(source, edited, hints)
    rewrite_words(draft)
    realize_modifiers_as_relatives(draft)
    clause = _realize(draft, edited.root)
    draft.finish()
    return draft.surface.punctuate(str(clause), "?" if clause.is_question else None)


def _realize(draft: Draft, node: str) -> Clause:
    if draft.is_new(node):
        clause = _realize_new(draft, node)
    elif node == draft.old.root:
        clause = _realize_source(draft)
    else:
        clause = realize_focus(draft, node)
    return realize_adjuncts(draft, node, realize_verb_group(draft, node, clause))


def _realize_source(draft: Draft) -> Clause:
    if draft.is_new(draft.new.root) and draft.hints.place != "before":
        for mark in draft.main.verb.find_children("cc"):
            if mark.text in {",", ";"}:  # after "that", a second clause must be tied to the first
                draft.surface.rewrite(mark, "and that")
    clause = draft.surface.to_clause(draft.main)
    return realize_named_existential(draft, clause) if draft.main.is_existential else clause


def _realize_new(draft: Draft, node: str) -> Clause:
    if draft.new.concepts[node] in CONJUNCTIONS:
        return realize_conjunction(draft, node)
    if entity := draft.take_role(node, ":domain"):
        return realize_description(draft, node, entity)
    content = draft.take_role(node, ":ARG1") or draft.take_role(node, ":ARG2")
    require(content, "the graph's new root does not have the claim as an argument")
    return realize_operator(draft, node, _realize(draft, str(content)))
