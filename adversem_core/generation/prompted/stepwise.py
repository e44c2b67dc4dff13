"""The back ends in which the model applies each attack itself: llm, its paper preset, and direct."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from adversem_core.amr.declined import Declined
from adversem_core.attacks.base import Attack, GraphEdit, Group, Target, WordEdit
from adversem_core.config.settings import GenerationStep
from adversem_core.generation.checks.confirmation import confirmed_edit, typed_edits
from adversem_core.generation.checks.findings import DENIED
from adversem_core.generation.checks.rules import Rejected, check_graph, check_is_new
from adversem_core.generation.outcomes import Rewrite
from adversem_core.generation.prompted.questions import Source
from adversem_core.generation.prompted.rewriter import Rewriter, Steps, after_finding, outcome_of
from adversem_core.generation.rewriting import checked, replaced
from adversem_core.labels import Convention, Relation, Step
from adversem_core.llm.calls import Call

WORDING = "the model's"


def _is_on_the_sentence(attack: Attack) -> bool:
    return not attack.changes and attack.group is not Group.CONTROL


class LlmRewriter(Rewriter):
    """Parse once; then for each attack manipulate, check the graph, verbalize and validate."""

    steps: ClassVar[Steps] = ("parse", "manipulate", "substitute", "verbalize", "validate")
    prompts: ClassVar[tuple[str, ...]] = ("correction", *steps)

    async def rewrite(self, source: Source, attacks: Sequence[Attack]) -> list[Rewrite | Exception]:
        analysed = self.analysed(source)
        needs_graph = not all(map(_is_on_the_sentence, attacks))
        parsed = await outcome_of(self.parsed(analysed)) if needs_graph else (analysed, ())

        async def apply(attack: Attack) -> Rewrite:
            if _is_on_the_sentence(attack):
                made = await self._substituted(source, analysed, attack)
            elif isinstance(parsed, Exception):
                raise parsed
            else:
                made = await self._manipulated(source, parsed[0], attack)
                made = replace(made, notes=(*parsed[1], *made.notes))
            return await self._validated(source, made, attack)

        return await asyncio.gather(*(outcome_of(apply(attack)) for attack in attacks))

    def likely_calls(self, source: Source, attacks: Sequence[Attack]) -> list[Call]:
        ask, target = self.questions, self.analysed(source)
        calls = [] if all(map(_is_on_the_sentence, attacks)) else [ask.parse(source.text).call]
        for attack in attacks:
            if _is_on_the_sentence(attack):
                calls.append(ask.reword("substitute", source, attack).call)
            else:
                manipulate, verbalize = self._likely_graph_calls(source, target, attack)
                calls += [verbalize] if attack.group is Group.CONTROL else [manipulate, verbalize]
            calls.append(self._likely_check(source, attack))
        return calls

    def _likely_graph_calls(self, source: Source, target: Target, attack: Attack) -> list[Call]:
        edit = GraphEdit(target.graph, Relation.UNKNOWN)
        return [
            self.questions.manipulate(source, target.graph, attack).call,
            self.questions.verbalize(source.text, target.graph, [edit]).call,
        ]

    def _likely_check(self, source: Source, attack: Attack) -> Call:
        return self.questions.validate(source.text, [source.text]).call

    async def _manipulated(self, source: Source, target: Target, attack: Attack) -> Rewrite:
        ask, graph, mends = self.questions, target.graph, list[str]()
        if attack.group is not Group.CONTROL:
            graph, mends = await ask.ask(ask.manipulate(source, graph, attack))
        edit = confirmed_edit(attack, target, graph)
        if attack.group is not Group.CONTROL:
            _check_model_edit(attack, target, edit)
        (text,) = await ask.ask(ask.verbalize(source.text, target.graph, [edit]))
        notes = tuple(f"in the edited graph, {mend}" for mend in mends)
        return replace(checked(attack, target, WORDING, edit, text), notes=notes)

    async def _substituted(self, source: Source, analysed: Target, attack: Attack) -> Rewrite:
        made = await self._reworded("substitute", source, attack)
        for edit in () if analysed.parse.doubt else typed_edits(attack, analysed):
            if isinstance(edit, WordEdit) and replaced(analysed, edit) == made.text:
                return replace(
                    checked(attack, analysed, WORDING, edit, made.text), graph_before=None
                )
        return made

    async def _reworded(self, step: GenerationStep, source: Source, attack: Attack) -> Rewrite:
        text = await self.questions.ask(self.questions.reword(step, source, attack))
        return _unconfirmed(source, attack, text)

    async def _validated(self, source: Source, made: Rewrite, attack: Attack) -> Rewrite:
        if made.rejection or made.text == source.text:
            return made
        (finding,) = await self.questions.ask(self.questions.validate(source.text, [made.text]))
        return after_finding(made, attack, finding)


class PaperRewriter(LlmRewriter):
    """As the paper has it: no check on the graphs, its own filter, and every label by convention."""

    prompts = (
        *("correction", "parse", "substitute", "paper_manipulate", "paper_verbalize"),
        *("paper_validate_kept", "paper_validate_flipped"),
    )

    def _likely_graph_calls(self, source: Source, target: Target, attack: Attack) -> list[Call]:
        return [
            self.questions.paper_manipulate(source, target.graph, attack).call,
            self.questions.paper_verbalize(source.text, target.graph).call,
        ]

    def _likely_check(self, source: Source, attack: Attack) -> Call:
        return self.questions.paper_validate(source.text, source.text, attack).call

    async def _manipulated(self, source: Source, target: Target, attack: Attack) -> Rewrite:
        ask, graph, mends = self.questions, target.graph, list[str]()
        if attack.group is not Group.CONTROL:
            graph, mends = await ask.ask(ask.paper_manipulate(source, graph, attack))
        made = _unconfirmed(source, attack, await ask.ask(ask.paper_verbalize(source.text, graph)))
        notes = tuple(f"in the edited graph, {mend}" for mend in mends)
        return replace(made, graph_before=target.graph, graph_after=graph, notes=notes)

    async def _substituted(self, source: Source, analysed: Target, attack: Attack) -> Rewrite:
        return await self._reworded("substitute", source, attack)

    async def _validated(self, source: Source, made: Rewrite, attack: Attack) -> Rewrite:
        if made.rejection or attack.convention is Convention.NONE:
            return made
        holds = await self.questions.ask(
            self.questions.paper_validate(source.text, made.text, attack)
        )
        return made if holds else replace(made, rejection=Rejected(DENIED))


class DirectRewriter(LlmRewriter):
    """The baseline with no graph. Nothing confirms a relation, so no label is sound."""

    steps = ("rewrite", "validate")
    prompts = ("correction", *steps)

    async def rewrite(self, source: Source, attacks: Sequence[Attack]) -> list[Rewrite | Exception]:
        self.analysed(source)  # declines what is too long

        async def apply(attack: Attack) -> Rewrite:
            if attack.group is Group.CONTROL:
                raise Declined("there is no graph to pass through")
            return await self._validated(
                source, await self._reworded("rewrite", source, attack), attack
            )

        return await asyncio.gather(*(outcome_of(apply(attack)) for attack in attacks))

    def likely_calls(self, source: Source, attacks: Sequence[Attack]) -> list[Call]:
        return [
            call
            for attack in attacks
            if attack.group is not Group.CONTROL
            for call in (
                self.questions.reword("rewrite", source, attack).call,
                self._likely_check(source, attack),
            )
        ]


def _check_model_edit(attack: Attack, target: Target, edit: GraphEdit) -> None:
    if edit.graph.root == target.graph.root and set(edit.graph.facts) == set(target.graph.facts):
        raise Rejected("the graph is the same as the claim's")
    if edit.relation not in (Relation.UNKNOWN, *attack.relations):
        raise Rejected("the edit's relation is not one that the attack declares", edit.relation)
    check_graph(attack, target.graph, edit)


def _unconfirmed(source: Source, attack: Attack, text: str) -> Rewrite:
    made = Rewrite(text, WORDING, Step(Relation.UNKNOWN, convention=attack.convention))
    try:
        if attack.group is not Group.CONTROL:
            check_is_new(source.text, text)
    except Rejected as rejection:
        return replace(made, rejection=rejection)
    return made
