"""Applying attacks on the evidence, alone or after those on the claim. They call no model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from adversem_core.amr.declined import Declined
from adversem_core.amr.parser import EmbeddedParser, Parse
from adversem_core.attacks.base import Attack, EvidenceEdit, Target
from adversem_core.attacks.evidence import Evidence
from adversem_core.generation.checks.rules import Rejected, check_evidence
from adversem_core.generation.draws import draws_for, wordings_in_order
from adversem_core.generation.outcomes import Request, row_for, unmade_row
from adversem_core.generation.responses import parts_to_try
from adversem_core.generation.rewriting import leading_refusal
from adversem_core.labels import Basis, DerivedLabel, Effect, Relation, after_effect, compose
from adversem_core.records import Status, Variant


def on_the_claim(request: Request) -> Request:
    """With each chain cut down to its attacks on the claim, and without those that have none."""
    chains = {n: [a for a in chain if not a.effects] for n, chain in request.chains.items()}
    return replace(request, chains={name: chain for name, chain in chains.items() if chain})


class EvidenceEditor:
    """For one batch of claims, whose parses it remembers."""

    def __init__(self, parser: EmbeddedParser, seed: int, sentences_per_response: int) -> None:
        self._parser, self._seed, self._most = parser, seed, sentences_per_response
        self.read = cache(partial(Evidence, parser=parser))
        self._parses: dict[tuple[str, tuple[str, ...]], list[tuple[Parse, Evidence, bool]]] = {}

    def rows(self, request: Request, begun: Sequence[Variant]) -> list[Variant]:
        """A row for each of the request's chains. *begun* has those of `on_the_claim`."""
        by_name = {row.attack: row for row in begun}
        return [
            self._finished(request, by_name.get(name) or _untouched(request, name))
            for name in request.chains
        ]

    def _finished(self, request: Request, row: Variant) -> Variant:
        try:
            for attack in request.chains[row.attack]:
                if attack.effects and row.status is Status.KEPT:
                    if request.label and not row.label:
                        raise Declined("the first attack leaves no label to carry on")
                    row = _after(row, *self._edit(request, row, attack), request.claim)
        except Exception as error:  # one claim's trouble never stops the rest
            return unmade_row(request, row.attack, error)
        return row

    def _edit(self, request: Request, row: Variant, attack: Attack) -> tuple[str, EvidenceEdit]:
        """The first wording that fits any sentence of the claim."""
        claim, passages = row.text or "", row.evidence or request.evidence
        if not any(map(str.strip, passages)):
            raise Declined("the claim has no evidence")
        sentences = self._sentences(request, claim, passages)
        refusals: dict[str, Declined | Rejected] = {}
        seed = self._seed + request.draw
        for wording in wordings_in_order(attack, claim, seed, request.is_test):
            for parse, evidence, is_part in sentences:
                target = Target(parse, evidence, row.label, claim if is_part else None)
                try:
                    edit = attack.edit_evidence(
                        target, wording, draws_for(attack, claim, seed, wording)
                    )
                    check_evidence(attack, passages, edit)
                except (Declined, Rejected) as refusal:
                    refusals.setdefault(wording, refusal.with_traceback(None))
                else:
                    return wording, edit
        raise leading_refusal(attack, refusals)

    def _sentences(
        self, request: Request, claim: str, passages: tuple[str, ...]
    ) -> list[tuple[Parse, Evidence, bool]]:
        """Each with the evidence as it bears on it, and whether the claim says more."""
        if (key := (claim, passages)) not in self._parses:
            request = replace(request, claim=claim, evidence=passages)
            parts = parts_to_try(request, self._parser, self._seed + request.draw, self._most)
            texts = [part.text for part in parts] or [request.claim]
            evidence = [self.read(request.evidence, text) for text in texts]
            parses = self._parser.parse(texts, [each.clues for each in evidence])
            self._parses[key] = [
                (parse, each, bool(parts)) for parse, each in zip(parses, evidence, strict=True)
            ]
        return self._parses[key]


def _untouched(request: Request, name: str) -> Variant:
    return row_for(
        request,
        name,
        Status.KEPT,
        text=request.claim,
        label=request.label,
        relation=Relation.EQUIVALENT,
        basis=Basis.LOGICAL if request.label else None,
    )


def _after(row: Variant, wording: str, edit: EvidenceEdit, claim: str) -> Variant:
    changes = [each for each in (row.effect, edit.effect) if each and each is not Effect.KEEPS]
    if len(changes) > 1:
        raise Declined("two edits of the evidence would each change the label")
    derived, relation = None, Relation.UNKNOWN
    if row.label and row.basis:
        derived = after_effect(DerivedLabel(row.label, row.basis), edit.effect)
    # What new evidence does to a reworded claim shows nothing of the original.
    if row.relation and (edit.effect is Effect.KEEPS or row.text == claim):
        relation = compose(row.relation, edit.effect.relation)
    return replace(
        row,
        evidence=tuple(edit.passages),
        effect=changes[0] if changes else Effect.KEEPS,
        label=derived.label if derived else None,
        basis=derived.basis if derived else None,
        relation=relation,
        wording=" + ".join(filter(None, (row.wording, wording))),
        grounding=edit.grounding or row.grounding,
    )
