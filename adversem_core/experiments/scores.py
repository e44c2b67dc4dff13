"""Several judges' answers on the same sentences, over their seeds, and the figures made of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from adversem_core.analysis.accuracy import in_order
from adversem_core.analysis.claim_only import guesses_of
from adversem_core.analysis.figures import by_part
from adversem_core.analysis.measures import is_supported
from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.trials import (
    BASES,
    ORIGINAL,
    BasisFilter,
    Part,
    Trial,
    labelled,
    put_on_one_scale,
    trials_of,
)
from adversem_core.errors import AdversemError
from adversem_core.experiments.cells import Outcome
from adversem_core.experiments.estimates import Estimate, Marks, Measure
from adversem_core.ingest.families import text_key
from adversem_core.labels import Label
from adversem_core.records import Split, Status
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, Run

CLAIM_ONLY, REFERENCE = "claim-only", "regular"
MACRO, MICRO, BALANCED = "macro", "micro", "balanced"


@dataclass(frozen=True)
class Line:
    """One measure of every judge."""

    #: `original`, an attack's name, or one of the means over attacks.
    measure: str
    basis: BasisFilter
    attacks: tuple[str, ...]
    n: int
    families: int
    is_small: bool
    accuracy: dict[str, Estimate]
    #: From the reference, for the other judges that read the evidence.
    change: dict[str, Estimate]


@dataclass(frozen=True)
class Scores:
    part: Part
    #: The trials of one judge, which stand for the sentences.
    sentences: Sequence[Trial]
    marks: Mapping[str, Marks]
    claim_only: Mapping[BasisFilter, Marks]
    #: The places of the sentences that count.
    chosen: Sequence[int]
    #: What a reader must know of them.
    notes: Sequence[str] = ()
    #: The judge that changes are taken from.
    reference: str = REFERENCE

    def where(self, counts: Callable[[Trial], bool]) -> "Scores":
        return replace(self, chosen=[n for n in self.chosen if counts(self.sentences[n])])

    def of_judges(self, names: Mapping[str, str]) -> "Scores":
        """Only the judges that are keys of *names*, each under its value."""
        marks = {new: self.marks[old] for old, new in names.items() if old in self.marks}
        return replace(self, marks=marks)

    @property
    def bases(self) -> list[BasisFilter]:
        """Sound first, if any variant is; all, if that adds any or there is no other."""
        kinds = {self.sentences[n].is_sound for n in self.chosen if self.sentences[n].is_attack}
        return ["sound"] if kinds == {True} else list(BASES) if True in kinds else ["all"]

    @property
    def attacks(self) -> list[str]:
        return in_order(self.sentences[n].attack for n in self._variants("all"))

    def line(self, measure: str, basis: BasisFilter) -> Line | None:
        """None if no sentence bears on it."""
        if not (strata := self._strata(measure, basis)):
            return None
        weighed = Measure((n, self.sentences[n].family, name) for n, name in strata.items())
        blind = {CLAIM_ONLY: self.claim_only[basis]} if basis in self.claim_only else {}
        others = [
            name for name in self.marks if name != self.reference and self.reference in self.marks
        ]
        return Line(
            measure,
            basis,
            tuple(in_order(self.sentences[n].attack for n in strata if self.sentences[n].variant)),
            weighed.n,
            weighed.families,
            weighed.smallest_stratum < SMALL_CELL,
            {name: weighed.of(marks) for name, marks in {**self.marks, **blind}.items()},
            {name: weighed.change(self.marks[self.reference], self.marks[name]) for name in others},
        )

    def lines(self, measures: Iterable[str], basis: BasisFilter) -> list[Line]:
        return [line for measure in measures if (line := self.line(measure, basis))]

    def _variants(self, basis: BasisFilter) -> list[int]:
        trials = ((n, self.sentences[n]) for n in self.chosen)
        return [n for n, each in trials if each.is_attack and (each.is_sound or basis == "all")]

    def _strata(self, measure: str, basis: BasisFilter) -> Mapping[int, Hashable]:
        """By place, for the sentences that bear on *measure*. Each stratum counts once."""
        if measure == ORIGINAL:
            return {n: ORIGINAL for n in self.chosen if self.sentences[n].variant is None}
        trials = {n: self.sentences[n] for n in self._variants(basis)}
        if measure == MICRO:
            return dict.fromkeys(trials, MICRO)
        if measure == BALANCED:
            sides = {n: (each.attack, is_supported(each)) for n, each in trials.items()}
            both = Counter(attack for attack, _ in set(sides.values()))
            return {n: side for n, side in sides.items() if both[side[0]] == 2}
        return {n: each.attack for n, each in trials.items() if measure in (MACRO, each.attack)}


def scores_of(outcomes: Sequence[Outcome], seed: int) -> list[Scores]:
    """Of cells with one test: for the claims with gold evidence, and apart for those without."""
    tested = outcomes[0].tested
    claims = {claim.claim_id: claim for claim in tested.read(CLAIMS)}
    variants = {variant.variant_id: variant for variant in tested.read(VARIANTS)}
    judged = [trials_of(outcome.tested.read(PREDICTIONS), claims, variants) for outcome in outcomes]
    by_name: dict[str, list[list[Trial]]] = defaultdict(list)
    for outcome, own in zip(outcomes, put_on_one_scale(judged), strict=True):
        by_name[outcome.cell.name].append(labelled(own))
    trials, notes = _answered_by_all(by_name, {o.cell.name for o in outcomes if o.trained})
    answers: dict[str, list[dict[Hashable, bool]]] = {
        name: [{each.sentence_id: each.is_correct for each in own} for own in by_seed]
        for name, by_seed in by_name.items()
    }
    learnt = _families_learnt(trials, outcomes)
    if learnt:
        notes.append(f"{len(learnt):,} test families are left out, as training has their claims.")
    parts = by_part([trial for trial in trials if trial.family not in learnt])
    scores = [
        Scores(part, own, _marks(own, answers), _blind(own, seed), range(len(own)), notes)
        for part, own in parts.items()
        if part in (Part.GOLD, Part.SELECTED)
    ]
    if not scores:
        raise AdversemError(
            f"{title_of(tested)} has no labelled test claim that training lacks. "
            "Test on a labelled dataset of its own."
        )
    return scores


def _answered_by_all(
    judges: dict[str, list[list[Trial]]], trained: Collection[str]
) -> tuple[list[Trial], list[str]]:
    """Return the sentences to score, with notes. Mostly silent judges are deleted from *judges*."""
    sentences, gaps, notes = next(iter(judges.values()))[0], set(), []
    for name, by_seed in list(judges.items()):
        asked = [trial for own in by_seed for trial in own]
        if missing := [trial.sentence_id for trial in asked if not trial.is_answered]:
            note = f"{name} left {len(missing):,} of {len(asked):,} sentences unanswered"
            if name not in trained and 2 * len(missing) > len(asked):
                del judges[name]  # or it would take most of the test from the others
                notes.append(f"{note}, so it is left out.")
            else:
                gaps.update(missing)
                notes.append(f"{note}. They are left out for every judge.")
    if not (answered := [trial for trial in sentences if trial.sentence_id not in gaps]) and gaps:
        raise AdversemError(f"No sentence was answered by every judge. {' '.join(notes)}")
    return answered, notes


def title_of(data: Run) -> str:
    return str(data.finished("ingest").details["dataset"])


def wordings_taught(data: Run) -> set[tuple[str, str | None]]:
    """Each attack and wording that a judge may have met, in training or in its checks on dev."""
    met = {claim.claim_id for claim in data.read(CLAIMS) if claim.split is not Split.TEST}
    kept = (v for v in data.read(VARIANTS) if v.status is Status.KEPT and v.claim_id in met)
    return {(variant.attack, variant.wording) for variant in kept}


def _families_learnt(trials: Sequence[Trial], outcomes: Sequence[Outcome]) -> set[str]:
    """Splits keep a dataset's own families apart, but another dataset may hold the same claim."""
    others = {o.cell.data.location: o.cell.data for o in outcomes if o.trained and o.cell.test_data}
    known = {
        text_key(claim.claim)
        for data in others.values()
        for claim in data.read(CLAIMS)
        if claim.split is not Split.TEST
    }
    return {t.family for t in trials if known and not t.variant and text_key(t.text) in known}


def _marks(
    sentences: Sequence[Trial], answers: Mapping[str, Sequence[Mapping[Hashable, bool]]]
) -> dict[str, Marks]:
    return {
        name: np.array([[own[each.sentence_id] for each in sentences] for own in by_seed])
        for name, by_seed in answers.items()
    }


def _blind(sentences: Sequence[Trial], seed: int) -> dict[BasisFilter, Marks]:
    supports: dict[str, dict[Hashable, bool]] = defaultdict(dict)
    for guess in guesses_of(sentences, seed):
        supports[guess.basis][guess.claim_id, guess.variant_id] = guess.prediction is Label.SUPPORTS
    return {
        basis: np.array(
            [[supports[basis].get(t.sentence_id) == (t.label is Label.SUPPORTS) for t in sentences]]
        )
        for basis in BASES
        if basis in supports
    }
