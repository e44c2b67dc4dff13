"""An experiment's figures, recomputed from its tables with pandas."""

import random
from dataclasses import replace

import pandas as pd
import pytest
from made_up_run import careful, hosted, made_up_claims, made_up_run

from adversem_core.errors import AdversemError
from adversem_core.experiments.cells import CellResult, ExperimentCell
from adversem_core.experiments.scores import score_cells
from adversem_core.records import Split


def seeded(judge, seed):
    draws = random.Random(seed)
    return lambda label, attack, _: judge(label, attack, draws)


def outcomes_in(folder, claims, **judges):
    for name, judge in judges.items():
        for seed in range(2):
            run = made_up_run(folder / f"{name}{seed}", claims, {name: seeded(judge, seed)})
            yield CellResult(ExperimentCell(name, name, run, seed), run, run)


def frame_of(outcome):
    tables = {
        name: pd.read_parquet(f"{outcome.tested.location}/{name}")
        for name in ("claims", "variants", "predictions")
    }
    gold = tables["claims"].query("evidence_origin == 'gold' and made_from.isna()").claim_id
    rows = tables["predictions"].merge(tables["variants"], on=["claim_id", "variant_id"])
    rows = rows[rows.claim_id.isin(gold) & rows.label.notna() & (rows.attack != "round_trip")]
    refuses = (rows.label == "NOT_SUPPORTED") & rows.prediction.isin(["REFUTES", "NOT_ENOUGH_INFO"])
    return rows.assign(
        right=(rows.label == rows.prediction) | refuses, side=rows.label == "SUPPORTS"
    )


def recomputed(rows, measure):
    if measure == "balanced":
        rows = rows[rows.groupby("attack").side.transform("nunique") == 2]
        return rows.groupby(["attack", "side"]).right.mean().groupby("attack").mean().mean()
    return rows.groupby("attack").right.mean().mean() if measure == "macro" else rows.right.mean()


def test_figures_agree_with_the_tables(tmp_path):
    outcomes = list(outcomes_in(tmp_path, list(made_up_claims(140)), regular=hosted, mined=careful))
    gold, fetched = score_cells(outcomes, 0)
    assert (gold.part, fetched.part, gold.bases) == ("gold", "selected", ["sound", "all"])
    assert gold.notes[0].startswith("regular left ")
    frames = list(map(frame_of, outcomes))
    gaps = pd.concat(frame.variant_id[frame.prediction.isna()] for frame in frames)
    frames = [frame[~frame.variant_id.isin(gaps)] for frame in frames]
    for basis in gold.bases:
        own = [f[f.basis != "conventional"] if basis == "sound" else f for f in frames]
        for measure in ("macro", "micro", "balanced"):
            line, figures = (
                gold.score_measure(measure, basis),
                [recomputed(rows, measure) for rows in own],
            )
            by_seed = [*line.accuracy["regular"].by_seed, *line.accuracy["mined"].by_seed]
            assert by_seed == pytest.approx(figures)
            gain = (sum(figures[2:]) - sum(figures[:2])) / 2
            assert line.change["mined"].value == pytest.approx(gain)
    assert "hedge_keep" in gold.score_measure("macro", "sound").attacks
    assert "hedge_keep" not in gold.score_measure("balanced", "sound").attacks


def test_a_yes_or_no_judge_gains_nothing_on_one_that_tells_refusals_apart(tmp_path):
    def refusing_with(refusal):
        return lambda label, *_: {
            "prediction": label if label == "SUPPORTS" else refusal,
            "score": 0,
        }

    judges = {"regular": refusing_with("NOT_ENOUGH_INFO"), "yes-no": refusing_with("NOT_SUPPORTED")}
    (scores,) = score_cells(
        list(outcomes_in(tmp_path, list(made_up_claims(40, ["gold"])), **judges)), 0
    )
    line = scores.score_measure("micro", "sound")
    assert (line.accuracy["regular"].value, line.change["yes-no"].value) == (1, 0)


def test_a_base_that_gives_no_verdicts_takes_no_sentence_from_the_others(tmp_path):
    judges = {"base": lambda *_: {"prediction": None, "score": None}, "regular": careful}
    base, _, *trained = outcomes_in(tmp_path, list(made_up_claims(40, ["gold"])), **judges)
    (scores,) = score_cells([replace(base, trained=None), *trained], 0)
    assert (scores.score_measure("original", "sound").n, list(scores.correctness)) == (
        40,
        ["regular"],
    )
    assert scores.notes[0].endswith("unanswered, so it is left out.")
    with pytest.raises(AdversemError, match="No sentence was answered by every judge"):
        score_cells([base, *trained], 0)


def test_following_a_cue_gives_half_of_balanced_accuracy(tmp_path):
    def by_cue(label, attack, draws):
        return {"prediction": "SUPPORTS" if "keep" in attack else "REFUTES", "score": None}

    claims = [c for c in made_up_claims(200, ["gold"]) if c.label != "NOT_ENOUGH_INFO"]
    (scores,) = score_cells(list(outcomes_in(tmp_path, claims, regular=by_cue)), 0)
    assert scores.score_measure("balanced", "sound").accuracy["regular"].value == 0.5
    hedges = scores.score_measure("hedge_keep", "sound").accuracy
    assert hedges["regular"].value == 1 and hedges["claim-only"].value > 0.9


def test_another_datasets_training_claims_are_left_out_of_the_test(tmp_path):
    claims = list(made_up_claims(40, ["gold"]))
    (tested, _) = outcomes_in(tmp_path, claims, regular=careful)

    def scores_after_training_on(known):
        known = [replace(claim, split=Split.TRAIN, claim=claim.claim.upper()) for claim in known]
        source = made_up_run(tmp_path / f"source{len(known)}", known, {})
        cell = replace(tested.cell, data=source, test_data=tested.tested)
        return score_cells([replace(tested, cell=cell)], 0)[0]

    scores = scores_after_training_on(claims[:3])
    assert scores.score_measure("original", "sound").n == 36
    assert scores.notes == ["2 test families are left out, as training has their claims."]
    with pytest.raises(AdversemError, match="no labelled test claim that training lacks"):
        scores_after_training_on(claims)
