"""SemBERT: an encoder whose words are joined with the tags that each proposition gives them."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from adversem_core.errors import AdversemError
from adversem_core.models.design import SemBertDesign
from adversem_core.models.hub import ModelFiles
from adversem_core.models.loading import load
from adversem_core.models.short_cuts import skip_unreachable_positions

_HEAD = "sembert.safetensors"
_DROPOUT = 0.1


class WordPooler(nn.Module):
    """A convolution of width three that stays within each word, then the maximum over its subwords."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.convolution, self.activation = nn.Linear(3 * size, size), nn.ReLU()

    def forward(self, subwords: Tensor, word_of: Tensor, words: int) -> Tensor:
        """*word_of* gives each subword's word, or -1 for padding."""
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
    def __init__(self, design: SemBertDesign) -> None:
        super().__init__()
        self.linear = nn.Linear(design.max_propositions * design.tag_size, design.tag_size)

    def forward(self, tags: Tensor, is_there: Tensor) -> Tensor:
        joined: Tensor = self.linear((tags * is_there[..., None]).flatten(-2))
        return joined


class AttentionJoin(nn.Module):
    """Each word weighs its tags by what they are, whichever proposition they come from."""

    def __init__(self, design: SemBertDesign) -> None:
        super().__init__()
        size = design.tag_size
        self.score = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1, bias=False))

    def forward(self, tags: Tensor, is_there: Tensor) -> Tensor:
        scores = self.score(tags).float().masked_fill(~is_there[..., None], -1e9)
        joined: Tensor = (scores.softmax(-2) * tags).sum(-2)
        return joined


class Head(nn.Module):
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
    """The word embeddings are `encoder.get_input_embeddings()`, the tags' `head.tag_embeddings`."""

    def __init__(self, encoder: Any, design: SemBertDesign) -> None:
        super().__init__()
        skip_unreachable_positions(encoder)
        self.encoder, self.design = encoder, design
        self.head = Head(design, encoder.config.hidden_size, encoder.config.num_labels)
        self._no_split_modules = encoder._no_split_modules  # where FSDP may cut

    def forward(self, word_of: Tensor, tag_ids: Tensor, **subwords: Tensor) -> Tensor:
        """Logits. *tag_ids* is rows × words × propositions, and *subwords* go to the encoder."""
        hidden = self.encoder(**subwords).last_hidden_state
        logits: Tensor = self.head(hidden.float(), word_of, tag_ids)
        return logits

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder)
        save_file(self.head.state_dict(), folder / _HEAD)
        self.design.save(folder)


def load_sembert(files: ModelFiles, design: SemBertDesign) -> tuple[Any, SemBert]:
    """The tokenizer and the model that `SemBert.save` left in *files*."""
    tokenizer, encoder = load(files, transformers.AutoModel)
    model = SemBert(encoder, design)
    try:
        model.head.load_state_dict(load_file(files.folder / _HEAD))
    except (OSError, RuntimeError, SafetensorError):
        raise AdversemError(
            f"{files.name} lacks a sound {_HEAD}, so its verdicts would be random. "
            "Copy the whole folder, or train the judge again."
        ) from None
    return tokenizer, model
