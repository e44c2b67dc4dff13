"""Each experiment from end to end, with a tiny model. They share a folder, as a user's would."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from scripted_server import completion

from adversem_core import stages
from adversem_core.config.loading import load_settings
from adversem_core.errors import AdversemError, NeedsConfirmation, Paused
from adversem_core.experiments.cells import ExperimentCell
from adversem_core.experiments.comparison import plan_comparison, plan_out_of_domain
from adversem_core.experiments.held_out import plan_held_out
from adversem_core.experiments.paper.published import load_published_tables
from adversem_core.experiments.paper.reproduction import plan_reproduction
from adversem_core.experiments.runner import ExperimentRunner, Orchestration
from adversem_core.experiments.sample_efficiency import parse_shares, plan_sample_efficiency
from adversem_core.models.model_files import read_training_record
from adversem_core.store.locations import open_store
from adversem_core.store.run import CLAIMS, RunFolder


@pytest.fixture(scope="module")
def conduct(tmp_path_factory, small):
    shared = tmp_path_factory.mktemp("experiments")

    def conduct(set_up, *arguments, seeds=1, out=shared, settings=small):
        with ExperimentRunner.open(out, settings, seeds) as runner:
            experiment = set_up(runner, *arguments)
            runner.run_experiments(experiment)
        forms = {
            form: open_store(out).read(f"{experiment.name}/report.{form}").decode()
            for form in ("json", "html", "md")
        }
        return {**json.loads(forms.pop("json")), **forms}

    return conduct


def results(report, **wanted):
    return [row for row in report["results"] if wanted.items() <= row.items()]


def record_of(cell):
    return read_training_record(Path(cell["model"]))


def test_a_comparison_over_seeds_is_done_once(conduct, mills, capsys):
    before = sorted(Path(mills.location).rglob("*"))
    report = conduct(plan_comparison, [mills], ["adversarial"], seeds=2)
    cells = {(cell["name"], cell["seed"]): cell for cell in report["cells"]}
    assert list(cells) == [
        ("base", None),
        *((m, s) for m in ("regular", "adversarial") for s in (0, 1)),
    ]
    assert len({tuple(record_of(cell)["losses"]) for cell in report["cells"][1:]}) == 4
    for (name, _), cell in cells.items():
        assert set(pd.read_parquet(f"{cell['run']}/predictions").judge) == {name}

    macro = {r["judge"]: r for r in results(report, group="Sound variants", measure="macro")}
    assert list(macro) == ["base", "regular", "adversarial", "claim-only"]
    gain = macro["adversarial"]["accuracy"] - macro["regular"]["accuracy"]
    assert macro["adversarial"]["change"]["value"] == pytest.approx(gain)
    for seed, figure in enumerate(macro["adversarial"]["by_seed"]):
        run = RunFolder.open(cells["adversarial", seed]["run"])
        stages.report(run, stages.Settings())
        averages = json.loads(run.store.read("report.json"))["parts"][0]["averages"]
        own = next(a for a in averages if (a["group"], a["basis"]) == ("all attacks", "sound"))
        assert figure == pytest.approx(own["macro"])
    variants = pd.read_parquet(f"{mills.location}/variants").query("attack != 'round_trip'")
    new = variants.query("wording == 'new' and basis in ('logical', 'grounded')")
    unseen = results(report, group="Sound variants in wordings that training lacks")
    assert {row["n"] for row in unseen if row["measure"] == "micro"} == {len(new)}
    for form in ("html", "md"):
        assert "<b>mills" not in report[form] and "&lt;b&gt;mills" in report[form]
        assert f"{100 * macro['regular']['accuracy']:.1f}" in report[form]

    capsys.readouterr()
    assert conduct(plan_comparison, [mills], ["adversarial"], seeds=2) == report
    assert set(re.findall(r"^(?:train|evaluate): (.*)", capsys.readouterr().err, re.M)) == {
        "up to date"
    }
    assert sorted(Path(mills.location).rglob("*")) == before


def test_steps_are_those_of_the_adversarial_mix_for_every_cell(small, mills, tmp_path):
    train = small.train.model_copy(update={"steps": None, "epochs": 3})
    with ExperimentRunner.open(
        tmp_path, small.model_copy(update={"train": train}), seeds=2
    ) as runner:
        cells = plan_held_out(runner, mills).cells
        steps = {
            cell.resolve_settings(runner.settings).train.steps for cell in cells if cell.is_trained
        }
        assert (
            steps == {runner.count_steps(mills)}
            and runner.count_steps(mills) > runner.count_steps(mills, share=0.5) > 30
        )


def test_sample_efficiency_shares_its_last_point_with_the_comparison(conduct, mills):
    report = conduct(plan_sample_efficiency, mills)
    assert [c["claims"] for c in report["cells"] if c["name"].startswith("regular")] == [8, 12, 24]
    runs = {cell["run"] for cell in conduct(plan_comparison, [mills], ["adversarial"])["cells"]}
    assert {c["run"] for c in report["cells"] if c["claims"] in (None, 24)} == runs
    curve = results(report, judge="adversarial", measure="macro")
    for size, point in zip((8, 12, 24), curve, strict=True):
        assert f"adversarial, {size} claims: {100 * point['accuracy']:.1f}%" in report["html"]


def test_out_of_domain_tests_the_sources_judges_on_the_target(conduct, mills, barns):
    report = conduct(plan_out_of_domain, mills, barns)
    at_home = conduct(plan_comparison, [mills], ["adversarial"])["cells"]
    assert [cell["model"] for cell in report["cells"]] == [cell["model"] for cell in at_home]
    for cell in report["cells"]:
        assert pd.read_parquet(f"{cell['run']}/claims").claim.str.startswith("Barn").all()
    scores = [pd.read_parquet(f"{cell['run']}/predictions").score for cell in report["cells"]]
    assert len({tuple(each) for each in scores}) == 3
    with pytest.raises(AdversemError, match="both are the same"):
        conduct(plan_out_of_domain, mills, mills)


def test_held_out_attacks_are_tested_and_not_trained_on(conduct, mills):
    report = conduct(plan_held_out, mills, ["negation"])
    *_, whole, without = report["cells"]
    assert RunFolder.open(without["run"]).manifest().settings["train"]["leave_out"] == [
        "negation_addition"
    ]
    assert record_of(without)["rows"] < record_of(whole)["rows"]
    macro = {row["judge"]: row["attacks"] for row in results(report, measure="macro")}
    judges = ("base", "regular", "trained on", "held out", "claim-only")
    assert macro == {judge: ["negation_addition"] for judge in judges}
    with pytest.raises(AdversemError, match="no labelled variant of entities"):
        conduct(plan_held_out, mills, ["entities"])
    with pytest.raises(AdversemError, match="Did you mean 'negation'"):
        conduct(plan_held_out, mills, ["negatoin"])


def test_the_reproduction_sets_each_table_beside_the_papers(conduct, mills, barns, small):
    report = conduct(plan_reproduction, mills, barns)
    assert re.findall(r"^## (?:Table|Figure) (\d+)", report["md"], re.M) == (
        ["4", "5", "6", "8", "8", "9", "10", "11", "12", "7"]
    )
    table = report["md"].partition("## Table 12")[2].partition("## Figure")[0]
    ours = results(conduct(plan_out_of_domain, mills, barns), group="All variants", measure="macro")
    figures = (rf"{100 * row['accuracy']:.1f}[^|]*\| " for row in ours[:3])
    assert re.search(
        rf"\| macro \| 61.1 \| 62.1 \| 67.4 \| {ours[0]['n']} \| {''.join(figures)[:-1]}", table
    )
    assert (
        "+6.6 for gpt-4o-mini" in report["findings"][1]
        and "+2.6 for Llama" in report["findings"][1]
    )
    differing = {each["what"]: each["ours"] for each in report["differences"]}
    assert small.train.base_model in differing["Trained models"]
    assert differing["AVeriTeC: sample"].endswith("24 train, 8 dev, 16 test")
    assert differing["AVeriTeC: evidence"] == "gold"
    assert not {"FEVER 2.0: evidence", "Runs of each judge"} & differing.keys()


def test_the_published_figures_are_the_papers(shared_data):
    paper = (shared_data.parent / "papers" / "adversem.txt").read_text(encoding="utf-8")
    printed = [re.findall(r"(?<=\t)\.\d{3}\b", line) for line in paper.splitlines()]
    for table in (each for each in load_published_tables() if each.number not in (6, 8, 9)):
        for name, column in table.columns.items():
            assert len(column) == len(table.rows)
            assert name == "n" or [f"{v:.3f}"[1:] for v in column if v is not None] in printed


def test_on_s3_with_a_judge_that_is_named(conduct, mills, small, bucket):
    spec = f"hf:{small.train.base_model}"
    named = small.model_copy(
        update={"evaluate": small.evaluate.model_copy(update={"judges": (spec,)})}
    )
    report = conduct(plan_comparison, [mills], [], out=f"{bucket}/lab", settings=named)
    figures = {row["judge"]: row["accuracy"] for row in results(report, measure="original")}
    on_disk = results(conduct(plan_comparison, [mills], []), measure="original")
    assert figures == {row["judge"]: row["accuracy"] for row in on_disk} | {spec: figures["base"]}
    assert all(cell["run"].startswith(f"{bucket}/lab/cells/") for cell in report["cells"])


def test_a_cell_that_fails_does_not_cost_the_others(small, mills, tmp_path):
    with ExperimentRunner.open(tmp_path, small) as runner:
        good, bad = (
            ExperimentCell("base", "base", mills),
            ExperimentCell("lost", "hf:/no/such/model", mills),
        )
        with pytest.raises(AdversemError, match=r"1 of 2 cells.*In lost: There is no model folder"):
            runner.run([bad, good])
    assert len(list(tmp_path.glob("cells/base-*/predictions/*"))) == 1


def test_a_judge_of_the_users_is_not_taken_for_a_seed_of_ours(small, mills, tmp_path):
    with (
        ExperimentRunner.open(tmp_path, small) as runner,
        pytest.raises(AdversemError, match="called baseline"),
    ):
        runner.run(
            [
                ExperimentCell("baseline", "mine.yaml", mills),
                *runner.plan_trained("baseline", "regular", mills),
            ]
        )


def test_a_dump_and_fetching_hold_for_the_datasets_that_can_use_them(
    small, write_rows, sample_rows, tmp_path
):
    wiki = write_rows([{"id": "Pell", "text": "", "lines": "0\tPell is a port."}], "wiki.jsonl")
    pointer = {
        "id": 1,
        "claim": "Pell exists.",
        "label": "SUPPORTS",
        "evidence": [[[1, 1, "Pell", 0]]],
    }
    files = str(write_rows([pointer], "fever.jsonl")), str(write_rows(sample_rows[:4]))
    fetching = {"ingest": {"scrape": True}, "generate": {"entailment_model": None}}
    settings = load_settings(overrides=fetching, base=small)
    only_ingest = Orchestration(generate=lambda run, settings: None)
    with ExperimentRunner.open(tmp_path / "lab", settings, orchestration=only_ingest) as runner:
        fever, plain = runner.prepare_data(*files, wiki=str(wiki))
        assert [claim.evidence for claim in fever.read(CLAIMS)] == [("Pell: Pell is a port.",)]
        assert len(list(plain.read(CLAIMS))) == 4
        with pytest.raises(AdversemError, match="Leave --wiki out"):
            runner.prepare_data(files[1], wiki=str(wiki))


def test_a_folder_of_other_files_or_of_a_later_version_is_left_alone(small, mills, tmp_path):
    (tmp_path / "experiments.json").write_text('{"product": "adversem", "format_version": 2}')
    for out, fault in ((mills.location, "holds other files"), (tmp_path, "Upgrade AdvERSEM")):
        with pytest.raises(AdversemError, match=fault), ExperimentRunner.open(out, small):
            pass


@pytest.mark.parametrize("share", ["0", "3/2", "1/0", "half", "", "1e999999999", "-1/2", "nan"])
def test_shares_that_cannot_be_used(share):
    with pytest.raises(AdversemError, match="Give fractions over 0 and up to 1"):
        parse_shares(["1/2", share])


@pytest.mark.parametrize("parallel", [1, 2])
def test_one_cap_holds_for_all_cells_and_later_commands(mills, small, server, tmp_path, parallel):
    server.script = lambda body, earlier: completion("SUPPORTS", tokens=(5, 1))
    dollar_a_call = {model: {"input": 0, "output": 1e6} for model in "ab"}
    judging = {"judges": ["llm:a", "llm:b"], "per_attack": 5, "ask_twice": 0}

    def test_both(**llm):
        overrides = {"evaluate": judging, "llm": {"prices": dollar_a_call, **llm}}
        with ExperimentRunner.open(
            tmp_path, load_settings(base=small, overrides=overrides), 1, parallel
        ) as runner:
            runner.run(runner.plan_untrained(mills)[1:])

    with pytest.raises(NeedsConfirmation, match="paid calls to a, b"):
        test_both()
    for cap in ({"max_cost": 110}, {})[: 3 - parallel]:  # a process for each cell is slow
        with pytest.raises(Paused, match=r"1 of 2 cells did not finish.*cap of \$110"):
            test_both(**cap)
        assert 50 < len(server.requests) <= 110 - 47
