"""What the manifest, the report and the console say of a judge's training."""

import math
from statistics import fmean
from typing import Any

from adversem_core.progress import tell
from adversem_core.text.counting import counted

_POINTS_OF_A_CURVE = 60
_LENGTHY = {"losses", "claim_keys", "prompt"}
_NOTES = {
    "rows_with_evidence_cut": "with evidence shortened to train.max_tokens",
    "rows_too_long": "left out, as the claim alone passes train.max_tokens",
    "rows_without_a_class": "left out, as the model has no class for the label",
    "rows_with_propositions_cut": "with more propositions than train.max_propositions",
    "rows_without_a_predicate": "whose claim has no predicate",
}


def summary_of(record: dict[str, Any]) -> dict[str, Any]:
    """The training record without its long lists, and with the loss as a curve."""
    losses = record["losses"]
    width = math.ceil(len(losses) / _POINTS_OF_A_CURVE)
    curve = [
        [min(start + width, len(losses)), round(fmean(losses[start : start + width]), 4)]
        for start in range(0, len(losses), width)
    ]
    return {k: v for k, v in record.items() if k not in _LENGTHY} | {"curve": curve}


def tell_of(mix: str, summary: dict[str, Any]) -> None:
    chosen = f"; step {summary['best_step']:,} is the best on dev" if summary["dev"] else ""
    steps, rows = counted(summary["steps"], "step"), counted(summary["rows"], "row")
    tell(f"train: {mix}, {steps} on {rows}{chosen}")
    for count, what in _NOTES.items():
        if summary.get(count):
            tell(f"  train: {counted(summary[count], 'row')} {what}")
