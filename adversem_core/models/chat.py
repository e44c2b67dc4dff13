"""A causal language model that weighs a few given replies, and writes none of its own."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import transformers
from jinja2 import TemplateError

from adversem_core.errors import AdversemError
from adversem_core.labels import Label
from adversem_core.models.hub import ModelFiles
from adversem_core.models.loading import load, on_device
from adversem_core.models.marks import units_in, unmarked
from adversem_core.models.pairs import defused
from adversem_core.models.tracing import Trace, tokens_of

_USUAL_WINDOW = 2048
# Gradients keep every layer's activations in memory, for each reply.
_MOST_TOKENS_TRACED = 2048


class ChatModel:
    def __init__(self, files: ModelFiles, replies: Sequence[str]) -> None:
        self._name = files.name
        self._tokenizer, model = load(files, transformers.AutoModelForCausalLM)
        self._model = on_device(model)
        # Without a template the reply goes on from the prompt's last word.
        space = "" if self._tokenizer.chat_template else " "
        self._replies = [self._ids(space + reply) for reply in replies]
        if any(a is not b and a == b[: len(a)] for a in self._replies for b in self._replies):
            self._replies = [[*ids, self._tokenizer.eos_token_id] for ids in self._replies]
        positions = getattr(model.config, "max_position_embeddings", None) or _USUAL_WINDOW
        #: The most tokens that a prompt may have.
        self.window: int = positions - max(map(len, self._replies))

    def count_tokens(self, text: str) -> int:
        return len(self._ids(text))

    def prompt(self, messages: Sequence[tuple[str, str]]) -> list[int]:
        """The tokens up to where the reply begins. A last message of the model's own is continued."""
        return list(self._encoded(self._rendered(messages))["input_ids"])

    def trace(self, messages: Sequence[tuple[str, str]], labels: Sequence[Label]) -> Trace:
        """*messages* hold the claim and the evidence as `marked` gives them. Each reply has a label."""
        text, spans = unmarked(self._rendered(messages))
        encoded = self._encoded(text)
        if (length := len(encoded["input_ids"])) > _MOST_TOKENS_TRACED:
            raise AdversemError(
                f"The prompt has {length:,} tokens, and gradients are taken over at most "
                f"{_MOST_TOKENS_TRACED:,}. Give less evidence, or set chunk_tokens in a judge file."
            )
        return Trace(
            self._model,
            partial(self._likelihoods, encoded["input_ids"]),
            labels,
            units_in(text, spans, tokens_of(encoded)),
            self._model.get_input_embeddings(),
        )

    def _likelihoods(self, prompt: Sequence[int]) -> torch.Tensor:
        """As in `shares`, but with no cache: every reply follows the same embeddings."""
        embed, longest = self._model.get_input_embeddings(), max(map(len, self._replies))
        opening = embed(self._tensor(prompt)).expand(len(self._replies), -1, -1)
        padded = torch.cat([self._tensor([*r, *[0] * (longest - len(r))]) for r in self._replies])
        inputs = torch.cat([opening, embed(padded)[:, :-1]], dim=1)
        logits = self._model(inputs_embeds=inputs, use_cache=False, logits_to_keep=longest).logits
        chances = logits[:, -longest:].float().log_softmax(-1)
        return torch.stack(
            [chances[n, range(len(r)), r].sum() for n, r in enumerate(self._replies)]
        )

    def _encoded(self, prompt: str) -> Any:
        """A template writes its own special tokens."""
        has_template = bool(self._tokenizer.chat_template)
        return self._tokenizer(prompt, add_special_tokens=not has_template, verbose=False)

    def _rendered(self, messages: Sequence[tuple[str, str]]) -> str:
        chat = [{"role": r, "content": defused(text, self._tokenizer)} for r, text in messages]
        if not self._tokenizer.chat_template:
            return "\n\n".join(message["content"] for message in chat).rstrip()
        goes_on = chat[-1]["role"] == "assistant"
        try:
            text = self._tokenizer.apply_chat_template(
                chat,
                tokenize=False,
                add_generation_prompt=not goes_on,
                continue_final_message=goes_on,
                enable_thinking=False,
            )
        except (TemplateError, ValueError) as error:
            raise AdversemError(f"{self._name} refuses these messages: {error}") from None
        return str(text)

    @torch.inference_mode()
    def shares(self, prompt: Sequence[int]) -> list[float]:
        """The probability of each reply, given that it is one of them. The prompt is read once."""
        read = self._model(self._tensor(prompt), use_cache=True, logits_to_keep=1)
        totals = []
        for reply in self._replies:
            logits = read.logits[0, -1:]
            if len(reply) > 1:
                past = copy.deepcopy(read.cache)
                rest = self._model(self._tensor(reply[:-1]), cache=past)
                logits = torch.cat([logits, rest.logits[0]])
            totals.append(logits.float().log_softmax(-1)[range(len(reply)), reply].sum())
        return list(torch.stack(totals).softmax(0).tolist())

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _tensor(self, ids: Sequence[int]) -> torch.Tensor:
        return torch.tensor([ids], device=self._model.device)
