"""A judge file: all that describes a judge. A bare spec is a file that says nothing more."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from adversem_core.config.loading import faults_in, read_settings_file
from adversem_core.config.settings import ExtraParameters, Mix, Section
from adversem_core.errors import AdversemError
from adversem_core.format_versions import refuse_if_newer
from adversem_core.labels import Label, label_named
from adversem_core.store.series import champion_named, is_champion
from adversem_core.text.files import expanded

TRAINED_JUDGES: tuple[str, ...] = get_args(Mix)
OWN_JUDGES = ("base", *TRAINED_JUDGES)

Kind = Literal["hf", "llm", "python", "http", "file"]
Number = Annotated[float, Field(allow_inf_nan=False)]

_KINDS: dict[str, Kind] = {
    "hf": "hf",
    "llm": "llm",
    "python": "python",
    "http": "http",
    "https": "http",
    "file": "file",
}
_SPECS = "hf:MODEL_OR_FOLDER, llm:MODEL, python:MODULE:FUNCTION, an http(s):// address or file:PATH"
_VERBATIM = ConfigDict(str_strip_whitespace=False)
_SUFFIXES = (".yaml", ".yml", ".toml")
#: The entries that only some kinds of judge read.
_READ_BY: dict[str, tuple[Kind, ...]] = {
    "messages": ("hf", "llm"),
    "quoted": ("hf", "llm"),
    "examples": ("hf", "llm"),
    "context_format": ("hf", "llm", "http"),
    "field": ("llm", "python", "http"),
    "pattern": ("llm", "python", "http"),
    "scale": ("llm", "python", "http", "file"),
    "chunk_tokens": ("hf", "llm", "python", "http"),
    "precision": ("hf",),
    "parameters": ("llm",),
    "columns": ("python",),
    "files": ("python",),
    "batch_size": ("python",),
    "remote": ("python",),
    "timeout": ("python", "http"),
    "price_per_call": ("python", "http"),
    "headers": ("http",),
    "body": ("http",),
    "concurrency": ("http",),
}


class MessageTemplate(Section):
    model_config = _VERBATIM

    role: Literal["system", "user", "assistant"]
    content: str


class Example(Section):
    """A question with its right reply. Nothing in it is a placeholder."""

    model_config = _VERBATIM

    claim: str = Field(min_length=1)
    evidence: tuple[str, ...]
    columns: dict[str, str] = Field(default={})
    reply: str = Field(min_length=1)


def _label(name: Any) -> Any:
    return label_named(str(name)) or name


class JudgeFile(Section):
    """docs/judges.md explains each entry."""

    model_config = _VERBATIM

    version: int = Field(default=1, ge=1, le=1)
    judge: str
    name: str | None = Field(default=None, pattern=r"^[^\x00-\x1f]{1,100}$")

    messages: tuple[MessageTemplate, ...] = ()
    quoted: bool = False
    examples: tuple[Example, ...] = ()
    context_format: str = "{text}"
    chunk_tokens: int | None = Field(default=None, ge=16)

    field: str | None = Field(default=None, min_length=1)
    pattern: str | None = Field(default=None, min_length=1)
    labels: dict[str, Annotated[Label, BeforeValidator(_label)]] = Field(default={})
    scale: tuple[Number, Number] | None = None
    threshold: Number | Literal["dev"] | None = None

    precision: Literal["auto", "bf16"] = "auto"
    parameters: ExtraParameters = Field(default={})
    columns: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    batch_size: int = Field(default=16, ge=1)
    remote: bool = False
    timeout: Number | None = Field(default=None, gt=0, le=86_400)
    price_per_call: Number | None = Field(default=None, ge=0)
    headers: dict[str, str] = Field(default={})
    body: dict[str, Any] | None = None
    concurrency: int = Field(default=8, ge=1, le=256)

    _path: Path | None = PrivateAttr(default=None)

    @classmethod
    def of(cls, spec: str) -> "JudgeFile":
        """What *spec* says, or the file that it names."""
        if is_champion(spec):
            title, folder = champion_named(spec)
            return cls(judge=f"hf:{folder}", name=title)
        is_file = spec.lower().endswith(_SUFFIXES) and _kind_of(spec) in (None, "file")
        if is_file or (spec.lower().endswith(".json") and _kind_of(spec) is None):
            return cls._read(expanded(spec.removeprefix("file:")))
        if _kind_of(spec) is None:
            raise AdversemError(
                f"Unknown judge {spec!r}. Write {_SPECS}; or name a judge file in YAML, champion, "
                f"or one of the run's own: {', '.join(OWN_JUDGES)}."
            )
        return cls(judge=spec)

    @classmethod
    def _read(cls, path: Path) -> "JudgeFile":
        refuse_if_newer(path, entries := read_settings_file(path))
        try:
            file = cls.model_validate({"name": path.stem, **entries})
        except ValidationError as error:
            raise AdversemError(f"{path}: {faults_in(error)}. See docs/judges.md.") from None
        file._path = path
        return file

    @property
    def kind(self) -> Kind:
        return _KINDS[self.judge.partition(":")[0]]

    @property
    def target(self) -> str:
        """The model, function, address or file."""
        is_address = self.judge.startswith(("http://", "https://"))
        return self.judge if is_address else self.judge.partition(":")[2]

    @property
    def title(self) -> str:
        """Its name in tables and reports."""
        return self.name or self.judge

    @property
    def path(self) -> Path | None:
        return self._path

    def beside(self, name: str) -> str:
        """*name* as a path from the file's folder, if something is there; else as it is."""
        path = self._path and (self._path.parent / name).absolute()
        return str(path) if path and path.exists() else name

    def score_of(self, rating: float) -> float:
        none, full = self.scale or (0, 1)
        return (rating - none) / (full - none)

    @property
    def set_threshold(self) -> float | None:
        """As a score, if it is a number."""
        return None if self.threshold in (None, "dev") else self.score_of(float(self.threshold))

    def error(self, message: str) -> AdversemError:
        return AdversemError(f"{self._path or self.judge}: {message}")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if _kind_of(self.judge) is None:
            raise ValueError(f"judge must be {_SPECS}")
        if self.name in OWN_JUDGES:
            raise ValueError(f"the name {self.name} is kept for the run's own judge")
        for entry in sorted(self.model_fields_set & _READ_BY.keys()):
            if self.kind not in _READ_BY[entry]:
                raise ValueError(f"{entry} is only for {' and '.join(_READ_BY[entry])} judges")
        if self.scale and self.scale[0] == self.scale[1]:
            raise ValueError("scale needs two ends, from no support to full support")
        if isinstance(self.threshold, float) and not 0 <= self.score_of(self.threshold) <= 1:
            raise ValueError("threshold lies outside scale, which is [0, 1] unless it is set")
        try:
            if re.compile(self.pattern or "").groups > 1:
                raise ValueError(
                    "pattern may have one group, around the verdict; write others (?:…)"
                )
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"pattern is no regular expression ({error})") from None
        return self


def _kind_of(spec: str) -> Kind | None:
    prefix, _, rest = spec.partition(":")
    return _KINDS.get(prefix) if rest else None
