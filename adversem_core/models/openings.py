"""Reading once the instructions and examples that all of a chat model's prompts begin with."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self

import torch

#: Their attention sees every earlier token, at the position it is told. Padding after the opening
#: would mislead a sliding window or a recurrent layer.
_PLAIN = {"llama", "mistral", "qwen2", "qwen3"}
# A shorter one does not repay a pass of its own.
_LEAST_TOKENS = 16


@dataclass(frozen=True)
class Opening:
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
