"""Placeholders in a judge file: {claim}, {evidence}, {contexts}, {context_1}, and any {column}."""

import json
import re
from collections.abc import Iterable
from typing import Any

from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question

#: The names under which data holds what {question} stands for.
QUESTION_COLUMNS = ("question", "user_input", "input", "query", "prompt")

# With one brace or two. Other braces, as in an example of JSON, are text.
_NAME = r"[^\W\d](?:[\w .-]{0,60}\w)?"
_PLACEHOLDER = re.compile(rf"\\(?=\{{)(\{{+)|\{{\{{ ?({_NAME}) ?\}}\}}|\{{({_NAME})\}}")
_NTH_CONTEXT = re.compile(r"context_([1-9]\d{0,3})")
_EVIDENCE = ("evidence", "context", "contexts")


def is_built_in(name: str) -> bool:
    return name in ("claim", *_EVIDENCE) or bool(_NTH_CONTEXT.fullmatch(name))


def names_in(template: str) -> list[str]:
    return [match[2] or match[3] for match in _PLACEHOLDER.finditer(template) if not match[1]]


def columns_in(file: JudgeFile, templates: Iterable[str]) -> tuple[str, ...]:
    """The columns of the data that *templates* read. Raises if they leave out the claim."""
    names = [name for text in templates for name in names_in(text)]
    if "claim" not in names:
        raise file.error("{claim} is missing. Put it where the claim or response should go.")
    if "{text}" not in file.context_format:
        raise file.error("context_format needs {text}, as in '[{number}] {text}'.")
    return tuple(dict.fromkeys(name for name in names if not is_built_in(name)))


def value_of(name: str, question: Question) -> Any:
    if nth := _NTH_CONTEXT.fullmatch(name):
        return "".join(question.evidence[int(nth[1]) - 1 : int(nth[1])])
    if name in _EVIDENCE:
        return list(question.evidence) if name == "contexts" else question.evidence_text
    return question.claim if name == "claim" else question.columns[name]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def filled(template: str, question: Question, context_format: str) -> str:
    r"""In one pass, so that a value which holds "{claim}" keeps it.

    >>> question = Question("Say {claim}.", ("One.", "Two."), '{"topic": "maps"}')
    >>> print(filled('{{ topic }}: {claim} {"a": 1} \\{claim}\n{contexts}', question, "[{number}] {text}"))
    maps: Say {claim}. {"a": 1} {claim}
    [1] One.
    [2] Two.
    """

    def text(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        if (name := match[2] or match[3]) == "contexts":
            return "\n".join(
                context_format.replace("{number}", str(number)).replace("{text}", passage)
                for number, passage in enumerate(question.evidence, start=1)
            )
        return as_text(value_of(name, question))

    return _PLACEHOLDER.sub(text, template)


def filled_json(template: Any, question: Question, context_format: str) -> Any:
    """A string that is one placeholder and no more takes its value's type, as a list for {contexts}."""
    if isinstance(template, dict):
        return {name: filled_json(v, question, context_format) for name, v in template.items()}
    if isinstance(template, list):
        return [filled_json(inner, question, context_format) for inner in template]
    if not isinstance(template, str):
        return template
    if (whole := _PLACEHOLDER.fullmatch(template)) and not whole[1]:
        return value_of(whole[2] or whole[3], question)
    return filled(template, question, context_format)
