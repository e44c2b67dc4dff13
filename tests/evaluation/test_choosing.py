"""From a run to a judge file with its threshold, which `check` then uses."""

import json
from collections import Counter
from pathlib import Path

import pytest
import yaml

from adversem_cli.main import main
from adversem_core import Run, Settings, run_pipeline
from adversem_core.evaluation.eval_set import EvalSet
from adversem_core.labels import Basis
from adversem_core.records import Claim, Split, Status, Variant

RATER = """
def rate(claims, evidence):
    words = lambda text: set(text.lower().replace(".", "").split())
    return [5 - min(4, 0.4 * len(words(c) - words(e))) for c, e in zip(claims, evidence)]
"""


@pytest.fixture
def run(tmp_path, monkeypatch, write_rows):
    """A judge in a folder of its own, which rates every answer over the middle of its scale."""
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    Path("mine/rater.py").write_text(RATER)
    Path("mine/rater.yaml").write_text("judge: python:rater:rate\nscale: [1, 5]\n")
    rows = [
        {
            "answer": f"Mill {n} is {'made of blue glass' if n % 3 == 0 else 'old'}.",
            "context": f"Mill {n} is old.",
            "label": "unsupported" if n % 3 == 0 else "supported",
        }
        for n in range(36)
    ]
    settings = Settings(
        generate={"attacks": ["negation_addition"], "entailment_model": None},
        evaluate={"judges": ["mine/rater.yaml"], "first_check": False},
    )
    run_pipeline(made := Run.create("run"), write_rows(rows), settings=settings)
    return made


def test_the_file_makes_check_flag_what_the_report_counted(run, capsys):
    assert (
        "a threshold of 4.2 on its scale of 1 to 5" in run.report()["recommendation"]["summary"][0]
    )
    assert main(["choose", "run", "--out", "mine/judge.yaml"]) == 0
    entries = yaml.safe_load(Path("mine/judge.yaml").read_text())
    assert (entries["name"], entries["threshold"]) == ("rater", 4.2)
    for file, flagged in (("rater", 0), ("judge", 12)):
        capsys.readouterr()
        main(
            [
                "check",
                "claims.jsonl",
                "--judge",
                f"mine/{file}.yaml",
                "--jsonl",
                "--config",
                quiet(),
            ]
        )
        rows = map(json.loads, capsys.readouterr().out.splitlines())
        assert sum(row["prediction"] != "SUPPORTS" for row in rows) == flagged
    assert run.report()["ranking"][0]["flagged"] == pytest.approx(12 / 36)


def quiet():
    Path("quiet.yaml").write_text("evaluate: {first_check: false}\n")
    return "quiet.yaml"


def test_no_file_is_lost_and_none_is_written_that_would_mislead(run, capsys):
    def fails(*arguments):
        capsys.readouterr()
        assert main(["choose", "run", *arguments]) == 2
        return capsys.readouterr().err

    out = Path("mine/judge.yaml")
    assert "would not find the same files" in fails("--out", "judge.yaml")
    assert "is there already" in fails("--out", "mine/rater.yaml")
    assert "was not tested as a judge" in fails("--out", str(out), "--judge", "overlap:count")
    assert "rater" in fails("--out", str(out), "--judge", "ratter")
    assert list(Path().glob("*.yaml")) == []

    assert main(["choose", "run", "--out", str(out)]) == 0
    out.write_text((written := out.read_text()).replace("4.2", "3"))
    assert (main(["choose", "run", "--out", str(out)]), out.read_text()) == (0, written)
    out.write_text(f"{written}batch_size: 2\n")
    assert "is there already" in fails("--out", str(out))

    Path("mine/rater.py").write_text(RATER.replace("0.4", "0.8"))
    assert "has changed since it was tested" in fails("--out", "mine/other.yaml")


@pytest.mark.parametrize("judge", ["adversarial", "base"])
def test_a_runs_own_judge_is_named_by_its_model(finished_run, tmp_path, judge):
    out = tmp_path / "chosen.yaml"
    assert main(["choose", finished_run.location, "--out", str(out), "--judge", judge]) == 0
    (ranked,) = (row for row in finished_run.report()["ranking"] if row["judge"] == judge)
    entries = yaml.safe_load(out.read_text())
    assert (entries["threshold"], "name" in entries) == (ranked["threshold"], False)
    assert entries["judge"].endswith("/models/adversarial") == (judge == "adversarial")


def test_of_a_large_log_every_answer_is_judged_and_the_variants_of_a_sample():
    def count(
        attack="statement_addition", text="It sank. It rose.", basis=Basis.GROUNDED, **evaluate
    ):
        claims = [Claim(f"c{n}", f"f{n}", Split.TEST, text, ("E.",), None) for n in range(400)]
        made = [(c, attack) for c in claims] + [(c, "hedge_keep") for c in claims[::10]]
        variants = [
            Variant(f"{c.claim_id}/{name}", c.claim_id, name, Status.KEPT, text="V.", basis=basis)
            for c, name in made
        ]
        chosen = EvalSet.from_claims(claims, variants, Settings(evaluate=evaluate), tunes=False)
        assert chosen.variants_left_out == 840 - len(chosen.items)
        return list(Counter(item.variant and item.variant.attack for item in chosen.items).values())

    assert count() == [400, 120, 30]
    assert count(per_attack="all") == count(basis=Basis.REVIEWED) == [400, 400, 40]
    assert count(attack="negation_addition") == count(text="It sank.") == [400, 400, 40]
