"""Mending a model-written graph, where only one reading of it is possible."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, islice, starmap
from typing import Any

import penman

from adversem_core.amr.graphs import Amr, fresh_variable
from adversem_core.amr.well_formed import (
    MalformedGraph,
    read_graph,
    skeleton_of,
    without_comments,
)

_FENCE = re.compile(r"^[ \t]*```(?:[\w-]+(?=[ \t\r]*$))?|```(?=[ \t\r]*$)", re.MULTILINE)
_NODE = re.compile(r"\(\s*[\w-]+\s*/")
_ROLE = re.compile(r"(?<![^\s)\"]):\w")
_GRAPH_MATTER = re.compile(rf"{_NODE.pattern}|{_ROLE.pattern}")
#: A negation, a number or a name's part, as against a node or a variable.
_CONSTANT = r":[\w-]+\s+(?![a-z]\d*\b)[^\s(]"
_MOST_CHARACTERS = 20_000
#: In all the readings that are tried for one bracket.
_MOST_CHARACTERS_TRIED = 400_000
_MOST_NAMESAKES = 20


def repaired_graph(text: str) -> tuple[Amr, list[str]]:
    """The graph in a model's reply, and what had to be mended. Raises `MalformedGraph`.

    >>> graph, mends = repaired_graph("```\\n(w / win-01 :ARG0 (b / boy)) :time (n / now))\\n```")
    >>> print(graph.line, mends)
    (w / win-01 :ARG0 (b / boy) :time (n / now)) ['a bracket was removed']
    """
    if len(text) > _MOST_CHARACTERS:
        raise MalformedGraph(f"the graph is longer than {_MOST_CHARACTERS:,} characters")
    body, mends = without_comments(_FENCE.sub("", text)).strip(" \t\r\n`"), []
    with suppress(MalformedGraph):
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


def _quotations_mended(text: str) -> str:
    def mend(line: str) -> str:
        if skeleton_of(line).count('"') % 2:  # left open after one word
            line = re.sub(r'(:[\w-]+ "[^\s"()]++)(?=\)++(\s|$)|\s++:|\s*$)', r'\1"', line, count=1)
        wrong = r'(?<=\s)“([^“”"\\]*)”(?=[\s)]|$)|(?<=:time )(\d{1,2}:\d\d)(?=[\s)]|$)'
        for match in reversed(list(re.finditer(wrong, skeleton_of(line)))):
            line = f'{line[: match.start()]}"{match[1] or match[2] or ""}"{line[match.end() :]}'
        return line

    mended = "\n".join(map(mend, text.split("\n")))
    # A bracket may be part of the name: if one is then left over, or the reply stops at it.
    is_unclear = _surplus(mended) or re.search(r'"[^\s"()]++\)$', skeleton_of(text))
    return text if is_unclear else mended


def _without_prose(text: str) -> str:
    if (start := _NODE.search(text)) is None:
        return text
    before, body = text[: start.start()], text[start.start() :]
    skeleton = skeleton_of(body)
    last = max(match.start() for match in _GRAPH_MATTER.finditer(skeleton))
    end = re.compile(r"\)[\s)]*").search(skeleton, last)
    graph, after = (body[: end.end()].rstrip(), body[end.end() :]) if end else (body, "")
    # What is left out must be no piece of the graph, as "(girl))" or a lone "-" would be.
    is_prose_before = not re.search(r"\(|:\w|\s/\s", before)
    is_prose_after = not re.match(r'-$|-?\d|[(":]', after) and _surplus(after) == 0
    return graph if is_prose_before and is_prose_after else text


def _surplus(text: str) -> int:
    skeleton = skeleton_of(text)
    return skeleton.count(")") - skeleton.count("(")


def _with_a_bracket_less(text: str) -> str:
    if (surplus := _surplus(text)) < 1:
        return text
    skeleton = skeleton_of(text)
    trimmed = text[:-surplus] if text.endswith(")" * surplus) else text
    # A whole graph followed by stray brackets is that graph, unless the layout says otherwise or
    # a negation or a number might belong to the node before it.
    is_plain = not re.search(rf"\)[ \t]*{_CONSTANT}", skeleton)
    if is_plain and ("\n" not in text or surplus > 1) and _fits(trimmed):
        return trimmed
    if surplus > 1:
        return text
    places = [match.start() for match in re.finditer(r"\)(?!\s*\))", skeleton)]
    return _only_reading(text, places, lambda at: text[:at] + text[at + 1 :])


def _with_a_bracket_more(text: str) -> str:
    # A cut that the server reports never gets here. Without a last bracket, there may be another.
    if (missing := -_surplus(text)) < 1 or not text.endswith(")"):
        return text
    skeleton = skeleton_of(text)
    if missing > 1:  # the end is their place only if the layout bears that out
        is_laid_out = "\n" in text and not re.search(r"\)[ \t]*:", skeleton)
        return text + ")" * missing if is_laid_out and _fits(text + ")" * missing) else text
    places = [*(match.start() for match in re.finditer(r"(?<!\s)\s+:", skeleton)), len(text)]
    return _only_reading(text, places, lambda at: f"{text[:at]}){text[at:]}")


def _only_reading(text: str, places: list[int], mended_at: Callable[[int], str]) -> str:
    """*text* mended at the one place where that fits; as it is, if there are none or several."""
    if len(places) * len(text) > _MOST_CHARACTERS_TRIED:
        return text
    fitting = list(islice(filter(_fits, map(mended_at, places)), 2))
    return fitting[0] if len(fitting) == 1 else text


def _fits(text: str) -> bool:
    """Whether *text* is one graph, in which each line is indented as its brackets say."""
    depth, indents = 0, {0: -1}
    for number, line in enumerate(skeleton_of(text).split("\n")):
        if number and line.lstrip().startswith(":"):
            indent = len(line) - len(line.lstrip())
            outer = max((at for level, at in indents.items() if level < depth), default=-1)
            if indent <= outer or indents.setdefault(depth, indent) != indent:
                return False
        for bracket in re.findall(r"[()]", line):
            depth += 1 if bracket == "(" else -1
            indents.pop(depth + 1, None)
    return not _fault_in(text) or not _fault_in(_variables_parted(text))


def _fault_in(text: str) -> str:
    try:
        read_graph(text)
    except MalformedGraph as error:
        return str(error)
    return ""


def _variables_parted(text: str) -> str:
    """Two nodes under one variable are two, if they differ and nothing refers to that variable."""
    if "is defined twice" not in _fault_in(text):
        return text
    top = penman.parse(text).node
    definitions, mentioned = defaultdict(list), set()
    for variable, branches in _nodes(top):
        definitions[variable].append(branches)
        mentioned |= {value for role, value in branches if role != "/" and isinstance(value, str)}
    for variable, bodies in definitions.items():
        is_unclear = variable is None or variable in mentioned or len(bodies) > _MOST_NAMESAKES
        if len(bodies) > 1 and (is_unclear or not all(starmap(_differ, combinations(bodies, 2)))):
            return text
    seen: set[str] = set()

    def renamed(node: Any) -> Any:
        variable, branches = node
        name = fresh_variable(variable, seen | definitions.keys()) if variable in seen else variable
        seen.add(name)
        return name, [(r, renamed(v) if isinstance(v, tuple) else v) for r, v in branches]

    return str(penman.format(penman.Tree(renamed(top))))


def _differ(one: list[Any], other: list[Any]) -> bool:
    """In their concept or in what fills a role. More said of the same concept is no difference."""
    ours, theirs = dict(one), dict(other)
    return any(ours[role] != theirs[role] for role in ours.keys() & theirs.keys())


def _nodes(node: Any) -> Iterator[Any]:
    yield node
    for _, value in node[1]:
        if isinstance(value, tuple):
            yield from _nodes(value)
