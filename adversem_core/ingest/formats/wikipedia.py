"""FEVER's Wikipedia dump, streamed: only the sentences that are asked for stay in memory."""

import json
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from adversem_core.errors import AdversemError

#: A page and the number of a sentence on it.
Pointer = tuple[str, int]

_ESCAPES = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}", "COLON": ":"}
_SPACING = (
    (re.compile(r"`` ?"), '"'),
    (re.compile(r" ?''"), '"'),
    (re.compile(r"` (.*?) '(?=\s|$)"), r"'\1'"),
    (re.compile(r" (?=[,.;:?!%)\]}](?!\d)|n't\b|'(?:s|re|ve|ll|d|m)?(?:\s|$))"), ""),
    (re.compile(r"(?<=[(\[{$£€]) "), ""),
    (re.compile(r" -- "), " – "),
    (re.compile(r"(?<!\.)\.\.$"), "."),
)


def page_key(title: str) -> str:
    return unicodedata.normalize("NFC", title)


def as_prose(text: str) -> str:
    """
    >>> as_prose("Jaws -LRB- 1975 -RRB- is n't `` short '' , nor is Spielberg 's E.T. .")
    'Jaws (1975) isn\\'t "short", nor is Spielberg\\'s E.T.'
    """
    text = re.sub(rf"-({'|'.join(_ESCAPES)})-", lambda match: _ESCAPES[match[1]], text)
    text = " ".join(text.split())
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    return text


def read_sentences(dump: Path, wanted: Collection[Pointer]) -> dict[Pointer, str]:
    pages = {page for page, _ in wanted}
    found: dict[Pointer, str] = {}
    for shard, lines in _shards(dump):
        for number, line in enumerate(lines, start=1):
            try:
                page = json.loads(line) if line.strip() else {"id": ""}
                if (title := page_key(page["id"])) in pages:
                    found |= {p: text for p, text in _numbered(title, page["lines"]) if p in wanted}
            except (ValueError, KeyError, TypeError, AttributeError):
                raise AdversemError(
                    f"{shard}, line {number}: not a page of FEVER's Wikipedia dump, with an id "
                    "and lines. Check the path given to --wiki, or download the dump again."
                ) from None
    return found


def _numbered(title: str, lines: str) -> Iterator[tuple[Pointer, str]]:
    for line in lines.split("\n"):
        number, sentence, *_ = [*line.split("\t"), ""]  # link anchors follow the sentence
        if number.isdigit() and sentence.strip():
            yield (title, int(number)), as_prose(sentence)


def _is_shard(name: str) -> bool:
    return name.endswith(".jsonl") and not Path(name).name.startswith(".")


def _shards(dump: Path) -> Iterator[tuple[str, Iterable[bytes]]]:
    try:
        if zipfile.is_zipfile(dump):
            with zipfile.ZipFile(dump) as archive:
                for name in filter(_is_shard, archive.namelist()):
                    with archive.open(name) as stream:
                        yield f"{dump}/{name}", stream
            return
        files = sorted(f for f in dump.rglob("*") if _is_shard(f.name)) if dump.is_dir() else [dump]
        for file in files:
            with file.open("rb") as stream:
                yield str(file), stream
    except (OSError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise AdversemError(
            f"Cannot read {dump}: {reason}. Check the path given to --wiki."
        ) from None
