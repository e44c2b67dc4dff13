"""hf: a transformers model on this machine as a judge. It is a classifier or a chat model."""

import re
import time
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, source_key
from adversem_core.judges.answers import NO_LABEL_FIRST
from adversem_core.judges.base import Judge
from adversem_core.judges.conversation import Conversation
from adversem_core.judges.first_check import guess_class_labels
from adversem_core.judges.fixes import format_fix
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.obvious import OBVIOUS, is_obvious
from adversem_core.judges.replies import find_open_thinking
from adversem_core.judges.verdicts import Question, Verdict, likeliest, unanswered
from adversem_core.labels import Label
from adversem_core.llm.calls import Message
from adversem_core.llm.engine import Engine
from adversem_core.llm.prompting import Prompt, Prompts
from adversem_core.models.classes import UnnamedClasses, class_labels, class_names
from adversem_core.models.design import SemBertDesign, design_in
from adversem_core.models.hub import TRAINING_RECORD, ModelFiles, find_model, training_record
from adversem_core.models.kinds import ModelKind
from adversem_core.models.pairs import Pair
from adversem_core.models.tracing import Trace, marked
from adversem_core.srl.annotator import Annotator
from adversem_core.store.base import Store
from adversem_core.store.locations import is_on_s3, store_at

if TYPE_CHECKING:
    from adversem_core.models.chat import ChatModel, ReplyChances
    from adversem_core.models.classifier import Classifier, PairModel, Reading
    from adversem_core.models.voting import Voter
    from adversem_core.srl.alignment import Aligned
    from adversem_core.srl.reader import SemBertReader

