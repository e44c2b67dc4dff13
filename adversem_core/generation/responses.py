"""Attacking one sentence of a longer response, and putting it back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from adversem_core.amr.declined import Declined
from adversem_core.amr.discourse import Utterance, utterances_in
from adversem_core.amr.english import capitalised, is_dictionary_word, verb_lemma, words
from adversem_core.amr.parser import MOST_CHARACTERS, EmbeddedParser
from adversem_core.amr.syntax.clues import Clues
from adversem_core.attacks.evidence.nouns import PERSON_NOUNS
from adversem_core.generation.outcomes import Request, unmade_row
from adversem_core.hashing import content_key
from adversem_core.labels import Relation
from adversem_core.records import Status, Variant
from adversem_core.text.sentences import CITATION

_ENDING = re.compile(rf"(?:\s?{CITATION}){{0,9}}(?:\s?[.!])?(?:\s?{CITATION}){{0,9}}$")
_EMPHASIS = re.compile(r"(\*{1,3})(?=[^\s*])([^*]{1,200}?)(?<=\S)\1")
_CITED = re.compile(rf"{CITATION}\s?[.!]?$")
_ANSWERING = re.compile(r"(?:yes|no|sure),", re.IGNORECASE)
_QUOTED_STOPS = ('."', ".”")
_SMALL_WORDS = words("a an the it in on at by to for from of as not no there what according")


def is_dressed(utterance: Utterance) -> bool:
    """Whether a lone sentence has what a chat model adds to it, and a parser trips over."""
    has_extras = _CITED.search(utterance.body) or _EMPHASIS.search(utterance.body)
    return not utterance.obstacle and bool(has_extras or _ANSWERING.match(utterance.opening))


@dataclass(frozen=True, slots=True)
class Part:
    response: str
    utterance: Utterance
    number: int
    of: int
    #: The next sentence, whose pronouns may lean on this one.
    following: str

    @property
    def place(self) -> str:
        return f"sentence {self.number} of {self.of}"

    @property
    def is_all_that_is_said(self) -> bool:
        return self.of == 1 and not self.utterance.opening

    @property
    def text(self) -> str:
        """As a claim of its own: with no opening, citations at its end or Markdown emphasis."""
        text = capitalised(" ".join(self._words_and_ending()[0].split()))
        return text if text.endswith(_QUOTED_STOPS) else f"{text}."

    def put(self, text: str, evidence: str = "") -> str:
        """The response with *text* in this sentence's place, and every other character as it was."""
        if text == self.text:
            return self.response
        utterance, (old, ending) = self.utterance, self._words_and_ending()
        if text.endswith("?"):
            ending = ending.replace(".", "?").replace("!", "?") if ending else "?"
        elif old.endswith(_QUOTED_STOPS) and text.endswith("."):
            ending = f".{ending}"
        new = text[:-1] if text.endswith((".", "?")) else text
        if new.endswith((".", *_QUOTED_STOPS)):
            ending = ending.removeprefix(".")
        if old[:1].islower() or utterance.opening.rstrip()[-1:] not in ("", *"*:-–—"):
            new = _in_mid_sentence(new, old, evidence)
        for mark, phrase in dict.fromkeys(_EMPHASIS.findall(utterance.body)):
            if found := re.search(rf"(?<![\w*]){re.escape(phrase)}(?![\w*])", new):
                new = f"{new[: found.start()]}{mark}{phrase}{mark}{new[found.end() :]}"
        start = utterance.start + len(utterance.opening)
        return self.response[:start] + new + ending + self.response[utterance.end :]

    def _words_and_ending(self) -> tuple[str, str]:
        plain = _EMPHASIS.sub(r"\2", self.utterance.body)
        ending = _ENDING.search(plain)
        assert ending  # it matches the empty string
        return plain[: ending.start()], ending[0]


