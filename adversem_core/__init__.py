"""AdvERSEM from Python, with no orchestrator.

The names in `__all__`, imported from here, are the whole public API, and a program that uses them
keeps working in later releases. Every module below this one is private, and may change in any
release. docs/python.md has the details.

>>> from adversem_core import Run, Settings, run_pipeline
>>> run = Run.create("runs/demo")  # doctest: +SKIP
>>> run_pipeline(run, settings=Settings(limit=100))  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING

from adversem_core.cpus import set_thread_defaults

set_thread_defaults()

__all__ = [  # noqa: RUF022  # by topic
    # Runs and their stages
    "Run",
    "run_pipeline",
    "ingest_claims",
    "generate_variants",
    "train_judges",
    "evaluate_judges",
    "search_judges",
    "write_report",
    "post_report",
    "attack_claim",
    # Judging new answers
    "load_judge",
    "Checker",
    "CheckedAnswer",
    "CheckedSentence",
    # Settings and errors
    "Settings",
    "load_settings",
    "AdversemError",
    "NotPosted",
    "Paused",
    # The tables' rows, and their values
    "Claim",
    "Variant",
    "Prediction",
    "Label",
    "Relation",
    "Effect",
    "Basis",
    "Split",
    "Status",
    "EvidenceOrigin",
    # For an attack of one's own
    "attack",
    "Example",
    "Change",
    "Convention",
    "Group",
    "Target",
    "Amr",
    "Word",
    "GraphEdit",
    "WordEdit",
    "EvidenceEdit",
    "Hints",
    "Declined",
    # For a kind of judge of one's own
    "Judge",
    "Question",
]

#: Searched in order when a name is first used, so that a light name imports nothing heavy.
_HOMES = (
    "errors",
    "labels",
    "records",
    "config.loading",
    "attacks.target",
    "attacks.base",
    "judges.base",
    "evaluation.check",
    "api",
)

if TYPE_CHECKING:
    from adversem_core.amr.declined import Declined
    from adversem_core.amr.graphs import Amr
    from adversem_core.amr.syntax.words import Word
    from adversem_core.amr.verbalizer.draft import Hints
    from adversem_core.api import (
        Run,
        attack_claim,
        evaluate_judges,
        generate_variants,
        ingest_claims,
        post_report,
        run_pipeline,
        search_judges,
        train_judges,
        write_report,
    )
    from adversem_core.attacks.base import (
        Change,
        EvidenceEdit,
        Example,
        GraphEdit,
        Group,
        WordEdit,
        attack,
    )
    from adversem_core.attacks.target import Target
    from adversem_core.config.loading import load_settings
    from adversem_core.config.settings import Settings
    from adversem_core.errors import AdversemError, NotPosted, Paused
    from adversem_core.evaluation.check import CheckedAnswer, CheckedSentence, Checker, load_judge
    from adversem_core.judges.base import Judge
    from adversem_core.judges.verdicts import Question
    from adversem_core.labels import Basis, Convention, Effect, Label, Relation
    from adversem_core.records import Claim, EvidenceOrigin, Prediction, Split, Status, Variant
else:

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if found := vars(import_module(f"{__name__}.{home}")).get(name):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
