"""Attacks on the evidence in a chain, under the checks, and in a run."""

from dataclasses import replace

import pytest

from adversem_core import Effect, EvidenceEdit, Example, attack
from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.errors import AdversemError
from adversem_core.generation.outcomes import Request, relabel_variant
from adversem_core.labels import Label
from adversem_core.records import Claim, Split
from adversem_core.review.items import list_reviewable_items
from adversem_core.stages import RunFolder, Settings, generate, ingest
from adversem_core.store.run import VARIANTS

S, R, NEI, NS = Label
POET = "Ada Finch: Ada Finch (4 May 1921 – 9 June 1990) was an English poet and painter."


def row(generator, chains, label=S, claim="Ada Finch was born in 1921."):
    chains = resolve_chains([chains]) if isinstance(chains, str) else chains
    return generator.generate([Request("c", claim, (POET,), label, False, chains)])[0][0]


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        ("negation_addition+evidence_distractor", "REFUTES logical contradictory keeps"),
        ("hedge_flip+evidence_distractor", "REFUTES conventional unknown keeps"),
        ("number_keep+evidence_removal", "NOT_ENOUGH_INFO grounded unknown withdraws"),
        ("evidence_value+evidence_distractor", "REFUTES grounded contrary refutes"),
    ],
)
def test_an_edit_of_the_evidence_may_follow_other_attacks(generator, chain, expected):
    found = row(generator, chain)
    assert f"{found.label} {found.basis} {found.relation} {found.effect}" == expected


def test_an_evidence_edit_may_not_come_before_an_attack_on_the_claim():
    with pytest.raises(AdversemError, match="put the attacks on the evidence last"):
        resolve_chains(["evidence_shuffle+hedge_keep"])


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (EvidenceEdit([], Effect.KEEPS), "leaves the evidence or a passage empty"),
        (EvidenceEdit([f" {POET}"], Effect.KEEPS), "the same as the claim's"),
        (EvidenceEdit(["Bees hum."], Effect.REFUTES), "not one that the attack declares"),
    ],
)
def test_a_users_edit_of_the_evidence_is_held_to_what_it_declares(generator, edit, reason):
    own = attack(effects=[Effect.KEEPS], example=Example("", ""))(lambda *_: edit)
    found = row(generator, {"own": [own]})
    assert (found.status, reason in found.reason) == ("rejected", True)


@pytest.mark.parametrize(("label", "expected"), [(S, R), (R, None), (NS, None)])
def test_a_label_from_review_reaches_a_changed_value_only_from_support(generator, label, expected):
    unlabelled = row(generator, "evidence_value", label=None)
    claim = Claim("c", "f", Split.TEST, unlabelled.text, (POET,), label)
    assert (unlabelled.label, relabel_variant(unlabelled, claim).label) == (None, expected)
    assert (
        relabel_variant(replace(unlabelled, text="Another claim."), replace(claim, label=R)).label
        is None
    )


def test_a_retrieval_miss_takes_the_datasets_labels_and_is_reviewed_with_its_own_evidence(
    write_rows, tmp_path
):
    rows = [
        {"id": n, "claim": f"Ada Finch was a {noun}.", "evidence": [POET], "label": label}
        for n, (noun, label) in enumerate([("poet", S), ("horse", R), ("nurse", NEI)])
    ]
    chosen = Settings(generate={"attacks": ["evidence_removal"], "entailment_model": None})
    run = RunFolder.create(tmp_path / "run")
    for given_rows, expected in ((rows, NEI), (rows[:2], NS)):
        ingest(run, chosen, write_rows([{**each, "split": "test"} for each in given_rows]))
        generate(run, chosen)
        assert next(run.read(VARIANTS)).label is expected
    items = [item for item in list_reviewable_items(run) if item.claim.claim_id == "0"]
    assert len({item.sentence for item in items}) == 1
    assert len({item.evidence for item in items}) == len({item.key for item in items}) == 2
