import json
import re
from pathlib import Path

import pandas as pd

from adversem_core import stages
from adversem_core.stages import RunFolder


def text_of(run, name):
    return Path(run.store.address(name)).read_text(encoding="utf-8")


def test_every_result_can_be_recomputed_from_the_tables(finished_run):
    claims, variants, predictions = (
        pd.read_parquet(finished_run.store.address(name))
        for name in ("claims", "variants", "predictions")
    )
    originals = (
        predictions[predictions.variant_id.isna()]
        .merge(claims)
        .assign(attack="original", basis="logical")
    )
    attacked = predictions.merge(variants.dropna(subset="label"), on=["variant_id", "claim_id"])
    rows = pd.concat([originals, attacked])
    expected = {
        (judge, attack, basis): (len(cell), (cell.prediction == cell.label).sum())
        for basis, part in (("all", rows), ("sound", rows[rows.basis != "conventional"]))
        for (judge, attack), cell in part.groupby(["judge", "attack"])
    }
    results = json.loads(text_of(finished_run, "report.json"))["results"]
    assert {
        (r["judge"], r["attack"], r["basis"]): (r["n"], r["correct"]) for r in results
    } == expected
    assert all(r["low"] <= r["accuracy"] == r["correct"] / r["n"] <= r["high"] for r in results)
    assert set(originals.split) == {"test"}
    assert set(originals.judge) == {"base", "regular", "adversarial"}
    assert ("base", "hedge_flip", "sound") not in expected


def test_the_report_discloses_what_inflates_a_judges_figures(
    tmp_path, write_rows, sample_rows, quick, tiny_model
):
    run = RunFolder.create(tmp_path / "run")
    settings = quick.model_copy(
        update={
            "generate": quick.generate.model_copy(update={"entailment_model": str(tiny_model)}),
            "evaluate": quick.evaluate.model_copy(update={"split": "all"}),
        }
    )
    stages.run_pipeline(run, settings, write_rows(sample_rows[:30]))
    markdown = text_of(run, "report.md")
    assert "base is, or is built on, the model that checked the variants" in markdown
    assert re.search(r"adversarial was trained on \d+ of the claims", markdown)
