import json
import subprocess
import sys

import penman
import pytest

from adversem_cli.main import main


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from adversem_cli.main import main; main(['run', '--help']); "
        "print({'torch', 'spacy', 'prefect', 'pyarrow', 'pydantic'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--wiki" in output
    assert output.strip().endswith("set()")


def test_inspect(capsys, write_rows, sample_rows):
    path = write_rows(
        [*sample_rows[:4], {"claim": "Bell\x1b[2J.", "evidence": "", "label": "true"}]
    )
    assert main(["inspect", str(path)]) == 0
    assert "1: the evidence is empty or only a link (first in row 5)" in capsys.readouterr().out
    assert main(["inspect", str(path), "--jsonl"]) == 0
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(row["claim_id"], row["evidence"]) for row in rows] == [
        (r["id"], r["evidence"]) for r in sample_rows[:4]
    ]


def test_parse_gives_a_graph_for_each_sentence(capsys, tmp_path):
    (tmp_path / "lines.txt").write_text('The dam opened.\n\nA flood in Lagos\n\x1b[2J :: ) "\n')
    assert main(["parse", str(tmp_path / "lines.txt")]) == 0
    output = capsys.readouterr().out
    graphs = [penman.decode(block) for block in output.strip().split("\n\n")]
    assert [graph.instances()[0].target for graph in graphs[:2]] == ["open-01", "flood"]
    assert ["doubt" in graph.metadata for graph in graphs] == [False, True, True]
    assert "\x1b" not in output


def test_attack_shows_sentences_labels_graphs_and_reasons(capsys):
    arguments = [
        "Pell is not a port.",
        "--label",
        "refutes",
        "--attacks",
        "negation_removal,number_flip",
    ]
    assert main(["attack", *arguments]) == 0
    output = capsys.readouterr().out
    assert (
        "negation_removal (contradictory: SUPPORTS, logical)\n  Pell is a port.\n    (p" in output
    )
    assert "the claim has no number or date" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.csv --out run", "There is no file missing.csv"),
        ("run ~$claims.csv --out run", "There is no file"),
        ("generate ~no-such-user/run", "There is no run in"),
        ("attack It --label maybe --cache ~no-such-user", "Unknown label 'maybe'"),
        ("run empty.csv --out run", "empty.csv is empty"),
        ("run odd.csv --out run", "row 2, the label is unknown ('maybe')"),
        ("run one.csv --out run", "two labels"),
        ("run --out run --attacks negation", "Unknown attack 'negation'"),
        ("run --out run --base-model ./nowhere", "no model folder ./nowhere"),
        ("run --out run --base-model not!a!name", "Cannot find the model"),
        ("run --out run --judge gpt", "Unknown judge 'gpt'"),
        ("run --out run --limit 0", "limit"),
        ("run --out run --config missing.yaml", "no file missing.yaml"),
        ("run --out .", "is not an AdvERSEM run"),
        ("run --out gs://bucket/run", "name a folder"),
        ("run", "--out"),
        ("ingest one.csv --out odd.csv/run", "Cannot write to the folder"),
        ("generate run", "There is no run in"),
        ("attack It --label maybe", "Unknown label 'maybe'"),
        ("parse empty.csv", "is empty"),
    ],
)
def test_bad_input_gets_one_message_before_anything_starts(
    arguments, message, tmp_path, monkeypatch, capsys
):
    files = {
        "empty.csv": "",
        "odd.csv": "claim,evidence,label\nA,B,maybe",
        "one.csv": "claim,evidence,label\nA,B,true",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split(" ")) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path.name for path in tmp_path.iterdir()} == set(files)