# Room is given in steps, so that a claim and its rewordings mostly meet the same chunks.
_STEP = 32
#: Below this a chat model is about to write something else; see benchmarks/label_mass.py.
LEAST_LABEL_MASS = 0.01
_TOKENS_IN_A_MARKER = 16
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class LocalJudge(Judge):
    """The hf kind. `create` chooses the subclass that suits the model's files."""

    kind = "hf"
    usage = "hf:MODEL_OR_FOLDER"
    entries = ("messages", "quoted", "examples", "context_format", "chunk_tokens", "precision")
    is_free = can_explain = is_picklable = True

    def __init__(self, file: JudgeFile, files: ModelFiles) -> None:
        super().__init__(file)
        self.files = files

    @classmethod
    def create(cls, file: JudgeFile, engine: Engine | None, labels: Collection[Label]) -> Judge:
        """A chat model that was tuned here is asked as it learnt, whatever the data and prompts."""
        files = _find_files(file.beside(file.target))
        design, is_chat = design_in(files.folder), files.kind is ModelKind.CHAT
        if file.precision != "auto" and (is_chat or design):
            raise file.error("precision is only for a plain classifier. Remove it.")
        if is_chat:
            prompts = engine.prompts if engine else Prompts(None)
            prompt, choices = _read_tuned_prompt(files.folder) or (prompts["judge"], labels)
            return LikelihoodJudge(file, files, prompt, choices)
        try:
            if isinstance(design, SemBertDesign):
                return SemBertJudge(file, files, design, engine.store if engine else None)
            return VotingJudge(file, files) if design else ClassifierJudge(file, files)
        except UnnamedClasses as unnamed:
            raise _advise_on_names(file, files, unnamed) from None

    @classmethod
    def is_path(cls, target: str) -> bool:
        return not _HUB_NAME.fullmatch(target) or Path(target).exists()

    @classmethod
    def require_prompt(cls, file: JudgeFile) -> None:
        if find_model(file.beside(file.target)).kind is not ModelKind.CHAT:
            raise file.error(
                "this is a classifier, which reads no prompt to put examples in. Tune its weights "
                f"instead: adversem train RUN --base-model {file.target}"
            )

    @property
    def training_record(self) -> dict[str, Any]:
        return training_record(self.files.folder)

    def reopen(self) -> Self:
        judge, files = super().reopen(), self.files
        is_a_folder = files.revision is None and not is_on_s3(files.name)
        judge.files = _find_files(str(files.folder) if is_a_folder else files.name)
        return judge

    @cached_property
    def key(self) -> str:
        code = [source_key(f"adversem_core.{package}") for package in ("judges", "models", "text")]
        options = self.file.chunk_tokens, self.file.precision
        return content_key(self.files.key, self.output_labels, options, self._input_key, code)

    def describe(self) -> dict[str, Any]:
        base, labels = self.files.base or self.files, dict.fromkeys(self.output_labels.values())
        return {"model": base.name, "model_key": base.key, "labels": list(labels)}

    def rest(self) -> None:
        for name in ("_model", "_counter"):
            vars(self).pop(name, None)

    @property
    def _input_key(self) -> str | None:
        """Of whatever stands between a question and the model: a prompt, or a labeller of roles."""
        return None

    @property
    @abstractmethod
    def _model(self) -> "PairModel | ChatModel": ...

    @abstractmethod
    def _tokens(self, question: Question) -> int: ...

    @abstractmethod
    def _read(self, questions: Sequence[Question]) -> list[Verdict]: ...

    @cached_property
    def _counter(self) -> Any:
        return lru_cache(maxsize=20_000)(self._model.count_tokens)

    def _count_tokens(self, text: str) -> int:
        return int(self._counter(text))

    def _room(self, question: Question) -> int | None:
        if self._tokens(question) <= self._model.window:
            return None
        room = self._model.window - self._tokens(replace(question, evidence=()))
        return max(0, room // _STEP - 1) * _STEP or None

    def answer(self, questions: Sequence[Question]) -> list[Verdict]:
        _ = self._model  # loading is no part of a verdict's time
        started, verdicts = time.monotonic(), self._read(questions)
        seconds = (time.monotonic() - started) / max(1, len(questions))
        return [replace(verdict, seconds=seconds) for verdict in verdicts]


class PairJudge(LocalJudge):
    """Its classes are matched to labels by their names."""

    def __init__(self, file: JudgeFile, files: ModelFiles) -> None:
        super().__init__(file, files)
        if file.messages or file.examples:
            entry = "messages" if file.messages else "examples"
            raise file.error(f"{files.name} is a classifier, which reads no {entry}. Remove them.")
        names, labels = class_names(files, file.labels), class_labels(files, file.labels)
        self.output_labels = dict(zip(names, labels, strict=True))

    @property
    @abstractmethod
    def _model(self) -> "PairModel": ...

    def _tokens(self, question: Question) -> int:
        texts = " ".join(question.evidence), question.claim
        return sum(map(self._count_tokens, texts)) + self._model.tokens_around_a_pair


class ClassifierJudge(PairJudge):
    """Reads the evidence and the claim as one pair."""

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"precision": self.file.precision}

    @cached_property
    def _model(self) -> "Classifier":
        from adversem_core.models.classifier import Classifier

        return Classifier(self.files, self.file.labels, in_bf16=self.file.precision == "bf16")

    def trace(self, question: Question) -> Trace:
        return self._model.trace(Pair.of(question.evidence, question.claim))

    def _read(self, questions: Sequence[Question]) -> list[Verdict]:
        pairs = [Pair.of(question.evidence, question.claim) for question in questions]
        return list(map(_make_verdict, self._model.read(pairs)))


class VotingJudge(ClassifierJudge):
    """Judges each piece of the evidence, and goes by the commonest verdict."""

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"architecture": "vote"}

    def trace(self, question: Question) -> Trace:
        return self._model.trace_vote(question.claim, question.evidence)

    @cached_property
    def _model(self) -> "Voter":
        from adversem_core.models.voting import Voter

        return Voter(self.files, self.file.labels)

    def _room(self, question: Question) -> None:
        """Chunks would be combined by another rule than the vote."""

    def _read(self, questions: Sequence[Question]) -> list[Verdict]:
        return list(
            map(_make_verdict, self._model.vote([(q.claim, q.evidence) for q in questions]))
        )