def _in_mid_sentence(text: str, old: str, evidence: str) -> str:
    """*text* without its capital, unless it opens with a name, going by the other two texts."""
    first, *others = text.split()
    word = first.rstrip(",")
    is_known = word in re.findall(r"[\w'’-]+", old) or " ".join([first, *others[:1]]) in evidence
    is_plain = word.lower() in _SMALL_WORDS or word.lower() in old.split()
    is_name = not is_plain and (is_known or not is_dictionary_word(word))
    keeps_capital = is_name or (len(word) > 1 and not word.istitle())
    return text if keeps_capital else text[0].lower() + text[1:]


_PERSONAL = words("he him his she her hers")
_PLURAL = words("they them their theirs these those both")
_IMPERSONAL = _PLURAL | words("it its this such there then same former latter")
#: Words that no pronoun stands for.
_NO_ANTECEDENTS = words(
    "a an the all some many most every is are was were be been being has have had do does did may "
    "might must can could will would of in on at by to for from with and but that who which than "
    "more less fewer over under least perhaps probably sometimes often still again also already year"
)
_NO_POINTER = re.compile(r"\bsuch as\b|\bthere (?:is|are|was|were|has|have)\b")
_INTRODUCTION = re.compile(r"(?<!\bis )(?<!\bwas )(?<!\bas )\ban? \w", re.IGNORECASE)


def broken_pronoun(sentence: str, variant: Variant, following: str) -> str | None:
    """The pronoun, if the edit may have taken away its antecedent or given it a rival."""
    following = _NO_POINTER.sub("", re.sub(r"^(that|so|neither|nor)\b", "this", following.lower()))
    later: list[str] = re.findall(r"[a-z]+", following)
    impersonal = next((word for word in later if word in _IMPERSONAL), None)
    if variant.relation in (Relation.CONTRARY, Relation.CONTRADICTORY):
        # "Ann did not build a mill. It is red."
        return impersonal if _INTRODUCTION.search(sentence) else None
    is_alias = variant.relation is Relation.EQUIVALENT and variant.grounding is not None
    if variant.relation is Relation.UNKNOWN or is_alias:
        return None
    old, new = _content(sentence), _content(variant.text or sentence)
    known = set(map(_key, old))
    # An opening such as "Speaking of art" is no rival, but "Experts confirm that" is one for "they".
    rest = list(dropwhile(lambda word: _key(word) not in known, new))
    if any(word.endswith("s") and word != "seems" for word in new[: len(new) - len(rest)]):
        if plural := next((w for w in (*sentence.lower().split(), *later) if w in _PLURAL), None):
            return plural
    if impersonal and list(map(_key, old)) != list(map(_key, rest)):
        return impersonal
    people = {_key(w) for w in (*old, *rest) if w[0].isupper() or w in PERSON_NOUNS}
    before, after = ([key for key in map(_key, each) if key in people] for each in (old, rest))
    return None if before == after else next((word for word in later if word in _PERSONAL), None)


def _content(text: str) -> list[str]:
    return [
        word for word in re.findall(r"[^\W\d]{2,}", text) if word.lower() not in _NO_ANTECEDENTS
    ]


def _key(word: str) -> str:
    """The same for "wrote" and "written", since a modal changes the verb's form."""
    lemmas = (verb_lemma(word, tag) for tag in ("VBD", "VBN", "VBZ"))
    return next(filter(None, lemmas), word.lower())


NO_STATEMENT = "no sentence of the response is a plain statement"
BROKEN_PRONOUN = "the edit may change what a pronoun stands for"

_MOST_SENTENCES_READ = 30
#: Which of an attack's tries is its row. A failure ends them, so that a rerun resumes there.
_PREFERRED = (Status.KEPT, Status.FAILED, Status.REJECTED, Status.NOT_APPLICABLE)


