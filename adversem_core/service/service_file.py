"""The service file: datasets, generators and judges, whose pairings become deployments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from adversem_core.config.loading import (
    Layer,
    describe_validation_error,
    load_layered_settings,
    read_settings_file,
)
from adversem_core.config.settings import Backend, Settings, SettingsSection
from adversem_core.errors import AdversemError, refuse_if_newer, unknown_name_error
from adversem_core.evaluation.gate import parse_share
from adversem_core.judges.judge_file import is_judge_file
from adversem_core.judges.registry import find_kind

EntryT = TypeVar("EntryT")

_NEVER = "never"
_MAX_PAIRINGS = 500


def _accept_shorthand(field: str) -> BeforeValidator:
    """Return a validator that lets an entry be written as *field* alone, or left empty."""
    return BeforeValidator(lambda entry: {field: entry} if isinstance(entry, str) else entry or {})


def _validate_name(name: str) -> str:
    """Accept only a name that can be part of a folder's name and of an artifact's key."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,27}", name):
        raise ValueError("a name has up to 28 lower-case letters, digits and dashes")
    return name


def _validate_setting(name: str) -> str:
    known = [
        f"{section}.{inner}"
        for section, values in Settings()
        if isinstance(values, SettingsSection)
        for inner, _ in values
    ]
    if name not in known:
        raise ValueError(f"{name} is not a setting. Write its section too, as in llm.model")
    return name


def _validate_floor(text: str) -> str:
    try:
        parse_share(text)
    except AdversemError:
        raise ValueError("write a share, such as 0.8, or 80%") from None
    return text


Name = Annotated[str, AfterValidator(_validate_name)]


class _ServiceEntry(SettingsSection):
    schedule: str | None = None
    settings: dict[str, Any] = Field(default={})


class DatasetEntry(_ServiceEntry):
    """A dataset that the service file lists."""

    #: None is the bundled sample.
    source: str | None = None
    wiki: str | None = None


class GeneratorEntry(_ServiceEntry):
    """A generator that the service file lists: a back end and its model."""

    backend: Backend | None = None
    model: str | None = None

    @property
    def layer(self) -> dict[str, Any]:
        return {
            **({"generate": {"backend": self.backend}} if self.backend else {}),
            **({"llm": {"model": self.model}} if self.model else {}),
        }


class JudgeEntry(_ServiceEntry):
    """A judge that the service file lists: one to test, or one to train from a base model."""

    judge: str | None = None
    train: str | None = None

    @model_validator(mode="after")
    def _require_judge_or_train(self) -> Self:
        if (self.judge is None) == (self.train is None):
            raise ValueError("give a judge's spec, or train: BASE_MODEL")
        # Files and modules are not looked for: only the worker need have them.
        if self.judge and not (
            re.search(":.", self.judge) or is_judge_file(self.judge) or find_kind(self.judge)
        ):
            raise ValueError("no such judge. Write hf:MODEL or another spec, or a judge file")
        return self

    @property
    def layer(self) -> dict[str, Any]:
        if self.train:
            return {"train": {"enabled": True, "base_model": self.train}}
        return {"train": {"enabled": False}, "evaluate": {"judges": [self.judge]}}


class Pools(SettingsSection):
    """The names of the Prefect work pools."""

    cpu: Name = "adversem-cpu"
    gpu: Name | None = None

    @model_validator(mode="after")
    def _require_distinct(self) -> Self:
        if self.cpu == self.gpu:  # a run and its training would deadlock over the pool's slots
            raise ValueError("leave gpu out to train in the cpu pool")
        return self


class Limits(SettingsSection):
    """The most runs and trainings at once, and the most hours that a run may take."""

    runs: int = Field(default=2, ge=1)
    trainings: int = Field(default=1, ge=1)
    hours: float = Field(default=24, gt=0, le=24 * 30)


class AllowList(SettingsSection):
    """The paths, judges and settings that run parameters may name, beyond the file's entries."""

    paths: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    settings: tuple[Annotated[str, AfterValidator(_validate_setting)], ...] = ()


@dataclass(frozen=True, slots=True)
class Pairing:
    """One combination of a dataset, a generator and a judge, by their names in the file."""

    dataset: str
    generator: str
    judge: str

    @property
    def name(self) -> str:
        return f"{self.dataset}.{self.generator}.{self.judge}"


