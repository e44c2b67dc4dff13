import re
from pathlib import Path

import pytest

from adversem_core import (
    AdversemError,
    Example,
    Relation,
    Run,
    Settings,
    WordEdit,
    attack,
    attack_claim,
    evaluate_judges,
    generate_variants,
    ingest_claims,
    load_settings,
    post_report,
    run_pipeline,
    train_judges,
    write_report,
)
from adversem_core.generation.outcomes import Request

RULES_ONLY = Settings(generate={"attacks": ["negation_addition"], "entailment_model": None})


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys, tiny_model, parser):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    Path("settings.yaml").write_text(
        "generate: {entailment_model: null}\nevaluate: {first_check: false, explain: 0}"
    )
    exec(re.sub(r"hf:[\w/.-]+", f"hf:{tiny_model}", example).replace("100", "6"), {})
    assert "negation_addition" in capsys.readouterr().out

    run = Run.open("runs/mine")
    assert run.settings().generate.attacks == ("negation_addition", "hedge_keep")
    assert run.table("predictions").num_rows == len(list(run.predictions())) > 6
    assert run.table("claims")["claim"].to_pylist() == [claim.claim for claim in run.claims()]
    post_report(run)
    assert Path(run.location, "history").is_dir()


def test_a_whole_run_trains_and_a_stage_starts_from_its_settings(finished_run, capsys):
    run = Run.open(finished_run.location)
    settings = load_settings(base=run.settings(), overrides={"limit": 60})
    run_pipeline(run, settings=settings)
    train_judges(run, settings=settings)
    write_report(run)
    assert capsys.readouterr().err.count("up to date") == 7
    assert {row["judge"] for row in run.report()["results"]} == {"base", "regular", "adversarial"}


def test_what_is_not_there_yet_names_the_stage_to_run(tmp_path):
    run = Run.create(tmp_path / "run")
    for too_early in (run.claims, lambda: generate_variants(run)):
        with pytest.raises(AdversemError, match="ingest stage has not finished"):
            too_early()
    ingest_claims(run, settings=Settings(limit=3))
    with pytest.raises(AdversemError, match="generate stage has not finished"):
        evaluate_judges(run)
    with pytest.raises(AdversemError, match="no variants table yet"):
        run.table("variants")
    with pytest.raises(AdversemError, match="Did you mean 'claims'"):
        run.table("claim")


def test_one_claim_needs_no_run():
    (made,) = attack_claim(
        "The dam opened.", evidence="The dam opened.", label="supported", settings=RULES_ONLY
    )
    assert (made.status, made.label, made.is_sound) == ("kept", "REFUTES", True)


def test_an_attack_can_replace_words_through_the_public_members(generator):
    @attack(relations=[Relation.EQUIVALENT], example=Example("Ann Lee sang.", "Ms Ann Lee sang."))
    def title(target, wording, random):
        assert target.text == target.whole_claim and target.evidence.mentions("Ann Lee")
        new = {word: f"Ms {word.text}" for word in target.words if word.is_name}
        return WordEdit(new, Relation.EQUIVALENT)

    claim = "Ann Lee founded a choir."
    ((made,),) = generator.generate([Request("c", claim, (claim,), None, True, {"a": [title]})])
    assert (made.status, made.text) == ("kept", "Ms Ann Lee founded a choir.")
