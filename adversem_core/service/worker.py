"""From a run's parameters, through the guard, to what its stages are given."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from adversem_core.config.loading import Layer, layered_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.service.file import Dataset, Pairing, Service
from adversem_core.service.guard import open_judge, open_path, open_run, open_settings
from adversem_core.store.carrying import carried_settings
from adversem_core.store.locations import is_on_s3, store_at
from adversem_core.store.run import Run
from adversem_core.store.series import ROOT_VARIABLE, is_champion

FILE_VARIABLE = "ADVERSEM_SERVICE"
REPORTS_VARIABLE = "ADVERSEM_REPORTS_URL"
#: Under the root, for what the pairings of one dataset share. No run can take this name.
SHARED = "_shared"


@dataclass(frozen=True)
class Worker:
    """A worker's own settings. They come from its environment, and never from the server."""

    service: Service
    root: str
    reports_url: str | None = None

    @classmethod
    def from_environment(cls) -> "Worker":
        file, root = os.environ.get(FILE_VARIABLE, ""), os.environ.get(ROOT_VARIABLE, "")
        # Prefect starts each run in a folder of its own, and deletes that afterwards.
        if not Path(file).is_absolute() or not (is_on_s3(root) or Path(root).is_absolute()):
            raise AdversemError(
                f"The worker needs {FILE_VARIABLE}, the absolute path of its service file, and "
                f"{ROOT_VARIABLE}, an absolute folder or s3:// address for its runs. Set them, or "
                "start it with: adversem worker FILE --root ROOT"
            )
        reports_url = os.environ.get(REPORTS_VARIABLE, "").rstrip("/") or None
        return cls(Service.read(Path(file)), store_at(root).location, reports_url)

    def run(self, given: str) -> Run:
        return Run.open(open_run(self.root, given))

    def new_run(self, given: str) -> str:
        location = open_run(self.root, given)
        if {".", "/"} & set(self.name_of(location)):  # those are the pairings' folders
            raise AdversemError("Name a new run in letters, digits and dashes, such as trial-1.")
        return location

    def name_of(self, location: str) -> str:
        return location.removeprefix(f"{self.root}/")

    def dataset(self, name: str, path: str | None = None, wiki: str | None = None) -> Dataset:
        """An entry of the file, or instead a *path* that the worker allows."""
        if not path and name not in self.service.datasets:
            raise unknown_name("dataset", name, self.service.datasets)
        found = (
            Dataset(source=open_path(self.service, path)) if path else self.service.datasets[name]
        )
        return found.model_copy(update={"wiki": open_path(self.service, wiki)}) if wiki else found

    def pairing_of(self, location: str) -> Pairing | None:
        return self.service.pairings.get(self.name_of(location).partition("/")[0])

    def settings(
        self,
        location: str,
        form: Mapping[str, Any],
        judges: Sequence[str] = (),
        run: Run | None = None,
        preset: str | None = None,
        **entries: str | None,
    ) -> Settings:
        """What *run* stored, then the file with the *entries* named, then the *form* and *judges*.

        A dated run has its pairing's entries, unless others are named, and keeps its judge.
        """
        pairing, stored = self.pairing_of(location), carried_settings(run)
        named = {
            **(asdict(pairing) if pairing else {}),
            **{k: v for k, v in entries.items() if v is not None},
        }
        if judges:
            stored["evaluate"]["judges"] = []
        if self.reports_url:
            stored["post"]["link_base"] = f"{self.reports_url}/{quote(self.name_of(location))}"
        settings = layered_settings(
            [
                Layer("The run's stored settings", stored),
                Layer("The preset", {"preset": preset}),
                *self.service.layers(**named),
                Layer("The run's parameters", open_settings(self.service, form)),
            ]
        )
        specs = [*settings.evaluate.judges, *(open_judge(self.service, each) for each in judges)]
        evaluate: dict[str, Any] = {"judges": [self._own_champion(s, pairing) for s in specs]}
        if any(map(is_champion, specs)):  # it may have learnt the other splits
            evaluate["split"] = settings.evaluate.split or "test"
        return changed(settings, evaluate=evaluate)

    def _own_champion(self, spec: str, pairing: Pairing | None) -> str:
        """Among several datasets and generators, a bare `champion` is that of the run's own."""
        trained = [name for name, entry in self.service.judges.items() if entry.train]
        if spec != "champion" or pairing is None:
            return spec
        if pairing.judge in trained:
            return f"champion:{pairing.name}"
        if len(trained) == 1:
            return f"champion:{Pairing(pairing.dataset, pairing.generator, trained[0]).name}"
        return spec


def changed(settings: Settings, **sections: Mapping[str, Any]) -> Settings:
    named = settings.model_dump(exclude_unset=True)  # so that a default still counts as not named
    return layered_settings([Layer("", named), Layer("The worker", sections)])
