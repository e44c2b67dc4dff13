"""What is done with finds: the report, later evaluations, training and `harden`."""

import json
import re

import pytest

from adversem_core import load_judge, stages
from adversem_core.config.settings import with_section
from adversem_core.hardening.evaluator import Samples
from adversem_core.labels import Label
from adversem_core.records import Split
from adversem_core.stages import Settings
from adversem_core.stages.stacking import build_examples
from adversem_core.stages.training import build_training_rows
from adversem_core.store.run import CLAIMS, PREDICTIONS, SEARCHES, load_carried_settings
from adversem_core.store.searches import read_finds

TWO_EDITS = """
def slips(right, claim, context):
    return right and not (re.search("(?i)might|perhaps|possible", claim) and "\\n" in context)
"""


def test_with_no_labels_every_find_fools_the_judge_when_it_is_asked_alone(searched_log):
    finds = [row for row in searched_log.read(SEARCHES) if row.fooled]
    judge = load_judge("overlap:share")
    assert len(finds) > 30
    assert {row.label is Label.SUPPORTS for row in finds} == {True, False}
    for row in finds:
        passes = judge.check(row.text, row.evidence).prediction is Label.SUPPORTS
        assert (passes, row.basis.is_sound) == (row.label is not Label.SUPPORTS, True)


def test_the_report_has_the_curve_the_recipes_and_what_carries_over(searched_log):
    rows = list(searched_log.read(SEARCHES))
    finds, other = [row for row in rows if row.fooled], load_judge("overlap:count")
    (case,) = searched_log.report()["worst_case"]
    assert case["curve"][1] == sum(row.found_at <= 2 for row in finds) / len(rows)
    verdicts = [other.check(row.text, row.evidence).prediction for row in finds]
    wrong = sum(
        (v is Label.SUPPORTS) != (f.label is Label.SUPPORTS)
        for v, f in zip(verdicts, finds, strict=True)
    )
    assert {j: rate["count"] for j, rate in case["carry_over"].items()} == {"overlap:count": wrong}
    best = case["recipes"][0]
    assert best["finds"] == sum(list(row.steps) == best["steps"] for row in finds) > 1
    page, markdown = (searched_log.store.read(f"report.{e}").decode() for e in ("html", "md"))
    section = re.search(r'(?s)<section id="worst-case">.*?</section>', page)[0]
    assert all(each in section for each in ("<polyline", "<blockquote", "What carries over"))
    assert best["description"][:20] in section
    assert "Fooled by a search" in markdown
    example = next(row.text for row in finds if row.claim_id == best["claim_id"])
    assert example[:40] not in markdown + json.dumps(case)
    assert searched_log.store.exists("tables/recipes.csv")


def test_a_later_evaluation_tries_the_finds_on_its_judges_and_counts_none_in_accuracy(
    searched_log, make_judge
):
    spec, _ = make_judge("def slips(*_): return True")
    carried = Settings.model_validate(load_carried_settings(searched_log))
    settings = with_section(carried, "evaluate", judges=(spec,), first_check=False)
    stages.evaluate(searched_log, settings)
    stages.report(searched_log, settings)
    (case,) = searched_log.report()["worst_case"]
    assert {judge: rate["count"] for judge, rate in case["carry_over"].items()} == {
        spec: case["passed"]
    }
    assert not any("found-" in (each.variant_id or "") for each in searched_log.read(PREDICTIONS))


@pytest.fixture
def found(mills, make_judge, settings_for):
    """The texts of the finds in `mills`, by split."""
    stages.search(mills, settings_for(make_judge(TWO_EDITS)[0], budget=30))
    claims = list(mills.read(CLAIMS))
    return {split: {each.text for each in read_finds(mills, claims, split)} for split in Split}


def test_tuning_and_harden_get_the_finds_of_the_train_split_alone(mills, found, tiny_model):
    def list_rows(**train):
        settings = Settings(train={"base_model": str(tiny_model), **train})
        return build_training_rows(mills, settings, "adversarial", by_sentence=False)

    every = set.union(*found.values())
    assert all(found.values())
    assert {row.claim for row in list_rows()} & every == found[Split.TRAIN]
    for name in ("search", "evidence_distractor"):
        assert {row.claim for row in list_rows(leave_out=[name])}.isdisjoint(every)
    samples = Samples.from_run(mills, Settings())
    for items in (samples.pool, samples.train):
        assert {item.text for item in items} & every == found[Split.TRAIN]
    assert {item.text for item in (*samples.dev, *samples.test)}.isdisjoint(every)


def test_new_finds_make_training_outdated_and_outlive_it(
    mills, make_judge, settings_for, tiny_model
):
    train = {"base_model": str(tiny_model), "steps": 1, "mixes": ["adversarial"], "dev_rows": 0}
    settings = settings_for(make_judge(TWO_EDITS)[0], split="train", budget=30)
    settings = with_section(settings, "train", **Settings(train=train).train.model_dump())

    def train_judge():
        stages.train(mills, settings)
        return json.loads(mills.store.read("models/adversarial/training.json"))["rows"]

    before = train_judge()
    stages.search(mills, settings)
    finds = sum(row.fooled for row in mills.read(SEARCHES))
    assert train_judge() - before == finds > 0
    assert len(mills.manifest().searches) == 1


def test_a_stacked_judge_learns_the_statement_that_a_find_owes_its_label_to(searched_log):
    finds = read_finds(searched_log, list(searched_log.read(CLAIMS)), Split.TRAIN)
    errors = [each for each in finds if each.label is not Label.SUPPORTS]
    examples, _ = build_examples(searched_log, Settings(), errors)
    made = [each for each in examples if not each.is_answer]
    assert len(made) >= len(errors) / 2
    assert all(each.kind.is_error and len(each.statements) == 1 for each in made)
