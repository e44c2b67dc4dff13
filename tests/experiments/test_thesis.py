import json
from dataclasses import replace

import pytest

from adversem_cli.main import main
from adversem_core.experiments.report import publish
from adversem_core.experiments.runner import ExperimentRunner
from adversem_core.experiments.thesis import MODELS, plan_thesis
from adversem_core.srl.rules import SentenceLabeller
from adversem_core.store.run import CLAIMS, PREDICTIONS


def test_the_thesis_experiment(small, mills, tmp_path, monkeypatch):
    labelled, label = [], SentenceLabeller.__call__
    monkeypatch.setattr(
        SentenceLabeller,
        "__call__",
        lambda self, texts: labelled.append(texts) or label(self, texts),
    )
    with ExperimentRunner.open(tmp_path, small, seeds=1) as runner:
        assert (
            len({cell.name for cell in plan_thesis(runner, mills).cells if cell.is_trained}) == 12
        )
        experiment = plan_thesis(runner, mills, ["vote", "sembert-attention-triples"])
        outcomes = runner.run(experiment.cells)
    assert len(labelled) == 1 and not mills.store.list_folder("work/roles")

    runs = {cell.name: outcome.tested for cell, outcome in outcomes.items()}
    for name in ("vote", "sembert-attention-triples", "sembert-tags1, adversarial"):
        (judge,) = runs[name].require_finished("evaluate").details["judges"].values()
        described = {key: judge.get(key) for key in ("architecture", "join")}
        wanted = MODELS[name.removesuffix(", adversarial")]
        assert described | {"tags": judge.get("tag_set")} == {"join": None, "tags": None} | wanted
    assert list(runs["baseline, adversarial"].require_finished("train").details) == ["adversarial"]

    # Such small models all answer alike, so four get answers whose differences are known.
    claims = [claim for claim in mills.read(CLAIMS) if claim.split == "test"]
    four = ["baseline", "sembert-tags1", "baseline, adversarial", "sembert-tags1, adversarial"]
    wrong = {c.claim_id: "REFUTES" if c.label == "SUPPORTS" else "SUPPORTS" for c in claims}
    for name, number in zip(four, [1, 2, 4, 8], strict=True):
        right = {claim.claim_id: claim.label for claim in claims[:number]}
        given = list(runs[name].read(PREDICTIONS))
        said = wrong | right
        runs[name].write(PREDICTIONS, [replace(p, prediction=said[p.claim_id]) for p in given])
    publish(runner.store, "thesis", experiment.report(outcomes), list(outcomes.values()))
    effects = json.loads((tmp_path / "thesis/report.json").read_text())["effects"]
    assert {
        e["effect"]: e["value"] * len(claims) for e in effects if e["measure"] == "original"
    } == {
        "roles, without adversarial training": 1,
        "roles, with adversarial training": 4,
        "adversarial training, without roles": 3,
        "adversarial training, with roles": 6,
    }
    page = (tmp_path / "thesis/report.md").read_text()
    assert "73.82" in page and "75.37" in page and "roles, with adversarial training" in page


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--models=sembert-tag1", "Did you mean 'sembert-tags1'"), ("--tags=all", "Name --models")],
)
def test_a_mistake_is_found_before_any_work(tmp_path, capsys, flag, message):
    assert main(["experiment", "thesis", "--out", str(tmp_path / "lab"), flag]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "lab").exists()
