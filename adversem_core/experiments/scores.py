"""Scoring several judges, each over its seeds, on the same test sentences."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from adversem_core.analysis.accuracy import sort_attacks
from adversem_core.analysis.claim_only import guess_from_claims
from adversem_core.analysis.figures import group_by_part
from adversem_core.analysis.metrics import is_supported
from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.trials import (
    BASES,
    ORIGINAL,
    BasisFilter,
    Part,
    Trial,
    build_trials,
    put_on_one_scale,
    select_labelled,
)
from adversem_core.errors import AdversemError
from adversem_core.experiments.cells import CellResult
from adversem_core.experiments.estimates import Correctness, Estimate, StratifiedMean
from adversem_core.ingest.splits import hash_text
from adversem_core.labels import Label
from adversem_core.records import Split, Status
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, RunFolder

CLAIM_ONLY, REFERENCE = "claim-only", "regular"
MACRO, MICRO, BALANCED = "macro", "micro", "balanced"


@dataclass(frozen=True)
class ScoreRow:
    """Every judge's score on one measure, which makes one row of a table."""

    #: `original`, an attack's name, or one of the means over attacks.
    measure: str
    basis: BasisFilter
    attacks: tuple[str, ...]
    n: int
    families: int
    is_small: bool
    accuracy: dict[str, Estimate]
    #: The change from the reference judge, for the other judges that read the evidence.
    change: dict[str, Estimate]


@dataclass(frozen=True)
class JudgeScores:
    """Which test sentences each judge got right under each seed, and the measures of that."""

    part: Part
    #: The trials of one judge, which stand for the sentences.
    sentences: Sequence[Trial]
    correctness: Mapping[str, Correctness]
    claim_only: Mapping[BasisFilter, Correctness]
    #: The indices of the sentences that are scored.
    chosen: Sequence[int]
    #: Caveats for the report, such as sentences that were left out.
    notes: Sequence[str] = ()
    #: The judge that changes are taken from.
    reference: str = REFERENCE

    def filter(self, predicate: Callable[[Trial], bool]) -> "JudgeScores":
        """Return the scores of only the sentences that satisfy *predicate*."""
        return replace(self, chosen=[n for n in self.chosen if predicate(self.sentences[n])])

    def select_judges(self, names: Mapping[str, str]) -> "JudgeScores":
        """Return the scores of only the judges that are keys of *names*, renamed to its values."""
        own = self.correctness
        return replace(self, correctness={names[old]: own[old] for old in names if old in own})

    @property
    def bases(self) -> list[BasisFilter]:
        """The variants to report on: "sound" if any is, then "all" unless that is the same."""
        kinds = {self.sentences[n].is_sound for n in self.chosen if self.sentences[n].is_attack}
        return ["sound"] if kinds == {True} else list(BASES) if True in kinds else ["all"]

    @property
    def attacks(self) -> list[str]:
        return sort_attacks(self.sentences[n].attack for n in self._find_variants("all"))

    def score_measure(self, measure: str, basis: BasisFilter) -> ScoreRow | None:
        """Return every judge's score on *measure*, or None if no sentence counts towards it."""
        if not (strata := self._assign_strata(measure, basis)):
            return None
        mean = StratifiedMean((n, self.sentences[n].family, name) for n, name in strata.items())
        claim_only = {CLAIM_ONLY: self.claim_only[basis]} if basis in self.claim_only else {}
        judges, reference = self.correctness, self.reference
        others = [name for name in judges if name != reference and reference in judges]
        return ScoreRow(
            measure,
            basis,
            tuple(
                sort_attacks(self.sentences[n].attack for n in strata if self.sentences[n].variant)
            ),
            mean.n,
            mean.families,
            mean.smallest_stratum < SMALL_CELL,
            {name: mean.estimate(matrix) for name, matrix in {**judges, **claim_only}.items()},
            {name: mean.estimate_change(judges[reference], judges[name]) for name in others},
        )

    def score_measures(self, measures: Iterable[str], basis: BasisFilter) -> list[ScoreRow]:
        """Return a row for each of *measures* that some sentence counts towards."""
        return [row for measure in measures if (row := self.score_measure(measure, basis))]

    def _find_variants(self, basis: BasisFilter) -> list[int]:
        trials = ((n, self.sentences[n]) for n in self.chosen)
        return [n for n, each in trials if each.is_attack and (each.is_sound or basis == "all")]

    def _assign_strata(self, measure: str, basis: BasisFilter) -> Mapping[int, Hashable]:
        """Return the stratum of each sentence that counts towards *measure*, by its index."""
        if measure == ORIGINAL:
            return {n: ORIGINAL for n in self.chosen if self.sentences[n].variant is None}
        trials = {n: self.sentences[n] for n in self._find_variants(basis)}
        if measure == MICRO:
            return dict.fromkeys(trials, MICRO)
        if measure == BALANCED:
            sides = {n: (each.attack, is_supported(each)) for n, each in trials.items()}
            both = Counter(attack for attack, _ in set(sides.values()))
            return {n: side for n, side in sides.items() if both[side[0]] == 2}
        return {n: each.attack for n, each in trials.items() if measure in (MACRO, each.attack)}


