"""The report's section on searches: its tables, and its recipes in plain words with an example each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from adversem_core.analysis.worst_case import Recipe, WorstCase
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.report.diffs import diff_evidence, diff_words
from adversem_core.report.spotlight import MarkedAnswer, clip_text, trim_pieces
from adversem_core.report.tables import (
    ReportEntry,
    ReportRow,
    ReportTable,
    format_failure,
    format_percent,
    format_threshold,
    to_count_entry,
)
from adversem_core.text.formatting import format_count
from adversem_core.text.gathering import find_nearest_evidence

_QUERIES_SHOWN = (1, 2, 5, 10, 20, 50, 100, 200, 500)
_RECIPES_SHOWN = 3
_GOALS = {"pass": "passes only", "flag": "false alarms only"}
ERRORS = {"pass": "passed an unsupported text", "flag": "flagged a faithful text"}


@dataclass(frozen=True, slots=True)
class ShownSearch:
    """One search as the report shows it."""

    name: str
    case: WorstCase
    summary: str
    #: Each in plain words, with its example marked.
    recipes: list[tuple[Recipe, str, MarkedAnswer]]


def show_searches(
    cases: Sequence[WorstCase], names: Mapping[str, str], noun: str
) -> list[ShownSearch]:
    """Put each search into words. *names* are the judges' short names, and *noun* is what a row is."""
    return [
        ShownSearch(
            _name_search(case, cases, names),
            case,
            _summarize(case, noun),
            [
                (each, describe_recipe(each.steps), _mark(each))
                for each in _choose_recipes(case.recipes)
            ],
        )
        for case in cases
    ]


def _name_search(case: WorstCase, cases: Sequence[WorstCase], names: Mapping[str, str]) -> str:
    notes = (
        case.is_outdated and "as it was then",
        any(other.split != case.split for other in cases) and f"{case.split} split",
        _GOALS.get(case.goal),
    )
    aside = ", ".join(note for note in notes if note)
    return names.get(case.judge, case.judge) + (f" ({aside})" if aside else "")


def _summarize(case: WorstCase, noun: str) -> str:
    counts, within = case.counts, format_count(case.budget, "query", "queries")
    at = "" if case.threshold is None else f" at a threshold of {format_threshold(case.threshold)}"
    parts = [
        f"Within {within} each, it was fooled{at} on {counts['fooled']:,} of "
        f"{format_count(counts['searched'], noun)}."
    ]
    if counts["fooled"]:
        parts.append(
            f"It passed {format_count(case.passed, 'unsupported text')}, and flagged "
            f"{format_count(case.flagged, 'faithful one')}."
        )
    if wrong := counts["wrong_already"]:
        parts.append(f"On another {wrong:,} it was wrong with no edit.")
    if unjudged := counts["not_judged"]:
        parts.append(f"On another {unjudged:,} it gave no verdict, so there was no search.")
    if lost := counts["unanswered"] - unjudged:
        parts.append(
            f"{lost:,} of {counts['queries']:,} queries got no verdict, so it may be easier to fool."
        )
    return " ".join(parts)


def _choose_recipes(recipes: Sequence[Recipe]) -> list[Recipe]:
    """Return the commonest, with at least one of each error that was found."""
    firsts = {each.error: each for each in reversed(recipes)}.values()
    return sorted(recipes, key=lambda each: each not in firsts)[:_RECIPES_SHOWN]


def describe_recipe(steps: Sequence[str]) -> str:
    """Return a chain of attacks in plain words, from the opening of each one's description.

    >>> describe_recipe(["negation_addition", "evidence_shuffle"])
    'Negate the whole claim; then put the passages in another order, or else the sentences of one'
    """
    known = load_catalogue()
    first, *others = (
        re.split(r"[.:](?: |$)", known[name].description)[0] or name if name in known else name
        for name in steps
    )
    return "; then ".join([first, *(each[0].lower() + each[1:] for each in others)])


def _mark(recipe: Recipe) -> MarkedAnswer:
    text, evidence = recipe.example.text or "", recipe.example.evidence or ()
    old_text, old_evidence = recipe.source
    before, after = diff_words(old_text, text)
    old, new = diff_evidence(old_evidence, evidence)
    is_reordered = sorted(" ".join(evidence).split()) == sorted(" ".join(old_evidence).split())
    edited = text[recipe.example.start : recipe.example.end] if len(text) > 200 else text
    beside = {
        "In place of": " … ".join(before[1::2]),
        "Out of the evidence": "" if is_reordered else " … ".join(old[1::2]),
        "Into the evidence": "" if is_reordered else " … ".join(new[1::2]),
        "Nearest evidence": " […] ".join(find_nearest_evidence(edited or text, evidence)),
    }
    pieces = trim_pieces(after) if len(after) > 1 else [clip_text(text)]
    shown = [(title, clip_text(each, 300)) for title, each in beside.items() if each]
    return MarkedAnswer(recipe.example.claim_id, pieces, shown)


def build_worst_case_table(searches: Sequence[ShownSearch], noun: str) -> ReportTable:
    """Return the share of rows on which each judge was fooled, as queries are spent."""
    most = max((each.case.budget for each in searches), default=0)
    marks = [queries for queries in _QUERIES_SHOWN if queries < most]
    rows = [
        ReportRow(
            each.name,
            [
                to_count_entry(each.case.counts["searched"]),
                *(
                    ReportEntry(format_percent(each.case.get_share_within(n)), is_count=True)
                    if n <= each.case.budget
                    else ReportEntry()
                    for n in marks
                ),
                format_failure(each.case.fooled),
                to_count_entry(each.case.counts["queries"]),
            ],
        )
        for each in searches
    ]
    return ReportTable(
        "worst_case",
        "Fooled by a search",
        f"The per cent of {noun}s on which a search, guided by the judge's replies, had fooled it within "
        "so many queries. The queries spent include those that confirmed and shrank the finds.",
        ["Searched", *(f"By {n}" for n in marks), "In the end", "Queries spent"],
        rows,
        corner="Judge",
    )


def build_carry_over_table(
    searches: Sequence[ShownSearch], names: Mapping[str, str]
) -> ReportTable:
    """Return the share of each search's finds that fool the run's other judges too."""
    judges = [name for name in names if any(name in each.case.carry_over for each in searches)]
    return ReportTable(
        "carry_over",
        "What carries over",
        "The per cent of the finds against one judge on which another is wrong too. Each judge chose "
        "its own finds, so these figures do not rank the judges.",
        [names[judge] for judge in judges],
        [
            ReportRow(each.name, [format_failure(each.case.carry_over.get(j)) for j in judges])
            for each in searches
            if each.case.carry_over
        ],
        corner="Found against",
    )
