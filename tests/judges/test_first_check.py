import random

import pytest

from adversem_cli.main import main
from adversem_core.errors import AdversemError
from adversem_core.judges import judge_from_spec
from adversem_core.judges.first_check import checked
from adversem_core.judges.obvious import OBVIOUS
from adversem_core.judges.verdicts import Verdict
from adversem_core.labels import Label


@pytest.mark.parametrize(
    "answer",
    [
        "1 - score",
        "1 - score / 10",  # all over the threshold
        "'no' if score > 0.8 else 'yes'",
        "score < 0.8",
        "('REFUTES', 0.1) if score > 0.8 else ('SUPPORTS', 0.9)",
    ],
)
def test_an_inverted_judge_is_stopped_and_the_printed_mend_works(audit, write, asked, answer):
    write("mine.py", f"def wrong(c, e): return [{answer} for score in judge(c, e)]")
    with pytest.raises(AdversemError, match="python:mine:wrong is inverted") as stop:
        audit("python:mine:wrong")
    assert len(asked()) == len(OBVIOUS)
    mend = [line for line in str(stop.value).splitlines() if line.startswith("  ")]
    tuning = "\n  threshold: dev" if "/ 10" in answer else ""
    predictions = audit(write("judge.yaml", "\n".join(mend) + tuning), per_attack=20)
    assert {p.prediction == "SUPPORTS" for p in predictions} == {True, False}
    assert tuning or audit.judge["first_check"]["right"] >= 14


def test_it_stops_the_command_before_any_variant_is_made(write, tmp_path, capsys):
    write("mine.py", "def wrong(c, e): return [1 - score for score in judge(c, e)]")
    write("quick.yaml", "generate: {entailment_model: null}")
    line = "run --out audit --no-train --judge python:mine:wrong --config quick.yaml"
    assert (main(line.split()), "scale: [1, 0]" in capsys.readouterr().err) == (2, True)
    assert not (tmp_path / "audit" / "variants").exists()


@pytest.mark.parametrize("answer", ["SUPPORTS", "REFUTES"])
def test_a_weak_judge_goes_on_with_a_warning(audit, write, capsys, answer):
    write("mine.py", f"def same(c, e): return ['{answer}'] * len(c)")
    assert audit("python:mine:same", per_attack=1)
    assert audit.judge["first_check"] == {"right": 8, "asked": 16}
    assert "right on only 8 of 16" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [[], list(Label)[:2], list(Label)[:3]])
def test_a_judge_that_guesses_is_seldom_called_inverted(write, labels):
    judge, draws, stops = judge_from_spec(f"python:{write('mine.py')}:judge"), random.Random(0), 0
    for _ in range(1000):
        said = [draws.choice(labels) if labels else None for _ in OBVIOUS]
        try:
            checked(judge, [Verdict(s, None if s else draws.random(), said=s) for s in said])
        except AdversemError:
            stops += 1
    assert stops <= 10
