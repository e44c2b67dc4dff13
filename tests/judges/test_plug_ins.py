"""Kinds of judge that installed packages add, from the spec to predictions."""

import pickle
import re
import sys
from pathlib import Path

import pytest

from adversem_core import AdversemError, Question, workers
from adversem_core.judges import judge_from_spec
from adversem_core.judges.registry import load_kinds
from adversem_core.service.guard import ParameterRefused, resolve_judge
from adversem_core.service.service_file import Service

GUIDE = (Path(__file__).parents[2] / "docs/guides/judge.md").read_text(encoding="utf-8")
IN_THE_GUIDE = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]
WITH_A_TARGET = """
from adversem_core import Judge
from mine import overlap

class Mine(Judge):
    kind, usage, is_picklable = "mine", "mine:FILE", True

    @classmethod
    def is_path(cls, target):
        return True

    def answer(self, questions):
        power = self.file.parameters.get("power", 1)
        return [overlap(each.claim, each.evidence_text) ** power for each in questions]
"""
QUESTION = Question("It is.", ("It is.",))


@pytest.fixture
def install(tmp_path, monkeypatch, write):
    """Install a package whose entry point is `my_judges:NAME`, and load it as a new process would."""
    write("mine.py")
    write("weights.txt", "1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        load_kinds.cache_clear()
        for module in ("my_judges", "mine"):
            sys.modules.pop(module, None)

    def install(code, name="Mine"):
        (tmp_path / "my_judges.py").write_text(code)
        write("my_judges-1.dist-info/METADATA", "Name: my-judges\nVersion: 1\n")
        write("my_judges-1.dist-info/entry_points.txt", f"[adversem.judges]\nx = my_judges:{name}")
        forget()

    yield install
    forget()


def test_the_judge_in_the_guide_plugs_in(install, audit):
    install(IN_THE_GUIDE, "SharedWords")
    predictions = audit("shared-words", threshold=0.8)
    assert {each.judge for each in predictions} == {"shared-words"}
    assert {each.prediction for each in predictions} == {"SUPPORTS", "NOT_SUPPORTED"}
    assert all((each.score >= 0.8) == (each.prediction == "SUPPORTS") for each in predictions)
    assert (audit.judge["model"], audit.judge["first_check"]["right"]) == ("shared-words", 16)
    with pytest.raises(AdversemError, match=r"Unknown judge.*llm:MODEL.* or shared-words"):
        audit("shared-words:target")


def test_verdicts_are_redone_when_they_might_differ_and_only_then(install, audit, write, asked):
    def is_asked_again(entries=""):
        audit(write("j.yaml", f"judge: mine:weights.txt\n{entries}"), per_attack=2)
        return bool(asked())

    install(WITH_A_TARGET)
    assert is_asked_again()
    install(WITH_A_TARGET)
    assert not is_asked_again("name: other\nthreshold: 0.6")
    assert is_asked_again("parameters: {power: 2}")
    write("weights.txt", "2")
    assert is_asked_again()
    install(f"{WITH_A_TARGET}# edited")
    assert is_asked_again()
    write("mine.py", "# a module that it imports")
    install(f"{WITH_A_TARGET}# edited")
    assert is_asked_again()
    assert not is_asked_again()


def test_a_dask_worker_must_have_the_same_code(install):
    install(WITH_A_TARGET)
    sent = pickle.dumps(workers.JudgeTask(judge_from_spec("mine:weights.txt")))
    install(WITH_A_TARGET)
    assert pickle.loads(sent)._load().judge([QUESTION])[0].score == 1
    install(f"{WITH_A_TARGET}# edited")
    with pytest.raises(AdversemError, match="its judge differs"):
        pickle.loads(sent)._load()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("from mine", "from absent", "my_judges:Mine in the group adversem.judges does not load"),
        ("Mine(Judge)", "Mine", "is no kind of judge"),
        ("def answer", "def reply", "is no kind of judge"),
        ('"mine",', '"a:b",', "is no kind of judge"),
        ('"mine",', '"https",', "repeats the name 'https'"),
        ('"mine",', '"base",', "repeats the name 'base'"),
        ("in questions]", "in questions[1:]]", "gave 0 answers to 1 questions"),
    ],
)
def test_a_faulty_plug_in_is_explained(install, old, new, message):
    install(WITH_A_TARGET.replace(old, new))
    with pytest.raises(AdversemError, match=message):
        judge_from_spec("mine:weights.txt").judge([QUESTION])


def test_run_parameters_reach_a_plug_in_only_if_it_is_listed(install, tmp_path):
    def open_with(patterns, spec="mine:data/weights.txt"):
        allow = {"judges": patterns, "paths": ["data"]}
        (path := tmp_path / "service.yaml").write_text(
            f"datasets: {{a: a.csv}}\njudges: {{b: 'hf:m'}}\nallow: {allow}"
        )
        return resolve_judge(Service.read(path), spec)

    install(WITH_A_TARGET)
    for patterns in ([], ["*"], ["*:*"], ["m*"], ["hf:*"]):
        with pytest.raises(ParameterRefused, match=r"allow\.judges"):
            open_with(patterns)
    assert open_with(["mine:*"]) == f"mine:{tmp_path.resolve()}/data/weights.txt"
    with pytest.raises(ParameterRefused, match=r"allow\.paths"):
        open_with(["mine:*"], "mine:weights.txt")
