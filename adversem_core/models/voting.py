"""Judging each piece of the evidence by itself, and taking the commonest verdict."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise

import torch

from adversem_core.models.classifier import Classifier, Reading
from adversem_core.models.pairs import Pair, traced_pair
from adversem_core.models.tracing import Trace, Unit
from adversem_core.text.sentences import sentence_spans

# A shorter sentence is mostly a page's title, which says nothing without the one after it.
_LEAST_WORDS = 6
# Gradients keep every activation, so a long page cannot be traced whole.
_MOST_TRACED = 16


def pieces_of(evidence: Sequence[str]) -> list[str]:
    """The passages, or the sentences of a lone passage. There is always at least one.

    >>> pieces_of(["Oslo. It is the capital of Norway. It lies at the head of a fjord."])
    ['Oslo. It is the capital of Norway.', 'It lies at the head of a fjord.']
    """
    passages = [passage for passage in evidence if passage.strip()]
    if len(passages) != 1:
        return passages or [""]
    text, cuts = passages[0], [0]
    for _, end in sentence_spans(text)[:-1]:
        if sum(word[0].isalnum() for word in text[cuts[-1] : end].split()) >= _LEAST_WORDS:
            cuts.append(end)
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


def tally(probabilities: torch.Tensor) -> torch.Tensor:
    """Each label's share of the votes, from a row of probabilities for each piece.

    The mean of the rows is one more vote, which can break a tie but never overturn a majority.

    >>> tally(torch.tensor([[0.6, 0.4], [0.6, 0.4], [0.0, 1.0]]))
    tensor([0.6000, 0.4000])
    """
    pieces, labels = probabilities.shape
    votes = torch.nn.functional.one_hot(probabilities.argmax(-1), labels).sum(0)
    return (votes + probabilities.mean(0)) / (pieces + 1)


class Voter(Classifier):
    def vote(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[Reading | None]:
        """For each claim and its evidence, the labels' shares of the votes."""
        pairs = [_pairs(*question) for question in questions]
        readings = iter(self.read([pair for each in pairs for pair in each]))
        return [_voted(list(islice(readings, len(each)))) for each in pairs]

    def trace_vote(self, claim: str, evidence: Sequence[str]) -> Trace:
        """A count has no gradient, so the pieces' mean probabilities stand for it."""
        pairs, model = _pairs(claim, evidence), self._model
        traced = [traced_pair(self._tokenizer, pair, self.window) for pair in pairs]
        chosen = self._surest(pairs)
        features = [{name: ids[0] for name, ids in traced[at][0].items()} for at in chosen]
        inputs = self._tokenizer.pad(features, padding_side="right", return_tensors="pt")
        inputs, width = inputs.to(model.device), inputs["input_ids"].size(1)

        def placed(unit: Unit, piece: int) -> Unit:
            rows = (chosen.index(piece) * width + row for row in unit.rows)
            return replace(unit, rows=tuple(rows) if piece in chosen else ())

        by_piece = [[placed(unit, at) for unit in own] for at, (_, own) in enumerate(traced)]
        claims = zip(*([u for u in units if u.side == "claim"] for units in by_piece), strict=True)
        units = [replace(same[0], rows=sum((u.rows for u in same), ())) for same in claims]
        units += [unit for units in by_piece for unit in units if unit.side == "evidence"]
        return Trace(
            model,
            lambda: model(**inputs).logits.log_softmax(-1).logsumexp(0),
            self.labels,
            units,
            model.get_input_embeddings(),
        )

    def _surest(self, pairs: Sequence[Pair]) -> list[int]:
        """The places of as many pieces as can be traced at once: those most for the winner."""
        readings = [reading for reading in self.read(pairs) if reading]
        outcome = _voted(readings)
        assert outcome is not None
        winner = max(outcome.probabilities, key=outcome.probabilities.__getitem__)
        ranked = sorted(range(len(pairs)), key=lambda at: -readings[at].probabilities[winner])
        return ranked[:_MOST_TRACED]


def _pairs(claim: str, evidence: Sequence[str]) -> list[Pair]:
    return [Pair(piece, claim) for piece in pieces_of(evidence)]


def _voted(readings: Sequence[Reading | None]) -> Reading | None:
    read = [reading for reading in readings if reading]
    if len(read) < len(readings):
        return None
    shares = tally(torch.tensor([list(reading.probabilities.values()) for reading in read]))
    probabilities = dict(zip(read[0].probabilities, shares.tolist(), strict=True))
    return Reading(probabilities, any(reading.evidence_cut for reading in read))
