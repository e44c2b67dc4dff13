"""A summary as Markdown and as a table, for an orchestrator to show. Both are stored there."""

from typing import Any
from urllib.parse import quote

from adversem_core.notify import wording
from adversem_core.notify.summary import Summary
from adversem_core.text.escaping import markdown_text


def as_markdown(summary: Summary, link: str | None) -> str:
    paragraphs = [
        f"## {markdown_text(wording.headline(summary))}",
        # A name that opened a line could start a list.
        *(f"Judge {markdown_text(each)}" for each in wording.about_judges(summary)),
        markdown_text(wording.about_method(summary)),
        *(f"> {markdown_text(wording.about_example(each))}" for each in summary.examples),
        f"[Open the report]({quote(link, safe=':/%[]')})"
        if link
        else markdown_text(f"The report is in {summary.run}"),
    ]
    return "\n\n".join(paragraphs) + "\n"


def as_table(summary: Summary) -> list[dict[str, Any]]:
    """A row for each judge, attack and basis. Prefect reads the text of a cell as Markdown."""
    comparison = summary.change.comparison
    changes = {
        (judge.judge, change.attack, comparison.basis): change
        for judge in (comparison.judges if comparison else ())
        for change in judge.changes
        if comparison and change.part is summary.part
    }
    rows = []
    for result in summary.results:
        change, rate = changes.get((result.judge, result.attack, result.basis)), result.answered
        rows.append(
            {
                "judge": markdown_text(result.judge),
                "attack": markdown_text(result.attack),
                "basis": result.basis,
                "n": result.n,
                "unanswered": result.unanswered,
                "accuracy": rate and round(rate.share, 3),
                "low": rate and round(rate.low, 3),
                "high": rate and round(rate.high, 3),
                "change": round(change.difference, 3) if change else None,
                "verdict": change.verdict if change else None,
            }
        )
    return rows
