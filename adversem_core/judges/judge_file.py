"""The judge file: a judge's configuration. A bare spec stands for a file with no other entries."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from adversem_core.config.loading import describe_validation_error, read_settings_file
from adversem_core.config.settings import ExtraParameters, Mix, SettingsSection
from adversem_core.errors import AdversemError, refuse_if_newer
from adversem_core.judges.verdicts import LabelledVerdicts, fit_threshold
from adversem_core.labels import Label, parse_label
from adversem_core.text.files import expand_user

if TYPE_CHECKING:
    from adversem_core.judges.base import Judge
    from adversem_core.judges.published import Published

TRAINED_JUDGES: tuple[str, ...] = get_args(Mix)
OWN_JUDGES = ("base", *TRAINED_JUDGES)
MAX_NAME_LENGTH = 100

Number = Annotated[float, Field(allow_inf_nan=False)]

_VERBATIM = ConfigDict(str_strip_whitespace=False)
_SUFFIXES = (".yaml", ".yml", ".toml")
#: Every kind of judge reads these entries. `Judge.entries` lists the others that a kind reads.
_COMMON_ENTRIES = {"version", "judge", "name", "labels", "threshold", "by_sentence"}


class MessageTemplate(SettingsSection):
    """One chat message of a user's prompt, with placeholders."""

    model_config = _VERBATIM

    role: Literal["system", "user", "assistant", "context", "document"]
    content: str


class FewShotExample(SettingsSection):
    """A question with its right reply, shown to a chat judge. Nothing in it is a placeholder."""

    model_config = _VERBATIM

    claim: str = Field(min_length=1)
    evidence: tuple[str, ...]
    columns: dict[str, str] = Field(default={})
    reply: str = Field(min_length=1)


def _parse_label(name: Any) -> Any:
    return parse_label(str(name)) or name


