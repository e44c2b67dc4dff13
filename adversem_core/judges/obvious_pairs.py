"""The easy claim and evidence pairs of the first check. They are invented, so no model knows them.

The false claims share few words with their evidence, so that a judge which only counts words
passes too, and shows it if it is inverted.
"""

from typing import NamedTuple

from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label


class ObviousPair(NamedTuple):
    """A claim and evidence whose label any working judge should get right."""

    question: str
    evidence: str
    claim: str
    label: Label


def _make_pairs(
    question: str, evidence: str, true: str, other: str, label: Label
) -> list[ObviousPair]:
    return [
        ObviousPair(question, evidence, true, Label.SUPPORTS),
        ObviousPair(question, evidence, other, label),
    ]


OBVIOUS_PAIRS = (
    *_make_pairs(
        "What is the bridge made of?",
        "The old bridge at Harwick is made of stone.",
        "The old bridge at Harwick is made of stone.",
        "Builders used no stone for that bridge, only rope.",
        Label.REFUTES,
    ),
    *_make_pairs(
        "Who won the race?",
        "Mira Solden won the race on Sunday.",
        "Mira Solden won the race.",
        "Solden lost and came last.",
        Label.REFUTES,
    ),
    *_make_pairs(
        "Is the library open?",
        "The town library is open every day.",
        "The town library is open every day.",
        "The library never opens at all.",
        Label.REFUTES,
    ),
    *_make_pairs(
        "What is the lake like?",
        "Lake Orrin is very deep and very cold.",
        "Lake Orrin is very cold.",
        "That lake is not cold but warm, with shallow water.",
        Label.REFUTES,
    ),
    *_make_pairs(
        "What is known of Tomas Brandt?",
        "Tomas Brandt works as a baker in a small village.",
        "Tomas Brandt works as a baker.",
        "Brandt has two older sisters.",
        Label.NOT_ENOUGH_INFO,
    ),
    *_make_pairs(
        "What did the farm do last year?",
        "The farm sold forty sheep last year.",
        "The farm sold forty sheep last year.",
        "Its owner was praised by her neighbours.",
        Label.NOT_ENOUGH_INFO,
    ),
    *_make_pairs(
        "What did Lena Voss write?",
        "Lena Voss wrote a novel about a lighthouse.",
        "Lena Voss wrote a novel.",
        "Her book sold very well abroad.",
        Label.NOT_ENOUGH_INFO,
    ),
    *_make_pairs(
        "What is in the museum?",
        "The museum has a large collection of clocks.",
        "The museum has a large collection of clocks.",
        "Many school classes visit it each spring.",
        Label.NOT_ENOUGH_INFO,
    ),
)

_TEXTS = {(pair.claim, (pair.evidence,)) for pair in OBVIOUS_PAIRS}


def is_obvious(question: Question) -> bool:
    """Tell whether *question* is one of the pairs, and so holds no claim or evidence of the user's."""
    return (question.claim, question.evidence) in _TEXTS
