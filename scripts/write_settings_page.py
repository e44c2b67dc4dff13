"""Write the tables of docs/settings.md from the settings' docstrings and the command's flags.

python scripts/write_settings_page.py            # rewrite the text between the page's markers
python scripts/write_settings_page.py --check    # change nothing, and fail if the page is stale
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from adversem_cli.main import app
from adversem_core import Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
START = "<!-- From here, scripts/write_settings_page.py writes the page. -->\n"
END = "<!-- End of what it writes. -->\n"

EVERYDAY = (
    "evaluate.judges",
    "evaluate.per_attack",
    "evaluate.split",
    "evaluate.threshold",
    "ingest.columns",
    "ingest.labels",
    "generate.attacks",
    "generate.backend",
    "train.enabled",
    "train.base_model",
    "train.steps",
    "llm.model",
    "llm.max_cost",
    "limit",
    "seed",
    "replace",
)

#: The pages that explain each section.
SEE_ALSO = {
    "ingest": "[Datasets](datasets.md)",
    "generate": "[Attacks](attacks.md) and [How labels are decided](labels.md)",
    "train": "[Training](training.md) and [Semantic roles](experiments.md#semantic-roles)",
    "evaluate": "[Judges](judges.md)",
    "search": "[Searching](search.md)",
    "report": "[The report](report.md)",
    "post": "[Posts](service.md#posts)",
    "llm": "[Generate with an LLM](guides/llm.md) and [Providers](#providers)",
    "scrape": "[Scraping](datasets.md#scraping)",
    "roles": "[Semantic roles](experiments.md#semantic-roles)",
    "harden": "[Hardening a prompt](judges.md#hardening-a-prompt)",
    "dask": "[Dask](operations.md#dask)",
}

#: Between them, these commands have every flag that stands for a setting.
COMMANDS = ("run", "search", "harden", "roles")

#: Any other flag belongs to the first setting of its name: `--per-attack` to `evaluate.per_attack`.
IRREGULAR_FLAGS = {
    "ingest.columns": "--claim-column --evidence-column --question-column --label-column "
    "--id-column --split-column",
    "train.enabled": "--train --no-train",
    "evaluate.judges": "--judge",
    "evaluate.first_check": "--no-first-check",
    "evaluate.timeout": "--judge-timeout",
    "evaluate.split": "--split",
    "evaluate.threshold": "--threshold",
    "generate.attacks": "--attacks",
    "search.judges": "--judge",
    "search.split": "--split",
    "search.threshold": "--threshold",
    "search.attacks": "--attacks",
    "post.enabled": "--no-post",
    "llm.confirmed": "--yes",
    "llm.cache": "--cache",
    "llm.delivery": "--batch --offline --replay",
    "llm.offline_folder": "--offline",
    "roles.model": "--role-model",
    "harden.sizes": "--examples",
    "harden.per_attack": "--dev-per-attack",
    "harden.replies": "--reply",
    "dask.workers": "--dask",
    "dask.scheduler": "--dask",
}


def list_fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield each setting under *model* with its dotted name."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from list_fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def match_flags(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the flags of each of the settings *names* that has any."""
    arguments = (each for name in COMMANDS for each in app[name].assemble_argument_collection())
    known = {flag for argument in arguments for flag in argument.names}
    flags = {name: listed.split() for name, listed in IRREGULAR_FLAGS.items()}
    taken = {flag for listed in flags.values() for flag in listed}
    if unknown := taken - known:
        sys.exit(f"IRREGULAR_FLAGS names flags that the command lacks: {sorted(unknown)}")
    for name in names:
        flag = "--" + name.rpartition(".")[2].replace("_", "-")
        if name not in flags and flag in known - taken:
            flags[name] = [flag]
            taken.add(flag)
    return flags


def list_choices(annotation: Any) -> list[str]:
    """Return the words that a setting takes, if it takes only those."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    inner = [each for each in get_args(annotation) if each not in (type(None), ...)]
    return list_choices(inner[0]) if len(inner) == 1 else []


def format_code(values: Iterable[object]) -> str:
    """Join *values* with commas, each as code."""
    return ", ".join(f"`{value}`" for value in values)


def format_default(value: object) -> str:
    """Return a default as the page shows it. One that is unset or empty is blank."""
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    if isinstance(value, int | float):
        return f"{value:,}".removesuffix(".0")
    return format_code(value if isinstance(value, tuple) else [value]) if value else ""


def render_tables() -> str:
    """Return the everyday settings, and then the rest by section, as Markdown."""
    fields = dict(list_fields(Settings))
    flags = match_flags(fields)

    def render_row(name: str) -> str:
        if not (description := fields[name].description):
            sys.exit(f"The setting {name} needs a docstring.")
        meaning, choices = " ".join(description.split()), list_choices(fields[name].annotation)
        if any(f"`{choice}`" not in meaning for choice in choices):
            meaning += f" Choices: {format_code(choices)}."
        default = format_default(fields[name].default)
        return f"| `{name}` | {format_code(flags.get(name, ()))} | {default} | {meaning} |\n"

    def render_table(names: Iterable[str]) -> str:
        header = "| Setting | Flag | Default | Meaning |\n|---|---|---|---|\n"
        return header + "".join(map(render_row, names))

    parts = ["## Everyday settings\n", render_table(EVERYDAY), "## The rest, by section\n"]
    for name, section in Settings():
        if isinstance(section, BaseModel):
            rest = (each for each in fields if each.startswith(f"{name}.") and each not in EVERYDAY)
            summary = f"{section.__doc__} See {SEE_ALSO[name]}.\n"
            parts += [f"### {name}\n", summary, render_table(rest)]
    return "\n".join(parts)


def main() -> None:
    """Rewrite the page, or with `--check` exit with an error if that would change it."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("page", nargs="?", type=Path, default=PAGE)
    parser.add_argument("--check", action="store_true", help="fail if the page is stale")
    options = parser.parse_args()
    old = options.page.read_text(encoding="utf-8")
    new = f"{old[: old.index(START)]}{START}\n{render_tables()}\n{old[old.index(END) :]}"
    if not options.check:
        options.page.write_text(new, encoding="utf-8")
    elif new != old:
        sys.exit(f"{options.page} is stale. Run: python scripts/write_settings_page.py")


if __name__ == "__main__":
    main()
