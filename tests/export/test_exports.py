"""Judges and training sets, read back by the libraries that they are for."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st

from adversem_cli.main import main
from adversem_core.errors import AdversemError
from adversem_core.export import export_judge, export_training_set
from adversem_core.export.training_sets import _draw_repeat_counts
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.stages import RunFolder, Settings, evaluate, train
from adversem_core.stages.training import build_training_rows
from adversem_core.store.run import PREDICTIONS
from adversem_core.training.rows import TrainingRow

NOTE = ' {claim} "é"\u2028'
ASKED = Question("Port 2 is not open.", (f"The test port 2 is open.{NOTE}",))

#: Runs the code on each card, where AdvERSEM cannot be imported.
STRANGER = """
import json, re, sys
sys.modules["adversem_core"], (asked, *folders), scores = None, sys.argv[1:], []
for folder in folders:
    code = re.search("```python(.*?)```", open(f"{folder}/README.md").read(), re.S)[1]
    exec(code.replace("FOLDER", folder), names := {})
    scores.append(names["judge"](*json.loads(asked))["SUPPORTS"])
    # An adapter also loads, head and all, without a word of peft.
    names["model"] = names["kind"].from_pretrained(folder)
    assert abs(names["judge"](*json.loads(asked))["SUPPORTS"] - scores[-1]) < 1e-5, folder
print(json.dumps(scores))
"""


@pytest.fixture(scope="module")
def trained(ports, chat_model, tmp_path_factory):
    """By kind, a tested run whose base model lies in the fixture's folder under that name."""
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    folder, tokenizer = tmp_path_factory.mktemp("bases"), AutoTokenizer.from_pretrained(chat_model)
    shutil.copytree(chat_model, folder / "chat")
    (folder / "chat" / "README.md").write_text("---\nlicense: mit\ndatasets: [a/b]\n---\n")
    sizes = {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 16}
    config = AutoConfig.for_model(
        "deberta-v2",
        id2label=dict(enumerate(["contradiction", "entailment", "neutral"])),
        **{"vocab_size": len(tokenizer), "num_hidden_layers": 1, "num_attention_heads": 2, **sizes},
    )
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder / "nli")
    tokenizer.save_pretrained(folder / "nli")
    runs = {}
    for kind, base, tuning in (
        ("chat", "chat", "lora"),
        ("nli", "nli", "lora"),
        ("full", "nli", "full"),
    ):
        how = {"steps": 3, "batch_size": 4, "learning_rate": 0.05, "dev_rows": 0, "tuning": tuning}
        settings = Settings(
            train={"base_model": str(folder / base), "mixes": ["adversarial"], **how},
            evaluate={"first_check": False, "explain": 0},
        )
        runs[kind] = ports(12, NOTE, format="AVeriTeC" if kind == "chat" else "plain")
        train(runs[kind], settings)
        evaluate(runs[kind], settings)
    return folder, runs


def score_in(run, judge="adversarial"):
    predictions = (p for p in run.read(PREDICTIONS) if p.variant_id == "c2:negation_addition")
    return next(p.score for p in predictions if p.judge == judge)


def test_plain_transformers_and_the_judge_file_give_the_runs_scores(trained, tmp_path, monkeypatch):
    bases, runs = trained
    expected = {}
    for kind, flags in [*((k, []) for k in runs), ("chat", ["--adapter"]), ("nli", ["--adapter"])]:
        first = tmp_path / "first"
        assert main(["export", "judge", runs[kind].location, "--out", str(first), *flags]) == 0
        folder = first.rename(tmp_path / f"{kind}{len(flags)}")
        assert (folder / "adapter_config.json").exists() == bool(flags)
        assert len({path.stat().st_mode for path in folder.iterdir()}) == 1
        here = str(tmp_path.parent).encode()
        assert [path.name for path in folder.iterdir() if here in path.read_bytes()] == []
        expected[folder] = score_in(runs[kind])
        assert expected[folder] != pytest.approx(score_in(runs[kind], "base"), abs=1e-3)

    monkeypatch.chdir(bases)
    command = [sys.executable, "-c", STRANGER, json.dumps([ASKED.claim, ASKED.evidence]), *expected]
    scores = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert scores == pytest.approx(list(expected.values()), abs=1e-5)
    for folder, score in expected.items():
        # Other data has other labels, which must not change the prompt that it learnt.
        judge = judge_from_spec(str(folder / "judge.yaml"), labels=[Label.NOT_SUPPORTED])
        assert judge.judge([ASKED])[0].score == pytest.approx(score, abs=1e-5)


