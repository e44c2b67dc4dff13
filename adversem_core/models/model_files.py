"""Finding a model's files, and reading its kind, design and class labels without loading it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from adversem_core.config.settings import Join, TagSet
from adversem_core.errors import AdversemError, refuse_if_newer, unknown_name_error
from adversem_core.hashing import content_key, file_key
from adversem_core.labels import FAITHFULNESS_WORDS, Label, parse_label
from adversem_core.progress import log_progress
from adversem_core.text.files import expand_user


class ModelKind(StrEnum):
    """The task that a model was built for. Each value names the kind in a message.

    It is read from the config, since the weights of different heads share names.
    """

    CLASSIFIER = "a sequence classifier"
    CHAT = "a chat model"
    TOKEN_CLASSIFIER = "a token classifier"
    SCORER = "a reranker or regression model"
    QUESTION_ANSWERING = "a question-answering model"
    MULTIPLE_CHOICE = "a multiple-choice model"
    MASKED = "a masked language model"
    GENERATOR = "a sequence-to-sequence or multimodal model"
    EMBEDDER = "a sentence embedder"
    ENCODER = "a bare encoder"
    OTHER = "a model of an unknown kind"


TRAINING_RECORD = "training.json"
DESIGN = "design.json"

_SMALL_FILES = ["*.json", "*.model", "*.txt", "*.jinja"]
_VOCABULARIES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model", "*.spm", "*.tiktoken")
_BYTE_TOKENIZERS = ("ByT5Tokenizer", "CanineTokenizer", "PerceiverTokenizer")
_HEADLESS = (ModelKind.ENCODER, ModelKind.EMBEDDER, ModelKind.MASKED)
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin", "adapter_model.*")
_BY_SUFFIX = {
    "ForSequenceClassification": ModelKind.CLASSIFIER,
    "ForCausalLM": ModelKind.CHAT,
    "WithLMHeadModel": ModelKind.MASKED,
    "LMHeadModel": ModelKind.CHAT,
    "ForTokenClassification": ModelKind.TOKEN_CLASSIFIER,
    "ForQuestionAnswering": ModelKind.QUESTION_ANSWERING,
    "ForMultipleChoice": ModelKind.MULTIPLE_CHOICE,
    "ForMaskedLM": ModelKind.MASKED,
    "ForPreTraining": ModelKind.MASKED,
    "ForConditionalGeneration": ModelKind.GENERATOR,
    "Model": ModelKind.ENCODER,
}
#: The kind for each `task_type` of an adapter.
_ADAPTER_KINDS = {
    "SEQ_CLS": ModelKind.CLASSIFIER,
    "CAUSAL_LM": ModelKind.CHAT,
    "TOKEN_CLS": ModelKind.TOKEN_CLASSIFIER,
    "QUESTION_ANS": ModelKind.QUESTION_ANSWERING,
    "SEQ_2_SEQ_LM": ModelKind.GENERATOR,
    "FEATURE_EXTRACTION": ModelKind.ENCODER,
}


@dataclass(frozen=True)
class ModelFiles:
    """The folder of a model or a LoRA adapter, with its revision if it came from huggingface.co."""

    name: str
    folder: Path
    revision: str | None = None

    @cached_property
    def key(self) -> str:
        """A hash that changes whenever the weights do."""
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
        """The contents of `config.json`, which for an adapter is its base model's."""
        return (self.base or self).read_json("config.json")

    @property
    def kind(self) -> ModelKind | None:
        """The task that the model was built for, or None if its config does not say."""
        if self.base:
            if task := self.read_json("adapter_config.json").get("task_type"):
                return _ADAPTER_KINDS.get(task, ModelKind.OTHER)
            # It may bring the head that its base lacks.
            return None if self.base.kind in _HEADLESS else self.base.kind
        kind = _read_kind(self.config)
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
    def has_one_output(self) -> bool:
        return self.kind is ModelKind.SCORER and _has_one_output(self.config)

    @property
    def has_tokenizer(self) -> bool:
        """Whether its own folder has a vocabulary, or names a tokenizer that needs none."""
        if any(any(self.folder.glob(pattern)) for pattern in _VOCABULARIES):
            return True
        has_config = (self.folder / "tokenizer_config.json").is_file()
        named = has_config and self.read_json("tokenizer_config.json").get("tokenizer_class")
        return named in _BYTE_TOKENIZERS

    def require_kind(self, wanted: ModelKind) -> None:
        """Raise if the model is of another kind, which transformers might load with no error."""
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
        """Return the JSON file *name* in the model's folder, or raise if it cannot be read."""
        try:
            return dict(json.loads((self.folder / name).read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError) as error:
            raise AdversemError(
                f"{self.name} is not a transformers model: cannot read its {name} ({error}). "
                "Name a folder written by save_pretrained, or a model on huggingface.co."
            ) from None


def find_model(name: str, needs_tokenizer: bool = True) -> ModelFiles:
    """Return the model's files, downloading them if *name* is no folder and is not in the cache."""
    files = _locate(name)
    whole = files.base or files
    # transformers would make up a tokenizer with an empty vocabulary.
    lacks_tokenizer = needs_tokenizer and not (files.has_tokenizer or whole.has_tokenizer)
    if lacks_tokenizer and (whole.folder / "config.json").is_file():
        raise AdversemError(
            f"{whole.name} has no tokenizer files, such as tokenizer.json or vocab.txt, so every "
            "text would look the same to it. Put the model in a folder with the tokenizer that it "
            "was trained with: tokenizer.save_pretrained(FOLDER)."
        )
    return files


def read_training_record(folder: Path) -> dict[str, Any]:
    """Return the `training.json` in a judge's folder, or an empty dictionary if it has none."""
    try:
        record = dict(json.loads((folder / TRAINING_RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}
    if "mix" in record:  # another trainer may use the file's name
        refuse_if_newer(folder / TRAINING_RECORD, record)
    return record


class _Design(BaseModel, frozen=True):
    """The contents of `design.json`: the architecture of a judge that is not a plain classifier."""

    version: Literal[1] = 1

    def save(self, folder: Path) -> None:
        """Write `design.json` into *folder*."""
        (folder / DESIGN).write_text(f"{self.model_dump_json(indent=2)}\n", encoding="utf-8")


class VoteDesign(_Design, frozen=True):
    """Marks a classifier that votes over the pieces of its evidence."""

    architecture: Literal["vote"] = "vote"


class SemBertDesign(_Design, frozen=True):
    """The hyperparameters that are needed to rebuild a trained SemBERT."""

    architecture: Literal["sembert"] = "sembert"
    tag_set: TagSet
    #: The role tags, in the order of their embeddings. The first stands for no proposition.
    tags: tuple[str, ...]
    tag_size: int
    max_propositions: int
    join: Join
    #: The models that labelled its training texts, and so must label those that it judges.
    spacy_model: str
    role_model: str | None


class StackedDesign(_Design, frozen=True):
    """All that a stacked judge learnt. Its classifier is not changed."""

    architecture: Literal["stacked"] = "stacked"
    #: The classifier's name or folder, and its key. None if it is in this folder, as in an export.
    base_model: str | None = None
    base_key: str | None = None
    #: Each detector's weight for each feature, and its `bias`.
    addition: dict[str, FiniteFloat]
    conflict: dict[str, FiniteFloat]
    #: These turn a risk into the log-odds of an unfaithful answer.
    slope: FiniteFloat = 1
    intercept: FiniteFloat = 0
    threshold: float = Field(default=0.5, ge=0, le=1)


Design = Annotated[VoteDesign | SemBertDesign | StackedDesign, Field(discriminator="architecture")]


def read_design(folder: Path) -> Design | None:
    """Return the `design.json` in *folder*, or None if there is none, as for a plain classifier."""
    if not (path := folder / DESIGN).is_file():
        return None
    try:
        return TypeAdapter(Design).validate_json(path.read_bytes())
    except ValidationError:
        raise AdversemError(
            f"{path} is damaged, or comes from a later AdvERSEM. Upgrade, or train the judge again."
        ) from None


class UnnamedClasses(AdversemError):
    """A classifier's class names, such as LABEL_0, do not say which labels they stand for."""

    def __init__(self, model: str, names: list[str]) -> None:
        super().__init__(
            f"Cannot tell what the classes of {model} mean: {', '.join(names)}. Name them under "
            "id2label in its config.json, for example entailment, neutral and contradiction, or "
            f"under labels in a judge file, as in labels: {{{names[0]}: LABEL, …}}, with SUPPORTS for the "
            "class that means support."
        )
        self.names = names


def read_class_names(model: ModelFiles, mapping: Mapping[str, Label] | None = None) -> list[str]:
    """Return the class names in output order. With no `id2label`, they are LABEL_0, LABEL_1 and so on.

    There are then as many as *mapping* has entries, and at least two.
    """
    names = model.config.get("id2label")
    if not names:
        return [f"LABEL_{index}" for index in range(max(2, len(mapping or ())))]
    return [str(names[index]) for index in sorted(names, key=int)]


def read_class_labels(
    model: ModelFiles, mapping: Mapping[str, Label] | None = None
) -> tuple[Label, ...]:
    """Return the label of each output, matched by name, as models order their classes differently.

    *mapping* gives the label for a class's name or number, and may give two classes one label.
    """
    if not isinstance(read_design(model.folder), SemBertDesign):  # its head is in a file of its own
        model.require_kind(ModelKind.CLASSIFIER)
    names = read_class_names(model, mapping)
    given = {name.casefold(): label for name, label in (mapping or {}).items()}
    keys = [(name.casefold(), str(index)) for index, name in enumerate(names)]
    if unknown := [name for name in mapping or () if not any(name.casefold() in k for k in keys)]:
        raise AdversemError(f"{model.name}: {unknown_name_error('class', unknown[0], names)}")
    labels = [given.get(name) or given.get(index) or parse_class_name(name) for name, index in keys]
    known = tuple(label for label in labels if label is not None)
    if Label.SUPPORTS not in known or len(known) != len(names) or len(set(known)) < 2:
        raise UnnamedClasses(model.name, names)
    return known


def _locate(name: str) -> ModelFiles:
    if (folder := expand_user(name)).is_dir():
        return ModelFiles(name, folder.resolve())
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise AdversemError(f"There is no model folder {name}. Check the path.")
    snapshot = _find_cached(name) or _download(name)
    return ModelFiles(name, snapshot, revision=snapshot.name)


def _has_weights(folder: Path) -> bool:
    for pattern in _WEIGHTS:
        files = list(folder.glob(pattern))
        # A sharded model's files are named like model-00001-of-00004.
        if files and len(files) >= int(files[0].stem.partition("-of-")[2] or 1):
            return True
    return False


def _find_cached(name: str) -> Path | None:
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
        log_progress(f"Downloading {name} from huggingface.co; this happens once.")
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


def _has_one_output(config: Mapping[str, Any]) -> bool:
    return len(config.get("id2label") or ()) == 1 or config.get("num_labels") == 1


def parse_class_name(name: str) -> Label | None:
    """Return the label that a class such as "entailment" or "hallucinated" stands for."""
    return parse_label(name) or FAITHFULNESS_WORDS.get(re.sub(r"[\s_-]", "", name).casefold())


def _read_kind(config: Mapping[str, Any]) -> ModelKind | None:
    """Return the kind that a model's config states, or None if it states none.

    >>> print(_read_kind({"architectures": ["ModernBertForTokenClassification"]}))
    a token classifier
    """
    if not (names := config.get("architectures")):
        return None
    stated = (kind for end, kind in _BY_SUFFIX.items() for name in names if name.endswith(end))
    kind = next(stated, ModelKind.OTHER)
    # Gemma 3, Qwen3.5 and Mistral 3 are chat models that can also see.
    if (
        kind is ModelKind.GENERATOR
        and "text_config" in config
        and not config.get("is_encoder_decoder")
    ):
        return ModelKind.CHAT
    is_scorer = _has_one_output(config) or config.get("problem_type") == "regression"
    return ModelKind.SCORER if kind is ModelKind.CLASSIFIER and is_scorer else kind
