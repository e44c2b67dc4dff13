import re

import pytest
from transformers import AutoModel, AutoTokenizer

from adversem_core import stages
from adversem_core.config.loading import load_settings
from adversem_core.errors import AdversemError
from adversem_core.stages.training import build_training_rows
from adversem_core.store.run import PREDICTIONS


@pytest.fixture
def training(quick):
    return lambda **changes: load_settings(overrides={"train": changes}, base=quick)


def test_every_mix_becomes_a_judge_of_equal_steps_with_a_curve(finished_run, training, small_model):
    mixes = ["regular", "adversarial", "proportional", "mined"]
    settings = training(base_model=str(small_model), mixes=mixes, steps=4)
    details = stages.train(finished_run, settings).details
    stages.evaluate(finished_run, settings)
    stages.report(finished_run, settings)
    assert {row.judge for row in finished_run.read(PREDICTIONS)} == {"base", *mixes}
    assert [len(details[mix]["curve"]) for mix in mixes] == [4] * 4
    drawn = {
        r.attack for r in build_training_rows(finished_run, settings, "proportional") if r.weight
    }
    assert drawn - {None, "claim_pair"} == set(details["proportional"]["dev_errors"])
    page = finished_run.store.read("report.html").decode()
    curves = re.findall(r'<polyline points="([^"]*)"', page.partition('id="training"')[2])
    assert [len(curve.split()) for curve in curves[:4]] == [4] * 4


def test_an_encoder_without_a_head_is_no_judge_until_it_is_trained(
    finished_run, training, small_model, tmp_path
):
    AutoModel.from_pretrained(small_model).save_pretrained(tmp_path / "encoder")
    AutoTokenizer.from_pretrained(small_model).save_pretrained(tmp_path / "encoder")
    settings = training(base_model=str(tmp_path / "encoder"), mixes=["regular"])
    stages.train(finished_run, settings)
    assert list(stages.evaluate(finished_run, settings).inputs) == ["regular"]


def test_a_judge_is_not_retrained_when_only_another_needs_training(
    finished_run, training, small_model
):
    stages.train(finished_run, training(base_model=str(small_model), mixes=["regular"]))
    weights = finished_run.store.fetch_folder("models/regular") / "adapter_model.safetensors"
    written = weights.stat().st_mtime_ns
    stages.train(finished_run, training(base_model=str(small_model), accumulation=2))
    assert weights.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"leave_out": ["negation_adition"]}, "Did you mean 'negation_addition'"),
        ({"base_model": "./nowhere"}, "no model folder"),
        ({"four_bit": True, "tuning": "full"}, "four_bit needs tuning: lora"),
        ({"trackers": ["clearml"]}, "pip install clearml"),
    ],
)
def test_a_mistake_is_named_and_the_old_judges_stay(changes, message, finished_run, training):
    with pytest.raises(AdversemError, match=message):
        stages.train(finished_run, training(**changes))
    assert "report" in finished_run.manifest().stages


def test_presets_combine_in_order():
    train = load_settings(preset="paper, fsdp,llama-3.1-8b").train
    assert (train.rows, train.fsdp, train.max_tokens, train.epochs) == ("all", True, 1024, 3)
    assert [load_settings(preset=n).train.processes for n in ("cpu", "gpu", "ddp")] == [
        1,
        1,
        "gpus",
    ]
