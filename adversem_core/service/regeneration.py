"""One dated run of a pairing: what it takes from those before it, and what it leaves to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from adversem_core.config.loading import layered_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.reading import opened_once
from adversem_core.notify.delivery import check_addresses
from adversem_core.progress import tell
from adversem_core.records import Assignment
from adversem_core.service.champion import Contest, contest
from adversem_core.service.file import Dataset, Pairing
from adversem_core.service.pruning import prune
from adversem_core.service.worker import SHARED, Worker, changed
from adversem_core.stages.preflight import check_new_run
from adversem_core.store.locations import require_access, store_at
from adversem_core.store.manifest import StageName
from adversem_core.store.run import ASSIGNMENTS, Run
from adversem_core.store.series import Series, turn_at

_TEST = {"seed", "limit", "ingest", "generate", "evaluate"}
_BESIDE_THE_TEST = {"evaluate": {"judges", "afresh", "ask_twice"}}


@dataclass(frozen=True)
class Regeneration:
    worker: Worker
    pairing: Pairing
    name: str
    settings: Settings
    #: Whether the form left the test as the service file has it.
    is_usual_test: bool

    @classmethod
    def plan(
        cls,
        worker: Worker,
        pairing: str,
        name: str,
        form: Mapping[str, Any],
        judges: Sequence[str] = (),
        fresh_wordings: bool = False,
    ) -> "Regeneration":
        """Nothing is written yet. The same *name* and form give the same plan, so a retry resumes."""
        chosen = worker.service.pairing(pairing)
        series, shared = Series(f"{worker.root}/{pairing}"), f"{worker.root}/{SHARED}"
        location = series.store.address(name)
        usual = worker.settings(location, {})
        settings = worker.settings(location, form, judges)
        is_usual_test = _test_of(settings) == _test_of(usual)

        specs = list(settings.evaluate.judges)
        if settings.train.enabled and series.pointed_at("champion") not in (None, name):
            specs.append(f"champion:{pairing}")
        latest = series.pointed_at("latest")
        since = series.store.address(latest) if latest and latest != name else None
        settings = changed(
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
    def dataset(self) -> Dataset:
        return self.worker.service.datasets[self.pairing.dataset]

    def start(self) -> Run:
        """Check all that can be checked, and make the folder."""
        check_addresses(self.settings.post)
        require_access(self.worker.root)
        self._deal_splits()
        stages: list[StageName] = ["generate", "evaluate"]
        if not self.worker.service.pools.gpu:  # else the machine that trains checks for itself
            stages.append("train")
        location, dataset = self.series.store.address(self.name), self.dataset
        return check_new_run(location, self.settings, stages, dataset.source, dataset.wiki)

    def finish(self, run: Run) -> Contest | None:
        """Once every stage is done. Moving `latest` is the last thing that can fail the run."""
        service, result = self.worker.service, None
        if "train" in run.manifest().stages:
            result = contest(self.series, run, service.floor, self.is_usual_test)
            tell(f"champion: {result.finding}")
        self.series.move_latest(self.name)
        return result

    def tidy_up(self) -> None:
        keep = self.worker.service.keep
        try:
            verdicts = prune(self.series, keep) if keep else {}
        except AdversemError as error:
            tell(f"Warning: old runs were not pruned. {error}")
        else:
            for name in (name for name, why_spared in verdicts.items() if not why_spared):
                tell(f"prune: deleted {name}")

    def _deal_splits(self) -> None:
        """All pairings of a dataset deal from one record, in turn.

        Else a judge that one of them trained could be tested by another on what it learnt.
        """
        location, dataset = str(self.settings.ingest.splits_from), self.dataset
        with turn_at(store_at(location)):
            record = Run.create(location)
            own = self.worker.service.layers(self.pairing.dataset)
            first = layered_settings(own).ingest.splits_from  # an older run that the file names
            settings = changed(self.settings, ingest={"splits_from": first})
            with opened_once(settings, dataset.source, dataset.wiki) as found:
                dealt = found.reading(settings, record).dealt
            record.write(ASSIGNMENTS, (Assignment(*pair) for pair in dealt.assignments.items()))


def _test_of(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include=_TEST, exclude=_BESIDE_THE_TEST)
