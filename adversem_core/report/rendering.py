"""A report as HTML and Markdown. Whatever a user wrote stays text in each."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.report.charts import heat, scatter
from adversem_core.report.curves import curves_of
from adversem_core.report.failures import failures_as_json, filter_choices
from adversem_core.report.layout import Layout
from adversem_core.report.shading import METHOD_NAMES
from adversem_core.report.tables import BASIS_NAMES, percent, shortened
from adversem_core.text.counting import counted
from adversem_core.text.escaping import markdown_text

MOST_PAGE_BYTES = 9_000_000

_FAILURES_GO_HERE = '<script type="application/json" id="failure-data">'


def as_html(layout: Layout, exports: Mapping[str, str]) -> bytes:
    """One page under `MOST_PAGE_BYTES`: its failures fill what room the tables leave."""
    page = _page(layout, exports, is_brief=False)
    if len(page) > MOST_PAGE_BYTES / 2:  # it takes dozens of judges
        page = _page(layout, {}, is_brief=True)
    failures = failures_as_json(layout.report, MOST_PAGE_BYTES - len(page) - 100)
    return page.replace(_FAILURES_GO_HERE.encode(), (_FAILURES_GO_HERE + failures).encode())


def _page(layout: Layout, exports: Mapping[str, str], is_brief: bool) -> bytes:
    script = (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")
    page = template("report.html.j2", escape_html=True).render(
        layout=layout,
        report=layout.report,
        is_brief=is_brief,
        downloads={name: _base64(text.encode()) for name, text in exports.items()},
        choices=filter_choices(layout.report),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    return page.encode()


def as_markdown(layout: Layout) -> str:
    return template("report.md.j2", escape_html=False).render(layout=layout, report=layout.report)


def template(name: str, escape_html: bool, package: str = __package__) -> Template:
    """One of *package*'s, which may draw on the report's own."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=escape_html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        count=lambda number: f"{number:,}",
        counted=counted,
        curves=curves_of,
        heat=heat,
        percent=percent,
        scatter=scatter,
        shortened=shortened,
        text=markdown_text,
    )
    environment.globals.update(
        BASIS_NAMES=BASIS_NAMES,
        METHOD_NAMES=METHOD_NAMES,
        ORIGINAL=ORIGINAL,
    )
    return environment.get_template(name)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
