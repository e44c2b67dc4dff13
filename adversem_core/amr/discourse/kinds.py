"""Whether a sentence of an answer states something, decided from its clauses.

A sentence is a statement unless every clause of it is shown to be something else. A word counts
only in its grammatical place: "I hope so" is a courtesy, and "Bob Hope was born in London" is not.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING

from adversem_core.amr.discourse.clauses import find_subject, is_negated, list_predicates
from adversem_core.amr.english import to_word_set

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token


class SentenceKind(StrEnum):
    """A sentence is a statement, or its kind says why it makes no claim."""

    STATEMENT = "statement"
    QUESTION = "question"
    COURTESY = "courtesy"  # a greeting, an offer of help, a sign-off
    REFUSAL = "refusal"  # it says that the speaker or the sources lack the answer
    LEAD_IN = "lead-in"  # it is read with what follows it
    HEADING = "heading"
    CITATION = "citation"
    CODE = "code"
    THINKING = "thinking"


SOURCES = to_word_set(
    "context passage excerpt document documentation text source information article snippet "
    "material summary data datum result"
)
SAYING = to_word_set(
    "mention specify state provide say contain include give indicate discuss address offer explain "
    "describe detail answer clarify note report highlight suggest outline present reveal "
    "elaborate summarize have"
)
_INFORMATION = SOURCES | to_word_set(
    "detail answer access mention knowledge idea indication specific"
)
_ANSWERING = SAYING | to_word_set(
    "know find see help assist tell confirm determine verify access locate comment "
    "understand recall remember notice realize guess unsure sure certain aware familiar able hear do"
)
_LACKING = to_word_set("unable unsure lack unclear insufficient")
_AT_HAND = to_word_set("available enough sufficient clear possible")
_GIVEN = to_word_set("provided given retrieved available search source")
_POLITE = to_word_set(
    "hope apologize apologise thank appreciate understand agree see sorry afraid glad happy welcome "
    "pleased ready here help assist wish"
)
_ASKING = to_word_set("ask question know help clarify specify rephrase assistance hesitate")
#: What a listener says of something that they have just been told.
_REACTIONS = to_word_set(
    "great good excellent interesting fascinating cool nice awesome amazing wonderful fair tough tricky "
    "funny sad crazy true right correct bad weird odd strange impressive wild neat insane incredible "
    "surprising terrible awful hilarious ridiculous sweet fun fantastic unbelievable unfortunate scary "
    "lot shame pity sense pleasure"
)
_TALK = to_word_set(
    "question point idea luck day night morning afternoon evening choice catch chat chatting talk "
    "talking conversation fact stuff"
)
_INTERJECTIONS = _REACTIONS | to_word_set(
    "hello hi hey greetings goodbye bye thanks thank cheers regards best sure certainly absolutely "
    "okay ok alright course well oh ah wow haha ha lol hmm yeah yea sorry welcome apologies enjoy "
    "indeed exactly agreed anyway same neither problem worries"
)
_FILLERS = to_word_set(
    "of there you a an what how very so much and all have yes no too really pretty "
    "to with as know hear that s me here it is was not"
)
#: With no clause after them, these only keep a conversation going: "I know!", "I guess so."
_MUSING = to_word_set("know guess bet imagine think believe suppose mean")
_FINITE = ("VBZ", "VBP", "VBD", "MD")
_ASSENT = re.compile(r"\W*(?:(yes|yep|true|correct)|no|nope|false)\W*", re.I)
_QUESTION = re.compile(r"[?？][!)\W]*$")
_TAG_QUESTION = re.compile(r"\w \w+, (?:\w+n't (?:it|he|she|they|there)|right|correct)\?$")
_DID_YOU_KNOW = re.compile(
    r"\bd(?:id|o) you know,? (?:that )?(?!wh|how|if|about|any|much|of)(?=\w+(?: \S+){3})", re.I
)
_NOT = r"(?:\b(?:no|not|cannot|unclear|insufficient|unable)|n['’]t)\b"
#: A lone sentence with none of these is a statement, so a set of claims needs no parse.
MAY_BE_TALK = re.compile(
    r"(?i)\b(?:i|me|my|you|we)\b|[:!?]$|^(?:\S++ ?){0,3}$|^(?:that|this|here|hope|sorry|please|for)\b"
    rf"|{_NOT}.*\b(?:{'|'.join(_INFORMATION | SAYING - {'have'})})"
    rf"|\b(?:{'|'.join(SOURCES)})s?\b.*{_NOT}"
)


def find_kind_by_form(text: str) -> SentenceKind | None:
    """Return the kind of a sentence that has no words or is a question, in any language."""
    if not any(map(str.isalnum, re.sub(r"https?://\S+", "", text))):
        return SentenceKind.CITATION
    is_asked = _QUESTION.search(text) and not re.search(r"[\"”’']\W*$", text)
    return SentenceKind.QUESTION if is_asked and not find_fact_in_question(text) else None


def find_fact_in_question(text: str) -> str | None:
    """Return what "Did you know that …?" states."""
    found = _DID_YOU_KNOW.search(text)
    return f"{text[found.end() :].rstrip('?! ')}." if found else None


def read_assent(text: str) -> bool | None:
    """Return True for a bare "Yes", False for a bare "No", and None for anything else."""
    found = _ASSENT.fullmatch(text)
    return bool(found[1]) if found else None


def find_kind(doc: "Doc") -> SentenceKind:
    """Return the kind of a parsed sentence that is no question."""
    words = [token for token in doc if token.is_alpha or token.like_num]
    if read_assent(doc.text) is None and _is_interjection(words):
        return SentenceKind.COURTESY
    if _is_inverted(doc):
        return SentenceKind.QUESTION
    kinds = set(map(find_clause_kind, list_clauses(doc)))
    if SentenceKind.STATEMENT in kinds or not kinds:
        return SentenceKind.STATEMENT
    return SentenceKind.REFUSAL if SentenceKind.REFUSAL in kinds else kinds.pop()


def _is_inverted(doc: "Doc") -> bool:
    """Tell whether the reader is asked something with no question mark: "how often do you go"."""
    finite = next((token for token in doc[:-1] if token.tag_ in _FINITE), None)
    is_inverted = finite is not None and finite.pos_ == "AUX" and finite.nbor().lower_ == "you"
    opens = doc[0] == finite or doc[0].tag_.startswith("W")
    return is_inverted and opens and doc[0].lower_ != "should" and "," not in doc.text


def is_declarative(doc: "Doc") -> bool:
    """Tell whether a question opens with a statement, as "It fell, didn't it?" does."""
    if (finite := next((token for token in doc if token.tag_ in _FINITE), None)) is None:
        return False
    if _TAG_QUESTION.search(doc.text):
        return True
    verb = finite.head if finite.dep_ in ("aux", "auxpass") else finite
    subject = find_subject(verb)
    if subject is None or subject.i > finite.i or subject.lower_ in ("i", "you", "we", "that"):
        return False
    asks = any(token.tag_.startswith("W") or token.dep_ == "mark" for token in doc[: finite.i])
    return not asks and verb.dep_ in ("ROOT", "ccomp") and doc[0].pos_ != "AUX"


def list_clauses(doc: "Doc") -> Iterator["Token"]:
    """Yield the head of each clause that the sentence asserts in its own right."""
    waiting = [token for token in doc if token.dep_ == "ROOT" or _is_aside(token)]
    while waiting:
        yield (head := waiting.pop())
        for child in head.children:
            # spaCy takes the first of two spliced clauses for a complement of the second.
            is_spliced = child.dep_ == "ccomp" and (child.i < head.i or _is_polite_frame(head))
            is_spliced |= child.dep_ == "ccomp" and _is_news(head)
            is_joined = child.dep_ in ("conj", "parataxis") or is_spliced or _is_conceded(child)
            if is_joined and child.pos_ in ("VERB", "AUX"):
                waiting.append(child)
            elif child.dep_ == "acomp" and not is_negated(head):  # "I am sure that it fell"
                waiting += (c for c in child.children if c.dep_ == "ccomp" and not _has_speaker(c))


def _is_polite_frame(verb: "Token") -> bool:
    is_frame = _lemma(verb) in _MUSING | {"understand", "see", "agree", "be"}
    return is_frame and not is_negated(verb) and _is_speaker(find_subject(verb))


def _is_aside(verb: "Token") -> bool:
    """Tell whether the verb is that of ", which opened in 1987", which holds whatever it hangs on."""
    return verb.dep_ == "relcl" and verb.left_edge.i > 0 and verb.left_edge.nbor(-1).text == ","


def _is_news(verb: "Token") -> bool:
    """Tell whether the verb is that of "I did not know that it fell", which says that it fell."""
    return _lemma(verb) == "know" and any(child.lower_ == "did" for child in verb.children)


def _is_conceded(clause: "Token") -> bool:
    marks = (child.lower_ for child in clause.children if child.dep_ == "mark")
    return clause.dep_ == "advcl" and any(
        m in ("although", "though", "while", "because") for m in marks
    )


def find_clause_kind(head: "Token") -> SentenceKind:
    """Return what the clause of *head* would make of a sentence that had no other."""
    subject, lemmas = find_subject(head), {_lemma(each) for each in list_predicates(head)}
    is_unable = is_negated(head) or bool(lemmas & _LACKING)
    if subject and _is_speaker(subject):
        return _find_speakers_kind(head, lemmas, is_unable, is_alone=subject.lower_ == "i")
    if is_unable and _says_sources_are_silent(head, subject, lemmas):
        return SentenceKind.REFUSAL
    if is_unable and _is_beyond_the_speaker(head, subject):
        return SentenceKind.REFUSAL
    if subject is None and _points_elsewhere(head):
        return SentenceKind.CITATION
    if _is_request(head, subject, lemmas) or _is_reaction(head, subject, lemmas):
        return SentenceKind.COURTESY
    return SentenceKind.LEAD_IN if is_presentation(head) else SentenceKind.STATEMENT


def _find_speakers_kind(
    head: "Token", lemmas: set[str], is_unable: bool, is_alone: bool
) -> SentenceKind:
    """Sort a clause about "I" or "we". "I have no dog" and "We do not ship" can be as false as any."""
    parts = [child for part in list_predicates(head) for child in part.children]
    objects = {_lemma(part) for part in parts if part.dep_ == "dobj"} - {
        "that",
        "it",
        "this",
        "you",
    }
    roles = {child.dep_ for child in head.children}
    if "best" in {part.lower_ for part in parts} and _lemma(head) in ("do", "try"):
        aims = {_lemma(t) for t in head.subtree if t.tag_ == "VB" and t.i > head.i}
        return SentenceKind.COURTESY if aims <= _ANSWERING else SentenceKind.STATEMENT
    if head.dep_ == "conj" and "nsubj" not in roles and _lemma(head.head) == "guess":
        return find_clause_kind(head.head)  # "I would rather not guess and mislead you"
    if is_unable and objects & _INFORMATION:
        return SentenceKind.REFUSAL
    if not is_alone:
        is_polite = _lemma(head) in ("hope", "apologize", "apologise", "thank")
    elif is_unable and lemmas & _ANSWERING - {"have"}:
        return SentenceKind.REFUSAL
    elif _lemma(head) == "wonder":
        return SentenceKind.QUESTION
    elif _lemma(head) in _MUSING:
        is_polite = not (objects or roles & {"prep", "xcomp"} or (is_unable and "ccomp" in roles))
    else:
        is_offer = any(child.tag_ == "MD" for child in head.children) and bool(lemmas & SAYING)
        is_offer = (is_offer or "need" in lemmas) and objects <= _INFORMATION | _ASKING
        is_polite = bool(lemmas & _POLITE) or (is_offer and "ccomp" not in roles)
    return SentenceKind.COURTESY if is_polite else SentenceKind.STATEMENT


def _says_sources_are_silent(head: "Token", subject: "Token | None", lemmas: set[str]) -> bool:
    """Tell whether a negative clause is about what the evidence lacks."""
    if subject is None and head.lower_ == "sure":
        return True
    if is_source(subject):
        return bool(lemmas & (SAYING | _LACKING | _AT_HAND))
    if subject and subject.lower_ in ("it", "they") and _lemma(head) in SAYING - {"have", "offer"}:
        lacks = {_lemma(child) for child in head.children if child.dep_ == "dobj"}
        if lacks & {"detail", "information", "specific"} or _lemma(head) == "mention":
            return True
    if any(child.dep_ == "expl" for child in head.children):
        return bool(lemmas & _INFORMATION)
    parts = (child for part in list_predicates(head) for child in part.children)
    if phrases := [part for part in parts if part.dep_ in ("prep", "agent")]:
        # "According to the passage, you do not have to pay" cites it, and is no complaint about it.
        is_impersonal = subject is None or subject.lower_ == "it" or subject.dep_ == "nsubjpass"
        is_impersonal = is_impersonal and "have" not in lemmas
        phrases = [p for p in phrases if is_impersonal or p.lower_ not in ("according", "based")]
        nouns = (token for phrase in phrases for token in phrase.subtree if is_source(token))
        cites = any(noun.left_edge.lower_ in ("the", "these") for noun in nouns)
        return cites and bool(lemmas & (_ANSWERING | _LACKING | _AT_HAND))
    is_passive = subject is not None and subject.dep_ == "nsubjpass"
    return is_passive and _lemma(head) in ("mention", "specify", "state")


def _is_beyond_the_speaker(head: "Token", subject: "Token | None") -> bool:
    """Tell whether a negative clause is like "That is not something I can answer"."""
    clauses = (c for part in head.children if part.dep_ == "attr" for c in part.children)
    return (
        subject is not None
        and subject.lower_ in ("that", "this", "it")
        and any(
            _is_speaker(find_subject(c)) and _lemma(c) in _ANSWERING - {"have"}
            for c in clauses
            if c.dep_ == "relcl"
        )
    )


def _points_elsewhere(head: "Token") -> bool:
    """Tell whether the clause is like "For more information, see the guide"."""
    purposes = (c for p in head.children if p.lower_ == "for" for c in p.children)
    wants_more = any(_lemma(noun) in ("information", "detail") for noun in purposes)
    return wants_more and _lemma(head) in ("see", "refer")


def _is_request(head: "Token", subject: "Token | None", lemmas: set[str]) -> bool:
    """Tell whether the reader is thanked, or invited to go on talking. A step to take is a claim."""
    own = [token for token in head.subtree if head in (token.head, token.head.head)]
    near = set(map(_lemma, own))
    if subject and subject.lower_ == "you":
        asks = _lemma(head) == "ask" and not any(c.dep_ in ("dobj", "prep") for c in head.children)
        return asks or (bool(lemmas & {"welcome", "right"}) and len(own) < 7)
    if subject:  # in "Hope this helps" spaCy may find one
        return head.doc[0].lower_ == "hope" and head.doc[0].pos_ != "PROPN"
    if lemmas & {"thank", "hope", "sorry"} or any(token.text == "me" for token in own):
        return True
    if any(token.dep_ in ("dobj", "pobj") and token.pos_ == "PROPN" for token in own):
        return False
    if _lemma(head) in ("let", "feel", "hesitate"):
        return bool(_ASKING & near)
    wants_more = lemmas & {"provide", "clarify", "rephrase", "share"} and _INFORMATION & near
    return "please" in near and bool(wants_more)


def _is_reaction(head: "Token", subject: "Token | None", lemmas: set[str]) -> bool:
    """Tell whether the clause is like "That is a great question" or "It was nice to talk"."""
    is_copula = _lemma(head) in ("be", "sound", "seem") or "sense" in map(_lemma, head.children)
    if subject is None or not is_copula or is_negated(head):
        return False
    if subject.lower_ == "it":
        return bool(lemmas & _REACTIONS) and not _TALK.isdisjoint(map(_lemma, head.subtree))
    parts = [*list_predicates(head), *(child for child in head.children if child.dep_ == "dobj")]
    details = (c for part in parts for c in part.children if c.dep_ in ("prep", "advcl", "relcl"))
    is_bare = all(each.lower_ in ("of", "know", "hear") for each in details)
    is_bare = is_bare and not any(token.like_num for token in head.subtree)
    wanted = {"that": _REACTIONS | _TALK, "this": {"question"}}.get(subject.lower_, set())
    return is_bare and not wanted.isdisjoint(map(_lemma, parts))


def _is_interjection(words: "list[Token]") -> bool:
    said = {word.lower_ for word in words}
    if said & {"it", "not"} and said.isdisjoint({"sure", "true", "chatting", "talking"}):
        return False  # "It is sweet" is about something
    return bool(said & _INTERJECTIONS) and said <= _INTERJECTIONS | _TALK | _FILLERS


def is_presentation(head: "Token") -> bool:
    """Tell whether a clause only announces what follows, as "Here is a summary" does."""
    opens = any(c.lower_ in ("here", "below") and c.i < head.i for c in head.children)
    after_colon = head.doc.text.partition(": ")[2]
    return (
        opens
        and _lemma(head) == "be"
        and not after_colon
        and not any(c.dep_ == "nsubj" and c.i < head.i for c in head.children)
    )


def is_source(noun: "Token | None") -> bool:
    """Tell whether *noun* stands for the evidence: "the passage", but not "the tax document"."""
    if noun is None or _lemma(noun) not in SOURCES:
        return False
    has_other = any(
        child.dep_ in ("compound", "poss") and child.lower_ not in ("search", "source", "your")
        for child in noun.children
    )
    # "The results show no link" is a finding, unless they are those of the search.
    is_given = any(word.lower_ in _GIVEN for word in noun.doc[max(0, noun.i - 1) : noun.i + 2])
    return not has_other and (
        is_given or _lemma(noun) not in ("data", "datum", "result", "material")
    )


def _is_speaker(subject: "Token | None") -> bool:
    if subject is None or subject.lower_ not in ("i", "we"):
        return False
    return subject.i == 0 or subject.nbor(-1).pos_ != "PROPN"  # as in "Elizabeth I"


def _has_speaker(clause: "Token") -> bool:
    subject = find_subject(clause)
    return subject is not None and subject.lower_ in ("i", "you", "this", "that")


def _lemma(token: "Token") -> str:
    return token.lemma_.lower()
