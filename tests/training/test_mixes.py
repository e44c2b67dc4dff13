from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core.config.settings import TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.labels import Basis, Label, Relation, labels_agree
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.training.claim_pairs import make_claim_pairs, make_pair_rows
from adversem_core.training.mixes import (
    build_dev_rows,
    build_mix,
    sample_families,
    select_training_claims,
)
from adversem_core.training.rows import TrainingRow, extract_words
from adversem_core.training.trainer import plan_batches
from adversem_core.training.weighting import (
    balance_weights,
    boost_hard_examples,
    weight_by_dev_errors,
)

S, R = Label.SUPPORTS, Label.REFUTES


def claim(name, family=None, split=Split.TRAIN, label=S):
    return Claim(str(name), family or str(name), split, f"Town {name} is a port.", ("So.",), label)


def variant(source, attack, text, label, relation, basis=Basis.LOGICAL):
    identity, own = f"{source.claim_id}/{attack}", source.claim_id
    return Variant(identity, own, attack, Status.KEPT, None, None, text, label, relation, basis)


def variants_of(source):
    """Most supported claims are negated, and few refuted ones, so that "not" leans to REFUTES."""
    is_true, guess = source.label is S, Basis.CONVENTIONAL
    negated, hedged = (source.claim.replace(" is ", f" {verb} ") for verb in ("is not", "might be"))
    if is_true or int(source.claim_id) % 6 == 1:
        yield variant(source, "negate", negated, R if is_true else S, Relation.CONTRADICTORY)
    basis = Basis.LOGICAL if is_true else guess
    yield variant(source, "hedge", hedged, source.label, Relation.WEAKER, basis)
    doubted = f"People doubt that {source.claim}"
    yield variant(source, "doubt", doubted, R if is_true else S, Relation.UNKNOWN, guess)


CLAIMS = [claim(n, label=R if n % 2 else S) for n in range(60)]
VARIANTS = [each for source in CLAIMS for each in variants_of(source)]


def mix(name="adversarial", **settings):
    return build_mix(name, CLAIMS, VARIANTS, TrainSettings(**settings))


def share_supported(rows, word):
    rows = [row for row in rows if word in extract_words(row.claim)]
    return sum(row.weight for row in rows if row.label is S) / sum(row.weight for row in rows)


def test_no_row_teaches_support_without_a_sound_basis():
    sound = {v.text for v in VARIANTS if v.is_sound and v.label is S}
    assert {row.claim for row in mix() if row.is_variant and row.label is S} == sound
    assert "doubt" not in {row.attack for row in mix()}
    assert {row.label for row in mix() if row.attack == "hedge"} == {S, Label.NOT_SUPPORTED}


def test_no_cue_gives_the_label_away_unless_everything_is_used():
    everything = mix(rows="all")
    assert len(everything) == len(CLAIMS) + len(VARIANTS)
    assert share_supported(everything, "not") == 0.25
    for word in ("not", "might"):
        assert share_supported(mix(), word) == pytest.approx(0.5, abs=0.02)


def test_a_mix_takes_only_kept_variants_of_its_own_claims_and_attacks():
    kept = VARIANTS[0]
    others = [
        replace(kept, text="rejected", status=Status.REJECTED),
        replace(kept, text="of a test claim", claim_id="other"),
        replace(kept, text="held out", attack="negate+hedge"),
    ]
    settings = TrainSettings(leave_out=["hedge"], claim_pairs=0)
    rows = build_mix("adversarial", CLAIMS[:1], [kept, *others], settings)
    assert [row.claim for row in rows] == [CLAIMS[0].claim, kept.text]
    assert not any("might" in f"{r.claim} {r.evidence}" for r in mix(leave_out=["hedge"]))
    assert [row.claim for row in mix("regular")] == [source.claim for source in CLAIMS]


def test_a_judge_is_chosen_on_dev_alone_and_regular_on_originals_alone():
    claims = [replace(c, split=split) for c, split in zip(CLAIMS, Split, strict=False)]
    regular, adversarial = (
        build_dev_rows(name, claims, VARIANTS, TrainSettings())
        for name in ("regular", "adversarial")
    )
    assert [(row.claim_id, row.attack) for row in regular] == [("1", None)]
    assert [(row.claim_id, row.attack) for row in adversarial] == [("1", None), ("1", "negate")]


#: Each wording as the worlds in which it is true, where the claim is true in 0 and 1.
MEANINGS = {
    Relation.EQUIVALENT: [{0, 1}],
    Relation.CONTRADICTORY: [{2, 3}],
    Relation.CONTRARY: [{2}, {3}],
    Relation.STRONGER: [{0}, {1}],
    Relation.WEAKER: [{0, 1, 2}, {0, 1, 3}],
}


