"""Realize the changes that replace single words or drop a phrase, and keep the sentence's shape."""

from adversem_core.amr.english import choose_article, inflect, to_word_set
from adversem_core.amr.graphs import INSTANCE, POLARITY, strip_sense
from adversem_core.amr.syntax.clauses import find_determiner_no
from adversem_core.amr.syntax.words import Kind, Word, is_contiguous
from adversem_core.amr.values import read_number, spell_number
from adversem_core.amr.verbalizer.draft import Draft, make_decline, require

_MODAL_WORDS = {"possible-01": "may", "obligate-01": "must", "recommend-01": "should"}
_DROPPABLE = to_word_set("appos relcl acl advmod")


def rewrite_words(draft: Draft) -> None:
    """Realize dropped nodes, changed concepts and bounds, and the polarity of determiners."""
    for node, concept in draft.old.concepts.items():
        if node not in draft.new.concepts:
            _drop(draft, node)
        elif draft.new.concepts[node] != concept:
            _rename(draft, node)
        elif draft.new.value(node, ":op1") != draft.old.value(node, ":op1"):
            _move_bound(draft, node)
    for node in draft.old.concepts:
        if (node, POLARITY, "-") in draft.added | draft.removed:
            _toggle_determiner(draft, node)


def _drop(draft: Draft, node: str) -> None:
    word = draft.get_word(node)
    if word is draft.main.negator:  # the "ever" in "never" goes with the clause's polarity
        draft.take_removal(node)
        return
    if word.dep not in _DROPPABLE or not is_contiguous(word.get_subtree()):
        return
    under = [n for n, aligned in draft.source.alignments.items() if aligned in word.get_subtree()]
    if not any(other in draft.new.concepts for other in under):
        draft.surface.drop_aside(word)
        for other in under:
            draft.take_removal(other)


def _rename(draft: Draft, node: str) -> None:
    word, concept = draft.get_word(node), draft.new.concepts[node]
    if word.tag == "MD":
        require(concept in _MODAL_WORDS, f"{concept} is no modal")
        text = draft.hints.words or _MODAL_WORDS[concept]
        for old, new in ((":ARG1", ":ARG2"), (":ARG2", ":ARG1")):  # obligate-01 numbers it 2
            if (content := draft.old.value(node, old)) and (node, new, content) in draft.added:
                draft.take((node, old, content))
                draft.take((node, new, content))
    elif word.is_verb:
        verb, *idiom = strip_sense(concept).split("-")
        text = " ".join([inflect(verb, word.tag), *idiom])
    else:
        text = strip_sense(concept).replace("-", " ")
    draft.surface.rewrite(word, text)
    draft.take((node, INSTANCE, draft.old.concepts[node]))
    draft.take((node, INSTANCE, concept))


def _move_bound(draft: Draft, node: str) -> None:
    word = draft.get_word(node)
    old, new = (graph.value(node, ":op1") for graph in (draft.old, draft.new))
    if word.kind is Kind.NUMBER and old and new and (number := read_number(new)) is not None:
        draft.surface.rewrite(word, spell_number(number, like=word.text))
        draft.take((node, ":op1", old))
        draft.take((node, ":op1", new))


def _toggle_determiner(draft: Draft, node: str) -> None:
    """Realize polarity on a determiner: "not all" for "all", "no" for "some", and "a" for "no"."""
    word, is_negated = draft.get_word(node), draft.new.is_negated(node)
    no = find_determiner_no(draft.main.verb)
    if node == draft.source.predicate and no and not is_negated and not draft.main.negator:
        _affirm(draft, no)
    elif word.dep not in {"det", "predet"}:
        return
    elif not is_negated:
        draft.surface.drop([draft.source.sentence.words[word.index - 1]])
    else:
        require(word.lower in {"all", "every", "some"}, f"cannot negate {word.text!r}")
        draft.surface.rewrite(word, "no" if word.lower == "some" else f"not {word.lower}")
    draft.take((node, POLARITY, "-"))


def _affirm(draft: Draft, no: Word) -> None:
    noun, following = no.head, draft.source.sentence.get_next(no)
    if noun is None or following is None or noun.is_name or following.lower in {"one", "other"}:
        raise make_decline('"no" cannot be taken from this phrase')
    if noun.tag == "NNS" and noun is not draft.main.subject:
        draft.surface.drop([no])
    elif noun.tag == "NNS" or not any(w.lemma in {"call", "name", "go"} for w in noun.children):
        draft.surface.rewrite(no, "some")  # which suits mass nouns too; what has a name is counted
    else:
        draft.surface.rewrite(no, choose_article(following.text))
