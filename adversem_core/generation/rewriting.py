"""Applying one attack's typed edit to one claim: the first wording that fits and passes the rules."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from adversem_core.amr.backend import Backend
from adversem_core.amr.declined import Declined
from adversem_core.amr.verbalizer.surface import with_replaced
from adversem_core.attacks.base import Attack, Edit, GraphEdit, Group, Target, WordEdit
from adversem_core.generation.checks.rules import (
    Rejected,
    check_edit,
    check_is_new,
    check_names_and_numbers,
    check_no_cleft_is_added,
    check_polarity_is_worded,
)
from adversem_core.generation.draws import draws_for, wordings_in_order
from adversem_core.generation.outcomes import Rewrite
from adversem_core.labels import Step


class Wordings:
    """An attack's edits of a target, in the order of a seeded draw among its wordings."""

    def __init__(self, attack: Attack, target: Target, seed: int, is_test: bool) -> None:
        self._attack, self._target, self._seed, self._is_test = attack, target, seed, is_test
        self._refusals: dict[str, Declined | Rejected] = {}

    def __iter__(self) -> Iterator[tuple[str, Edit]]:
        attack, source = self._attack, self._target.parse
        if source.doubt:
            raise Declined(source.doubt)
        for wording in wordings_in_order(attack, source.text, self._seed, self._is_test):
            random = draws_for(attack, source.text, self._seed, wording)
            try:
                edit = attack.edit_claim(self._target, wording, random)
                check_edit(attack, source.graph, edit)
            except (Declined, Rejected) as refusal:
                self.refuse(wording, refusal)
            else:
                yield wording, edit

    def refuse(self, wording: str, refusal: Declined | Rejected) -> None:
        # A traceback would tie this object and its frames into a cycle, for the collector to find.
        self._refusals[wording] = refusal.with_traceback(None)

    def why_none(self) -> Declined | Rejected:
        return leading_refusal(self._attack, self._refusals)


def leading_refusal(
    attack: Attack, refusals: Mapping[str, Declined | Rejected]
) -> Declined | Rejected:
    """The reason of the attack's leading wording, so that it does not vary with the draw."""
    ordered = [refusals[name] for name in attack.wordings if name in refusals]
    ordered.sort(key=lambda refusal: isinstance(refusal, Declined))
    return ordered[0] if ordered else Declined("the attack's wordings are kept for the test split")


def rewrite(backend: Backend, attack: Attack, target: Target, seed: int, is_test: bool) -> Rewrite:
    """Raises `Declined` if no wording fits, or `Rejected` if none gives a graph fit to verbalize."""
    wordings, rejected = Wordings(attack, target, seed, is_test), None
    for wording, edit in wordings:
        try:
            if isinstance(edit, GraphEdit):
                text = backend.verbalize(target.parse, edit.graph, edit.hints)
            else:
                text = replaced(target, edit)
        except Declined as refusal:
            wordings.refuse(wording, refusal)
            continue
        candidate = checked(attack, target, wording, edit, text)
        if candidate.rejection is None:
            return candidate
        rejected = rejected or candidate
    if rejected:
        return rejected
    raise wordings.why_none()


def checked(attack: Attack, target: Target, wording: str, edit: Edit, text: str) -> Rewrite:
    """*text* as the edit's result, with the first rule that it breaks."""
    step = Step(edit.relation, edit.grounding is not None, attack.convention)
    graph = edit.graph if isinstance(edit, GraphEdit) else None
    made = Rewrite(text, wording, step, edit.grounding, target.graph, graph)
    try:
        if attack.group is not Group.CONTROL:
            check_is_new(target.parse.text, text)
        check_polarity_is_worded(target.parse, edit, text)
        check_no_cleft_is_added(target.parse, edit, text)
        check_names_and_numbers(target.parse, edit, text)
    except Rejected as rejection:
        return replace(made, rejection=rejection)
    return made


def replaced(target: Target, edit: WordEdit) -> str:
    return with_replaced(target.parse.sentence, edit.replacements)
