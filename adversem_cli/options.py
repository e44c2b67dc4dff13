"""Groups of flags that several commands share.

A group's `overrides` are the settings that its flags stand for, with None where a flag is not given.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, convert, validators

from adversem_core.errors import AdversemError
from adversem_core.text.files import expand_user

if TYPE_CHECKING:
    from adversem_core.config.settings import Settings
    from adversem_core.store.run import RunFolder

Flag = Annotated[bool, Parameter(negative="", show_default=False)]
Json = Annotated[Flag, Parameter(name="--json")]
#: A flag that is given once for each value.
Repeated = Annotated[list[str] | None, Parameter(negative="")]
#: A flag that may also be followed by several values.
Several = Annotated[Repeated, Parameter(consume_multiple=True)]
Tags = Annotated[
    Literal["all", "tags1", "dream", "triples"] | None,
    Parameter(
        converter=lambda kind, given: convert(
            kind, [each.evolve(value=each.value.lower()) for each in given]
        )
    ),
]


@Parameter(name="*", group="Settings")
@dataclass(frozen=True, kw_only=True)
class ConfigOptions:
    """These flags say where the settings come from."""

    config: Path | None = None
    """A YAML or TOML file of settings. Flags win over it."""
    preset: str | None = None
    """Presets to start from, separated by commas: paper, thesis, cpu, gpu, ddp, fsdp, llama-3.1-8b."""
    seed: int | None = None
    """The random seed for splits, wordings, samples and training. The default is 0."""

    @property
    def overrides(self) -> dict[str, Any]:
        return {"seed": self.seed}

    def load_settings(self, run: "RunFolder | None" = None, **sections: Any) -> "Settings":
        """Return the settings: flags, over the file and presets, over what *run* stored."""
        from adversem_core.config.loading import drop_unset, load_settings
        from adversem_core.store.run import load_carried_settings

        flags, stored = drop_unset(self.overrides | sections), load_carried_settings(run)
        return load_settings(self.config, preset=self.preset, overrides=flags, base=stored)


@Parameter(name="*", group="Settings")
@dataclass(frozen=True, kw_only=True)
class CommonOptions(ConfigOptions):
    """The flags that choose settings, and `--limit`."""

    limit: int | None = None
    """Work on a seeded sample of at most this many claims."""

    @property
    def overrides(self) -> dict[str, Any]:
        return super().overrides | {"limit": self.limit}


@Parameter(name="*", group="Settings")
@dataclass(frozen=True, kw_only=True)
class DaskOptions(CommonOptions):
    """These flags add a Dask cluster."""

    dask: str | None = None
    """Generate and judge on Dask: a number of local workers, or a scheduler's address."""

    @property
    def overrides(self) -> dict[str, Any]:
        cluster = self.dask and {"workers" if self.dask.isdecimal() else "scheduler": self.dask}
        return super().overrides | {"dask": cluster or None}


def split_names(listed: str | None) -> list[str] | None:
    """Split a flag's value at its commas."""
    return None if listed is None else [name.strip() for name in listed.strip(", ").split(",")]


@Parameter(name="*", group="Generating")
@dataclass(frozen=True, kw_only=True)
class BackendOptions:
    """These flags choose the AMR back end."""

    backend: Literal["embedded", "llm", "hybrid", "amrlib", "direct"] | None = None
    """The AMR parser and generator. The default is embedded."""
    model: str | None = None
    """The model for the llm, hybrid and direct back ends, on the server at OPENAI_BASE_URL."""

    @property
    def overrides(self) -> dict[str, Any]:
        return {"backend": self.backend}

    def build_sections(self, llm: "LlmOptions") -> dict[str, Any]:
        """Return the overrides for the `generate` and `llm` sections."""
        return {"generate": self.overrides, "llm": llm.overrides | {"model": self.model}}


