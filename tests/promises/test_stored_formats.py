"""What each release stored, opened by today's code. A change of format needs a migration, and
never a new archive in place of an old one."""

import json
import socket
import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from stored_formats import ARCHIVES, DATED, RUN, SERIES

from adversem_core import (
    AdversemError,
    Run,
    Variant,
    evaluate_judges,
    generate_variants,
    ingest_claims,
    load_settings,
    post_report,
    write_report,
)
from adversem_core.api import TABLES
from adversem_core.config.settings import LlmSettings
from adversem_core.experiments.folder import open_experiments_folder
from adversem_core.judges.verdicts import Verdict
from adversem_core.llm.ledger import Ledger
from adversem_core.records import Explanation, TextRoles
from adversem_core.review.reviews import import_sheet, read_current_reviews
from adversem_core.store import run as stored
from adversem_core.store.locations import open_store
from adversem_core.store.work import WorkCache

SHARDS = {"variants": Variant, "verdicts": Verdict, "roles": TextRoles, "explanations": Explanation}


@pytest.fixture(autouse=True, params=sorted(ARCHIVES.iterdir()), ids=lambda path: path.name)
def unpacked(request, tmp_path, monkeypatch):
    """Its servers are gone, so all their answers must come from the caches."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", Path("server.txt").read_text())
    monkeypatch.setenv("ADVERSEM_ALLOWED_NETWORKS", "127.0.0.1/32")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a cache was missed"))


def as_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def settings_for(run, **overrides):
    return load_settings(base=run.settings(), overrides=overrides)


def test_every_row_of_every_run_is_read_as_it_was_written():
    filled = set()
    for manifest in Path().rglob("manifest.json"):
        run = Run.open(manifest.parent)
        assert run.settings().generate.attacks[0] == "negation_addition"
        for name in TABLES.keys() & {path.name for path in manifest.parent.iterdir()}:
            written = pq.read_table(manifest.parent / name)
            assert run.table(name).select(written.column_names).to_pylist() == written.to_pylist()
            filled |= {name} if written.num_rows else set()
    assert len(filled) == 10


def test_every_saved_shard_is_work_that_is_done():
    shards = list(Path().glob("**/work/*/*.parquet"))
    for shard in shards:
        name, keys = shard.parent.name, pq.read_table(shard)["work_key"].to_pylist()
        cache = WorkCache(open_store(shard.parents[2]), name, SHARDS[name])
        assert cache.fetch(keys).keys() == set(keys) and all(map(cache.is_done, keys))
    assert {shard.parent.name for shard in shards} == SHARDS.keys()


def test_a_new_report_has_the_same_figures():
    run, written = Run.open(f"{SERIES}/latest"), as_json(f"{RUN}/report.json")
    Path(RUN, "report.json").unlink()
    write_report(run)
    for old, new in zip(written["results"], run.report()["results"], strict=True):
        assert {name: new[name] for name in old} == pytest.approx(old)
    history = as_json(f"{RUN}/history/index.json")["evaluations"]
    post_report(run)
    assert as_json(f"{RUN}/history/index.json")["evaluations"] == history


def test_the_judges_give_the_same_verdicts_and_nothing_is_paid_twice():
    run, written = Run.open(RUN), as_json(f"{RUN}/llm/ledger.json")
    before = {(p.judge, p.claim_id, p.variant_id): p for p in run.predictions()}
    for name in ("work", "predictions"):
        open_store(RUN).delete(name)
    others = ["exported/judge.yaml", f"champion:{SERIES}"]
    judges = {"judges": ["chat.yaml", *others], "explain": 0}
    evaluate_judges(run, settings=settings_for(run, evaluate=judges, llm={"delivery": "replay"}))

    after, own = list(run.predictions()), {judge for judge, _, _ in before}
    assert own == {"base", "regular", "adversarial", "chat"}
    assert len(after) == len(before) * 6 // 4
    for new in after:
        old = before[new.judge if new.judge in own else "adversarial", new.claim_id, new.variant_id]
        assert old.prediction and new.prediction == old.prediction
        assert new.score == pytest.approx(old.score, abs=0.02)
    (account,) = Ledger(open_store(RUN), LlmSettings()).state.accounts
    assert account.replies == written["accounts"][0]["replies"] and account.cost > 0


def test_replies_in_the_user_wide_cache_still_serve_the_run_that_paid_for_them(monkeypatch):
    monkeypatch.setattr("adversem_core.llm.cache.user_cache_path", lambda _: Path("caches"))
    run = Run.open(RUN)
    for name in ("work", "predictions"):
        open_store(RUN).delete(name)
    replay = {"cache": None, "delivery": "replay"}
    evaluate_judges(run, settings=settings_for(run, llm=replay, train={"enabled": False}))
    assert {(p.judge, p.prediction is None) for p in run.predictions()} == {("chat", False)}


def test_a_cap_in_the_manifest_still_holds():
    manifest = as_json(f"{RUN}/manifest.json")
    manifest["settings"]["llm"]["max_cost"] = 5
    Path(RUN, "manifest.json").write_text(json.dumps(manifest))
    assert Ledger(open_store(RUN), LlmSettings()).cap == Run.open(RUN).settings().llm.max_cost == 5


def test_the_run_goes_on_with_its_splits_pages_and_reviews():
    run = Run.open(RUN)
    splits = {claim.claim_id: claim.split for claim in run.claims()}
    reviewed = read_current_reviews(stored.RunFolder.open(RUN))
    assert import_sheet(stored.RunFolder.open(RUN), Path("sheet.csv"), "b", "model")[0] == len(
        reviewed
    )

    changes = {"seed": 7, "generate": {"attacks": ["hedge_keep"]}}
    settings = load_settings("settings.yaml", overrides=changes)
    ingest_claims(run, "claims.jsonl", settings=settings)
    assert {claim.claim_id: claim.split for claim in run.claims()} == splits
    assert "May 1932" in next(c for c in run.claims() if c.claim_id == "linked").evidence[0]
    generate_variants(run, settings=settings)
    assert {variant.claim_id for variant in run.variants()} == splits.keys()


def test_a_frozen_set_takes_the_offline_answers_that_it_asked_for():
    run = Run.open("frozen")
    judges = {"judges": ["offline.yaml"], "ask_twice": 0, "first_check": False}
    offline = {"delivery": "offline", "offline_folder": "offline"}
    evaluate_judges(run, settings=settings_for(run, evaluate=judges, llm=offline))
    verdicts = [each.prediction for each in run.predictions()]
    assert all(verdicts) and len(verdicts) == len([*run.claims(), *run.variants()])
    with pytest.raises(AdversemError, match=r"frozen test set sample 1\.0"):
        generate_variants(run)


def wait_for_the_batch():
    run = Run.open("waiting")
    batched = settings_for(run, evaluate={"judges": ["batched.yaml"]}, llm={"delivery": "batch"})
    evaluate_judges(run, settings=batched)


def test_a_batch_that_is_still_out_is_remembered(server):
    with pytest.raises(AdversemError, match=f"has a batch at {Path('server.txt').read_text()}"):
        wait_for_the_batch()


def test_a_folder_of_experiments_opens():
    assert open_experiments_folder("lab").exists("comparison/report.json")


def evaluate_again():
    evaluate_judges(run := Run.open(RUN), settings=settings_for(run, llm={"delivery": "replay"}))


@pytest.mark.parametrize(
    ("file", "use"),
    [
        (f"{RUN}/manifest.json", lambda: Run.open(RUN)),
        (f"{RUN}/llm/ledger.json", evaluate_again),
        (f"{RUN}/llm/asking.json", evaluate_again),
        (f"{RUN}/models/regular/training.json", evaluate_again),
        (f"{RUN}/history/index.json", lambda: post_report(Run.open(RUN))),
        (f"{SERIES}/latest.json", lambda: Run.open(f"{SERIES}/latest")),
        ("waiting/llm/batches/*.json", wait_for_the_batch),
        ("lab/experiments.json", lambda: open_experiments_folder("lab")),
        ("chat.yaml", evaluate_again),
    ],
    ids=lambda value: value.replace(DATED, "") if isinstance(value, str) else "",
)
def test_a_later_format_is_refused_whatever_its_shape(file, use):
    (path,) = Path().glob(file)
    assert "version" in path.read_text()
    name = "format_version" if "format_version" in path.read_text() else "version"
    path.write_text(later := json.dumps({name: 2, "mix": 0, "accounts": 0, "evaluations": 0}))
    with pytest.raises(AdversemError, match=r"has format version 2.*Upgrade"):
        use()
    assert path.read_text() == later