def test_an_adapter_refuses_another_model_in_a_folder_of_its_bases_name(
    trained, tmp_path, monkeypatch
):
    bases, runs = trained
    folder = export_judge(runs["nli"], Settings(), tmp_path / "adapter", adapter=True)
    shutil.copytree(bases / "nli", tmp_path / "nli")
    shutil.copy(
        runs["full"].store.address("models/adversarial/model.safetensors"), tmp_path / "nli"
    )
    monkeypatch.chdir(tmp_path)
    code = re.search("```python(.*?)```", (folder / "README.md").read_text(), re.S)[1]
    with pytest.raises(ValueError, match="not the base that the adapter was trained on"):
        exec(code.replace("FOLDER", str(folder)), {})
    with pytest.raises(AdversemError, match="is not the base that"):
        judge_from_spec(str(folder / "judge.yaml")).judge([ASKED])


def test_the_card_gives_licences_settings_and_results(trained, tmp_path, capsys):
    run = trained[1]["chat"]
    card = ModelCard.load(export_judge(run, Settings(), tmp_path / "chat") / "README.md")
    assert card.data.pipeline_tag == "text-generation"
    for row in ("| Base model | ./chat | mit |", "CC BY-NC 4.0 |", "lists a/b as", "| steps | 3 |"):
        assert row in card.text
    assert all("non-commercial use only" in text for text in (card.text, capsys.readouterr().err))
    originals = [p for p in run.read(PREDICTIONS) if p.judge == "adversarial" and not p.variant_id]
    right = sum((p.prediction == "SUPPORTS") == (int(p.claim_id[1:]) % 2 == 0) for p in originals)
    assert re.search(rf"\| original \| 4 \|[^|]+\| {25 * right:.1f} \(", card.text)

    untested = RunFolder.open(shutil.copytree(trained[1]["nli"].location, tmp_path / "run"))
    with untested.replace_outputs("evaluate"):
        pass
    folder = export_judge(untested, Settings(), tmp_path / "nli", source="<b>Ours</b>")
    text = (folder / "README.md").read_text()
    for words in ("&lt;b&gt;Ours&lt;/b&gt; | not known", "./nli | not known", "not been tested"):
        assert words in text


def test_a_judge_that_cannot_be_exported_leaves_nothing(trained, ports, tmp_path):
    runs, new = trained[1], tmp_path / "new"
    (tmp_path / "judge.txt").write_text("version: 2\n=== user\n{claim} {evidence}")
    for message, run, settings, out, more in [
        ("left alone", runs["nli"], Settings(), tmp_path, {}),
        ("on this machine", runs["nli"], Settings(), "s3://bucket/judge", {}),
        ("train stage has not finished", ports(12), Settings(), new, {}),
        ("Choose from: adversarial", runs["nli"], Settings(), new, {"name": "regular"}),
        ("is a whole model", runs["full"], Settings(), new, {"adapter": True}),
        ("another prompt", runs["chat"], Settings(llm={"prompts": str(tmp_path)}), new, {}),
    ]:
        with pytest.raises(AdversemError, match=message):
            export_judge(run, settings, out, **more)
    assert [path.name for path in tmp_path.iterdir()] == ["judge.txt"]


def loaded(folder):
    from datasets import load_dataset

    return load_dataset(str(folder), cache_dir=folder.with_name("cache"))


def test_the_datasets_export_holds_every_row_with_its_weight(ports, tmp_path):
    run, out = ports(45, NOTE), tmp_path / "set"
    assert main(["export", "data", run.location, "--out", str(out), "--format", "datasets"]) == 0
    splits, rows = loaded(out), build_training_rows(run, Settings(), "adversarial")
    assert len({row.weight for row in rows}) > 1
    assert [(r["claim"], r["evidence"], r["label"], r["weight"]) for r in splits["train"]] == [
        (row.claim, list(row.evidence), row.label, row.weight) for row in rows
    ]
    assert all("The dev port" in row["evidence"][0] for row in splits["validation"])


def test_chat_formats_hold_the_judges_own_prompt_as_often_as_each_row_weighs(ports, tmp_path):
    run = ports(45, NOTE)
    for name in ("trl", "llama-factory", "chat"):
        export_training_set(run, Settings(), tmp_path / name, name, lines=1000)
    chats = [row["prompt"] + row["completion"] for row in loaded(tmp_path / "trl")["train"]]
    info = json.loads((tmp_path / "llama-factory" / "dataset_info.json").read_text())
    for path in ("chat/train.jsonl", Path("llama-factory", info["adversem_train"]["file_name"])):
        lines = (tmp_path / path).read_text().splitlines()
        assert list(map(json.loads, lines)) == [{"messages": chat} for chat in chats]

    rows, counts = build_training_rows(run, Settings(), "adversarial"), Counter()
    for asked, reply in chats:
        assert asked["content"].endswith("SUPPORTS or NOT_SUPPORTED:")
        counts[re.search('Claim: "(.*)"', asked["content"])[1], reply["content"]] += 1
    assert json.dumps(NOTE, ensure_ascii=False)[1:] in chats[0][0]["content"]
    for row in rows:
        reply = "SUPPORTS" if row.label is Label.SUPPORTS else "NOT_SUPPORTED"
        assert abs(counts[row.claim, reply] - 1000 * row.weight / sum(r.weight for r in rows)) < 1


