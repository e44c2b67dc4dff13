"""What a stage must leave alone in a run folder, and what it must hold out."""

import json
import shutil
from pathlib import Path

import pytest
from made_up_run import made_up_claims, made_up_run

from adversem_core.config.loading import load_settings
from adversem_core.errors import AdversemError
from adversem_core.stages import RunFolder, Settings, evaluate, ingest, report, run_pipeline
from adversem_core.store.run import CLAIMS, EXPORTS, load_carried_settings, save_carried_settings


@pytest.mark.parametrize("is_on_s3", [False, True])
def test_only_the_reports_own_files_leave_tables(tmp_path, request, is_on_s3):
    location = f"{request.getfixturevalue('bucket')}/run" if is_on_s3 else tmp_path / "run"
    run = made_up_run(location, made_up_claims(42))
    report(run, Settings())
    ours = run.store.list_folder("tables")
    assert len(ours) > 50 and all(map(EXPORTS.fullmatch, ours))

    theirs = ["tables/drafts", "tables/results-mine.csv", "tables/summary.csv"]
    for name in ("tables/drafts/paper.tex", *theirs[1:]):
        run.store.write(name, b"mine")
    report(run, Settings(report={"slice_by": []}))
    assert "tables/slices.csv" in ours and not run.store.exists("tables/slices.csv")
    with run.replace_outputs("generate"):
        assert run.store.list_folder("tables") == theirs
    assert run.store.read("tables/drafts/paper.tex") == b"mine"


@pytest.mark.parametrize(
    ("later", "name", "is_related"),
    [
        (slice(0, 60), "grown.jsonl", True),
        (slice(0, 4), "cut.jsonl", True),
        (slice(10, 40), "moved-on.jsonl", True),
        (slice(18, 40), "mostly-other.jsonl", False),
        (slice(20, 40), "claims.jsonl", False),
    ],
)
def test_a_dataset_may_grow_shrink_and_move(
    tmp_path, sample_rows, write_rows, later, name, is_related
):
    run = RunFolder.create(tmp_path / "run")
    ingest(run, Settings(), write_rows(sample_rows[:20]))
    if is_related:
        ingest(run, Settings(), write_rows(sample_rows[later], name))
        assert len(list(run.read(CLAIMS))) == len(sample_rows[later])
    else:
        with pytest.raises(AdversemError, match=r"holds 20 claims from claims\.jsonl"):
            ingest(run, Settings(), write_rows(sample_rows[later], name))


def test_another_models_log_is_unrelated_though_named_alike(tmp_path, sample_rows, write_rows):
    run, rows = RunFolder.create(tmp_path / "run"), sample_rows[:20]
    ingest(run, Settings(), write_rows(rows))
    (tmp_path / "other").mkdir()
    reworded = [{**row, "claim": f"Indeed, {row['claim']}"} for row in rows]
    with pytest.raises(AdversemError, match="has only 0 of them"):
        ingest(run, Settings(), write_rows(reworded, "other/claims.jsonl"))


def test_ingest_leaves_a_users_folder_of_sources(tmp_path, sample_rows, write_rows):
    run = RunFolder.create(tmp_path / "run")
    run.store.write("sources/mine.txt", b"mine")
    ingest(run, Settings(), write_rows(sample_rows[:20]))
    assert run.store.read("sources/mine.txt") == b"mine"


def test_a_file_may_be_reworded_or_read_anew(tmp_path, sample_rows, write_rows):
    run = RunFolder.create(tmp_path / "run")
    rows = [{**row, "other": f"Text {n}."} for n, row in enumerate(sample_rows[:20])]
    ingest(run, Settings(), write_rows(rows))
    reworded = write_rows([{**row, "claim": f"Indeed, {row['claim']}"} for row in rows])
    ingest(run, Settings(), reworded)
    ingest(run, Settings(ingest={"columns": {"claim": "other"}}), reworded)
    assert next(run.read(CLAIMS)).claim == "Text 0."


def test_a_judge_that_learnt_these_claims_elsewhere_is_tested_on_the_test_split(
    finished_run, quick, tmp_path
):
    model = shutil.copytree(Path(finished_run.location, "models/adversarial"), tmp_path / "mine")
    judging = {"judges": [f"hf:{model}"], "first_check": False, "explain": 0}
    settings = load_settings(base=quick, overrides={"limit": 60, "evaluate": judging})
    run = RunFolder.create(tmp_path / "audit")
    run_pipeline(run, settings)
    (judge,) = run.report()["judges"].values()
    assert (run.report()["split"], judge["claims_seen_in_training"]) == ("test", 0)

    (model / "training.json").unlink()
    assert evaluate(run, settings).details["split"] == "all"


def test_a_link_that_release_0_1_0_stored_by_default_is_not_asked_for(tmp_path):
    run = RunFolder.create(tmp_path / "run")
    manifest = json.loads(run.store.read("manifest.json"))
    stored = {**manifest, "settings": {"post": {"link_days": 7.0, "examples": 2}}}
    run.store.write("manifest.json", json.dumps(stored).encode())
    assert load_carried_settings(run)["post"] == {"examples": 2}
    save_carried_settings(run, Settings(post={"link_days": 7}))
    assert load_carried_settings(run)["post"] == {"examples": 2, "link_days": 7}
