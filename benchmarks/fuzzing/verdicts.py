"""Fuzz the verdict parser with replies whose right reading is known, and with noise.

A plain verdict must be read. One that is denied, or stands beside another, must not be.

    python benchmarks/fuzzing/verdicts.py --seconds 120 --seed 1
"""

from campaign import fuzz, spoilt

from adversem_core.judges.answers import AnswerReader
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.labels import Label, labels_agree

_OURS = {
    Label.SUPPORTS: ["SUPPORTS", "supported", "entailment"],
    Label.REFUTES: ["REFUTES", "refuted", "contradiction"],
    Label.NOT_ENOUGH_INFO: ["NOT_ENOUGH_INFO", "not enough info", "neutral"],
    Label.NOT_SUPPORTED: ["NOT_SUPPORTED", "not supported", "unsupported"],
}
_TWO_WAY = {
    Label.SUPPORTS: ["faithful", "grounded", "consistent"],
    Label.NOT_SUPPORTED: ["unfaithful", "not grounded", "hallucinated", "hallucination"],
}
_REASONS = (
    "The evidence gives the year 1950.",
    "No detail differs, and none is added.",
    "None of the passages, true, is recent.",
    "It does not say whether the claim is true.",
    "One could ask if it supports or refutes this.",
)
_PLAIN = (
    *(
        "{a}",
        "{a}.",
        "Answer: {a}",
        "The answer is {a}.",
        "{a}. {why}",
        "{a}\n\n{why}",
        "{a}: {why}",
    ),
    *("{why}\n{a}", "{why} {a}.", "{why}\nFinal answer: {a}", "{why}\nVerdict:\n{a}"),
    *(
        "<think>{b}?</think>{a}",
        '{{"verdict": "{bare}"}}',
        "{why}\nLabel: {b}\n{why}\nFinal answer: {a}",
    ),
)
_DENIED = (
    *(
        "Not {a}",
        "It is not {a}.",
        "{why} It is not {a}.",
        "The claim is not\n{a}",
        "It isn't:\n{a}",
    ),
    *(
        "{a}: no",
        "{a}: none",
        "{a}: None found.",
        "{a}: not at all",
        "{a}:\nNo",
        "{a} - no",
        "{a} (no)",
    ),
    *("{a}? No.", "{a}: false", "{a}: 0", "{a}: N/A", "{a}, no.", "~~{a}~~", "<think>{a}"),
)
_TWO = (
    *("{a} or {b}", "{a}/{b}", "{a}, {b}", "{a}, {b}, or neither", "{a}\n{b}", "{a}\n{b}\n{why}"),
    *(
        "1. {a}\n2. {b}",
        "Options:\n- {a}\n- {b}",
        "{why}\nEither {a} or\n{b}",
        "{a}. Actually, {b}.",
    ),
    *("{why}\nAnswer: {a}\nAnswer: {b}", "{a}\n{why}\nVerdict: {b}\n{why}", "{why} {a}. {b}."),
    *("{a}. The claim is {b}.", "{a}, but the claim is {b} by the evidence."),
    *(
        '{{"verdict": "{bare}", "verdict": "{other}"}}',
        '{{"verdict": "{bare}", "label": "{other}"}}',
    ),
)
_ENTRIES = (
    *({}, {"scale": [1, 5]}, {"field": "a.0"}, {"pattern": r"\w+"}),
    *({"labels": {"1": "SUPPORTS", "A": "REFUTES"}}, {"field": "²"}),
)
_READERS = [AnswerReader(JudgeFile(judge="python:m:f", **entries)) for entries in _ENTRIES]
_OUR_READER = AnswerReader(JudgeFile(judge="llm:m"), knows_yes_and_no=False)


def dressed(word, random):
    cased = random.choice((str.lower, str.upper, str.capitalize, str))(word)
    return random.choice(("{}", "{}", "**{}**", "`{}`", '"{}"')).format(cased)


def reading(forms, random):
    """A form, a reply in it, the label that it names first, and what was read."""
    reader, words = random.choice(
        ((_OUR_READER, _OURS), (_READERS[0], _OURS), (_READERS[0], _TWO_WAY))
    )
    label, form = random.choice(list(words)), random.choice(forms)
    rival = random.choice([each for each in words if not labels_agree(each, label)])
    bare, other = random.choice(words[label]), random.choice(words[rival])
    a, b = dressed(bare, random), dressed(other, random)
    reply = form.format(a=a, b=b, bare=bare, other=other, why=random.choice(_REASONS))
    reply = reply.replace("\n", random.choice(("\n", "\r\n", "\n\n")))
    return form, reply, label, reader.read(reply).prediction


def plain(value, text, random):
    form, reply, label, read = reading(_PLAIN, random)
    assert read is label, f"{form!r}; {reply!r} gives {read}"
    return "read"


def denied(value, text, random):
    form, reply, label, read = reading(_DENIED, random)
    assert read is None or not labels_agree(read, label), f"{form!r}; {reply!r} gives {read}"
    return "read as its opposite" if read else "unanswered"


def two(value, text, random):
    form, reply, _, read = reading(_TWO, random)
    assert read is None, f"{form!r}; {reply!r} gives {read}"
    return "unanswered"


def noise(value, text, random):
    _, reply, _, _ = reading(_PLAIN + _TWO, random)
    broken = spoilt(reply.encode(), random).decode(errors="replace")
    answers = (value, text, broken, {"label": value, "score": text}, [text, value], {"a": [value]})
    verdict = random.choice(_READERS).read(random.choice((*answers, {"²": value}, [value])))
    assert (verdict.decide(None) is None) == bool(verdict.reason), f"no reason; {verdict}"
    assert verdict.score is None or 0 <= verdict.score <= 1, f"off the scale; {verdict}"
    return "read" if verdict.is_answered else "unanswered"


if __name__ == "__main__":
    fuzz(__doc__, {"plain": plain, "denied": denied, "two": two, "noise": noise})
