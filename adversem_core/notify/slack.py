"""Messages for Slack's incoming webhooks."""

import html
import re
from typing import Any

from adversem_core.notify import formatting
from adversem_core.notify.summary import Summary, clip_middle

# Slack refuses a whole message for one section that is too long. Its limits are in characters;
# these are in bytes, which is safe however it counts them.
_MAX_SECTION_BYTES = 3000
_MAX_TEXT_BYTES = 3900
_MAX_JUDGES_BYTES = 6000
_MAX_JUDGES = 20

# Some services that take Slack's messages notify on the bare word too.
_MENTION = re.compile(r"@(?=(?:all|channel|everyone|here)\b)", re.IGNORECASE)


def build_summary_message(summary: Summary, link: str | None) -> dict[str, Any]:
    """Return the Slack message for a summary. Users' text goes only where Slack reads no markup."""
    paragraphs = formatting.describe_judges(summary)
    judges = _keep_lines_that_fit(
        list(map(_escape_and_fit, paragraphs[:_MAX_JUDGES])), _MAX_JUDGES_BYTES
    )
    if left_out := len(paragraphs) - len(judges):
        judges.append(f"The report has {left_out:,} more.")
    sections = [
        _escape_and_fit(formatting.format_headline(summary)),
        *map(_escape_and_fit, formatting.describe_recommendation(summary)),
        *judges,
        _escape_and_fit(formatting.describe_method(summary)),
    ]
    examples = [
        _escape_and_fit(formatting.describe_example(example)) for example in summary.examples
    ]
    blocks = [_build_section(text) for text in (*sections, *examples)]
    blocks += _build_link_blocks(link, "Open the report") or [
        _build_section(_escape_and_fit(f"The report is in {summary.run}"))
    ]
    return _build_message("\n".join(_keep_lines_that_fit(sections, _MAX_TEXT_BYTES)), blocks)


def build_notice_message(text: str, link: str | None) -> dict[str, Any]:
    """Return a Slack message of plain *text*, with a link to the run if one is given."""
    return _build_message(
        _escape_and_fit(text),
        [_build_section(_escape_and_fit(text)), *_build_link_blocks(link, "Open the run")],
    )


def _build_link_blocks(link: str | None, title: str) -> list[dict[str, Any]]:
    """Return the block for a link, or none if the link is missing or too long."""
    anchor = f"<{html.escape(link or '', quote=False)}|{title}>"
    if not link or _count_bytes(anchor) > _MAX_SECTION_BYTES:
        return []
    return [{"type": "section", "text": {"type": "mrkdwn", "text": anchor, "verbatim": True}}]


def _build_message(text: str, blocks: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "text": text,  # for notifications
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": blocks,
    }


def _build_section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}


def _escape_and_fit(text: str) -> str:
    """Escape *text* and cut it to fit a section, never inside an escape sequence.

    >>> _escape_and_fit("<!channel> & co")
    '&lt;!channel&gt; &amp; co'
    """
    length = _MAX_SECTION_BYTES
    while True:
        escaped = _MENTION.sub(
            "@\N{WORD JOINER}", html.escape(clip_middle(text, length), quote=False)
        )
        if _count_bytes(escaped) <= _MAX_SECTION_BYTES:
            return escaped
        length = length * 3 // 4


def _keep_lines_that_fit(lines: list[str], room: int) -> list[str]:
    while _count_bytes("\n".join(lines)) > room:
        lines = lines[:-1]
    return lines


def _count_bytes(text: str) -> int:
    return len(text.encode())
