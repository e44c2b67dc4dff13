"""From a page's bytes to its characters, when the server may have named the wrong encoding."""

import codecs
import re
from contextlib import suppress

_IN_HEADER = re.compile(r"charset\s*=\s*[\"']?([\w:.-]+)", re.IGNORECASE)
_IN_PAGE = re.compile(r"<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*[\"']?([\w:.-]+)", re.I)
_HEAD_BYTES = 8192
# Browsers read these labels as the larger sets, and pages rely on it.
_AS_BROWSERS_READ = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


def decoded(body: bytes, content_type: str) -> str:
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", errors="replace")
    # Text in another encoding is next to never UTF-8 by chance, so that outranks any label.
    as_utf8 = body.decode("utf-8-sig", errors="replace")
    damaged = as_utf8.count("\ufffd")
    beyond_ascii = len(as_utf8) - len(as_utf8.encode("ascii", errors="ignore"))
    if damaged < beyond_ascii / 4:
        return as_utf8
    head = body[:_HEAD_BYTES].decode("latin-1")
    for label in _IN_HEADER.findall(content_type) + _IN_PAGE.findall(head):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label).name
            if name in _AS_BROWSERS_READ:
                return body.decode(_AS_BROWSERS_READ[name], errors="replace")
            if not name.startswith("utf-16") or "\0" in head:
                return body.decode(name)
    return body.decode(_guessed(body), errors="replace")


def _guessed(body: bytes) -> str:
    # Western text has its accents one by one, which gives a detector too little to go on.
    if not re.search(rb"[\x80-\xff]{4}", body):
        return "cp1252"
    from trafilatura.utils import detect_encoding

    return next(iter(detect_encoding(body)), "cp1252")
