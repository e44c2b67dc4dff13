"""Formatting text for output: counts with plurals, and escaping for Markdown, CSV and LaTeX."""

import re
from collections.abc import Sequence

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "“": "``",
        "”": "''",
        "–": "--",
        "−": "$-$",
        "†": r"$^\dagger$",
    }
)


def escape_markdown(text: str) -> str:
    r"""Return *text* on one line, with its Markdown and HTML markup escaped.

    >>> print(escape_markdown("a|b <i>*c*</i> hedge_keep _d_"))
    a\|b &lt;i&gt;\*c\*&lt;/i&gt; hedge_keep \_d\_
    """
    line = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def escape_spreadsheet(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula.

    >>> print(escape_spreadsheet("=1+1"), escape_spreadsheet("1+1"))
    '=1+1 1+1
    """
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def escape_latex(text: str) -> str:
    r"""Return *text* on one line, with LaTeX's special characters escaped.

    >>> print(escape_latex(r"50% of a_b & \input{c}"))
    50\% of a\_b \& \textbackslash{}input\{c\}
    """
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.split()).translate(_LATEX)


def format_count(number: int, one: str, many: str | None = None) -> str:
    """Return a number followed by the singular or plural of what it counts.

    >>> format_count(1, "claim"), format_count(1200, "claim"), format_count(0, "row has", "rows have")
    ('1 claim', '1,200 claims', '0 rows have')
    """
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def join_names(names: Sequence[str]) -> str:
    """Return a list in words, cut short if it is long.

    >>> join_names("abc"), join_names("abcdef")
    ('a, b and c', 'a, b, c and 3 more')
    """
    *others, last = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    return f"{', '.join(others)} and {last}" if others else last
