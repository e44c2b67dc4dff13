"""A summary as a message for Slack's incoming webhooks."""

import html
import re
from typing import Any

from adversem_core.notify import wording
from adversem_core.notify.summary import Summary, clipped

# Slack refuses a whole message for one section that is too long. Its limits are in characters;
# these are in bytes, which is never fewer, however it counts.
_LONGEST_SECTION = 3000
_LONGEST_TEXT = 3900
_ROOM_FOR_JUDGES = 6000
_MOST_JUDGES = 20

# Some services that take Slack's messages notify on the bare word too.
_MENTION = re.compile(r"@(?=(?:all|channel|everyone|here)\b)", re.IGNORECASE)


def message(summary: Summary, link: str | None) -> dict[str, Any]:
    """Users' text goes only where Slack reads no markup."""
    paragraphs = wording.about_judges(summary)
    judges = _as_many_as_fit(list(map(_plain, paragraphs[:_MOST_JUDGES])), _ROOM_FOR_JUDGES)
    if left_out := len(paragraphs) - len(judges):
        judges.append(f"The report has {left_out:,} more.")
    sections = [_plain(wording.headline(summary)), *judges, _plain(wording.about_method(summary))]
    examples = [_plain(wording.about_example(example)) for example in summary.examples]
    blocks = [_section(text) for text in (*sections, *examples)]
    blocks += _anchor(link, "Open the report") or [
        _section(_plain(f"The report is in {summary.run}"))
    ]
    return _message("\n".join(_as_many_as_fit(sections, _LONGEST_TEXT)), blocks)


def notice(text: str, link: str | None) -> dict[str, Any]:
    return _message(_plain(text), [_section(_plain(text)), *_anchor(link, "Open the run")])


def _anchor(link: str | None, title: str) -> list[dict[str, Any]]:
    """No block if there is no link, or no room for it."""
    anchor = f"<{html.escape(link or '', quote=False)}|{title}>"
    if not link or _size(anchor) > _LONGEST_SECTION:
        return []
    return [{"type": "section", "text": {"type": "mrkdwn", "text": anchor, "verbatim": True}}]


def _message(text: str, blocks: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "text": text,  # for notifications
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": blocks,
    }


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}


def _plain(text: str) -> str:
    """Escaped, and cut to fit a section, never inside an escape.

    >>> _plain("<!channel> & co")
    '&lt;!channel&gt; &amp; co'
    """
    length = _LONGEST_SECTION
    while True:
        escaped = _MENTION.sub("@\N{WORD JOINER}", html.escape(clipped(text, length), quote=False))
        if _size(escaped) <= _LONGEST_SECTION:
            return escaped
        length = length * 3 // 4


def _as_many_as_fit(lines: list[str], room: int) -> list[str]:
    while _size("\n".join(lines)) > room:
        lines = lines[:-1]
    return lines


def _size(text: str) -> int:
    return len(text.encode())
