"""What a judge that was trained here remembers of its training."""

import json
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.format_versions import refuse_if_newer
from adversem_core.labels import Label
from adversem_core.llm.calls import Message
from adversem_core.llm.prompting import Prompt

TRAINING_RECORD = "training.json"


def training_record(folder: Path) -> dict[str, Any]:
    """What a judge's folder says of its training; nothing if it was not trained here."""
    try:
        record = dict(json.loads((folder / TRAINING_RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}
    if "mix" in record:  # another trainer may use the file's name
        refuse_if_newer(folder / TRAINING_RECORD, record)
    return record


def question_learnt(folder: Path) -> tuple[Prompt, list[Label]] | None:
    """The prompt and the choices that a chat model was tuned on, if that was done here."""
    record = training_record(folder)
    if not {"claim_keys", "prompt"} <= set(record):
        return None
    try:
        messages = tuple(Message(*each) for each in record["prompt"]["messages"])
        return Prompt(record["prompt"]["version"], messages), list(map(Label, record["labels"]))
    except (KeyError, TypeError, ValueError):
        raise AdversemError(
            f"{folder / TRAINING_RECORD} is damaged. Train the judge again."
        ) from None
