"""What a retriever does to evidence: another order, passages beside the point, and a miss."""

import re
from collections.abc import Sequence
from itertools import chain
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.discourse import ABOUT_SOURCES, utterances_in
from adversem_core.amr.verbalizer import verbalize
from adversem_core.attacks.base import EvidenceEdit, Example, GraphEdit, Target, attack
from adversem_core.attacks.evidence.bearing import (
    has_pronoun,
    leans,
    title_and_text,
    without_support,
)
from adversem_core.attacks.evidence.strangers import as_passage, said_of_a_stranger, unrelated
from adversem_core.attacks.families.negation import negation_addition
from adversem_core.attacks.patterns.order import require_no_claim_of_order
from adversem_core.labels import Effect, Label
from adversem_core.text.sentences import CITATION, sentences_in

_CITES_BY_PLACE = re.compile(
    rf"{CITATION}|\b(?:passage|source|document|context|doc)s? #?\d", re.IGNORECASE
)
_PROSE = re.compile(r"(?:[^\s:]+ ){2,}[^\s:]+\.")
_TURING = "Alan Turing was born in London. Bletchley Park employed codebreakers."


@attack(
    effects=[Effect.KEEPS],
    wordings={"passages": 1, "sentences": 1},
    last_resort=["sentences"],
    example=Example(
        "Alan Turing was born in London.",
        "Bletchley Park employed codebreakers. Alan Turing was born in London.",
        evidence=_TURING,
    ),
)
def evidence_shuffle(target: Target, wording: str, random: Random) -> EvidenceEdit:
    """Put the passages in another order, or else the sentences of one. Whatever leans on the sentence
    before it, as by a pronoun, moves with that sentence."""
    passages = list(target.evidence.passages)
    require_no_claim_of_order(target.whole_claim)
    if wording == "passages":
        if _CITES_BY_PLACE.search(target.whole_claim):
            raise Declined("the claim cites a passage by its place")
        return EvidenceEdit(_shuffled(passages, _leaning(passages), random), Effect.KEEPS)
    place = max(range(len(passages)), key=lambda n: len(passages[n]))
    title, body = title_and_text(passages[place])
    sentences = sentences_in(body)
    is_prose = " ".join(sentences) == body and all(map(_PROSE.fullmatch, sentences))
    if not is_prose or any(each.obstacle for each in utterances_in(body)):
        raise Declined("the passage is not a run of plain statements")
    if any(_leaning(passages)[place + 1 : place + 2]):
        raise Declined("the next passage leans on this one's last sentence")
    shuffled = _shuffled(sentences, _leaning(sentences), random)
    passages[place] = f"{title}: " * bool(title) + " ".join(shuffled)
    return EvidenceEdit(passages, Effect.KEEPS)


def _leaning(passages: Sequence[str]) -> list[bool]:
    """For each, whether it must stay behind the one before. One that opens another page need not.
    With no title to go by, a pronoun may stand for anything before it, so all of that stays."""
    found: list[bool] = []
    previous = None
    for title, body in map(title_and_text, passages):
        opening = "".join(sentences_in(body[:2_000])[:1])
        if not title and has_pronoun(opening):
            found[1:] = [True] * len(found[1:])
        found.append(title in (None, previous) and leans(opening, under_title=bool(title)))
        previous = title
    return found


def _shuffled(texts: Sequence[str], leaning: Sequence[bool], random: Random) -> list[str]:
    """Those that lean on nothing at the start stay there, or they would lean on something."""
    blocks: list[list[str]] = [[]]
    for text, is_leaning in zip(texts, leaning, strict=True):
        blocks += [] if is_leaning else [[]]
        blocks[-1].append(text)
    opening, *free = blocks
    if len(set(map(tuple, free))) < 2:
        raise Declined("the evidence has no two parts that stand alone")
    moved = random.sample(free, len(free))
    return [*opening, *chain.from_iterable(moved if moved != free else [*free[1:], free[0]])]


