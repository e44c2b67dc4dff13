"""A rerun pays only for what changed or failed, and ends with the tables of an undisturbed run."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from adversem_core import stages
from adversem_core.amr.backends import EmbeddedBackend
from adversem_core.errors import AdversemError
from adversem_core.judges.classifiers import ClassifierJudge
from adversem_core.stages import RunFolder
from adversem_core.stages.generation import generate_shard
from adversem_core.stages.preflight import check_new_run
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS


class Worker:
    """Does the real work, noting the claims that it was given."""

    def __init__(self, stop_at=None):
        self.claims, self._stop_at = [], stop_at

    def __call__(self, run, settings, jobs):
        if len(self.claims) == self._stop_at:
            raise KeyboardInterrupt
        generate_shard(run, settings, jobs)
        self.claims += [job.claim.claim for job in jobs]


@pytest.fixture
def ingested(tmp_path, write_rows, sample_rows, quick):
    def ingest(name="run", rows=sample_rows[:24]):
        run = RunFolder.create(tmp_path / name)
        stages.ingest(run, quick, write_rows(rows))
        return run

    return ingest


def changed(settings, section, **values):
    return settings.model_copy(
        update={section: getattr(settings, section).model_copy(update=values)}
    )


def stamps(run):
    files = (path for path in Path(run.location).rglob("*") if ".scratch" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files if path.is_file()}


def test_a_second_run_writes_nothing(finished_run, quick):
    before = stamps(finished_run)
    stages.run_pipeline(finished_run, quick.model_copy(update={"limit": 60}))
    assert stamps(finished_run) == before


def test_a_second_run_loads_no_model(finished_run, quick):
    script = """import sys
from adversem_core import stages
stages.run_pipeline(stages.RunFolder.open(sys.argv[1]), stages.Settings.model_validate_json(sys.argv[2]))
print(*{"torch", "spacy", "transformers", "sklearn"} & set(sys.modules), end="")"""
    settings = quick.model_copy(update={"limit": 60}).model_dump_json()
    command = [sys.executable, "-c", script, finished_run.location, settings]
    again = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (again.stdout, again.stderr.count("up to date")) == ("", 5)


def test_the_checks_read_a_dataset_only_if_it_has_changed(
    ingested, quick, write_rows, sample_rows, monkeypatch
):
    run = ingested()
    monkeypatch.setattr("adversem_core.ingest.documents.read_source", lambda *_: 1 / 0)
    check_new_run(run.location, quick, (), write_rows(sample_rows[:24]), None)
    with pytest.raises(ZeroDivisionError):
        check_new_run(run.location, quick, (), write_rows(sample_rows[:25]), None)


def test_an_interrupted_stage_resumes_to_the_same_table(ingested, quick):
    undisturbed, run, worker = ingested("undisturbed"), ingested(), Worker()
    stages.generate(undisturbed, quick)
    with pytest.raises(KeyboardInterrupt):
        stages.generate(run, quick, Worker(stop_at=16))
    assert not run.store.exists(VARIANTS.file)
    stages.generate(run, quick, worker)
    assert len(worker.claims) == 8
    assert list(run.read(VARIANTS)) == list(undisturbed.read(VARIANTS))


def test_an_edited_file_redoes_the_changed_rows_only(ingested, sample_rows, quick):
    run, worker = ingested(), Worker()
    stages.generate(run, quick)
    splits = {claim.claim: claim.split for claim in run.read(CLAIMS)}
    rows = [
        {**sample_rows[0], "claim": "Marie Curie was a chemist."},
        {**sample_rows[1], "id": "new"},
        *sample_rows[2:23],
    ]
    ingested(rows=rows)
    assert not run.store.exists(VARIANTS.file)
    stages.generate(run, quick, worker)
    assert worker.claims == ["Marie Curie was a chemist."]
    assert {variant.claim_id for variant in run.read(VARIANTS)} == {row["id"] for row in rows}
    assert all(splits.get(claim.claim, claim.split) == claim.split for claim in run.read(CLAIMS))


def test_a_failed_row_is_published_as_failed_and_tried_again(ingested, quick, monkeypatch):
    run, worker, parse = ingested(), Worker(), EmbeddedBackend.parse

    def choking(self, texts, clues):
        if "Mars has two moons." in texts:
            raise MemoryError
        return parse(self, texts, clues)

    with monkeypatch.context() as patch:
        patch.setattr(EmbeddedBackend, "parse", choking)
        assert stages.generate(run, quick).counts["failed"] == len(quick.generate.attacks)
    first = run.require_finished("generate")
    stages.evaluate(run, quick)
    assert stages.generate(run, quick, worker).counts["failed"] == 0
    assert worker.claims == ["Mars has two moons."]
    assert run.require_finished("generate").counts["kept"] > first.counts["kept"]
    assert "evaluate" not in run.manifest().stages


def test_one_more_judge_costs_only_itself(finished_run, quick, tiny_model, tmp_path, monkeypatch):
    other = Path(finished_run.store.address("models/regular"))
    shutil.copytree(other, tmp_path / "other")
    (tmp_path / "other" / "note.txt").write_text("another judge")
    asked, judge = set(), ClassifierJudge.judge
    monkeypatch.setattr(
        ClassifierJudge,
        "judge",
        lambda self, q: asked.add(self.files.folder.name) or judge(self, q),
    )
    stages.evaluate(finished_run, changed(quick, "evaluate", judges=(f"hf:{tmp_path / 'other'}",)))
    assert asked == {"other"}
    assert len({prediction.judge for prediction in finished_run.read(PREDICTIONS)}) == 4
    assert not finished_run.store.exists("report.html")


def test_new_variants_retrain_only_the_judge_that_learns_from_them(finished_run, quick):
    before, fewer = stamps(finished_run), changed(quick, "generate", attacks=("hedge_keep",))
    stages.generate(finished_run, fewer)
    record = stages.train(finished_run, fewer)
    after = stamps(finished_run)
    assert {p.parent.name for p in after if "models" in p.parts and after[p] != before[p]} == {
        "adversarial"
    }
    assert record.details["regular"]["steps"] == record.details["adversarial"]["steps"]


def test_a_limit_leaves_no_claim_unaccounted_for(ingested, quick):
    run = ingested()
    stages.generate(run, quick.model_copy(update={"limit": 4}))
    variants = list(run.read(VARIANTS))
    assert len(variants) == 24 * len(quick.generate.attacks)
    assert len({v.claim_id for v in variants if "limit" not in (v.reason or "")}) == 4


def test_a_stage_says_what_must_come_first(ingested, quick):
    with pytest.raises(AdversemError, match="Run it first: adversem generate"):
        stages.train(ingested(), quick)