@Parameter(name="*", group="Generating")
@dataclass(frozen=True, kw_only=True)
class GenerationOptions(BackendOptions):
    """These flags choose the back end and the attacks."""

    attacks: str | None = None
    """Attacks, separated by commas; a+b applies b after a. The default is all of them."""

    @property
    def overrides(self) -> dict[str, Any]:
        return super().overrides | {"attacks": split_names(self.attacks)}


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class LlmOptions:
    """These flags control the cost and caching of LLM calls."""

    max_cost: float | None = None
    """Stop before the run can cost more than this many US dollars. Later commands keep the cap."""
    yes: Flag = False
    """Confirm many paid calls without --max-cost."""
    cache: str | None = None
    """A folder or s3:// address for replies that runs share. By default they stay in the run."""
    replay: Flag = False
    """Use cached replies only, and send nothing."""

    @property
    def overrides(self) -> dict[str, Any]:
        is_path = self.cache is not None and "://" not in self.cache
        return {
            "max_cost": self.max_cost,
            "confirmed": self.yes or None,
            "cache": str(expand_user(str(self.cache)).absolute()) if is_path else self.cache,
            "delivery": "replay" if self.replay else None,
        }


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class BatchLlmOptions(LlmOptions):
    """These flags add dry runs and batches, for commands that make many LLM calls."""

    dry_run: Flag = False
    """Print the calls and cost that are not cached yet. Send and write nothing."""
    batch: Flag = False
    """Use the Batch API, at half price."""
    offline: Path | None = None
    """Write requests to batch files in this folder, and read replies from it."""

    @property
    def overrides(self) -> dict[str, Any]:
        ways = {"replay": self.replay, "batch": self.batch, "offline": self.offline}
        chosen = [name for name, is_given in ways.items() if is_given]
        if len(chosen) > 1:
            raise AdversemError(f"--{chosen[0]} and --{chosen[1]} exclude each other. Give one.")
        folder = self.offline and str(self.offline.absolute())
        return {**super().overrides, "delivery": next(iter(chosen), None), "offline_folder": folder}


@Parameter(name="*", group="Training")
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """These flags say how judges are trained."""

    base_model: str | None = None
    """The NLI classifier, encoder or chat model to train from: its name or its folder."""
    mixes: str | None = None
    """Training mixes, separated by commas, each for one judge: regular, adversarial, proportional, mined."""
    steps: int | None = None
    """Optimiser steps for each judge. The default is one epoch of the adversarial mix."""
    architecture: Literal["auto", "stacked", "baseline", "vote", "sembert"] | None = None
    """Weigh the model's scores with word overlap, as for logs; or tune it, in one of three designs."""
    tags: Tags = None
    """The tags that sembert gets. The default is tags1."""

    @property
    def overrides(self) -> dict[str, Any]:
        return asdict(self) | {"mixes": split_names(self.mixes)}


@Parameter(name="*", group="Judging")
@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """These flags choose what is judged, and the threshold."""

    split: Literal["train", "dev", "test", "all"] | None = None
    """The claims to test on. The default is test, or all if nothing is trained."""
    per_attack: str | None = None
    """Judge this many variants of each attack, with their originals, or all. By default a log has
    those of 120 answers judged."""
    threshold: str | None = None
    """The score from 0 to 1 that counts as support, or dev to choose it on the dev split."""

    @property
    def overrides(self) -> dict[str, Any]:
        return {"split": self.split, "per_attack": self.per_attack, "threshold": self.threshold}


@Parameter(name="*", group="Judging")
@dataclass(frozen=True, kw_only=True)
class EvaluationOptions(SamplingOptions):
    """These flags add the judges, and how they are called."""

    judge: Several = None
    """Judges to test: hf:MODEL, llm:MODEL, python:MODULE:FUNCTION, a URL, file:PATH, a judge file."""
    judge_timeout: float | None = None
    """The timeout for one call to a function or an endpoint, in seconds."""
    ask_twice: int | None = None
    """Questions to repeat, to measure a judge's noise. The default is a tenth, from 20 to 200."""
    afresh: Flag = False
    """Ignore the cached verdicts of functions and remote judges, in case they have changed."""
    no_first_check: Flag = False
    """Test a judge even if it fails the sanity check on obvious examples."""

    @property
    def overrides(self) -> dict[str, Any]:
        return {
            **super().overrides,
            "judges": self.judge,
            "timeout": self.judge_timeout,
            "ask_twice": self.ask_twice,
            "afresh": self.afresh or None,
            "first_check": False if self.no_first_check else None,
        }


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class CardOptions:
    """These flags credit the data in a model card or a dataset card."""

    source: str | None = None
    """Where the claims came from, for the card. Known datasets need none."""
    licence: str | None = None
    """The licence of the claims, for the card. Known datasets need none."""