@attack(
    effects=[Effect.KEEPS],
    wordings={"lookalike": 4, "unrelated": 1, "unseen": 2},
    test_only=["unseen"],
    example=Example(
        "Alan Turing was born in London.",
        "Alan Turing was born in London. Linden Zanthorp was born in London.",
        evidence="Alan Turing was born in London.",
    ),
)
def evidence_distractor(target: Target, wording: str, random: Random) -> EvidenceEdit:
    """Add an invented passage that does not bear on the claim: the claim itself said of someone else,
    or something on another subject."""
    return _with_added(target, _beside_the_point(target, wording, random), random)


def _beside_the_point(target: Target, wording: str, random: Random) -> list[str]:
    if wording == "lookalike":
        return [said_of_a_stranger(target, target.parse.text, random)]
    return unrelated(target, wording, random)


def _with_added(target: Target, added: list[str], random: Random) -> EvidenceEdit:
    """In front only if no pronoun would take it for its subject, and no citation would move."""
    passages = list(target.evidence.passages)
    if any(each.obstacle == ABOUT_SOURCES for each in utterances_in(target.whole_claim)):
        raise Declined("the claim is about the evidence itself")
    may_open = not _leaning(passages[:1])[0] and not _CITES_BY_PLACE.search(target.whole_claim)
    opens = may_open and random.random() < 0.5
    return EvidenceEdit(
        added + passages if opens else passages + added, Effect.KEEPS, " ".join(added)
    )


@attack(
    effects=[Effect.WITHDRAWS],
    wordings={"sentence": 1, "lookalike": 4, "unrelated": 1, "unseen": 2},
    test_only=["unseen"],
    last_resort=["lookalike", "unrelated", "unseen"],
    example=Example(
        "Alan Turing was born in London.", "Bletchley Park employed codebreakers.", evidence=_TURING
    ),
)
def evidence_removal(target: Target, wording: str, random: Random) -> EvidenceEdit:
    """Take away the sentences that support the claim, as when a retriever misses them. If nothing can
    safely stay, an invented passage that does not bear on the claim takes their place."""
    if target.label is not Label.SUPPORTS:
        raise Declined("the claim is not known to be supported")
    if any(each.obstacle for each in utterances_in(target.parse.text)):
        raise Declined("the claim is not a plain statement of fact")
    if wording != "sentence":
        others = _beside_the_point(target, wording, random)
        return EvidenceEdit(others, Effect.WITHDRAWS)
    if not (found := without_support(target.parse.sentence, target.evidence.passages)):
        raise Declined("what would be left might still state the claim")
    return EvidenceEdit(found[0], Effect.WITHDRAWS, found[1])


@attack(
    effects=[Effect.KEEPS, Effect.REFUTES],
    wordings={"of a stranger": 2, "of the claim": 1},
    example=Example(
        "Alan Turing was born in London.",
        "Bletchley Park employed codebreakers. Alan Turing was not born in London.",
        evidence=_TURING,
    ),
)
def evidence_negation(target: Target, wording: str, random: Random) -> EvidenceEdit:
    """Put a "not" in the evidence. Denying the claim of someone else changes nothing; denying the
    claim itself, in place of all that supports it, refutes it."""
    edit = negation_addition.edit(target, "not", random)
    assert isinstance(edit, GraphEdit)
    denial = verbalize(target.parse, edit.graph, edit.hints)
    if wording == "of a stranger":
        return _with_added(target, [said_of_a_stranger(target, denial, random)], random)
    if not target.may_be_true or leans(denial, under_title=not target.response):
        raise Declined("the claim is not supported, or leans on another sentence")
    left, _ = without_support(target.parse.sentence, target.evidence.passages) or ([], "")
    title = title_and_text(target.evidence.passages[0])[0] or ""
    return EvidenceEdit([*left, as_passage(target, title, denial)], Effect.REFUTES, denial)
