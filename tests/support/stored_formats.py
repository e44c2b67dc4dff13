"""Writes each stored format as this release does, into tests/promises/stored/VERSION.tar.xz.

Run it once for each release:  python tests/support/stored_formats.py

The claims are the bundled sample's, the base model is random, and the servers are scripted.
"""

import csv
import json
import os
import re
import sys
import tarfile
import tempfile
import tomllib
from contextlib import chdir, closing, suppress
from pathlib import Path

import pyarrow.parquet as pq
from scripted_server import ScriptedServer, error, question_in
from web_site import WebSite

from adversem_core import AdversemError, Paused, load_settings, stages
from adversem_core.experiments.comparison import plan_comparison
from adversem_core.experiments.runner import ExperimentRunner
from adversem_core.export import export_judge
from adversem_core.ingest.dataset import SAMPLE
from adversem_core.review.freezing import freeze_reviewed
from adversem_core.review.items import sample_items
from adversem_core.review.reviews import import_sheet
from adversem_core.review.sheets import write_sheet
from adversem_core.store.run import RunFolder
from adversem_core.store.series import Series

ROOT = Path(__file__).parents[2]
ARCHIVES = ROOT / "tests" / "promises" / "stored"
SERIES, DATED = "sample.embedded.tiny", "2027-01-04T060000Z-0f3c9a"
RUN = f"{SERIES}/{DATED}"

_CREDIT = ("The bundled sample", "Apache-2.0")
_SETTINGS = """
ingest: {scrape: true}
scrape: {cache: caches/pages}
generate:
  attacks: [negation_addition, hedge_flip, evidence_shuffle]
  entailment_model: null
  cache: caches/variants
train: {base_model: base, steps: 2, batch_size: 4, learning_rate: 0.05}
evaluate: {judges: [chat.yaml], first_check: false, ask_twice: 2, explain: 1}
llm:
  cache: caches/llm
  poll_seconds: 0.01
  prices: {chat: {input: 1, output: 4}}
"""
_JUDGE = """
version: 1
judge: llm:{model}
messages:
  - {{role: user, content: "{{evidence}}\\nDoes it follow? {{claim}}"}}
"""


def write_everything(server, site):
    server.script = lambda body, _: "no" if " not " in question_in(body) else "yes"
    _write_inputs(site)
    settings, run = load_settings("settings.yaml"), RunFolder.create(RUN)
    stages.run_pipeline(run, _changed(settings, evaluate={"afresh": True}), "claims.jsonl")
    stages.label_roles(run, settings)
    _review(run)
    freeze_reviewed(run, "frozen", "sample", "1.0", *_CREDIT)
    export_judge(run, settings, "exported", source=_CREDIT[0], licence=_CREDIT[1])
    Series(SERIES).move_latest(DATED)
    Series(SERIES).promote_champion(DATED, Path(RUN, "models", "adversarial"))
    with ExperimentRunner.open(
        "lab", _changed(settings, evaluate={"judges": []}), seeds=1
    ) as runner:
        runner.run_experiments(plan_comparison(runner, [run], ["regular"]))
    _leave_batches(server, settings)
    Path("server.txt").write_text(server.url)


def _changed(settings, **overrides):
    return load_settings(base=settings, overrides=overrides)


def _write_inputs(site):
    rows = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()[:24]]
    for place, row in enumerate(rows):  # neighbours share their evidence
        row["split"] = ("test", "train", "test", "train", "test", "dev")[place // 2 % 6]
    linked = {"id": "linked", "claim": "The bridge opened in 1932.", "label": "SUPPORTS"}
    rows += [{**linked, "evidence": [site.serve("/bridge")]}, {**rows[0], "id": "x", "label": "?"}]
    Path("claims.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("settings.yaml").write_text(_SETTINGS)
    for model in ("chat", "offline", "batched"):
        Path(f"{model}.yaml").write_text(_JUDGE.format(model=model))
    _write_base_model(" ".join(row["claim"] for row in rows))


def _write_base_model(text):
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    known = dict.fromkeys(re.findall(r"\w+", f"{text} not".lower()))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *known]
    BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained("base")
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.5,
        id2label=dict(enumerate(["entailment", "neutral", "contradiction"])),
    )
    torch.manual_seed(0)
    BertForSequenceClassification(config).save_pretrained("base")


def _review(run):
    sheet = Path("sheet.csv")
    write_sheet(sheet, sample_items(run, per_attack=4, seed=0), hide_labels=False)
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        rows = [{**row, "your_label": row["proposed_label"]} for row in csv.DictReader(stream)]
    with sheet.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    import_sheet(run, sheet, "a script that copies the proposed label", "model")


def _leave_batches(server, settings):
    """Leave answered offline requests in the frozen set, and a batch that is still pending."""
    frozen = RunFolder.open("frozen")
    offline = {"delivery": "offline", "offline_folder": "offline"}
    alone = {"judges": ["offline.yaml"], "ask_twice": 0}
    with suppress(Paused):
        stages.evaluate(frozen, _changed(settings, evaluate=alone, llm=offline))
    requests = next(Path("offline").glob("*.jsonl")).read_text().splitlines()
    results = (server.result_line(json.loads(line)) for line in requests)
    Path("offline/results.jsonl").write_text("".join(json.dumps(r) + "\n" for r in results))

    waiting = freeze_reviewed(RunFolder.open(RUN), "waiting", "sample", "1.1", *_CREDIT)
    answer = server.route
    server.route = lambda method, path, *rest: (
        error(401) if "/batches/" in path else answer(method, path, *rest)
    )
    alone["judges"] = ["batched.yaml"]
    with suppress(AdversemError):
        stages.evaluate(waiting, _changed(settings, evaluate=alone, llm={"delivery": "batch"}))


def make_portable(folder):
    """Make paths relative to the archive's root, so that no local path remains."""
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_symlink() or (path.is_file() and ".scratch" in path.parts):
            path.unlink()
        elif path.is_file():
            if path.suffix in (".json", ".md", ".html", ".yaml", ".csv", ".tex"):
                path.write_bytes(path.read_bytes().replace(f"{folder}/".encode(), b""))
            rows = pq.read_table(path).to_pylist() if path.suffix == ".parquet" else ""
            content = path.read_bytes() + str(rows).encode()
            for place in (folder, ROOT, Path.home(), Path(sys.prefix)):
                if f"{place}/".encode() in content:
                    sys.exit(f"{path} holds the path {place}")


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    if (archive := ARCHIVES / f"{version}.tar.xz").exists():
        sys.exit(f"{archive} exists. What a release stored is never made again.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        closing(ScriptedServer()) as server,
        closing(WebSite()) as site,
    ):
        os.environ.update(
            OPENAI_BASE_URL=server.url,
            OPENAI_API_KEY="dummy",
            ADVERSEM_ALLOWED_NETWORKS="127.0.0.1/32",
            ADVERSEM_SLACK_URL="",
            ADVERSEM_WEBHOOK_URL="",
        )
        write_everything(server, site)
        make_portable(Path.cwd())
        ARCHIVES.mkdir(exist_ok=True)
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(".", filter=_anonymous)
    print(f"Wrote {archive}: {archive.stat().st_size:,} bytes")
