"""Exporting a training mix for TRL, LLaMA-Factory, hosted tuning or `datasets`."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import floor
from pathlib import Path
from typing import Any, Literal, get_args

import pyarrow.parquet as pq
import yaml

from adversem_core.config.settings import Mix, Settings
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.export.cards import find_data_origin, render_card
from adversem_core.export.folders import require_empty_folder, write_folder_atomically
from adversem_core.hashing import make_rng
from adversem_core.judges.conversation import Conversation, format_choices
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.calls import Message
from adversem_core.llm.prompt_templates import Prompt, Prompts
from adversem_core.progress import log_progress
from adversem_core.records import to_table
from adversem_core.stages.training import build_training_rows
from adversem_core.store.run import CLAIMS, VARIANTS, RunFolder
from adversem_core.text.tokens import estimate_tokens
from adversem_core.training.mixes import build_dev_rows
from adversem_core.training.rows import Fit, TrainingRow, fit_to_window
from adversem_core.training.weighting import balance_cues

#: In estimated tokens. Trainers cut a row from its end at 1,024 tokens or more, and so cut the reply.
DEFAULT_MAX_TOKENS = 768
MAX_LINES = 5_000_000

_SHORTENED = "had their evidence shortened"
_LOST = "are left out, as the evidence that fits may not bear the label out"
_TOO_LONG = "are left out, as the claim alone is too long"

Format = Literal["trl", "llama-factory", "chat", "datasets"]

_SPLITS = ("train", "validation")
_ROLES = {f"{role}_tag": role for role in ("system", "user", "assistant")}
_SHAREGPT = {
    "formatting": "sharegpt",
    "columns": {"messages": "messages"},
    "tags": {"role_tag": "role", "content_tag": "content", **_ROLES},
}

Chat = tuple[Message, ...]


@dataclass(frozen=True)
class ChatDataset:
    """A mix as chats, each of which is the judge's prompt followed by the right reply."""

    train: list[Chat]
    validation: list[Chat]
    labels: list[Label]
    #: What became of every row of the mix.
    summary: str

    @property
    def tokens(self) -> int:
        """The estimated number of tokens in one pass over `train`."""
        return sum(map(_estimate_chat_tokens, self.train))


@dataclass(frozen=True, slots=True)
class _ExportedRow:
    claim: str
    evidence: tuple[str, ...]
    label: Label
    weight: float
    claim_id: str
    attack: str | None


