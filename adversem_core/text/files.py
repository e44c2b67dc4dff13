"""Opening a text file in whichever encoding it was saved in."""

import io
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

from adversem_core.errors import AdversemError

#: What editors and spreadsheets save. With rarer code pages on the list, a lone accent in English
#: text is taken for one of those.
USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "mac-roman", "koi8-r"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_LONG_ASCII = re.compile(rb"([\t-~]{12})[\t-~]+([\t-~]{12})")
_NON_ASCII_WORD = re.compile(r"\w{0,12}[^\x00-\x7f]\w{0,12}")


def expand_user(name: str | Path) -> Path:
    """Return the path with a leading ~ expanded, or unchanged if that names no user."""
    with suppress(RuntimeError):
        return Path(name).expanduser()
    return Path(name)


def check_encoding(name: str) -> str:
    """Return *name*, or raise ValueError if it is not that of a text encoding."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"{name!r} is not an encoding. Name one such as utf-8, cp1250, mac_roman or shift_jis"
        ) from None
    return name


def detect_encoding(data: bytes, candidates: Collection[str] = USUAL_ENCODINGS) -> str:
    """Return the name of the codec that *data* is most likely written in."""
    import chardet

    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=candidates,
        prefer_superset=True,
        compat_names=False,
    )
    encoding = found["encoding"] or "utf-8"
    return "utf-8" if not encoding.startswith("utf") and _is_damaged_utf8(data) else encoding


def _is_damaged_utf8(data: bytes) -> bool:
    """Return whether *data* is UTF-8 apart from a few bad bytes.

    One bad byte rules UTF-8 out for chardet, and a code page would garble all the rest.
    """
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd")
    return 0 < damaged <= len(text) - len(text.encode("ascii", "ignore")) - damaged


def open_text(
    path: Path, encoding: str | None = None, warn: Callable[[str], None] | None = None
) -> TextIO:
    """Open a file with its line endings as they are.

    Without an *encoding* it is detected, and *warn* is told if it is not UTF-8.
    """
    data = _read_bytes(path)
    used = encoding or detect_encoding(data)
    if used == "cp1252" and not encoding:
        _require_unambiguous_encoding(path, data)
    try:
        text = data.decode(used).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].decode(used, "ignore").count("\n") + 1
        raise AdversemError(
            f"{path}, line {line}: the text is not valid {used}. Save the file as UTF-8, or for "
            "a dataset name its encoding with --encoding."
        ) from None
    if "\0" in text[:4096]:
        raise AdversemError(f"{path} is not a text file. Save it as text, in UTF-8.")
    as_utf8 = text.encode(errors="replace")
    if warn and not encoding and not data.endswith(as_utf8):
        lines = (line for line in text.splitlines() if not line.isascii())
        words = (word for line in lines for word in _NON_ASCII_WORD.findall(line))
        sample = ", ".join(map(repr, dict.fromkeys(islice(words, 3))))
        warn(f"was read as {used}" + (f", which gives {sample}" if sample else ""))
    # A StringIO would take four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(as_utf8), "utf-8", newline="")


def _require_unambiguous_encoding(path: Path, data: bytes) -> None:
    """Raise if text that was detected as cp1252 could as well be cp1250.

    English outweighs a few Polish or Czech names, so those are also detected by themselves.
    """
    names = _LONG_ASCII.sub(rb"\1 \2", data)
    if detect_encoding(names) != "cp1250":
        return
    western, central = (names.decode(code, "replace") for code in ("cp1252", "cp1250"))
    for word in _NON_ASCII_WORD.finditer(western):
        if word[0] != (other := central[word.start() : word.end()]):
            raise AdversemError(
                f"{path} has {other!r} if it is in cp1250, and {word[0]!r} if it is in cp1252. Save "
                "it as UTF-8, or for a dataset give --encoding cp1250 or --encoding cp1252."
            )


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise AdversemError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise AdversemError(
            f"Cannot read {path}: {error.strerror}. Name a file that you can read."
        ) from None
