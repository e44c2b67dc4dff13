"""Splitting text into sentences, by rules that need no model and take linear time.

In doubt it does not split: two sentences taken for one are easier to notice than half of one.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

#: A source marker such as [1], [2, 3], [doc4], [^5] or [citation needed].
CITATION = r"(?:\[\^?[A-Za-z ]{0,9}\d[\d,;:\- –]{0,20}\]|\[citation needed\]|【[^【】\n]{1,40}】)"


def _to_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BEFORE_A_NAME = _to_word_set(
    "Mr Mrs Ms Mx Messrs Dr Drs Prof Rev Fr Hon Pres Gov Sen Sens Rep Reps Lt Gen Col Maj Capt Sgt "
    "Cpl Pvt Adm Cmdr Brig Supt Pt Smt Engr Ste Mt Ft vs Vs v cf viz e.g i.e E.g a.k.a feat approx incl"
)
_BEFORE_A_NUMBER = _to_word_set(
    "no nos vol vols fig figs eq ch sec art op p pp pt ca c est rs ksh sh tel ext ver "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
_MAY_END_A_SENTENCE = _to_word_set(
    "Inc Ltd Corp Co Bros Jr Sr St Ave Blvd Rd Dept Univ Govt Assn Esq Ph.D etc al ft lb lbs oz sq "
    "Calif Fla Mass Penn Va Ga Ky Ill Ariz Colo Conn Mich Minn Tenn Wis"
)
#: Words that are seldom written with a capital unless they open a sentence.
_OPENERS = _to_word_set(
    "a an the this that these those it its he his she her they their we our you your i there here "
    "in on at by for from as after before during since although while when if but however also "
    "some many most both each all what which who how why"
)
_QUESTION_OPENERS = _to_word_set(
    "who whom whose what which when where why how is are was were do does did has have had can "
    "could will would should"
)
_INTERJECTIONS = _to_word_set(
    "yes no sure certainly absolutely hello hi thanks great okay ok sorry"
)
_NEVER_LAST = _to_word_set("a an the of in on at to by for from with and or that is are was were")

_LINE = re.compile(r"[^\n\r\f\v\x85\u2028\u2029]+")
_MARKER = re.compile(r"\s*(?:(?:[-*+•‣◦▪–>]|#{1,6}|\(?\d{1,2}[.)]|\(?[a-z]\))\s+){0,3}")
_STOP = re.compile(
    rf"(?<![.!?…])(?P<marks>[.!?…]++)[\"”’')\]*_]{{0,4}}(?: ?{CITATION}){{0,9}}(?=\s)"
    r"|[。！？]++[”」』）]?"
)
_LAST_WORD = re.compile(r"(?<![\w.])[\w.]*$")
_NEXT_WORDS = re.compile(r"\s*[\"“‘'(\[*_`$£€¿¡#@]{0,4}(\w*)(\.?)\s?(\w*)")
_ENCLOSER = re.compile(
    r"(?P<opens>[(\[“«]|(?<![^\s(\[*_:—])(?:\"(?=\S)|['‘](?=[^\W\d])))"
    r"|[)\]”»]|(?<=\S)(?:\"|['’](?!\w))"
)
_KIND = {mark: kind for kind in ("()", "[]", '“”"', "«»", "‘’'") for mark in kind}
#: How many characters a rule may look back, which keeps splitting linear in time.
_MAX_LOOKBEHIND = 200


def split_sentences(text: str) -> list[str]:
    """Return the sentences of *text*, without list markers.

    >>> split_sentences("Dr. J. Ames paid $1.50.[1] She saw Mamma Mia! in May.\\n- It rained")
    ['Dr. J. Ames paid $1.50.[1]', 'She saw Mamma Mia! in May.', 'It rained']
    """
    return [text[start:end] for start, end in find_sentence_spans(text)]


def find_sentence_spans(text: str) -> list[Span]:
    """Return each sentence's start and end. Only white space and list markers lie between them."""
    return [
        (offset + start, offset + end)
        for offset, last in _find_blocks(text)
        for start, end in _split_block(text[offset:last])
    ]


