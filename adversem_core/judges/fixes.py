"""Searching for the judge file entries that would fix a judge which failed the first check.

Each candidate is tried by parsing the judge's stored replies again, so the judge is not called.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from adversem_core.judges.answers import LABEL_FIELDS, AnswerReader
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.replies import extract_json, strip_thinking
from adversem_core.judges.verdicts import LabelledVerdicts, drop_confidences, fit_threshold
from adversem_core.labels import Label

#: Entries of a judge file. None removes one.
Entries = dict[str, Any]

# The usual scales come first. The last three are for logits and distances.
_SCALES = (
    *((0, 1), (1, 5), (0, 5), (-1, 1), (0, 10), (0, 100), (1, 10), (0, 2), (1, 3)),
    *((-10, 10), (-100, 100), (0, 1000)),
)
_NUMBER = r"-?\d+(?:\.\d+)?"
_PATTERNS = (
    rf"({_NUMBER})\s*%",
    r"\[\[(.+?)\]\]",
    rf"({_NUMBER}\s*/\s*\d+)",
    rf"({_NUMBER}) out of \d+",
)
_FALLBACK_PATTERNS = (rf"({_NUMBER})", r"^\W*(\w+)", r"(\w+)\W*$", rf"({_NUMBER})\D*$")
_OPENING_WORD = re.compile(r'[\s*`#"(]*([^\W\d][\w -]{0,30}?|[0-2]) *(?:[*`".!:;,()\n]| - |$)')
_MIN_PAIRS, _MIN_SHARE_RIGHT, _MAX_WORDS, _MAX_LOCATIONS = 6, 0.75, 6, 20
# A threshold fits any scores a little, so it must gain two pairs to be worth setting.
_THRESHOLD_PENALTY = 1.5


def is_right(predicted: Label | None, truth: Label) -> bool:
    """Tell whether *predicted* agrees with *truth* on whether the claim is supported."""
    return predicted is not None and (predicted is Label.SUPPORTS) == (truth is Label.SUPPORTS)


def count_right(answers: LabelledVerdicts, threshold: float | None) -> int:
    """Count the verdicts that are right at *threshold*, as supported or not supported."""
    return sum(is_right(verdict.decide(threshold), truth) for truth, verdict in answers)


def reread(file: JudgeFile, answers: LabelledVerdicts) -> LabelledVerdicts:
    """Parse the stored replies again under *file*, and return the new verdicts."""
    reader = AnswerReader(file)
    verdicts = [reader.read(json.loads(v.reply)) if v.reply else v for _, v in answers]
    return [(truth, v) for (truth, _), v in zip(answers, drop_confidences(verdicts), strict=True)]


def find_fix(file: JudgeFile, answers: LabelledVerdicts) -> Entries:
    """Return the entries that make the most of *answers* right, or none if too few would be."""
    answers = [(truth, v) for truth, v in answers if v.reply or v.is_answered]
    if len(answers) < _MIN_PAIRS:
        return {}
    best: tuple[float, Entries] = 0, {}
    for entries in _propose_entries(file, answers):
        quality, entries = _try_entries(file, entries, answers)
        # A fix that only sets the scale is offered even for a weak judge.
        is_rescaling = [*entries] == ["scale"] and entries["scale"][0] < entries["scale"][1]
        is_enough = quality >= (0.5 if is_rescaling else _MIN_SHARE_RIGHT) * len(answers)
        if entries and is_enough and (quality, -len(entries)) > (best[0], -len(best[1])):
            best = quality, entries
    return best[1]


def add_threshold(file: JudgeFile, entries: Entries, answers: LabelledVerdicts) -> Entries:
    """Return *entries* with the threshold that they need, if any."""
    return _try_entries(file, entries, answers)[1]


def format_fix(file: JudgeFile, entries: Entries) -> str:
    """Write *entries* as lines to put in the user's judge file, or as a whole file if there is none."""
    is_toml = bool(file.path and file.path.suffix.lower() == ".toml")
    equals = " = " if is_toml else ": "
    if file.path:
        removed = " and ".join(name for name, value in entries.items() if value is None)
        opening = f"Set this in {file.path}{f', and remove {removed}' if removed else ''}:"
    else:
        opening = "Save this as judge.yaml, and give --judge judge.yaml:"
        entries = {"judge": file.judge, **entries}

    def write(value: Any) -> str:
        if isinstance(value, Label) and not is_toml:
            return value
        if isinstance(value, Mapping):
            return f"{{{', '.join(f'{write(k)}{equals}{write(v)}' for k, v in value.items())}}}"
        if isinstance(value, tuple):
            return f"[{', '.join(map(write, value))}]"
        if not isinstance(value, str):
            return str(value).removesuffix(".0")
        is_literal = "\\" in value and "'" not in value and value.isprintable()
        return f"'{value}'" if is_literal else json.dumps(value)

    lines = (f"  {name}{equals}{write(v)}" for name, v in entries.items() if v is not None)
    return "\n".join([opening, *lines])


