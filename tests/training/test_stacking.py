"""The stacked judge, which is trained on a log with no labels: from `train` to `check` and the export."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import save_bert, spelling

from adversem_core import AdversemError, Settings, load_judge, stages
from adversem_core.config.settings import TrainSettings, with_section
from adversem_core.export.judge_folder import export_judge
from adversem_core.ingest.pipeline import read_claims
from adversem_core.judges.stacked import compute_risk, compute_score
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.models.classifier import Classifier
from adversem_core.models.model_files import find_model, read_design
from adversem_core.records import Claim, Split
from adversem_core.service.regeneration import try_to_promote
from adversem_core.stages.preflight import check_stage
from adversem_core.stages.stacking import build_examples
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, RunFolder
from adversem_core.store.series import Series
from adversem_core.text.novelty import measure_novelty
from adversem_core.training.choices import can_train, decide_on_training, is_stacked
from adversem_core.training.stacking.examples import Example, Kind
from adversem_core.training.stacking.fitting import fit_judge
from adversem_core.training.stacking.holdout import HeldOutText
from adversem_core.training.stacking.job import measure_labels

ROOT = Path(__file__).parents[2]
LOG = [json.loads(line) for line in (ROOT / "examples/log.jsonl").read_text().splitlines()]
LABELS = list(map(json.loads, (ROOT / "examples/labelled_log.jsonl").read_text().splitlines()))
ATTACKS = ["statement_addition", "detail_addition", "value_swap", "fusion"]
MILL = "Tarn Mill opened in 1950 and sold flour to bakeries."
INVENTED = "Ann Lee later turned the building into a famous museum of 300 clocks."
LONG = [
    f"The {n}th ferry to Hesk leaves from berth {n} and carries {7 * n} cars." for n in range(60)
]
# Run in a process that cannot import our package.
USE_THE_CARD = """
import json, re, sys
sys.modules["adversem_core"], (folder, asked) = None, sys.argv[1:]
code = re.search("```python(.*?)```", open(f"{folder}/README.md").read(), re.S)[1]
exec(code.replace("FOLDER", folder), names := {})
print(json.dumps([names["judge"](*each) for each in json.loads(asked)]))
"""


def write_log(folder, rows):
    (path := folder / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture(scope="module")
def settings(tiny_model):
    return Settings(
        ingest={"test_share": 0.4, "dev_share": 0},
        generate={"attacks": ATTACKS, "entailment_model": None},
        train={"base_model": str(tiny_model), "enabled": True},
    )


@pytest.fixture(scope="module")
def trained(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stacked")
    # A retriever returns some passages for more than one question.
    rows = [
        r | {"contexts": r["contexts"] + LOG[n - 1]["contexts"][: n % 4 == 0]}
        for n, r in enumerate(LOG)
    ]
    stages.run_pipeline(run := RunFolder.create(folder / "run"), settings, write_log(folder, rows))
    return run


@pytest.fixture
def copy(trained, tmp_path):
    return RunFolder.open(shutil.copytree(trained.location, tmp_path / "run"))


def spec_of(run):
    return f"hf:{run.location}/models/adversarial"


def test_a_log_with_no_labels_gives_a_judge_that_sees_an_added_statement(trained):
    with load_judge(spec_of(trained)) as judge:
        good, bad = (judge.check(text, [MILL]) for text in (MILL, f"{MILL} {INVENTED}"))
    assert (good.prediction, bad.prediction) == (Label.SUPPORTS, Label.NOT_SUPPORTED)
    assert [each.prediction for each in bad.sentences] == [Label.SUPPORTS, Label.NOT_SUPPORTED]
    assert bad.score == bad.sentences[1].score < 0.5 < good.score


def test_it_is_tested_beside_its_base_on_answers_that_it_never_saw(trained):
    report, page = trained.report(), trained.store.read("report.html").decode()
    assert (list(report["judges"]), report["split"]) == (["base", "adversarial"], "test")
    assert report["judges"]["adversarial"]["claims_seen_in_training"] == 0
    assert "may be overrated" in " ".join(report["recommendation"]["cautions"])
    assert re.search(r"stacked on its base from \d+ unlabelled answers, \d+ made errors", page)


def test_no_example_has_text_of_a_test_document(trained, settings):
    claims = list(trained.read(CLAIMS))
    kept = [each for each in trained.read(VARIANTS) if each.status == "kept"]
    examples, left_out = build_examples(trained, settings, kept)
    barred = {passage for c in claims if c.split is Split.TEST for passage in c.evidence}
    assert barred & {passage for c in claims if c.split is Split.TRAIN for passage in c.evidence}
    assert left_out > 0
    assert {each.claim.split for each in examples} == {Split.TRAIN}
    read = " ".join(t for e in examples for s in e.statements for t in (s.claim, *s.evidence))
    sentences = {s for passage in barred for s in passage.split(". ") if len(s.split()) > 8}
    assert [each for each in sentences if each in read] == []


def test_a_passage_that_every_context_has_is_dropped_and_its_statements_are_kept():
    rules = "Answer politely, and only from the passages that are given below."
    held_out = HeldOutText([Claim("1", "f", Split.TEST, "", (rules, LONG[1]), None)])
    assert held_out.remove_from(Question(MILL, (rules, MILL))) == Question(MILL, (MILL,))
    assert held_out.remove_from(Question(MILL, (f"{MILL} {rules}",))).evidence == (f"{MILL} ",)
    assert held_out.remove_from(Question("It carries cars.", (MILL, f"Hello. {LONG[1]}"))) is None
    assert held_out.remove_from(Question(LONG[1], (MILL,))) is None


def test_a_stopped_job_resumes_to_the_same_judge_and_reads_nothing_twice(
    trained, copy, settings, monkeypatch
):
    for folder in ("models", "work/readings"):
        copy.store.delete(folder)
    read, asked = Classifier.read, []

    def read_two_shards(self, pairs):
        if len(asked) == 2:
            asked.append([])
            raise KeyboardInterrupt
        asked.append(pairs)
        return read(self, pairs)

    monkeypatch.setattr(Classifier, "read", read_two_shards)
    with pytest.raises(KeyboardInterrupt):
        stages.train(copy, settings)
    stages.train(copy, settings)
    pairs = [pair for shard in asked for pair in shard]
    assert len(asked) > 3 and len(pairs) == len(set(pairs))
    designs = (run.store.read("models/adversarial/design.json") for run in (trained, copy))
    assert len(set(designs)) == 1


def test_labels_are_used_and_their_effect_is_reported(trained, settings, tmp_path):
    rows = [row | label for row, label in zip(LOG, LABELS, strict=True)]
    stages.run_pipeline(
        run := RunFolder.create(tmp_path / "run"), settings, write_log(tmp_path, rows)
    )
    details = run.manifest().stages["train"].details
    assert list(run.report()["judges"]) == ["base", "regular", "adversarial"]
    assert set(details["regular"]["examples"]) == {"labelled_faithful", "labelled_unfaithful"}
    assert details["adversarial"]["effect_of_labels"]["answers"] == details["regular"]["rows"]
    assert "trained without them" in " ".join(run.report()["recommendation"]["summary"])
    with_labels, without = (read_design(Path(spec_of(each)[3:])) for each in (run, trained))
    assert with_labels.addition != without.addition and with_labels.threshold != 0.5


def test_a_folder_of_documents_is_trained_on_without_being_asked(settings, tmp_path):
    (folder := tmp_path / "documents").mkdir()
    passages = sorted({passage for row in LOG for passage in row["contexts"]})
    for number, text in enumerate(passages[:30]):
        (folder / f"{number}.md").write_text(f"# Page {number}\n\n{text}\n")
    usual = with_section(settings, "train", enabled=None)
    stages.run_pipeline(run := RunFolder.create(tmp_path / "run"), usual, folder)
    with load_judge(spec_of(run)) as judge:
        assert judge.check(MILL, [MILL]).score > judge.check(INVENTED, [MILL]).score
    advice = run.report()["recommendation"]
    assert advice["judge"] is None and "hf:RUN/models/adversarial" in advice["steps"][0]["command"]


def test_the_cards_code_gives_the_same_scores_without_our_package(trained, settings, tmp_path):
    folder = export_judge(trained, settings, tmp_path / "judge")
    asked = [(MILL, [MILL]), (INVENTED, [MILL, *LONG]), ("The ferry carries 42 vans.", LONG)]
    command = [sys.executable, "-c", USE_THE_CARD, str(folder), json.dumps(asked)]
    theirs = json.loads(subprocess.check_output(command).splitlines()[-1])
    (folder / "training.json").unlink()  # as the card advises
    for spec in (spec_of(trained), str(folder / "judge.yaml")):
        with load_judge(spec) as judge:
            assert [judge.check(*each).score for each in asked] == pytest.approx(theirs, abs=1e-5)
    texts = {path.name: path.read_text(errors="replace") for path in folder.iterdir()}
    assert "can hold the text" in texts["README.md"] and "| adversarial |" in texts["README.md"]
    assert [name for name, text in texts.items() if settings.train.base_model in text] == []


def test_it_can_be_a_champion(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("ADVERSEM_ROOT", str(tmp_path))
    series = Series(f"{tmp_path}/log.embedded.ours")
    run = RunFolder.open(
        shutil.copytree(trained.location, series.store.address("2020-01-01T000000Z-abcdef"))
    )
    assert "under the floor" in try_to_promote(series, run, Fraction(1), is_usual_test=True).finding
    assert try_to_promote(series, run, Fraction(1, 2), is_usual_test=True).is_promoted
    with load_judge("champion") as champion, load_judge(spec_of(trained)) as judge:
        assert champion.check(INVENTED, [MILL]) == judge.check(INVENTED, [MILL])


def test_a_judge_whose_base_has_changed_is_refused(copy, tmp_path):
    path = Path(copy.location, "models/adversarial/design.json")
    other = save_bert(tmp_path / "other", spelling())
    path.write_text(json.dumps(json.loads(path.read_text()) | {"base_model": str(other)}))
    with pytest.raises(AdversemError, match="has changed since"):
        load_judge(spec_of(copy))


def with_contexts(make):
    return [row | {"contexts": make(n)} for n, row in enumerate(LOG[:24])]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (LOG[:4], "5 different documents in the train split, which has 2 contexts"),
        (with_contexts(lambda n: [f"{MILL} {LONG[1]} Order {n}."]), "nearly the same text"),
        (with_contexts(lambda n: [f"| {n} | 0.{n}3 | 7{n} | ok |"]), "next to no words"),
        (
            with_contexts(
                lambda n: [LOG[10 * k]["contexts"][0] for k in range(5) if (n + 1) >> k & 1]
            ),
            "in the test split too",
        ),
    ],
)
def test_too_little_to_learn_from_is_refused_before_any_work(rows, message, settings, tmp_path):
    stages.ingest(run := RunFolder.create(tmp_path / "run"), settings, write_log(tmp_path, rows))
    with pytest.raises(AdversemError, match=message):
        stages.training.check_training_data(list(run.read(CLAIMS)), settings, None)


def test_a_refusal_leaves_the_last_judge_and_its_report(copy, settings, tmp_path):
    with pytest.raises(AdversemError, match="It has 0 such errors"):
        stages.train(copy, with_section(settings, "train", leave_out=tuple(ATTACKS)))
    encoder = str(save_bert(tmp_path / "encoder", spelling(), classes=None))
    with pytest.raises(AdversemError, match="built on an NLI classifier"):
        check_stage(copy, with_section(settings, "train", base_model=encoder), "train")
    assert "adversarial" in copy.report()["judges"]


@pytest.mark.parametrize(
    ("text", "labelled", "given", "expected"),
    [
        (f"{MILL} {MILL}", 0, {}, True),
        (f"{MILL} {MILL}", 2, {"steps": 5}, True),
        (f"{MILL} {MILL}", 10, {}, True),
        (f"{MILL} {MILL}", 10, {"steps": 5}, False),
        (f"{MILL} {MILL}", 2, {"architecture": "baseline"}, False),
        (MILL, 0, {}, True),
        (MILL, 10, {}, False),
        (MILL, 10, {"architecture": "stacked"}, True),
    ],
)
def test_logs_are_stacked_and_labelled_claims_tuned(text, labelled, given, expected, tiny_model):
    labels = [Label.SUPPORTS] * labelled + [None] * (10 - labelled)
    claims = [Claim("", "", Split.TRAIN, text, (), label) for label in labels]
    assert is_stacked(TrainSettings(**given), find_model(str(tiny_model)), claims) is expected
    assert can_train(decide_on_training(Settings()), claims) is bool(labelled)


def test_the_guides_one_line_claims_are_tuned_though_they_have_questions():
    claims = read_claims(Settings(), ROOT / "examples/claims.csv").assigned.claims
    assert all(each.question for each in claims)
    assert not is_stacked(TrainSettings(), None, claims)


FEATURES = ("words", "phrasing", "numbers", "names", "doubt", "contradiction")
CALM = dict.fromkeys(FEATURES, 0.1) | {"doubt": -1, "contradiction": -1}


def make_examples(rows):
    """Return an example for each kind and change of `CALM`, and the table of their features."""
    examples, table = [], {}
    for n, (kind, changes) in enumerate(rows):
        table[statement := Question(str(n), ())] = CALM | changes
        claim = Claim(str(n), str(n), Split.TRAIN, str(n), (), None)
        examples.append(
            Example(kind, claim, (statement,), kind.is_labelled or kind is Kind.PRESUMED)
        )
    return examples, table


MADE = [
    (Kind.ADDITION, {"words": 2, "doubt": 1}),
    (Kind.CONFLICT, {"contradiction": 1, "doubt": 1}),
    (Kind.MADE_FAITHFUL, {}),
    (Kind.PRESUMED, {"words": 0.5}),
] * 10


def score(design, **changes):
    return compute_score(design, compute_risk(design, CALM | changes))


def test_either_kind_of_error_is_flagged_and_paraphrase_is_not():
    design = fit_judge(*make_examples(MADE))
    assert score(design, words=0.5) > design.threshold > score(design, words=2, doubt=1)
    assert design.threshold > score(design, contradiction=1, doubt=1)


def test_a_real_statement_that_looks_like_an_error_is_not_presumed_faithful():
    errors = [(Kind.PRESUMED, changes) for _, changes in MADE[:2]] * 30
    assert fit_judge(*make_examples(MADE + errors)) == fit_judge(*make_examples(MADE))


def test_labels_teach_an_error_that_no_attack_makes_and_set_the_odds():
    labelled = [(Kind.LABELLED_UNFAITHFUL, {"names": 1.5})] * 10 + [
        (Kind.LABELLED_FAITHFUL, {})
    ] * 90
    examples, table = make_examples(MADE + labelled)
    effect, design = measure_labels(examples, table), fit_judge(examples, table)
    assert effect["without"] < 0.8 and effect["with"] == 1 and effect["low"] > 0
    assert design.threshold == pytest.approx(0.9, abs=0.05)
    assert score(design, names=1.5) < design.threshold < score(design)
    assert measure_labels([replace(e, kind=Kind.PRESUMED) for e in examples], table) is None


ROWS = st.fixed_dictionaries({name: st.floats(-2, 3) for name in FEATURES})


@given(
    st.lists(st.tuples(st.sampled_from(Kind), ROWS), max_size=12), ROWS, st.sampled_from(FEATURES)
)
def test_whatever_it_learns_from_more_doubt_never_raises_a_score(rows, features, name):
    design = fit_judge(*make_examples(MADE[:4] + rows))
    worse = features | {name: features[name] + 1}
    assert 0 <= score(design, **worse) <= score(design, **features) <= 1


@given(st.text(max_size=80), st.lists(st.text(max_size=80), max_size=3), st.text(max_size=80))
def test_more_evidence_never_makes_a_statement_newer(statement, passages, more):
    before, after = (measure_novelty(statement, each) for each in (passages, [*passages, more]))
    assert all(0 <= after[name] <= before[name] for name in before)
    assert measure_novelty(statement, [*passages, statement])["words"] == 0


def test_it_reads_nothing_that_its_base_has_and_is_not_called_quicker_for_that(
    copy, settings, monkeypatch
):
    read, asked = Classifier.read, []
    monkeypatch.setattr(Classifier, "read", lambda m, pairs: asked.extend(pairs) or read(m, pairs))
    shutil.rmtree(Path(copy.location, "work/verdicts"))
    stages.evaluate(copy, with_section(settings, "evaluate", explain=0, first_check=False))
    assert len(asked) == len(set(asked)) > 100
    seconds = {"base": 0, "adversarial": 0}
    for each in copy.read(PREDICTIONS):
        seconds[each.judge] += each.seconds
    assert seconds["adversarial"] > 0.8 * seconds["base"]


def test_the_command_prints_a_marked_answer_only_when_asked(copy, command):
    assert "✗" not in command(f"report {copy.location}")[1]
    *_, shown = command(f"report {copy.location} --show 1")[1].partition("\nFlagged by ")
    judge, claim_id = shown.splitlines()[0].split(": ")
    rows = {claim.claim_id: claim.claim for claim in copy.read(CLAIMS) if claim.is_row}
    own = [p for p in copy.read(PREDICTIONS) if (p.judge, p.variant_id) == (judge, None)]
    assert claim_id in {p.claim_id for p in own if p.prediction is not Label.SUPPORTS}
    assert re.search(r"✗ (\S+)", shown)[1] in rows[claim_id]
    assert shown.splitlines()[-1].startswith("Report: ")
