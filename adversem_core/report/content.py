"""What a report says, gathered from a run's tables and manifest."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adversem_core.analysis.accuracy import Result, fooling, results_by_attack, results_overall
from adversem_core.analysis.trials import (
    ORIGINAL,
    BasisFilter,
    Trial,
    labelled,
    merges_labels,
    trials_of,
)
from adversem_core.attacks.catalogue import BUILT_IN
from adversem_core.records import Status, Variant
from adversem_core.report.notes import notes_on
from adversem_core.store.manifest import Manifest
from adversem_core.store.run import CLAIMS, PREDICTIONS, SET_ASIDE, VARIANTS, Run

_EXAMPLES_PER_CELL = 3
_GROUP_OF = {attack.name: str(attack.group) for attack in BUILT_IN}


@dataclass(frozen=True, slots=True)
class Funnel:
    """How one attack's rows ended, over all splits."""

    attack: str
    statuses: dict[str, int]
    sound: int
    unlabelled: int
    reasons: dict[str, int]


@dataclass(frozen=True)
class Report:
    manifest: Manifest
    judges: list[str]
    results: list[Result]
    overall: list[Result]
    funnels: list[Funnel]
    set_aside: dict[str, int]
    #: By judge and attack: how many variants fooled it, and a few of them.
    fooled: dict[tuple[str, str], tuple[int, list[Trial]]]
    notes: list[str]

    @cached_property
    def _cells(self) -> dict[tuple[str, str, str], Result]:
        return {(r.judge, r.attack, r.basis): r for r in (*self.results, *self.overall)}

    def cell(self, judge: str, attack: str, basis: BasisFilter) -> Result | None:
        return self._cells.get((judge, attack, basis))

    @property
    def attacks(self) -> list[str]:
        """Those with a result, in the order of the variants table."""
        scored = {result.attack for result in self.results}
        return [funnel.attack for funnel in self.funnels if funnel.attack in scored]

    @property
    def groups(self) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for attack in self.attacks:
            grouped[_GROUP_OF.get(attack, "composed or added")].append(attack)
        return dict(grouped)

    @property
    def llm_usage(self) -> list[dict[str, Any]]:
        stages = self.manifest.stages.values()
        return [row for stage in stages for row in stage.details.get("llm", ())]

    @property
    def run(self) -> dict[str, Any]:
        stages = self.manifest.stages
        return {
            "dataset": stages["ingest"].details["dataset"],
            "rows": stages["ingest"].counts["rows"],
            "claims": stages["ingest"].counts["claims"],
            "split": stages["evaluate"].details["split"],
            "claims_tested": stages["evaluate"].counts["claims"],
        }


def gather(run: Run) -> Report:
    claims = {claim.claim_id: claim for claim in run.read(CLAIMS)}
    predictions = list(run.read(PREDICTIONS))
    judged = {prediction.variant_id for prediction in predictions}
    variants = {v.variant_id: v for v in run.read(VARIANTS) if v.variant_id in judged}
    trials = labelled(trials_of(predictions, claims, variants))
    fooled = defaultdict(list)
    for trial in fooling(trials):
        fooled[trial.prediction.judge, trial.attack].append(trial)
    manifest = run.manifest()
    return Report(
        manifest=manifest,
        judges=list(manifest.stages["evaluate"].details["judges"]),
        results=sorted(results_by_attack(trials), key=lambda result: result.attack != ORIGINAL),
        overall=results_overall(trials),
        funnels=_funnels(run.read(VARIANTS)),
        set_aside=dict(Counter(row.reason for row in run.read(SET_ASIDE)).most_common()),
        fooled={cell: (len(found), found[:_EXAMPLES_PER_CELL]) for cell, found in fooled.items()},
        notes=list(notes_on(manifest, trials, merges_labels(c.label for c in claims.values()))),
    )


def _funnels(variants: Iterable[Variant]) -> list[Funnel]:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for variant in variants:
        tally = tallies[variant.attack]
        tally[variant.status] += 1
        if variant.status is Status.KEPT:
            tally.update(sound=variant.is_sound, unlabelled=variant.label is None)
        else:
            reasons[variant.attack][variant.reason or ""] += 1
    return [
        Funnel(
            attack,
            statuses={status.value: tally[status] for status in Status},
            sound=int(tally["sound"]),
            unlabelled=int(tally["unlabelled"]),
            reasons=dict(reasons[attack].most_common()),
        )
        for attack, tally in tallies.items()
    ]
