"""Opening a text file in whichever encoding it was saved in."""

import codecs
import io
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TextIO

from adversem_core.errors import AdversemError

_Opener = Callable[[], IO[bytes]]

_BLOCK = 1 << 20
_UNDECODED = re.compile("[\udc80-\udcff]")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def expanded(name: str | Path) -> Path:
    """With a leading ~ spelt out, unless it names no user."""
    with suppress(RuntimeError):
        return Path(name).expanduser()
    return Path(name)


def open_text(path: Path) -> TextIO:
    """The file with its line endings as they are. UTF-8, UTF-16, UTF-32 and cp1252 are told apart."""
    try:
        opened = _opener(path)
        encoding = _encoding_of(path, opened)
        return io.TextIOWrapper(opened(), encoding, newline="")
    except FileNotFoundError:
        raise AdversemError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise AdversemError(
            f"Cannot read {path}: {error.strerror}. Name a file that you can read."
        ) from None


def _opener(path: Path) -> _Opener:
    """Finding the encoding takes a pass of its own, and a pipe can be read only once."""
    if path.is_fifo():
        return partial(io.BytesIO, path.read_bytes())
    return lambda: path.open("rb")


def _encoding_of(path: Path, opened: _Opener) -> str:
    with opened() as stream:
        start = stream.read(4096)
    marked = [encoding for mark, encoding in _MARKS if start.startswith(mark)]
    if not marked and start.count(0) > len(start) / 4:
        marked = ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    if not marked and 0 in start:
        raise AdversemError(f"{path} is not a text file. Save it as text, in UTF-8.")
    encoding = marked[0] if marked else "utf-8-sig"
    line, saw_accents = _first_bad_line(opened, encoding)
    if line is None:
        return encoding
    # Sound UTF-8 beside the bad byte means a damaged or mixed file, not one from Windows.
    if not marked and not saw_accents and _first_bad_line(opened, "cp1252")[0] is None:
        return "cp1252"
    raise AdversemError(
        f"{path}, line {line}: the text's encoding is broken. Save the file as UTF-8."
    )


def _first_bad_line(opened: _Opener, encoding: str) -> tuple[int | None, bool]:
    """The first line that does not decode, and whether anything beyond ASCII does."""
    line, bad_line, saw_accents = 1, None, False
    errors = "surrogateescape" if encoding.startswith("utf-8") else "strict"
    with io.TextIOWrapper(opened(), encoding, errors) as stream:
        try:
            while block := stream.read(_BLOCK):
                if not block.isascii():
                    escaped = [match.start() for match in _UNDECODED.finditer(block)]
                    saw_accents |= len(escaped) < len(block) - len(block.encode("ascii", "ignore"))
                    if escaped and bad_line is None:
                        bad_line = line + block.count("\n", 0, escaped[0])
                line += block.count("\n")
        except UnicodeError:
            return line, saw_accents
    return bad_line, saw_accents