def _try_entries(
    file: JudgeFile, entries: Entries, answers: LabelledVerdicts
) -> tuple[float, Entries]:
    """Return how many pairs *entries* make right, and the entries with any threshold that helps.

    The count is reduced by a penalty if a threshold had to be fitted.
    """
    fixed = file.model_copy(update=entries)
    none, full = fixed.scale or (0, 1)
    if "scale" in entries and file.fixed_threshold is not None:
        is_reversal = (full, none) == (file.scale or (0, 1))
        rating = (
            file.threshold if is_reversal else round(none + file.fixed_threshold * (full - none), 9)
        )
        entries = entries | {"threshold": rating}
        fixed = file.model_copy(update=entries)
    answers = reread(fixed, answers) if entries else answers
    threshold = fixed.choose_threshold(answers)
    decisions = {v.decide(threshold) is Label.SUPPORTS for _, v in answers if v.is_answered}
    right = count_right(answers, threshold) if len(decisions) == 2 else 0
    if (cut := fit_threshold(answers)) is None:
        return right, entries
    if fixed.threshold == "dev":
        return right - _THRESHOLD_PENALTY, entries
    most = count_right(answers, cut)
    if most - _THRESHOLD_PENALTY < right:
        return right, entries
    ratings = (float(f"{none + cut * (full - none):.{digits}g}") for digits in range(2, 18))
    rating = next((r for r in ratings if count_right(answers, fixed.to_score(r)) == most), None)
    if rating is None or not 0 <= fixed.to_score(rating) <= 1:
        return right, entries
    return most - _THRESHOLD_PENALTY, entries | {"threshold": rating}


def _propose_entries(file: JudgeFile, answers: LabelledVerdicts) -> Iterator[Entries]:
    yield {}
    replied = [(truth, json.loads(verdict.reply)) for truth, verdict in answers if verdict.reply]
    if not replied:
        return
    for place in _propose_locations([reply for _, reply in replied], file):
        located = file.model_copy(update=place)
        meanings: list[Entries] = [{}]
        if scale := _fit_scale(located, answers):
            meanings += [{"scale": scale}, {"scale": scale[::-1]}]
        if labels := _fit_labels(located, replied):
            meanings.append({"labels": labels})
        for meaning in meanings:
            present = file.model_dump() | {"scale": file.scale or (0, 1)}
            yield {
                name: value for name, value in (place | meaning).items() if value != present[name]
            }


def _propose_locations(replies: Sequence[Any], file: JudgeFile) -> Iterator[Entries]:
    """Yield each `field` and `pattern` that might locate the verdict in a reply."""
    yield {}
    yield {"field": None, "pattern": None}
    texts = [strip_thinking(reply) for reply in replies if isinstance(reply, str)]
    documents = [each for each in replies if isinstance(each, dict | list)]
    documents += [document for text in texts for document in extract_json(text)]
    fields = Counter(path for each in documents for path in islice(_list_leaf_paths(each), 100))
    for field, _ in fields.most_common(_MAX_LOCATIONS):
        yield {"field": field, "pattern": None}
        yield {"field": field, "pattern": _PATTERNS[0]}
    if not texts and not file.field:
        return
    names = Counter(
        rf"<{tag}>\s*(.*?)\s*</{tag}>"
        if tag
        else rf'\b{name}[*"]*\s*[:=][\s*"]*({_NUMBER}|\w+(?: [A-Za-z]+)*)'
        for text in texts
        for tag, name in re.findall(r'<(\w{1,30})>|\b([A-Za-z_]{1,30})[*"]* ?[:=]', text)
    )
    for pattern in (*_PATTERNS, *dict(names.most_common(_MAX_LOCATIONS)), *_FALLBACK_PATTERNS):
        yield {"pattern": pattern}


def _list_leaf_paths(value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if not isinstance(value, dict | list):
        yield ".".join(path)
    elif len(path) < 8:
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _list_leaf_paths(inner, (*path, str(step)))


def _fit_scale(file: JudgeFile, answers: LabelledVerdicts) -> tuple[float, float] | None:
    """Return the scale that holds the most ratings, preferring one whose two ends both occur."""

    def rank(scale: tuple[float, float]) -> tuple[int, bool]:
        verdicts = reread(file.model_copy(update={"scale": scale}), answers)
        scores = [verdict.score for _, verdict in verdicts if verdict.score is not None]
        return len(scores), {0, 1} <= set(scores)

    best = max(_SCALES, key=rank)
    return best if rank(best)[0] else None


def _fit_labels(file: JudgeFile, replied: Sequence[tuple[Label, Any]]) -> dict[str, Label]:
    """Map each of the judge's words to the label that it mostly goes with, if it uses only a few."""
    reader, truths = AnswerReader(file), defaultdict[str, list[Label]](list)
    spellings: dict[str, str] = {}
    for truth, reply in replied:
        if word := _find_word(reader.find_values(reply)):
            truths[spellings.setdefault(word.casefold(), word)].append(truth)
    if not 2 <= len(truths) <= _MAX_WORDS or sum(map(len, truths.values())) < 3 * len(truths):
        return {}
    labels = {}
    for word, given in truths.items():
        is_support = 2 * given.count(Label.SUPPORTS) > len(given)
        labels[word] = Label.SUPPORTS if is_support else Label.NOT_SUPPORTED
    if list(labels.values()).count(Label.NOT_SUPPORTED) > 1:  # it tells refuted from unstated
        labels |= {w: given[0] for w, given in truths.items() if len(set(given)) == 1}
    return labels


def _find_word(value: Any) -> str | None:
    match value:
        case [first, *_]:
            return _find_word(first)
        case dict():
            return _find_word([value[name] for name in LABEL_FIELDS if name in value])
        case bool():
            return str(value).lower()
        case int() if 0 <= value <= 2:  # a class; larger ones are ratings
            return str(value)
        case str() if word := _OPENING_WORD.match(value):
            return word[1]
    return None
