"""Reads the code blocks, prose and links of the README and the docs."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    #: The comment on the line above, which tells scripts/check_docs.py how to treat the block.
    note: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def file(self):
        """The file name given by a first line such as `# llm.yaml`."""
        named = re.match(r"# ([\w./-]+\.(?:py|yaml|toml))\n", self.text)
        return named and named[1]

    @property
    def commands(self):
        """The arguments of each `adversem` command, with the block's own variables filled in."""
        text = self.text.replace("\\\n", " ")
        for name, value in re.findall(r"""^([A-Z_]+)=("[^"]*"|\S+)""", text, re.M):
            text = text.replace(f"${name}", " ".join(value.strip('"').split()))
        lines = re.findall(r"^(?:\w+=\S+ +)*adversem (.*)", text, re.M)
        return [shlex.split(re.split(r" [>|&]", line)[0], comments=True) for line in lines]


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(page, text.count("\n", 0, match.start(2)) + 1, *match.groups(""))
        for match in _BLOCK.finditer(text)
    ]


def prose_of(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """Return the anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
