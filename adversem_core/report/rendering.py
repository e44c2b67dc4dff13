"""Rendering reports and cards from Jinja templates. Text that a user wrote is always escaped."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.report.charts import build_scatter, read_loss_curves, to_heat_colour
from adversem_core.report.failures import list_filter_choices, render_failures
from adversem_core.report.layout import Layout
from adversem_core.report.saliency import METHOD_NAMES
from adversem_core.report.tables import BASIS_NAMES, format_percent, shorten_text
from adversem_core.report.training import describe_examples
from adversem_core.report.worst_case import ERRORS
from adversem_core.text.formatting import escape_markdown, format_count

MAX_PAGE_BYTES = 9_000_000

_FAILURE_DATA_TAG = '<script type="application/json" id="failure-data">'


def render_html(layout: Layout, exports: Mapping[str, str]) -> bytes:
    """Return the report as one page under `MAX_PAGE_BYTES`. Failures fill the room that tables leave."""
    page = _render_page(layout, exports, is_brief=False)
    if len(page) > MAX_PAGE_BYTES / 2:  # only with dozens of judges
        page = _render_page(layout, {}, is_brief=True)
    failures = render_failures(layout.report, MAX_PAGE_BYTES - len(page) - 100)
    return page.replace(_FAILURE_DATA_TAG.encode(), (_FAILURE_DATA_TAG + failures).encode())


def _render_page(layout: Layout, exports: Mapping[str, str], is_brief: bool) -> bytes:
    script = (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")
    page = load_report_template("report.html.j2", escape_html=True).render(
        layout=layout,
        report=layout.report,
        is_brief=is_brief,
        downloads={name: _to_base64(text.encode()) for name, text in exports.items()},
        choices=list_filter_choices(layout.report),
        script=script,
        script_hash=_to_base64(hashlib.sha256(script.encode()).digest()),
    )
    return page.encode()


def render_markdown(layout: Layout) -> str:
    """Return the report's findings, notes and main tables as Markdown."""
    return load_report_template("report.md.j2", escape_html=False).render(
        layout=layout, report=layout.report
    )


def load_report_template(name: str, escape_html: bool, package: str = __package__) -> Template:
    """Load a template of *package*, which may use the report's own templates and filters."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=escape_html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        examples=describe_examples,
        count=lambda number: f"{number:,}",
        counted=format_count,
        curves=read_loss_curves,
        heat=to_heat_colour,
        percent=format_percent,
        scatter=build_scatter,
        shortened=shorten_text,
        text=escape_markdown,
    )
    environment.globals.update(
        BASIS_NAMES=BASIS_NAMES, ERRORS=ERRORS, METHOD_NAMES=METHOD_NAMES, ORIGINAL=ORIGINAL
    )
    return environment.get_template(name)


def _to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def load_markdown_templates(package: str) -> Environment:
    """Return the environment for *package*'s Markdown cards, whose `text` filter escapes a value."""
    environment = Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = lambda value: escape_markdown(str(value))
    return environment
