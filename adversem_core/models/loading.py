"""Loading a model with any adapter merged in, and refusing one whose output would be random."""

import warnings
from typing import Any

import torch
import transformers

from adversem_core.errors import AdversemError
from adversem_core.models.hub import ModelFiles

# In float32, weights of more bytes than this would not fit on a common GPU.
_LARGE_BYTES = 6e9


def load(files: ModelFiles, kind: Any, new_head: bool = False, **options: Any) -> tuple[Any, Any]:
    """The tokenizer and the model in *files*. *kind* is one of transformers' Auto classes."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    base = files.base or files
    is_large = sum(file.stat().st_size for file in base.folder.glob("*.safetensors")) > _LARGE_BYTES
    options.setdefault("dtype", torch.bfloat16 if is_large and has_bf16() else torch.float32)
    # On a GPU, transformers would fetch compiled code from the hub, and fail where it cannot.
    options["use_kernels"] = False
    has_own_tokenizer = (files.folder / "tokenizer_config.json").is_file()
    try:
        with warnings.catch_warnings(action="ignore"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                files.folder if has_own_tokenizer else base.folder, trust_remote_code=False
            )
            model, loading = kind.from_pretrained(
                base.folder, output_loading_info=True, trust_remote_code=False, **options
            )
            missing = sorted(loading["missing_keys"])
            if files.base:
                from peft import PeftModel, load_peft_weights

                model = PeftModel.from_pretrained(model, files.folder)
                if options["dtype"] is torch.float32:  # fewer bits would round the adapter away
                    model = model.merge_and_unload()
                saved = load_peft_weights(str(files.folder), device="cpu")
                missing = [name for name in missing if not any(k.endswith(name) for k in saved)]
    except Exception as error:  # each weight and tokenizer format has errors of its own
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise AdversemError(f"Cannot load {files.name}: {reason}") from error
    if missing and not new_head:
        raise AdversemError(
            f"{files.name} has no weights for {', '.join(missing[:3])}, so its verdicts would be "
            "random. Name a chat model, or a model that was trained to classify."
        )
    return tokenizer, model


def has_bf16() -> bool:
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def tokens_per_batch(device: torch.device) -> int:
    """A CPU gains nothing from a batch that outgrows its cache."""
    return 768 if device.type == "cpu" else 8192


def on_device(model: Any) -> Any:
    return model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
