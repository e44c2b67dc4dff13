"""Whatever a user wrote stays text, in Markdown, in a spreadsheet and in LaTeX."""

import re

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


def markdown_text(text: str) -> str:
    r"""
    >>> print(markdown_text("a|b <i>*c*</i> hedge_keep _d_"))
    a\|b &lt;i&gt;\*c\*&lt;/i&gt; hedge_keep \_d\_
    """
    line = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def spreadsheet_text(text: str) -> str:
    """
    >>> print(spreadsheet_text("=1+1"), spreadsheet_text("1+1"))
    '=1+1 1+1
    """
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def latex_text(text: str) -> str:
    r"""
    >>> print(latex_text(r"50% of a_b & \input{c}"))
    50\% of a\_b \& \textbackslash{}input\{c\}
    """
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.split()).translate(_LATEX)