@dataclass(frozen=True, slots=True)
class _Part(Question):
    #: The passages that its evidence was taken from. Their roles are cached, and a chunk's are not.
    whole: tuple[str, ...] = ()


def _whole(question: Question) -> tuple[str, ...]:
    return question.whole if isinstance(question, _Part) else question.evidence


class SemBertJudge(PairJudge):
    """A trained SemBERT. It takes roles from the run's cache, and labels what that lacks."""

    is_picklable = False  # it adds to the run's cache of roles

    def __init__(
        self, file: JudgeFile, files: ModelFiles, design: SemBertDesign, store: Store | None = None
    ) -> None:
        super().__init__(file, files)
        self._design = design
        self._annotator = Annotator(design.spacy_model, design.role_model, store)

    def describe(self) -> dict[str, Any]:
        design = self._design.model_dump(include={"architecture", "tag_set", "join"})
        return super().describe() | design

    def judge(self, questions: Sequence[Question]) -> list[Verdict]:
        self._annotator(text for each in questions for text in (each.claim, *_whole(each)))
        return super().judge(questions)

    def parts(self, question: Question) -> list[Question]:
        parts = super().parts(question)
        return [_Part(part.claim, part.evidence, whole=_whole(question)) for part in parts]

    def trace(self, question: Question) -> Trace:
        return self._model.trace(self._aligned(question))

    @property
    def _input_key(self) -> str:
        return content_key(self._annotator.key, source_key("adversem_core.srl"))

    @cached_property
    def _model(self) -> "SemBertReader":
        from adversem_core.srl.reader import SemBertReader

        return SemBertReader(
            self.files, self._design, list(self.output_labels.values()), self._annotator
        )

    def _aligned(self, question: Question) -> "Aligned":
        aligner = self._model.aligner
        return aligner.tagged(aligner.subwords(question.claim, question.evidence), _whole(question))

    def _read(self, questions: Sequence[Question]) -> list[Verdict]:
        rows = list(map(self._aligned, questions))
        return [
            replace(_make_verdict(reading), propositions_cut=row.propositions_cut)
            for row, reading in zip(rows, self._model.read(rows), strict=True)
        ]


def _make_verdict(reading: "Reading | None") -> Verdict:
    if reading is None:
        return unanswered("the claim alone is longer than the model's window")
    return replace(likeliest(reading.probabilities), evidence_cut=reading.evidence_cut)


