"""SemBERT, an encoder whose words are joined with their role tags: the network and its inference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from adversem_core.errors import AdversemError
from adversem_core.labels import Label
from adversem_core.models.classifier import ClassifierOutput, PairModel
from adversem_core.models.loading import get_batch_tokens, load_model
from adversem_core.models.model_files import ModelFiles, SemBertDesign
from adversem_core.models.pairs import batch_by_length
from adversem_core.models.speedups import skip_unreachable_positions
from adversem_core.models.tracing import Side, Trace, TracedTag, TracedWord
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.sembert_input import CLAIM, EVIDENCE, AlignedPair, Aligner
from adversem_core.srl.tags import OUTSIDE

_HEAD = "sembert.safetensors"
_DROPOUT = 0.1


class WordPooler(nn.Module):
    """Pools subwords into words: a convolution of width three within each word, then the maximum."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.convolution, self.activation = nn.Linear(3 * size, size), nn.ReLU()

    def forward(self, subwords: Tensor, word_of: Tensor, words: int) -> Tensor:
        """Return a vector for each word. *word_of* gives each subword's word, or -1 for padding."""
        joined = (word_of[:, 1:] == word_of[:, :-1])[..., None]
        before = nn.functional.pad(subwords[:, :-1] * joined, (0, 0, 1, 0))
        after = nn.functional.pad(subwords[:, 1:] * joined, (0, 0, 0, 1))
        # Added to the subwords, so that a short training starts from what the encoder knows.
        mixed = subwords + self.activation(
            self.convolution(torch.cat([before, subwords, after], -1))
        )
        places = (word_of + 1)[..., None].expand_as(mixed)
        empty = mixed.new_zeros(len(mixed), words + 1, mixed.size(-1))
        pooled: Tensor = empty.scatter_reduce(1, places, mixed, "amax", include_self=False)
        return pooled[:, 1:]


class LinearJoin(nn.Module):
    """Joins a word's tags from all propositions by a linear layer over their concatenation."""

    def __init__(self, design: SemBertDesign) -> None:
        super().__init__()
        self.linear = nn.Linear(design.max_propositions * design.tag_size, design.tag_size)

    def forward(self, tags: Tensor, is_there: Tensor) -> Tensor:
        joined: Tensor = self.linear((tags * is_there[..., None]).flatten(-2))
        return joined


class AttentionJoin(nn.Module):
    """Joins a word's tags by attention, which ignores the order of the propositions."""

    def __init__(self, design: SemBertDesign) -> None:
        super().__init__()
        size = design.tag_size
        self.score = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1, bias=False))

    def forward(self, tags: Tensor, is_there: Tensor) -> Tensor:
        scores = self.score(tags).float().masked_fill(~is_there[..., None], -1e9)
        joined: Tensor = (scores.softmax(-2) * tags).sum(-2)
        return joined


class SemBertHead(nn.Module):
    """Classifies a pair from the encoder's subword states and the role tags."""

    def __init__(self, design: SemBertDesign, size: int, labels: int) -> None:
        super().__init__()
        self.pooler = WordPooler(size)
        self.tag_embeddings = nn.Embedding(len(design.tags), design.tag_size, padding_idx=0)
        self.join = (LinearJoin if design.join == "linear" else AttentionJoin)(design)
        self.from_word = nn.Linear(size, size)
        self.from_tags = nn.Linear(design.tag_size, size, bias=False)
        self.activation, self.dropout = nn.ReLU(), nn.Dropout(_DROPOUT)
        self.classifier = nn.Linear(2 * size, labels)

    def forward(self, subwords: Tensor, word_of: Tensor, tag_ids: Tensor) -> Tensor:
        words = self.pooler(subwords, word_of, tag_ids.size(1))
        roles = self.join(self.tag_embeddings(tag_ids), tag_ids != 0)
        # One layer over word and tags side by side, in halves so that each starts at its own scale.
        joint = self.activation(self.from_word(words) + self.from_tags(roles))
        # The first word alone would never see another word's tag.
        strongest = (joint * (tag_ids[..., :1] != 0)).amax(1)
        logits: Tensor = self.classifier(self.dropout(torch.cat([joint[:, 0], strongest], -1)))
        return logits


