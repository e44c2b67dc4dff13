"""Dated runs: `latest`, the champion and its gate, shared splits, notices and pruning."""

import json
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path

import pytest
from judged_runs import Webhook, reported_run, right, wrong_on

from adversem_cli.main import main
from adversem_core import stages
from adversem_core.config.settings import PostSettings
from adversem_core.errors import AdversemError
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.service.notices import RunNotice, send_notice
from adversem_core.service.pruning import prune
from adversem_core.service.regeneration import Regeneration, try_to_promote
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, REVIEWS, RunFolder
from adversem_core.store.series import Series, make_run_name

AUDIT, TRAINING = "sample.embedded.ours", "sample.embedded.hardened"
DAYS = [make_run_name(datetime(2020, 1, day, tzinfo=UTC), "abcdef") for day in range(1, 12)]
HOLDER = """
import sys
from adversem_core.store.locations import open_store
with open_store(sys.argv[1]).lease():
    print(flush=True)
    input()
"""


@pytest.fixture(params=["disk", "s3"])
def series(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    root = str(tmp_path) if request.param == "disk" else request.getfixturevalue("bucket")
    monkeypatch.setenv("ADVERSEM_ROOT", root)
    return Series(f"{root}/{TRAINING}")


def finished(series, name):
    run = RunFolder.create(series.store.address(name))
    run.store.write("report.json", b"{}")
    return run


def crown(series, name, tmp_path):
    (judge := tmp_path / "judge").mkdir(exist_ok=True)
    (judge / "weights").write_text(name)
    series.promote_champion(name, judge)


def test_latest_names_a_run_and_never_moves_back(series):
    with pytest.raises(AdversemError, match="no run"):
        RunFolder.open(series.store.address("latest"))
    for name in (DAYS[0], DAYS[2], DAYS[1]):
        finished(series, name)
        series.move_latest(name)
    assert RunFolder.open(series.store.address("latest/")).location == series.store.address(DAYS[2])
    series.store.write("latest.json", b'{"run": "../elsewhere"}')
    with pytest.raises(AdversemError, match=r"latest\.json is damaged"):
        series.read_pointer("latest")


def test_champion_is_a_judge_spec(series, tmp_path):
    with pytest.raises(AdversemError, match="There is no champion"):
        JudgeFile.from_spec("champion")
    for name in DAYS[:2]:
        finished(series, name)
        crown(series, name, tmp_path)
    for spec in ("champion", f"champion:{TRAINING}", f"champion:{series.store.location}"):
        file = JudgeFile.from_spec(spec)
        assert (file.judge_class.kind, Path(file.target, "weights").read_text()) == ("hf", DAYS[1])
    assert file.title == f"champion:{TRAINING}"
    crown(Series(f"{series.store.location}-2"), DAYS[0], tmp_path)
    with pytest.raises(AdversemError, match="several champions"):
        JudgeFile.from_spec("champion")


def test_the_champion_under_the_usual_root_is_evaluated(finished_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADVERSEM_ROOT", raising=False)
    Series(f"runs/{TRAINING}").promote_champion(
        DAYS[0], finished_run.store.fetch_folder("models/adversarial")
    )
    stored = finished_run.manifest().settings
    settings = stages.Settings.model_validate(stored | {"evaluate": {"judges": ["champion"]}})
    keys = stages.evaluate(finished_run, settings).inputs
    assert keys["champion"] == keys["adversarial"] != keys["regular"]


def trained(series, name, judge, champion=None, split="test"):
    judges = {"adversarial": judge} | ({f"champion:{TRAINING}": champion} if champion else {})
    run = reported_run(series.store.address(name), judges, range(40))
    evaluated = run.require_finished("evaluate")
    details = {**evaluated.details, "split": split}
    run.record("evaluate", evaluated.model_copy(update={"details": details}), stages.Settings())
    run.record("train", StageRecord(key=name), stages.Settings())
    run.store.write("models/adversarial/weights", name.encode())
    return run


def test_only_a_judge_that_passes_the_gate_becomes_the_champion(tmp_path):
    series, floor = Series(str(tmp_path / TRAINING)), Fraction(3, 4)
    good, fair, poor = (wrong_on("focus_shift", range(count)) for count in (2, 3, 21))
    lopsided, weak = wrong_on("negation_addition", range(12)), wrong_on("focus_shift", range(14))
    for name, judges, is_usual, finding, champion in [
        (DAYS[0], (poor,), True, "falls short of the floor of 75%", None),
        (DAYS[1], (right,), False, "parameters changed the test", None),
        (DAYS[2], (right, None, "all"), True, "not tested on the test split", None),
        (DAYS[3], (good,), True, "is the new champion", DAYS[3]),
        (
            DAYS[4],
            (fair, good),
            True,
            "96.2% of the sound variants, and the champion on 97.5%",
            DAYS[3],
        ),
        (DAYS[5], (lopsided, weak), True, "worse than the champion on: negation_addition", DAYS[3]),
        (DAYS[6], (right, good), True, "is the new champion", DAYS[6]),
    ]:
        run = trained(series, name, *judges)
        assert finding in try_to_promote(series, run, floor, is_usual).finding
        assert series.read_pointer("champion") == champion
    run.store.write("models/adversarial/weights", b"trained again")
    assert (tmp_path / TRAINING / "champion" / "weights").read_text() == DAYS[6]


def test_a_dated_run_takes_its_settings_from_those_before_it(worker_with, tmp_path):
    judges = {"best": "champion", "ours": "python:ours:judge", "hardened": {"train": "org/base"}}
    worker = worker_with(judges=judges, settings={"limit": 30})

    def plan(pairing=TRAINING, name=DAYS[1], form=None, **options):
        return Regeneration.plan(worker, pairing, name, form or {}, **options)

    first = plan()
    assert (first.settings.post.since, first.settings.evaluate.judges) == (None, ())
    first.series.move_latest(DAYS[0])
    crown(first.series, DAYS[0], tmp_path)
    second = plan().settings
    assert second.post.since == first.series.store.address(DAYS[0])
    assert (second.evaluate.afresh, second.evaluate.judges) == (True, (f"champion:{TRAINING}",))
    assert plan(AUDIT).settings.generate.cache == second.generate.cache
    best = plan("sample.embedded.best").settings.evaluate
    assert (best.judges, best.split) == (second.evaluate.judges, "test")

    draws = [plan(name=DAYS[day], fresh_wordings=True).settings.generate.draw for day in (1, 1, 2)]
    assert second.generate.draw == 0 != draws[0] == draws[1] != draws[2]
    assert plan(form={"limit": 30, "train.steps": 5}, judges=["ours"]).is_usual_test
    for form in (
        {"limit": 3},
        {"seed": 1},
        {"generate.attacks": ["figurative"]},
        {"evaluate.threshold": 0},
    ):
        assert not plan(form=form).is_usual_test


def test_all_pairings_of_a_dataset_keep_its_splits_as_it_grows(
    worker_with, write_rows, sample_rows, tmp_path
):
    (tmp_path / "ours.py").write_text("def judge(claims, evidence): return [1.0] * len(claims)")
    rows = [{k: v for k, v in row.items() if k != "split"} for row in sample_rows]
    judges = dict.fromkeys(["a", "b"], "python:ours:judge")
    settings = {"generate": {"entailment_model": None}, "evaluate": {"first_check": False}}
    worker, splits = (
        worker_with(datasets={"d": "claims.jsonl"}, judges=judges, settings=settings),
        [],
    )
    for judge, size, seed in (("a", 30, 0), ("b", 90, 1), ("a", 90, 2)):
        write_rows(rows[:size])
        plan = Regeneration.plan(worker, f"d.embedded.{judge}", DAYS[seed], {"seed": seed})
        run = plan.start()
        stages.ingest(run, plan.settings, plan.dataset.source)
        splits.append({(claim.claim, claim.split) for claim in run.read(CLAIMS)})
    assert splits[0] < splits[1] == splits[2]


def test_a_notice_keeps_secrets_and_markup_out(monkeypatch):
    with Webhook() as channel, Webhook() as hook:
        monkeypatch.setenv("ADVERSEM_SLACK_URL", channel.url)
        monkeypatch.setenv("ADVERSEM_WEBHOOK_URL", hook.url)
        monkeypatch.setenv("SOME_API_KEY", "a-long-secret")
        text = f"<!channel> a-long-secret {channel.url} " + "x" * 9000
        notice = RunNotice("adversem.failure", "a run", "http://ui.invalid/1", "Failed", text)
        hook.replies = [(404, {})]
        (fault,) = send_notice(notice, PostSettings(), None)
    assert "The webhook post failed" in fault
    assert channel.posts[0]["text"].startswith(
        "a run: Failed. &lt;!channel&gt; [secret] [secret] x"
    )
    assert "|Open the run>" in json.dumps(channel.posts)
    assert len(hook.posts[0]["text"]) <= 1000
    assert Webhook.TOKEN not in json.dumps([channel.posts, hook.posts, fault])


def test_pruning_spares_all_that_is_needed_or_cannot_be_made_again(series, tmp_path):
    runs = [finished(series, name) for name in DAYS[:10]]
    crown(series, DAYS[0], tmp_path)
    crown(series, DAYS[1], tmp_path)
    for frozen in (runs[2], RunFolder.create(runs[3].store.address("sets/v1.0"))):
        manifest = json.loads(frozen.store.read("manifest.json"))
        manifest["frozen"] = {"name": "gold", "version": "1", "tables": {}}
        frozen.store.write("manifest.json", json.dumps(manifest).encode())
    runs[4].write(REVIEWS, [])
    runs[7].store.delete("report.json")
    series.move_latest(DAYS[8])
    series.store.write("notes/mine.txt", b"not ours")
    expected = [
        None,
        "champion",
        "frozen set",
        "frozen set",
        "holds reviews",
        None,
        "among the last 2",
        None,
        "latest",
        "newer than latest",
    ]

    assert list(prune(series, 2, is_dry=True).values()) == expected
    assert None not in prune(series, 0, timedelta(days=36_500)).values()
    assert series.list_runs() == DAYS[:10]
    command = [sys.executable, "-c", HOLDER, runs[5].location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert prune(series, 2)[DAYS[5]] == "in use"
        holder.communicate(b"\n")
    assert series.list_runs() == [DAYS[day] for day in (1, 2, 3, 4, 5, 6, 8, 9)]
    assert series.store.list_folder("champions") == [f"champions/{DAYS[1]}"]
    assert series.store.read("notes/mine.txt") == b"not ours"


def test_pruning_spares_a_run_that_holds_a_file_of_the_users(series, finished_run):
    theirs = ["sheet.xlsx", "my-judge/config.json", "tables/mine.csv", "claims/checked.csv"]
    files = [path for path in Path(finished_run.location).rglob("*") if path.is_file()]
    for day, name in zip(DAYS, [*theirs, ".DS_Store"], strict=False):
        run = finished(series, day)
        for path in files if name == ".DS_Store" else ():
            if not (ours := path.relative_to(finished_run.location).as_posix()).startswith("."):
                run.store.write(ours, path.read_bytes())
        run.store.write(name, b"a day's work")
    assert run.store.list_folder("tables") and run.store.list_folder("models")
    finished(series, DAYS[5])
    series.move_latest(DAYS[5])
    assert prune(series, 0)[DAYS[0]] == "holds sheet.xlsx, which is not ours"
    assert series.list_runs() == [*DAYS[:4], DAYS[5]]


def test_the_prune_command(tmp_path, capsys):
    series = Series(str(tmp_path / AUDIT))
    for name in DAYS[:3]:
        finished(series, name)
        series.move_latest(name)
    assert main(["prune", str(tmp_path), "--keep", "1", "--dry-run"]) == 0
    assert "Runs that would be deleted: 2." in capsys.readouterr().out
    assert series.list_runs() == DAYS[:3]
    assert main(["prune", series.store.location, "--keep", "0"]) == 0
    assert series.list_runs() == [DAYS[2]]
    shutil.rmtree(series.store.location)
    assert main(["prune", str(tmp_path), "--keep", "1"]) == 2


def test_each_weeks_new_log_is_audited_and_the_post_says_what_changed(
    worker_with, write_rows, monkeypatch
):
    log = (Path(__file__).parents[2] / "examples/log.jsonl").read_text().splitlines()
    rows = list(map(json.loads, log))
    invented = " Zebras juggle forty purple anvils beneath Saturn while dentists yodel loudly." * 9
    worse = [row | {"answer": row["answer"] + invented} for row in rows[45:]]
    copied = [row | {"answer": row["contexts"][0]} for row in rows[:45]]
    settings = {"generate": {"entailment_model": None, "attacks": ["statement_addition"]}}
    judges = {"words": "overlap:count"}
    worker = worker_with(datasets={"d": "week.jsonl"}, judges=judges, settings=settings)
    with Webhook() as channel:
        monkeypatch.setenv("ADVERSEM_SLACK_URL", channel.url)
        for day, week in zip(DAYS, (copied, worse), strict=False):
            write_rows(week, "week.jsonl")
            plan = Regeneration.plan(worker, "d.embedded.words", day, {})
            stages.run_pipeline(run := plan.start(), plan.settings, plan.dataset.source)
            plan.finish(run)
    first, second = (post["text"] for post in channel.posts)
    assert re.search(r"It is right on .* sound variants\. It is weakest on statement_add", first)
    assert re.search(r"It flags 100.0% .* of 45 rows, against 0.0% .* a clear rise", second)
    assert f"{DAYS[0]}. It has other rows" in second
