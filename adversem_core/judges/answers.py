"""From what a judge returned to a verdict, as its judge file says. Nothing is guessed."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from adversem_core.config.settings import VARIABLE
from adversem_core.hashing import content_key, source_key
from adversem_core.ingest import cells
from adversem_core.judges import polarity, replies
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.obvious import is_obvious
from adversem_core.judges.verdicts import Question, Verdict, unanswered
from adversem_core.labels import FAITHFULNESS_WORDS, Label, label_named
from adversem_core.redaction import redacted

UNREADABLE = "the reply holds no one verdict"
NOT_A_NUMBER = "the judge's score is not a number"
OFF_THE_SCALE = "the judge's score is outside its scale"
NO_ANSWER = "the judge gave no answer"
REPORTED_ERROR = "the judge reported an error"
NO_LABEL_FIRST = "the model would not begin its reply with a label"
UNREADABLE_REASONS = (UNREADABLE, NOT_A_NUMBER, OFF_THE_SCALE, NO_ANSWER, NO_LABEL_FIRST)

LABEL_FIELDS = ("prediction", "verdict", "label")
SCORE_FIELDS = ("score", "probability")

_TWO_WAY = {
    **FAITHFULNESS_WORDS,
    **dict.fromkeys(["yes", "true"], Label.SUPPORTS),
    **dict.fromkeys(["no", "false"], Label.NOT_SUPPORTED),
}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|[-+]?inf(?:inity)?"
_RATING = re.compile(rf"(?:(?:score|rating)\s*[:=]\s*)?({_NUMBER})(?:\s*/\s*(\d+))?\.?", re.I)
_ROUNDING = 1e-6
# A kept reply is read again some hundred times, which a whole web page would make slow.
_DEEPEST, _LONGEST_KEPT = 20, 40_000
# Fewer ratings off the scale than this share are slips.
_MOST_SLIPS = 0.1


class AnswerReader:
    def __init__(self, file: JudgeFile, knows_yes_and_no: bool | None = None) -> None:
        if knows_yes_and_no is None:  # our prompt asks no question that "yes" would answer
            is_users_prompt = bool(file.messages) and not file.quoted
            knows_yes_and_no = is_users_prompt or not file.judge_class.calls_llm
        self._file = file
        #: The environment variables that the judge is sent, and so may echo.
        self.secrets: list[str] = VARIABLE.findall(" ".join([file.judge, *file.headers.values()]))
        own = {_plain(word): label for word, label in file.labels.items()}
        self._words = own or (_TWO_WAY if knows_yes_and_no else {})
        self._numbers_are_classes = any(re.fullmatch(_NUMBER, word) for word in own)

    @property
    def key(self) -> str:
        said = self._file.model_dump(include={"field", "pattern", "labels", "scale"})
        code = map(source_key, (__name__, replies.__name__, polarity.__name__, cells.__name__))
        return content_key(said, _TWO_WAY, *code)

    def meaning(self, word: str) -> Label | None:
        return self._words.get(_plain(word)) or label_named(word)

    def read(self, answer: Any, question: Question | None = None) -> Verdict:
        """*answer* is a reply's text, or anything that JSON can hold.

        The answer to an obvious *question* is kept, so that the first check can read it in other ways.
        """
        verdict = self._verdict(answer)
        if question and is_obvious(question):
            reply = json.dumps(self._redact(answer), default=str)
            return replace(verdict, reply=reply) if len(reply) <= _LONGEST_KEPT else verdict
        return verdict

    def find_values(self, answer: Any) -> list[Any]:
        """Return the parts of *answer* that the judge file's `field` and `pattern` point to."""
        found = [replies.after_thinking(answer) if isinstance(answer, str) else answer]
        if field := self._file.field:
            documents = replies.json_in(found[0]) if isinstance(answer, str) else found
            found = [
                value for each in documents for value in cells.follow_path(each, field.split("."))
            ]
        if pattern := self._file.pattern:
            found = [match for text in found for match in re.findall(pattern, str(text))]
        return found

    def _verdict(self, answer: Any) -> Verdict:
        if isinstance(answer, dict) and answer.get("error") and self._file.field != "error":
            return unanswered(REPORTED_ERROR, redacted(str(answer["error"]), self.secrets))
        verdicts = list(map(self._value, self.find_values(answer)))
        if len({(each.prediction, each.score, each.reason) for each in verdicts}) != 1:
            verdicts = [unanswered(UNREADABLE)]
        if reason := verdicts[0].reason:
            shown = answer if isinstance(answer, str) else json.dumps(answer, default=str)
            return replace(unanswered(reason, redacted(shown, self.secrets)), said=verdicts[0].said)
        return verdicts[0]

    def _redact(self, answer: Any, depth: int = _DEEPEST) -> Any:
        if isinstance(answer, dict | list) and not depth:
            return None
        if isinstance(answer, dict):
            return {self._redact(k): self._redact(v, depth - 1) for k, v in answer.items()}
        if isinstance(answer, list):
            return [self._redact(each, depth - 1) for each in answer]
        return redacted(answer, self.secrets) if isinstance(answer, str) else answer

    def _value(self, value: Any) -> Verdict:
        match value:
            case None:
                return unanswered(NO_ANSWER)
            case bool():
                return self._word(str(value).lower())
            case int() | float():
                return self._word(str(value)) if self._numbers_are_classes else self._rated(value)
            case str():
                return self._text(value)
            case [str() | bool() as label, score]:
                return self._label_and_score(label, score)
            case dict():
                label, score = (_first(value, names) for names in (LABEL_FIELDS, SCORE_FIELDS))
                if any(name in value for name in (*LABEL_FIELDS, *SCORE_FIELDS)):
                    return self._label_and_score(label, score)
        return unanswered(UNREADABLE)

    def _text(self, text: str) -> Verdict:
        rating = _RATING.fullmatch(text.replace("*", "").strip(" \n`[]"))
        if rating and self._numbers_are_classes:
            return self._word(rating[1])
        if rating:
            top = max(self._file.scale or (0, 1))
            is_ours = rating[2] is None or float(rating[2]) == top
            return self._rated(float(rating[1])) if is_ours else unanswered(OFF_THE_SCALE)
        return self._word(replies.verdict_word(text, self.meaning) or "")

    def _word(self, word: str) -> Verdict:
        label = self.meaning(word)
        return Verdict(label, None, said=word) if label else unanswered(UNREADABLE)

    def _rated(self, rating: float) -> Verdict:
        if rating != rating:
            return unanswered(NOT_A_NUMBER)
        score = self._file.score_of(rating) if abs(rating) < 1e300 else -1
        if not -_ROUNDING <= score <= 1 + _ROUNDING:
            return replace(unanswered(OFF_THE_SCALE), said=f"{max(-1e300, min(rating, 1e300)):g}")
        return Verdict(None, min(1.0, max(0.0, score)))

    def _label_and_score(self, label: Any, score: Any) -> Verdict:
        if label is None or score is None:
            lone = score if label is None else label
            return unanswered(UNREADABLE) if isinstance(lone, dict | list) else self._value(lone)
        is_number = isinstance(score, str | float | int) and re.fullmatch(_NUMBER, str(score), re.I)
        rated = self._rated(float(str(score))) if is_number else unanswered(NOT_A_NUMBER)
        said = self._label_and_score(label, None)
        if not (said.is_answered and rated.is_answered):
            return rated if said.is_answered else said
        return replace(said, prediction=said.decided(None), score=rated.score)


