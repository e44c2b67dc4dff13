"""What the searches show: success against queries, the recipes that work, and what carries over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from adversem_core.analysis.rates import Rate, compute_rate
from adversem_core.analysis.trials import group_by
from adversem_core.attacks.base import Group
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.labels import Label
from adversem_core.records import Claim, Search, SearchStep, Split
from adversem_core.store.manifest import SearchRecord
from adversem_core.store.run import SEARCH_PREDICTIONS, SEARCH_STEPS, RunFolder
from adversem_core.store.searches import read_searches, to_variant

_MAX_RECIPES = 10


@dataclass(frozen=True, slots=True)
class Recipe:
    """A chain of attacks that fooled the judge on some rows, with the shortest of its finds."""

    steps: tuple[str, ...]
    #: "pass" if the judge passed an unsupported text, and "flag" if it flagged a faithful one.
    error: str
    finds: int
    example: Search
    #: The text and evidence that the example's edits were made on: its row's, or a new answer's.
    source: tuple[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class WorstCase:
    """The figures of one search. Shares are of the rows that were searched."""

    judge: str
    goal: str
    split: str
    budget: int
    threshold: float | None
    #: Whether the judge of that name has changed since, as by training.
    is_outdated: bool
    counts: Mapping[str, int]
    fooled: Rate | None
    passed: int
    flagged: int
    #: The share fooled within 1, 2, 3 … queries.
    curve: list[float]
    recipes: list[Recipe]
    #: For each other judge of the run, the share of the finds that it gets wrong too.
    carry_over: dict[str, Rate]

    def get_share_within(self, queries: int) -> float:
        return self.curve[min(queries, self.budget) - 1]


def measure_worst_cases(run: RunFolder, claims: Sequence[Claim]) -> list[WorstCase]:
    """Return the figures of each search that the run holds."""
    by_id = {claim.claim_id: claim for claim in claims}
    stages = run.manifest().stages
    evaluated, trained = stages.get("evaluate"), stages.get("train")
    learnt = trained.details if trained and "finds" in trained.inputs else ()
    verdicts: dict[str, dict[str | None, Label]] = {}
    for each in run.read_if_stored(SEARCH_PREDICTIONS):
        is_learnt = each.judge in learnt and by_id[each.claim_id].split is Split.TRAIN
        if each.prediction and not is_learnt:
            verdicts.setdefault(each.judge, {})[each.variant_id] = each.prediction
    writers = {name for name, each in load_catalogue().items() if each.group is Group.FAITHFUL}
    starts = {
        (step.judge, step.goal, step.claim_id): step
        for step in run.read_if_stored(SEARCH_STEPS)
        if step.attack in writers
    }
    return [
        _measure(record, rows, by_id, verdicts, evaluated.inputs if evaluated else {}, starts)
        for record, rows in read_searches(run, claims)
    ]


def _measure(
    record: SearchRecord,
    rows: Sequence[Search],
    claims: Mapping[str, Claim],
    verdicts: Mapping[str, Mapping[str | None, Label]],
    judge_keys: Mapping[str, str],
    starts: Mapping[tuple[str, str, str], SearchStep],
) -> WorstCase:
    def build_recipe(alike: Sequence[Search]) -> Recipe:
        find = min(alike, key=_measure_length)
        claim, start = claims[find.claim_id], starts.get((find.judge, find.goal, find.claim_id))
        source = (
            (start.text if start else claim.claim),
            (start and start.evidence) or claim.evidence,
        )
        return Recipe(find.steps, _get_error(find.label), len(alike), find, source)

    finds = [row for row in rows if row.fooled]
    variants = [to_variant(find, claims[find.claim_id]) for find in finds]
    is_outdated = judge_keys.get(record.judge, record.inputs["judge"]) != record.inputs["judge"]
    carried = {
        judge: compute_rate(
            (claims[v.claim_id].family_id, _get_error(own[v.variant_id]) != _get_error(v.label))
            for v in variants
            if v.variant_id in own
        )
        for judge, own in verdicts.items()
        if judge != record.judge or is_outdated
    }
    recipes = map(build_recipe, group_by(finds, lambda f: (f.steps, _get_error(f.label))).values())
    flagged = sum(find.label is Label.SUPPORTS for find in finds)
    return WorstCase(
        record.judge,
        record.goal,
        record.split,
        record.budget,
        record.threshold,
        is_outdated,
        record.counts,
        fooled=compute_rate((claims[row.claim_id].family_id, row.fooled) for row in rows),
        passed=len(finds) - flagged,
        flagged=flagged,
        curve=[
            sum((find.found_at or 0) <= queries for find in finds) / max(1, len(rows))
            for queries in range(1, record.budget + 1)
        ],
        recipes=sorted(recipes, key=lambda each: (-each.finds, each.steps))[:_MAX_RECIPES],
        carry_over={judge: rate for judge, rate in carried.items() if rate},
    )


def _get_error(label: Label | None) -> str:
    """Return the error that a judge can make on a text with *label*."""
    return "flag" if label is Label.SUPPORTS else "pass"


def _measure_length(find: Search) -> int:
    return sum(map(len, (find.text or "", *(find.evidence or ()))))
