"""A chat model as a judge, asked through the engine with a prompt in the manner of the paper's."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from adversem_core.hashing import content_key, source_key
from adversem_core.judges.base import WAITING, Question, Verdict
from adversem_core.judges.replies import read_verdict
from adversem_core.labels import Label
from adversem_core.llm.calls import JUDGING, Call, CallFailed, Waiting
from adversem_core.llm.engine import Engine
from adversem_core.llm.prompting import as_data
from adversem_core.llm.tokens import fitted

UNREADABLE = "the reply holds no one verdict"

_REPLY_TOKENS = 16
# Our count of tokens is an estimate, and a server that cuts a prompt does not say so.
_SHARE_OF_THE_WINDOW = 0.85


class PromptedJudge:
    def __init__(self, engine: Engine, model: str, labels_in_data: Collection[Label]) -> None:
        self._engine, self._model, self._labels = engine, model, _choices(labels_in_data)
        self._prompt = engine.prompts["judge"]
        engine.check([model])

    @cached_property
    def key(self) -> str:
        server, code = self._engine.server, source_key(__package__)
        model = server.model_key(self._model)
        return content_key(model, self._prompt.key, self._labels, server.context_window, code)

    def describe(self) -> dict[str, Any]:
        return {
            "model": self._model,
            "model_key": self._engine.server.model_key(self._model),
            "labels": self._labels,
            "server": self._engine.server.address,
            "prompt_version": self._prompt.version,
        }

    def judge(self, questions: Sequence[Question]) -> list[Verdict]:
        verdicts = dict(self._engine.each(self._verdict, questions))
        return [verdicts[question] for question in questions]

    def call_for(self, question: Question) -> tuple[Call, bool]:
        """With whether the evidence was cut, which it is only to fit a declared window."""
        evidence, is_cut = question.evidence, False
        if window := self._engine.server.context_window:
            room = int(_SHARE_OF_THE_WINDOW * window) - 3 * _REPLY_TOKENS
            evidence, is_cut = fitted(evidence, room - self._call(question.claim, ()).prompt_tokens)
        return self._call(question.claim, evidence or question.evidence), is_cut

    def _call(self, claim: str, evidence: Sequence[str]) -> Call:
        *others, last = self._labels
        messages = self._prompt.filled(
            claim=as_data(claim),
            evidence="\n".join(map(as_data, evidence)),
            labels=f"{', '.join(others)} or {last}",
        )
        return Call(JUDGING, self._model, messages, _REPLY_TOKENS)

    async def _verdict(self, question: Question) -> Verdict:
        call, is_cut = self.call_for(question)
        try:
            reply = await self._engine.ask(call)
        except Waiting:
            return WAITING
        except CallFailed as failure:
            return Verdict(None, None, failure.reason, detail=failure.detail)
        is_cut |= reply.suggests_a_cut(call.prompt_tokens)
        if label := read_verdict(reply.text):
            return Verdict(label, None, evidence_cut=is_cut)
        return Verdict(None, None, UNREADABLE, is_cut, detail=reply.text[:300])


def _choices(labels: Collection[Label]) -> list[Label]:
    """The data's own choices, so that the judge is offered no label that is never right."""
    if Label.NOT_SUPPORTED in labels:
        return [Label.SUPPORTS, Label.NOT_SUPPORTED]
    return [Label.SUPPORTS, Label.REFUTES, *({Label.NOT_ENOUGH_INFO} & set(labels))]