def export_training_set(
    run: RunFolder,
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
    """Write *mix* and its dev rows to the new folder *out*, and return the folder.

    Only the `datasets` format keeps weights as numbers. The others repeat rows by their weight.
    """
    if format not in get_args(Format):
        raise unknown_name_error("format", format, get_args(Format))
    if format == "datasets" and (lines, max_tokens) != (None, None):
        raise AdversemError(
            "A datasets export has each row once, whole. Leave out --lines and --max-tokens."
        )
    with write_folder_atomically(folder := require_empty_folder(out)) as draft:
        if format == "datasets":
            summary, labels = _write_rows(load_mix_rows(run, settings, mix), draft), []
        else:
            chats = build_chats(run, settings, mix, lines, max_tokens or DEFAULT_MAX_TOKENS)
            _write_chats(chats, format, draft)
            summary, labels = chats.summary, chats.labels
            _write_judge_file(settings, labels, draft)
        files = [{"split": s, "path": path.name} for s in _SPLITS for path in draft.glob(f"{s}.*")]
        front = {"language": ["en"], "configs": [{"config_name": "default", "data_files": files}]}
        origin = find_data_origin(run.manifest(), source, licence)
        text = render_card(
            "data", run, front, [origin], mix=mix, format=format, summary=summary, labels=labels
        )
        (draft / "README.md").write_text(text, encoding="utf-8")
    log_progress(f"export: {summary}")
    if origin.caution:
        log_progress(f"  export: {origin.caution}")
    return folder


def load_mix_rows(
    run: RunFolder, settings: Settings, mix: Mix
) -> tuple[list[TrainingRow], list[TrainingRow]]:
    """Return the training rows of *mix*, and the dev rows that checkpoints are chosen on."""
    if mix not in get_args(Mix):
        raise unknown_name_error("mix", mix, get_args(Mix))
    if mix == "mined":
        raise AdversemError(
            "The mined mix changes with the judge's errors as it trains, so is no single set. "
            "Take adversarial, which it starts as, or proportional."
        )
    run.require_not_frozen("train")
    run.require_finished("generate")
    dev = build_dev_rows(mix, list(run.read(CLAIMS)), run.read(VARIANTS), settings.train)
    # A tuned chat model is asked about whole answers.
    return build_training_rows(run, settings, mix, by_sentence=False), dev


def build_chats(
    run: RunFolder, settings: Settings, mix: Mix, lines: int | None, max_tokens: int
) -> ChatDataset:
    """Return *mix* as chats, in which each row is repeated in proportion to its weight.

    There are *lines* chats to train on, or by default one pass over the mix.
    """
    if lines is not None and not 1 <= lines <= MAX_LINES:
        raise AdversemError(f"Cannot draw {lines:,} lines. Give --lines from 1 to {MAX_LINES:,}.")
    rows, dev = load_mix_rows(run, settings, mix)
    own = {claim.label for claim in run.read(CLAIMS) if claim.label and claim.has_own_label}
    # One NOT_SUPPORTED row makes every row two-way: a prompt for such rows alone would be a cue.
    labels = own | {row.label for row in (*rows, *dev)}
    conversation = Conversation(
        JudgeFile(judge="llm:any"), Prompts(settings.llm.prompts)["judge"], labels
    )
    notes, dev_notes = Counter[str](), Counter[str]()
    usable = list(_to_chats(rows, conversation, max_tokens, notes))
    if len({chat[-1] for _, chat in usable}) < 2:
        raise AdversemError(
            f"Claims of two labels do not fit in {max_tokens} tokens. Raise --max-tokens."
        )
    kept = [row for row, _ in usable]
    if len(kept) < len(rows) and any(row.cues for row in kept):
        kept = balance_cues(kept)  # what is left may be skewed to one label
    times = _draw_repeat_counts(kept, lines, settings.seed)
    train = [chat for (_, chat), count in zip(usable, times, strict=True) for _ in range(count)]
    make_rng(settings.seed, "order").shuffle(train)
    validation = [chat for _, chat in _to_chats(dev, conversation, max_tokens, dev_notes)]
    notes["are repeated for their weight"] = sum(count > 1 for count in times)
    notes["weigh less than one line and were not drawn"] = times.count(0)
    summary = (
        f"{len(train):,} lines to train on, from {len(rows):,} rows{_format_notes(notes)}. "
        f"{len(validation):,} lines to validate on, from {len(dev):,} rows{_format_notes(dev_notes)}."
    )
    if Label.NOT_SUPPORTED in labels - own:
        summary += (
            " Every reply is SUPPORTS or NOT_SUPPORTED, since of some variants it is known only "
            "that the evidence does not support them."
        )
    return ChatDataset(train, validation, conversation.choices, summary)


def pin_prompt(prompt: Prompt, labels: Sequence[Label]) -> dict[str, Any]:
    """Return a judge file's entries that ask *prompt* with *labels*, whatever labels the data has."""
    messages = [
        {"role": role, "content": text.replace("{labels}", format_choices(labels))}
        for role, text in prompt.messages
    ]
    return {
        "labels": {str(label): str(label) for label in labels},
        "messages": messages,
        "quoted": True,
    }


def _draw_repeat_counts(rows: Sequence[TrainingRow], lines: int | None, seed: int) -> list[int]:
    """Return how often to write each row: its expected count, rounded up or down.

    This is systematic sampling. Similar rows are sorted together, so that each attack's share of
    each label is right to within a line.

    >>> rows = [TrainingRow("A", (), Label.SUPPORTS, weight) for weight in (2, 0.5, 0.5)]
    >>> sorted(_draw_repeat_counts(rows, None, 0))
    [0, 1, 2]
    """
    rng, total = make_rng(seed, "lines"), sum(row.weight for row in rows)
    order = sorted(
        range(len(rows)), key=lambda n: (rows[n].label, rows[n].attack or "", rows[n].cues)
    )
    scale = (lines or round(total)) / total
    edges = accumulate((rows[n].weight * scale for n in order), initial=rng.uniform(0.01, 0.99))
    times = dict(zip(order, (floor(b) - floor(a) for a, b in pairwise(edges)), strict=True))
    return [times[n] for n in range(len(rows))]


def _to_chats(
    rows: Sequence[TrainingRow], conversation: Conversation, max_tokens: int, notes: Counter[str]
) -> Iterator[tuple[TrainingRow, Chat]]:
    """Yield each row that fits with its chat, and count in *notes* those cut or left out."""

    def build_prompt(claim: str, evidence: Sequence[str]) -> Chat:
        return conversation.build_messages(Question(claim, tuple(evidence)))

    for row in rows:
        label = row.label if row.label in conversation.choices else Label.NOT_SUPPORTED
        reply = Message("assistant", str(label))
        window = max_tokens - _estimate_chat_tokens((reply,))
        asked, fit = fit_to_window(row, window, build_prompt, _estimate_chat_tokens)
        if asked is None:
            notes[_TOO_LONG if fit is Fit.TOO_LONG else _LOST] += 1
            continue
        notes[_SHORTENED] += fit is Fit.SHORTENED
        yield row, (*asked, reply)


def _estimate_chat_tokens(chat: Chat) -> int:
    return sum(estimate_tokens(message.content) for message in chat)


def _format_notes(notes: Counter[str]) -> str:
    parts = [f"{count:,} {what}" for what, count in notes.items() if count]
    return f", of which {'; '.join(parts)}" if parts else ""


def to_json_lines(chats: Sequence[Chat], format: Format = "chat") -> bytes:
    """Return the chats as JSON Lines, in ASCII because some readers end a line at U+2028."""

    def to_record(chat: Chat) -> dict[str, Any]:
        turns = [message._asdict() for message in chat]
        # TRL takes the loss on the reply alone only where it is set apart.
        return (
            {"prompt": turns[:-1], "completion": turns[-1:]}
            if format == "trl"
            else {"messages": turns}
        )

    return "".join(json.dumps(to_record(chat)) + "\n" for chat in chats).encode()


def _write_judge_file(settings: Settings, labels: Sequence[Label], draft: Path) -> None:
    """Write a judge.yaml that pins the prompt and labels of the training set.

    A bare spec would be offered the labels of the data under test, which it may not have learnt.
    """
    entries = pin_prompt(Prompts(settings.llm.prompts)["judge"], labels)
    file = {"version": 1, "name": "tuned", "judge": "hf:MODEL", **entries}
    text = yaml.safe_dump(file, sort_keys=False, allow_unicode=True)
    (draft / "judge.yaml").write_text(text, encoding="utf-8")


def _write_chats(chats: ChatDataset, format: Format, draft: Path) -> None:
    splits = {
        name: rows
        for name, rows in zip(_SPLITS, (chats.train, chats.validation), strict=True)
        if rows
    }
    for name, rows in splits.items():
        (draft / f"{name}.jsonl").write_bytes(to_json_lines(rows, format))
    if format == "llama-factory":
        _require_alternating_turns(chats.train[0])
        info = {f"adversem_{name}": {"file_name": f"{name}.jsonl", **_SHAREGPT} for name in splits}
        (draft / "dataset_info.json").write_text(
            json.dumps(info, indent=2) + "\n", encoding="utf-8"
        )


def _require_alternating_turns(chat: Chat) -> None:
    """Raise unless user and assistant alternate, or LLaMA-Factory would skip every row."""
    roles = [message.role for message in chat[chat[0].role == "system" :]]
    if roles != ["user", "assistant"] * (len(roles) // 2):
        raise AdversemError(
            "LLaMA-Factory needs user and assistant to take turns, after one system message at "
            "most. Fix judge.txt in the folder that llm.prompts names."
        )


def _write_rows(splits: Sequence[Sequence[TrainingRow]], draft: Path) -> str:
    """Write each split as Parquet, and return a summary."""
    for name, rows in zip(_SPLITS, splits, strict=True):
        if rows:
            plain = (
                _ExportedRow(r.claim, r.evidence, r.label, r.weight, r.claim_id, r.attack)
                for r in rows
            )
            pq.write_table(to_table(_ExportedRow, plain), draft / f"{name}.parquet")
    train, validation = map(len, splits)
    return f"{train:,} rows to train on, each with its weight, and {validation:,} to validate on."
