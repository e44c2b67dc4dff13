"""Loading a model with any adapter merged in, and refusing one whose weights or tokenizer do not fit."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from adversem_core.cpus import count_cpus
from adversem_core.errors import AdversemError
from adversem_core.models.model_files import ModelFiles, ModelKind

# In float32, weights of more bytes than this would not fit on a common GPU.
_LARGE_BYTES = 6e9
_KINDS = {
    "AutoModelForSequenceClassification": ModelKind.CLASSIFIER,
    "AutoModelForTokenClassification": ModelKind.TOKEN_CLASSIFIER,
    "AutoModelForCausalLM": ModelKind.CHAT,
}
# Valid checkpoints carry these over from pre-training, though their own architecture never reads them.
_LEFT_OVER = re.compile(
    r"(^|\.)(pooler|position_embeddings|lm_head|cls|lm_predictions|mask_predictions|mtp)\."
)
# A tokenizer that was built from no vocabulary may still have a piece for the space.
_MIN_VOCABULARY = 3
# Embeddings are padded to a round number, or keep some rows in reserve.
_SPARE_SHARE, _SPARE_ROWS = 0.2, 1024


def load_model(
    files: ModelFiles, kind: Any, new_head: bool = False, **options: Any
) -> tuple[Any, Any]:
    """Return the tokenizer and the model in *files*, or raise unless all their parts fit.

    *kind* is one of transformers' Auto classes. With *new_head*, only the body is taken from *files*.
    """
    if not new_head and (wanted := _KINDS.get(kind.__name__)):
        is_scorer = wanted is ModelKind.CLASSIFIER and files.has_one_output
        files.require_kind(ModelKind.SCORER if is_scorer else wanted)
    if "OMP_NUM_THREADS" not in os.environ:  # torch counts the host's cores, whatever the quota
        torch.set_num_threads(min(torch.get_num_threads(), count_cpus()))
    base = files.base or files
    if kind is transformers.AutoModelForCausalLM and _can_see(base):
        kind = transformers.AutoModelForImageTextToText
    is_large = sum(file.stat().st_size for file in base.folder.glob("*.safetensors")) > _LARGE_BYTES
    options.setdefault("dtype", torch.bfloat16 if is_large and has_bf16() else torch.float32)
    # On a GPU, transformers would fetch compiled code from the hub, and fail where it cannot.
    options["use_kernels"] = False
    tokenizer = load_tokenizer(files)
    with guard_loading(files):
        model, report = kind.from_pretrained(
            base.folder, output_loading_info=True, trust_remote_code=False, **options
        )
        missing = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
        unused = {name for name in report["unexpected_keys"] if _is_a_parameter(name)}
        if new_head:
            missing = {name for name in missing if _is_in_body(name, model)}
            if files.kind is ModelKind.TOKEN_CLASSIFIER and hasattr(model, "classifier"):
                _reset(model.classifier)  # it loads wherever the number of classes is the same
        if new_head or files.base:
            unused = {name for name in unused if _is_in_body(name, model)}
        if files.base:
            model, missing, unused = _apply_adapter(model, files, missing, unused)
            if options["dtype"] is torch.float32:  # fewer bits would round the adapter away
                model = model.merge_and_unload()
    require_weights(files, missing, unused)
    _require_matching_tokenizer(files, tokenizer, model)
    return tokenizer, model


def _can_see(files: ModelFiles) -> bool:
    names = files.config.get("architectures") or ()
    return any(name.endswith("ForConditionalGeneration") for name in names)


def load_tokenizer(files: ModelFiles) -> Any:
    """Return the tokenizer in *files* or in an adapter's base, or raise if it has no vocabulary."""
    source = files if files.has_tokenizer else files.base or files
    with guard_loading(files):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            source.folder, trust_remote_code=False
        )
    if len(tokenizer) - len(_get_special_ids(tokenizer)) < _MIN_VOCABULARY:
        raise AdversemError(
            f"The tokenizer of {source.name} has only special tokens in its vocabulary, so every "
            "text would look the same. Save the tokenizer that the model was trained with beside it."
        )
    return tokenizer


