"""LoRA tuning of an NLI classifier, with accelerate."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from peft import LoraConfig, get_peft_model
from transformers import get_linear_schedule_with_warmup

from adversem_core.config.train import TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.labels import Label, agrees
from adversem_core.models.classes import class_labels
from adversem_core.models.classifier import load_pretrained, window_of
from adversem_core.models.hub import ModelFiles
from adversem_core.models.pairs import Pair, encode
from adversem_core.progress import Advance
from adversem_core.training.mixes import TrainingRow
from adversem_core.training.schedule import plan_batches

_WARMUP_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class TrainingLog:
    losses: list[float]
    rows: int
    rows_with_evidence_cut: int
    rows_too_long: int


def train_adapter(
    base: ModelFiles,
    rows: Sequence[TrainingRow],
    settings: TrainSettings,
    steps: int,
    seed: int,
    folder: Path,
    advance: Advance = lambda steps: None,
) -> TrainingLog:
    """Train on *rows* for *steps*, and save the adapter with its classification head in *folder*."""
    set_seed(seed)
    tokenizer, model = load_pretrained(base)
    window = min(settings.max_tokens, window_of(tokenizer))
    encoded = [(row, encode(tokenizer, Pair.of(row.evidence, row.claim), window)) for row in rows]
    usable = [(row, tokens) for row, tokens in encoded if tokens is not None]
    if not usable:
        raise AdversemError(f"No claim fits in {window} tokens. Raise train.max_tokens.")
    classes = class_labels(base)
    targets = torch.tensor([_right_classes(row.label, classes, base.name) for row, _ in usable])
    weights, lengths = [row.weight for row, _ in usable], [len(tokens) for _, tokens in usable]

    accelerator = Accelerator()
    model = _with_adapters(model, settings.lora_rank)
    optimizer = torch.optim.AdamW(
        [p for p in model.parameters() if p.requires_grad], settings.learning_rate
    )
    schedule = get_linear_schedule_with_warmup(optimizer, int(_WARMUP_SHARE * steps), steps)
    model, optimizer, schedule = accelerator.prepare(model, optimizer, schedule)

    losses: list[float] = []
    for batch in plan_batches(weights, lengths, steps, settings.batch_size, seed):
        inputs = tokenizer.pad([usable[i][1].features for i in batch], return_tensors="pt")
        logits = model(**inputs.to(accelerator.device)).logits
        loss = _loss(logits, targets[batch].to(accelerator.device))
        if not torch.isfinite(loss):
            raise AdversemError(
                f"The loss is not a number at step {len(losses) + 1}. Lower train.learning_rate."
            )
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(round(loss.item(), 5))
        advance(1)

    _save(accelerator.unwrap_model(model), base, folder)
    accelerator.free_memory()
    cut = sum(tokens.evidence_cut for _, tokens in usable)
    return TrainingLog(losses, len(usable), cut, len(rows) - len(usable))


def _right_classes(label: Label, classes: Sequence[Label], model: str) -> list[bool]:
    right = [agrees(label, each) for each in classes]
    if not any(right):
        raise AdversemError(
            f"{model} has no class for {label}. Set train.base_model to one that has."
        )
    return right


def _loss(logits: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Cross-entropy in which a label may cover several classes, as NOT_SUPPORTED does."""
    log_probabilities = logits.float().log_softmax(-1)
    return -log_probabilities.masked_fill(~right, -torch.inf).logsumexp(-1).mean()


def _with_adapters(model: Any, rank: int) -> Any:
    config = LoraConfig(
        task_type="SEQ_CLS", r=rank, lora_alpha=2 * rank, target_modules="all-linear"
    )
    with warnings.catch_warnings(action="ignore"):
        # Dropout stays off: on a CPU it costs a third of the time, and these runs are too short to need it.
        return get_peft_model(model, config).eval()


def _save(model: Any, base: ModelFiles, folder: Path) -> None:
    config = model.peft_config["default"]
    # By name, so that the adapter finds its base on any machine; sorted, so that its bytes repeat.
    config.base_model_name_or_path = base.name if base.revision else str(base.folder)
    config.target_modules = sorted(config.target_modules)
    with warnings.catch_warnings(action="ignore"):
        model.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # peft's blank model card
