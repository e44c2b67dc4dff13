"""What a stacked judge learnt from, in plain words: for the stage's log, the report and the card."""

from collections.abc import Mapping
from typing import Any

from adversem_core.text.formatting import format_count, join_names

#: The noun for each kind of example. Kinds with one noun are counted together.
_NOUNS = {
    "labelled_faithful": "labelled answer",
    "labelled_unfaithful": "labelled answer",
    "presumed_faithful": "unlabelled answer",
    "additions": "made error",
    "conflicts": "made error",
    "made_faithful": "made faithful example",
}


def describe_examples(record: Mapping[str, Any]) -> str:
    """Return a phrase for the examples in a stacked judge's training *record*.

    >>> describe_examples({"examples": {"additions": 7, "conflicts": 2, "presumed_faithful": 1}})
    'stacked on its base from 1 unlabelled answer and 9 made errors'
    """
    counts = dict.fromkeys(_NOUNS.values(), 0)
    for kind, count in record["examples"].items():
        counts[_NOUNS[kind]] += count
    parts = [format_count(count, noun) for noun, count in counts.items() if count]
    return f"stacked on its base from {join_names(parts)}"


def describe_labels(record: Mapping[str, Any]) -> str | None:
    """Return a sentence on what the labels in training added, or None if there were none."""
    kinds = record.get("examples", {})
    if not (count := sum(kinds[kind] for kind in kinds if kind.startswith("labelled"))):
        return None
    if "effect_of_labels" not in record:  # it learnt from nothing else
        return None
    if not (effect := record["effect_of_labels"]):
        return (
            f"Training used {format_count(count, 'label')}. It takes ten, of both classes, to "
            "measure what they add."
        )
    base, without, with_them, low, high = (
        100 * effect[name] for name in ("base", "without", "with", "low", "high")
    )
    return (
        f"Training used {count:,} labels. Cross-validated on them, the AUC is {base:.0f} for the base "
        f"model, {without:.0f} trained without them and {with_them:.0f} with them, so they add "
        f"{with_them - without:+.1f} ({low:+.1f} to {high:+.1f})."
    )
