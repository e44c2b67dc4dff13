"""The reply that an example shows for each label, in the form that the judge itself answers in."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from adversem_core.judges.answers import AnswerReader
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Verdict
from adversem_core.labels import Label

_GROUP = re.compile(r"(?<!\\)\((?:\?P<\w+>|(?!\?))(?:\\.|\([^()]*\)|[^()\\])*\)")
_SYNTAX = re.compile(r"\\s[*+?]?|\\[bAZ]|\(\?[a-z]+\)|[$^]|\\?.[*?]|\\(.)")
_WORD = re.compile(r"[^\W\d]+")


def replies_of(
    judge: Judge, given: Mapping[Label, str], verdicts: Iterable[Verdict] = ()
) -> dict[Label, str]:
    """Each is read back as its label, so an example never shows a reply that would score as wrong.

    *given* replies win. Otherwise the judge's own words in *verdicts* come first.
    """
    if words := judge.output_labels:
        meanings = [(reply, words.get(reply)) for reply in (*given.values(), *words)]
    else:
        reader = AnswerReader(judge.file, knows_yes_and_no=bool(judge.file.messages))
        written = [_wrapped(answer, judge.file) for answer in _answers(judge, reader, verdicts)]
        meanings = [
            (reply, reader.read(reply).decided(judge.file.set_threshold))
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


def reply_for(label: Label, replies: Mapping[Label, str]) -> str | None:
    """None if the judge has no way to say it, as one that only tells REFUTES from NOT_ENOUGH_INFO."""
    return replies.get(label) or replies.get(Label.NOT_SUPPORTED)


def _answers(judge: Judge, reader: AnswerReader, verdicts: Iterable[Verdict]) -> Iterator[str]:
    """Words or ratings, likeliest first. A label that the prompt never offers is not among them."""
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
    offered = [word for word in words if reader.meaning(word)]
    meant = {reader.meaning(word) for word in (*said, *file.labels)}
    for word in offered:
        is_unsaid = reader.meaning(word) is Label.SUPPORTS or not meant - {Label.SUPPORTS}
        if word.isupper() or (is_unsaid and not file.labels):
            meant.add(reader.meaning(word))
            yield word
    if not answered:  # it may yet turn out to give scores
        yield from ("0", "1")


def _wrapped(answer: str, file: JudgeFile) -> str:
    r"""*answer* where the file's `pattern` and `field` look for it.

    >>> file = JudgeFile(judge="llm:m", pattern=r"(?i)rating:\s*\[\[(\d)\]\]$", field="notes.0")
    >>> print(_wrapped("5", file))
    {"notes": ["rating: [[5]]"]}
    """
    if len(around := _GROUP.split(file.pattern or "")) == 2:
        answer = answer.join(_SYNTAX.sub(_literal, text) for text in around)
    if not file.field:
        return answer
    value: Any = (
        json.loads(answer) if re.fullmatch(r"true|false|-?(0|[1-9]\d*)", answer) else answer
    )
    for step in reversed(file.field.split(".")):
        value = [value] if step == "0" else {step: value}
    return json.dumps(value, ensure_ascii=False)


def _literal(syntax: re.Match[str]) -> str:
    return " " if syntax[0].startswith(r"\s") else syntax[1] or ""