def score_cells(results: Sequence[CellResult], seed: int) -> list[JudgeScores]:
    """Score cells that share a test set, separately for gold evidence and for any other."""
    tested = results[0].tested
    claims = {claim.claim_id: claim for claim in tested.read(CLAIMS)}
    variants = {variant.variant_id: variant for variant in tested.read(VARIANTS)}
    judged = [build_trials(result.tested.read(PREDICTIONS), claims, variants) for result in results]
    by_name: dict[str, list[list[Trial]]] = defaultdict(list)
    for result, own in zip(results, put_on_one_scale(judged), strict=True):
        by_name[result.cell.name].append(select_labelled(own))
    trials, notes = _drop_unanswered(by_name, {o.cell.name for o in results if o.trained})
    answers: dict[str, list[dict[Hashable, bool]]] = {
        name: [{each.sentence_id: each.is_correct for each in own} for own in by_seed]
        for name, by_seed in by_name.items()
    }
    leaked = _find_leaked_families(trials, results)
    if leaked:
        notes.append(f"{len(leaked):,} test families are left out, as training has their claims.")
    parts = group_by_part([trial for trial in trials if trial.family not in leaked])
    scores = [
        JudgeScores(
            part,
            own,
            _stack_correctness(own, answers),
            _score_claim_only(own, seed),
            range(len(own)),
            notes,
        )
        for part, own in parts.items()
        if part in (Part.GOLD, Part.SELECTED)
    ]
    if not scores:
        raise AdversemError(
            f"{get_dataset_name(tested)} has no labelled test claim that training lacks. "
            "Test on a labelled dataset of its own."
        )
    return scores


def _drop_unanswered(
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


def get_dataset_name(data: RunFolder) -> str:
    """Return the name of the dataset that the run ingested."""
    return str(data.require_finished("ingest").details["dataset"])


def find_training_wordings(data: RunFolder) -> set[tuple[str, str | None]]:
    """Return each (attack, wording) that a judge may have seen in training or on dev."""
    seen = {claim.claim_id for claim in data.read(CLAIMS) if claim.split is not Split.TEST}
    kept = (v for v in data.read(VARIANTS) if v.status is Status.KEPT and v.claim_id in seen)
    return {(variant.attack, variant.wording) for variant in kept}


def _find_leaked_families(trials: Sequence[Trial], results: Sequence[CellResult]) -> set[str]:
    """Return the test families whose claim is also in another dataset that was trained on.

    Splits keep only a dataset's own families apart.
    """
    others = {o.cell.data.location: o.cell.data for o in results if o.trained and o.cell.test_data}
    known = {
        hash_text(claim.claim)
        for data in others.values()
        for claim in data.read(CLAIMS)
        if claim.split is not Split.TEST
    }
    return {t.family for t in trials if known and not t.variant and hash_text(t.text) in known}


def _stack_correctness(
    sentences: Sequence[Trial], answers: Mapping[str, Sequence[Mapping[Hashable, bool]]]
) -> dict[str, Correctness]:
    return {
        name: np.array([[own[each.sentence_id] for each in sentences] for own in by_seed])
        for name, by_seed in answers.items()
    }


def _score_claim_only(sentences: Sequence[Trial], seed: int) -> dict[BasisFilter, Correctness]:
    """Return which sentences the claim-only baseline, which sees no evidence, gets right."""
    supports: dict[str, dict[Hashable, bool]] = defaultdict(dict)
    for guess in guess_from_claims(sentences, seed):
        supports[guess.basis][guess.claim_id, guess.variant_id] = guess.prediction is Label.SUPPORTS
    return {
        basis: np.array(
            [[supports[basis].get(t.sentence_id) == (t.label is Label.SUPPORTS) for t in sentences]]
        )
        for basis in BASES
        if basis in supports
    }