def _find_blocks(text: str) -> list[Span]:
    """Return the span of each line, joining lines that were wrapped in mid-sentence."""
    blocks: list[Span] = []
    previous = ""
    for match in _LINE.finditer(text):
        is_next = blocks and text[blocks[-1][1] : match.start()] in ("\n", "\r\n")
        if is_next and _is_wrapped(previous, match[0]):
            blocks[-1] = (blocks[-1][0], match.end())
        else:
            blocks.append(match.span())
        previous = match[0]
    return blocks


def _is_wrapped(line: str, following: str) -> bool:
    line, following = line.rstrip(), following.lstrip()
    if not line or not following or _skip_list_marker(following, 0):
        return False
    is_unfinished = line[-1] == "," or line.rsplit(None, 1)[-1] in _NEVER_LAST
    return is_unfinished or (line[-1].isalnum() and following[0].islower())


def _skip_list_marker(block: str, start: int) -> int:
    marker = _MARKER.match(block, start)
    return marker.end() if marker else start


def _split_block(block: str) -> Iterator[Span]:
    start, enclosed = _skip_list_marker(block, 0), _find_enclosed_spans(block)
    for stop in _STOP.finditer(block):
        while enclosed and enclosed[-1][1] <= stop.end():
            enclosed.pop()
        is_enclosed = enclosed and enclosed[-1][0] < stop.start()
        if stop.start() > start and not is_enclosed and _is_sentence_end(block, start, stop):
            yield start, stop.end()
            start = _skip_list_marker(block, stop.end())
    if start < (end := len(block.rstrip())):
        yield start, end


def _find_enclosed_spans(block: str) -> list[Span]:
    """Return the outermost closed quotations and brackets, last first."""
    opened: dict[str, list[int]] = {kind: [] for kind in _KIND.values()}
    spans: list[Span] = []
    for mark in _ENCLOSER.finditer(block):
        waiting = opened[_KIND[mark[0]]]
        if mark["opens"]:
            waiting.append(mark.start())
        elif waiting:
            start = waiting.pop()
            while spans and spans[-1][1] > start:
                start = min(start, spans.pop()[0])
            spans.append((start, mark.end()))
    return spans[::-1]


def _is_sentence_end(block: str, start: int, stop: re.Match[str]) -> bool:
    if not (marks := stop["marks"]):
        return True
    before = block[max(start, stop.start() - _MAX_LOOKBEHIND) : stop.start()]
    last, ahead = _LAST_WORD.search(before[-30:]), _NEXT_WORDS.match(block, stop.end())
    assert last and ahead  # both match the empty string
    word, (following, dot, second) = last[0], ahead.groups()
    opens = following.lower() in _OPENERS and not (dot and len(following) == 1)
    if marks[-1] in "!?":
        is_bare = stop[0] == marks
        if following.islower() and not (is_bare and marks[-1] == "?"):
            return False
        is_title_case = second.istitle() and second.lower() in _OPENERS
        continues = following.islower() or not opens or is_title_case
        return not (continues and _may_end_a_title(before, word, marks[-1]))
    if _skip_list_marker(block, stop.end()) > ahead.start(1) and word.islower():
        return True  # the next item of a list that is run into one line
    if word in _BEFORE_A_NAME or (
        word.isdigit() and before.endswith(f": {word}") and len(word) < 3
    ):
        return False
    if word.lower() in _BEFORE_A_NUMBER and not following.istitle():
        return False
    is_initials = re.search(r"(^|\.)[^\W\d]$", word)
    if (is_initials and stop[0] == marks) or word in _MAY_END_A_SENTENCE or marks != ".":
        return opens and following.istitle()
    if following.islower():
        return opens and word.islower() and stop[0] == marks
    return bool(following) or block[ahead.end(1) : ahead.end(1) + 1] not in ",;:.)"


def _may_end_a_title(before: str, word: str, mark: str) -> bool:
    """Return whether a ! or ? may be part of a name rather than the end of a sentence.

    It may in "Yahoo! Japan" and "Doctor Who? is", but not "Sure! Paris" or "Who built Rome? Men".
    """
    words = re.findall(r"\w[\w'’]*", before)
    if not word[:1].isupper() or (word.lower() in _INTERJECTIONS and len(words) == 1):
        return False
    is_question = mark == "?" and words[0].lower() in _QUESTION_OPENERS
    return not (is_question and any(each.islower() and each not in ("of", "the") for each in words))
