"""A worker's configuration, which turns run parameters into locations and settings via the guard."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from adversem_core.config.loading import Layer, load_layered_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.service.guard import resolve_judge, resolve_path, resolve_run, validate_settings
from adversem_core.service.service_file import DatasetEntry, Pairing, Service
from adversem_core.store.locations import is_on_s3, open_store
from adversem_core.store.run import RunFolder, load_carried_settings
from adversem_core.store.series import ROOT_VARIABLE, is_champion

FILE_VARIABLE = "ADVERSEM_SERVICE"
REPORTS_VARIABLE = "ADVERSEM_REPORTS_URL"
#: The folder under the root for what a dataset's pairings share. No run can take this name.
SHARED_FOLDER = "_shared"


@dataclass(frozen=True)
class WorkerConfig:
    """A worker's service file and root. They come from its environment, never from the server."""

    service: Service
    root: str
    reports_url: str | None = None

    @classmethod
    def from_environment(cls) -> "WorkerConfig":
        """Read the configuration from the environment variables that `adversem worker` sets."""
        file, root = os.environ.get(FILE_VARIABLE, ""), os.environ.get(ROOT_VARIABLE, "")
        # Prefect starts each run in a folder of its own, and deletes that afterwards.
        if not Path(file).is_absolute() or not (is_on_s3(root) or Path(root).is_absolute()):
            raise AdversemError(
                f"The worker needs {FILE_VARIABLE}, the absolute path of its service file, and "
                f"{ROOT_VARIABLE}, an absolute folder or s3:// address for its runs. Set them, or "
                "start it with: adversem worker FILE --root ROOT"
            )
        reports_url = os.environ.get(REPORTS_VARIABLE, "").rstrip("/") or None
        return cls(Service.read(Path(file)), open_store(root).location, reports_url)

    def open_run(self, given: str) -> RunFolder:
        """Open the existing run that a parameter names."""
        return RunFolder.open(resolve_run(self.root, given))

    def locate_new_run(self, given: str) -> str:
        """Return the location for a new run, or raise if its name could be a pairing's."""
        location = resolve_run(self.root, given)
        if {".", "/"} & set(self.get_run_name(location)):  # those are the pairings' folders
            raise AdversemError("Name a new run in letters, digits and dashes, such as trial-1.")
        return location

    def get_run_name(self, location: str) -> str:
        """Return a run's name relative to the root."""
        return location.removeprefix(f"{self.root}/")

    def resolve_dataset(
        self, name: str, path: str | None = None, wiki: str | None = None
    ) -> DatasetEntry:
        """Return the file's dataset called *name*, or one at *path* if the worker allows that."""
        if not path and name not in self.service.datasets:
            raise unknown_name_error("dataset", name, self.service.datasets)
        found = (
            DatasetEntry(source=resolve_path(self.service, path))
            if path
            else self.service.datasets[name]
        )
        return (
            found.model_copy(update={"wiki": resolve_path(self.service, wiki)}) if wiki else found
        )

    def find_pairing(self, location: str) -> Pairing | None:
        """Return the pairing whose dated run is at *location*, or None for any other run."""
        return self.service.pairings.get(self.get_run_name(location).partition("/")[0])

    def build_settings(
        self,
        location: str,
        form: Mapping[str, Any],
        judges: Sequence[str] = (),
        run: RunFolder | None = None,
        preset: str | None = None,
        **entries: str | None,
    ) -> Settings:
        """Return the settings for the run at *location*.

        In rising priority they are those that *run* stored, the file's with the named *entries*,
        and the *form* and *judges*. A dated run has its pairing's entries, unless others are named,
        and keeps its judge.
        """
        pairing, stored = self.find_pairing(location), load_carried_settings(run)
        named = {
            **(asdict(pairing) if pairing else {}),
            **{k: v for k, v in entries.items() if v is not None},
        }
        if judges:
            stored["evaluate"]["judges"] = []
        if self.reports_url:
            stored["post"]["link_base"] = f"{self.reports_url}/{quote(self.get_run_name(location))}"
        settings = load_layered_settings(
            [
                Layer("The run's stored settings", stored),
                Layer("The preset", {"preset": preset}),
                *self.service.list_layers(**named),
                Layer("The run's parameters", validate_settings(self.service, form)),
            ]
        )
        specs = [self._qualify_champion(spec, pairing) for spec in settings.evaluate.judges]
        specs += self.resolve_judges(location, judges)
        evaluate: dict[str, Any] = {"judges": specs}
        if any(map(is_champion, specs)):  # it may have learnt the other splits
            evaluate["split"] = settings.evaluate.split or "test"
        return override_settings(settings, evaluate=evaluate)

    def resolve_judges(self, location: str, judges: Sequence[str]) -> list[str]:
        """Return the spec of each judge that a form names for the run at *location*, if it is allowed."""
        pairing = self.find_pairing(location)
        return [self._qualify_champion(resolve_judge(self.service, j), pairing) for j in judges]

    def _qualify_champion(self, spec: str, pairing: Pairing | None) -> str:
        """Expand a bare `champion` to the champion of the run's own dataset and generator."""
        trained = [name for name, entry in self.service.judges.items() if entry.train]
        if spec != "champion" or pairing is None:
            return spec
        if pairing.judge in trained:
            return f"champion:{pairing.name}"
        if len(trained) == 1:
            return f"champion:{Pairing(pairing.dataset, pairing.generator, trained[0]).name}"
        return spec


def override_settings(settings: Settings, **sections: Mapping[str, Any]) -> Settings:
    """Return *settings* with the values in *sections* laid over them."""
    named = settings.model_dump(exclude_unset=True)  # so that defaults stay unset
    return load_layered_settings([Layer("", named), Layer("The worker", sections)])
