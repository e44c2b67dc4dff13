"""Repeated or unread work that a model can skip. Skipping it changes scores by rounding alone."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any, Self

import torch
from torch import Tensor, nn

_Call = tuple[tuple[Any, ...], dict[str, Any]]

#: Their classification heads read the first token alone, and their layers are built alike.
_READ_AT_FIRST_TOKEN = {"bert", "deberta-v2", "electra", "roberta", "xlm-roberta"}
#: Their attention sees every earlier token, at the position it is told. Padding after the opening
#: would mislead a sliding window or a recurrent layer.
_PLAIN = {"llama", "mistral", "qwen2", "qwen3"}
# A shorter one does not repay a pass of its own.
_LEAST_TOKENS = 16


@dataclass(frozen=True)
class Opening:
    """The instructions and examples that all of a chat model's prompts begin with, read once."""

    length: int = 0
    cache: Any = None

    @classmethod
    def of(cls, model: Any, prompts: Sequence[Sequence[int]]) -> Self:
        """Each prompt keeps a token of its own. Gradients flow back through the opening."""
        columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
        shared = [ids[0] for ids in takewhile(lambda ids: len(set(ids)) == 1, columns)]
        config = model.config
        is_plain = config.model_type in _PLAIN and not getattr(config, "sliding_window", None)
        if len(prompts) < 2 or len(shared) < _LEAST_TOKENS or not is_plain:
            return cls()
        ids = torch.tensor([shared], device=model.device)
        return cls(len(shared), model(input_ids=ids, use_cache=True, logits_to_keep=1).cache)

    def for_rows(self, rows: int) -> Any:
        """A cache for a batch to go on from, which leaves this one as it is."""
        if self.cache is None:
            return None
        cache = copy.copy(self.cache)
        cache.layers = list(map(copy.copy, self.cache.layers))
        cache.batch_repeat_interleave(rows)
        return cache


def skip_unreachable_positions(model: nn.Module) -> None:
    """About halves the time of a DeBERTa v2 or v3 on sentences. Any other model stays as it is.

    Its attention scores every token against all 512 relative positions, though a batch of 40 tokens
    can use only the 80 in the middle. We hand it just those.
    """
    if getattr(model.config, "model_type", None) != "deberta-v2":
        return
    for module in model.modules():
        if span := getattr(module, "pos_ebd_size", None):
            module.register_forward_pre_hook(partial(_narrow, span), with_kwargs=True)


def _narrow(span: int, attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
    reach = min(args[0].size(1), span)
    attention.pos_ebd_size = reach
    return args, {**kwargs, "rel_embeddings": kwargs["rel_embeddings"][span - reach : span + reach]}


def skip_unread_tokens(classifier: Any) -> None:
    """Once the last layer has attended, carry on with the one token that the head will read."""
    config = classifier.config
    # A convolution after DeBERTa's first layer, and a feed-forward pass in chunks, need every token.
    needs_all = getattr(config, "conv_kernel_size", 0) or config.chunk_size_feed_forward
    if config.model_type in _READ_AT_FIRST_TOKEN and not needs_all:
        bodies = (each.encoder for each in classifier.modules() if hasattr(each, "encoder"))
        next(bodies).layer[-1].attention.output.register_forward_pre_hook(_first_token)


def _first_token(_: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each[:, :1] for each in states)
