"""Few-shot examples mined from a judge's failures, and the replies that they show.

Examples come in pairs: a failure, and a variant that the same attack made with the same wording
but whose label lies on the other side. So neither "not" nor "might" nor the commoner label tells
the answer. A failure with no such partner is left out. A real answer, or a copy of one whose attack
always gives one label, is paired with a real answer.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

from adversem_core.analysis.trials import ORIGINAL, Trial, group_by, interleave
from adversem_core.attacks.catalogue import sets_label
from adversem_core.config.settings import Settings
from adversem_core.evaluation.eval_set import EvalItem
from adversem_core.hardening.evaluator import get_item_label, is_item_supported
from adversem_core.hashing import make_rng
from adversem_core.judges.answers import AnswerReader
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import FewShotExample, JudgeFile
from adversem_core.judges.templates import to_text
from adversem_core.judges.verdicts import Verdict
from adversem_core.labels import Label
from adversem_core.text.tokens import estimate_tokens

_GROUP = re.compile(r"(?<!\\)\((?:\?P<\w+>|(?!\?))(?:\\.|\([^()]*\)|[^()\\])*\)")
_SYNTAX = re.compile(r"\\s[*+?]?|\\[bAZ]|\(\?[a-z]+\)|[$^]|\\?.[*?]|\\(.)")
_WORD = re.compile(r"[^\W\d]+")


@dataclass(frozen=True, slots=True)
class MinedExample:
    """A few-shot example, with the variant or the answer that it was made from."""

    example: FewShotExample
    #: For a real answer, its claim's id.
    variant_id: str
    family: str
    attack: str
    wording: str | None
    label: Label
    is_supported: bool
    is_failure: bool


def select_failures(trials: Sequence[Trial]) -> list[Trial]:
    """Return the trials with a wrong verdict. An unanswered one is not a failure."""
    return [t for t in trials if t.verdict and not t.is_correct]


def get_example_id(row: Trial | EvalItem) -> str:
    """Return the id of the row's variant, or else of its claim."""
    return row.variant.variant_id if row.variant else row.claim.claim_id


def mine_examples(
    pool: Sequence[EvalItem],
    failed: Collection[str | None],
    columns: Sequence[str],
    replies: Mapping[Label, str],
    max_tokens: int,
) -> Iterator[MinedExample]:
    """Yield an example for each item of *pool* that is short enough and has a reply to show.

    Evidence is never cut to fit, as the label might then no longer hold.
    """
    for item in pool:
        label, question = get_item_label(item), item.to_question(columns)
        # There may be no reply: a three-way judge has none for NOT_SUPPORTED.
        reply = replies.get(label) or replies.get(Label.NOT_SUPPORTED)
        if not (question and reply):
            continue
        values = {name: to_text(value) for name, value in json.loads(question.extras).items()}
        if sum(map(estimate_tokens, (item.text, *item.evidence, *values.values()))) <= max_tokens:
            yield MinedExample(
                FewShotExample(
                    claim=item.text, evidence=item.evidence, columns=values, reply=reply
                ),
                get_example_id(item),
                item.claim.family_id,
                item.variant.attack if item.variant else ORIGINAL,
                item.variant.wording if item.variant else None,
                label,
                is_item_supported(item),
                get_example_id(item) in failed,
            )