class JudgeFile(SettingsSection):
    """A judge's validated configuration. docs/judges.md explains each entry."""

    model_config = _VERBATIM

    version: int = Field(default=1, ge=1, le=1)
    judge: str
    name: str | None = Field(default=None, pattern=rf"^[^\x00-\x1f]{{1,{MAX_NAME_LENGTH}}}$")

    messages: tuple[MessageTemplate, ...] = ()
    template: str | None = None
    quoted: bool = False
    examples: tuple[FewShotExample, ...] = ()
    context_format: str = "{text}"
    chunk_tokens: int | None = Field(default=None, ge=16)
    by_sentence: bool | None = None

    field: str | None = Field(default=None, min_length=1)
    pattern: str | None = Field(default=None, min_length=1)
    labels: dict[str, Annotated[Label, BeforeValidator(_parse_label)]] = Field(default={})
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
    _published: "Published | None" = PrivateAttr(default=None)

    @classmethod
    def from_spec(cls, spec: str) -> "JudgeFile":
        """Return the configuration for a bare spec, or read the judge file that *spec* names."""
        if is_judge_file(spec):
            return cls._read(expand_user(spec.removeprefix("file:")))
        if _find_kind(spec) is None:
            raise AdversemError(
                f"Unknown judge {spec!r}. Write {_list_specs()}; or name a judge file in YAML, "
                f"or one of the run's own: {', '.join(OWN_JUDGES)}."
            )
        return cls(judge=spec)

    @classmethod
    def _read(cls, path: Path) -> "JudgeFile":
        refuse_if_newer(path, entries := read_settings_file(path))
        try:
            file = cls.model_validate({"name": path.stem, **entries})
        except ValidationError as error:
            raise AdversemError(
                f"{path}: {describe_validation_error(error)}. See docs/judges.md."
            ) from None
        file._path = path
        return file

    @property
    def judge_class(self) -> "type[Judge]":
        """The class that the registry has for its kind."""
        if (found := _find_kind(self.judge)) is None:
            raise ValueError(f"judge must be {_list_specs()}")
        return found

    @property
    def target(self) -> str:
        """The model, function, address or file; empty for a kind that takes none."""
        return self.judge_class.parse_target(self.judge) or ""

    @property
    def title(self) -> str:
        """The judge's name in tables and reports."""
        return self.name or self.judge

    @property
    def path(self) -> Path | None:
        """Where the file was read from, or None for a bare spec."""
        return self._path

    @property
    def published(self) -> "Published | None":
        """The published judge whose format it has taken, once `apply_published` has looked."""
        return self._published

    def adopt(self, published: "Published") -> "JudgeFile":
        """Return a copy with the entries of *published* that it does not set itself."""
        entries = {n: v for n, v in published.entries.items() if n not in self.model_fields_set}
        file = self.model_copy(update=entries)
        file._published = published
        return file

    def resolve_path(self, name: str) -> str:
        """Return *name* resolved against the file's folder if it exists there, or else unchanged."""
        path = self._path and (self._path.parent / name).absolute()
        return str(path) if path and path.exists() else name

    def to_score(self, rating: float) -> float:
        """Convert a rating on the judge's `scale` to a score from 0 to 1."""
        none, full = self.scale or (0, 1)
        return (rating - none) / (full - none)

    @property
    def fixed_threshold(self) -> float | None:
        """The threshold as a score from 0 to 1, or None if it is unset or is to be tuned on dev."""
        return None if self.threshold in (None, "dev") else self.to_score(float(self.threshold))

    def choose_threshold(self, answers: LabelledVerdicts) -> float | None:
        """Return the threshold that is set, or under `dev` the one that suits *answers* best."""
        return fit_threshold(answers) if self.threshold == "dev" else self.fixed_threshold

    def error(self, message: str) -> AdversemError:
        """Return an error whose message begins with the file's path or the spec."""
        return AdversemError(f"{self._path or self.judge}: {message}")

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, entries: Any) -> Any:
        spec = entries.get("judge") if isinstance(entries, dict) else None
        if not (isinstance(spec, str) and (found := _find_kind(spec))):
            return entries
        expanded_entries = found.expand(spec)
        return expanded_entries | entries | {"judge": expanded_entries["judge"]}

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        unread = self.model_fields_set - {*_COMMON_ENTRIES, *self.judge_class.entries}
        if self.name in OWN_JUDGES:
            raise ValueError(f"the name {self.name} is kept for the run's own judge")
        if entry := min(unread, default=None):
            readers = (each.kind for each in _list_kinds() if entry in each.entries)
            raise ValueError(f"{entry} is only for {' and '.join(readers)} judges")
        if self.by_sentence and not self.judge_class.takes_any_question:
            raise ValueError("by_sentence needs a judge that can be asked, not stored predictions")
        if self.scale and self.scale[0] == self.scale[1]:
            raise ValueError("scale needs two ends, from no support to full support")
        if isinstance(self.threshold, float) and not 0 <= self.to_score(self.threshold) <= 1:
            raise ValueError("threshold lies outside scale, which is [0, 1] unless it is set")
        try:
            if re.compile(self.pattern or "").groups > 1:
                raise ValueError(
                    "pattern may have one group, around the verdict; write others (?:…)"
                )
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"pattern is no regular expression ({error})") from None
        return self


def to_rating(score: float, scale: Sequence[float] | None) -> float:
    """Convert a score from 0 to 1 to a rating on a judge's *scale*.

    >>> to_rating(0.691, (1, 5)), to_rating(0.25, (10, 0)), to_rating(0.3, None)
    (3.764, 7.5, 0.3)
    """
    return float(f"{scale[0] + score * (scale[1] - scale[0]):.14g}") if scale else score


def is_judge_file(spec: str) -> bool:
    """Tell whether *spec* is the path of a judge file, with or without `file:` before it."""
    if _find_kind(spec):
        return spec.startswith("file:") and spec.lower().endswith(_SUFFIXES)
    return spec.lower().endswith((*_SUFFIXES, ".json"))


def _find_kind(spec: str) -> "type[Judge] | None":
    from adversem_core.judges.registry import find_kind  # every kind imports this module

    return find_kind(spec)


def _list_kinds() -> "list[type[Judge]]":
    from adversem_core.judges.registry import load_kinds

    return list(dict.fromkeys(load_kinds().values()))


def _list_specs() -> str:
    *others, last = (each.usage or each.kind for each in _list_kinds())
    return f"{', '.join(others)} or {last}"
