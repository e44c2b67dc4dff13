"""One dated run of a pairing, and whether the judge that it trains becomes the champion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from adversem_core.analysis.trials import ALL_ATTACKS, read_trials
from adversem_core.config.loading import load_layered_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.answers import build_answers
from adversem_core.evaluation.compare import compare_answers
from adversem_core.evaluation.gate import GateResult, check_gate
from adversem_core.hashing import content_key
from adversem_core.ingest.pipeline import open_or_reuse
from adversem_core.notify.delivery import check_addresses
from adversem_core.progress import log_progress
from adversem_core.records import Assignment
from adversem_core.service.pruning import prune
from adversem_core.service.service_file import DatasetEntry, Pairing
from adversem_core.service.worker_config import SHARED_FOLDER, WorkerConfig, override_settings
from adversem_core.stages.preflight import check_new_run
from adversem_core.store.locations import open_store, require_access
from adversem_core.store.manifest import StageName
from adversem_core.store.run import ASSIGNMENTS, RunFolder
from adversem_core.store.series import Series, wait_for_lease

_TEST_SETTINGS = {"seed", "limit", "ingest", "generate", "evaluate"}
_NON_TEST_SETTINGS = {"evaluate": {"judges", "afresh", "ask_twice"}}


@dataclass(frozen=True, slots=True)
class Promotion:
    """Whether a newly trained judge became its pairing's champion, and why."""

    judge: str
    is_promoted: bool
    finding: str


def try_to_promote(
    series: Series, run: RunFolder, floor: Fraction, is_usual_test: bool
) -> Promotion:
    """Make the run's judge the champion if it passes the gate and is no worse than the current one.

    The candidate is the judge of the last mix, so that the test split never chooses among the
    mixes.
    """
    name, manifest = run.location.rpartition("/")[2], run.manifest()
    details = manifest.stages["train"].details
    is_stacked = details.get("adversarial", {}).get("architecture") == "stacked"
    judge = "adversarial" if is_stacked else manifest.settings["train"]["mixes"][-1]
    if (current := series.read_pointer("champion")) == name:
        return Promotion(judge, True, f"{judge} is the champion already.")
    champion = f"champion:{series.name}" if current else None
    ranking = {row["judge"]: row for row in run.report().get("ranking", ())}
    if is_stacked and judge in ranking:
        check = _check_on_real_answers(ranking, judge, champion, floor)
    else:
        check = _check_on_variants(run, judge, champion, floor)
    if not is_usual_test:
        objection = "The run's parameters changed the test."
    elif manifest.stages["evaluate"].details["split"] != "test":
        objection = "It was not tested on the test split alone."
    elif not check.is_passed:
        objection = check.finding
    else:
        series.promote_champion(name, run.store.fetch_folder(f"models/{judge}"))
        return Promotion(judge, True, f"{judge} is the new champion. {check.finding}")
    return Promotion(judge, False, f"{judge} does not become the champion. {objection}")


def _check_on_real_answers(
    ranking: Mapping[str, Mapping[str, Any]], judge: str, champion: str | None, floor: Fraction
) -> GateResult:
    """Go by the estimate. Most variants of a log are errors, so would crown the strictest judge."""
    own = ranking[judge]["estimate_as_set"]
    figure = f"Its estimated balanced accuracy on the real answers is {own:.1%}"
    if not ranking[judge]["beats_base"]:
        return GateResult(judge, False, "It is no better than its base.")
    if own < floor:
        return GateResult(judge, False, f"{figure}, under the floor of {float(100 * floor):g}%.")
    if champion and champion in ranking and own < (theirs := ranking[champion]["estimate_as_set"]):
        return GateResult(judge, False, f"{figure}, and the champion's {theirs:.1%}.")
    return GateResult(judge, True, f"{figure}.")


def _check_on_variants(
    run: RunFolder, judge: str, champion: str | None, floor: Fraction
) -> GateResult:
    check = next((check for check in check_gate(run, floor) if check.judge == judge), None)
    if check is None:
        return GateResult(judge, False, "It is a baseline: put another last in train.mixes.")
    if check.is_passed and champion and (regression := _find_regression(run, champion, judge)):
        return GateResult(judge, False, regression)
    return check


def _find_regression(run: RunFolder, champion: str, judge: str) -> str | None:
    """Describe how *judge* is worse than *champion*, or return None if it is not."""
    answers = build_answers(read_trials(run))
    (pair,) = compare_answers(answers, answers, [(champion, judge)]).judges
    if pair.falls:
        attacks = ", ".join(dict.fromkeys(change.attack for change in pair.falls))
        return f"It is significantly worse than the champion on: {attacks}."
    # Falls that are each too small to be significant would add up over the weeks.
    pooled = next((change for change in pair.changes if change.attack == ALL_ATTACKS), None)
    if pooled and pooled.after < pooled.before:
        return (
            f"It is right on {pooled.after:.1%} of the sound variants, "
            f"and the champion on {pooled.before:.1%}."
        )
    return None


