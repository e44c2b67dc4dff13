"""Flags that several commands share, and turning them into settings."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.config import Settings
    from adversem_core.store.run import Run

Flag = Annotated[bool, Parameter(negative="")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    config: Path | None = None
    """A YAML or TOML file of settings. Flags win over it."""
    preset: str | None = None
    """Settings to start from, separated by commas: paper, thesis, cpu, gpu, ddp, fsdp, llama-3.1-8b."""
    seed: int | None = None
    """Decides splits, wordings and training order. The default is 0."""
    limit: int | None = None
    """Work on a seeded sample of at most this many claims."""
    dask: str | None = None
    """Generate and judge on Dask: a number of local workers, or a scheduler's address."""

    def settings(self, run: "Run | None" = None, **sections: dict[str, Any]) -> "Settings":
        """On top of what *run* stored, except what holds for one command, such as its limit."""
        from adversem_core.config.loading import given, load_settings
        from adversem_core.store.carrying import carried_settings

        flags = {"seed": self.seed, "limit": self.limit, **sections}
        if self.dask:
            flags["dask"] = {"workers" if self.dask.isdecimal() else "scheduler": self.dask}
        return load_settings(
            self.config, preset=self.preset, overrides=given(flags), base=carried_settings(run)
        )


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else [name.strip() for name in listed.strip(", ").split(",")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Generating:
    attacks: str | None = None
    """Attacks, separated by commas; a+b applies b after a. The default is all of them."""
    backend: Literal["embedded", "llm", "hybrid", "amrlib", "direct"] | None = None
    """What parses and verbalizes. The default is embedded."""

    @property
    def flags(self) -> dict[str, Any]:
        return {"attacks": _names(self.attacks), "backend": self.backend}


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class Calling:
    model: str | None = None
    """The model for the llm, hybrid and direct back ends, on the server at OPENAI_BASE_URL."""
    max_cost: float | None = None
    """Stop before the run, over all its commands, can cost more than this many US dollars."""
    cache: str | None = None
    """A folder or s3:// address for cached replies."""
    replay: Flag = False
    """Use cached replies only, and send nothing."""

    @property
    def flags(self) -> dict[str, Any]:
        is_path = self.cache is not None and "://" not in self.cache
        return {
            "model": self.model,
            "max_cost": self.max_cost,
            "cache": str(Path(str(self.cache)).expanduser().absolute()) if is_path else self.cache,
            "delivery": "replay" if self.replay else None,
        }


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class CallingInBulk(Calling):
    dry_run: Flag = False
    """Print the cost that is not cached yet, and the intervals to expect. Send nothing."""
    batch: Flag = False
    """Use the Batch API, at half price."""
    offline: Path | None = None
    """Write requests to batch files in this folder, and read replies from it."""

    @property
    def flags(self) -> dict[str, Any]:
        ways = {"replay": self.replay, "batch": self.batch, "offline": self.offline}
        chosen = [name for name, is_given in ways.items() if is_given]
        if len(chosen) > 1:
            raise AdversemError(f"--{chosen[0]} and --{chosen[1]} exclude each other. Give one.")
        folder = self.offline and str(self.offline.absolute())
        return {**super().flags, "delivery": next(iter(chosen), None), "offline_folder": folder}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Training:
    base_model: str | None = None
    """The NLI classifier, encoder or chat model to train from: its name or its folder."""
    mixes: str | None = None
    """A judge for each, separated by commas: regular, adversarial, proportional, mined."""
    steps: int | None = None
    """Optimiser steps for each judge. The default is one pass over the adversarial mix."""
    architecture: Literal["baseline", "vote", "sembert"] | None = None
    """Read the evidence as one text, let its pieces vote, or add semantic roles."""
    tags: Literal["all", "tags1", "dream", "triples"] | None = None
    """The tags that sembert gets. The default is tags1."""

    @property
    def flags(self) -> dict[str, Any]:
        return asdict(self) | {"mixes": _names(self.mixes)}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Sampling:
    split: Literal["train", "dev", "test", "all"] | None = None
    """The claims to test on. The default is test, or all if nothing is trained."""
    per_attack: int | None = None
    """Judge a seeded sample of this many variants of each attack, with their originals."""
    threshold: str | None = None
    """The score from 0 to 1 that counts as support, or dev to choose it on the dev split."""

    @property
    def flags(self) -> dict[str, Any]:
        return {"split": self.split, "per_attack": self.per_attack, "threshold": self.threshold}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Evaluating(Sampling):
    judge: Annotated[list[str] | None, Parameter(negative="", consume_multiple=True)] = None
    """Judges to test: hf:MODEL, llm:MODEL, python:MODULE:FUNCTION, a URL, file:PATH, a YAML file."""
    judge_timeout: float | None = None
    """Seconds that a function or an endpoint has for one call."""
    ask_twice: int | None = None
    """Questions to repeat, to measure a judge's noise. The default is a tenth, from 20 to 200."""
    afresh: Flag = False
    """Ask remote judges again, past every cache, to see whether they have changed."""
    no_first_check: Flag = False
    """Test a judge even if it looks inverted on obvious pairs."""

    @property
    def flags(self) -> dict[str, Any]:
        return {
            **super().flags,
            "judges": self.judge,
            "timeout": self.judge_timeout,
            "ask_twice": self.ask_twice,
            "afresh": self.afresh or None,
            "first_check": False if self.no_first_check else None,
        }


COMMON, GENERATING, TRAINING, EVALUATING = Common(), Generating(), Training(), Evaluating()
CALLING, CALLING_IN_BULK, SAMPLING = Calling(), CallingInBulk(), Sampling()
