"""The capability tests and the dataset's profile in a report, with judges whose faults are known."""

import json
import random
import sys
from dataclasses import replace

import pandas as pd
import pytest
from made_up_run import made_up_claims

from adversem_cli.main import main
from adversem_core.analysis.profile import classify_claim, find_cues, profile_claims
from adversem_core.labels import Label
from adversem_core.srl.annotator import Annotator
from adversem_core.stages import RunFolder, Settings, evaluate, generate, ingest, report

ATTACKS = ["negation_addition", "figurative", "evidence_distractor", "evidence_removal"]
JUDGE = """
def wary(claims, evidence):
    return ["REFUTES" if "not" in claim or "n't" in claim else "SUPPORTS" for claim in claims]
"""


@pytest.fixture(scope="module")
def audited(tmp_path_factory, sample_rows):
    """A judge that reads no evidence, and refutes whatever holds "not"."""
    folder = tmp_path_factory.mktemp("capabilities")
    (folder / "wary_judge.py").write_text(JUDGE)
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, sample_rows[:60])))
    settings = Settings(
        generate={"attacks": [*ATTACKS, "focus_shift"], "entailment_model": None},
        evaluate={"judges": ["python:wary_judge:wary"], "split": "all", "first_check": False},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run = RunFolder.create(folder / "run")
        ingest(run, settings, folder / "rows.jsonl")
        for stage in (generate, evaluate, report):
            stage(run, settings)
    return run, json.loads(run.store.read("report.json"))


def sound_rows(run):
    variants, predictions = (
        pd.read_parquet(run.store.address(name)) for name in ("variants", "predictions")
    )
    rows = variants.merge(predictions, on=["claim_id", "variant_id"])
    return rows[rows.basis.isin(["logical", "grounded"])]


def test_each_capability_counts_the_variants_that_test_it(audited):
    run, content = audited
    rows = sound_rows(run)
    tests = {
        ("active and passive", "claim"): (rows.attack == "focus_shift") & (rows.wording == "voice"),
        ("negation", "claim"): rows.attack == "negation_addition",
        ("distracting evidence", "evidence"): rows.attack == "evidence_distractor",
        ("a retrieval miss", "evidence"): rows.attack == "evidence_removal",
    }
    is_right = (rows.label == rows.prediction) | (
        (rows.label == "NOT_SUPPORTED") & (rows.prediction != "SUPPORTS")
    )
    found = {(c["capability"], c["side"]): c for c in content["parts"][0]["capabilities"]}
    assert {key: (c["accuracy"]["count"], c["accuracy"]["n"]) for key, c in found.items()} == {
        key: (is_right[chosen].sum(), chosen.sum()) for key, chosen in tests.items()
    }
    assert found["a retrieval miss", "evidence"]["attack_success"]["share"] == 1
    assert found["distracting evidence", "evidence"]["attack_success"]["share"] == 0


def test_a_bias_against_not_is_found_on_the_side_where_it_is(audited):
    biases = {each["side"]: each for each in audited[1]["parts"][0]["not_bias"]}
    claim = biases["claim"]
    assert claim["supported_with"]["share"] < 0.2 < 0.8 < claim["supported_without"]["share"]
    assert [side for side, bias in biases.items() if bias["is_biased"]] == ["claim"]
    assert any("supported sentences that hold “not”" in each for each in audited[1]["findings"])


def test_the_papers_average_and_the_claim_only_judge_leave_edits_of_evidence_out(audited):
    part = audited[1]["parts"][0]
    sizes = {
        each["group"]: each["attacks"] for each in part["averages"] if each["basis"] == "sound"
    }
    assert (sizes["all attacks"], sizes["the paper's attacks"]) == (4, 2)
    assert not any(each["attack"].startswith("evidence") for each in part["claim_only"])


def test_every_claim_is_in_one_slice_of_each_trait_and_the_page_shows_it_all(audited):
    run, content = audited
    slices = pd.DataFrame(content["parts"][0]["profile_slices"])
    assert slices.groupby("column").claims.sum().to_dict() == dict.fromkeys(
        ("predicates", "time", "arithmetic"), 60
    )
    counts = {(s["trait"], s["value"]): s["rate"]["count"] for s in content["profile"]["shares"]}
    assert counts == slices.set_index(["column", "value"]).claims.to_dict()
    for name in ("report.html", "report.md"):
        text = run.store.read(name).decode()
        assert all(t in text for t in ("a retrieval miss", "toward “not”", "by kind of claim"))
    assert '"evidence_edit":[[' in run.store.read("report.html").decode()


@pytest.mark.parametrize(
    ("claim", "time", "arithmetic"),
    [
        ("She acted in Before Sunset.", "none", "none"),
        ("Ada was born on May 4, 1921.", "one date", "none"),
        ("Ada left in 1950 and came back in 1961.", "several dates", "none"),
        ("The show ran from 1968 to 1973.", "a span or an order", "none"),
        ("It is set in the 1970s.", "a span or an order", "none"),
        ("Prices fell last year.", "relative to now", "none"),
        ("The hall seats 2000 people.", "none", "a figure"),
        ("He starred in Apollo 13.", "none", "none"),
        ("The army is more than 70% volunteers.", "none", "a comparison or an operation"),
        ("Saturn is smaller than Jupiter.", "none", "a comparison or an operation"),
        ("She sings rather than acts.", "none", "none"),
    ],
)
def test_the_need_for_time_and_arithmetic(claim, time, arithmetic):
    assert classify_claim(claim, None) == {"time": time, "arithmetic": arithmetic}


def with_word(claims, word, chosen):
    return [replace(c, claim=f"{c.claim} {word}") if chosen(c) else c for c in claims]


def test_a_planted_word_is_found_and_chance_or_one_family_gives_nothing_away():
    claims, draws = list(made_up_claims(400, kinds=["gold"])), random.Random(0)
    assert not any(cue.gives_label_away for cue in find_cues(claims))
    is_refuted = {c.claim_id: c.label is Label.REFUTES and draws.random() < 0.3 for c in claims}
    planted = with_word(claims, "only", lambda claim: is_refuted[claim.claim_id])
    (cue,) = (cue for cue in find_cues(planted) if cue.gives_label_away)
    assert (cue.word, cue.label, cue.rate.count) == ("only", "REFUTES", sum(is_refuted.values()))
    related = [replace(c, family_id="one") if is_refuted[c.claim_id] else c for c in planted]
    assert "only" not in [cue.word for cue in find_cues(related)]


def test_without_spacy_only_the_count_of_predicates_is_missing(monkeypatch):
    claims = with_word(made_up_claims(200, kinds=["gold"]), "no", lambda c: c.label == "REFUTES")
    monkeypatch.setitem(sys.modules, "spacy", None)
    profile, traits = profile_claims(claims, Annotator.from_settings(Settings()), seed=0)
    assert list(traits) == ["time", "arithmetic", "giveaway words"]
    shares = {s.value: s.rate.count for s in profile.shares if s.trait == "giveaway words"}
    assert shares["point to the label"] == sum(claim.label == "REFUTES" for claim in claims)


def test_the_command_profiles_a_file(write_rows, capsys):
    claims = ["A mill on the Wye.", "Ada wrote poems.", "Ada said that Bo sang and danced."]
    rows = [{"claim": claim, "evidence": "Ada wrote.", "label": "SUPPORTS"} for claim in claims]
    assert main(["profile", str(write_rows(rows))]) == 0
    lines = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert all([count, "1"] in lines for count in "013")


def test_the_command_says_what_its_profile_leaves_out(write_rows, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    rows = [{"claim": "Ada sang.", "evidence": "She did."}, {"claim": "Bo fell.", "evidence": ""}]
    assert main(["profile", str(write_rows(rows))]) == 0
    on_labels, on_rows = capsys.readouterr().out.splitlines()[-2:]
    assert "no labels" in on_labels
    assert on_rows.startswith("Set aside 1:") and "row 2" in on_rows
