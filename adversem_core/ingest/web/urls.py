"""Repairing and comparing URLs, and finding the original behind a web archive's URL."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

_WITHOUT_SCHEME = re.compile(
    r"(?:[a-z0-9-]{1,63}\.){1,9}(?!(?:pdf|html?|docx?|xlsx?|csv|txt|png|jpe?g)\b)[a-z]{2,24}"
    r"(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
# Known by its path, as other archives run the Wayback Machine's software too.
_WAYBACK = re.compile(
    r"(?P<capture>https?://[^/]+/web/\d{1,14})(?:[a-z]{2}_)?/(?P<original>(?:https?:/|[\w.-]+\.\w+/).*)",
    re.IGNORECASE | re.DOTALL,
)
_OTHER_ARCHIVES = re.compile(
    r"https?://(?:(?:web|www)\.)?archive\.\w+/(?:[\w.*-]+/){0,2}?(?P<original>https?:/.*)",
    re.IGNORECASE | re.DOTALL,
)
_TRACKING = re.compile(
    r"(?:utm_|mc_|ns_|at_|pk_|_hs|ref_)\w+|\w*clid|igshid|_ga|_gl|ref|referrer|share"
    r"|cmpid|ocid|smid|ito|mkt_tok|amp|outputtype|__twitter_impression",
    re.IGNORECASE,
)
_MAX_ARCHIVE_DEPTH = 5


class _PageIdentity(NamedTuple):
    site: str
    path: str = ""
    query: tuple[tuple[str, str], ...] = ()


def is_same_page(a: str, b: str) -> bool:
    """Return whether two addresses name the same page, or an archived copy of it.

    >>> copy = "https://web.archive.org/web/2020/http://www.example.org/a/?utm_source=x#top"
    >>> is_same_page(copy, "example.org/a"), is_same_page(copy, "example.org/a?page=2")
    (True, False)
    """
    return bool(a.strip()) and _identify_page(a) == _identify_page(b)


def is_home_page(address: str) -> bool:
    """Return whether the address is a site's root, with no path or query."""
    identity = _identify_page(address)
    return not identity.path and not identity.query


def repair_url(address: str) -> str:
    """Return the address without its fragment, adding the scheme if it was left out.

    >>> repair_url(" www.example.org/a#top"), repair_url("report.pdf")
    ('https://www.example.org/a', 'report.pdf')
    """
    address = address.strip().partition("#")[0]
    if _WITHOUT_SCHEME.match(address.removeprefix("//")):
        return f"https://{address.removeprefix('//')}"
    return re.sub(r"(?i)^(https?):/(?!/)", r"\1://", address)


def find_original_url(address: str) -> str:
    """Return the address that an archived copy was taken from, or else the address itself."""
    address = repair_url(address)
    for _ in range(_MAX_ARCHIVE_DEPTH):
        if copy := _WAYBACK.fullmatch(address) or _OTHER_ARCHIVES.fullmatch(address):
            address = repair_url(copy["original"])
    return address


def to_raw_capture(address: str) -> str:
    """Rewrite a Wayback Machine address so that it gives the page without the toolbar.

    >>> to_raw_capture("https://web.archive.org/web/20200102030405im_/https://example.org/")
    'https://web.archive.org/web/20200102030405id_/https://example.org/'
    """
    copy = _WAYBACK.fullmatch(address)
    return f"{copy['capture']}id_/{copy['original']}" if copy else address


def mask_password(text: str) -> str:
    """Replace the credentials in an address with asterisks.

    >>> mask_password("https://ann:secret@example.org/@ann")
    'https://***@example.org/@ann'
    """
    return re.sub(r"//[^/?#]*@", "//***@", text)


def _identify_page(address: str) -> _PageIdentity:
    address = find_original_url(address)
    try:
        parts = urlsplit(address)
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return _PageIdentity(address)
    path = posixpath.normpath("/" + unquote(parts.path).lstrip("/"))
    query = parse_qsl(parts.query, keep_blank_values=True)
    return _PageIdentity(
        re.sub(r"^(?:www\d?|m|mobile|amp)\.(?=.*\.)", "", host) + port,
        re.sub(r"/(?:amp|index\.(?:html?|php))?$", "", path),
        tuple(sorted(pair for pair in query if not _TRACKING.fullmatch(pair[0]))),
    )
