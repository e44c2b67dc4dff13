"""Which side of support a reply's own words take, since "Yes" may answer either question.

It is used only to doubt a yes or a no, and never gives a verdict.
"""

import re
from collections.abc import Iterator

_JUDGED = r"(?:it|this|that|(?:answer|claim|response|statement|summary|output|text|sentence)s?)"
_IS = r"(?:['’]s| is| are| was| seems| appears)(?:n['’]t| not)?(?: to be)?(?: \w+ly)?"
_AGAINST = (
    r"hallucinat\w+|fabricat\w+|contradict\w+|refut\w+|conflicts? with|made[ -]up|makes up"
    r"|un(?:supported|grounded|faithful|substantiated|founded|verifiable)|inconsisten\w+"
    r"|inaccura\w+|discrepanc\w+|misleading|misrepresent\w+|invents|go(?:es)? beyond"
    r"|(?:factual|contains?|has|there (?:is|are))(?: an?| no| any| some| several)? (?:error|mistake)s?"
    r"|(?:absent|missing) from|(?:adds|introduces) (?:\w+ )?(?:detail|information|fact|claim)s?"
    r"|(?:false|incorrect|invented) (?:information|claim|statement|detail|fact)s?"
    rf"|{_JUDGED}{_IS} (?:false|wrong|incorrect|untrue|invented)"
)
_FOR = (
    r"supported|grounded|faithful|consistent|entailed|backed|substantiated"
    rf"|(?:supports?|entails?|confirms?) (?:the )?{_JUDGED}|{_JUDGED}{_IS} (?:true|correct|accurate)"
    r"|(?:everything|all|every)(?: \w+){0,4} (?:is|are) (?:stated|mentioned|present|found|in the)"
)
# These say something only when denied: evidence may well state another date.
_IF_DENIED = r"support|mention(?:s|ed)?|stated|present in|found in|appear in|(?<=not )in the"
_CUE = re.compile(rf"\b(?:(?P<against>{_AGAINST})|(?P<pro>{_FOR})|{_IF_DENIED})\b", re.I)
_DENIAL = re.compile(
    r"\b(?:no|not(?! only)|never|none|nothing|neither|nor|without|cannot|free (?:of|from)|lacks?|zero"
    r"|fails? to|(?<!the )(?<!not )only|partly|partially|rather than)\b|n['’]t\b",
    re.I,
)
_DENIED_AFTER = re.compile(r"[ -]free\b|s? (?:is |are |was |were )?(?:not \w+|absent)|: none", re.I)
_CLAUSE_END = re.compile(r"[,;(]|\b(?:and|but|because|since|so|as|though|although|which)\b", re.I)
_CONTRAST = re.compile(r"\b(?:but|however|except|though|although|while|yet)\b", re.I)


def find_side(sentence: str) -> bool | None:
    """Return whether *sentence* speaks for support, or None if it takes no side.

    >>> texts = "It contains a hallucination.", "Nothing is hallucinated.", "The year is 1950."
    >>> list(map(find_side, texts))
    [False, True, None]
    """
    sides = [side for clause in _CLAUSE_END.split(sentence) for side in _find_sides(clause)]
    if not all(sides):
        return False
    return True if sides and not _CONTRAST.search(sentence) else None


def _find_sides(clause: str) -> Iterator[bool]:
    for cue in _CUE.finditer(clause):
        is_denied = bool(_DENIAL.search(clause, 0, cue.end()))
        if cue["against"]:
            yield is_denied or bool(_DENIED_AFTER.match(clause, cue.end()))
        elif cue["pro"] or is_denied:
            yield not is_denied
