"""Speed-ups that skip a model's repeated or unused work. They change scores only by rounding."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any, Self

import torch
from torch import Tensor, nn

_Call = tuple[tuple[Any, ...], dict[str, Any]]

#: These models' classification heads read only the first token, and their layers are built alike.
_READ_AT_FIRST_TOKEN = {"bert", "deberta-v2", "electra", "roberta", "xlm-roberta"}
#: These models attend to every earlier token, at the position ids given. Padding after the prefix
#: would mislead a sliding window or a recurrent layer.
_FULL_ATTENTION = {"llama", "mistral", "qwen2", "qwen3"}
# A shorter prefix is not worth a forward pass of its own.
_MIN_PREFIX_TOKENS = 16


@dataclass(frozen=True)
class PrefixCache:
    """The KV cache of the tokens that all prompts begin with, such as instructions and examples."""

    length: int = 0
    cache: Any = None

    @classmethod
    def from_prompts(cls, model: Any, prompts: Sequence[Sequence[int]]) -> Self:
        """Run the prompts' common prefix once, or return an empty cache if that is unsafe or too short.

        Each prompt keeps at least one token of its own. Gradients flow back through the prefix.
        """
        columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
        shared = [ids[0] for ids in takewhile(lambda ids: len(set(ids)) == 1, columns)]
        config = model.config
        is_safe = config.model_type in _FULL_ATTENTION and not getattr(
            config, "sliding_window", None
        )
        if len(prompts) < 2 or len(shared) < _MIN_PREFIX_TOKENS or not is_safe:
            return cls()
        ids = torch.tensor([shared], device=model.device)
        return cls(len(shared), model(input_ids=ids, use_cache=True, logits_to_keep=1).cache)

    def copy_for_batch(self, rows: int) -> Any:
        """Return a copy of the cache for a batch of *rows* prompts, or None if it is empty."""
        if self.cache is None:
            return None
        cache = copy.copy(self.cache)
        cache.layers = list(map(copy.copy, self.cache.layers))
        cache.batch_repeat_interleave(rows)
        return cache


def skip_unreachable_positions(model: nn.Module) -> None:
    """Patch a DeBERTa v2 or v3 to run about twice as fast on sentences. Other models are unchanged.

    Its attention scores every token against all 512 relative positions, though a batch of 40 tokens
    can use only the 80 in the middle. We hand it just those.
    """
    if getattr(model.config, "model_type", None) != "deberta-v2":
        return
    for module in model.modules():
        if span := getattr(module, "pos_ebd_size", None):
            module.register_forward_pre_hook(partial(_narrow_positions, span), with_kwargs=True)


def _narrow_positions(
    span: int, attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> _Call:
    reach = min(args[0].size(1), span)
    attention.pos_ebd_size = reach
    return args, {**kwargs, "rel_embeddings": kwargs["rel_embeddings"][span - reach : span + reach]}


def skip_unread_tokens(classifier: Any) -> None:
    """Patch the last layer to keep only the token that the head reads, once it has attended."""
    config = classifier.config
    # A convolution after DeBERTa's first layer, and a feed-forward pass in chunks, need every token.
    needs_all = getattr(config, "conv_kernel_size", 0) or config.chunk_size_feed_forward
    if config.model_type in _READ_AT_FIRST_TOKEN and not needs_all:
        bodies = (each.encoder for each in classifier.modules() if hasattr(each, "encoder"))
        next(bodies).layer[-1].attention.output.register_forward_pre_hook(_keep_first_token)


def _keep_first_token(_: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each[:, :1] for each in states)