@contextmanager
def guard_loading(files: ModelFiles) -> Iterator[None]:
    """Silence transformers' output, and turn any error into an `AdversemError`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # each weight and tokenizer format has errors of its own
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        if "ignore_mismatched_sizes" in reason:  # it points to a report that is not shown
            reason = "its weights have other shapes than its config.json gives"
        raise AdversemError(f"Cannot load {files.name}: {reason}") from error


def _apply_adapter(
    model: Any, files: ModelFiles, missing: set[str], unused: set[str]
) -> tuple[Any, set[str], set[str]]:
    """Load the adapter, and update the *missing* and *unused* weights, which peft ignores silently."""
    from peft import PeftModel, get_peft_model_state_dict, load_peft_weights

    model = PeftModel.from_pretrained(model, files.folder)
    saved = set(load_peft_weights(str(files.folder), device="cpu"))
    placed = set(get_peft_model_state_dict(model, save_embedding_layers=False))
    missing = {name for name in missing if not any(key.endswith(name) for key in saved)}
    missing |= {name for name in placed - saved if ".lora_" in name}
    return model, missing, unused | {name for name in saved - placed if ".lora_" in name}


def _is_a_parameter(name: str) -> bool:
    return name.endswith((".weight", ".bias")) and not _LEFT_OVER.search(name)


def _is_in_body(name: str, model: Any) -> bool:
    part = name.removeprefix(f"{model.base_model_prefix}.").partition(".")[0]
    return part != "pooler" and part in dict(model.base_model.named_children())


def _reset(head: torch.nn.Module) -> None:
    for layer in head.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.reset_parameters()


def require_weights(files: ModelFiles, missing: set[str], unused: set[str]) -> None:
    if missing:
        raise AdversemError(
            f"{files.name} has no weights that fit {', '.join(sorted(missing)[:3])}, so its output "
            "would be random. Check that it was saved whole, with its own config.json."
        )
    if unused:
        raise AdversemError(
            f"{files.name} has weights that its architecture would leave unused, such as "
            f"{', '.join(sorted(unused)[:3])}, so it would not answer as it was trained to. Check "
            "its config.json. A judge that needs code of its own can be a python: function."
        )


def _require_matching_tokenizer(files: ModelFiles, tokenizer: Any, model: Any) -> None:
    try:
        rows = model.get_input_embeddings().num_embeddings
    except (AttributeError, NotImplementedError):  # it reads characters, and has no such table
        return
    # Valid models may have special tokens past the end of their embeddings, if no text gets them.
    idle = _get_special_ids(tokenizer) - {*tokenizer("a", "b")["input_ids"]}
    if files.kind is not ModelKind.CHAT:
        idle.discard(tokenizer.pad_token_id)
    is_too_large = not idle.issuperset(range(rows, len(tokenizer)))
    if is_too_large or len(tokenizer) < (1 - _SPARE_SHARE) * rows - _SPARE_ROWS:
        raise AdversemError(
            f"The tokenizer of {files.name} has {len(tokenizer):,} tokens and its embeddings have "
            f"{rows:,}, so they do not belong together. Save the tokenizer that the model was "
            "trained with beside it."
        )


def _get_special_ids(tokenizer: Any) -> set[int]:
    added = tokenizer.added_tokens_decoder
    return {*tokenizer.all_special_ids, *(index for index in added if added[index].special)}


def has_bf16() -> bool:
    """Tell whether there is a GPU with native bfloat16 support."""
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def get_batch_tokens(device: torch.device) -> int:
    """Return the most tokens for one batch. A CPU gains nothing once a batch outgrows its cache."""
    return 768 if device.type == "cpu" else 8192


def move_to_device(model: Any) -> Any:
    """Move *model* to the accelerator if there is one, and put it in evaluation mode."""
    return model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
