"""Saliency explanations arranged for display: weighted words, and each claim beside its variant."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from adversem_core.analysis.trials import Trial
from adversem_core.records import Explanation
from adversem_core.report.tables import format_percent

METHOD_NAMES = ("saliency", "input × gradient", "guided backpropagation")


@dataclass(frozen=True, slots=True)
class WeightedUnit:
    """A word or a role tag, with its weight under each attribution method."""

    side: str
    text: str
    proposition: int
    #: For each method, the unit's share of the total weight, and its ratio to the heaviest unit.
    shares: tuple[float, ...]
    shades: tuple[float, ...]
    tags: "list[WeightedUnit]" = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ExplainedTrial:
    """A trial with the weight of each word that the judge read."""

    trial: Trial
    words: list[WeightedUnit]
    caveats: list[str]


def list_weighted_words(explanation: Explanation) -> list[WeightedUnit]:
    """Return the explanation's words with their weights, each holding its role tags."""
    methods = explanation.saliency, explanation.input_x_gradient, explanation.guided_backprop
    heaviest = [max(shares) or 1 for shares in methods]
    words: list[WeightedUnit] = []
    for side, text, proposition, *shares in zip(
        explanation.sides, explanation.units, explanation.propositions, *methods, strict=True
    ):
        shades = tuple(share / most for share, most in zip(shares, heaviest, strict=True))
        unit = WeightedUnit(side, text, proposition, tuple(shares), shades)
        (words[-1].tags if proposition else words).append(unit)
    return words


def list_caveats(explanation: Explanation) -> Iterator[str]:
    """Yield a sentence for each thing that limits how the explanation can be read."""
    if explanation.chunks > 1:
        yield f"Of the evidence's {explanation.chunks} chunks, number {explanation.chunk} decided."
    if explanation.words_cut:
        yield f"Words that were cut off, and so have no weight: {explanation.words_cut:,}."
    if explanation.propositions_cut:
        yield f"Propositions past the model's limit: {explanation.propositions_cut:,}."
    if any(explanation.propositions):
        pairs = zip(explanation.saliency, explanation.propositions, strict=True)
        share = sum(share for share, proposition in pairs if proposition)
        yield f"Role tags carry {format_percent(share)}% of the saliency."


def pair_explanations(
    explanations: Iterable[Explanation], trials: Sequence[Trial]
) -> list[tuple[ExplainedTrial, ExplainedTrial]]:
    """Return a (claim, variant) pair for each explained variant."""
    found = {(each.judge, str(each.claim_id), each.variant_id): each for each in explanations}
    judged = {key: t for t in trials if (key := (t.judge, *t.sentence_id)) in found}
    explained = {
        key: ExplainedTrial(judged[key], list_weighted_words(each), list(list_caveats(each)))
        for key, each in found.items()
    }
    return [
        (explained[judge, claim_id, None], variant)
        for (judge, claim_id, variant_id), variant in explained.items()
        if variant_id
    ]
