"""The hybrid back end: the model parses, typed edits change the graph, and the model words and
checks all of a claim's variants together. That is three calls for a claim."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from adversem_core.amr.declined import Declined
from adversem_core.attacks.base import Attack, Edit, GraphEdit, Target
from adversem_core.generation.outcomes import Rewrite
from adversem_core.generation.prompted.questions import Source
from adversem_core.generation.prompted.rewriter import Rewriter, after_finding, outcome_of
from adversem_core.generation.rewriting import Wordings, checked, replaced
from adversem_core.llm.calls import Call


class _Plan(NamedTuple):
    attack: Attack
    wording: str
    edit: Edit


class HybridRewriter(Rewriter):
    steps = ("parse", "verbalize", "validate")
    prompts = ("correction", *steps)

    async def rewrite(self, source: Source, attacks: Sequence[Attack]) -> list[Rewrite | Exception]:
        target, notes = await self.parsed(self._undoubted(source))
        outcomes = [self._planned(attack, target, source) for attack in attacks]
        plans = [outcome for outcome in outcomes if isinstance(outcome, _Plan)]
        made = await outcome_of(self._carried_out(source, target, plans))
        if isinstance(made, Exception):
            return [made if isinstance(each, _Plan) else each for each in outcomes]
        noted = (replace(each, notes=(*notes, *each.notes)) for each in made)
        return [next(noted) if isinstance(each, _Plan) else each for each in outcomes]

    def likely_calls(self, source: Source, attacks: Sequence[Attack]) -> list[Call]:
        ask, target = self.questions, self._undoubted(source)
        outcomes = (self._planned(attack, target, source) for attack in attacks)
        plans = [outcome for outcome in outcomes if isinstance(outcome, _Plan)]
        return [
            ask.parse(source.text).call,
            ask.verbalize(source.text, target.graph, _graph_edits(plans)).call,
            ask.validate(source.text, [source.text] * len(plans)).call,
        ]

    def _undoubted(self, source: Source) -> Target:
        """The typed edits read scope from the words, so a doubted claim is not worth a call."""
        analysed = self.analysed(source)
        if analysed.parse.doubt:
            raise Declined(analysed.parse.doubt)
        return analysed

    def _planned(self, attack: Attack, target: Target, source: Source) -> _Plan | Exception:
        wordings = Wordings(attack, target, self.seed + source.draw, source.is_test)
        try:
            return next((_Plan(attack, *each) for each in wordings), None) or wordings.why_none()
        except Exception as error:  # a fault in an attack fails its own row alone
            return error

    async def _carried_out(
        self, source: Source, target: Target, plans: list[_Plan]
    ) -> list[Rewrite]:
        ask, edits = self.questions, _graph_edits(plans)
        worded = iter(
            await ask.ask(ask.verbalize(source.text, target.graph, edits)) if edits else []
        )
        made = []
        for attack, wording, edit in plans:
            text = next(worded) if isinstance(edit, GraphEdit) else replaced(target, edit)
            made.append(checked(attack, target, wording, edit, text))
        new = [n for n, each in enumerate(made) if not each.rejection and each.text != source.text]
        if new:
            findings = await ask.ask(ask.validate(source.text, [made[n].text for n in new]))
            for n, finding in zip(new, findings, strict=True):
                made[n] = after_finding(made[n], plans[n].attack, finding)
        return made


def _graph_edits(plans: Sequence[_Plan]) -> list[GraphEdit]:
    return [plan.edit for plan in plans if isinstance(plan.edit, GraphEdit)]
