"""A mix as chats for another trainer: the prompt that a judge is asked, and the right reply."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import floor
from typing import Any, get_args

from adversem_core.config.settings import Mix, Settings
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.hashing import seeded_random
from adversem_core.judges.conversation import Conversation, listed
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.calls import Message
from adversem_core.llm.prompting import Prompt, Prompts
from adversem_core.stages.training import training_rows
from adversem_core.store.run import CLAIMS, VARIANTS, Run
from adversem_core.text.tokens import estimated_tokens
from adversem_core.training.fitting import fitted
from adversem_core.training.mixes import TrainingRow, balanced, dev_rows, has_own_label

#: By our estimate. Trainers cut a row from its end at 1,024 tokens or more, and so cut the reply.
USUAL_TOKENS = 768
MOST_LINES = 5_000_000

_SHORTENED = "had their evidence shortened"
_TOO_LONG = "are left out, as the claim alone is too long"

Chat = tuple[Message, ...]


@dataclass(frozen=True)
class Chats:
    train: list[Chat]
    validation: list[Chat]
    labels: list[Label]
    #: What became of every row of the mix.
    summary: str

    @property
    def tokens(self) -> int:
        """An estimate, for one pass over `train`."""
        return sum(map(_tokens, self.train))


def rows_of(run: Run, settings: Settings, mix: Mix) -> tuple[list[TrainingRow], list[TrainingRow]]:
    """The mix, and the dev rows that its checkpoints are chosen on."""
    if mix not in get_args(Mix):
        raise unknown_name("mix", mix, get_args(Mix))
    if mix == "mined":
        raise AdversemError(
            "The mined mix changes with the judge's errors as it trains, so is no one set. "
            "Take adversarial, which it starts as, or proportional."
        )
    run.require_not_frozen("train")
    run.finished("generate")
    dev = dev_rows(mix, list(run.read(CLAIMS)), run.read(VARIANTS), settings.train)
    return training_rows(run, settings, mix), dev


def chats_of(run: Run, settings: Settings, mix: Mix, lines: int | None, max_tokens: int) -> Chats:
    """*lines* chats to train on, or one pass over the mix, with each row as often as it weighs."""
    if lines is not None and not 1 <= lines <= MOST_LINES:
        raise AdversemError(f"Cannot draw {lines:,} lines. Give --lines from 1 to {MOST_LINES:,}.")
    rows, dev = rows_of(run, settings, mix)
    own = {claim.label for claim in run.read(CLAIMS) if claim.label and has_own_label(claim)}
    # One NOT_SUPPORTED row makes every row two-way: a prompt for such rows alone would be a cue.
    labels = own | {row.label for row in (*rows, *dev)}
    ours = Conversation(JudgeFile(judge="llm:any"), Prompts(settings.llm.prompts)["judge"], labels)
    notes, dev_notes = Counter[str](), Counter[str]()
    usable = list(_as_chats(rows, ours, max_tokens, notes))
    if len({chat[-1] for _, chat in usable}) < 2:
        raise AdversemError(
            f"Claims of two labels do not fit in {max_tokens} tokens. Raise --max-tokens."
        )
    kept = [row for row, _ in usable]
    if len(kept) < len(rows) and any(row.cues for row in kept):
        kept = balanced(kept)  # what is left may lean to one label
    times = _times(kept, lines, settings.seed)
    train = [chat for (_, chat), count in zip(usable, times, strict=True) for _ in range(count)]
    seeded_random(settings.seed, "order").shuffle(train)
    validation = [chat for _, chat in _as_chats(dev, ours, max_tokens, dev_notes)]
    notes["are repeated for their weight"] = sum(count > 1 for count in times)
    notes["weigh less than one line and were not drawn"] = times.count(0)
    summary = (
        f"{len(train):,} lines to train on, from {len(rows):,} rows{_listed(notes)}. "
        f"{len(validation):,} lines to validate on, from {len(dev):,} rows{_listed(dev_notes)}."
    )
    if Label.NOT_SUPPORTED in labels - own:
        summary += (
            " Every reply is SUPPORTS or NOT_SUPPORTED, since of some variants it is known only "
            "that the evidence does not support them."
        )
    return Chats(train, validation, ours.choices, summary)


def pin_prompt(prompt: Prompt, labels: Sequence[Label]) -> dict[str, Any]:
    """Return a judge file's entries that ask *prompt* with *labels*, whatever labels the data has."""
    messages = [
        {"role": role, "content": text.replace("{labels}", listed(labels))}
        for role, text in prompt.messages
    ]
    return {
        "labels": {str(label): str(label) for label in labels},
        "messages": messages,
        "quoted": True,
    }


def _times(rows: Sequence[TrainingRow], lines: int | None, seed: int) -> list[int]:
    """Systematic sampling: each row comes its expected number of times, rounded up or down.

    Like rows lie together, so that each attack's share of each label is right to within a line.

    >>> rows = [TrainingRow("A", (), Label.SUPPORTS, weight) for weight in (2, 0.5, 0.5)]
    >>> sorted(_times(rows, None, 0))
    [0, 1, 2]
    """
    draws, total = seeded_random(seed, "lines"), sum(row.weight for row in rows)
    order = sorted(
        range(len(rows)), key=lambda n: (rows[n].label, rows[n].attack or "", rows[n].cues)
    )
    scale = (lines or round(total)) / total
    edges = accumulate((rows[n].weight * scale for n in order), initial=draws.uniform(0.01, 0.99))
    times = dict(zip(order, (floor(b) - floor(a) for a, b in pairwise(edges)), strict=True))
    return [times[n] for n in range(len(rows))]


def _as_chats(
    rows: Sequence[TrainingRow], ours: Conversation, max_tokens: int, notes: Counter[str]
) -> Iterator[tuple[TrainingRow, Chat]]:
    def prompt_for(claim: str, evidence: Sequence[str]) -> Chat:
        return ours.messages(Question(claim, tuple(evidence)))

    for row in rows:
        label = row.label if row.label in ours.choices else Label.NOT_SUPPORTED
        reply = Message("assistant", str(label))
        window = max_tokens - _tokens((reply,))
        asked, is_cut = fitted(row, window, prompt_for, _tokens, estimated_tokens)
        if asked is None:
            notes[_TOO_LONG] += 1
            continue
        notes[_SHORTENED] += is_cut
        yield row, (*asked, reply)


def _tokens(chat: Chat) -> int:
    return sum(estimated_tokens(message.content) for message in chat)


def _listed(notes: Counter[str]) -> str:
    parts = [f"{count:,} {what}" for what, count in notes.items() if count]
    return f", of which {'; '.join(parts)}" if parts else ""
