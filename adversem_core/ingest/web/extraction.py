"""The title and main text of HTML, PDF or plain text."""

import io
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from adversem_core.ingest.web.notices import raise_if_notice, without_banners
from adversem_core.ingest.web.pages import Outcome, Unusable
from adversem_core.text.files import USUAL_ENCODINGS, detect_encoding

_HTML = ("text/html", "application/xhtml+xml")
_PLAIN = ("text/plain", "text/markdown")
_UNDECLARED = ("", "application/octet-stream", "binary/octet-stream", "application/pdf")
_LOOKS_LIKE_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|!--)", re.I)
_REFRESH = re.compile(r"\s*\d(?:\.\d*)?\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\ud800-\udfff\ufeff]")
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w:.-]{1,40})", re.IGNORECASE | re.ASCII)
_WEB_ENCODINGS = (
    *USUAL_ENCODINGS,
    *(f"iso8859-{part}" for part in (1, 2, 5, 7, 8, 9, 15)),
    *("cp1257", "cp1258", "koi8-u", "tis-620", "shift_jis", "iso-2022-jp", "euc-kr"),
)
_FEWEST_LETTERS = 15
_LONGEST_TITLE = 300
_LONGEST_FORWARDING_PAGE = 500
_SHORTEST_WRAPPED_LINE = 40


class Extracted(NamedTuple):
    title: str | None = None
    text: str = ""
    canonical: Sequence[str] = ()  # the addresses that the page gives as its own
    refresh: str | None = None  # where it sends the reader, if that is all it does


def extract(body: bytes, content_type: str) -> Extracted:
    try:
        found = _by_type(body, content_type)
    except (Unusable, ImportError):
        raise
    except Exception as error:  # parsers raise all kinds on damaged files
        raise Unusable(Outcome.UNREADABLE, f"cannot be parsed ({type(error).__name__})") from error
    if found.refresh:
        return found
    title, text = " ".join(_tidied(found.title or "").split())[:_LONGEST_TITLE], _tidied(found.text)
    raise_if_notice(title, text)
    text = without_banners(text)
    if sum(map(str.isalpha, text[:10_000])) < _FEWEST_LETTERS:
        raise Unusable(Outcome.NO_TEXT, "no main text was found")
    return found._replace(title=title or None, text=text)


def _by_type(body: bytes, content_type: str) -> Extracted:
    kind = content_type.partition(";")[0].strip().lower()
    if body[:1024].lstrip().startswith(b"%PDF-"):
        return _from_pdf(body)
    if kind in _HTML + _PLAIN + _UNDECLARED:
        text = _decode(body, content_type)
        is_binary = len(_CONTROLS.findall(text[:1000])) > 20
        if not is_binary and (kind in _HTML or _LOOKS_LIKE_HTML.match(text)):
            return _from_html(text)
        if not is_binary and (kind in _PLAIN or not kind):
            return Extracted(text=text)
    if kind == "application/pdf":
        return _from_pdf(body)
    raise Unusable(Outcome.UNSUPPORTED_TYPE, f"not HTML, PDF or text ({kind[:80] or 'no type'})")


def _decode(body: bytes, content_type: str) -> str:
    # chardet checks a page's label against its bytes, so the server's label is given as one.
    # The padding keeps the bytes of UTF-16 in step.
    charset = _CHARSET.search(content_type)
    label = f'<meta charset="{charset[1]}">'.encode().ljust(64) if charset else b""
    encoding = detect_encoding(label + body, _WEB_ENCODINGS)
    return body.decode(encoding, errors="replace").removeprefix("\ufeff")


def _from_html(html: str) -> Extracted:
    import trafilatura

    tree = trafilatura.load_html(html if _LOOKS_LIKE_HTML.match(html) else f"<html>{html}</html>")
    if tree is None:
        return Extracted()
    titles = tree.xpath("//meta[@property='og:title']/@content") + tree.xpath("//title/text()")
    title = next((str(title) for title in titles if title.strip()), None)
    canonical = tree.xpath("//link[@rel='canonical']/@href | //meta[@property='og:url']/@content")
    refreshes = tree.xpath("//meta[@http-equiv][not(ancestor::noscript)]/@content")
    shown = tree.xpath("//body//text()[not(ancestor::script or ancestor::style)]")
    everything = _tidied("\n".join(shown))
    if len(everything) < _LONGEST_FORWARDING_PAGE:
        if refresh := next(filter(None, map(_REFRESH.match, refreshes)), None):
            return Extracted(refresh=refresh[1].strip())
    text = trafilatura.extract(tree, include_comments=False) or ""
    if len(text) < _LONGEST_FORWARDING_PAGE and not re.search(r"[a-z][.!?](\s|$)", text):
        # Without a sentence, this may be what is left when a notice has been pruned.
        raise_if_notice(title or "", everything)
    return Extracted(title, text, [address.strip() for address in canonical])


def _from_pdf(body: bytes) -> Extracted:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(body))
    text = "\n".join(page.extract_text() for page in reader.pages)
    text = re.sub("[ﬀ-ﬆ]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", _tidied(text))
    text = re.sub(rf"(?<=.{{{_SHORTEST_WRAPPED_LINE}}})(?<![.!?:])\n(?!\n)", " ", text)
    title = reader.metadata.title if reader.metadata else None
    is_file_name = re.search(r"\.[a-z]{3,4}$|^Microsoft Word|^untitled$", str(title), re.IGNORECASE)
    return Extracted(title if isinstance(title, str) and not is_file_name else None, text)


def _tidied(text: str) -> str:
    lines = (" ".join(line.split()) for line in _CONTROLS.sub("", text).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
