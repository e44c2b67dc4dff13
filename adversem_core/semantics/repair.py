"""Mending a model-written graph, where only one reading of it is possible."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import penman

from adversem_core.semantics.graphs import Amr, fresh_variable
from adversem_core.semantics.well_formed import MalformedGraph, read_graph

_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_NODE = re.compile(r"\(\s*[\w-]+\s*/")
_GRAPH_MATTER = re.compile(rf"{_NODE.pattern}|(?<!\S):\w")
_MOST_CHARACTERS = 20_000
_MOST_PLACES_FOR_A_BRACKET = 300


def repaired_graph(text: str) -> tuple[Amr, list[str]]:
    """The graph in a model's reply, and what had to be mended. Raises `MalformedGraph`.

    >>> graph, mends = repaired_graph("```\\n(w / win-01 :ARG0 (b / boy)) :time (n / now))\\n```")
    >>> print(graph.line, mends)
    (w / win-01 :ARG0 (b / boy) :time (n / now)) ['a bracket was removed']
    """
    if len(text) > _MOST_CHARACTERS:
        raise MalformedGraph(f"the graph is longer than {_MOST_CHARACTERS:,} characters")
    lines = [line for line in text.split("\n") if not line.lstrip().startswith(("```", "#"))]
    body, mends = "\n".join(lines).strip(" \t\r\n`"), []
    with suppress(MalformedGraph):
        if _quotations_mended(body) == body:  # penman takes curly marks as part of a name
            return read_graph(body), []
    for mend, description in (
        (_quotations_mended, "a quotation was mended"),
        (_without_prose, "words around the graph were left out"),
        (_with_a_bracket_less, "a bracket was removed"),
        (_with_a_bracket_more, "a bracket was added"),
        (_variables_parted, "a variable that named two nodes was renamed"),
    ):
        if (mended := mend(body)) != body:
            body = mended
            mends.append(description)
    return read_graph(body), mends


def _skeleton(text: str) -> str:
    """*text* with its strings blanked, as they may hold brackets and colons."""
    return _STRING.sub(lambda match: f'"{"_" * (len(match[0]) - 2)}"', text)


def _quotations_mended(text: str) -> str:
    def mend(line: str) -> str:
        if '"' not in line:
            line = re.sub(r"(?<=\s)“([^“”]*)”(?=[\s)]|$)", r'"\1"', line)
        if line.count('"') % 2:  # left open after one word
            line = re.sub(r'(:[\w-]+ "[^\s"()]+)(?=\)+(\s|$)|\s+:|\s*$)', r'\1"', line, count=1)
        clock = re.compile(r"(?<=:time )\d{1,2}:\d\d(?=[\s)]|$)")
        return line if '"' in line else clock.sub(r'"\g<0>"', line)

    return "\n".join(map(mend, text.split("\n")))


def _without_prose(text: str) -> str:
    start = _NODE.search(text)
    if start is None or _GRAPH_MATTER.search(text[: start.start()]) or "(" in text[: start.start()]:
        return text
    body = text[start.start() :]
    skeleton = _skeleton(body)
    last = max(match.start() for match in _GRAPH_MATTER.finditer(skeleton))
    end = re.compile(r"\)[\s)]*").search(skeleton, last)
    return body[: end.end()].rstrip() if end else body


def _surplus(text: str) -> int:
    return _skeleton(text).count(")") - _skeleton(text).count("(")


def _with_a_bracket_less(text: str) -> str:
    if (surplus := _surplus(text)) < 1:
        return text
    places = [match.start() for match in re.finditer(r"\)(?!\s*\))", _skeleton(text))]
    trimmed = text[:-surplus] if text.endswith(")" * surplus) else text
    candidates = [text[:at] + text[at + 1 :] for at in places] if surplus == 1 else []
    # With no layout to say otherwise, a whole graph followed by stray brackets is that graph.
    if "\n" not in text and _fits(trimmed):
        return trimmed
    return _only_reading([trimmed, *candidates]) or text


def _with_a_bracket_more(text: str) -> str:
    if (missing := -_surplus(text)) < 1:
        return text
    places = [match.start() for match in re.finditer(r"\s+:", _skeleton(text))]
    candidates = [f"{text[:at]}){text[at:]}" for at in places] if missing == 1 else []
    # Where several are missing, the end is the place only if the layout bears that out.
    closed = [text + ")" * missing] if missing == 1 or "\n" in text else []
    return _only_reading([*closed, *candidates]) or text


def _only_reading(candidates: list[str]) -> str | None:
    if len(candidates) > _MOST_PLACES_FOR_A_BRACKET:
        return None
    fitting = {" ".join(text.split()): text for text in filter(_fits, candidates)}
    return next(iter(fitting.values())) if len(fitting) == 1 else None


def _fits(text: str) -> bool:
    """Whether *text* is one graph, in which each line is indented as its brackets say."""
    depth, indents = 0, {0: -1}
    for number, line in enumerate(_skeleton(text).split("\n")):
        if number and line.lstrip().startswith(":"):
            indent = len(line) - len(line.lstrip())
            outer = max((at for level, at in indents.items() if level < depth), default=-1)
            if indent <= outer or indents.setdefault(depth, indent) != indent:
                return False
        for bracket in re.findall(r"[()]", line):
            depth += 1 if bracket == "(" else -1
            indents.pop(depth + 1, None)
    try:
        read_graph(_variables_parted(text))
    except MalformedGraph:
        return False
    return True


def _variables_parted(text: str) -> str:
    """Two nodes under one variable are two, if they differ and nothing refers to that variable."""
    try:
        read_graph(text)
    except MalformedGraph as error:
        if "is defined twice" not in str(error):
            return text
    else:
        return text
    top = penman.parse(text).node
    definitions, mentioned = defaultdict(list), set()
    for variable, branches in _nodes(top):
        definitions[variable].append(branches)
        mentioned |= {value for role, value in branches if role != "/" and isinstance(value, str)}
    for variable, bodies in definitions.items():
        pairs = [(one, other) for n, one in enumerate(bodies) for other in bodies[:n]]
        may_be_one = any(a == b or (a[:1] == b[:1] and min(len(a), len(b)) == 1) for a, b in pairs)
        if pairs and (variable is None or variable in mentioned or may_be_one):
            return text
    seen: set[str] = set()

    def renamed(node: Any) -> Any:
        variable, branches = node
        name = fresh_variable(variable, seen | definitions.keys()) if variable in seen else variable
        seen.add(name)
        return name, [(r, renamed(v) if isinstance(v, tuple) else v) for r, v in branches]

    return str(penman.format(penman.Tree(renamed(top))))


def _nodes(node: Any) -> Iterator[Any]:
    yield node
    for _, value in node[1]:
        if isinstance(value, tuple):
            yield from _nodes(value)
