"""`adversem review` takes variants through review to a frozen test set."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from adversem_cli.options import CardOptions, Flag
from adversem_cli.terminal import show, show_table

review = App(
    name="review", help="Have claims labelled and variants reviewed, and freeze a test set."
)


@review.command(name="export", sort_key=1)
def export_sheet(
    run: str,
    /,
    *,
    out: Path,
    per_attack: int = 20,
    originals: int | None = None,
    hide_labels: Annotated[bool, Parameter(negative="--show-labels", show_default=False)] = True,
    sound_only: Flag = False,
    seed: int = 0,
) -> None:
    """Write a sheet of sentences for a reviewer to fill in.

    Args:
        run: The run folder.
        out: The sheet to write, ending in .csv or .xlsx.
        per_attack: Sentences for each attack, and as many originals.
        originals: Write only this many answers that have no label, spread over the judges' scores.
        hide_labels: Hidden by default. Answers on a sheet that shows them do not count as blind.
        sound_only: Leave out variants whose label is conventional or missing.
        seed: The random seed for the sample and its order.
    """
    from adversem_core.review.items import sample_items, sample_originals
    from adversem_core.review.sheets import write_sheet
    from adversem_core.store.run import RunFolder

    if originals is None:
        items = sample_items(RunFolder.open(run), per_attack, seed, sound_only)
    else:
        items = sample_originals(RunFolder.open(run), originals, seed)
    write_sheet(out, items, hide_labels)
    rows = f"{len(items):,} {'sentences' if originals is None else 'answers'}"
    show(f"{rows} are in {out}. Fill in your_label; see docs/labels.md#review.")
    if originals is None and (unlabelled := sum(item.needs_label for item in items)):
        show(
            f"{unlabelled:,} are originals with no label. For a sheet of those alone: --originals N"
        )


@review.command(name="import", sort_key=2)
def import_reviews(
    run: str, sheet: Path, /, *, reviewer: str, kind: Literal["person", "model"]
) -> None:
    """Store a filled-in sheet in the run, label claims that had no label, and show the agreement.

    Args:
        run: The run folder.
        sheet: The filled-in sheet.
        reviewer: Who or what filled it in.
        kind: Whether that is a person or a model. The dataset card says so.
    """
    from adversem_core.review.reviews import import_sheet
    from adversem_core.store.run import RunFolder

    opened = RunFolder.open(run)
    answered, blank = import_sheet(opened, sheet, reviewer, kind)
    show(f"Stored {answered:,} answers from {reviewer}; {blank:,} rows were blank.\n")
    if labelled := sum(opened.require_finished("ingest").details.get("reviewed", {}).values()):
        show(f"{labelled:,} claims have their reviewers' label. The next report scores them.\n")
    show_agreement(run)


@review.command(name="agreement", sort_key=3)
def show_agreement(run: str, /) -> None:
    """Show how often reviewers agree with the labels, and with each other.

    Args:
        run: The run folder.
    """
    from adversem_core.review.agreement import (
        AGREEMENT_COLUMNS,
        compare_reviewers,
        measure_label_agreement,
        split_by_blinding,
    )
    from adversem_core.review.reviews import read_current_reviews
    from adversem_core.store.run import RunFolder

    reviewed = read_current_reviews(RunFolder.open(run))
    for heading, answers in split_by_blinding(reviewed).items():
        show(f"{heading}:")
        show_table(AGREEMENT_COLUMNS, (row.cells for row in measure_label_agreement(answers)))
    for pair in compare_reviewers(reviewed):
        show(str(pair))


@review.command(sort_key=4)
def freeze(
    run: str,
    /,
    *,
    out: str,
    name: str,
    set_version: str,
    card: CardOptions = CardOptions(),
) -> None:
    """Freeze the reviewed sentences as a test set that evaluate takes and train refuses.

    Args:
        run: The run folder.
        out: A new folder for the set.
        name: The set's name.
        set_version: The set's version, such as 1.0.
    """
    from adversem_core.review.freezing import freeze_reviewed
    from adversem_core.store.run import RunFolder

    frozen = freeze_reviewed(RunFolder.open(run), out, name, set_version, card.source, card.licence)
    show(f"Froze {name} {set_version}. Its card: {frozen.store.address('README.md')}")
