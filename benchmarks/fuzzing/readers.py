"""Fuzz every reader of a user's file, with odd values in sound files and with spoilt bytes.

A reader may return, or raise an AdversemError that names the file. If a dataset is read, each row
that is still in it must be among the claims, with its label, or be set aside.

    python benchmarks/fuzzing/readers.py --seconds 180 --seed 1
"""

import io
import json
import tempfile
from contextlib import redirect_stderr, suppress
from functools import cache, partial
from pathlib import Path

import yaml
from campaign import fuzz, spoilt, with_one_part
from good_files import CONTAINERS, DATASETS, ROWS, STORE, WIKI, json_lines

from adversem_core import AdversemError, Paused, Settings, load_settings
from adversem_core.analysis.fever_score import compute_fever_score
from adversem_core.config.settings import LlmSettings
from adversem_core.ingest.pipeline import read_claims
from adversem_core.ingest.submissions import read_submission
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.predictions_file import PredictionsFileJudge
from adversem_core.judges.verdicts import Question
from adversem_core.llm.calls import Call, CallFailed, Message, Waiting
from adversem_core.llm.engine import open_engine
from adversem_core.records import Claim, SetAside, to_table
from adversem_core.review.sheets import read_sheet
from adversem_core.service.service_file import Service

_scratch = tempfile.TemporaryDirectory()
FOLDER = Path(_scratch.name)
#: With no checksum and no index, so that a row can be cut out and leave no trace.
_PLAIN = ("jsonl", "json", "csv", "tsv", "tar", "jsonl.zst")

_CONFIG = Settings(ingest={"labels": {"ok": "SUPPORTS"}}).model_dump(mode="json")
_CONFIG["llm"] |= {"prices": {"m": {"input": 1, "output": 2}}, "parameters": {"top_p": 1}}
_CONFIG["preset"] = "cpu"
_JUDGE = {
    "judge": "llm:m",
    "messages": [{"role": "user", "content": "{claim} {evidence}"}],
    "examples": [{"claim": "A.", "evidence": ["B."], "reply": "5"}],
    "pattern": r"(\d)",
    "scale": [1, 5],
    "threshold": 3,
    "labels": {"ok": "SUPPORTS"},
    "parameters": {"temperature": 0},
    "version": 1,
}
_SERVICE = {
    "datasets": {"a": {"source": "a.csv", "settings": {"preset": "cpu", "limit": 5}}},
    "generators": {"b": {"backend": "llm", "model": "m"}},
    "judges": {"c": "hf:m", "d": {"train": "m", "schedule": "never"}},
    "gate": "80%",
    "allow": {"settings": ["llm.model"]},
    "limits": {"hours": 2},
}
_TOML = b'seed = 1\npreset = "cpu"\n[train]\nsteps = 7\n[llm.prices.m]\ninput = 1.5\noutput = 2\n'
_SUBMITTED = [
    {"id": f"r{n}", "predicted_label": "SUPPORTS", "predicted_evidence": [[f"Mill_{n}", 0]]}
    for n in range(ROWS)
]
_SHEET = [{"item": f"a{n}", "sentence": "It is.", "your_label": "SUPPORTS"} for n in range(ROWS)]
_ANSWERS = [{"claim_id": f"r{n}", "prediction": "SUPPORTS", "score": 0.9} for n in range(ROWS)]


def written(name, content):
    (path := FOLDER / name).parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def outcome(path, read, note=""):
    try:
        with redirect_stderr(io.StringIO()):
            read(path)
    except AdversemError as error:
        assert path.name in str(error), f"the file is not named; {error}"
        return "refused"
    except BaseException as error:
        error.add_note(f"[{path.name} {note}]")
        raise
    return "read"


def changed(name, document, write, read, value, text, random):
    """Half the cases have an odd value, and half have spoilt bytes."""
    content = spoilt(write(document), random)
    with suppress(Exception):  # the container cannot hold the value
        if random.random() < 0.5:
            content = write(with_one_part(document, value, random))
    return outcome(written(name, content), read, f"{value!r:.80}")


def rows_in(shape, path, **ingest):
    wiki = written("wiki.jsonl", json_lines(WIKI)) if shape == "fever" else None
    reading = read_claims(Settings(ingest=ingest), path, wiki)
    to_table(Claim, reading.assigned.claims), to_table(SetAside, reading.set_aside)
    return reading.assigned.claims, reading.set_aside, reading.dataset.warnings


def require_all(shape, untouched, path):
    claims, set_aside, warnings = rows_in(shape, path)
    if any("passed over" in warning for warning in warnings):
        return
    assert len(claims) + len(set_aside) >= len(untouched), (
        f"a row is lost in {path.suffixes}; {shape}"
    )
    labels = {row["claim"]: n % 2 == 0 for n, row in enumerate(DATASETS[shape]) if row in untouched}
    for claim in claims:
        if claim.label and claim.claim in labels:
            assert (claim.label == "SUPPORTS") == labels[claim.claim], f"a label is wrong; {claim}"


