"""Repair malformed PENMAN from a model, where only one reading of it is possible."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, islice, starmap
from typing import Any

import penman

from adversem_core.amr.graphs import (
    Amr,
    MalformedGraph,
    choose_variable,
    mask_strings,
    read_graph,
    strip_comments,
)

_FENCE = re.compile(r"^[ \t]*```(?:[\w-]+(?=[ \t\r]*$))?|```(?=[ \t\r]*$)", re.MULTILINE)
_NODE = re.compile(r"\(\s*[\w-]+\s*/")
_ROLE = re.compile(r"(?<![^\s)\"]):\w")
_GRAPH_MATTER = re.compile(rf"{_NODE.pattern}|{_ROLE.pattern}")
#: A negation, a number or a name's part, as opposed to a node or a variable.
_CONSTANT = r":[\w-]+\s+(?![a-z]\d*\b)[^\s(]"
_MAX_CHARACTERS = 20_000
#: The total length of the candidates that are tried for one bracket.
_MAX_CHARACTERS_TRIED = 400_000
_MAX_DUPLICATES = 20


def repair_graph(text: str) -> tuple[Amr, list[str]]:
    """Return the graph in a model's reply and the repairs made, or raise `MalformedGraph`.

    >>> graph, repairs = repair_graph("```\\n(w / win-01 :ARG0 (b / boy)) :time (n / now))\\n```")
    >>> print(graph.line, repairs)
    (w / win-01 :ARG0 (b / boy) :time (n / now)) ['a bracket was removed']
    """
    if len(text) > _MAX_CHARACTERS:
        raise MalformedGraph(f"the graph is longer than {_MAX_CHARACTERS:,} characters")
    body, repairs = strip_comments(_FENCE.sub("", text)).strip(" \t\r\n`"), []
    with suppress(MalformedGraph):
        return read_graph(body), []
    for fix, description in (
        (_fix_quotations, "a quotation was mended"),
        (_strip_prose, "words around the graph were left out"),
        (_remove_bracket, "a bracket was removed"),
        (_add_bracket, "a bracket was added"),
        (_rename_duplicates, "a variable that named two nodes was renamed"),
    ):
        if (fixed := fix(body)) != body:
            body = fixed
            repairs.append(description)
    return read_graph(body), repairs


def _fix_quotations(text: str) -> str:
    def fix(line: str) -> str:
        if mask_strings(line).count('"') % 2:  # left open after one word
            line = re.sub(r'(:[\w-]+ "[^\s"()]++)(?=\)++(\s|$)|\s++:|\s*$)', r'\1"', line, count=1)
        wrong = r'(?<=\s)“([^“”"\\]*)”(?=[\s)]|$)|(?<=:time )(\d{1,2}:\d\d)(?=[\s)]|$)'
        for match in reversed(list(re.finditer(wrong, mask_strings(line)))):
            line = f'{line[: match.start()]}"{match[1] or match[2] or ""}"{line[match.end() :]}'
        return line

    fixed = "\n".join(map(fix, text.split("\n")))
    # A bracket may be part of the name: if one is then left over, or the reply stops at it.
    is_unclear = _count_extra_brackets(fixed) or re.search(r'"[^\s"()]++\)$', mask_strings(text))
    return text if is_unclear else fixed


def _strip_prose(text: str) -> str:
    if (start := _NODE.search(text)) is None:
        return text
    before, body = text[: start.start()], text[start.start() :]
    skeleton = mask_strings(body)
    last = max(match.start() for match in _GRAPH_MATTER.finditer(skeleton))
    end = re.compile(r"\)[\s)]*").search(skeleton, last)
    graph, after = (body[: end.end()].rstrip(), body[end.end() :]) if end else (body, "")
    # What is left out must be no piece of the graph, as "(girl))" or a lone "-" would be.
    is_prose_before = not re.search(r"\(|:\w|\s/\s", before)
    is_prose_after = not re.match(r'-$|-?\d|[(":]', after) and _count_extra_brackets(after) == 0
    return graph if is_prose_before and is_prose_after else text


def _count_extra_brackets(text: str) -> int:
    skeleton = mask_strings(text)
    return skeleton.count(")") - skeleton.count("(")


def _remove_bracket(text: str) -> str:
    if (surplus := _count_extra_brackets(text)) < 1:
        return text
    skeleton = mask_strings(text)
    trimmed = text[:-surplus] if text.endswith(")" * surplus) else text
    # A whole graph followed by stray brackets is that graph, unless the layout says otherwise or
    # a negation or a number might belong to the node before it.
    is_plain = not re.search(rf"\)[ \t]*{_CONSTANT}", skeleton)
    if is_plain and ("\n" not in text or surplus > 1) and _is_plausible(trimmed):
        return trimmed
    if surplus > 1:
        return text
    places = [match.start() for match in re.finditer(r"\)(?!\s*\))", skeleton)]
    return _fix_if_unambiguous(text, places, lambda at: text[:at] + text[at + 1 :])


def _add_bracket(text: str) -> str:
    # A text that does not end in a bracket may be truncated, though the server did not report it.
    if (missing := -_count_extra_brackets(text)) < 1 or not text.endswith(")"):
        return text
    skeleton = mask_strings(text)
    if missing > 1:  # the end is their place only if the layout bears that out
        is_laid_out = "\n" in text and not re.search(r"\)[ \t]*:", skeleton)
        return text + ")" * missing if is_laid_out and _is_plausible(text + ")" * missing) else text
    places = [*(match.start() for match in re.finditer(r"(?<!\s)\s+:", skeleton)), len(text)]
    return _fix_if_unambiguous(text, places, lambda at: f"{text[:at]}){text[at:]}")


def _fix_if_unambiguous(text: str, places: list[int], fix_at: Callable[[int], str]) -> str:
    """Apply the fix if exactly one of *places* gives a plausible graph; else return *text*."""
    if len(places) * len(text) > _MAX_CHARACTERS_TRIED:
        return text
    fitting = list(islice(filter(_is_plausible, map(fix_at, places)), 2))
    return fitting[0] if len(fitting) == 1 else text


def _is_plausible(text: str) -> bool:
    """Return whether *text* is one graph, in which each line is indented as its brackets say."""
    depth, indents = 0, {0: -1}
    for number, line in enumerate(mask_strings(text).split("\n")):
        if number and line.lstrip().startswith(":"):
            indent = len(line) - len(line.lstrip())
            outer = max((at for level, at in indents.items() if level < depth), default=-1)
            if indent <= outer or indents.setdefault(depth, indent) != indent:
                return False
        for bracket in re.findall(r"[()]", line):
            depth += 1 if bracket == "(" else -1
            indents.pop(depth + 1, None)
    return not _find_error(text) or not _find_error(_rename_duplicates(text))


def _find_error(text: str) -> str:
    try:
        read_graph(text)
    except MalformedGraph as error:
        return str(error)
    return ""


def _rename_duplicates(text: str) -> str:
    """Give two nodes that share a variable one each, if they differ and nothing refers to it."""
    if "is defined twice" not in _find_error(text):
        return text
    top = penman.parse(text).node
    definitions, mentioned = defaultdict(list), set()
    for variable, branches in _walk_nodes(top):
        definitions[variable].append(branches)
        mentioned |= {value for role, value in branches if role != "/" and isinstance(value, str)}
    for variable, bodies in definitions.items():
        is_unclear = variable is None or variable in mentioned or len(bodies) > _MAX_DUPLICATES
        if len(bodies) > 1 and (
            is_unclear or not all(starmap(_is_different, combinations(bodies, 2)))
        ):
            return text
    seen: set[str] = set()

    def rename(node: Any) -> Any:
        variable, branches = node
        name = (
            choose_variable(variable, seen | definitions.keys()) if variable in seen else variable
        )
        seen.add(name)
        return name, [(r, rename(v) if isinstance(v, tuple) else v) for r, v in branches]

    return str(penman.format(penman.Tree(rename(top))))


def _is_different(one: list[Any], other: list[Any]) -> bool:
    """Return whether two nodes conflict in concept or in a role. Extra roles are no conflict."""
    ours, theirs = dict(one), dict(other)
    return any(ours[role] != theirs[role] for role in ours.keys() & theirs.keys())


def _walk_nodes(node: Any) -> Iterator[Any]:
    yield node
    for _, value in node[1]:
        if isinstance(value, tuple):
            yield from _walk_nodes(value)
