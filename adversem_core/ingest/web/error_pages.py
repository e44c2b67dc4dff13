"""Detecting pages with status 200 that hold a notice, such as a captcha, in place of content.

An article may quote any of these phrases, so one counts only where the page says little else.
"""

import re
from typing import NamedTuple

from adversem_core.ingest.web.pages import FetchFailure, FetchOutcome


class _ErrorPage(NamedTuple):
    outcome: FetchOutcome
    phrases: str  # what such a page tells its reader
    titles: str  # the whole of its title or first line, but for the site's name
    topic: str  # what the rest of it talks about


_ERROR_PAGES = (
    _ErrorPage(
        FetchOutcome.RATE_LIMITED,
        r"too many requests|rate.limit (?:exceeded|reached)|you(?:'re| are|'ve| have) (?:being|been) "
        r"(?:temporarily )?(?:rate.limited|throttled)|exceeded (?:the|your|our) [\w ]{0,20}(?:limit|quota)"
        r"|please slow down|(?:making|sending) requests too",
        r"(?:error )?429|(?:429 )?too many requests|rate limit(?:ed| exceeded)?|slow down",
        r"request|try again|\bwait\b|limit",
    ),
    _ErrorPage(
        FetchOutcome.CAPTCHA,
        r"(?:verify|verifying|confirm|prove|make sure) (?:that )?you(?:'re| are) (?:a human|human|not a"
        r"|a real)|are you a (?:robot|human)|i(?:'m| am) not a robot|checking (?:your browser|if the site)"
        r"|(?:complete|solve) (?:the|this) (?:captcha|security check)|unusual (?:traffic|activity) from"
        r"|enable javascript and cookies|think you were a bot|press (?:&|and) hold to",
        r"just a moment|attention required|security check|captcha|pardon our interruption",
        r"captcha|robot|\bbots?\b|browser|automated|security|network|ray id",
    ),
    _ErrorPage(
        FetchOutcome.CONSENT_PAGE,
        r"\b(?:we|partners|(?:web)?site)(?: also)? (?:uses?|stores?|sets?|places?)\b[^.]{0,60}cookies"
        r"|(?:accept|allow|reject) (?:all|cookies)\b|(?:value|respect|care about) your privacy"
        r"|(?:our|the) use of cookies|manage (?:your )?(?:cookie|consent|privacy)|access information on "
        r"(?:a|your) device|(?:need|ask for) your consent|(?:wir verwenden|utilisons des|utilizamos) cookies",
        r"before you continue(?: to [\w .]+)?|(?:cookie |privacy )?consent(?: required)?"
        r"|cookie (?:notice|settings|preferences)|your privacy(?: choices)?",
        r"cookie|consent|privacy|partners|personali[sz]|personal data|advertis|\bads\b|preferences"
        r"|settings|accept|reject|agree|legitimate interest|your (?:device|experience|choice)",
    ),
    _ErrorPage(
        FetchOutcome.SOFT_404,
        r"(?:page|article|content|story|url|video)(?: that)?(?: you(?:'re| are| were)? "
        r"(?:looking for|requested))? (?:(?:was |is )?not found|(?:can ?not|can't|could not|couldn't) be "
        r"found|(?:does not|doesn't|no longer) exists?|(?:is no longer|isn't|is not) available)"
        r"|(?:can ?not|can't|could not|couldn't) (?:seem to )?find (?:the|that|this) page"
        r"|domain(?: name)? (?:is|may be) for sale|wayback machine (?:has not|doesn't have)",
        r"(?:error )?404(?: error)?|(?:404 )?(?:page |file )?not found",
        r"\bpage\b|search|\blink\b|moved|removed",
    ),
    _ErrorPage(
        FetchOutcome.DENIED,
        r"(?:log ?in|sign ?in|subscribe|register) to (?:continue|read|view|see)|you (?:must|need to) "
        r"(?:log|sign) ?in|you (?:don't|do not) have permission|you have been blocked"
        r"|(?:not |un)available in (?:your (?:country|region)|most european)",
        r"access denied|(?:403 )?forbidden|log ?in|sign ?in",
        r"subscri|account|password|access",
    ),
    _ErrorPage(
        FetchOutcome.SERVER_ERROR,
        r"(?:site|service|server|we) (?:is|are) (?:currently |temporarily )+(?:unavailable|down)"
        r"|please try again later|error establishing a database connection",
        r"(?:50\d )?(?:internal server error|bad gateway|service unavailable)",
        r"server|maintenance|try again",
    ),
    _ErrorPage(
        FetchOutcome.NO_TEXT,
        r"(?:enable|turn on|requires?) javascript|javascript is (?:disabled|required|not available)",
        r"loading|redirecting",
        r"javascript|browser",
    ),
)
_BANNER = re.compile(r"^(?:we|(?:this|our) (?:web)?site) uses? cookies\b.{0,400}\n?", re.I | re.M)
_MAX_NOTICE_LENGTH = 30_000  # characters; some list every advertising partner
_MAX_UNDER_A_TITLE, _MAX_UNDER_A_FIRST_LINE = 2000, 600
_MIN_OTHER_PROSE = 150
_MIN_PROSE_LENGTH = 40  # anything shorter is taken for a button or a menu
_NOTICE_SHARE = 0.75


def raise_if_error_page(title: str, text: str) -> None:
    """Raise `FetchFailure` if the page is a captcha, paywall, soft 404 or similar notice."""
    if len(text) > _MAX_NOTICE_LENGTH:
        return
    text = text.lower().replace("’", "'")
    first_line = text.partition("\n")[0] if len(text) < _MAX_UNDER_A_FIRST_LINE else ""
    headings = re.split(r" [-–—|·] |: |\n", f"{title.lower()}\n{first_line}")
    headings = [heading.strip(" .!…") for heading in headings]
    sentences = re.split(r"(?<=[.!?])\s+|\n", text)
    for notice in _ERROR_PAGES:
        heading = next((each for each in headings if re.fullmatch(notice.titles, each)), None)
        # Sites pad the page for a missing article with other stories.
        if heading and (len(text) < _MAX_UNDER_A_TITLE or notice.outcome is FetchOutcome.SOFT_404):
            raise FetchFailure(notice.outcome, f"the page is headed {heading!r}")
        phrase = re.search(notice.phrases, text)
        if phrase and _has_little_other_text(notice, sentences):
            raise FetchFailure(notice.outcome, f"the page says {phrase[0]!r} and little else")


def remove_cookie_banners(text: str) -> str:
    """Return the text without the lines that announce the use of cookies."""
    return _BANNER.sub("", text).strip()


def _has_little_other_text(notice: _ErrorPage, sentences: list[str]) -> bool:
    prose = [sentence for sentence in sentences if len(sentence) >= _MIN_PROSE_LENGTH]
    pattern = f"{notice.phrases}|{notice.topic}"
    other = sum(len(sentence) for sentence in prose if not re.search(pattern, sentence))
    # A report on the topic is as full of its words, but does not speak to the reader.
    to_reader = [sentence for sentence in prose if re.search(r"\b(?:you|your|we|our)\b", sentence)]
    is_notice_throughout = other < (1 - _NOTICE_SHARE) * sum(map(len, prose))
    return other < _MIN_OTHER_PROSE or (is_notice_throughout and 3 * len(to_reader) > len(prose))
