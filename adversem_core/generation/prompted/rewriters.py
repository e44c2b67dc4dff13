"""The rewriters that apply attacks to a sentence for each prompted back end."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, TypeVar

from adversem_core.amr.alignment import align_graph
from adversem_core.amr.declined import Declined
from adversem_core.amr.parser import EmbeddedParser
from adversem_core.attacks.base import Attack, Edit, GraphEdit, Group, ParsedTarget, WordEdit
from adversem_core.attacks.evidence.statements import ParsedEvidence
from adversem_core.config.settings import GenerationStep
from adversem_core.errors import AdversemError
from adversem_core.generation.checks.relations import (
    RELATION_DENIED,
    confirm_edit,
    is_same_graph,
    list_typed_edits,
    reconcile_relation,
)
from adversem_core.generation.checks.rules import Rejected, check_graph, check_is_new
from adversem_core.generation.outcomes import Rewrite
from adversem_core.generation.prompted.questions import Prompter, RelationVerdict, SourceText
from adversem_core.generation.rewriting import WordingSearch, apply_word_edit, check_rewrite
from adversem_core.labels import Convention, LabelStep, Relation
from adversem_core.llm.calls import Call

Result = TypeVar("Result")
Steps = tuple[GenerationStep, ...]

UNCONFIRMED = "no graph confirms a relation, and the checking model finds "
_MODEL_WORDING = "the model's"


@dataclass(frozen=True)
class Rewriter(ABC):
    """The base of the prompted back ends. A subclass's name is part of its variants' cache key."""

    prompter: Prompter
    #: spaCy reads names, scope and the evidence, even when the model writes the graph.
    parser: EmbeddedParser
    seed: int

    #: The back end's steps, in the order in which a variant passes through them.
    steps: ClassVar[Steps]
    prompts: ClassVar[tuple[str, ...]]

    @abstractmethod
    async def rewrite(
        self, source: SourceText, attacks: Sequence[Attack]
    ) -> Sequence[Rewrite | Exception]:
        """Return each attack's rewrite of *source*, or the exception that says why there is none."""

    @abstractmethod
    def estimate_calls(self, source: SourceText, attacks: Sequence[Attack]) -> list[Call]:
        """Return calls of about the size of those that `rewrite` makes, for a dry run."""

    def analyse(self, source: SourceText) -> ParsedTarget:
        """Return the sentence as a target parsed by spaCy, or decline if it cannot be read at all."""
        evidence = ParsedEvidence(source.evidence, source.text, self.parser)
        (parse,) = self.parser.parse([source.text], [evidence.clues])
        if not parse.sentence.words:
            raise Declined(str(parse.doubt))
        return ParsedTarget(parse, evidence, source.label)

    async def parse_with_model(
        self, analysed: ParsedTarget
    ) -> tuple[ParsedTarget, tuple[str, ...]]:
        """Return the target with the model's graph, and notes on any repairs to that graph."""
        graph, repairs = await self.prompter.ask(self.prompter.parse(analysed.parse.text))
        notes = tuple(f"in the claim's graph, {repair}" for repair in repairs)
        return replace(analysed, parse=align_graph(analysed.parse, graph)), notes


async def capture_error(work: Awaitable[Result]) -> Result | Exception:
    """Return the result or the exception, but raise an `AdversemError`, which concerns the whole run."""
    try:
        return await work
    except AdversemError:
        raise
    except Exception as error:
        return error


def _apply_verdict(made: Rewrite, attack: Attack, verdict: RelationVerdict) -> Rewrite:
    """Return the rewrite confirmed, weakened or rejected according to the checking model's verdict."""
    try:
        if not verdict.is_fluent:
            raise Rejected("the checking model finds the text garbled")
        step = reconcile_relation(made.step, verdict.relation, attack.relations)
    except Rejected as rejection:
        return replace(made, rejection=rejection)
    is_unconfirmed = step.relation is Relation.UNKNOWN and verdict.relation is not Relation.UNKNOWN
    notes = [UNCONFIRMED + verdict.relation] if is_unconfirmed else []
    return replace(made, step=step, notes=(*made.notes, *notes))


