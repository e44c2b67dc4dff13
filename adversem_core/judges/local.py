"""A transformers model on this machine as a judge: a classifier, or a chat model."""

import time
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from adversem_core.hashing import content_key, source_key
from adversem_core.judges.answers import NO_LABEL_FIRST
from adversem_core.judges.base import Judge
from adversem_core.judges.conversation import Conversation
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.learnt import question_learnt
from adversem_core.judges.obvious import is_obvious
from adversem_core.judges.replies import find_open_thinking
from adversem_core.judges.verdicts import Question, Verdict, likeliest, unanswered
from adversem_core.labels import Label
from adversem_core.llm.prompting import Prompt
from adversem_core.models.classes import class_labels, class_names
from adversem_core.models.hub import ModelFiles
from adversem_core.models.marks import marked
from adversem_core.models.pairs import Pair
from adversem_core.models.tracing import Trace

if TYPE_CHECKING:
    from adversem_core.models.chat import ChatModel, ReplyChances
    from adversem_core.models.classifier import Classifier, PairModel, Reading

# Room is given in steps, so that a claim and its rewordings mostly meet the same chunks.
_STEP = 32
#: Below this a chat model is about to write something else; see benchmarks/label_mass.py.
LEAST_LABEL_MASS = 0.01
_TOKENS_IN_A_MARKER = 16


class LocalJudge(Judge):
    #: The label for each of the model's classes or answers.
    words: dict[str, Label]
    #: Whether another process can judge with nothing but the model's files.
    can_travel = True

    def __init__(self, file: JudgeFile, files: ModelFiles) -> None:
        super().__init__(file)
        self.files = files

    @cached_property
    def key(self) -> str:
        code = [source_key(f"adversem_core.{package}") for package in ("judges", "models", "text")]
        options = self.file.chunk_tokens, self.file.precision
        return content_key(self.files.key, self.words, options, self._input_key, code)

    def describe(self) -> dict[str, Any]:
        base, labels = self.files.base or self.files, dict.fromkeys(self.words.values())
        return {"model": base.name, "model_key": base.key, "labels": list(labels)}

    def rest(self) -> None:
        for name in ("_model", "_counter"):
            vars(self).pop(name, None)

    @abstractmethod
    def trace(self, question: Question) -> Trace:
        """What it takes to explain the verdict on a question that it answers in one piece."""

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

    def _answer(self, questions: Sequence[Question]) -> list[Verdict]:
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
        self.words = dict(zip(names, labels, strict=True))

    @property
    @abstractmethod
    def _model(self) -> "PairModel": ...

    def _tokens(self, question: Question) -> int:
        texts = " ".join(question.evidence), question.claim
        return sum(map(self._count_tokens, texts)) + self._model.tokens_around_a_pair


class ClassifierJudge(PairJudge):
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
        return list(map(verdict_of, self._model.read(pairs)))


def verdict_of(reading: "Reading | None") -> Verdict:
    if reading is None:
        return unanswered("the claim alone is longer than the model's window")
    return replace(likeliest(reading.probabilities), evidence_cut=reading.evidence_cut)


class LikelihoodJudge(LocalJudge):
    """Scored by how likely each label is as its reply, so it writes nothing."""

    def __init__(
        self, file: JudgeFile, files: ModelFiles, ours: Prompt, labels_in_data: Collection[Label]
    ) -> None:
        super().__init__(file, files)
        self._conversation = Conversation(file, ours, labels_in_data)
        self.columns = self._conversation.columns
        # Training taught it, and chose it by, the odds among these very labels.
        self._was_tuned_here = (
            bool(question_learnt(files.folder)) and not self._conversation.is_users
        )
        own = {str(label): label for label in self._conversation.choices}
        self.words = file.labels or ({} if file.messages else own)
        if Label.SUPPORTS not in self.words.values() or len(set(self.words.values())) < 2:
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

        return ChatModel(self.files, list(self.words))

    def trace(self, question: Question) -> Trace:
        evidence = tuple(marked("evidence", passage) for passage in question.evidence)
        asked = replace(question, claim=marked("claim", question.claim), evidence=evidence)
        return self._model.trace(self._conversation.messages(asked), list(self.words.values()))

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
                detail = (
                    f"{', '.join(self.words)} together have a probability of {chances.mass:.2g}"
                )
                if is_obvious(question):  # it costs another pass
                    detail += f", and it would begin with {self._model.predict_token(prompt)!r}"
                return unanswered(NO_LABEL_FIRST, detail)
        probabilities = dict.fromkeys(self.words.values(), 0.0)
        for label, share in zip(self.words.values(), chances.shares, strict=True):
            probabilities[label] += share
        return likeliest(probabilities)
