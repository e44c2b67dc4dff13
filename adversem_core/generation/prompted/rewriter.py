"""What the prompted back ends share."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from adversem_core.amr.alignment import with_graph
from adversem_core.amr.declined import Declined
from adversem_core.amr.parser import EmbeddedParser
from adversem_core.attacks.base import Attack, Target
from adversem_core.attacks.evidence import Evidence
from adversem_core.config.settings import GenerationStep
from adversem_core.errors import AdversemError
from adversem_core.generation.checks.findings import upheld
from adversem_core.generation.checks.rules import Rejected
from adversem_core.generation.outcomes import Rewrite
from adversem_core.generation.prompted.questions import Questions, Source
from adversem_core.generation.prompted.replies import Finding
from adversem_core.labels import Relation
from adversem_core.llm.calls import Call

Result = TypeVar("Result")
Steps = tuple[GenerationStep, ...]

UNCONFIRMED = "no graph confirms a relation, and the checking model finds "


@dataclass(frozen=True)
class Rewriter(ABC):
    questions: Questions
    #: Reads names, scope and the evidence, whoever writes the graph.
    analysis: EmbeddedParser
    seed: int

    #: In the order in which a variant passes through them.
    steps: ClassVar[Steps]
    prompts: ClassVar[tuple[str, ...]]

    @abstractmethod
    async def rewrite(
        self, source: Source, attacks: Sequence[Attack]
    ) -> Sequence[Rewrite | Exception]:
        """What each attack makes of *source*, or why it makes nothing."""

    @abstractmethod
    def likely_calls(self, source: Source, attacks: Sequence[Attack]) -> list[Call]:
        """For a dry run: calls of about the size of those that `rewrite` makes."""

    def analysed(self, source: Source) -> Target:
        evidence = Evidence(source.evidence, source.text, self.analysis)
        (parse,) = self.analysis.parse([source.text], [evidence.clues])
        if not parse.sentence.words:
            raise Declined(str(parse.doubt))
        return Target(parse, evidence, source.label)

    async def parsed(self, analysed: Target) -> tuple[Target, tuple[str, ...]]:
        """The target with the model's graph, and notes on any repair to that."""
        graph, mends = await self.questions.ask(self.questions.parse(analysed.parse.text))
        notes = tuple(f"in the claim's graph, {mend}" for mend in mends)
        return replace(analysed, parse=with_graph(analysed.parse, graph)), notes


async def outcome_of(work: Awaitable[Result]) -> Result | Exception:
    """Whatever concerns one row is its outcome. What concerns the run is raised."""
    try:
        return await work
    except AdversemError:
        raise
    except Exception as error:
        return error


def after_finding(made: Rewrite, attack: Attack, finding: Finding) -> Rewrite:
    try:
        if not finding.is_fluent:
            raise Rejected("the checking model finds the text garbled")
        step = upheld(made.step, finding.relation, attack.relations)
    except Rejected as rejection:
        return replace(made, rejection=rejection)
    is_unconfirmed = step.relation is Relation.UNKNOWN and finding.relation is not Relation.UNKNOWN
    notes = [UNCONFIRMED + finding.relation] if is_unconfirmed else []
    return replace(made, step=step, notes=(*made.notes, *notes))