def _is_word_attack(attack: Attack) -> bool:
    return not attack.changes and attack.group is not Group.CONTROL


class LlmRewriter(Rewriter):
    """The llm back end: parse once, then for each attack manipulate, check, verbalize and validate."""

    steps: ClassVar[Steps] = ("parse", "manipulate", "substitute", "verbalize", "validate")
    prompts: ClassVar[tuple[str, ...]] = ("correction", *steps)

    async def rewrite(
        self, source: SourceText, attacks: Sequence[Attack]
    ) -> list[Rewrite | Exception]:
        analysed = self.analyse(source)
        needs_graph = not all(map(_is_word_attack, attacks))
        parsed = (
            await capture_error(self.parse_with_model(analysed)) if needs_graph else (analysed, ())
        )

        async def apply(attack: Attack) -> Rewrite:
            if _is_word_attack(attack):
                made = await self._substitute(source, analysed, attack)
            elif isinstance(parsed, Exception):
                raise parsed
            else:
                made = await self._manipulate(source, parsed[0], attack)
                made = replace(made, notes=(*parsed[1], *made.notes))
            return await self._validate(source, made, attack)

        return await asyncio.gather(*(capture_error(apply(attack)) for attack in attacks))

    def estimate_calls(self, source: SourceText, attacks: Sequence[Attack]) -> list[Call]:
        prompter, target = self.prompter, self.analyse(source)
        calls = [] if all(map(_is_word_attack, attacks)) else [prompter.parse(source.text).call]
        for attack in attacks:
            if _is_word_attack(attack):
                calls.append(prompter.reword("substitute", source, attack).call)
            else:
                manipulate, verbalize = self._estimate_graph_calls(source, target, attack)
                calls += [verbalize] if attack.group is Group.CONTROL else [manipulate, verbalize]
            calls.append(self._estimate_check(source, attack))
        return calls

    def _estimate_graph_calls(
        self, source: SourceText, target: ParsedTarget, attack: Attack
    ) -> list[Call]:
        edit = GraphEdit(target.graph, Relation.UNKNOWN)
        return [
            self.prompter.manipulate(source, target.graph, attack).call,
            self.prompter.verbalize(source.text, target.graph, [edit]).call,
        ]

    def _estimate_check(self, source: SourceText, attack: Attack) -> Call:
        return self.prompter.validate(source.text, [source.text]).call

    async def _manipulate(
        self, source: SourceText, target: ParsedTarget, attack: Attack
    ) -> Rewrite:
        prompter, graph, repairs = self.prompter, target.graph, list[str]()
        if attack.group is not Group.CONTROL:
            graph, repairs = await prompter.ask(prompter.manipulate(source, graph, attack))
        edit = confirm_edit(attack, target, graph)
        if attack.group is not Group.CONTROL:
            _check_model_edit(attack, target, edit)
        (text,) = await prompter.ask(prompter.verbalize(source.text, target.graph, [edit]))
        notes = tuple(f"in the edited graph, {repair}" for repair in repairs)
        return replace(check_rewrite(attack, target, _MODEL_WORDING, edit, text), notes=notes)

    async def _substitute(
        self, source: SourceText, analysed: ParsedTarget, attack: Attack
    ) -> Rewrite:
        made = await self._reword("substitute", source, attack)
        for edit in () if analysed.parse.doubt else list_typed_edits(attack, analysed):
            if isinstance(edit, WordEdit) and apply_word_edit(analysed, edit) == made.text:
                return replace(
                    check_rewrite(attack, analysed, _MODEL_WORDING, edit, made.text),
                    graph_before=None,
                )
        return made

    async def _reword(self, step: GenerationStep, source: SourceText, attack: Attack) -> Rewrite:
        text = await self.prompter.ask(self.prompter.reword(step, source, attack))
        return _build_unconfirmed(source, attack, text)

    async def _validate(self, source: SourceText, made: Rewrite, attack: Attack) -> Rewrite:
        if made.rejection or made.text == source.text:
            return made
        (verdict,) = await self.prompter.ask(self.prompter.validate(source.text, [made.text]))
        return _apply_verdict(made, attack, verdict)


