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

from adversem_core.config.loading import Layer, faults_in, layered_settings, read_settings_file
from adversem_core.config.settings import Backend, Section, Settings
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.evaluation.gate import floor_from
from adversem_core.format_versions import refuse_if_newer
from adversem_core.judges.judge_file import is_judge_file
from adversem_core.judges.registry import find_kind

Entry = TypeVar("Entry")

_NEVER = "never"
_MOST_PAIRINGS = 500


def _short_for(field: str) -> BeforeValidator:
    """Lets an entry be written as its main field alone, or left empty."""
    return BeforeValidator(lambda entry: {field: entry} if isinstance(entry, str) else entry or {})


def _is_a_name(name: str) -> str:
    """It becomes part of a folder's name and of an artifact's key."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,27}", name):
        raise ValueError("a name has up to 28 lower-case letters, digits and dashes")
    return name


def _is_a_setting(name: str) -> str:
    known = [
        f"{section}.{inner}"
        for section, values in Settings()
        if isinstance(values, Section)
        for inner, _ in values
    ]
    if name not in known:
        raise ValueError(f"{name} is no setting. Write its section too, as in llm.model")
    return name


def _is_a_floor(text: str) -> str:
    try:
        floor_from(text)
    except AdversemError:
        raise ValueError("write a share, such as 0.8, or 80%") from None
    return text


Name = Annotated[str, AfterValidator(_is_a_name)]


class _Entry(Section):
    schedule: str | None = None
    settings: dict[str, Any] = Field(default={})


class Dataset(_Entry):
    #: None is the bundled sample.
    source: str | None = None
    wiki: str | None = None


class Generator(_Entry):
    backend: Backend | None = None
    model: str | None = None

    @property
    def layer(self) -> dict[str, Any]:
        return {
            **({"generate": {"backend": self.backend}} if self.backend else {}),
            **({"llm": {"model": self.model}} if self.model else {}),
        }


class Judge(_Entry):
    """One to test, or one to train from a base model."""

    judge: str | None = None
    train: str | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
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


class Pools(Section):
    cpu: Name = "adversem-cpu"
    gpu: Name | None = None

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.cpu == self.gpu:  # a run would wait for its training, and that for the run's slot
            raise ValueError("leave gpu out to train in the cpu pool")
        return self


class Limits(Section):
    runs: int = Field(default=2, ge=1)
    trainings: int = Field(default=1, ge=1)
    hours: float = Field(default=24, gt=0, le=24 * 30)


class Allow(Section):
    """What run parameters may name, beyond the file's own entries."""

    paths: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    settings: tuple[Annotated[str, AfterValidator(_is_a_setting)], ...] = ()


@dataclass(frozen=True, slots=True)
class Pairing:
    dataset: str
    generator: str
    judge: str

    @property
    def name(self) -> str:
        return f"{self.dataset}.{self.generator}.{self.judge}"


class Service(Section):
    """docs/service.md explains each entry."""

    version: int = Field(default=1, ge=1, le=1)
    datasets: dict[Name, Annotated[Dataset, _short_for("source")]] = Field(min_length=1)
    generators: dict[Name, Annotated[Generator, _short_for("backend")]] = Field(
        default={"embedded": Generator()}, min_length=1
    )
    judges: dict[Name, Annotated[Judge, _short_for("judge")]] = Field(min_length=1)
    settings: dict[str, Any] = Field(default={})

    schedule: str | None = None
    timezone: str = "UTC"
    fresh_wordings: bool = False
    gate: Annotated[str, AfterValidator(_is_a_floor)] = "0.8"
    keep: int | None = Field(default=None, ge=1)

    pools: Pools = Pools()
    limits: Limits = Limits()
    allow: Allow = Allow()

    _path: Path = PrivateAttr()

    @classmethod
    def read(cls, path: Path) -> "Service":
        refuse_if_newer(path, entries := read_settings_file(path))
        try:
            service = cls.model_validate(entries)
        except ValidationError as error:
            raise AdversemError(f"{path}: {faults_in(error)}. See docs/service.md.") from None
        service._path = path.absolute()
        count = len(service.datasets) * len(service.generators) * len(service.judges)
        if count > _MOST_PAIRINGS:
            raise AdversemError(
                f"{path} makes {count:,} pairings, and the most is {_MOST_PAIRINGS}. List fewer."
            )
        for pairing in service.pairings.values():
            settings = service.settings_of(pairing)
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
        return floor_from(self.gate)

    @property
    def pairings(self) -> dict[str, Pairing]:
        names = product(self.datasets, self.generators, self.judges)
        return {pairing.name: pairing for pairing in (Pairing(*each) for each in names)}

    def pairing(self, name: str) -> Pairing:
        return _entry("pairing", name, self.pairings)

    def schedule_of(self, pairing: Pairing) -> str | None:
        """The judge's, or else the generator's, the dataset's or the file's. Any `never` wins."""
        entries = (
            self.judges[pairing.judge],
            self.generators[pairing.generator],
            self.datasets[pairing.dataset],
        )
        own = [entry.schedule for entry in entries if entry.schedule]
        schedule = _NEVER if _NEVER in own else next(iter(own), self.schedule)
        return None if schedule == _NEVER else schedule

    def settings_of(self, pairing: Pairing) -> Settings:
        return layered_settings(self.layers(pairing.dataset, pairing.generator, pairing.judge))

    def layers(
        self, dataset: str | None = None, generator: str | None = None, judge: str | None = None
    ) -> list[Layer]:
        """The file's settings, then those of each entry that is named."""
        layers = [Layer(f"{self._path}: settings", self.settings)]
        if dataset:
            source = f"{self._path}: datasets.{dataset}"
            layers.append(Layer(source, _entry("dataset", dataset, self.datasets).settings))
        if generator:
            source = f"{self._path}: generators.{generator}"
            maker = _entry("generator", generator, self.generators)
            layers += [Layer(source, maker.settings), Layer(source, maker.layer)]
        if judge:
            source, entry = f"{self._path}: judges.{judge}", _entry("judge", judge, self.judges)
            layers += [Layer(source, entry.settings), Layer(source, entry.layer)]
        return layers


def _entry(kind: str, name: str, entries: Mapping[str, Entry]) -> Entry:
    if name not in entries:
        raise unknown_name(kind, name, entries)
    return entries[name]