class LikelihoodJudge(LocalJudge):
    """Scored by how likely each label is as its reply, so it writes nothing."""

    advice = (
        "An hf: chat model must begin its reply with a label: try other messages and labels in a "
        "judge file. Serve one that reasons first, and name it as llm:MODEL."
    )

    def __init__(
        self, file: JudgeFile, files: ModelFiles, ours: Prompt, labels_in_data: Collection[Label]
    ) -> None:
        super().__init__(file, files)
        self._conversation = Conversation(file, ours, labels_in_data)
        self.columns = self._conversation.columns
        # Training taught it, and chose it by, the odds among these very labels.
        self._was_tuned_here = (
            bool(_read_tuned_prompt(files.folder)) and not self._conversation.is_users
        )
        own = {str(label): label for label in self._conversation.choices}
        self.output_labels = file.labels or ({} if file.messages else own)
        if (
            Label.SUPPORTS not in self.output_labels.values()
            or len(set(self.output_labels.values())) < 2
        ):
            raise file.error(
                "labels must list the replies that the messages ask for, as the model would write "
                "them, such as labels: {Yes: SUPPORTS, No: NOT_SUPPORTED}."
            )

    @property
    def _input_key(self) -> str:
        return self._conversation.key

    @cached_property
    def _model(self) -> "ChatModel":
        from adversem_core.models.chat import ChatModel

        return ChatModel(self.files, list(self.output_labels))

    def trace(self, question: Question) -> Trace:
        evidence = tuple(marked("evidence", passage) for passage in question.evidence)
        asked = replace(question, claim=marked("claim", question.claim), evidence=evidence)
        return self._model.trace(
            self._conversation.messages(asked), list(self.output_labels.values())
        )

    def _tokens(self, question: Question) -> int:
        return len(self._model.prompt(self._conversation.messages(question)))

    def _room(self, question: Question) -> int | None:
        return None if self._conversation.is_users else super()._room(question)

    def _read(self, questions: Sequence[Question]) -> list[Verdict]:
        prompts = [self._model.prompt(self._conversation.messages(each)) for each in questions]
        window = self._model.window
        chances = iter(self._model.weigh([prompt for prompt in prompts if len(prompt) <= window]))
        return [
            replace(self._verdict(question, prompt, next(chances)), tokens=(len(prompt),))
            if len(prompt) <= window
            else unanswered(
                "the prompt is too long for the model",
                f"{len(prompt):,} tokens, and it reads {window:,}",
            )
            for question, prompt in zip(questions, prompts, strict=True)
        ]

    def _verdict(self, question: Question, prompt: list[int], chances: "ReplyChances") -> Verdict:
        if not self._was_tuned_here:
            if marker := find_open_thinking(self._model.decode(prompt[-_TOKENS_IN_A_MARKER:])):
                return unanswered(
                    NO_LABEL_FIRST, f"its prompt ends in {marker}, so it thinks first"
                )
            if chances.mass < LEAST_LABEL_MASS:
                detail = f"{', '.join(self.output_labels)} together have a probability of {chances.mass:.2g}"
                if is_obvious(question):  # it costs another pass
                    detail += f", and it would begin with {self._model.predict_token(prompt)!r}"
                return unanswered(NO_LABEL_FIRST, detail)
        probabilities = dict.fromkeys(self.output_labels.values(), 0.0)
        for label, share in zip(self.output_labels.values(), chances.shares, strict=True):
            probabilities[label] += share
        return likeliest(probabilities)


def _find_files(name: str) -> ModelFiles:
    """Find a model by its name, its folder, or the folder that a run on S3 wrote."""
    if not is_on_s3(name):
        return find_model(name)
    # From the run's root, where files wait while the folder is being replaced.
    run, _, judge = name.rstrip("/").rpartition("/models/")
    folder = store_at(run).reading_folder(f"models/{judge}") if is_on_s3(run) else None
    if folder is None or not folder.is_dir():
        raise AdversemError(
            f"There is no trained judge at {name}. Name one as s3://BUCKET/RUN/models/NAME, or "
            "copy the model to a folder."
        )
    return ModelFiles(name, folder)


def _read_tuned_prompt(folder: Path) -> tuple[Prompt, list[Label]] | None:
    """Return the prompt and the choices that a chat model was tuned on, if that was done here."""
    record = training_record(folder)
    if not {"claim_keys", "prompt"} <= set(record):
        return None
    try:
        messages = tuple(Message(*each) for each in record["prompt"]["messages"])
        return Prompt(record["prompt"]["version"], messages), list(map(Label, record["labels"]))
    except (KeyError, TypeError, ValueError):
        raise AdversemError(
            f"{folder / TRAINING_RECORD} is damaged. Train the judge again."
        ) from None


def _advise_on_names(file: JudgeFile, files: ModelFiles, unnamed: UnnamedClasses) -> AdversemError:
    """Return an error that suggests what classes such as LABEL_0 mean, if the obvious pairs show."""

    def make_judge(labels: dict[str, Label]) -> Judge:
        return ClassifierJudge(file.model_copy(update={"labels": labels}), files)

    if file.labels or not (labels := guess_class_labels(unnamed.names, make_judge)):
        return unnamed
    return AdversemError(
        f"The classes of {files.name} have no names under id2label, but {len(OBVIOUS)} obvious "
        f"pairs suggest this mapping. {format_fix(file, {'labels': labels})}"
    )
