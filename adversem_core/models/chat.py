"""A causal language model that weighs a few given replies, and writes none of its own."""

import copy
from collections.abc import Sequence

import torch
import transformers
from jinja2 import TemplateError

from adversem_core.errors import AdversemError
from adversem_core.models.hub import ModelFiles
from adversem_core.models.loading import load, on_device
from adversem_core.models.pairs import defused

_USUAL_WINDOW = 2048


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
        chat = [{"role": r, "content": defused(text, self._tokenizer)} for r, text in messages]
        if not self._tokenizer.chat_template:
            text = "\n\n".join(message["content"] for message in chat).rstrip()
            return list(self._tokenizer(text, verbose=False)["input_ids"])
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
        return self._ids(text)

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
