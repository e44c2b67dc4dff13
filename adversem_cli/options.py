"""Flags that several commands share, and turning them into settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

if TYPE_CHECKING:
    from adversem_core.config import Settings
    from adversem_core.store.run import Run

Flag = Annotated[bool, Parameter(negative="")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    config: Path | None = None
    """A YAML or TOML file of settings. Flags win over it."""
    seed: int | None = None
    """Decides splits, wordings and training order. The default is 0."""
    limit: int | None = None
    """Work on a seeded sample of at most this many claims."""

    def settings(self, run: "Run | None" = None, **sections: dict[str, Any]) -> "Settings":
        """On top of what *run* stored, except its limit, which holds for one command only."""
        from adversem_core.config.loading import load_settings

        stored = {**run.manifest().settings, "limit": None} if run else {}
        return load_settings(
            self.config, {"seed": self.seed, "limit": self.limit, **sections}, stored
        )


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Generating:
    attacks: str | None = None
    """Attacks, separated by commas; a+b applies b after a. The default is all of them."""
    backend: Literal["embedded", "amrlib"] | None = None
    """What parses and verbalizes. The default is embedded."""

    @property
    def flags(self) -> dict[str, Any]:
        names = (
            None
            if self.attacks is None
            else [n.strip() for n in self.attacks.strip(", ").split(",")]
        )
        return {"attacks": names, "backend": self.backend}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Training:
    base_model: str | None = None
    """The NLI classifier to train from: a name on huggingface.co, or a folder."""

    @property
    def flags(self) -> dict[str, Any]:
        return {"base_model": self.base_model}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Evaluating:
    judge: Annotated[list[str] | None, Parameter(negative="", consume_multiple=True)] = None
    """Judges to test beside the run's own, each as hf:MODEL_OR_FOLDER."""
    split: Literal["train", "dev", "test", "all"] | None = None
    """The claims to test on. The default is test."""

    @property
    def flags(self) -> dict[str, Any]:
        return {"judges": self.judge, "split": self.split}


COMMON, GENERATING, TRAINING, EVALUATING = Common(), Generating(), Training(), Evaluating()
