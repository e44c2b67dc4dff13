"""Templates of Markdown cards, whose `text` filter keeps what a user wrote as text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from adversem_core.text.escaping import markdown_text


def markdown_templates(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = lambda value: markdown_text(str(value))
    return environment
