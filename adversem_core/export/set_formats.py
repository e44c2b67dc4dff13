"""A training set in the files that TRL, LLaMA-Factory, hosted tuning or `datasets` reads."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import pyarrow.parquet as pq
import yaml

from adversem_core.config.settings import Mix, Settings
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.export.cards import card
from adversem_core.export.folders import drafting, free_folder
from adversem_core.export.origins import data_origin
from adversem_core.export.training_sets import (
    USUAL_TOKENS,
    Chat,
    Chats,
    chats_of,
    pin_prompt,
    rows_of,
)
from adversem_core.labels import Label
from adversem_core.llm.prompting import Prompts
from adversem_core.progress import tell
from adversem_core.records import to_table
from adversem_core.store.run import Run
from adversem_core.training.mixes import TrainingRow

Format = Literal["trl", "llama-factory", "chat", "datasets"]

_SPLITS = ("train", "validation")
_ROLES = {f"{role}_tag": role for role in ("system", "user", "assistant")}
_SHAREGPT = {
    "formatting": "sharegpt",
    "columns": {"messages": "messages"},
    "tags": {"role_tag": "role", "content_tag": "content", **_ROLES},
}


@dataclass(frozen=True, slots=True)
class _Row:
    claim: str
    evidence: tuple[str, ...]
    label: Label
    weight: float
    claim_id: str
    attack: str | None


def export_training_set(
    run: Run,
    settings: Settings,
    out: str | Path,
    format: Format,
    mix: Mix = "adversarial",
    *,
    lines: int | None = None,
    max_tokens: int | None = None,
    source: str | None = None,
    licence: str | None = None,
) -> Path:
    """Write *mix* and its dev rows to the new folder *out*. Only `datasets` keeps weights as numbers."""
    if format not in get_args(Format):
        raise unknown_name("format", format, get_args(Format))
    if format == "datasets" and (lines, max_tokens) != (None, None):
        raise AdversemError(
            "A datasets export has each row once, whole. Leave out --lines and --max-tokens."
        )
    with drafting(folder := free_folder(out)) as draft:
        if format == "datasets":
            summary, labels = _write_rows(rows_of(run, settings, mix), draft), []
        else:
            chats = chats_of(run, settings, mix, lines, max_tokens or USUAL_TOKENS)
            _write_chats(chats, format, draft)
            summary, labels = chats.summary, chats.labels
            _write_judge_file(settings, labels, draft)
        files = [{"split": s, "path": path.name} for s in _SPLITS for path in draft.glob(f"{s}.*")]
        front = {"language": ["en"], "configs": [{"config_name": "default", "data_files": files}]}
        origin = data_origin(run.manifest(), source, licence)
        text = card(
            "data", run, front, [origin], mix=mix, format=format, summary=summary, labels=labels
        )
        (draft / "README.md").write_text(text, encoding="utf-8")
    tell(f"export: {summary}")
    if origin.caution:
        tell(f"  export: {origin.caution}")
    return folder


def json_lines(chats: Sequence[Chat], format: Format = "chat") -> bytes:
    """In ASCII, as some readers take U+2028 for the end of a line."""

    def line(chat: Chat) -> dict[str, Any]:
        turns = [message._asdict() for message in chat]
        # TRL takes the loss on the reply alone only where it is set apart.
        return (
            {"prompt": turns[:-1], "completion": turns[-1:]}
            if format == "trl"
            else {"messages": turns}
        )

    return "".join(json.dumps(line(chat)) + "\n" for chat in chats).encode()


def _write_judge_file(settings: Settings, labels: Sequence[Label], draft: Path) -> None:
    """A bare spec would be offered the labels of the data under test, which it may not have learnt."""
    entries = pin_prompt(Prompts(settings.llm.prompts)["judge"], labels)
    file = {"version": 1, "name": "tuned", "judge": "hf:MODEL", **entries}
    text = yaml.safe_dump(file, sort_keys=False, allow_unicode=True)
    (draft / "judge.yaml").write_text(text, encoding="utf-8")


def _write_chats(chats: Chats, format: Format, draft: Path) -> None:
    splits = {
        name: rows
        for name, rows in zip(_SPLITS, (chats.train, chats.validation), strict=True)
        if rows
    }
    for name, rows in splits.items():
        (draft / f"{name}.jsonl").write_bytes(json_lines(rows, format))
    if format == "llama-factory":
        _require_turns_in_turn(chats.train[0])
        info = {f"adversem_{name}": {"file_name": f"{name}.jsonl", **_SHAREGPT} for name in splits}
        (draft / "dataset_info.json").write_text(
            json.dumps(info, indent=2) + "\n", encoding="utf-8"
        )


def _require_turns_in_turn(chat: Chat) -> None:
    """LLaMA-Factory would skip every row, with a warning only."""
    roles = [message.role for message in chat[chat[0].role == "system" :]]
    if roles != ["user", "assistant"] * (len(roles) // 2):
        raise AdversemError(
            "LLaMA-Factory needs user and assistant to take turns, after one system message at "
            "most. Mend judge.txt in the folder that llm.prompts names."
        )


def _write_rows(splits: Sequence[Sequence[TrainingRow]], draft: Path) -> str:
    for name, rows in zip(_SPLITS, splits, strict=True):
        if rows:
            plain = (
                _Row(r.claim, r.evidence, r.label, r.weight, r.claim_id, r.attack) for r in rows
            )
            pq.write_table(to_table(_Row, plain), draft / f"{name}.parquet")
    train, validation = map(len, splits)
    return f"{train:,} rows to train on, each with its weight, and {validation:,} to validate on."