def with_a_third_label(claim):
    return replace(claim, label=Label.NOT_ENOUGH_INFO) if claim.claim_id == "c3" else claim


def chats_in(path):
    chats = (json.loads(line)["messages"] for line in path.read_text().splitlines())
    return [(asked["content"], reply["content"]) for asked, reply in chats]


def test_with_three_labels_neither_might_nor_the_prompt_reveals_the_label(ports, tmp_path):
    run = ports(change=with_a_third_label)
    folder = export_training_set(run, Settings(), tmp_path / "set", "chat", lines=1000)
    chats = chats_in(folder / "train.jsonl")
    hedged = [reply == "SUPPORTS" for asked, reply in chats if "might" in asked]
    assert sum(hedged) / len(hedged) == pytest.approx(0.5, abs=0.05)
    for asked, reply in chats + chats_in(folder / "validation.jsonl"):
        assert asked.endswith("SUPPORTS or NOT_SUPPORTED:")
        assert reply in ("SUPPORTS", "NOT_SUPPORTED")
    card = (folder / "README.md").read_text()
    assert "left out" not in card and "Every reply is SUPPORTS or NOT" in card


def test_three_labels_stay_where_every_row_has_one_of_them(ports, tmp_path):
    run = ports(change=with_a_third_label)
    folder = export_training_set(run, Settings(), tmp_path / "set", "chat", "regular")
    replies = {reply for _, reply in chats_in(folder / "train.jsonl")}
    assert replies == {"SUPPORTS", "REFUTES", "NOT_ENOUGH_INFO"}


def test_a_sets_judge_file_asks_what_its_rows_ask(ports, chat_model, tmp_path):
    folder = export_training_set(ports(), Settings(), tmp_path / "set", "chat")
    file = folder / "judge.yaml"
    file.write_text(file.read_text().replace("hf:MODEL", f"hf:{chat_model}"))
    judge = judge_from_spec(str(file), labels=[Label.SUPPORTS, Label.NOT_ENOUGH_INFO])
    question = Question("Port 0 is open.", ("The train port 0 is open.",))
    (asked,) = judge._conversation.build_messages(question)
    assert (asked.content, "SUPPORTS") in chats_in(folder / "train.jsonl")
    assert list(judge.output_labels) == ["SUPPORTS", "NOT_SUPPORTED"]


def test_only_evidence_is_shortened_and_each_row_left_out_is_counted(ports, tmp_path):
    def changed(claim):
        if claim.claim_id == "c0":
            return replace(claim, claim="A long claim. " * 100)
        return replace(claim, evidence=("It rained all day. " * 100 + claim.evidence[0],))

    run = ports(12, change=changed)
    folder = export_training_set(run, Settings(), tmp_path / "a", "chat", "regular", max_tokens=120)
    lines = (folder / "train.jsonl").read_text().splitlines()
    assert [bool(re.search(r"train port (\d) .*Port \1 is open", line)) for line in lines] == [
        True
    ] * 3
    card = (folder / "README.md").read_text()
    assert "3 lines to train on, from 4 rows, of which 1 are left out, as the claim alone" in card
    assert "3 had their evidence shortened" in card
    with pytest.raises(AdversemError, match="no single set"):
        export_training_set(run, Settings(), tmp_path / "b", "trl", "mined")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@given(
    st.lists(st.tuples(st.sampled_from(Label), st.floats(0.01, 20)), min_size=1, max_size=50),
    st.integers(1, 500),
    st.integers(0, 9),
)
def test_rounding_weights_keeps_the_total_and_each_labels_share(weighted, lines, seed):
    rows = [TrainingRow("A", (), label, weight) for label, weight in weighted]
    times, total = _draw_repeat_counts(rows, lines, seed), sum(row.weight for row in rows)
    assert sum(times) == lines
    for label in Label:
        own = [(n, row.weight) for n, row in zip(times, rows, strict=True) if row.label is label]
        assert abs(sum(n - lines * weight / total for n, weight in own)) < 1.001
