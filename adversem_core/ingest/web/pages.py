"""The scraper's inputs and outputs: links, pages and outcomes."""

from dataclasses import dataclass
from enum import StrEnum


class FetchOutcome(StrEnum):
    """How an attempt to fetch a link ended."""

    FETCHED = "fetched"
    NOT_A_LINK = "not_a_link"
    REFUSED_ADDRESS = "refused_address"
    BARRED = "barred"
    ROBOTS_DISALLOWED = "robots_disallowed"
    DEAD = "dead"
    SOFT_404 = "soft_404"
    DENIED = "denied"
    CONSENT_PAGE = "consent_page"
    CAPTCHA = "captcha"
    RATE_LIMITED = "rate_limited"
    SERVER_ERROR = "server_error"
    UNREACHABLE = "unreachable"
    TIMED_OUT = "timed_out"
    TOO_LARGE = "too_large"
    TOO_MANY_REDIRECTS = "too_many_redirects"
    UNSUPPORTED_TYPE = "unsupported_type"
    UNREADABLE = "unreadable"
    NO_TEXT = "no_text"

    @property
    def is_transient(self) -> bool:
        """Whether the host could not answer for the moment."""
        return self in (
            FetchOutcome.CAPTCHA,
            FetchOutcome.RATE_LIMITED,
            FetchOutcome.SERVER_ERROR,
            FetchOutcome.UNREACHABLE,
            FetchOutcome.TIMED_OUT,
        )

    @property
    def may_change(self) -> bool:
        """Whether a later run may get text. A block, a notice or a 404 can be lifted."""
        return self not in (
            FetchOutcome.FETCHED,
            FetchOutcome.NOT_A_LINK,
            FetchOutcome.REFUSED_ADDRESS,
            FetchOutcome.BARRED,
            FetchOutcome.TOO_LARGE,
        )


@dataclass(frozen=True, slots=True)
class Link:
    """An address to fetch, with any archived copy of it."""

    url: str
    archived_url: str | None = None
    barred: tuple[str, ...] = ()  # pages that must not become evidence, however they are reached


@dataclass(frozen=True, slots=True)
class WebPage:
    """The result of fetching one link: its outcome and, if that is success, its text."""

    url: str  # as the link has it, but for any password
    outcome: FetchOutcome
    detail: str | None = None
    final_url: str | None = None  # the last address asked for
    status: int | None = None
    from_archive: bool = False
    fetched_at: str | None = None  # ISO 8601, in UTC
    archived_at: str | None = None  # when the archive took its copy, if it says
    content_type: str | None = None
    sha256: str | None = None  # of the body, unpacked
    title: str | None = None
    text: str | None = None  # null unless fetched


@dataclass(frozen=True, slots=True)
class Visit:
    """The result of fetching one address, with every address passed on the way to the page."""

    page: WebPage
    aliases: tuple[str, ...] = ()


class FetchFailure(Exception):
    """Raised when an address gives no usable text."""

    def __init__(self, outcome: FetchOutcome, detail: str, is_worth_retrying: bool = False) -> None:
        super().__init__(detail)
        self.outcome, self.detail, self.is_worth_retrying = outcome, detail, is_worth_retrying
