"""Fuzz the repair of model-written graphs with slips whose meant graph is known, and with noise.

A slip must give the meant graph or be refused. Noise must give a sound graph or be refused. Two
faults look just like a slip in the last brackets, which is repaired, so are not held to the meant graph:
a cut right after a bracket, and a stray bracket that leaves a whole graph on one line.

    python benchmarks/fuzzing/graphs.py --seconds 180 --seed 1
"""

import re
from collections import Counter
from itertools import count

import penman
from campaign import fuzz, spoilt

from adversem_core.amr.graphs import MalformedGraph, mask_strings, read_graph
from adversem_core.amr.repair import repair_graph
from adversem_core.llm.prompt_templates import Prompts

_EXAMPLES = [each.content for each in Prompts(None)["parse"].messages if each.role == "assistant"]
_NAMES = ("Rome", "New York", "(500)", "a)", ":-)", "#1", "``Up''", "```", "“Ike”", '7\\"', "x / y")
_CONSTANTS = (
    *[(":polarity", "-")] * 6,
    *((":quant", number) for number in ("7", "1974", "-3", "2.5", '"12:30"')),
    *((":op1", f'"{name}"') for name in _NAMES),
)
_FENCES = ("```\n{}\n```", "```amr\n{}\n```", "```{}```", "`{}`", "# ::snt It (is).\n{}", "{}\n")
_PROSE = ("Here is the graph:\n{}", "AMR: {}", "{}\n\nIt says (roughly) that.", "{}.", "**{}**")
_MARKS = ("(", ")", '"', "“", "”", ":", "/", " ", "\n", "\\", "#", "~", "`", "-", "a", "\x0b", "()")


def _node(random, numbers, depth):
    concept = random.choice(("win-01", "boy", "name", "and"))
    variable, branches = f"{concept[0]}{next(numbers)}", random.sample(_CONSTANTS, 2)
    branches = list(dict(branches[: random.randrange(3)]).items())
    for role in random.sample((":ARG0", ":ARG1-of", ":mod"), random.randrange(depth + 1)):
        branches.append((role, _node(random, numbers, depth - 1)))
    return variable, [("/", concept), *random.sample(branches, len(branches))]


def written(random):
    """A sound graph, on one line or laid out in one of the usual ways."""
    is_example = random.random() < 0.2
    top = penman.parse(random.choice(_EXAMPLES)).node if is_example else _node(random, count(), 3)
    indent, compact = random.choice((None, -1, 2, 4)), random.random() < 0.3
    return penman.format(penman.Tree(top), indent=indent, compact=compact)


def dressed(text, random):
    return random.choice(random.choice((["{}"], _FENCES, _PROSE))).format(text)


def replaced(text, pattern, new, random):
    """*text* with one match of *pattern*, outside any string, made *new*."""
    matches = list(re.finditer(pattern, mask_strings(text)))
    start, end = random.choice(matches).span() if matches else (0, 0)
    return text[:start] + new + text[end:]


def compared(reply, meant):
    try:
        graph = repair_graph(reply)[0]
    except MalformedGraph:
        return "refused"
    ours, theirs = Counter(graph.facts), Counter(read_graph(meant).facts)
    assert ours == theirs, (
        f"another graph; {[*(ours - theirs)]} for {[*(theirs - ours)]}: {reply!r}"
    )
    return "read"


def wrapped(value, text, random):
    meant = written(random)
    reply = dressed(meant, random)
    assert compared(reply, meant) == "read", f"refused; {reply!r}"
    return "read"


def bracket(value, text, random):
    reply = meant = written(random)
    slip = random.choice(
        ((r"\)", ""), (r"\(", ""), (r"(?=\))|(?<=\S)(?=\s+:)", ")"), (r"\(", "(("))
    )
    for _ in range(random.choice((1, 1, 2))):
        reply = replaced(reply, *slip, random)
    if "\n" not in reply and len(reply) > len(meant) and _is_whole(reply[: len(meant)]):
        return "like a slip at the end"
    return compared(dressed(reply, random), meant)


def _is_whole(text):
    try:
        return bool(read_graph(text))
    except MalformedGraph:
        return False


def quotation(value, text, random):
    meant = written(random)
    return compared(dressed(replaced(meant, '"', "", random), random), meant)


def cut_off(value, text, random):
    meant = written(random)
    reply = dressed(meant, random)
    reply = reply[: random.randrange(len(reply))]
    return "like a slip at the end" if reply.rstrip().endswith(")") else compared(reply, meant)


def noise(value, text, random):
    reply = dressed(written(random), random)
    for _ in range(random.randrange(4)):
        reply = replaced(reply, r"(?s).|\b|\w+", random.choice((*_MARKS, "", text)), random)
    if random.random() < 0.5:
        reply = spoilt(reply.encode(errors="replace"), random).decode(errors="replace")
    try:
        graph = repair_graph(reply)[0]
    except MalformedGraph:
        return "refused"
    again = read_graph(graph.text)
    assert set(again.facts) == set(graph.facts), f"changed when written; {reply!r}"
    return "read"


if __name__ == "__main__":
    fuzz(__doc__, {each.__name__: each for each in (wrapped, bracket, quotation, cut_off, noise)})
