"""What each step asks the model, and how its reply is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from adversem_core.amr.graphs import Amr
from adversem_core.amr.repair import repaired_graph
from adversem_core.amr.verbalizer import Hints
from adversem_core.amr.well_formed import MalformedGraph
from adversem_core.attacks.base import Attack, Change, GraphEdit
from adversem_core.config.settings import GenerationStep, LlmSettings
from adversem_core.errors import AdversemError
from adversem_core.generation.prompted import replies
from adversem_core.labels import Convention, Label, Relation, Step, derive_label
from adversem_core.llm.calls import Call, CallFailed, Message
from adversem_core.llm.engine import Engine
from adversem_core.llm.prompting import as_data, escaped, unescaped
from adversem_core.text.tokens import estimated_tokens, fitted

Answer = TypeVar("Answer")

_CORRECTIONS = 2
_EVIDENCE_TOKENS = 400
_GRAPH_TOKENS_PER_WORD_TOKEN = 10
_ADDED_TOKENS = 30
_AIMS = {
    Relation.EQUIVALENT: "the two claims say the same",
    Relation.CONTRADICTORY: "exactly one of the two claims is true",
    Relation.CONTRARY: "the two claims cannot both be true",
    Relation.STRONGER: "the new claim entails this one",
    Relation.WEAKER: "the claim entails the new one",
}
_CHANGES = {
    Change.POLARITY: "add or remove :polarity -",
    Change.ADDITION: "add nodes",
    Change.REMOVAL: "remove nodes",
    Change.CONCEPT: "change a node's concept",
    Change.FOCUS: "make another node the top",
    Change.REATTACHMENT: "change the roles between nodes",
    Change.VALUE: "change a constant",
}
_PLACES = {"before": "Put the new part first.", "inside": "Put the new part inside the clause."}
_FOCUSES = {"fronting": "by fronting it", "cleft": "with a cleft", "inversion": "by inversion"}


@dataclass(frozen=True, slots=True)
class Source:
    """The sentence under attack: a claim, or what an earlier attack of a chain made of it."""

    text: str
    evidence: tuple[str, ...]
    label: Label | None
    is_test: bool
    draw: int = 0


@dataclass(frozen=True, slots=True)
class Question(Generic[Answer]):
    call: Call
    read: Callable[[str], Answer]


def model_for(settings: LlmSettings, step: GenerationStep) -> str:
    if model := settings.models.get(step) or settings.model:
        return model
    raise AdversemError(
        "This back end needs a language model. Name one that your server has, with --model NAME."
    )


class Questions:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def ask(self, question: Question[Answer]) -> Answer:
        """A reply that cannot be read is shown to the model with the error, and asked for again."""
        call, corrections = question.call, 0
        while True:
            reply = await self._engine.ask(call)
            try:
                return question.read(unescaped(reply.text))
            except (MalformedGraph, replies.Unreadable) as error:
                if corrections == _CORRECTIONS:
                    if isinstance(error, MalformedGraph):
                        raise
                    raise CallFailed("the model's reply could not be read", str(error)) from None
                correction = self._engine.prompts["correction"].filled(error=str(error))
            turns = (Message("assistant", escaped(reply.text)), *correction)
            call, corrections = replace(call, messages=call.messages + turns), corrections + 1

    def parse(self, text: str) -> Question[tuple[Amr, list[str]]]:
        length = _GRAPH_TOKENS_PER_WORD_TOKEN * estimated_tokens(text) + _ADDED_TOKENS
        return Question(self._call("parse", "parse", length, claim=as_data(text)), repaired_graph)

    def manipulate(
        self, source: Source, graph: Amr, attack: Attack
    ) -> Question[tuple[Amr, list[str]]]:
        changes = "; ".join(words for change, words in _CHANGES.items() if change in attack.changes)
        values = {**_task(source, attack), "graph": graph.text, "changes": changes}
        call = self._call("manipulate", "manipulate", _longer(graph.text), **values)
        return Question(_drawn(call, source), replies.graph_or_decline)

    def reword(self, step: GenerationStep, source: Source, attack: Attack) -> Question[str]:
        call = self._call(step, step, _longer(source.text), **_task(source, attack))
        return Question(_drawn(call, source), replies.sentence_or_decline)

    def verbalize(self, text: str, graph: Amr, edits: Sequence[GraphEdit]) -> Question[list[str]]:
        graphs = _listed([edit.graph.line + _note(edit.hints) for edit in edits])
        values = {"claim": as_data(text), "graph": graph.line, "graphs": graphs}
        call = self._call("verbalize", "verbalize", len(edits) * _longer(text), **values)
        return Question(call, partial(replies.sentences, count=len(edits)))

    def validate(self, text: str, variants: Sequence[str]) -> Question[list[replies.Finding]]:
        values = {"claim": as_data(text), "variants": _listed(list(map(as_data, variants)))}
        call = self._call("validate", "validate", 4 + 7 * len(variants), **values)
        return Question(call, partial(replies.findings, count=len(variants)))

    def paper_manipulate(
        self, source: Source, graph: Amr, attack: Attack
    ) -> Question[tuple[Amr, list[str]]]:
        step = Step(Relation.UNKNOWN, convention=attack.convention)
        new = source.label and derive_label(source.label, [step])
        values = {**_task(source, attack), "graph": graph.text, "aim": new.label if new else "any"}
        call = self._call("manipulate", "paper_manipulate", _longer(graph.text), **values)
        return Question(_drawn(call, source), replies.graph_or_decline)

    def paper_verbalize(self, text: str, graph: Amr) -> Question[str]:
        call = self._call("verbalize", "paper_verbalize", _longer(text), graph=graph.text)
        return Question(call, replies.sentence)

    def paper_validate(self, text: str, variant: str, attack: Attack) -> Question[bool]:
        prompt = f"paper_validate_{'flipped' if attack.convention is Convention.FLIP else 'kept'}"
        call = self._call("validate", prompt, 4, claim=as_data(text), variant=as_data(variant))
        return Question(call, replies.truth)

    def _call(self, step: GenerationStep, prompt: str, reply_tokens: int, **values: str) -> Call:
        messages = self._engine.prompts[prompt].filled(**values)
        return Call(step, model_for(self._engine.settings, step), messages, reply_tokens)


def _drawn(call: Call, source: Source) -> Call:
    """The model chooses the wording in these calls, so another draw asks it again."""
    return replace(call, asking=f"draw {source.draw}") if source.draw else call


def _task(source: Source, attack: Attack) -> dict[str, str]:
    example = attack.example
    grounds = f" (given: {example.evidence})" if example.evidence else ""
    return {
        "claim": as_data(source.text),
        "label": source.label or "not known",
        "evidence": as_data(fitted(source.evidence, _EVIDENCE_TOKENS)[0]),
        "action": attack.name,
        "description": attack.description,
        "example": f"{example.claim} -> {example.variant}{grounds}",
        "aim": _aim(attack),
    }


def _aim(attack: Attack) -> str:
    if attack.relations[0] is Relation.UNKNOWN:
        return "as described"
    return "; or else ".join(_AIMS[each] for each in attack.relations if each in _AIMS)


def _longer(text: str) -> int:
    return estimated_tokens(text) + _ADDED_TOKENS


def _listed(items: Sequence[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, start=1))


def _note(hints: Hints) -> str:
    parts = [
        hints.words and f"Use the words {as_data(hints.words)}.",
        _PLACES.get(hints.place),
        hints.contract and "Contract the negation.",
        hints.focus in _FOCUSES and f"Bring the new top into focus {_FOCUSES[hints.focus]}.",
        hints.past and 'A new "is" goes in the past tense.',
    ]
    note = " ".join(part for part in parts if isinstance(part, str))
    return f"\nNote: {note}" if note else ""
