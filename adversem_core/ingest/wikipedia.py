"""FEVER's Wikipedia dump, streamed: only the sentences that are asked for stay in memory."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from adversem_core.errors import AdversemError
from adversem_core.ingest.files.locations import Dump

#: A page and the number of a sentence on it.
Pointer = tuple[str, int]

_ESCAPES = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}", "COLON": ":"}
_ESCAPE = re.compile(rf"-({'|'.join(_ESCAPES)})-")
_OPENING_ID = re.compile(rb'\{"id": ?"([^"\\]*)"')
_SPACING = (
    (re.compile(r"`` ?"), '"'),
    (re.compile(r" ?''"), '"'),
    (re.compile(r"` (.{0,300}?) '(?=\s|$)"), r"'\1'"),
    (re.compile(r" (?=[,.;:?!%)\]}](?!\d)|n't\b|'(?:s|re|ve|ll|d|m)?(?:\s|$))"), ""),
    (re.compile(r"(?<=[(\[{$£€]) "), ""),
    (re.compile(r" -- "), " – "),
    (re.compile(r"(?<!\.)\.\.$"), "."),
)


def normalize_title(title: str) -> str:
    """Return a page's title in NFC, since FEVER's files mix two Unicode forms."""
    return unicodedata.normalize("NFC", title)


def is_tokenised(text: str) -> bool:
    """Return whether the text has Penn Treebank escapes or quotes, as FEVER's dump does."""
    return _ESCAPE.search(text) is not None or ("`` " in text and " ''" in text)


def detokenise(text: str) -> str:
    """Undo Penn Treebank escapes and spacing.

    >>> detokenise("Jaws -LRB- 1975 -RRB- is n't `` short '' , nor is Spielberg 's E.T. .")
    'Jaws (1975) isn\\'t "short", nor is Spielberg\\'s E.T.'
    """
    text = _ESCAPE.sub(lambda match: _ESCAPES[match[1]], text)
    text = " ".join(text.split())
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    return text


class Wikipedia:
    """Looks up the sentences in `wanted`, all in one pass over the dump."""

    def __init__(self, dump: Dump) -> None:
        self._dump = dump
        #: To be filled before `sentences` is first read.
        self.wanted: set[Pointer] = set()

    @cached_property
    def sentences(self) -> dict[Pointer, str]:
        """The text of each wanted sentence that the dump has."""
        pages = {page for page, _ in self.wanted}
        found: dict[Pointer, str] = {}
        for shard, number, line in self._dump.read_lines():
            try:
                # Of five million pages few are wanted, and the id alone is far quicker to read.
                opening = _OPENING_ID.match(line)
                if opening and normalize_title(opening[1].decode()) not in pages:
                    continue
                page = json.loads(line)
                if (title := normalize_title(page["id"])) in pages:
                    found |= {
                        (title, position): detokenise(sentence)
                        for position, sentence in _parse_numbered_lines(page["lines"])
                        if (title, position) in self.wanted
                    }
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise AdversemError(
                    f"{shard}, line {number}: not a page of FEVER's Wikipedia dump, with an id "
                    "and lines. Check the path given to --wiki, or download the dump again."
                ) from None
        return found


def _parse_numbered_lines(lines: str) -> Iterator[tuple[int, str]]:
    for line in lines.split("\n"):
        number, sentence, *_ = [*line.split("\t"), ""]  # link anchors follow the sentence
        if number.isdecimal() and sentence.strip():
            yield int(number), sentence