Encoding = Annotated[
    str | None, Parameter(help="The text's encoding, such as cp1250. By default it is detected.")
]


@Parameter(name="*", group="Reading the dataset")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """These flags say where a file has its answers and their evidence."""

    claim_column: str | None = None
    """The column that holds the claim or response. Reach into an object with a dot: output.text."""
    evidence_column: str | None = None
    """The column that holds the evidence or contexts."""
    question_column: str | None = None
    """The column that holds the user's question, or none."""
    id_column: str | None = None
    """The column that holds the id, or none."""
    encoding: Encoding = None

    @property
    def columns(self) -> dict[str, str | None]:
        return {
            "claim": self.claim_column,
            "evidence": self.evidence_column,
            "question": self.question_column,
            "id": self.id_column,
        }

    @property
    def overrides(self) -> dict[str, Any]:
        named = {role: name for role, name in self.columns.items() if name}
        return {"columns": named or None, "encoding": self.encoding}


@Parameter(name="*", group="Reading the dataset")
@dataclass(frozen=True, kw_only=True)
class IngestOptions(ColumnOptions):
    """These flags say how a dataset is read."""

    wiki: str | None = None
    """FEVER's Wikipedia dump, as a zip, a folder or one file."""
    label_column: str | None = None
    """The column that holds the label, or none."""
    split_column: str | None = None
    """The column that says train, dev or test, or none."""
    labels: str | None = None
    """What the file's labels mean, such as 0=NEI,1=SUPPORTS,2=REFUTES."""
    scrape: Flag = False
    """Fetch the evidence from the dataset's links."""
    knowledge_store: str | None = None
    """Select the evidence from AVeriTeC's knowledge store, a file or folder."""
    evidence_tokens: int | None = None
    """Keep the most relevant sentences of longer evidence, up to this many tokens."""
    skip_flagged: Flag = False
    """Leave out the rows that FEVER 2.0's organisers flagged."""
    splits_from: str | None = None
    """An earlier run, whose splits this one keeps."""

    @property
    def columns(self) -> dict[str, str | None]:
        return super().columns | {"label": self.label_column, "split": self.split_column}

    @property
    def overrides(self) -> dict[str, Any]:
        return {
            **super().overrides,
            "labels": None if self.labels is None else _parse_label_map(self.labels),
            "scrape": self.scrape or None,
            "knowledge_store": make_absolute(self.knowledge_store),
            "evidence_tokens": self.evidence_tokens,
            "skip_flagged": self.skip_flagged or None,
            "splits_from": make_absolute(self.splits_from),
        }


def make_absolute(location: str | None) -> str | None:
    """Return an existing path as an absolute one, and a name or an address unchanged."""
    path = expand_user(location) if location else None
    return str(path.absolute()) if path and path.exists() else location


def _parse_label_map(text: str) -> dict[str, str]:
    pairs = [part.rpartition("=") for part in text.split(",") if part.strip()]
    if not pairs or not all(name.strip() and label.strip() for name, _, label in pairs):
        raise AdversemError(f"Cannot read --labels {text!r}. Write it as 0=REFUTES,1=SUPPORTS.")
    return {name.strip(): label.strip() for name, _, label in pairs}


MixName = Literal["regular", "adversarial", "proportional"]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TrainingSetOptions:
    """These flags set the size of an exported training set."""

    lines: int | None = None
    """Sample this many lines by weight, as to match another mix. The default is one epoch."""
    max_tokens: int | None = None
    """Evidence is shortened so that a line has about this many at most. The default is 768."""


NOT_NEGATIVE = Parameter(validator=validators.Number(gte=0, lte=100_000))
