"""What a report says, gathered from a run's tables and manifest."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adversem_core.analysis.claim_only import guesses_of
from adversem_core.analysis.conduct import Conduct, conduct_of
from adversem_core.analysis.figures import Figures, by_part, figures_of
from adversem_core.analysis.funnel import Funnel, funnels_of
from adversem_core.analysis.profile import Profile, profile_of
from adversem_core.analysis.slices import Columns, columns_to_slice
from adversem_core.analysis.trials import (
    Part,
    Trial,
    by_judge,
    make_comparable,
    merges_labels,
    trials_in,
)
from adversem_core.config.settings import Settings
from adversem_core.records import Guess
from adversem_core.report.shading import Shaded, side_by_side
from adversem_core.srl.annotator import Annotator
from adversem_core.store.manifest import Manifest
from adversem_core.store.run import CLAIMS, EXPLANATIONS, SET_ASIDE, VARIANTS_WITHOUT_GRAPHS, Run


@dataclass(frozen=True)
class Report:
    #: Its trials hold no graphs. The few that are shown are read from here.
    folder: Run
    manifest: Manifest
    trials: dict[Part, list[Trial]]
    parts: list[Figures]
    conduct: dict[str, Conduct]
    guesses: list[Guess]
    columns: Columns
    profile: Profile
    funnels: list[Funnel]
    #: The claims that came from the dataset's rows by split, and how many more we made.
    splits: dict[str, int]
    made_claims: int
    set_aside: dict[str, int]
    data_merges_labels: bool
    explained: list[tuple[Shaded, Shaded]]

    @property
    def judges(self) -> dict[str, dict[str, Any]]:
        """What the evaluate stage recorded of each."""
        return dict(self.manifest.stages["evaluate"].details["judges"])

    @cached_property
    def short_names(self) -> dict[str, str]:
        """For the heads of columns: each judge's name from its last slash on, where that is unique."""
        endings = {name: name.rstrip("/").rpartition("/")[2] for name in self.judges}
        uses = Counter(endings.values())
        return {name: end if uses[end] == 1 else name for name, end in endings.items()}

    @property
    def is_plain(self) -> bool:
        """Whether all claims are labelled and have their own evidence, which goes without saying."""
        return list(self.trials) == [Part.GOLD]

    @property
    def scored_parts(self) -> list[Figures]:
        return [figures for figures in self.parts if figures.results]

    @property
    def dataset_warnings(self) -> list[str]:
        """They may quote the dataset, so they stay out of whatever is posted."""
        return list(self.manifest.stages["ingest"].details.get("warnings", ()))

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
            "claims": sum(self.splits.values()) + self.made_claims,
            "split": stages["evaluate"].details["split"],
            "claims_tested": sum(figures.claims for figures in self.parts),
        }


def gather(run: Run, settings: Settings) -> Report:
    manifest = run.manifest()
    claims = list(run.read(CLAIMS))
    columns = columns_to_slice(claims, settings.report.slice_by)
    trials = make_comparable(trials_in(run))
    parts, own = by_part(trials), by_judge(trials)
    guesses = {part: list(guesses_of(members, settings.seed)) for part, members in parts.items()}
    given = [claim for claim in claims if claim.made_from is None]
    tested = [trial.claim for trial in trials if trial.variant is None]
    profile, traits = profile_of(given, Annotator.of(settings, run.store), settings.seed, tested)
    explanations = run.read(EXPLANATIONS) if run.store.exists(EXPLANATIONS.file) else ()
    return Report(
        folder=run,
        manifest=manifest,
        trials=parts,
        parts=[figures_of(part, parts[part], guesses[part], columns, traits) for part in parts],
        conduct={
            name: conduct_of(name, own.get(name, []), judge.get("cost_usd"))
            for name, judge in manifest.stages["evaluate"].details["judges"].items()
        },
        guesses=[guess for made in guesses.values() for guess in made],
        columns=columns,
        profile=profile,
        funnels=funnels_of(run.read(VARIANTS_WITHOUT_GRAPHS)),
        splits=dict(Counter(str(claim.split) for claim in given).most_common()),
        made_claims=len(claims) - len(given),
        set_aside=dict(Counter(row.reason for row in run.read(SET_ASIDE)).most_common()),
        data_merges_labels=merges_labels(claim.label for claim in claims),
        explained=side_by_side(explanations, trials),
    )
