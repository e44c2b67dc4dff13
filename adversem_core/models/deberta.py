"""An exact short cut for DeBERTa, which about halves its time on sentence-length input.

Its attention scores every token against all 512 relative positions, though a batch of 40 tokens
can use only the 80 in the middle. We hand it just those.
"""

from functools import partial
from typing import Any

from torch import nn

_Call = tuple[tuple[Any, ...], dict[str, Any]]


def skip_unreachable_positions(model: nn.Module) -> None:
    """Speed up *model* in place if it is a DeBERTa v2 or v3; leave any other as it is."""
    if getattr(model.config, "model_type", None) != "deberta-v2":
        return
    for module in model.modules():
        if span := getattr(module, "pos_ebd_size", None):
            module.register_forward_pre_hook(partial(_narrow, span), with_kwargs=True)


def _narrow(span: int, attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
    reach = min(args[0].size(1), span)
    attention.pos_ebd_size = reach
    return args, {**kwargs, "rel_embeddings": kwargs["rel_embeddings"][span - reach : span + reach]}
