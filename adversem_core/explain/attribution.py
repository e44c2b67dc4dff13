"""Saliency, input × gradient and guided backpropagation, each as one number for a word or a tag."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from captum.attr import GuidedBackprop, InputXGradient, Saliency
from torch import Tensor, nn

from adversem_core.errors import AdversemError
from adversem_core.labels import Label, labels_agree
from adversem_core.models.tracing import Trace

METHODS = {
    "saliency": Saliency,
    "input_x_gradient": InputXGradient,
    "guided_backprop": GuidedBackprop,
}
_SMOOTH_RECTIFIERS = ("gelu", "silu", "swish", "mish")


def compute_attributions(trace: Trace, label: Label) -> dict[str, list[float]]:
    """Return, by method, each word's and then its tags' share in the log-odds of *label*.

    A word's weight is the L2 norm over its subwords and their dimensions. Shares add up to 1.
    """
    odds = _LogOdds(trace, label)
    embeddings, shares = odds.capture_embeddings(), {}
    for name, method in METHODS.items():
        guiding = _clamp_gradients(trace.model) if method is GuidedBackprop else nullcontext()
        with guiding, torch.enable_grad(), warnings.catch_warnings(action="ignore"):
            attributed = method(odds).attribute(embeddings)
        shares[name] = _compute_shares(trace, attributed)
    return shares


class _LogOdds(nn.Module):
    """The log-odds of a label against the others, as a function of the embeddings.

    Unlike a probability, it does not saturate where the model is sure.
    """

    def __init__(self, trace: Trace, label: Label) -> None:
        super().__init__()
        self.model, self._scores = trace.model, trace.scores
        self._layers = tuple(filter(None, (trace.word_embeddings, trace.tag_embeddings)))
        self._is_target = torch.tensor([labels_agree(label, each) for each in trace.labels])
        if self._is_target.all() or not self._is_target.any():
            raise AdversemError(f"The judge has no class for {label}. Name another label.")

    def capture_embeddings(self) -> tuple[Tensor, ...]:
        """Run the model once, and return the output of each embedding layer."""
        outputs: dict[nn.Module, Tensor] = {}
        with ExitStack() as hooks, torch.no_grad():
            for layer in self._layers:
                hooks.enter_context(
                    layer.register_forward_hook(
                        lambda own, _, out: _keep_first_output(outputs, own, out)
                    )
                )
            self._scores()
        return tuple(outputs[layer].requires_grad_() for layer in self._layers)

    def forward(self, *embeddings: Tensor) -> Tensor:
        """Run the model with *embeddings* in place of its own, and return the log-odds."""
        # Copies, since some models add positions to their embeddings in place.
        waiting = {
            layer: each.clone() for layer, each in zip(self._layers, embeddings, strict=True)
        }
        with ExitStack() as hooks:
            for layer in self._layers:
                hooks.enter_context(
                    layer.register_forward_hook(lambda own, _, out: waiting.pop(own, out))
                )
            scores = self._scores().float().cpu().flatten()
        return (scores[self._is_target].logsumexp(0) - scores[~self._is_target].logsumexp(0))[None]


def _keep_first_output(outputs: dict[nn.Module, Tensor], layer: nn.Module, output: Tensor) -> None:
    outputs.setdefault(layer, output.clone())


@contextmanager
def _clamp_gradients(model: nn.Module) -> Iterator[None]:
    """Stop negative gradients at smooth activations such as GELU.

    Captum does so at ReLUs only, so on a transformer its guided backpropagation would equal
    saliency.
    """

    def keep_positive(_: nn.Module, gradients: Any, __: Any) -> Any:
        return tuple(gradient.relu() for gradient in gradients)

    with ExitStack() as hooks:
        for module in model.modules():
            if any(name in type(module).__name__.lower() for name in _SMOOTH_RECTIFIERS):
                hooks.enter_context(module.register_full_backward_hook(keep_positive))
        yield


def _compute_shares(trace: Trace, attributed: Sequence[Tensor]) -> list[float]:
    squares = [each.detach().cpu().double().square().sum(-1).flatten() for each in attributed]
    norms = []
    for unit in trace.units:
        norms.append(squares[0][list(unit.rows)].sum().sqrt())
        norms += [squares[1][list(tag.rows)].sum().sqrt() for tag in unit.tags]
    weights = torch.stack(norms)
    if not weights.isfinite().all():
        raise AdversemError("The model's gradients are not numbers. Check its weights.")
    return list((weights / (weights.sum() or 1)).tolist())
