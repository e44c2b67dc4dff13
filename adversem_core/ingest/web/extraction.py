"""Extracting the title and main text of HTML, PDF or plain text, in child processes."""

import asyncio
import faulthandler
import io
import json
import os
import re
import sys
import unicodedata
from collections.abc import Sequence
from subprocess import DEVNULL
from typing import NamedTuple

from adversem_core.cpus import count_cpus
from adversem_core.errors import AdversemError
from adversem_core.ingest.web.error_pages import raise_if_error_page, remove_cookie_banners
from adversem_core.ingest.web.pages import FetchFailure, FetchOutcome
from adversem_core.processes import ChildProcess, ParentConnection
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
_MIN_LETTERS = 15
_MAX_TITLE_LENGTH = 300
_MAX_FORWARDING_PAGE_LENGTH = 500
_MIN_WRAPPED_LINE_LENGTH = 40

_MAX_PROCESSES = 4


class ExtractedText(NamedTuple):
    """A page's title and main text, or the address that it forwards to."""

    title: str | None = None
    text: str = ""
    canonical: Sequence[str] = ()  # the addresses that the page gives as its own
    refresh: str | None = None  # the target of a meta refresh, if the page has little else


def extract(body: bytes, content_type: str) -> ExtractedText:
    """Return a page's title and main text, or raise `FetchFailure` if it has no usable text."""
    try:
        found = _extract_by_type(body, content_type)
    except (FetchFailure, ImportError):
        raise
    except Exception as error:  # parsers raise all kinds on damaged files
        raise FetchFailure(
            FetchOutcome.UNREADABLE, f"cannot be parsed ({type(error).__name__})"
        ) from error
    if found.refresh:
        return found
    title, text = (
        " ".join(_clean_text(found.title or "").split())[:_MAX_TITLE_LENGTH],
        _clean_text(found.text),
    )
    raise_if_error_page(title, text)
    text = remove_cookie_banners(text)
    if sum(map(str.isalpha, text[:10_000])) < _MIN_LETTERS:
        raise FetchFailure(FetchOutcome.NO_TEXT, "no main text was found")
    return found._replace(title=title or None, text=text)


def _extract_by_type(body: bytes, content_type: str) -> ExtractedText:
    kind = content_type.partition(";")[0].strip().lower()
    if body[:1024].lstrip().startswith(b"%PDF-"):
        return _extract_pdf(body)
    if kind in _HTML + _PLAIN + _UNDECLARED:
        text = _decode(body, content_type)
        is_binary = len(_CONTROLS.findall(text[:1000])) > 20
        if not is_binary and (kind in _HTML or _LOOKS_LIKE_HTML.match(text)):
            return _extract_html(text)
        if not is_binary and (kind in _PLAIN or not kind):
            return ExtractedText(text=text)
    if kind == "application/pdf":
        return _extract_pdf(body)
    raise FetchFailure(
        FetchOutcome.UNSUPPORTED_TYPE, f"not HTML, PDF or text ({kind[:80] or 'no type'})"
    )


def _decode(body: bytes, content_type: str) -> str:
    # chardet checks a page's label against its bytes, so the server's label is given as one.
    # The padding keeps the bytes of UTF-16 in step.
    charset = _CHARSET.search(content_type)
    label = f'<meta charset="{charset[1]}">'.encode().ljust(64) if charset else b""
    encoding = detect_encoding(label + body, _WEB_ENCODINGS)
    return body.decode(encoding, errors="replace").removeprefix("\ufeff")


def _extract_html(html: str) -> ExtractedText:
    import trafilatura

    tree = trafilatura.load_html(html if _LOOKS_LIKE_HTML.match(html) else f"<html>{html}</html>")
    if tree is None:
        return ExtractedText()
    titles = tree.xpath("//meta[@property='og:title']/@content") + tree.xpath("//title/text()")
    title = next((str(title) for title in titles if title.strip()), None)
    canonical = tree.xpath("//link[@rel='canonical']/@href | //meta[@property='og:url']/@content")
    refreshes = tree.xpath("//meta[@http-equiv][not(ancestor::noscript)]/@content")
    shown = tree.xpath("//body//text()[not(ancestor::script or ancestor::style)]")
    all_text = _clean_text("\n".join(shown))
    if len(all_text) < _MAX_FORWARDING_PAGE_LENGTH:
        if refresh := next(filter(None, map(_REFRESH.match, refreshes)), None):
            return ExtractedText(refresh=refresh[1].strip())
    text = trafilatura.extract(tree, include_comments=False) or ""
    if len(text) < _MAX_FORWARDING_PAGE_LENGTH and not re.search(r"[a-z][.!?](\s|$)", text):
        # Without a sentence, this may be what is left when a notice has been pruned.
        raise_if_error_page(title or "", all_text)
    return ExtractedText(title, text, [address.strip() for address in canonical])


def _extract_pdf(body: bytes) -> ExtractedText:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(body))
    text = "\n".join(page.extract_text() for page in reader.pages)
    text = re.sub("[ﬀ-ﬆ]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", _clean_text(text))
    text = re.sub(rf"(?<=.{{{_MIN_WRAPPED_LINE_LENGTH}}})(?<![.!?:])\n(?!\n)", " ", text)
    title = reader.metadata.title if reader.metadata else None
    is_file_name = re.search(r"\.[a-z]{3,4}$|^Microsoft Word|^untitled$", str(title), re.IGNORECASE)
    return ExtractedText(title if isinstance(title, str) and not is_file_name else None, text)


def _clean_text(text: str) -> str:
    lines = (" ".join(line.split()) for line in _CONTROLS.sub("", text).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class ExtractorPool:
    """Runs `extract` in child processes, which can be killed when a file makes a parser hang."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._slots = asyncio.Semaphore(min(_MAX_PROCESSES, count_cpus()))
        self._started: list[ChildProcess] = []
        self._idle: list[ChildProcess] = []

    async def extract(self, body: bytes, content_type: str) -> ExtractedText:
        """Extract a page's text in a child process, or raise if that fails or times out."""
        async with self._slots:
            child = self._idle.pop() if self._idle else await self._start()
            child.send((body, content_type, self._seconds))
            try:
                outcome, answer = json.loads(await asyncio.to_thread(child.receive))
            except EOFError:
                detail = f"its text was not extracted in {self._seconds:g} s, or the parser crashed"
                raise FetchFailure(FetchOutcome.TIMED_OUT, detail) from None
            self._idle.append(child)
        if outcome != FetchOutcome.FETCHED:
            raise FetchFailure(FetchOutcome(outcome), answer, outcome == FetchOutcome.RATE_LIMITED)
        return ExtractedText(*answer)

    async def close(self) -> None:
        """Stop every child process."""
        for child in self._started:
            child.stop()

    async def _start(self) -> ChildProcess:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        child = ChildProcess(["-m", __name__], stdout=DEVNULL, stderr=DEVNULL, env=environment)
        self._started.append(child)
        try:
            await asyncio.to_thread(child.receive)
        except EOFError:
            raise AdversemError(
                f"Cannot start the process that reads pages. `python -m {__name__}` shows why."
            ) from None
        return child


def _serve() -> None:
    parent = ParentConnection()
    parent.send("ready")
    for body, content_type, seconds in parent:
        # This ends the process even inside a C library, and even if the parent is gone.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = json.dumps([FetchOutcome.FETCHED, extract(body, content_type)])
        except FetchFailure as failure:
            answer = json.dumps([failure.outcome, failure.detail])
        faulthandler.cancel_dump_traceback_later()
        parent.send(answer)  # as JSON, since the parsers have string classes of their own


if __name__ == "__main__":
    _serve()