class Service(SettingsSection):
    """The contents of a service file. docs/service.md explains each entry."""

    version: int = Field(default=1, ge=1, le=1)
    datasets: dict[Name, Annotated[DatasetEntry, _accept_shorthand("source")]] = Field(min_length=1)
    generators: dict[Name, Annotated[GeneratorEntry, _accept_shorthand("backend")]] = Field(
        default={"embedded": GeneratorEntry()}, min_length=1
    )
    judges: dict[Name, Annotated[JudgeEntry, _accept_shorthand("judge")]] = Field(min_length=1)
    settings: dict[str, Any] = Field(default={})

    schedule: str | None = None
    timezone: str = "UTC"
    fresh_wordings: bool = False
    gate: Annotated[str, AfterValidator(_validate_floor)] = "0.8"
    keep: int | None = Field(default=None, ge=1)

    pools: Pools = Pools()
    limits: Limits = Limits()
    allow: AllowList = AllowList()

    _path: Path = PrivateAttr()

    @classmethod
    def read(cls, path: Path) -> "Service":
        """Read and validate the service file at *path*."""
        refuse_if_newer(path, entries := read_settings_file(path))
        try:
            service = cls.model_validate(entries)
        except ValidationError as error:
            raise AdversemError(
                f"{path}: {describe_validation_error(error)}. See docs/service.md."
            ) from None
        service._path = path.absolute()
        count = len(service.datasets) * len(service.generators) * len(service.judges)
        if count > _MAX_PAIRINGS:
            raise AdversemError(
                f"{path} makes {count:,} pairings, and the most is {_MAX_PAIRINGS}. List fewer."
            )
        for pairing in service.pairings.values():
            settings = service.build_settings(pairing)
            if settings.generate.is_prompted and not (settings.llm.model or settings.llm.models):
                raise AdversemError(
                    f"{path}: generators.{pairing.generator}: its back end needs a model. "
                    f"Write {{backend: {settings.generate.backend}, model: NAME}}."
                )
        return service

    @property
    def path(self) -> Path:
        return self._path

    @property
    def floor(self) -> Fraction:
        return parse_share(self.gate)

    @property
    def pairings(self) -> dict[str, Pairing]:
        names = product(self.datasets, self.generators, self.judges)
        return {pairing.name: pairing for pairing in (Pairing(*each) for each in names)}

    def get_pairing(self, name: str) -> Pairing:
        """Return the pairing called *name*, or raise with the names that exist."""
        return _get_entry("pairing", name, self.pairings)

    def get_schedule(self, pairing: Pairing) -> str | None:
        """Return the pairing's cron schedule, or None if it has none.

        The judge's comes first, then the generator's, the dataset's and the file's. An entry's
        `never` overrides them all.
        """
        entries = (
            self.judges[pairing.judge],
            self.generators[pairing.generator],
            self.datasets[pairing.dataset],
        )
        own = [entry.schedule for entry in entries if entry.schedule]
        schedule = _NEVER if _NEVER in own else next(iter(own), self.schedule)
        return None if schedule == _NEVER else schedule

    def build_settings(self, pairing: Pairing) -> Settings:
        """Return the settings that the file gives to *pairing*."""
        return load_layered_settings(
            self.list_layers(pairing.dataset, pairing.generator, pairing.judge)
        )

    def list_layers(
        self, dataset: str | None = None, generator: str | None = None, judge: str | None = None
    ) -> list[Layer]:
        """Return the layers of settings: the file's own, then those of each entry that is named."""
        layers = [Layer(f"{self._path}: settings", self.settings)]
        if dataset:
            source = f"{self._path}: datasets.{dataset}"
            layers.append(Layer(source, _get_entry("dataset", dataset, self.datasets).settings))
        if generator:
            source = f"{self._path}: generators.{generator}"
            maker = _get_entry("generator", generator, self.generators)
            layers += [Layer(source, maker.settings), Layer(source, maker.layer)]
        if judge:
            source, entry = f"{self._path}: judges.{judge}", _get_entry("judge", judge, self.judges)
            layers += [Layer(source, entry.settings), Layer(source, entry.layer)]
        return layers


def _get_entry(kind: str, name: str, entries: Mapping[str, EntryT]) -> EntryT:
    if name not in entries:
        raise unknown_name_error(kind, name, entries)
    return entries[name]