@given(st.lists(st.sampled_from([(r, m) for r, ms in MEANINGS.items() for m in ms]), max_size=6))
def test_a_claim_pairs_label_holds_in_every_world(wordings):
    worlds = {"claim": {0, 1}} | {str(n): meaning for n, (_, meaning) in enumerate(wordings)}
    variants = [variant(CLAIMS[0], "a", str(n), S, rel) for n, (rel, _) in enumerate(wordings)]
    for pair in make_claim_pairs("claim", variants):
        evidence, stated = worlds[pair.evidence], worlds[pair.claim]
        truth = S if evidence <= stated else Label.NOT_ENOUGH_INFO if evidence & stated else R
        assert labels_agree(pair.label, truth)


def test_claim_pairs_put_negation_in_the_evidence_under_both_labels():
    texts = {
        "A is not B.": Relation.CONTRADICTORY,
        "It is false that A is B.": Relation.CONTRADICTORY,
    }
    variants = [variant(CLAIMS[0], "a", text, R, relation) for text, relation in texts.items()]
    supported, refuted = make_claim_pairs("A is B.", variants)
    assert {supported.evidence, supported.claim} == set(texts)
    assert (supported.label, refuted) == (S, (supported.evidence, "A is B.", R))
    assert make_claim_pairs("A is B.", [replace(v, grounding="an alias") for v in variants]) == []


def test_negated_evidence_is_also_paired_with_a_negated_claim_on_another_matter():
    texts = ["Pell is a busy port.", "Pell is a busy sea port.", "Pell is a spa town."]
    usable = [
        (own, variant(own, "a", negated, R, Relation.CONTRADICTORY))
        for n, text in enumerate(texts)
        for own in [replace(claim(n), claim=text)]
        for negated in (text.replace(" is ", " is not "), f"It is false that {text}")
    ]
    others = [row for row in make_pair_rows(usable) if row.label is Label.NOT_SUPPORTED]
    # The two about a port are too alike to be sure of.
    assert [("port" in row.evidence[0], "spa" in row.claim) for row in others] == [(True, True)] * 2
    assert all("not" in row.claim or "false" in row.claim for row in others)


@given(
    st.lists(
        st.tuples(st.floats(0.1, 5), st.booleans(), st.sets(st.sampled_from("abc"))), min_size=1
    )
)
def test_balancing_keeps_the_total_and_loses_no_row(rows):
    weights, supported, cues = zip(*rows, strict=True)
    fitted = balance_weights(weights, supported, list(map(sorted, cues)), 0.5)
    assert sum(fitted) == pytest.approx(sum(weights), abs=0.01)
    assert all(1 / 16.1 < new / old < 16.1 for new, old in zip(fitted, weights, strict=True))


def test_attacks_are_drawn_in_proportion_to_their_errors():
    attacks = [None] * 50 + ["a"] * 80 + ["b"] * 10 + ["c"] * 10
    rows = [TrainingRow("", (), S, attack=attack) for attack in attacks]
    weights = [row.weight for row in weight_by_dev_errors(rows, {"a": 1, "b": 3, "absent": 9})]
    drawn = Counter(attacks[i] for b in plan_batches(weights, [1] * 150, 1500, 10, 0) for i in b)
    shares = {attack: count / 15_000 for attack, count in drawn.items()}
    assert shares == pytest.approx({None: 1 / 3, "a": 1 / 6, "b": 1 / 2}, abs=0.01)
    assert weight_by_dev_errors(rows, {}) == rows


def test_drawing_by_errors_does_not_make_a_cue_of_an_attacks_wording():
    lean = [
        variant(c, "deny", c.claim.replace(" a ", " not a "), R, Relation.CONTRARY)
        for c in CLAIMS
        if c.label is S
    ]
    rows = build_mix("proportional", CLAIMS, VARIANTS + lean, TrainSettings())
    drawn = weight_by_dev_errors(rows, {"deny": 6, "negate": 3, "hedge": 1})
    assert share_supported(drawn, "not") == pytest.approx(0.5, abs=0.05)


def test_mined_rows_get_half_of_the_variants_draws():
    rows = [TrainingRow("", (), S, attack=attack) for attack in [None] + ["a"] * 10]
    weights = [row.weight for row in boost_hard_examples(rows, {1, 2})]
    assert weights == [1, 2.5, 2.5, *[0.625] * 8]
    assert boost_hard_examples(rows, set()) == rows


def test_a_share_takes_whole_families_and_grows_by_adding():
    claims = [claim(f"{a}{b}", family=str(a)) for a, b in product(range(12), range(3))]
    third, half = (sample_families(claims, share, 0) for share in (1 / 3, 1 / 2))
    assert (len(third), len(half)) == (12, 18)
    assert set(third) < set(half)


@pytest.mark.parametrize("split", [Split.DEV, Split.TEST])
def test_a_family_in_two_splits_is_refused(split):
    with pytest.raises(AdversemError, match=f"family of claim 1 .* claim 2, in {split}"):
        select_training_claims([claim(1, "f"), claim(2, "f", split)])


def test_one_class_is_refused():
    with pytest.raises(AdversemError, match="two labels"):
        select_training_claims([claim(1), claim(2, split=Split.TEST, label=R)])