class SemBert(nn.Module):
    """An encoder with a head that also reads role tags.

    The word embeddings are `encoder.get_input_embeddings()`, the tags' `head.tag_embeddings`.
    """

    def __init__(self, encoder: Any, design: SemBertDesign) -> None:
        super().__init__()
        skip_unreachable_positions(encoder)
        self.encoder, self.design = encoder, design
        self.head = SemBertHead(design, encoder.config.hidden_size, encoder.config.num_labels)
        self._no_split_modules = encoder._no_split_modules  # where FSDP may cut

    def forward(self, word_of: Tensor, tag_ids: Tensor, **subwords: Tensor) -> Tensor:
        """Return logits. *tag_ids* is rows × words × propositions; *subwords* go to the encoder."""
        hidden = self.encoder(**subwords).last_hidden_state
        logits: Tensor = self.head(hidden.float(), word_of, tag_ids)
        return logits

    def save(self, folder: Path) -> None:
        """Write the encoder, the head and the design to *folder*."""
        self.encoder.save_pretrained(folder)
        save_file(self.head.state_dict(), folder / _HEAD)
        self.design.save(folder)


def load_sembert(files: ModelFiles, design: SemBertDesign) -> tuple[Any, SemBert]:
    """Load the tokenizer and the model that `SemBert.save` left in *files*."""
    tokenizer, encoder = load_model(files, transformers.AutoModel)
    model = SemBert(encoder, design)
    try:
        model.head.load_state_dict(load_file(files.folder / _HEAD))
    except (OSError, RuntimeError, SafetensorError):
        raise AdversemError(
            f"{files.name} lacks a valid {_HEAD}, so its verdicts would be random. "
            "Copy the whole folder, or train the judge again."
        ) from None
    return tokenizer, model


class SemBertReader(PairModel):
    """Runs a saved SemBERT, to give each claim a probability for each label."""

    def __init__(
        self,
        files: ModelFiles,
        design: SemBertDesign,
        labels: Sequence[Label],
        annotator: Annotator,
    ) -> None:
        super().__init__(*load_sembert(files, design), labels)
        self.aligner = Aligner(self._tokenizer, design, annotator)

    @torch.inference_mode()
    def read(self, rows: Sequence[AlignedPair]) -> list[ClassifierOutput | None]:
        """Return a reading of each row, in order; None for one that overflows the window."""
        readings: list[ClassifierOutput | None] = [None] * len(rows)
        device = self._model.encoder.device
        lengths = {at: len(row) for at, row in enumerate(rows) if len(row) <= self.window}
        for batch in batch_by_length(lengths, get_batch_tokens(device)):
            logits = self._model(**self.aligner.collate([rows[at] for at in batch], device))
            for at, shares in zip(batch, logits.softmax(-1).tolist(), strict=True):
                readings[at] = self._build_output(shares)
        return readings

    def trace(self, row: AlignedPair) -> Trace:
        """Return the forward pass and its words and tags, from which saliency is computed."""
        model = self._model
        inputs = self.aligner.collate([row], model.encoder.device)
        units = [
            *self._list_units(row, CLAIM, "claim", row.claim),
            *self._list_units(row, EVIDENCE, "evidence", " ".join(row.evidence)),
        ]
        layers = model.encoder.get_input_embeddings(), model.head.tag_embeddings
        return Trace(model, lambda: model(**inputs), self.labels, units, *layers)

    def _list_units(
        self, row: AlignedPair, side: int, name: Side, text: str
    ) -> Iterator[TracedWord]:
        subwords, slots = defaultdict(list), self._model.design.max_propositions
        for place, word in enumerate(row.word_of):
            subwords[word].append(place)
        places = [at for at, word in enumerate(row.words) if word.side == side]
        ends = [*(row.words[at].start for at in places[1:]), len(text)]
        for at, start, end in zip(places, [0, *ends], ends, strict=False):
            tags = (
                TracedTag(own[at], number + 1, (at * slots + number,))
                for number, own in enumerate(row.tags)
                if own[at] != OUTSIDE
            )
            yield TracedWord(name, text[start:end], tuple(subwords[at]), tuple(tags))
