"""The learner for chat models."""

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
from adversem_core.models.chat import ChatFormat, score_replies
from adversem_core.models.loading import load_model
from adversem_core.models.speedups import PrefixCache
from adversem_core.training.job import TrainingJob
from adversem_core.training.learners.base import Learner

_NO_LOSS = -100


class ChatLearner(Learner[list[int]]):
    """Tunes a chat model on the prompt that it judges by, with the loss on the answer only."""

    has_unused_weights, is_large = False, True

    def __init__(self, job: TrainingJob, **loading: Any) -> None:
        super().__init__(job)
        file = JudgeFile(judge=f"hf:{job.base.name}")
        self._conversation = Conversation(file, job.prompt, job.labels)
        self.labels = tuple(self._conversation.choices)
        self.tokenizer, model = load_model(job.base, transformers.AutoModelForCausalLM, **loading)
        self._format = ChatFormat(job.base.name, self.tokenizer, model.config, self.labels)
        end = self._find_end_of_turn()
        self._answers = [reply + end for reply in self._format.replies]
        self.window = min(job.settings.max_tokens, self._format.window - len(end))
        self._head = model.get_output_embeddings()
        self.model = self._prepare_for_tuning(model, "CAUSAL_LM")

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"prompt": asdict(self.job.prompt)}

    def encode(self, claim: str, evidence: Sequence[str]) -> list[int]:
        return self._format.encode_prompt(
            self._conversation.build_messages(Question(claim, tuple(evidence)))
        )

    def compute_logits(
        self, model: Any, examples: Sequence[list[int]], device: torch.device
    ) -> torch.Tensor:
        prefix = self._cache_prefix(model, examples, device)
        return score_replies(model, prefix, examples, self._format.replies, device)

    def compute_losses(
        self, model: Any, examples: Sequence[list[int]], right: torch.Tensor
    ) -> torch.Tensor:
        chats = [(examples[row], self._answers[label]) for row, label in right.nonzero().tolist()]
        likelihoods = self._compute_log_likelihoods(model, chats, right.device)
        by_label = torch.full(right.shape, -torch.inf, device=right.device)
        return -by_label.masked_scatter(right, likelihoods).logsumexp(-1)

    def _compute_log_likelihoods(
        self, model: Any, chats: Sequence[tuple[list[int], list[int]]], device: torch.device
    ) -> torch.Tensor:
        """Return the log-likelihood of each answer after its prompt.

        Padding follows the answer, so it needs no attention mask.
        """
        prefix = self._cache_prefix(model, [prompt for prompt, _ in chats], device)
        chats = [(prompt[prefix.length :], answer) for prompt, answer in chats]
        longest = max(len(answer) for _, answer in chats)
        width = max(len(prompt) for prompt, _ in chats) + longest - 1
        ids = [(prompt + answer + [0] * width)[:width] for prompt, answer in chats]
        padded_answers = [(answer + [_NO_LOSS] * longest)[:longest] for _, answer in chats]
        positions = torch.tensor([[len(p) - 1] for p, _ in chats]) + torch.arange(longest)
        where = torch.arange(len(chats), device=device)[:, None], positions.to(device)
        # Logits for the whole vocabulary at every token would be most of a small model's work.
        with self._head.register_forward_pre_hook(lambda _, hidden: hidden[0][where]):
            logits = model(
                input_ids=torch.tensor(ids, device=device),
                cache=prefix.copy_for_batch(len(chats)),
                use_cache=False,
            ).logits
        targets = torch.tensor(padded_answers, device=device)
        losses = cross_entropy(logits.float().flatten(0, 1), targets.flatten(), reduction="none")
        return -losses.view_as(targets).sum(-1)

    def _cache_prefix(
        self, model: Any, prompts: Sequence[list[int]], device: torch.device
    ) -> PrefixCache:
        """Run the prompts' shared prefix once, but only in a single process on a CPU.

        A GPU would idle through one short row, several processes must make the same passes, and a
        layer with gradient checkpointing drops its cache.
        """
        is_alone = not torch.distributed.is_initialized()
        can_share = (
            device.type == "cpu" and is_alone and not self.job.settings.gradient_checkpointing
        )
        return PrefixCache.from_prompts(model, prompts) if can_share else PrefixCache()

    def _find_end_of_turn(self) -> list[int]:
        """Return the token that closes an answer, so that the tuned model also learns to stop."""
        ends = [self.tokenizer.eos_token_id]
        if self.tokenizer.chat_template:
            answer = str(self.labels[0])
            chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": answer}]
            _, found, after = self._format.render_chat(chat).rpartition(answer)
            if not found:
                raise AdversemError(
                    f"The chat template of {self.job.base.name} leaves out the assistant's answer, "
                    "so every token would be masked and nothing learnt. Fix or remove its "
                    "chat_template, or set train.base_model to another model."
                )
            markers = self.tokenizer.added_tokens_decoder
            ends = [token for token in self._format.tokenize(after) if token in markers] + ends
        return [token for token in ends[:1] if token is not None]