@dataclass(frozen=True)
class Regeneration:
    """One dated run of a pairing, with the settings that link it to the runs before it."""

    worker: WorkerConfig
    pairing: Pairing
    name: str
    settings: Settings
    #: Whether the run's parameters left the evaluation as the service file defines it.
    is_usual_test: bool

    @classmethod
    def plan(
        cls,
        worker: WorkerConfig,
        pairing: str,
        name: str,
        form: Mapping[str, Any],
        judges: Sequence[str] = (),
        fresh_wordings: bool = False,
    ) -> "Regeneration":
        """Work out the run's settings, writing nothing.

        The same *name* and *form* give the same plan, so a retry resumes.
        """
        chosen = worker.service.get_pairing(pairing)
        series, shared = Series(f"{worker.root}/{pairing}"), f"{worker.root}/{SHARED_FOLDER}"
        location = series.store.address(name)
        usual = worker.build_settings(location, {})
        settings = worker.build_settings(location, form, judges)
        is_usual_test = _extract_test_settings(settings) == _extract_test_settings(usual)

        specs = list(settings.evaluate.judges)
        if settings.train.enabled and series.read_pointer("champion") not in (None, name):
            specs.append(f"champion:{pairing}")
        latest = series.read_pointer("latest")
        since = series.store.address(latest) if latest and latest != name else None
        settings = override_settings(
            settings,
            ingest={"splits_from": f"{shared}/{chosen.dataset}/splits"},
            generate={
                "cache": settings.generate.cache or f"{shared}/{chosen.dataset}/variants",
                "draw": int(content_key(name)[:8], 16) if fresh_wordings else 0,
            },
            evaluate={"judges": specs, "afresh": settings.llm.delivery != "replay"},
            post={"since": settings.post.since or since},
            llm={"cache": settings.llm.cache or f"{shared}/llm-cache"},
        )
        return cls(worker, chosen, name, settings, is_usual_test)

    @property
    def series(self) -> Series:
        return Series(f"{self.worker.root}/{self.pairing.name}")

    @property
    def dataset(self) -> DatasetEntry:
        return self.worker.service.datasets[self.pairing.dataset]

    def start(self) -> RunFolder:
        """Run the preflight checks, and create the run's folder."""
        check_addresses(self.settings.post)
        require_access(self.worker.root)
        self._assign_splits()
        stages: list[StageName] = ["generate", "evaluate"]
        if not self.worker.service.pools.gpu:  # else the machine that trains checks for itself
            stages.append("train")
        location, dataset = self.series.store.address(self.name), self.dataset
        return check_new_run(location, self.settings, stages, dataset.source, dataset.wiki)

    def finish(self, run: RunFolder) -> Promotion | None:
        """Promote the trained judge if it qualifies, and point `latest` at the finished run.

        Moving `latest` is the last thing that can fail the run.
        """
        service, result = self.worker.service, None
        if "train" in run.manifest().stages:
            result = try_to_promote(self.series, run, service.floor, self.is_usual_test)
            log_progress(f"champion: {result.finding}")
        self.series.move_latest(self.name)
        return result

    def prune_old_runs(self) -> None:
        """Delete old runs if the service file sets `keep`. A failure is only logged."""
        keep = self.worker.service.keep
        try:
            reasons = prune(self.series, keep) if keep else {}
        except AdversemError as error:
            log_progress(f"Warning: old runs were not pruned. {error}")
        else:
            for name in (name for name, why_spared in reasons.items() if not why_spared):
                log_progress(f"prune: deleted {name}")

    def _assign_splits(self) -> None:
        """Assign the claims to splits in the record that all pairings of the dataset share.

        Otherwise a judge that one pairing trained could be tested by another on its training
        claims.
        """
        location, dataset = str(self.settings.ingest.splits_from), self.dataset
        with wait_for_lease(open_store(location)):
            record = RunFolder.create(location)
            own = self.worker.service.list_layers(self.pairing.dataset)
            first = load_layered_settings(
                own
            ).ingest.splits_from  # an older run that the file names
            settings = override_settings(self.settings, ingest={"splits_from": first})
            with open_or_reuse(settings, dataset.source, dataset.wiki) as found:
                assigned = found.read(settings, record).assigned
            record.write(ASSIGNMENTS, (Assignment(*pair) for pair in assigned.assignments.items()))


def _extract_test_settings(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include=_TEST_SETTINGS, exclude=_NON_TEST_SETTINGS)
