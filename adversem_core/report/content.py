"""What a report says, gathered from a run's tables and manifest."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adversem_core.analysis.audit import Audit, audit_answers
from adversem_core.analysis.claim_only import guess_from_claims
from adversem_core.analysis.conduct import Conduct, measure_conduct
from adversem_core.analysis.figures import (
    Figures,
    Funnel,
    compute_figures,
    compute_funnels,
    group_by_part,
)
from adversem_core.analysis.profile import ClaimProfile, profile_claims
from adversem_core.analysis.slices import Columns, select_slice_columns
from adversem_core.analysis.trials import (
    Part,
    Trial,
    group_by_judge,
    has_two_way_labels,
    make_comparable,
    read_trials,
)
from adversem_core.analysis.worst_case import WorstCase, measure_worst_cases
from adversem_core.attacks.catalogue import edits_answer
from adversem_core.config.settings import Settings
from adversem_core.records import Guess
from adversem_core.report.saliency import ExplainedTrial, pair_explanations
from adversem_core.srl.annotator import Annotator
from adversem_core.store.manifest import Manifest
from adversem_core.store.run import (
    CLAIMS,
    EXPLANATIONS,
    SENTENCE_PREDICTIONS,
    SENTENCES,
    SET_ASIDE,
    VARIANTS_WITHOUT_GRAPHS,
    RunFolder,
)


@dataclass(frozen=True)
class Report:
    """Everything that a report says about a run, before it is laid out in tables."""

    #: The run folder. Trials hold no graphs, so the few that are shown are read from here.
    folder: RunFolder
    manifest: Manifest
    trials: dict[Part, list[Trial]]
    parts: list[Figures]
    conduct: dict[str, Conduct]
    guesses: list[Guess]
    columns: Columns
    profile: ClaimProfile
    funnels: list[Funnel]
    #: The number of the dataset's own claims in each split. *made_claims* are in addition.
    splits: dict[str, int]
    made_claims: int
    set_aside: dict[str, int]
    data_merges_labels: bool
    explained: list[tuple[ExplainedTrial, ExplainedTrial]]
    audit: Audit
    #: The budget for false alarms, if one was set.
    false_alarms: float | None
    worst_cases: list[WorstCase]

    @cached_property
    def noun(self) -> str:
        """What a row of the dataset is called."""
        return "answer" if any(edits_answer(each.attack) for each in self.funnels) else "claim"

    @property
    def judges(self) -> dict[str, dict[str, Any]]:
        """What the evaluate stage recorded of each judge, by its name."""
        return dict(self.manifest.stages["evaluate"].details["judges"])

    @cached_property
    def short_names(self) -> dict[str, str]:
        """Each judge's column header: its name after the last slash, where that is unique."""
        endings = {name: name.rstrip("/").rpartition("/")[2] for name in self.judges}
        uses = Counter(endings.values())
        return {name: end if uses[end] == 1 else name for name, end in endings.items()}

    @property
    def real_claims(self) -> int:
        """How many of the dataset's own claims were tested."""
        return sum(figures.claims for figures in self.parts if figures.part is not Part.MADE)

    @property
    def is_plain(self) -> bool:
        """Whether all claims have a label and their own evidence, so that parts need no heading."""
        return list(self.trials) == [Part.GOLD]

    @property
    def scored_parts(self) -> list[Figures]:
        return [figures for figures in self.parts if figures.results]

    @property
    def dataset_warnings(self) -> list[str]:
        """The ingest stage's warnings. They may quote the dataset, so they are never posted."""
        return list(self.manifest.stages["ingest"].details.get("warnings", ()))

    @property
    def llm_usage(self) -> list[dict[str, Any]]:
        stages = self.manifest.stages.values()
        return [row for stage in stages for row in stage.details.get("llm", ())]

    @property
    def run(self) -> dict[str, Any]:
        """The run's dataset, split and sizes."""
        stages = self.manifest.stages
        return {
            "dataset": stages["ingest"].details["dataset"],
            "rows": stages["ingest"].counts["rows"],
            "claims": sum(self.splits.values()) + self.made_claims,
            "split": stages["evaluate"].details["split"],
            "claims_tested": sum(figures.claims for figures in self.parts),
            "claims_without_statement": stages["evaluate"].counts.get("without_statement", 0),
        }


def build_report(run: RunFolder, settings: Settings) -> Report:
    """Read an evaluated run and compute everything that its report says."""
    manifest = run.manifest()
    claims = list(run.read(CLAIMS))
    columns = select_slice_columns(claims, settings.report.slice_by)
    trials = make_comparable(read_trials(run))
    parts, own = group_by_part(trials), group_by_judge(trials)
    guesses = {
        part: list(guess_from_claims(members, settings.seed)) for part, members in parts.items()
    }
    given = [claim for claim in claims if claim.is_row]
    tested = [trial.claim for trial in trials if trial.variant is None]
    profile, traits = profile_claims(
        given, Annotator.from_settings(settings, run.store), settings.seed, tested
    )
    budget = None if settings.report.false_alarms == 1 else settings.report.false_alarms
    by_sentence = run.read_if_stored(SENTENCES), run.read_if_stored(SENTENCE_PREDICTIONS)
    return Report(
        folder=run,
        manifest=manifest,
        trials=parts,
        parts=[
            compute_figures(part, parts[part], guesses[part], columns, traits) for part in parts
        ],
        conduct={
            name: measure_conduct(name, own.get(name, []), judge.get("cost_usd"))
            for name, judge in manifest.stages["evaluate"].details["judges"].items()
        },
        guesses=[guess for made in guesses.values() for guess in made],
        columns=columns,
        profile=profile,
        funnels=compute_funnels(run.read(VARIANTS_WITHOUT_GRAPHS)),
        splits=dict(Counter(str(claim.split) for claim in given).most_common()),
        made_claims=len(claims) - len(given),
        set_aside=dict(Counter(row.reason for row in run.read(SET_ASIDE)).most_common()),
        data_merges_labels=has_two_way_labels(claim.label for claim in claims),
        explained=pair_explanations(run.read_if_stored(EXPLANATIONS), trials),
        audit=audit_answers(trials, *by_sentence, budget),
        false_alarms=budget,
        worst_cases=measure_worst_cases(run, claims),
    )
