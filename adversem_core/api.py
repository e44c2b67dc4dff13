"""The public functions for runs and stages. Import these names from `adversem_core`.

They wrap private functions that take workers, stores and engines, and that are free to change.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from adversem_core import stages
from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.config.loading import load_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.generation.outcomes import Request
from adversem_core.generation.standalone import generate_for_request
from adversem_core.labels import Label, parse_label
from adversem_core.llm.ledger import Ledger
from adversem_core.records import Claim, Prediction, Record, Variant, to_table
from adversem_core.stages.preflight import check_stage
from adversem_core.stages.search import check_search
from adversem_core.store import run as stored
from adversem_core.store.manifest import StageName
from adversem_core.store.run import load_carried_settings
from adversem_core.text.sentences import split_sentences

TABLES: dict[str, stored.StoredTable[Any]] = {
    table.folder: table
    for table in vars(stored).values()
    if isinstance(table, stored.StoredTable) and not table.unread
}


class Run:
    """A run folder, on disk or at `s3://BUCKET/PREFIX`. Get one from `create` or `open`."""

    _folder: stored.RunFolder

    def __init__(self) -> None:
        raise TypeError("Use Run.create(location) or Run.open(location).")

    @classmethod
    def create(cls, location: str | Path) -> Self:
        """Open the run at *location*, or start one if the folder is missing or empty."""
        return cls._from_folder(stored.RunFolder.create(location))

    @classmethod
    def open(cls, location: str | Path) -> Self:
        """Open the run at *location*, which must exist."""
        return cls._from_folder(stored.RunFolder.open(location))

    @classmethod
    def _from_folder(cls, folder: stored.RunFolder) -> Self:
        run = object.__new__(cls)
        run._folder = folder
        return run

    def __repr__(self) -> str:
        return f"Run.open({self.location!r})"

    @property
    def location(self) -> str:
        """The folder's absolute path or address."""
        return self._folder.location

    def settings(self) -> Settings:
        """Return the settings that a stage uses by default: earlier stages', without `limit`."""
        cap = Ledger(self._folder.store, Settings().llm).cap
        carried = load_carried_settings(self._folder)
        return load_settings(base=carried, overrides={"llm": {"max_cost": cap}})

    def claims(self) -> Iterator[Claim]:
        """Iterate over the claims, or raise if `ingest` has not finished."""
        return self._read_rows(stored.CLAIMS, "ingest")

    def variants(self) -> Iterator[Variant]:
        """Iterate over one row for each claim and attack, whether a variant was kept or not."""
        return self._read_rows(stored.VARIANTS, "generate")

    def predictions(self) -> Iterator[Prediction]:
        """Iterate over the judges' predictions, or raise if `evaluate` has not finished."""
        return self._read_rows(stored.PREDICTIONS, "evaluate")

    def table(self, name: str) -> pa.Table:
        """Return a table of docs/tables.md by its folder's name. `.to_pandas()` converts it."""
        if name not in TABLES:
            raise unknown_name_error("table", name, TABLES)
        table = TABLES[name]
        if not self._folder.store.exists(table.file):
            raise AdversemError(f"{self.location} has no {name} table yet. See docs/tables.md.")
        return to_table(table.kind, self._folder.read(table))

    def report(self) -> dict[str, Any]:
        """Return the contents of `report.json`."""
        self._folder.require_finished("report")
        return self._folder.report()

    def _read_rows(self, table: stored.StoredTable[Record], stage: StageName) -> Iterator[Record]:
        self._folder.require_finished(stage)
        return self._folder.read(table)


def run_pipeline(
    run: Run,
    dataset: str | Path | None = None,
    *,
    settings: Settings | None = None,
    wiki: str | Path | None = None,
) -> None:
    """Run every stage in order, then post the report. The arguments are as for `ingest_claims`."""
    stages.run_pipeline(run._folder, settings or run.settings(), dataset, wiki)


def ingest_claims(
    run: Run,
    dataset: str | Path | None = None,
    *,
    settings: Settings | None = None,
    wiki: str | Path | None = None,
) -> None:
    """Read a dataset into the run, and split it.

    Args:
        dataset: A file, a folder, a known name or `hf:NAME`. None means the bundled sample.
        wiki: FEVER's Wikipedia dump, for a dataset whose evidence points into it.
    """
    stages.ingest(run._folder, settings or run.settings(), dataset, wiki)


def generate_variants(run: Run, *, settings: Settings | None = None) -> None:
    """Apply each attack to each claim."""
    stages.generate(run._folder, _check_settings(run, settings, "generate"))


def train_judges(run: Run, *, settings: Settings | None = None) -> None:
    """Stack a judge on a log or on documents, or tune one for each mix of `train.mixes`."""
    stages.train(run._folder, _check_settings(run, settings, "train"))


def evaluate_judges(run: Run, *, settings: Settings | None = None) -> None:
    """Test the run's own judges and those of `evaluate.judges`."""
    stages.evaluate(run._folder, _check_settings(run, settings, "evaluate"))


def search_judges(run: Run, *, settings: Settings | None = None) -> None:
    """Search for what fools each judge of `search.judges`. `write_report` then shows the finds."""
    settings = settings or run.settings()
    check_search(run._folder, settings)
    stages.search(run._folder, settings)


def write_report(run: Run, *, settings: Settings | None = None) -> None:
    """Write `report.html`, `report.md`, `report.json` and `tables/`."""
    stages.report(run._folder, _check_settings(run, settings, "report"))


def post_report(run: Run, *, settings: Settings | None = None) -> None:
    """Add the evaluation to the run's history, and post its summary wherever it has not arrived."""
    stages.post(run._folder, settings or run.settings())


def _check_settings(run: Run, given: Settings | None, stage: StageName) -> Settings:
    settings = given or run.settings()
    check_stage(run._folder, settings, stage)
    return settings


def attack_claim(
    claim: str,
    *,
    evidence: str | Sequence[str] = (),
    label: Label | str | None = None,
    settings: Settings | None = None,
) -> list[Variant]:
    """Apply each attack of `generate.attacks` to one claim, with no run folder.

    Without a *label*, the variants have a relation to the claim but no label.
    """
    if not claim.strip():
        raise AdversemError("The claim is empty. Give one sentence, in quotation marks.")
    if label is not None and parse_label(label) is None:
        raise unknown_name_error("label", label, map(str, Label))
    settings = settings or Settings()
    passages = (evidence,) if isinstance(evidence, str) else tuple(evidence)
    default = "answers" if len(split_sentences(claim)) > 1 else "claims"
    chains = resolve_chains(settings.generate.attacks or [default])
    request = Request("claim", claim, passages, parse_label(label or ""), False, chains)
    return generate_for_request(request, settings)