def void_misread_scores(verdicts: list[Verdict]) -> list[Verdict]:
    """Return *verdicts* itself, or a copy with no rating answered if they are on another scale.

    A judge that rates from 1 to 5 gives one rating that fits the scale from 0 to 1, and it is the
    worst. One value off the scale among graded scores is more likely a code for an error.
    """
    strays = Counter(v.said for v in verdicts if v.reason == OFF_THE_SCALE and v.said)
    scores = [verdict.score for verdict in verdicts if verdict.score is not None]
    is_frequent = strays.total() >= max(2, _MOST_SLIPS * (strays.total() + len(scores)))
    if not (scores and is_frequent and (len(strays) > 1 or set(scores) <= {0, 1})):
        return verdicts
    seen = ", ".join(str(rating) for rating, _ in strays.most_common(3))
    detail = f"it also gave {seen}, so it rates on another scale: set scale in a judge file"
    void: dict[str, Any] = {
        "prediction": None,
        "score": None,
        "reason": OFF_THE_SCALE,
        "detail": detail,
    }
    return [each if each.score is None else replace(each, **void) for each in verdicts]


def _plain(word: str) -> str:
    """
    >>> _plain("(Not Grounded)"), _plain("1.0"), _plain("-1")
    ('notgrounded', '1', '-1')
    """
    if re.fullmatch(_NUMBER, word):
        return f"{float(word):g}"
    return re.sub(r"[\s_.()\[\]-]", "", word).casefold()


def _first(record: dict[str, Any], names: Iterable[str]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)
