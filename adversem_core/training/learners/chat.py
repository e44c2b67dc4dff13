"""A chat model, tuned on the prompt that it judges by, with the loss on the answer only."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
import transformers
from torch.nn.functional import cross_entropy

from adversem_core.errors import AdversemError
from adversem_core.judges.conversation import Conversation
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.models.chat import ChatFormat, reply_scores
from adversem_core.models.loading import load
from adversem_core.models.short_cuts import Opening
from adversem_core.training.learners.base import Learner
from adversem_core.training.plan import Job

_NO_LOSS = -100


class ChatLearner(Learner[list[int]]):
    has_unused_weights, is_large = False, True

    def __init__(self, job: Job, **loading: Any) -> None:
        super().__init__(job)
        file = JudgeFile(judge=f"hf:{job.base.name}")
        self._conversation = Conversation(file, job.prompt, job.labels)
        self.labels = tuple(self._conversation.choices)
        self.tokenizer, model = load(job.base, transformers.AutoModelForCausalLM, **loading)
        self._format = ChatFormat(job.base.name, self.tokenizer, model.config, self.labels)
        end = self._end_of_turn()
        self._answers = [reply + end for reply in self._format.replies]
        self.window = min(job.settings.max_tokens, self._format.window - len(end))
        self._head = model.get_output_embeddings()
        self.model = self._tunable(model, "CAUSAL_LM")

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"prompt": asdict(self.job.prompt)}

    def encode(self, claim: str, evidence: Sequence[str]) -> list[int]:
        return self._format.prompt(self._conversation.messages(Question(claim, tuple(evidence))))

    def scores(
        self, model: Any, examples: Sequence[list[int]], device: torch.device
    ) -> torch.Tensor:
        opening = self._opening(model, examples, device)
        return reply_scores(model, opening, examples, self._format.replies, device)

    def losses(
        self, model: Any, examples: Sequence[list[int]], right: torch.Tensor
    ) -> torch.Tensor:
        chats = [(examples[row], self._answers[label]) for row, label in right.nonzero().tolist()]
        likelihoods = self._log_likelihoods(model, chats, right.device)
        by_label = torch.full(right.shape, -torch.inf, device=right.device)
        return -by_label.masked_scatter(right, likelihoods).logsumexp(-1)

    def _log_likelihoods(
        self, model: Any, chats: Sequence[tuple[list[int], list[int]]], device: torch.device
    ) -> torch.Tensor:
        """Of each answer after its prompt. Padding follows the answer, which therefore never sees it."""
        opening = self._opening(model, [prompt for prompt, _ in chats], device)
        chats = [(prompt[opening.length :], answer) for prompt, answer in chats]
        longest = max(len(answer) for _, answer in chats)
        width = max(len(prompt) for prompt, _ in chats) + longest - 1
        ids = [(prompt + answer + [0] * width)[:width] for prompt, answer in chats]
        wanted = [(answer + [_NO_LOSS] * longest)[:longest] for _, answer in chats]
        places = torch.tensor([[len(p) - 1] for p, _ in chats]) + torch.arange(longest)
        where = torch.arange(len(chats), device=device)[:, None], places.to(device)
        # Logits for the whole vocabulary at every token would be most of a small model's work.
        with self._head.register_forward_pre_hook(lambda _, hidden: hidden[0][where]):
            logits = model(
                input_ids=torch.tensor(ids, device=device),
                cache=opening.for_rows(len(chats)),
                use_cache=False,
            ).logits
        targets = torch.tensor(wanted, device=device)
        losses = cross_entropy(logits.float().flatten(0, 1), targets.flatten(), reduction="none")
        return -losses.view_as(targets).sum(-1)

    def _opening(self, model: Any, prompts: Sequence[list[int]], device: torch.device) -> Opening:
        """A GPU would idle through one short row, several processes must make the same passes, and
        a checkpointed layer drops its cache."""
        is_alone = not torch.distributed.is_initialized()
        can_share = (
            device.type == "cpu" and is_alone and not self.job.settings.gradient_checkpointing
        )
        return Opening.of(model, prompts) if can_share else Opening()

    def _end_of_turn(self) -> list[int]:
        """The token that closes an answer, so that the tuned model also learns to stop."""
        ends = [self.tokenizer.eos_token_id]
        if self.tokenizer.chat_template:
            answer = str(self.labels[0])
            chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": answer}]
            _, found, after = self._format.rendered(chat).rpartition(answer)
            if not found:
                raise AdversemError(
                    f"The chat template of {self.job.base.name} leaves out the assistant's answer, "
                    "so every token would be masked and nothing learnt. Mend or remove its "
                    "chat_template, or set train.base_model to another model."
                )
            markers = self.tokenizer.added_tokens_decoder
            ends = [token for token in self._format.ids(after) if token in markers] + ends
        return [token for token in ends[:1] if token is not None]
