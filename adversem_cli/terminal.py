"""Printing untrusted text and tables to the terminal."""

import os
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence

_WIDTH = 100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Escape the control characters in *text*, so that it cannot drive the terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    visible = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def show(text: str = "") -> None:
    """Print *text* with its control characters escaped."""
    print(escape_controls(text))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print a table, with the first *left* columns aligned left and the others right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(width) if position < left else cell.rjust(width)
            for position, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        show("  ".join(cells).rstrip())


def show_wrapped(text: str, opening: str, is_red: bool = False) -> None:
    """Print *text* as a paragraph that hangs from *opening*."""
    lines = textwrap.fill(
        " ".join(text.split()), _WIDTH, initial_indent=opening, subsequent_indent=" " * len(opening)
    )
    has_colour = is_red and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\x1b[31m{escape_controls(lines)}\x1b[0m" if has_colour else escape_controls(lines))
