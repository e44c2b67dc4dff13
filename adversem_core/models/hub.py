"""Finding a model by its folder or its name on huggingface.co, without loading it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.format_versions import refuse_if_newer
from adversem_core.hashing import content_key, file_key
from adversem_core.models.kinds import ADAPTER_KINDS, ModelKind, read_kind
from adversem_core.progress import tell
from adversem_core.text.files import expanded

TRAINING_RECORD = "training.json"

_SMALL_FILES = ["*.json", "*.model", "*.txt", "*.jinja"]
_VOCABULARIES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model", "*.spm", "*.tiktoken")
_BYTE_TOKENIZERS = ("ByT5Tokenizer", "CanineTokenizer", "PerceiverTokenizer")
_HEADLESS = (ModelKind.ENCODER, ModelKind.EMBEDDER, ModelKind.MASKED)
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
        base = _locate(self.read_json("adapter_config.json")["base_model_name_or_path"])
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
    def kind(self) -> ModelKind | None:
        """What it was built for, or None if only its weights can tell."""
        if self.base:
            if task := self.read_json("adapter_config.json").get("task_type"):
                return ADAPTER_KINDS.get(task, ModelKind.OTHER)
            # It may bring the head that its base lacks.
            return None if self.base.kind in _HEADLESS else self.base.kind
        kind = read_kind(self.config)
        is_embedder = kind is ModelKind.ENCODER and (self.folder / "modules.json").is_file()
        return ModelKind.EMBEDDER if is_embedder else kind

    @property
    def used_as(self) -> ModelKind:
        """CHAT or CLASSIFIER; or ENCODER, for any model that needs a new head before it can judge."""
        match self.kind:
            case ModelKind.CHAT:
                return ModelKind.CHAT
            case ModelKind.CLASSIFIER | ModelKind.SCORER:
                return ModelKind.CLASSIFIER
            case None if "id2label" in self.config:
                return ModelKind.CLASSIFIER
        return ModelKind.ENCODER

    @property
    def has_tokenizer(self) -> bool:
        """Whether its own folder has a vocabulary, or names a tokenizer that needs none."""
        if any(any(self.folder.glob(pattern)) for pattern in _VOCABULARIES):
            return True
        has_config = (self.folder / "tokenizer_config.json").is_file()
        named = has_config and self.read_json("tokenizer_config.json").get("tokenizer_class")
        return named in _BYTE_TOKENIZERS

    def require_kind(self, wanted: ModelKind) -> None:
        """Raise if it was built for something else, which transformers might load with no error."""
        if self.kind in (wanted, None):
            return
        stated = self.base and self.read_json("adapter_config.json").get("task_type")
        stated = stated or ", ".join(self.config["architectures"])
        if self.kind in _HEADLESS:
            harm = "It has no head for that, so its output would be random"
        else:
            harm = "Its output would be misread"
        raise AdversemError(
            f"{self.name} is {self.kind} ({stated}), and {wanted} is needed here. {harm}. Name "
            "another model. As a judge, a model of any kind can be wrapped in a python: function."
        )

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
    files = _locate(name)
    whole = files.base or files
    # transformers would make up a tokenizer with an empty vocabulary.
    if (whole.folder / "config.json").is_file() and not (
        files.has_tokenizer or whole.has_tokenizer
    ):
        raise AdversemError(
            f"{whole.name} has no tokenizer files, such as tokenizer.json or vocab.txt, so every "
            "text would look the same to it. Put the model in a folder with the tokenizer that it "
            "was trained with: tokenizer.save_pretrained(FOLDER)."
        )
    return files


def training_record(folder: Path) -> dict[str, Any]:
    """Return what a judge's folder says of its training, or nothing if it was not trained here."""
    try:
        record = dict(json.loads((folder / TRAINING_RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}
    if "mix" in record:  # another trainer may use the file's name
        refuse_if_newer(folder / TRAINING_RECORD, record)
    return record


def _locate(name: str) -> ModelFiles:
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
