"""Variants for a batch of claims, in which one claim's trouble never stops the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from adversem_core.attacks.base import Target
from adversem_core.attacks.evidence import Evidence
from adversem_core.config.generate import GenerateSettings
from adversem_core.generation.evidence_edits import EvidenceEditor, on_the_claim
from adversem_core.generation.in_place import Tries
from adversem_core.generation.outcomes import Request, Rewrite, label_after, made_row, unmade_row
from adversem_core.generation.rewriting import rewrite
from adversem_core.records import Status, Variant
from adversem_core.semantics.backend import Backend
from adversem_core.semantics.parser import EmbeddedParser, Parse
from adversem_core.validation.entailment import vetoed

if TYPE_CHECKING:
    from adversem_core.models.classifier import Classifier

ENTAILMENT_REASON = "the entailment model denies the declared relation"


@dataclass(frozen=True, slots=True)
class Generator:
    backend: Backend
    #: Reads the evidence, whichever back end reads the claims.
    evidence_parser: EmbeddedParser
    entailment_model: "Classifier | None"
    seed: int
    sentences_per_response: int = GenerateSettings().most_sentences

    def generate(self, requests: Sequence[Request]) -> list[list[Variant]]:
        """For each request, a variant for each of its chains, in order."""
        editor = EvidenceEditor(self.evidence_parser, self.seed, self.sentences_per_response)
        tries = [
            Tries(on_the_claim(each), self.evidence_parser, self.seed, self.sentences_per_response)
            for each in requests
        ]
        while asked := [(each, request) for each in tries for request in each.requests()]:
            made = self._attack_sentences([request for _, request in asked], editor)
            for (each, _), rows in zip(asked, made, strict=True):
                each.take(rows)
        return [editor.rows(r, each.rows()) for r, each in zip(requests, tries, strict=True)]

    def _attack_sentences(
        self, requests: Sequence[Request], editor: EvidenceEditor
    ) -> list[list[Variant]]:
        evidence = [editor.read(request.evidence, request.claim) for request in requests]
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
        try:
            if isinstance(parse, Exception):
                raise parse
            return self._apply(request, name, Target(parse, evidence, request.label))
        except Exception as error:
            return unmade_row(request, name, error)

    def _apply(self, request: Request, name: str, source: Target) -> Variant:
        rewrites: list[Rewrite] = []
        target = source
        for attack in request.chains[name]:
            if rewrites:
                label = label_after(request, rewrites)
                target = Target(self._reparse(rewrites[-1].text, source), source.evidence, label)
            seed = self.seed + request.draw
            rewrites.append(rewrite(self.backend, attack, target, seed, request.is_test))
            if rewrites[-1].rejection:
                break
        last = rewrites.pop()
        graph = last.graph_after or self._reparse(last.text, source).graph
        return made_row(request, name, [*rewrites, replace(last, graph_after=graph)])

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
