"""Finding a model by its folder or its name on huggingface.co, without loading it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.progress import tell
from adversem_core.text_files import expanded

_SMALL_FILES = ["*.json", "*.model", "*.txt", "*.jinja"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin", "adapter_model.*")


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str | None = None

    @cached_property
    def key(self) -> str:
        """Changes whenever the weights do."""
        own = self.revision or file_key(self.folder)
        return content_key(own, self.base.key) if self.base else own

    @cached_property
    def base(self) -> "ModelFiles | None":
        """The model that these files adapt, if they are a LoRA adapter."""
        if not (self.folder / "adapter_config.json").is_file():
            return None
        base = find_model(self.read_json("adapter_config.json")["base_model_name_or_path"])
        is_pinned = (self.folder / "base.json").is_file()
        for name, key in self.read_json("base.json")["weights"].items() if is_pinned else ():
            if not (base.folder / name).is_file() or file_key(base.folder / name) != key:
                raise AdversemError(
                    f"{base.folder} is not the base that {self.name} was trained on: its {name} "
                    "differs. Put that model there."
                )
        return base

    @property
    def config(self) -> dict[str, Any]:
        """An adapter has its base's."""
        return (self.base or self).read_json("config.json")

    @property
    def is_chat_model(self) -> bool:
        if self.base and (task := self.read_json("adapter_config.json").get("task_type")):
            return bool(task == "CAUSAL_LM")
        kinds = self.config.get("architectures") or ()
        return any(kind.endswith(("ForCausalLM", "LMHeadModel")) for kind in kinds)

    @property
    def is_bare_encoder(self) -> bool:
        """Whether it needs a classification head before it can judge."""
        kinds = self.config.get("architectures") or ()
        is_classifier = any(kind.endswith("ForSequenceClassification") for kind in kinds)
        has_named_classes = "id2label" in self.config
        return not (self.is_chat_model or is_classifier or (has_named_classes and not kinds))

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError) as error:
            raise AdversemError(
                f"{self.name} is not a transformers model: cannot read its {name} ({error}). "
                "Name a folder written by save_pretrained, or a model on huggingface.co."
            ) from None


def find_model(name: str) -> ModelFiles:
    """The model's files, downloaded if *name* is no folder and is not yet in the cache."""
    if (folder := expanded(name)).is_dir():
        return ModelFiles(name, folder.resolve())
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise AdversemError(f"There is no model folder {name}. Check the path.")
    snapshot = _cached(name) or _download(name)
    return ModelFiles(name, snapshot, revision=snapshot.name)


def _has_weights(folder: Path) -> bool:
    for pattern in _WEIGHTS:
        files = list(folder.glob(pattern))
        # A sharded model's files are named like model-00001-of-00004.
        if files and len(files) >= int(files[0].stem.partition("-of-")[2] or 1):
            return True
    return False


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    for file in ("config.json", "adapter_config.json"):
        with suppress(ValueError):
            config = try_to_load_from_cache(name, file)
            if isinstance(config, str) and _has_weights(Path(config).parent):
                return Path(config).parent
    return None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import logging
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.set_verbosity_error()
    disable_progress_bars()
    try:
        # Weights come last, so that finding them in the cache shows that the rest is there too.
        folder = Path(snapshot_download(name, allow_patterns=_SMALL_FILES, ignore_patterns="*/*"))
        tell(f"Downloading {name} from huggingface.co; this happens once.")
        for pattern in _WEIGHTS:
            snapshot_download(name, revision=folder.name, allow_patterns=pattern)
            if _has_weights(folder):
                return folder
    except Exception as error:  # the hub's client raises its HTTP library's errors as well
        raise AdversemError(
            f"Cannot find the model {name!r}: it is no folder here, and huggingface.co did not "
            f"give it ({type(error).__name__}). Check the name and the connection; a gated or "
            "private model needs HF_TOKEN."
        ) from error
    raise AdversemError(f"{name} on huggingface.co holds no PyTorch weights. Name another model.")
