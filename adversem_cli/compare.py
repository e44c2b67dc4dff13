"""`adversem compare` tells whether a judge got worse between two runs."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from adversem_cli.exits import REGRESSION, GateFailed
from adversem_cli.options import Flag, Json
from adversem_cli.terminal import show, show_table

if TYPE_CHECKING:
    from adversem_core.evaluation.compare import AccuracyChange, JudgeChanges, RunComparison

_JSON_VERSION = 1


def compare(
    before: str,
    after: str,
    /,
    *,
    pair: Annotated[list[tuple[str, str]] | None, Parameter(negative="")] = None,
    basis: Literal["sound", "all"] = "sound",
    as_json: Json = False,
    markdown: Flag = False,
) -> None:
    """Compare two runs on the variants that they share. Exit with 5 if a judge fell significantly.

    Args:
        before: The earlier run: a folder or an s3:// address.
        after: The later run.
        pair: A judge of each run, to compare in place of those with the same name. May be repeated.
        basis: Count only the variants with sound labels, or all that have a label.
        as_json: Print JSON.
        markdown: Print a summary for a pull request.
    """
    from adversem_core.evaluation.compare import compare_runs
    from adversem_core.notify.pull_request import format_pull_request_summary
    from adversem_core.store.run import RunFolder

    runs = RunFolder.open(before), RunFolder.open(after)
    found = compare_runs(*runs, pair or (), basis)
    try:
        if as_json:
            header = {
                "version": _JSON_VERSION,
                "before": runs[0].location,
                "after": runs[1].location,
            }
            print(json.dumps(header | asdict(found), indent=2))
        elif markdown:
            show(format_pull_request_summary(found).rstrip())
        else:
            _show(found)
    finally:  # a closed pipe must not turn a fall into a pass
        if found.fell:
            raise GateFailed(REGRESSION, describe_drops(found))


def describe_drops(found: "RunComparison") -> str:
    """Return a line for each judge that fell."""
    return "\n".join(
        f"{judge.judge} fell significantly on: "
        f"{', '.join(dict.fromkeys(change.attack for change in judge.falls))}."
        for judge in found.judges
        if judge.falls
    )


def _show(found: "RunComparison") -> None:
    for judge in found.judges:
        _show_judge(judge, "sound variants" if found.basis == "sound" else "all variants")
    if found.not_compared:
        show(f"Not compared: {', '.join(found.not_compared)}.")
    show("Brackets hold 95% intervals. Significance is by p, corrected for the number of rows.")
    if not found.fell:
        show("No significant fall.")


def _show_judge(judge: "JudgeChanges", variants: str) -> None:
    from adversem_core.analysis.trials import group_by
    from adversem_core.notify.formatting import MEASURES, format_rate

    show(" against ".join(dict.fromkeys((judge.judge, judge.judge_before))))
    show(
        f"{judge.shared:,} sentences are in both runs. Left out are {judge.only_before:,} only in "
        f"the first and {judge.only_after:,} only in the second."
    )
    if judge.is_rescored:
        show("One side merges labels, so both are scored as supported or not.")
    if judge.changed_verdicts:
        show(f"Verdicts that changed: {format_rate(judge.changed_verdicts)}.")
    if any(noises := (judge.noise_before, judge.noise_after)):
        floors = (format_rate(noise) if noise else "not measured" for noise in noises)
        show("Noise floor, from asking twice: {} before, {} after.".format(*floors))
    for part, changes in group_by(judge.changes, lambda change: change.part).items():
        show(f"\n{MEASURES[part].capitalize()}, in per cent, with {variants}")
        _show_changes(changes)
    show()


def _show_changes(changes: list["AccuracyChange"]) -> None:
    from adversem_core.analysis.rates import SMALL_CELL
    from adversem_core.analysis.significance import MIN_SIGNIFICANT_FAMILIES
    from adversem_core.evaluation.compare import UNCLEAR
    from adversem_core.notify.formatting import format_change

    has_unanswered = any(c.unanswered_before or c.unanswered_after for c in changes)
    rows = [
        [
            change.attack,
            f"{change.n:,}",
            *[f"{change.unanswered_before:,}, {change.unanswered_after:,}"] * has_unanswered,
            f"{100 * change.before:.1f}",
            f"{100 * change.after:.1f}",
            format_change(change),
            "<0.001" if change.p_corrected < 0.001 else f"{change.p_corrected:.3f}",
            change.verdict if change.verdict != UNCLEAR else "few" * (change.n < SMALL_CELL),
        ]
        for change in changes
    ]
    header = ["attack", "n", *["unanswered"] * has_unanswered, "before", "after", "change", "p", ""]
    show_table(header, rows)
    if has_unanswered:
        show("The other rows count only the sentences that were answered both times.")
    if changes[0].families < MIN_SIGNIFICANT_FAMILIES:
        show(
            f"With fewer than {MIN_SIGNIFICANT_FAMILIES} families in common, no fall can be significant."
        )