@cache
def sound(shape, ending):
    return CONTAINERS[ending](DATASETS[shape])


def odd_value(value, text, random):
    shape, ending = random.choice(list(DATASETS)), random.choice(list(CONTAINERS)[:9])
    rows, place = list(DATASETS[shape]), random.randrange(ROWS)
    rows[place] = with_one_part(rows[place], random.choice((value, text)), random)
    try:
        path = written(f"claims.{ending}", CONTAINERS[ending](rows))
    except Exception:
        return "not writable"
    kept = [row for row in rows if row in DATASETS[shape]]
    return outcome(path, partial(require_all, shape, kept), f"{rows[place]!r:.300}")


def spoilt_bytes(value, text, random):
    shape, ending = random.choice(list(DATASETS)), random.choice(list(CONTAINERS))
    good, kept = sound(shape, ending), DATASETS[shape]
    content = spoilt(good, random)
    is_cut = good.startswith(content) and ending not in ("tar", "jsonl.zst")
    if ending.endswith(_PLAIN):  # one change reaches at most two rows, unless it is the file's end
        encoding = "utf-16-le" if "utf16" in ending else "utf-8"
        kept = [r for r in kept if not is_cut or r["claim"].encode(encoding) in content][2:]
    path = written(f"claims.{ending}", content)
    if ending == "parquet" or ending.endswith(_PLAIN):  # a label itself may have been changed
        kept = [{} for _ in kept]
    return outcome(path, partial(require_all, shape, kept), shape)


def table(name, rows, read, value, text, random):
    ending = random.choice(("csv", "jsonl", "xlsx", "parquet"))
    return changed(f"{name}.{ending}", rows, CONTAINERS[ending], read, value, text, random)


def as_yaml(document):
    return yaml.dump(document, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)).encode()


def read_config(path):
    load_settings(base=json.loads(load_settings(path).model_dump_json()))  # as a run stores them


def read_answers(path):
    judge = PredictionsFileJudge(JudgeFile(judge=f"file:{path}"))
    columns = (json.dumps({"claim_id": row["claim_id"], "variant_id": None}) for row in _ANSWERS)
    judge.answer([Question("It is.", (), each) for each in columns])


def read_wiki(path):
    read_claims(Settings(), written(f"for-{path.name}", sound("fever", "jsonl")), path)


def read_store(path):
    claims = written(f"for-{path.name}", sound("averitec", "jsonl"))
    rows_in("averitec", claims, knowledge_store=str(path))


def score(predictions=None, gold=None):
    predictions = predictions or written("submitted.jsonl", json_lines(_SUBMITTED))
    compute_fever_score(
        read_submission(predictions, gold or written("gold.jsonl", sound("fever", "jsonl"))), 5
    )


def ask_offline(path):
    """With a new cache, so that the results at *path* are read each time."""
    with tempfile.TemporaryDirectory() as replies, suppress(Paused):
        calls = {"delivery": "offline", "offline_folder": str(path.parent), "cache": replies}
        with open_engine(LlmSettings(**calls)) as engine:

            async def ask(question):
                with suppress(Waiting, CallFailed):
                    await engine.ask(Call("judge", "m", (Message("user", question),), 16))

            while list(engine.map_unordered(ask, ["Is it?"])) and engine.deliver():
                pass


@cache
def batch_results():
    ask_offline(written("offline/results.jsonl", b""))
    key = json.loads(next(FOLDER.glob("offline/requests*")).read_text())["custom_id"]
    choice = {"message": {"content": "SUPPORTS"}, "finish_reason": "stop"}
    body = {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
    failed = {"status_code": 400, "body": {"error": {"message": "no", "code": "x", "param": "y"}}}
    answered = {"status_code": 200, "body": body}
    return [{"custom_id": key, "response": each, "error": None} for each in (failed, answered)]


CHECKS = {
    "dataset-values": odd_value,
    "dataset-bytes": spoilt_bytes,
    "wiki": partial(changed, "pages.jsonl", WIKI, json_lines, read_wiki),
    "store": partial(changed, "store.jsonl", STORE, json_lines, read_store),
    "config": partial(changed, "config.yaml", _CONFIG, as_yaml, read_config),
    "toml": lambda _, __, random: outcome(written("a.toml", spoilt(_TOML, random)), read_config),
    "judge": partial(
        changed, "judge.yaml", _JUDGE, as_yaml, lambda path: JudgeFile.from_spec(str(path))
    ),
    "service": partial(changed, "service.yaml", _SERVICE, as_yaml, Service.read),
    "submitted": partial(changed, "submitted.jsonl", _SUBMITTED, json_lines, score),
    "gold": partial(changed, "gold.jsonl", DATASETS["fever"], json_lines, partial(score, None)),
    "answers": partial(table, "answers", _ANSWERS, read_answers),
    "sheet": partial(table, "sheet", _SHEET, read_sheet),
    "batch": lambda *drawn: changed(
        "offline/results.jsonl", batch_results(), json_lines, ask_offline, *drawn
    ),
}

if __name__ == "__main__":
    fuzz(__doc__, CHECKS)
