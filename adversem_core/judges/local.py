"""A local transformers model as a judge (`hf:`): what they all share, and which suits a model."""

import re
import time
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, source_key
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.published import Published, apply_published
from adversem_core.judges.verdicts import Question, Verdict
from adversem_core.labels import Label
from adversem_core.llm.engine import Engine
from adversem_core.models.model_files import (
    ModelFiles,
    ModelKind,
    StackedDesign,
    find_model,
    read_design,
    read_training_record,
)
from adversem_core.store.locations import is_on_s3, open_store
from adversem_core.store.series import find_champion
from adversem_core.text.gathering import Gatherer

if TYPE_CHECKING:
    from adversem_core.models.chat import ChatModel
    from adversem_core.models.classifier import (
        PairModel,
    )

# Chunk sizes are multiples of this, so that a claim and its variants mostly get the same chunks.
_CHUNK_SIZE_STEP = 32
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class LocalJudge(Judge):
    """The base of the `hf:` judges. `create` chooses the subclass that suits the model's files."""

    kind = "hf"
    usage = "hf:MODEL_OR_FOLDER"
    entries = (
        "messages",
        "quoted",
        "examples",
        "context_format",
        "chunk_tokens",
        "precision",
        "template",
    )
    #: What the latest batch would have taken more, had nothing been remembered.
    _seconds_saved = 0.0
    is_free = can_explain = is_picklable = True

    def __init__(self, file: JudgeFile, files: ModelFiles) -> None:
        super().__init__(file)
        self.files = files

    @classmethod
    def create(cls, file: JudgeFile, engine: Engine | None, labels: Collection[Label]) -> Judge:
        """Return the judge that suits the model, in its authors' format if it is a published one."""
        from adversem_core.judges import (  # they extend this class
            classifiers,
            local_chat,
            stacked,
            templated,
        )

        file = apply_published(file)
        files = _find_files(file.resolve_path(file.target), file.published)
        if isinstance(design := read_design(files.folder), StackedDesign):
            return stacked.StackedJudge(file, files, design)
        is_chat = files.kind is ModelKind.CHAT
        is_plain = not (is_chat or design)
        if file.template and not is_plain:
            raise file.error(
                "template is only for a plain classifier. A chat model takes messages."
            )
        is_templated = is_plain and (file.published or file.template or files.has_one_output)
        if file.precision != "auto" and (is_templated or not is_plain):
            raise file.error("precision is only for a plain classifier. Remove it.")
        if is_chat:
            return local_chat.create_chat_judge(file, files, engine, labels)
        if is_templated:
            return templated.create_templated_judge(file, files)
        return classifiers.create_pair_judge(file, files, engine.store if engine else None)

    @classmethod
    def is_path(cls, target: str) -> bool:
        return not _HUB_NAME.fullmatch(target) or Path(target).exists()

    @classmethod
    def require_prompt(cls, file: JudgeFile) -> None:
        files = find_model(file.resolve_path(file.target))
        if read_design(files.folder) or files.kind is not ModelKind.CHAT:
            raise file.error(
                "this is a classifier, which reads no prompt to put examples in. Tune its weights "
                f"instead: adversem train RUN --base-model {file.target}"
            )

    @property
    def training_record(self) -> dict[str, Any]:
        return read_training_record(self.files.folder)

    @cached_property
    def _trained_gatherer(self) -> Gatherer | None:
        stored = self.training_record.get("evidence")
        return Gatherer(**stored) if stored else None

    @property
    def _gatherer(self) -> Gatherer | None:
        return self._trained_gatherer

    def reopen(self) -> Self:
        judge, files = super().reopen(), self.files
        is_a_folder = files.revision is None and not is_on_s3(files.name)
        judge.files = _find_files(
            str(files.folder) if is_a_folder else files.name, self.file.published
        )
        return judge

    @cached_property
    def key(self) -> str:
        code = [source_key(f"adversem_core.{package}") for package in ("judges", "models", "text")]
        options = self.file.chunk_tokens, self.file.precision, self.by_sentence, self.file.template
        return content_key(self.files.key, self.output_labels, options, self._input_key, code)

    def describe(self) -> dict[str, Any]:
        base, labels = self.files.base or self.files, dict.fromkeys(self.output_labels.values())
        return {"model": base.name, "model_key": base.key, "labels": list(labels)}

    def close(self) -> None:
        for name in ("_model", "_counter"):
            vars(self).pop(name, None)

    @property
    def _input_key(self) -> str | None:
        """A hash of whatever prepares the model's input: a prompt, or a semantic role labeller."""
        return None

    @property
    @abstractmethod
    def _model(self) -> "PairModel | ChatModel": ...

    @abstractmethod
    def _count_input_tokens(self, question: Question) -> int: ...

    @abstractmethod
    def _run_model(self, questions: Sequence[Question]) -> list[Verdict]: ...

    @cached_property
    def _counter(self) -> Any:
        return lru_cache(maxsize=20_000)(self._model.count_tokens)

    def _count_tokens(self, text: str) -> int:
        return int(self._counter(text))

    def _choose_chunk_size(self, question: Question) -> int | None:
        if self._count_input_tokens(question) <= self._model.window:
            return None
        room = self._model.window - self._count_input_tokens(replace(question, evidence=()))
        return max(0, room // _CHUNK_SIZE_STEP - 1) * _CHUNK_SIZE_STEP or None

    def answer(self, questions: Sequence[Question]) -> list[Verdict]:
        _ = self._model  # so that loading is not timed
        started, verdicts = time.monotonic(), self._run_model(questions)
        seconds = (time.monotonic() - started + self._seconds_saved) / max(1, len(questions))
        return [replace(verdict, seconds=seconds) for verdict in verdicts]


def _find_files(name: str, published: Published | None) -> ModelFiles:
    """Find a model by its name, its folder, or the folder that a run on S3 wrote."""
    if not is_on_s3(name):
        return find_model(name, needs_tokenizer=not (published and published.base))
    # From the run's root, where files wait while the folder is being replaced.
    run, _, judge = name.rstrip("/").rpartition("/models/")
    folder = open_store(run).fetch_folder(f"models/{judge}") if is_on_s3(run) else None
    if folder is None or not folder.is_dir():
        raise AdversemError(
            f"There is no trained judge at {name}. Name one as s3://BUCKET/RUN/models/NAME, or "
            "copy the model to a folder."
        )
    return ModelFiles(name, folder)


class Champion(Judge):
    """The spec `champion`: the best judge that a service has trained.

    It expands to an `hf:` spec, so this class is never instantiated.
    """

    kind = "champion"
    entries = ()

    @classmethod
    def parse_target(cls, spec: str) -> str:
        return spec.partition(":")[2]

    @classmethod
    def expand(cls, spec: str) -> dict[str, Any]:
        title, folder = find_champion(spec)
        return {"judge": f"hf:{folder}", "name": title}

    @classmethod
    def is_path(cls, target: str) -> bool:
        return True
