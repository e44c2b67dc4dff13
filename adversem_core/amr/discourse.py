"""Decide from surface cues which sentences of a longer text are asserted as they stand."""

import re
from bisect import bisect
from dataclasses import dataclass

from adversem_core.text.sentences import Span, find_sentence_spans

ABOUT_SOURCES = "it is about the sources"
RETRACTED = "another sentence may take it back"

_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)
_CODE = re.compile(r"[`{}|\\=]|</?\w+>|\w\(\)|\w_\w")
_QUESTION = re.compile(r"[?？][\"”’')*_]*(?: ?\[[^\[\]]*\])*$")
_LEAD_IN = re.compile(r":[*_]*$|^\*\*[^*]*[^*.]\*\*$")
_FORWARD = re.compile(r"^(?:here|below)\b|\b(?:the following|as follows)\b")
# "I" is matched separately, since "World War I" is no person.
_SPEAKER = re.compile(r"(?:^|\b[a-z]+ |, |^\w+ )I\b(?!\.|-)")
_READER = re.compile(r"\b(?:you|your|yours|yourself|me|my|please|let['’]s|let us|feel free)\b")
_ABOUT_SOURCES = re.compile(
    r"\b(?:the|these|those|this|provided|given|retrieved) (?:contexts?|passages?|excerpts?|"
    r"documents?|texts?|sources?|information|question|answer|response)\b(?! of\b)"
    r"|\b(?:passage|context|document|source) \d|\b(?:no|enough) (?:information|mention|details)\b"
    r"|\bnot (?:\w+ly )?(?:mentioned|specified|stated|provided|clear)\b|\bunclear\b"
)
_ADVICE = re.compile(
    r"\bit(?: is|['’]s| may be| would be) (?:\w+ )?"
    r"(?:important|worth|best|advisable|essential|crucial|wise|helpful|a good idea)\b"
    r"|^there are (?:several|many|a few|various|a number of)\b|\bhope"
)
_SUPPOSED = re.compile(
    r"^(?:otherwise|alternatively|or|if so|if not|in (?:that|this|which) case|suppose|imagine)\b"
)
_DENIAL = re.compile(
    r"\b(?:myths?|legends?|hoax\w*|rumou?r\w*|misconceptions?|false\w*|untrue|incorrect\w*|wrong\w*|"
    r"inaccura\w+|mistake\w*|erroneous\w*|misleading|debunk\w*|dispro\w+|refut\w+|retract\w+|fake|"
    r"fabricat\w+|unfounded|baseless|unproven|disputed|nonsense|a lie|lies,|joke|kidding|satir\w+|"
    r"correction|outdated|obsolete|superseded|no (?:\w+ )?(?:evidence|proof|truth)|in reality|"
    r"never happened|or so)\b|(?:\bnot|n['’]t|\bno longer) (?:\w+ )?"
    r"(?:true|correct|accurate|right|real|so|the case|happen\w*|appl(?:y|ies)|valid)\b"
    r"|^(?:none|neither) of (?:this|that|these|those|it|them)\b"
    r"|^(?:actually|wait|not really|at least,? that)\b|^(?:no|nope)[.!]"
    r"|(?:\bnot|n['’]t|\bnever (?:did|was))[.!]$"
)
_ANAPHOR = re.compile(r"\b(?:this|that|these|those|above|all|none|neither|both)\b")
#: What follows a lead-in with one of these is a condition, an example or reported speech.
_NON_ASSERTIVE = re.compile(
    r"\b(?:if|unless|when|whether|either|(?:one|any|none) of|not|never|avoid|except|must|may|might|"
    r"could|would|conditions?|criteria|options?|examples?|suppose|imagine|hypothe\w+|scenarios?|"
    r"theor(?:y|ies)|claim\w*|say|says|said|wrote|alleg\w+|argu\w+|belie\w+|think|quot\w+)\b"
)
#: A label or a discourse marker at the start of a sentence.
_OPENING = re.compile(
    r"(?:\*\*[^*\n]{1,60}(?::\*\*|\*\*:| ?\*\* [-–—]) +)?"
    r"(?:(?:yes|no|sure|however|also|additionally|in addition|moreover|furthermore|besides|finally|"
    r"lastly|first(?:ly)?|second(?:ly)?|third(?:ly)?|overall|in short|in summary|in conclusion|"
    r"therefore|thus|as a result|notably|indeed|nevertheless|similarly|for example|for instance|"
    r"(?:according to|based on) the (?:provided |given |retrieved )?"
    r"(?:contexts?|passages?|documents?|text|information)(?: provided| given)?), +"
    r"|(?:and|but) +)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Utterance:
    """A sentence of a longer text, split into its discourse marker or label and its body."""

    start: int
    end: int
    #: A discourse marker or a label, such as "However, " or "**Height:** ".
    opening: str
    body: str
    #: Why the text cannot be taken to assert it, if there is a reason.
    obstacle: str | None


def split_utterances(text: str, title: str = "") -> list[Utterance]:
    """Split *text*, headed by *title*, into sentences, and mark those that it does not assert.

    >>> [each.obstacle for each in split_utterances("Bats are blind. That is a myth. Did you know?")]
    ['another sentence may take it back', 'it passes a verdict', 'it is a question']
    """
    spans = _join_wrapped_lines(text)
    lowered = [text[start:end].lower() for start, end in spans]
    denials = {n for n, sentence in enumerate(lowered) if _DENIAL.search(sentence)}
    denied_until = max((n for n in denials if _ANAPHOR.search(lowered[n])), default=0)
    fences = [fence.start() for fence in _FENCE.finditer(text)]
    utterances, is_withheld, previous_end = [], _is_non_assertive(title.lower()), 0
    for n, (start, end) in enumerate(spans):
        marker, previous_end = text[previous_end:start], end
        opening = match[0] if (match := _OPENING.match(text, start, end)) else ""
        body = text[start + len(opening) : end]
        is_lead_in = "#" in marker or _LEAD_IN.search(body) or _FORWARD.search(body.lower())
        obstacle: str | None
        if bisect(fences, start) % 2 or _CODE.search(body):
            obstacle = "it is code or a table"
        elif _QUESTION.search(body):
            obstacle, is_withheld = "it is a question", is_withheld or _is_non_assertive(lowered[n])
        elif is_lead_in:
            obstacle, is_withheld = "it is a heading or a lead-in", _is_non_assertive(lowered[n])
        elif n in denials:
            obstacle = "it passes a verdict"
        elif n < denied_until or n - 1 in denials or n + 1 in denials:
            obstacle = RETRACTED
        elif (
            is_withheld or ">" in marker or ("*" in opening and _is_non_assertive(opening.lower()))
        ):
            obstacle = "it is quoted or supposed"
        else:
            obstacle = _find_obstacle(body)
        utterances.append(Utterance(start, end, opening, body, obstacle))
    return utterances


def _join_wrapped_lines(text: str) -> list[Span]:
    """Return the sentence spans, joining hard-wrapped lines: half a sentence asserts nothing."""
    spans: list[Span] = []
    previous_end, may_run_on = 0, False
    for start, end in find_sentence_spans(text):
        gap, previous_end = text[previous_end:start], end
        if may_run_on and gap.strip(" \t") in ("\n", "\r\n"):
            start = spans.pop()[0]
        spans.append((start, end))
        may_run_on = not gap.strip() and text[end - 1].isalnum() and text[start] not in "`~"
    return spans


def _is_non_assertive(lead_in: str) -> bool:
    return bool(_NON_ASSERTIVE.search(lead_in) or _DENIAL.search(lead_in))


def _find_obstacle(body: str) -> str | None:
    lower = body.lower()
    if _READER.search(lower) or _SPEAKER.search(body) or _ADVICE.search(lower):
        return "it speaks to the reader"
    if _ABOUT_SOURCES.search(lower):
        return ABOUT_SOURCES
    return "it is quoted or supposed" if _SUPPOSED.match(lower) else None
