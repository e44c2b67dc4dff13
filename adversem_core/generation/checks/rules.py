"""Rule-based checks of edits and variants. Each raises `Rejected` with its reason."""

import re
from collections.abc import Collection, Sequence

from adversem_core.amr.graphs import INSTANCE, POLARITY, Amr, find_graph_errors, unquote_constant
from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.amr.values import read_date, read_number
from adversem_core.attacks.base import Attack, Change, Edit, EvidenceEdit, GraphEdit
from adversem_core.labels import Relation

_NEGATIVE_WORD = re.compile(
    r"n['’]t\b|\b(?:no|not|cannot|never|none|nothing|nobody|false|untrue|incorrect)\b",
    re.IGNORECASE,
)
_NEGATIONS = {(POLARITY, "-"), (INSTANCE, "false-01")}
_CLEFT = re.compile(r"It (is|was|'s) .*\b(who|whom|that|which|where|when)\b")


class Rejected(Exception):
    """A variant was made, but is not what its edit declared."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def check_evidence(attack: Attack, passages: Sequence[str], edit: EvidenceEdit) -> None:
    """Reject an evidence edit that has an undeclared effect, an empty passage or no change."""
    if edit.effect not in attack.effects:
        raise Rejected("the edit's effect is not one that the attack declares", edit.effect)
    if not edit.passages or not all(passage.strip() for passage in edit.passages):
        raise Rejected("the edit leaves the evidence or a passage empty")
    if " ".join(edit.passages).split() == " ".join(passages).split():
        raise Rejected("the evidence is the same as the claim's")


def check_edit(attack: Attack, source: Amr, edit: Edit) -> None:
    """Reject an edit whose relation the attack does not declare, or whose graph fails `check_graph`."""
    if edit.relation not in attack.relations:
        raise Rejected("the edit's relation is not one that the attack declares", edit.relation)
    if isinstance(edit, GraphEdit):
        check_graph(attack, source, edit)


def check_graph(attack: Attack, source: Amr, edit: GraphEdit) -> None:
    """Reject a graph that is malformed, changed in an undeclared way, or of the wrong polarity."""
    if found := find_graph_errors(edit.graph):
        raise Rejected("the edited graph is not well formed", "; ".join(found))
    if undeclared := diff_graphs(source, edit.graph) - attack.changes:
        raise Rejected("the graph changed in an undeclared way", ", ".join(sorted(undeclared)))
    flips = (_count_negations(edit.graph) - _count_negations(source)) % 2
    expected = {Relation.CONTRADICTORY: 1, Relation.EQUIVALENT: 0}.get(edit.relation, flips)
    if flips != expected:
        raise Rejected("the graph's polarity does not fit the declared relation", edit.relation)


def diff_graphs(before: Amr, after: Amr) -> set[Change]:
    """Return the kinds of change that turn one graph into the other.

    >>> from adversem_core.amr.graphs import decode_graph
    >>> won = decode_graph("(w / win-01 :ARG0 (t / team))")
    >>> print(*sorted(diff_graphs(won, won.toggling_polarity("w").rooted_at("t"))))
    focus polarity
    """
    old, new = before.concepts.keys(), after.concepts.keys()
    changes = {Change.FOCUS} if after.root != before.root and after.root in old else set()
    for source, role, target in set(before.facts) ^ set(after.facts):
        ends = {source} if role == INSTANCE else {source, target}
        if (role, target) == (POLARITY, "-") and source in new:
            changes.add(Change.POLARITY)
        elif ends & (new - old):
            changes.add(Change.ADDITION)
        elif ends & (old - new):
            changes.add(Change.REMOVAL)
        elif role == INSTANCE:
            changes.add(Change.CONCEPT)
        else:
            changes.add(Change.REATTACHMENT if target in old else Change.VALUE)
    return changes


def _count_negations(graph: Amr) -> int:
    return sum(fact[1:] in _NEGATIONS for fact in graph.facts)


def check_is_new(claim: str, text: str) -> None:
    """Reject a text that differs from the claim only in case, spacing or punctuation."""
    if _normalize_text(claim) == _normalize_text(text):
        raise Rejected("the text is the same as the claim")


def check_polarity_is_worded(source: Parse, edit: Edit, text: str) -> None:
    """Reject a text that misses the graph's change of polarity, as a neural verbalizer's often does."""
    if isinstance(edit, GraphEdit) and edit.relation is Relation.CONTRADICTORY:
        if len(_NEGATIVE_WORD.findall(source.text)) == len(_NEGATIVE_WORD.findall(text)):
            raise Rejected("the change of polarity is not in the words")


def check_no_cleft_is_added(source: Parse, edit: Edit, text: str) -> None:
    """Reject an unrequested cleft: "It was Ann who left" also says that nobody else did."""
    if isinstance(edit, GraphEdit) and edit.hints.focus != "cleft":
        is_refocused = edit.graph.root in source.graph.concepts.keys() - {source.graph.root}
        if is_refocused and _CLEFT.match(text) and not _CLEFT.match(source.text):
            raise Rejected("a cleft says that nothing else fills the role")


def check_names_and_numbers(source: Parse, edit: Edit, text: str) -> None:
    """Reject a text that has lost a name, date or number which the edit did not remove."""
    letters = _normalize_text(text)
    for word in source.sentence.words:
        if word.kind is Kind.PLAIN or f" {_normalize_text(word.text)} " in f" {letters} ":
            continue
        if word not in _find_removed_words(source, edit) and not _is_preserved(word, text):
            raise Rejected("a name or a number was lost", word.text)


def _find_removed_words(source: Parse, edit: Edit) -> Collection[Word]:
    """Return the words that were replaced, lost their node, or whose name or value left its node."""
    if not isinstance(edit, GraphEdit):
        return edit.replacements
    edited = edit.graph
    gone = set(source.graph.facts) - set(edited.facts)
    values = {unquote_constant(target) for _, _, target in gone}
    changed = {node for node, role, _ in gone if node not in edited.concepts or role == ":op1"}
    heads = {word for node, word in source.alignments.items() if node in changed}
    return [
        word
        for word in source.sentence.words
        if word in heads
        or (
            word.head in heads and source.find_node(word) is None
        )  # an amount has no node of its own
        or values & set(word.text.split())  # another parser's graph has no alignments
    ]


def _is_preserved(word: Word, text: str) -> bool:
    if re.search(rf"(?<!\d){re.escape(_normalize_text(word.text))}(?!\d)", _normalize_text(text)):
        return True
    # A neural verbalizer may spell the same value another way.
    read = read_date if word.kind is Kind.DATE else read_number
    parts = text.rstrip(".?!").split()
    spans = (" ".join(parts[i : i + n]).rstrip(",") for i in range(len(parts)) for n in (1, 2, 3))
    return not word.is_name and read(word.text) in map(read, spans)


def _normalize_text(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
