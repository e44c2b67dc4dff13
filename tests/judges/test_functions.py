"""python: judges, sound and faulty."""

import psutil
import pytest

from adversem_core.errors import AdversemError
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question

QUESTIONS = [Question(claim, ("Owls hunt.", "At night.")) for claim in ("Owls hunt.", "BAD", "No")]


def verdicts(spec, questions=QUESTIONS):
    with judge_from_spec(spec) as judge:
        return judge.judge(questions)


@pytest.mark.parametrize(
    ("fault", "reason", "detail"),
    [
        ("raise KeyError('owl')", "raised an error", "KeyError: 'owl' (mine.py, line"),
        ("score = OSError('full')", "raised an error", "OSError: full"),
        ("sys.exit(4)", "raised an error", "SystemExit: 4"),
        ("os._exit(4)", "process ended", "exit code 4"),
        ("time.sleep(600)", "did not answer in time", "--judge-timeout"),
        ("continue", "wrong number of answers", "0 for 1"),
        ("return None", "returned no list", "null"),
        ("score = float('nan')", "not a number", "NaN"),
        ("score = 1.5", "outside its scale", "1.5"),
        ("score = None", "gave no answer", "null"),
        ("score = 'perhaps\\ud800'", "no one verdict", "perhaps?"),
        ("score = object()", "no one verdict", "<object>"),
        ("score = input()", "raised an error", "EOFError"),
    ],
)
def test_a_bad_row_is_unanswered_and_spares_its_batch(write, fault, reason, detail):
    module = f"""
    def faulty(claims, evidence):
        scores = []
        for claim, score in zip(claims, judge(claims, evidence)):
            print("chatter")
            if claim == "BAD":
                {fault}
            scores.append(score)
        return scores
    """
    write("mine.py", module)
    timeout = 0.4 if "sleep" in fault else 60
    before = psutil.Process().children()
    good, bad, last = verdicts(write("j.yaml", f"judge: python:mine:faulty\ntimeout: {timeout}"))
    assert (good.score, last.score, bad.score, bad.decide(None)) == (1, 0, None, None)
    assert (reason in bad.reason, detail in bad.detail) == (True, True), bad
    assert set(psutil.Process().children()) <= set(before)


def test_a_judge_that_always_hangs_is_waited_for_twice_not_once_a_row(write, asked):
    write("mine.py", "def stuck(c, e): overlap(c[0], e[0]), time.sleep(600)")
    many = [Question(f"Claim {n}.", ("Evidence.",)) for n in range(100)]
    given = verdicts(write("j.yaml", "judge: python:mine:stuck\ntimeout: 0.3"), many)
    assert (len(given), any(v.is_answered for v in given), len(asked())) == (100, False, 2)


def test_generators_coroutines_arrays_and_methods(write):
    module = """
    import array, enum
    class Verdict(enum.Enum):
        YES = "supported"
    def lazily(c, e): yield from judge(c, e)
    async def later(c, e): return judge(c, e)
    def packed(c, e): return array.array("d", judge(c, e))
    class Holder:
        def method(self, c, e): return [(Verdict.YES, score) for score in judge(c, e)]
    holder = Holder()
    """
    write("tasks.py", module)  # a name that is also a folder of ours
    for function in ("lazily", "later", "packed", "holder.method"):
        assert [verdict.score for verdict in verdicts(f"python:tasks:{function}")] == [1, 0, 0]


def test_a_function_gets_whole_evidence_and_the_columns_that_its_file_names(write):
    module = """
    def checking(claims, evidence, contexts, question):
        long = "word " * 50_000
        assert (evidence, contexts, question) == ([long + "\\nB"], [[long, "B"]], ["Why?"])
        return [True]
    """
    write("conf/mine.py", module)
    spec = write("conf/j.yaml", "judge: python:mine:checking\ncolumns: [contexts, question]")
    (verdict,) = verdicts(spec, [Question("A", ("word " * 50_000, "B"), '{"question": "Why?"}')])
    assert verdict.prediction == "SUPPORTS", verdict


def test_the_key_follows_the_code_that_it_imports_and_the_files_that_it_names(write):
    write("pack/__init__.py")
    write("pack/mine.py", "def lazy(c, e):\n    from .inner import deep")
    write("pack/inner/deep.py", "import helper")
    names = [write("helper.py"), write("prompt.txt"), write("unrelated.py")]
    spec = write("j.yaml", "judge: python:pack.mine:lazy\nfiles: [prompt.txt]")
    keys = [judge_from_spec(spec).key]
    for name in names:
        write(name, "changed = 1")
        keys.append(judge_from_spec(spec).key)
    assert (len(set(keys)), keys[-1]) == (3, keys[-2])


@pytest.mark.parametrize("judge", ["python:mine:check", "http://127.0.0.1:9/check"])
def test_the_key_follows_the_code_that_chunks_evidence_if_it_is_used(write, monkeypatch, judge):
    write("mine.py", "def check(claims, evidence): ...")
    specs = [write("whole.yaml", f"judge: {judge}")]
    specs.append(write("chunked.yaml", f"judge: {judge}\nchunk_tokens: 150"))
    whole, chunked = (judge_from_spec(spec).key for spec in specs)
    monkeypatch.setattr("adversem_core.judges.base.source_key", lambda module: "edited")
    assert judge_from_spec(specs[0]).key == whole
    assert judge_from_spec(specs[1]).key != chunked


@pytest.mark.parametrize(
    ("spec", "text", "message"),
    [
        ("python:mine", "", "python:MODULE:FUNCTION"),
        ("python:absent:judge", "", "there is no module absent"),
        ("python:mine:absent", "", "no attribute 'absent'"),
        ("python:./mine.py:judge", "import nowhere", "No module named 'nowhere'"),
        ("python:mine:judge", "def (", "SyntaxError"),
        ("python:mine:judge", "def judge(pair): pass", "too many positional.*a list of claims"),
    ],
)
def test_a_function_that_cannot_be_loaded_stops_the_run(write, spec, text, message):
    write("mine.py", text)
    with pytest.raises(AdversemError, match=message):
        verdicts(spec)


def test_a_secret_in_a_functions_error_is_redacted(write, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "hunter2hunter2")
    write("mine.py", "def leaky(c, e): raise ValueError(os.environ['ACME_TOKEN'])")
    assert verdicts("python:mine:leaky")[0].detail.startswith("ValueError: [secret]")
