"""The search for an attack's first wording that fits a claim and passes the rules, in seeded order."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from random import Random
from typing import Any

from adversem_core.amr.backends import Backend
from adversem_core.amr.declined import Declined
from adversem_core.amr.verbalizer.draft import substitute_words
from adversem_core.attacks.base import Attack, Edit, GraphEdit, Group, ParsedTarget, WordEdit
from adversem_core.generation.checks.rules import (
    Rejected,
    check_edit,
    check_is_new,
    check_names_and_numbers,
    check_no_cleft_is_added,
    check_polarity_is_worded,
)
from adversem_core.generation.outcomes import Rewrite
from adversem_core.hashing import content_key, make_rng
from adversem_core.labels import LabelStep


class WordingSearch:
    """Iterates over an attack's valid edits of a target, and records why other wordings were refused."""

    def __init__(self, attack: Attack, target: ParsedTarget, seed: int, is_test: bool) -> None:
        self._attack, self._target, self._seed, self._is_test = attack, target, seed, is_test
        self._refusals: dict[str, Declined | Rejected] = {}

    def __iter__(self) -> Iterator[tuple[str, Edit]]:
        attack, source = self._attack, self._target.parse
        if source.doubt:
            raise Declined(source.doubt)
        for wording in draw_wordings(attack, source.text, self._seed, self._is_test):
            random = make_random(attack, source.text, self._seed, wording)
            try:
                edit = attack.edit_claim(self._target, wording, random)
                check_edit(attack, source.graph, edit)
            except (Declined, Rejected) as refusal:
                self.refuse(wording, refusal)
            else:
                yield wording, edit

    def refuse(self, wording: str, refusal: Declined | Rejected) -> None:
        """Record why a wording gave no variant."""
        # A traceback would tie this object and its frames into a cycle, for the collector to find.
        self._refusals[wording] = refusal.with_traceback(None)

    def explain_failure(self) -> Declined | Rejected:
        """Return the exception to report when no wording gave a variant."""
        return choose_refusal(self._attack, self._refusals)


def choose_refusal(
    attack: Attack, refusals: Mapping[str, Declined | Rejected]
) -> Declined | Rejected:
    """Return the refusal to report, whatever the draw: rejections first, then in declared order."""
    ordered = [refusals[name] for name in attack.wordings if name in refusals]
    ordered.sort(key=lambda refusal: isinstance(refusal, Declined))
    return ordered[0] if ordered else Declined("the attack's wordings are kept for the test split")


def rewrite(
    backend: Backend, attack: Attack, target: ParsedTarget, seed: int, is_test: bool
) -> Rewrite:
    """Return the first rewrite that passes the rules, or else the first that was rejected.

    Raise `Declined` if no wording fits, or `Rejected` if none gives a graph fit to verbalize.
    """
    wordings, rejected = WordingSearch(attack, target, seed, is_test), None
    for wording, edit in wordings:
        try:
            if isinstance(edit, GraphEdit):
                text = backend.verbalize(target.parse, edit.graph, edit.hints)
            else:
                text = apply_word_edit(target, edit)
        except Declined as refusal:
            wordings.refuse(wording, refusal)
            continue
        candidate = check_rewrite(attack, target, wording, edit, text)
        if candidate.rejection is None:
            return candidate
        rejected = rejected or candidate
    if rejected:
        return rejected
    raise wordings.explain_failure()


def check_rewrite(
    attack: Attack, target: ParsedTarget, wording: str, edit: Edit, text: str
) -> Rewrite:
    """Return *text* as the edit's rewrite, marked with the first rule that it breaks, if any."""
    step = LabelStep(edit.relation, edit.grounding is not None, attack.convention)
    graph = edit.graph if isinstance(edit, GraphEdit) else None
    made = Rewrite(text, wording, step, edit.grounding, target.graph, graph)
    try:
        if attack.group is not Group.CONTROL:
            check_is_new(target.text, text)
        check_polarity_is_worded(target.parse, edit, text)
        check_no_cleft_is_added(target.parse, edit, text)
        check_names_and_numbers(target.parse, edit, text)
    except Rejected as rejection:
        return replace(made, rejection=rejection)
    return made


def apply_word_edit(target: ParsedTarget, edit: WordEdit) -> str:
    """Return the target's sentence with the edit's words replaced."""
    return substitute_words(target.parse.sentence, edit.replacements)


def draw_wordings(attack: Attack, text: str, seed: int, is_test: bool) -> list[str]:
    """Return the allowed wordings in a seeded, weighted order, with the last resorts at the end."""
    random = make_rng(seed, attack.name, text)
    draws = {name: random.expovariate(weight) for name, weight in attack.wordings.items()}
    allowed = [name for name in draws if is_test or name not in attack.test_only]
    return sorted(allowed, key=lambda name: (name in attack.last_resort, draws[name]))


def make_random(attack: Attack, text: str, seed: int, wording: str) -> Random:
    """Return the generator for one wording of an attack on a text, independent of all other rows."""
    return _LazyRandom(seed, attack.name, text, wording)


class _LazyRandom(Random):
    """A generator that is seeded at its first draw, since seeding is slow and most wordings never draw.

    >>> _LazyRandom(1, "a").sample(range(99), 5) == make_rng(1, "a").sample(range(99), 5)
    True
    """

    def __init__(self, *parts: object) -> None:
        self._parts, self.gauss_next = parts, None

    def seed(self, *arguments: Any, **options: Any) -> None:
        self._parts = ()
        super().seed(*arguments, **options)

    def getstate(self) -> tuple[Any, ...]:
        self._seed_once()
        return super().getstate()

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._parts = ()
        super().setstate(state)

    def random(self) -> float:
        self._seed_once()
        return super().random()

    def getrandbits(self, k: int, /) -> int:
        self._seed_once()
        return super().getrandbits(k)

    def _seed_once(self) -> None:
        if self._parts:
            self.seed(content_key(*self._parts))
