"""Variants for a batch of claims, in which one claim's trouble never stops the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from adversem_core.amr.backend import Backend
from adversem_core.amr.parser import EmbeddedParser, Parse
from adversem_core.attacks.base import Target
from adversem_core.attacks.evidence import Evidence, reading_ahead
from adversem_core.config.settings import GenerateSettings
from adversem_core.generation.checks.entailment import vetoed
from adversem_core.generation.evidence_edits import EvidenceEditor, on_the_claim
from adversem_core.generation.outcomes import Request, Rewrite, label_after, made_row, unmade_row
from adversem_core.generation.responses import Tries
from adversem_core.generation.rewriting import rewrite
from adversem_core.records import Status, Variant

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
        evidence = [editor.read(request.evidence, request.claim) for request in requests]
        return [
            editor.rows(request, each.rows())
            for request, each, _ in zip(requests, tries, reading_ahead(evidence), strict=True)
        ]

    def _attack_sentences(
        self, requests: Sequence[Request], editor: EvidenceEditor
    ) -> list[list[Variant]]:
        evidence = [editor.read(request.evidence, request.claim) for request in requests]
        parses = self._parse([request.claim for request in requests], evidence)
        made = [
            [self._attack(request, name, parse, seen) for name in request.chains]
            for request, parse, seen in zip(requests, parses, reading_ahead(evidence), strict=True)
        ]
        self._add_graphs(requests, evidence, made)
        return self._checked(requests, made)

    def _parse(self, texts: list[str], evidence: list[Evidence]) -> Sequence[Parse | Exception]:
        try:
            return self.backend.parse(texts, [each.clues for each in evidence]) if texts else []
        except Exception as error:  # find the one text that caused it, and let the rest through
            if len(texts) == 1:
                return [error]
            return [self._parse([t], [e])[0] for t, e in zip(texts, evidence, strict=True)]

    def _attack(
        self, request: Request, name: str, parse: Parse | Exception, evidence: Evidence
    ) -> Variant:
        rewrites, label, seed = list[Rewrite](), request.label, self.seed + request.draw
        try:
            for attack in request.chains[name]:
                if rewrites:
                    label = label_after(request, rewrites)
                    (parse,) = self._parse([rewrites[-1].text], [evidence])
                if isinstance(parse, Exception):
                    raise parse
                target = Target(parse, evidence, label)
                rewrites.append(rewrite(self.backend, attack, target, seed, request.is_test))
                if rewrites[-1].rejection:
                    break
            return made_row(request, name, rewrites)
        except Exception as error:
            return unmade_row(request, name, error.with_traceback(None))

    def _add_graphs(
        self, requests: Sequence[Request], evidence: list[Evidence], made: list[list[Variant]]
    ) -> None:
        """An edit of the words has no graph until its sentence is parsed."""
        texts = {
            (claim, place): row.text
            for claim, rows in enumerate(made)
            for place, row in enumerate(rows)
            if row.text and not row.graph_after
        }
        parses = self._parse(list(texts.values()), [evidence[claim] for claim, _ in texts])
        for (claim, place), parse in zip(texts, parses, strict=True):
            row = made[claim][place]
            made[claim][place] = (
                unmade_row(requests[claim], row.attack, parse)
                if isinstance(parse, Exception)
                else replace(row, graph_after=parse.graph.text)
            )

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