class PaperRewriter(LlmRewriter):
    """The paper's method: no check on the graphs, its own filter, and every label by convention."""

    prompts = (
        *("correction", "parse", "substitute", "paper_manipulate", "paper_verbalize"),
        *("paper_validate_kept", "paper_validate_flipped"),
    )

    def _estimate_graph_calls(
        self, source: SourceText, target: ParsedTarget, attack: Attack
    ) -> list[Call]:
        return [
            self.prompter.manipulate_as_paper(source, target.graph, attack).call,
            self.prompter.verbalize_as_paper(source.text, target.graph).call,
        ]

    def _estimate_check(self, source: SourceText, attack: Attack) -> Call:
        return self.prompter.validate_as_paper(source.text, source.text, attack).call

    async def _manipulate(
        self, source: SourceText, target: ParsedTarget, attack: Attack
    ) -> Rewrite:
        prompter, graph, repairs = self.prompter, target.graph, list[str]()
        if attack.group is not Group.CONTROL:
            graph, repairs = await prompter.ask(prompter.manipulate_as_paper(source, graph, attack))
        text = await prompter.ask(prompter.verbalize_as_paper(source.text, graph))
        made = _build_unconfirmed(source, attack, text)
        notes = tuple(f"in the edited graph, {repair}" for repair in repairs)
        return replace(made, graph_before=target.graph, graph_after=graph, notes=notes)

    async def _substitute(
        self, source: SourceText, analysed: ParsedTarget, attack: Attack
    ) -> Rewrite:
        return await self._reword("substitute", source, attack)

    async def _validate(self, source: SourceText, made: Rewrite, attack: Attack) -> Rewrite:
        if made.rejection or attack.convention is Convention.NONE:
            return made
        holds = await self.prompter.ask(
            self.prompter.validate_as_paper(source.text, made.text, attack)
        )
        return made if holds else replace(made, rejection=Rejected(RELATION_DENIED))


class DirectRewriter(LlmRewriter):
    """The direct back end, a baseline with no graph. Nothing confirms a relation, so no label is sound."""

    steps = ("rewrite", "validate")
    prompts = ("correction", *steps)

    async def rewrite(
        self, source: SourceText, attacks: Sequence[Attack]
    ) -> list[Rewrite | Exception]:
        self.analyse(source)  # declines what is too long

        async def apply(attack: Attack) -> Rewrite:
            if attack.group is Group.CONTROL:
                raise Declined("there is no graph to pass through")
            made = await self._reword("rewrite", source, attack)
            return await self._validate(source, made, attack)

        return await asyncio.gather(*(capture_error(apply(attack)) for attack in attacks))

    def estimate_calls(self, source: SourceText, attacks: Sequence[Attack]) -> list[Call]:
        return [
            call
            for attack in attacks
            if attack.group is not Group.CONTROL
            for call in (
                self.prompter.reword("rewrite", source, attack).call,
                self._estimate_check(source, attack),
            )
        ]


def _check_model_edit(attack: Attack, target: ParsedTarget, edit: GraphEdit) -> None:
    if is_same_graph(edit.graph, target.graph):
        raise Rejected("the graph is the same as the claim's")
    if edit.relation not in (Relation.UNKNOWN, *attack.relations):
        raise Rejected("the edit's relation is not one that the attack declares", edit.relation)
    check_graph(attack, target.graph, edit)


