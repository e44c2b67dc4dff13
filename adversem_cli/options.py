"""Flags that several commands share, and turning them into settings."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, convert

from adversem_core.errors import AdversemError
from adversem_core.text.files import expanded

if TYPE_CHECKING:
    from adversem_core.config.settings import Settings
    from adversem_core.store.run import Run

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
class Configuring:
    config: Path | None = None
    """A YAML or TOML file of settings. Flags win over it."""
    preset: str | None = None
    """Settings to start from, separated by commas: paper, thesis, cpu, gpu, ddp, fsdp, llama-3.1-8b."""
    seed: int | None = None
    """Decides splits, wordings, samples and training order. The default is 0."""

    @property
    def flags(self) -> dict[str, Any]:
        return {"seed": self.seed}

    def settings(self, run: "Run | None" = None, **sections: Any) -> "Settings":
        """On top of what *run* stored, except what holds for one command, such as its limit."""
        from adversem_core.config.loading import given, load_settings
        from adversem_core.store.carrying import carried_settings

        flags, stored = given(self.flags | sections), carried_settings(run)
        return load_settings(self.config, preset=self.preset, overrides=flags, base=stored)


@Parameter(name="*", group="Settings")
@dataclass(frozen=True, kw_only=True)
class Common(Configuring):
    limit: int | None = None
    """Work on a seeded sample of at most this many claims."""

    @property
    def flags(self) -> dict[str, Any]:
        return super().flags | {"limit": self.limit}


@Parameter(name="*", group="Settings")
@dataclass(frozen=True, kw_only=True)
class CommonWithDask(Common):
    dask: str | None = None
    """Generate and judge on Dask: a number of local workers, or a scheduler's address."""

    @property
    def flags(self) -> dict[str, Any]:
        cluster = self.dask and {"workers" if self.dask.isdecimal() else "scheduler": self.dask}
        return super().flags | {"dask": cluster or None}


def names_in(listed: str | None) -> list[str] | None:
    return None if listed is None else [name.strip() for name in listed.strip(", ").split(",")]


@Parameter(name="*", group="Generating")
@dataclass(frozen=True, kw_only=True)
class Parsing:
    backend: Literal["embedded", "llm", "hybrid", "amrlib", "direct"] | None = None
    """What parses and verbalizes. The default is embedded."""
    model: str | None = None
    """The model for the llm, hybrid and direct back ends, on the server at OPENAI_BASE_URL."""

    @property
    def flags(self) -> dict[str, Any]:
        return {"backend": self.backend}

    def sections(self, calling: "Calling") -> dict[str, Any]:
        return {"generate": self.flags, "llm": calling.flags | {"model": self.model}}


@Parameter(name="*", group="Generating")
@dataclass(frozen=True, kw_only=True)
class Generating(Parsing):
    attacks: str | None = None
    """Attacks, separated by commas; a+b applies b after a. The default is all of them."""

    @property
    def flags(self) -> dict[str, Any]:
        return super().flags | {"attacks": names_in(self.attacks)}


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class Calling:
    max_cost: float | None = None
    """Stop before the run can cost more than this many US dollars. Later commands keep the cap."""
    yes: Flag = False
    """Make many paid calls though there is no cap."""
    cache: str | None = None
    """A folder or s3:// address for replies that runs share. By default they stay in the run."""
    replay: Flag = False
    """Use cached replies only, and send nothing."""

    @property
    def flags(self) -> dict[str, Any]:
        is_path = self.cache is not None and "://" not in self.cache
        return {
            "max_cost": self.max_cost,
            "confirmed": self.yes or None,
            "cache": str(expanded(str(self.cache)).absolute()) if is_path else self.cache,
            "delivery": "replay" if self.replay else None,
        }


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class CallingInBulk(Calling):
    dry_run: Flag = False
    """Print the calls and cost that are not cached yet. Send and write nothing."""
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


@Parameter(name="*", group="Training")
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
    tags: Tags = None
    """The tags that sembert gets. The default is tags1."""

    @property
    def flags(self) -> dict[str, Any]:
        return asdict(self) | {"mixes": names_in(self.mixes)}


@Parameter(name="*", group="Judging")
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


@Parameter(name="*", group="Judging")
@dataclass(frozen=True, kw_only=True)
class Evaluating(Sampling):
    judge: Several = None
    """Judges to test: hf:MODEL, llm:MODEL, python:MODULE:FUNCTION, a URL, file:PATH, a judge file."""
    judge_timeout: float | None = None
    """Seconds that a function or an endpoint has for one call."""
    ask_twice: int | None = None
    """Questions to repeat, to measure a judge's noise. The default is a tenth, from 20 to 200."""
    afresh: Flag = False
    """Ask functions and remote judges again, past every cache, in case they have changed."""
    no_first_check: Flag = False
    """Test a judge even if it looks broken on obvious pairs."""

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


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Credits:
    source: str | None = None
    """Where the claims came from, for the card. Known datasets need none."""
    licence: str | None = None
    """The licence of the claims, for the card. Known datasets need none."""


CONFIGURING, COMMON, COMMON_WITH_DASK = Configuring(), Common(), CommonWithDask()
PARSING, GENERATING, TRAINING = Parsing(), Generating(), Training()
CALLING, CALLING_IN_BULK = Calling(), CallingInBulk()
SAMPLING, EVALUATING, CREDITS = Sampling(), Evaluating(), Credits()
