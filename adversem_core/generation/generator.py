"""Variants for a batch of claims, in which one claim's trouble never stops the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

from adversem_core.attacks.base import Attack, GraphEdit, Target
from adversem_core.attacks.evidence import Evidence
from adversem_core.generation.rewriting import Rewrite, rewrite
from adversem_core.labels import Label, compose, derive_label
from adversem_core.records import Status, Variant
from adversem_core.semantics.backend import Backend
from adversem_core.semantics.declined import Declined
from adversem_core.semantics.parser import EmbeddedParser, Parse
from adversem_core.semantics.well_formed import MalformedGraph
from adversem_core.validation.entailment import vetoed
from adversem_core.validation.rules import Rejected

if TYPE_CHECKING:
    from adversem_core.models.classifier import Classifier

ENTAILMENT_REASON = "the entailment model denies the declared relation"


@dataclass(frozen=True, slots=True)
class Request:
    """One claim and the attacks wanted on it; a chain of several is applied in turn."""

    claim_id: str
    claim: str
    evidence: tuple[str, ...]
    label: Label | None
    is_test: bool
    chains: Mapping[str, Sequence[Attack]]


def variant_id(claim_id: str, attack: str) -> str:
    return f"{claim_id}/{attack}"


@dataclass(frozen=True, slots=True)
class Generator:
    backend: Backend
    #: Reads the evidence, whichever back end reads the claims.
    evidence_parser: EmbeddedParser
    entailment_model: "Classifier | None"
    seed: int

    def generate(self, requests: Sequence[Request]) -> list[list[Variant]]:
        """For each request, a variant for each of its chains, in order."""
        evidence = [Evidence(r.evidence, r.claim, self.evidence_parser) for r in requests]
        parses = self._parse([request.claim for request in requests], evidence)
        made = [
            [self._attack(request, name, parse, seen) for name in request.chains]
            for request, parse, seen in zip(requests, parses, evidence, strict=True)
        ]
        return self._checked(requests, made)

    def _parse(self, texts: list[str], evidence: list[Evidence]) -> Sequence[Parse | Exception]:
        try:
            return self.backend.parse(texts, [each.clues for each in evidence])
        except Exception as error:  # find the one text that caused it, and let the rest through
            if len(texts) == 1:
                return [error]
            return [self._parse([t], [e])[0] for t, e in zip(texts, evidence, strict=True)]

    def _attack(
        self, request: Request, name: str, parse: Parse | Exception, evidence: Evidence
    ) -> Variant:
        row = Variant(variant_id(request.claim_id, name), request.claim_id, name, Status.FAILED)
        try:
            if isinstance(parse, Exception):
                raise parse
            return self._apply(row, request, Target(parse, evidence, request.label))
        except Declined as refusal:
            return replace(
                row, status=Status.NOT_APPLICABLE, reason=refusal.reason, detail=refusal.detail
            )
        except Rejected as refusal:
            return replace(
                row, status=Status.REJECTED, reason=refusal.reason, detail=refusal.detail
            )
        except MalformedGraph as error:
            return replace(row, reason="the parser's graph is not well formed", detail=str(error))
        except Exception as error:  # a fault in an attack, perhaps a user's, fails this row alone
            return replace(row, reason="an error occurred", detail=repr(error))

    def _apply(self, row: Variant, request: Request, source: Target) -> Variant:
        rewrites: list[Rewrite] = []
        target, derived = source, None
        for attack in request.chains[row.attack]:
            if rewrites:
                label = derived.label if derived else None
                if label is None and source.label is not None:
                    raise Declined("the first attack leaves no label to carry on")
                target = Target(self._reparse(rewrites[-1].text, source), source.evidence, label)
            rewrites.append(rewrite(self.backend, attack, target, self.seed, request.is_test))
            derived = source.label and derive_label(source.label, [r.step for r in rewrites])
            if rewrites[-1].rejection:
                break
        last = rewrites[-1]
        if len(rewrites) > 1 and last.text == source.parse.text:
            raise Declined("the attacks undo each other")
        edited = last.edit if isinstance(last.edit, GraphEdit) else self._reparse(last.text, source)
        return replace(
            row,
            status=Status.REJECTED if last.rejection else Status.KEPT,
            reason=last.rejection.reason if last.rejection else None,
            detail=last.rejection.detail if last.rejection else None,
            text=last.text,
            label=derived.label if derived else None,
            basis=derived.basis if derived else None,
            relation=reduce(compose, (each.step.relation for each in rewrites)),
            wording=" + ".join(each.wording for each in rewrites),
            grounding=next((r.edit.grounding for r in rewrites if r.edit.grounding), None),
            graph_before=source.graph.text,
            graph_after=edited.graph.text,
        )

    def _reparse(self, text: str, source: Target) -> Parse:
        (parse,) = self._parse([text], [source.evidence])
        if isinstance(parse, Exception):
            raise parse
        return parse

    def _checked(
        self, requests: Sequence[Request], made: list[list[Variant]]
    ) -> list[list[Variant]]:
        if self.entailment_model is None:
            return made
        pairs = [
            (r.claim, variant) for r, row in zip(requests, made, strict=True) for variant in row
        ]
        objections = iter(vetoed(self.entailment_model, pairs))
        return [
            [
                replace(variant, status=Status.REJECTED, reason=ENTAILMENT_REASON, detail=objection)
                if (objection := next(objections))
                else variant
                for variant in row
            ]
            for row in made
        ]
