import subprocess
import sys

import pytest

from adversem_core.config.train import TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Basis, Label
from adversem_core.models.hub import find_model
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.training.job import train_adapter
from adversem_core.training.mixes import TrainingRow, adversarial_mix, training_claims

ROWS = [
    TrainingRow(f"{town} is {word} port.", (f"{town} is a port.",), label)
    for town in ("Pell", "Aske", "Brill", "Corvale")
    for word, label in (("a", Label.SUPPORTS), ("not a", Label.REFUTES))
]
SETTINGS = TrainSettings(batch_size=8, learning_rate=0.005, max_tokens=64)


def claim(name, family, split, label=Label.SUPPORTS):
    return Claim(name, family, split, f"Claim {name}.", ("Evidence.",), label)


def test_the_loss_falls_and_the_saved_judge_has_learnt(tiny_model, tmp_path):
    log = train_adapter(find_model(str(tiny_model)), ROWS, SETTINGS, 100, 0, tmp_path)
    assert log.losses[-1] < log.losses[0] / 10
    verdicts = judge_from_spec(f"hf:{tmp_path}").judge(
        [Question(r.claim, r.evidence) for r in ROWS]
    )
    assert [verdict.prediction for verdict in verdicts] == [row.label for row in ROWS]


def test_a_seed_repeats_the_training(tiny_model, tmp_path):
    base = find_model(str(tiny_model))
    for name, seed in (("one", 1), ("same", 1), ("other", 2)):
        train_adapter(base, ROWS, SETTINGS, 3, seed, tmp_path / name)
    one, same, other = (find_model(str(tmp_path / name)).key for name in ("one", "same", "other"))
    assert one == same != other


def test_long_rows_and_merged_labels_are_counted_and_learnt_from(tiny_model, tmp_path):
    rows = [
        TrainingRow("Pell is a port.", ("word " * 300,), Label.NOT_SUPPORTED),
        TrainingRow("word " * 300, ("Pell is a port.",), Label.SUPPORTS),
    ]
    log = train_adapter(find_model(str(tiny_model)), rows, SETTINGS, 2, 0, tmp_path)
    assert (log.rows, log.rows_with_evidence_cut, log.rows_too_long) == (1, 1, 1)
    assert all(0 < loss < 20 for loss in log.losses)


def test_the_adversarial_mix_takes_only_sound_variants_of_its_own_claims():
    def variant(text, claim_id="1", status=Status.KEPT, basis=Basis.LOGICAL):
        return Variant(
            text, claim_id, "attack", status, text=text, label=Label.REFUTES, basis=basis
        )

    variants = [
        variant("sound"),
        variant("by convention", basis=Basis.CONVENTIONAL),
        variant("rejected", status=Status.REJECTED),
        variant("of a test claim", claim_id="2"),
    ]
    assert [row.claim for row in adversarial_mix([claim("1", "f", Split.TRAIN)], variants)] == [
        "Claim 1.",
        "sound",
    ]


def test_a_family_in_two_splits_is_refused():
    with pytest.raises(AdversemError, match="family of claim 1"):
        training_claims([claim("1", "f", Split.TRAIN), claim("2", "f", Split.TEST)])


def test_one_class_is_refused():
    with pytest.raises(AdversemError, match="two labels"):
        training_claims([claim("1", "f", Split.TRAIN), claim("2", "g", Split.TEST, Label.REFUTES)])


def test_the_job_needs_neither_prefect_nor_spacy():
    code = "import sys, adversem_core.training.job; print({'prefect', 'spacy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
