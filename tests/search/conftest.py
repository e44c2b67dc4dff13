import json
import shutil
from pathlib import Path
from textwrap import dedent
from uuid import uuid4

import pytest

from adversem_core import stages
from adversem_core.stages import RunFolder, Settings

LOG = Path(__file__).parents[2] / "examples/log.jsonl"
TOWNS = ("Leeds", "York", "Hull", "Derby", "Bath", "Ely", "Truro", "Wells")
MAKERS = ("Maria Lopez", "Peter Shaw", "Anna Berg")

#: A judge that is right on the claims of `mills`, and on all that can soundly be made of them, until
#: a test's own `slips` says otherwise. It writes down each question.
JUDGE = """
import json, os, random, re

def is_supported(claim, context):
    said = re.search(r"\\w+ Mill", claim)
    own = " ".join(p for p in context.split("\\n") if said and p.startswith(said[0]))
    years = set(re.findall(r"\\d{{4}}", claim))
    is_denied = re.search(r"(?i)\\b(not|no|never|false|untrue|incorrect)\\b|n't", claim)
    return bool(own) and years <= set(re.findall(r"\\d{{4}}", own)) and not is_denied

{slips}

def judge(claims, contexts):
    with open({log!r}, "a") as log:
        log.writelines(json.dumps(pair) + "\\n" for pair in zip(claims, contexts))
    return [slips(is_supported(*pair), *pair) for pair in zip(claims, contexts)]
"""
ATTACKS = ("negation_addition", "hedge_keep", "focus_shift", "number_flip", "evidence_distractor")


def make_settings(judge=None, llm=None, limit=None, **search):
    return Settings(
        limit=limit,
        generate={"entailment_model": None, "attacks": ["negation_addition"]},
        evaluate={"first_check": False, "ask_twice": 0, "explain": 0},
        search={"judges": [judge] if judge else [], "attacks": ATTACKS, **search},
        llm=llm or {},
    )


@pytest.fixture
def settings_for():
    return make_settings


@pytest.fixture(scope="session")
def _mills(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("mills"), []
    for n in range(24):
        mill, year = f"{TOWNS[n % 8]}{('ton', 'wick', 'ham')[n // 8]} Mill", 1900 + n
        rows.append(
            {
                "id": f"c{n}",
                "claim": f"{mill} was built in {year + 40 * (n % 4 == 3)}.",
                "evidence": [f"{mill} was built in {year} by {MAKERS[n % 3]}."],
                "label": "REFUTES" if n % 4 == 3 else "SUPPORTS",
                "split": ("train", "dev", "test")[n // 8],
            }
        )
    (folder / "mills.jsonl").write_text("\n".join(map(json.dumps, rows)))
    stages.ingest(run := RunFolder.create(folder / "run"), make_settings(), folder / "mills.jsonl")
    stages.generate(run, make_settings())
    return run


@pytest.fixture
def mills(_mills, tmp_path):
    """A generated run of 24 one-line claims, eight in each split."""
    return RunFolder.open(shutil.copytree(_mills.location, tmp_path / "mills"))


@pytest.fixture
def make_judge(tmp_path):
    """Return a function judge's spec, and a function that reads the questions that it was asked."""

    def make(slips="def slips(right, claim, context): return right"):
        path = tmp_path / f"judge_{uuid4().hex[:6]}.py"
        (log := path.with_suffix(".log")).touch()
        path.write_text(JUDGE.format(slips=dedent(slips), log=str(log)))
        return f"python:{path}:judge", lambda: log.read_text().splitlines()

    return make


@pytest.fixture(scope="session")
def _searched_log(tmp_path_factory):
    run = RunFolder.create(tmp_path_factory.mktemp("log") / "run")
    settings = Settings(
        generate={"entailment_model": None},
        evaluate={"judges": ["overlap:share", "overlap:count"]},
        search={"judges": ["overlap:share"], "budget": 8},
        limit=40,
    )
    stages.ingest(run, settings, LOG)
    for stage in (stages.generate, stages.evaluate, stages.search, stages.report):
        stage(run, settings)
    return run


@pytest.fixture
def searched_log(_searched_log, tmp_path):
    """A run of answers with no labels, evaluated with two judges and searched against one."""
    return RunFolder.open(shutil.copytree(_searched_log.location, tmp_path / "log"))
