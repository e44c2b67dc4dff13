"""Each speedup gives the same output as the plain model."""

import copy

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSequenceClassification

from adversem_core.models import speedups
from adversem_core.models.chat import score_replies
from adversem_core.models.speedups import PrefixCache
from adversem_core.training.learners import load_learner

CPU = torch.device("cpu")
SIZES = {
    "vocab_size": 50,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "initializer_range": 0.3,
}
PROMPTS = [[*range(3, 23), *rest] for rest in ([30], [31, 32, 33, 34, 35], [36, 37], [30])]


def untrained(kind, model_type, **options):
    torch.manual_seed(0)
    return kind.from_config(AutoConfig.for_model(model_type, **SIZES, **options)).eval()


@pytest.mark.parametrize("model_type", sorted(speedups._READ_AT_FIRST_TOKEN))
def test_a_classifier_needs_only_the_first_token_of_its_last_layer(model_type):
    plain = untrained(AutoModelForSequenceClassification, model_type)
    speedups.skip_unread_tokens(quick := copy.deepcopy(plain))
    ids = torch.randint(3, 50, (2, 9))
    mask = torch.tensor([[1] * 9, [1] * 5 + [0] * 4])
    assert quick.base_model(ids, mask).last_hidden_state.size(1) == 1
    torch.testing.assert_close(quick(ids, mask).logits, plain(ids, mask).logits)


@pytest.mark.parametrize("model_type", sorted(speedups._FULL_ATTENTION))
@torch.no_grad()
def test_replies_score_the_same_with_a_cached_prefix(model_type):
    model = untrained(AutoModelForCausalLM, model_type, num_key_value_heads=1, sliding_window=None)
    opening, replies = PrefixCache.from_prompts(model, PROMPTS), [[7], [8, 9, 10]]
    assert opening.length == 20
    alone = torch.cat([score_replies(model, PrefixCache(), [p], replies, CPU) for p in PROMPTS])
    for batch in (slice(0, 3), slice(1, 4), slice(3, 4)):
        shared = score_replies(model, opening, PROMPTS[batch], replies, CPU)
        torch.testing.assert_close(shared, alone[batch])


def test_a_sliding_window_model_caches_no_prefix():
    model = untrained(AutoModelForCausalLM, "mistral", num_key_value_heads=1, sliding_window=8)
    assert PrefixCache.from_prompts(model, PROMPTS) == PrefixCache()


def test_a_chat_model_learns_the_same_with_a_cached_prefix(job_for, tiny_chat, rows):
    learner = load_learner(job_for(base=tiny_chat, tuning="full"))
    model, prompts = learner.model, [learner.encode(row.claim, row.evidence) for row in rows]
    right = torch.tensor([[row.label is label for label in learner.labels] for row in rows])
    assert PrefixCache.from_prompts(model, prompts).length > 50

    def gradients(losses):
        return torch.autograd.grad(losses.mean(), list(model.parameters()))

    together = learner.compute_losses(model, prompts, right)
    alone = torch.cat(
        [learner.compute_losses(model, [p], right[[n]]) for n, p in enumerate(prompts)]
    )
    torch.testing.assert_close(together, alone)
    torch.testing.assert_close(gradients(together), gradients(alone), rtol=1e-3, atol=1e-4)
