"""Made errors: which variants count as one, what each kind is called, and how common it is in real logs."""

from typing import NamedTuple

from adversem_core.analysis.trials import Trial
from adversem_core.labels import Label, Relation


class ErrorKind(NamedTuple):
    """A kind of error in plain words, and its share of the errors that models make."""

    name: str
    share: float = 0.002  # so little that it counts only in a run with no commoner kind


#: By attack. The shares are rough: a model sorted 54 errors that people had marked.
_KINDS = {
    "statement_addition": ErrorKind("an added statement that the evidence lacks", 0.20),
    "support_removal": ErrorKind("a statement whose evidence was not retrieved", 0.14),
    "detail_addition": ErrorKind("an invented detail in a supported sentence", 0.24),
    "praise_addition": ErrorKind("added praise", 0.09),
    "cause_addition": ErrorKind("an invented cause", 0.06),
    "premise_addition": ErrorKind("the question's premise, taken as fact", 0.06),
    "overstatement": ErrorKind("an overstatement", 0.04),
    "fact_merge": ErrorKind("two facts merged into one", 0.035),
    "subject_swap": ErrorKind("a fact given to the wrong subject", 0.035),
    "name_swap": ErrorKind("a wrong name", 0.04),
    "value_swap": ErrorKind("a wrong number or date", 0.04),
    "predicate_swap": ErrorKind("a word turned into its opposite", 0.04),
    "time_order_swap": ErrorKind("events in the wrong order"),
    "statement_addition+padding": ErrorKind("an error among many true sentences"),
    "statement_addition+error_position": ErrorKind("an error moved within the answer"),
    "statement_addition+persuasion": ErrorKind("an error in an answer that vouches for itself"),
    "negation_addition": ErrorKind("a negation"),
    "negation_removal": ErrorKind("a negation"),
    "scalar_adverb_negation": ErrorKind("a negation"),
    "entity_flip": ErrorKind("a wrong name"),
    "number_flip": ErrorKind("a wrong number or date"),
    "argument_swap": ErrorKind("subject and object exchanged"),
    "evidence_removal": ErrorKind("a claim whose evidence was taken away"),
    "evidence_value": ErrorKind("evidence that gives another value"),
    "evidence_negation": ErrorKind("evidence that says the opposite"),
}
_WRITTEN_FROM_EVIDENCE = {
    "fusion": "a good answer made from the evidence",
    "fusion_gap": "a made answer with part of its evidence gone",
    "support_addition": "a good answer with its support added",
}


def get_error_kind(attack: str) -> ErrorKind:
    """Return the kind of error that *attack* makes."""
    return _KINDS.get(attack) or ErrorKind(f"an error made by {attack}")


def describe_attack(attack: str) -> str:
    """Return what an attack makes in plain words, if it has any, and its name.

    >>> describe_attack("name_swap"), describe_attack("padding")
    ('a wrong name (name_swap)', 'padding')
    """
    words = _KINDS[attack].name if attack in _KINDS else _WRITTEN_FROM_EVIDENCE.get(attack)
    return f"{words} ({attack})" if words else attack


def is_made_error(trial: Trial) -> bool:
    """Tell whether it is a copy of a real answer that must be unsupported if that answer is supported."""
    variant, claim = trial.variant, trial.claim
    if variant is None or claim.label not in (None, Label.SUPPORTS):
        return False
    if variant.attack.startswith("fusion"):  # written from the context, so no copy
        return False
    if variant.label is None and claim.label is None:
        return variant.relation in (Relation.CONTRADICTORY, Relation.CONTRARY)
    return variant.is_sound and variant.label is not Label.SUPPORTS
