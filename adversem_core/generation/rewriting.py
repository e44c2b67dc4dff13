"""Applying one attack to one claim: the first of its wordings that fits and passes the rules."""

from dataclasses import dataclass

from adversem_core.attacks.base import Attack, Edit, GraphEdit, Group, Target, WordEdit
from adversem_core.hashing import seeded_random
from adversem_core.labels import Step
from adversem_core.semantics.backend import Backend
from adversem_core.semantics.declined import Declined
from adversem_core.semantics.verbalizer.surface import Surface
from adversem_core.validation.rules import (
    Rejected,
    check_edit,
    check_is_new,
    check_names_and_numbers,
    check_polarity_is_worded,
)


@dataclass(frozen=True, slots=True)
class Rewrite:
    text: str
    wording: str
    edit: Edit
    step: Step
    #: Set when the text was made but failed a check; it is stored, so that it can be read.
    rejection: Rejected | None = None


def rewrite(backend: Backend, attack: Attack, target: Target, seed: int, is_test: bool) -> Rewrite:
    """Raises `Declined` if no wording fits, or `Rejected` if none gives a graph fit to verbalize."""
    order = seeded_random(seed, attack.name, target.parse.text)
    rejected: list[Rewrite] = []
    refusals: dict[str, Declined | Rejected] = {}
    for wording in attack.wordings_to_try(order, is_test):
        try:
            candidate = rewrite_as(backend, attack, target, wording, seed)
        except (Declined, Rejected) as refusal:
            refusals[wording] = refusal
            continue
        if candidate.rejection is None:
            return candidate
        rejected.append(candidate)
    if rejected:
        return rejected[0]
    # The reason of the attack's leading wording, so that it does not vary with the draw.
    ordered = [refusals[wording] for wording in attack.wordings if wording in refusals]
    ordered.sort(key=lambda refusal: isinstance(refusal, Declined))
    raise ordered[0] if ordered else Declined("the attack's wordings are kept for the test split")


def rewrite_as(
    backend: Backend, attack: Attack, target: Target, wording: str, seed: int
) -> Rewrite:
    source = target.parse
    if source.doubt:
        raise Declined(source.doubt)
    edit = attack.edit(target, wording, seeded_random(seed, attack.name, source.text, wording))
    check_edit(attack, source.graph, edit)
    if isinstance(edit, GraphEdit):
        text = backend.verbalize(source, edit.graph, edit.hints)
    else:
        text = _replaced(target, edit)
    step = Step(edit.relation, edit.grounding is not None, attack.convention)
    try:
        if attack.group is not Group.CONTROL:
            check_is_new(source.text, text)
        check_polarity_is_worded(source, edit, text)
        check_names_and_numbers(source, edit, text)
    except Rejected as rejection:
        return Rewrite(text, wording, edit, step, rejection)
    return Rewrite(text, wording, edit, step)


def _replaced(target: Target, edit: WordEdit) -> str:
    surface = Surface(target.parse.sentence)
    for word, text in edit.replacements.items():
        surface.rewrite(word, text)
    return surface.sentence(surface.say(surface.words))