class Tries:
    """The rounds of requests that a claim takes. A claim of one sentence takes one: itself.

    Give the rows for all of `requests()` to `take`, until there are none; then read `rows()`.
    """

    def __init__(self, request: Request, parser: EmbeddedParser, seed: int, most: int) -> None:
        self._request, seed = request, seed + request.draw
        self._tried: dict[str, list[Variant]] = defaultdict(list)
        parts: Sequence[Part | None]
        try:
            parts = parts_to_try(request, parser, seed, most) or [None]
        except Exception as error:  # one claim's trouble never stops the rest
            parts = []
            self._tried.update({n: [unmade_row(request, n, error)] for n in request.chains})
        self._untried = {
            name: sorted(parts, key=lambda part: content_key(seed, name, part and part.text))
            for name in request.chains
        }

    def requests(self, ahead: int = 0) -> list[Request]:
        """Those of this round, or of a later one if nothing is kept before it."""
        names: dict[Part | None, list[str]] = defaultdict(list)
        for name, parts in self._untried.items():
            if ahead < len(parts):
                names[parts[ahead]].append(name)
        whole = self._request
        return [
            replace(
                whole,
                claim=part.text,
                chains={n: whole.chains[n] for n in each},
                is_part=not part.is_all_that_is_said,
            )
            if part
            else whole
            for part, each in names.items()
        ]

    def later_requests(self) -> list[Request]:
        rounds = max(map(len, self._untried.values()))
        return [request for ahead in range(1, rounds) for request in self.requests(ahead)]

    def take(self, rows: Iterable[Variant]) -> None:
        for row in rows:
            part = self._untried[row.attack].pop(0)
            placed = self._in_place(row, part) if part else row
            self._tried[row.attack].append(placed)
            if placed.status in (Status.KEPT, Status.FAILED):
                self._untried[row.attack].clear()

    def rows(self) -> list[Variant]:
        return [min(self._tried[name], key=_rank) for name in self._request.chains]

    def _in_place(self, row: Variant, part: Part) -> Variant:
        if row.status is Status.KEPT and (word := broken_pronoun(part.text, row, part.following)):
            row = unmade_row(self._request, row.attack, Declined(BROKEN_PRONOUN, word))
        return replace(
            row,
            text=row.text and part.put(row.text, "\n".join(self._request.evidence)),
            detail="; ".join(filter(None, (part.place, row.detail))),
        )


def _rank(row: Variant) -> tuple[int, bool]:
    """Among refusals, that of an edit that fitted its sentence says most."""
    return _PREFERRED.index(row.status), row.reason != BROKEN_PRONOUN


def parts_to_try(request: Request, parser: EmbeddedParser, seed: int, most: int) -> list[Part]:
    """A seeded choice of the sentences, those that parse if any does. None for a plain claim."""
    utterances = utterances_in(request.claim)
    if len(utterances) < 2 and not any(map(is_dressed, utterances)):
        return []
    following = [*(each.body for each in utterances[1:]), ""]
    parts = [
        Part(request.claim, each, n + 1, len(utterances), following[n])
        for n, each in enumerate(utterances)
        if not each.obstacle and " " in each.body and len(each.body) <= MOST_CHARACTERS
    ]
    if not parts:
        obstacles = dict.fromkeys(each.obstacle or "it is too short or long" for each in utterances)
        raise Declined(NO_STATEMENT, "; ".join(obstacles))
    parts.sort(key=lambda part: content_key(seed, part.text))
    del parts[max(most, _MOST_SENTENCES_READ) :]
    clues = Clues.from_evidence(request.evidence)
    parses = parser.parse([part.text for part in parts], [clues] * len(parts))
    parsed = [part for part, parse in zip(parts, parses, strict=True) if not parse.doubt]
    # A language model may read what spaCy cannot, but a fragment is not worth its calls.
    if chosen := parsed or [part for part in parts if part.utterance.body.endswith(".")]:
        return chosen[:most]
    raise Declined(NO_STATEMENT, parses[0].doubt)
