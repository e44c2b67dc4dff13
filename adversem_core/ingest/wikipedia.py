"""FEVER's Wikipedia dump, streamed: only the sentences that are asked for stay in memory."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from adversem_core.errors import AdversemError
from adversem_core.ingest.files.dumps import Dump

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


def page_key(title: str) -> str:
    return unicodedata.normalize("NFC", title)


def is_tokenised(text: str) -> bool:
    return _ESCAPE.search(text) is not None or ("`` " in text and " ''" in text)


def as_prose(text: str) -> str:
    """
    >>> as_prose("Jaws -LRB- 1975 -RRB- is n't `` short '' , nor is Spielberg 's E.T. .")
    'Jaws (1975) isn\\'t "short", nor is Spielberg\\'s E.T.'
    """
    text = _ESCAPE.sub(lambda match: _ESCAPES[match[1]], text)
    text = " ".join(text.split())
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    return text


class Wikipedia:
    def __init__(self, dump: Dump) -> None:
        self._dump = dump
        #: To be filled before `sentences` is first read.
        self.wanted: set[Pointer] = set()

    @cached_property
    def sentences(self) -> dict[Pointer, str]:
        pages = {page for page, _ in self.wanted}
        found: dict[Pointer, str] = {}
        for shard, number, line in self._dump.lines():
            try:
                # Of five million pages few are wanted, and the id alone is far quicker to read.
                opening = _OPENING_ID.match(line)
                if opening and page_key(opening[1].decode()) not in pages:
                    continue
                page = json.loads(line)
                if (title := page_key(page["id"])) in pages:
                    found |= {
                        (title, position): as_prose(sentence)
                        for position, sentence in _numbered(page["lines"])
                        if (title, position) in self.wanted
                    }
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise AdversemError(
                    f"{shard}, line {number}: not a page of FEVER's Wikipedia dump, with an id "
                    "and lines. Check the path given to --wiki, or download the dump again."
                ) from None
        return found


def _numbered(lines: str) -> Iterator[tuple[int, str]]:
    for line in lines.split("\n"):
        number, sentence, *_ = [*line.split("\t"), ""]  # link anchors follow the sentence
        if number.isdecimal() and sentence.strip():
            yield int(number), sentence
