"""A classifier that learns each piece of the evidence under the claim's label, and then votes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from adversem_core.models.design import VoteDesign
from adversem_core.models.pairs import Encoded
from adversem_core.models.voting import pieces_of, tally
from adversem_core.training.cues import words_in
from adversem_core.training.learners.base import Learner
from adversem_core.training.learners.classifier import ClassifierLearner
from adversem_core.training.mixes import TrainingRow
from adversem_core.training.plan import Job

# As many as FEVER's retrieval gives. With no bound, one long page would fill a step's memory.
_MOST_PIECES = 5


@dataclass(frozen=True, slots=True)
class Ballot:
    pieces: Sequence[Encoded]

    def __len__(self) -> int:
        return max(map(len, self.pieces))


class VoteLearner(Learner[Ballot]):
    def __init__(self, job: Job, **loading: Any) -> None:
        super().__init__(job)
        self._voter = voter = ClassifierLearner(job, **loading)
        self.model, self.tokenizer = voter.model, voter.tokenizer
        self.labels, self.window = voter.labels, voter.window

    def encode(self, claim: str, evidence: Sequence[str]) -> Ballot:
        return Ballot([self._voter.encode(claim, [piece]) for piece in pieces_of(evidence)])

    def fitted(self, row: TrainingRow) -> tuple[Ballot | None, bool]:
        """The pieces that share most words with the claim, each within the window.

        Each piece is taught the row's label, so a decoy is none of them.
        """
        pieces, words = pieces_of(row.without_decoys), words_in(row.claim)
        nearest = sorted(pieces, key=lambda piece: -len(words & words_in(piece)))[:_MOST_PIECES]
        fitted = [self._voter.fitted(replace(row, evidence=(piece,))) for piece in nearest]
        kept = [example for example, _ in fitted if example]
        is_cut = len(kept) < len(pieces) or any(is_cut for _, is_cut in fitted)
        return (Ballot(kept), is_cut) if kept else (None, False)

    def scores(self, model: Any, examples: Sequence[Ballot], device: torch.device) -> torch.Tensor:
        by_row = self._of_pieces(model, examples, device)
        return torch.stack([tally(pieces.exp()) for pieces in by_row]).log()

    def losses(self, model: Any, examples: Sequence[Ballot], right: torch.Tensor) -> torch.Tensor:
        by_row = zip(self._of_pieces(model, examples, right.device), right, strict=True)
        return -torch.stack(
            [pieces.masked_fill(~own, -torch.inf).logsumexp(-1).mean() for pieces, own in by_row]
        )

    def save(self, folder: Path) -> None:
        self._voter.save(folder)
        VoteDesign().save(folder)

    def _of_pieces(
        self, model: Any, examples: Sequence[Ballot], device: torch.device
    ) -> Sequence[torch.Tensor]:
        """For each example, its pieces' log-probabilities."""
        pieces = [piece for example in examples for piece in example.pieces]
        logits = self._voter.scores(model, pieces, device)
        return torch.split(logits.float().log_softmax(-1), [len(each.pieces) for each in examples])
