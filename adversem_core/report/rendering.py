"""A report as HTML, Markdown and JSON. Whatever a user wrote stays text in each."""

import json
import re
from dataclasses import asdict
from difflib import SequenceMatcher
from itertools import pairwise

from jinja2 import Environment, PackageLoader, StrictUndefined

from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL
from adversem_core.llm.tokens import dollars
from adversem_core.report.content import Report
from adversem_core.report.findings import SMALL_CELL, findings, weakest_attack
from adversem_core.store.manifest import FORMAT_VERSION

# Orange through white to blue, which colour-blind readers tell apart; all are light enough for black text.
_HEAT = (
    (0.0, (224, 112, 40)),
    (0.5, (250, 205, 160)),
    (0.75, (250, 248, 244)),
    (1.0, (130, 182, 222)),
)


def as_json(report: Report) -> str:
    content = {
        "format_version": FORMAT_VERSION,
        **report.run,
        "judges": report.manifest.stages["evaluate"].details["judges"],
        "results": [asdict(result) for result in report.results],
        "overall": [asdict(result) for result in report.overall],
        "generation": [asdict(funnel) for funnel in report.funnels],
        "set_aside": report.set_aside,
        "llm": report.llm_usage,
        "notes": report.notes,
    }
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def as_html(report: Report) -> str:
    return _render("report.html.j2", report, escape_html=True)


def as_markdown(report: Report) -> str:
    return _render("report.md.j2", report, escape_html=False)


def _render(template: str, report: Report, escape_html: bool) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=escape_html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        percent=lambda share: f"{100 * share:.0f}",
        count=lambda number: f"{number:,}",
        heat=heat,
        dollars=lambda amount: "no price" if amount is None else dollars(amount),
        text=markdown_text,
        marked=marked_changes,
    )
    return environment.get_template(template).render(
        report=report,
        findings=list(findings(report)),
        weakest={judge: weakest_attack(report, judge) for judge in report.judges},
        ORIGINAL=ORIGINAL,
        ALL_ATTACKS=ALL_ATTACKS,
        SMALL_CELL=SMALL_CELL,
    )


def heat(accuracy: float) -> str:
    (start, low), (end, high) = next(pair for pair in pairwise(_HEAT) if accuracy <= pair[1][0])
    along = (accuracy - start) / (end - start)
    return "#" + "".join(
        f"{round(a + along * (b - a)):02x}" for a, b in zip(low, high, strict=True)
    )


def markdown_text(text: str) -> str:
    r"""
    >>> print(markdown_text("a|b <i>*c*</i> hedge_keep _d_"))
    a\|b &lt;i&gt;\*c\*&lt;/i&gt; hedge_keep \_d\_
    """
    line = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def marked_changes(text: str, other: str) -> list[tuple[str, bool]]:
    """*text* in pieces, each with whether *other* lacks it.

    >>> marked_changes("It is not red.", "It is red.")
    [('It is ', False), ('not ', True), ('red.', False)]
    """
    pieces, other_pieces = (re.findall(r"[\w'’]+\s*|[^\w'’]\s*", each) for each in (text, other))
    old, new = ([piece.strip().casefold() for piece in each] for each in (other_pieces, pieces))
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [("".join(pieces[j:k]), tag != "equal") for tag, _, _, j, k in opcodes if k > j]
