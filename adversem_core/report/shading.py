"""Explanations as the reader sees them: words with their tags, and a claim beside its variant."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from adversem_core.analysis.trials import Trial
from adversem_core.records import Explanation
from adversem_core.report.tables import percent

METHOD_NAMES = ("saliency", "input × gradient", "guided backpropagation")


@dataclass(frozen=True, slots=True)
class Weighed:
    """A word or a role tag."""

    side: str
    text: str
    proposition: int
    #: For each method, its share of the whole, and its weight beside the heaviest unit's.
    shares: tuple[float, ...]
    shades: tuple[float, ...]
    tags: "list[Weighed]" = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Shaded:
    trial: Trial
    words: list[Weighed]
    caveats: list[str]


def words_of(explanation: Explanation) -> list[Weighed]:
    methods = explanation.saliency, explanation.input_x_gradient, explanation.guided_backprop
    heaviest = [max(shares) or 1 for shares in methods]
    words: list[Weighed] = []
    for side, text, proposition, *shares in zip(
        explanation.sides, explanation.units, explanation.propositions, *methods, strict=True
    ):
        shades = tuple(share / most for share, most in zip(shares, heaviest, strict=True))
        unit = Weighed(side, text, proposition, tuple(shares), shades)
        (words[-1].tags if proposition else words).append(unit)
    return words


def caveats(explanation: Explanation) -> Iterator[str]:
    if explanation.chunks > 1:
        yield f"Of the evidence's {explanation.chunks} chunks, number {explanation.chunk} decided."
    if explanation.words_cut:
        yield f"Words that were cut off, and so have no weight: {explanation.words_cut:,}."
    if explanation.propositions_cut:
        yield f"Propositions past the model's limit: {explanation.propositions_cut:,}."
    if any(explanation.propositions):
        pairs = zip(explanation.saliency, explanation.propositions, strict=True)
        share = sum(share for share, proposition in pairs if proposition)
        yield f"Role tags carry {percent(share)}% of the saliency."


def side_by_side(
    explanations: Iterable[Explanation], trials: Sequence[Trial]
) -> list[tuple[Shaded, Shaded]]:
    """Each explained variant, after its claim."""
    found = {(each.judge, str(each.claim_id), each.variant_id): each for each in explanations}
    judged = {key: t for t in trials if (key := (t.judge, *t.sentence_id)) in found}
    shaded = {
        key: Shaded(judged[key], words_of(each), list(caveats(each))) for key, each in found.items()
    }
    return [
        (shaded[judge, claim_id, None], variant)
        for (judge, claim_id, variant_id), variant in shaded.items()
        if variant_id
    ]