def draw_example_sets(
    mined: Sequence[MinedExample], doubtful: Collection[str | None], settings: Settings
) -> list[tuple[MinedExample, ...]]:
    """Return a set of examples for each size and draw, smallest first; fewer if failures run out.

    *doubtful* failures come last: the judge gets their claim wrong too, so its label may be at fault.
    """
    sets: dict[frozenset[str], tuple[MinedExample, ...]] = {}
    for draw in range(settings.harden.draws):
        random = make_rng(settings.seed, "harden", draw)
        pairs = list(
            islice(_pair_examples(mined, doubtful, random), max(settings.harden.sizes) // 2)
        )
        for size in settings.harden.sizes:
            chosen = [each for pair in pairs[: size // 2] for each in pair]
            # Shuffle them, or the labels would alternate.
            ordered = tuple(make_rng(settings.seed, draw, size).sample(chosen, len(chosen)))
            sets.setdefault(frozenset(each.variant_id for each in chosen), ordered)
    return sorted(filter(None, sets.values()), key=len)


def _pair_examples(
    mined: Sequence[MinedExample], doubtful: Collection[str | None], random: Random
) -> Iterator[tuple[MinedExample, MinedExample]]:
    """Yield (failure, partner) pairs from each attack in turn, using no family twice.

    Attacks with many failures tend to come first.
    """
    ranked = sorted(
        random.sample(mined, len(mined)),
        key=lambda each: (not each.is_failure, each.variant_id in doubtful),
    )
    alike = group_by(ranked, lambda each: (each.attack, each.wording, each.is_supported))
    failures = group_by((each for each in ranked if each.is_failure), lambda each: each.attack)
    counts = Counter({attack: len(members) for attack, members in failures.items()})
    order = sorted(counts, key=lambda attack: random.expovariate(counts[attack]))
    used: set[str] = set()
    for failure in interleave(failures[attack] for attack in order):
        if failure.family not in used:
            kinds = _list_partner_kinds(failure)
            others = (e for kind in kinds for e in alike.get((*kind, not failure.is_supported), []))
            free = (each for each in others if each.family not in {failure.family, *used})
            if partner := next(free, None):
                used |= {failure.family, partner.family}
                yield failure, partner


def _list_partner_kinds(failure: MinedExample) -> list[tuple[str, str | None]]:
    """Return the attacks and wordings that a partner may have. A chain's may be those of one step."""
    if sets_label(failure.attack):
        return [(ORIGINAL, None)]
    steps = zip(failure.attack.split("+"), (failure.wording or "").split(" + "), strict=False)
    return [(failure.attack, failure.wording), *steps]


def choose_replies(
    judge: Judge, given: Mapping[Label, str], verdicts: Iterable[Verdict] = ()
) -> dict[Label, str]:
    """Return the reply that an example shows for each label, in the judge's own answer format.

    Each reply parses as its label, so that no example shows one that would score as wrong.
    *given* replies win. Otherwise the judge's own words in *verdicts* come first.
    """
    if words := judge.output_labels:
        meanings = [(reply, words.get(reply)) for reply in (*given.values(), *words)]
    else:
        reader = AnswerReader(judge.file, knows_yes_and_no=bool(judge.file.messages))
        written = [
            _wrap_answer(answer, judge.file)
            for answer in _list_likely_answers(judge, reader, verdicts)
        ]
        meanings = [
            (reply, reader.read(reply).decide(judge.file.fixed_threshold))
            for reply in (*given.values(), *written)
        ]
    for (label, reply), (_, meaning) in zip(given.items(), meanings, strict=False):
        if meaning is not label:
            raise judge.file.error(
                f"the reply {reply!r} is read as {meaning or 'no verdict'}, not as {label}. "
                "Give a reply that this judge could write, under the label that it means."
            )
    replies = {label: reply for reply, label in reversed(meanings) if label}
    if Label.SUPPORTS not in replies or len(replies) < 2:
        raise judge.file.error(
            "cannot tell what a right reply looks like. Give one for each label, as in "
            "--reply 'SUPPORTS=Rating: [[5]]' --reply 'NOT_SUPPORTED=Rating: [[1]]'."
        )
    return replies


def _list_likely_answers(
    judge: Judge, reader: AnswerReader, verdicts: Iterable[Verdict]
) -> Iterator[str]:
    """Yield the words or ratings that the judge may answer with, likeliest first.

    A label that the prompt never offers is not among them.
    """
    file, answered = judge.file, [verdict for verdict in verdicts if verdict.is_answered]
    if not file.messages:
        yield from (*file.labels, *judge.describe()["labels"])
        return
    said = [word for word, _ in Counter(v.said for v in answered if v.said).most_common()]
    if file.scale or (answered and not said and not file.labels):
        yield from (f"{end:g}" for end in file.scale or (0, 1))
        return
    yield from (*said, *file.labels)
    # A prompt names its choices last, and may use a word like "supported" before that.
    words = _WORD.findall(" ".join(message.content for message in file.messages))[::-1]
    offered = [word for word in words if reader.look_up_label(word)]
    meant = {reader.look_up_label(word) for word in (*said, *file.labels)}
    for word in offered:
        is_unsaid = reader.look_up_label(word) is Label.SUPPORTS or not meant - {Label.SUPPORTS}
        if word.isupper() or (is_unsaid and not file.labels):
            meant.add(reader.look_up_label(word))
            yield word
    if not answered:  # it may yet turn out to give scores
        yield from ("0", "1")


def _wrap_answer(answer: str, file: JudgeFile) -> str:
    r"""Put *answer* where the file's `pattern` and `field` look for it.

    >>> file = JudgeFile(judge="llm:m", pattern=r"(?i)rating:\s*\[\[(\d)\]\]$", field="notes.0")
    >>> print(_wrap_answer("5", file))
    {"notes": ["rating: [[5]]"]}
    """
    if len(around := _GROUP.split(file.pattern or "")) == 2:
        answer = answer.join(_SYNTAX.sub(_to_literal, text) for text in around)
    if not file.field:
        return answer
    value: Any = (
        json.loads(answer) if re.fullmatch(r"true|false|-?(0|[1-9]\d*)", answer) else answer
    )
    for step in reversed(file.field.split(".")):
        value = [value] if step == "0" else {step: value}
    return json.dumps(value, ensure_ascii=False)


def _to_literal(syntax: re.Match[str]) -> str:
    return " " if syntax[0].startswith(r"\s") else syntax[1] or ""
