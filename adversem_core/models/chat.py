"""A causal language model that weighs a few given replies, and writes none of its own."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
import transformers
from jinja2 import TemplateError

from adversem_core.errors import AdversemError
from adversem_core.labels import Label
from adversem_core.models.hub import ModelFiles
from adversem_core.models.loading import load, on_device, tokens_per_batch
from adversem_core.models.pairs import batches_by_length, count_tokens, defused
from adversem_core.models.short_cuts import Opening
from adversem_core.models.tracing import Trace, tokens_of, units_in, unmarked

_USUAL_WINDOW = 2048
# Gradients keep every layer's activations in memory, for each reply.
_MOST_TOKENS_TRACED = 2048


class ReplyChances(NamedTuple):
    #: The probability of each reply, given that it is one of them.
    shares: list[float]
    #: The probability that it is one of them.
    mass: float


class ChatFormat:
    """Prompts and replies as tokens, the same in training and in judging."""

    def __init__(self, name: str, tokenizer: Any, config: Any, replies: Sequence[str]) -> None:
        self._name, self._tokenizer = name, tokenizer
        # Without a template the reply goes on from the prompt's last word.
        space = "" if tokenizer.chat_template else " "
        self.replies = [self.ids(space + reply) for reply in replies]
        if any(a is not b and a == b[: len(a)] for a in self.replies for b in self.replies):
            self.replies = [[*ids, tokenizer.eos_token_id] for ids in self.replies]
        positions = getattr(config, "max_position_embeddings", None) or _USUAL_WINDOW
        #: The most tokens that a prompt may have.
        self.window: int = positions - max(map(len, self.replies))

    def ids(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(ids))

    def count_tokens(self, text: str) -> int:
        return count_tokens(self._tokenizer, text)

    def prompt(self, messages: Sequence[tuple[str, str]]) -> list[int]:
        """The tokens up to where the reply begins. A last message of the model's own is continued."""
        return list(self._encoded(self._prompt_text(messages))["input_ids"])

    def _encoded(self, prompt: str) -> Any:
        """A template writes its own special tokens."""
        has_template = bool(self._tokenizer.chat_template)
        return self._tokenizer(prompt, add_special_tokens=not has_template, verbose=False)

    def _prompt_text(self, messages: Sequence[tuple[str, str]]) -> str:
        chat = [{"role": r, "content": defused(text, self._tokenizer)} for r, text in messages]
        if not self._tokenizer.chat_template:
            return "\n\n".join(message["content"] for message in chat).rstrip()
        goes_on = chat[-1]["role"] == "assistant"
        return self.rendered(
            chat, add_generation_prompt=not goes_on, continue_final_message=goes_on
        )

    def rendered(self, chat: Sequence[dict[str, str]], **options: bool) -> str:
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    chat, tokenize=False, enable_thinking=False, **options
                )
            )
        except (TemplateError, ValueError) as error:
            raise AdversemError(f"{self._name} refuses these messages: {error}") from None


class ChatModel(ChatFormat):
    def __init__(self, files: ModelFiles, replies: Sequence[str]) -> None:
        tokenizer, model = load(files, transformers.AutoModelForCausalLM)
        super().__init__(files.name, tokenizer, model.config, replies)
        self._model = on_device(model)

    @torch.inference_mode()
    def weigh(self, prompts: Sequence[Sequence[int]]) -> list[ReplyChances]:
        """Return how likely the replies are after each prompt."""
        chances: dict[int, ReplyChances] = {}
        device, lengths = self._model.device, dict(enumerate(map(len, prompts)))
        opening = Opening.of(self._model, prompts)
        for batch in batches_by_length(lengths, tokens_per_batch(device)):
            some = [prompts[index] for index in batch]
            scores = reply_scores(self._model, opening, some, self.replies, device)
            for index, row in zip(batch, scores, strict=True):
                chances[index] = ReplyChances(row.softmax(-1).tolist(), row.exp().sum().item())
        return [chances[index] for index in lengths]

    @torch.inference_mode()
    def predict_token(self, prompt: Sequence[int]) -> str:
        """Return the token that the model would write next."""
        logits = self._model(input_ids=self._tensor(prompt), logits_to_keep=1).logits
        return self.decode([logits[0, -1].argmax().item()])

    def trace(self, messages: Sequence[tuple[str, str]], labels: Sequence[Label]) -> Trace:
        """*messages* hold the claim and the evidence as `marked` gives them. Each reply has a label."""
        text, spans = unmarked(self._prompt_text(messages))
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
        """As in `weigh`, but with no cache: every reply follows the same embeddings."""
        embed, longest = self._model.get_input_embeddings(), max(map(len, self.replies))
        opening = embed(self._tensor(prompt)).expand(len(self.replies), -1, -1)
        padded = torch.cat([self._tensor([*r, *[0] * (longest - len(r))]) for r in self.replies])
        inputs = torch.cat([opening, embed(padded)[:, :-1]], dim=1)
        logits = self._model(inputs_embeds=inputs, use_cache=False, logits_to_keep=longest).logits
        chances = logits[:, -longest:].float().log_softmax(-1)
        return torch.stack([chances[n, range(len(r)), r].sum() for n, r in enumerate(self.replies)])

    def _tensor(self, ids: Sequence[int]) -> torch.Tensor:
        return torch.tensor([ids], device=self._model.device)


def reply_scores(
    model: Any,
    opening: Opening,
    prompts: Sequence[Sequence[int]],
    replies: Sequence[list[int]],
    device: torch.device,
) -> torch.Tensor:
    """The log-probability of each reply after each prompt. A prompt is read once."""
    start, rows = opening.length, len(prompts)
    width = max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(p)) + list(p[start:]) for p in prompts], device=device)
    ends = torch.tensor([[len(prompt)] for prompt in prompts], device=device)
    places = ends + torch.arange(-width, max(map(len, replies)), device=device)
    # The padding lies between the opening and the rest.
    mask, places = (places >= start).long(), places.clamp(min=0)
    mask[:, :start] = 1
    read = model(
        input_ids=ids,
        attention_mask=mask[:, :width],
        position_ids=places[:, start:width],
        cache=opening.for_rows(rows),
        use_cache=True,
        logits_to_keep=1,
    )
    totals = []
    for reply in replies:
        logits, end = read.logits[:, -1:], width + len(reply) - 1
        if len(reply) > 1:
            rest = model(
                input_ids=torch.tensor([reply[:-1]] * rows, device=device),
                attention_mask=mask[:, :end],
                position_ids=places[:, width:end],
                cache=copy.deepcopy(read.cache),
            )
            logits = torch.cat([logits, rest.logits], dim=1)
        totals.append(logits.float().log_softmax(-1)[:, range(len(reply)), reply].sum(-1))
    return torch.stack(totals, dim=-1)
