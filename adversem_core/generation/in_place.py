"""Attacking a response of several sentences one sentence at a time, whatever the back end.

Each attack tries the sentences in an order of its own and keeps the first that works, so there is
still one row for each claim × attack.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from adversem_core.generation.outcomes import Request, unmade_row
from adversem_core.generation.parts import Part, is_dressed
from adversem_core.generation.pronouns import broken_pronoun
from adversem_core.hashing import content_key
from adversem_core.records import Status, Variant
from adversem_core.semantics.declined import Declined
from adversem_core.semantics.discourse import utterances_in
from adversem_core.semantics.parser import MOST_CHARACTERS, EmbeddedParser
from adversem_core.semantics.syntax.clues import Clues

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