def _build_unconfirmed(source: SourceText, attack: Attack, text: str) -> Rewrite:
    made = Rewrite(text, _MODEL_WORDING, LabelStep(Relation.UNKNOWN, convention=attack.convention))
    try:
        if attack.group is not Group.CONTROL:
            check_is_new(source.text, text)
    except Rejected as rejection:
        return replace(made, rejection=rejection)
    return made


class _EditPlan(NamedTuple):
    attack: Attack
    wording: str
    edit: Edit


class HybridRewriter(Rewriter):
    """The hybrid back end, which takes three calls for a claim.

    The model parses, typed edits change the graph, and the model then verbalizes and checks all the
    claim's variants together.
    """

    steps = ("parse", "verbalize", "validate")
    prompts = ("correction", *steps)

    async def rewrite(
        self, source: SourceText, attacks: Sequence[Attack]
    ) -> list[Rewrite | Exception]:
        target, notes = await self.parse_with_model(self._analyse_or_decline(source))
        outcomes = [self._plan_edit(attack, target, source) for attack in attacks]
        plans = [outcome for outcome in outcomes if isinstance(outcome, _EditPlan)]
        made = await capture_error(self._verbalize_and_validate(source, target, plans))
        if isinstance(made, Exception):
            return [made if isinstance(each, _EditPlan) else each for each in outcomes]
        noted = (replace(each, notes=(*notes, *each.notes)) for each in made)
        return [next(noted) if isinstance(each, _EditPlan) else each for each in outcomes]

    def estimate_calls(self, source: SourceText, attacks: Sequence[Attack]) -> list[Call]:
        prompter, target = self.prompter, self._analyse_or_decline(source)
        outcomes = (self._plan_edit(attack, target, source) for attack in attacks)
        plans = [outcome for outcome in outcomes if isinstance(outcome, _EditPlan)]
        return [
            prompter.parse(source.text).call,
            prompter.verbalize(source.text, target.graph, _select_graph_edits(plans)).call,
            prompter.validate(source.text, [source.text] * len(plans)).call,
        ]

    def _analyse_or_decline(self, source: SourceText) -> ParsedTarget:
        """Decline a doubtful parse before any call, since typed edits read scope from spaCy's parse."""
        analysed = self.analyse(source)
        if analysed.parse.doubt:
            raise Declined(analysed.parse.doubt)
        return analysed

    def _plan_edit(
        self, attack: Attack, target: ParsedTarget, source: SourceText
    ) -> _EditPlan | Exception:
        wordings = WordingSearch(attack, target, self.seed + source.draw, source.is_test)
        try:
            return (
                next((_EditPlan(attack, *each) for each in wordings), None)
                or wordings.explain_failure()
            )
        except Exception as error:  # a fault in an attack fails its own row alone
            return error

    async def _verbalize_and_validate(
        self, source: SourceText, target: ParsedTarget, plans: list[_EditPlan]
    ) -> list[Rewrite]:
        prompter, edits = self.prompter, _select_graph_edits(plans)
        sentences = iter(
            await prompter.ask(prompter.verbalize(source.text, target.graph, edits))
            if edits
            else []
        )
        made = []
        for attack, wording, edit in plans:
            text = next(sentences) if isinstance(edit, GraphEdit) else apply_word_edit(target, edit)
            made.append(check_rewrite(attack, target, wording, edit, text))
        new = [n for n, each in enumerate(made) if not each.rejection and each.text != source.text]
        if new:
            verdicts = await prompter.ask(
                prompter.validate(source.text, [made[n].text for n in new])
            )
            for n, verdict in zip(new, verdicts, strict=True):
                made[n] = _apply_verdict(made[n], plans[n].attack, verdict)
        return made


def _select_graph_edits(plans: Sequence[_EditPlan]) -> list[GraphEdit]:
    return [plan.edit for plan in plans if isinstance(plan.edit, GraphEdit)]
