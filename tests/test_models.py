import json
import shutil

import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from adversem_core.config.train import TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question
from adversem_core.models.classifier import load_pretrained
from adversem_core.models.hub import find_model
from adversem_core.models.pairs import Pair, encode

EVIDENCE = ("Pell is a fishing port in Norway.",)


def with_classes(model, folder, names):
    shutil.copytree(model, folder)
    config = json.loads((folder / "config.json").read_text())
    config |= {"id2label": dict(enumerate(names)), "label2id": {n: i for i, n in enumerate(names)}}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_the_default_judge_answers_in_the_order_asked():
    claims = ["Pell, as everyone along that coast knows, is not a port.", "Pell is a port."]
    verdicts = judge_from_spec(f"hf:{TrainSettings().base_model}").judge(
        [Question(c, EVIDENCE) for c in claims]
    )
    assert [verdict.prediction for verdict in verdicts] == ["REFUTES", "SUPPORTS"]
    assert verdicts[0].score < 0.1 < 0.9 < verdicts[1].score


def test_classes_are_matched_by_name(tiny_model, tmp_path):
    orders = (
        ["entailment", "neutral", "contradiction"],
        ["Neutral", "SUPPORTS", "REFUTES"],
        ["nei", "false", "true"],
    )
    judges = [judge_from_spec(f"hf:{with_classes(tiny_model, tmp_path / o[0], o)}") for o in orders]
    assert sum(
        judge.judge([Question("Pell is.", EVIDENCE)])[0].score for judge in judges
    ) == pytest.approx(1)
    assert len({judge.key for judge in judges}) == 3


def test_unnamed_classes_are_refused(tiny_model, tmp_path):
    folder = with_classes(tiny_model, tmp_path / "model", ["LABEL_0", "LABEL_1", "LABEL_2"])
    with pytest.raises(AdversemError, match="id2label"):
        judge_from_spec(f"hf:{folder}")


def test_a_model_with_no_trained_head_is_refused(tiny_model, tmp_path):
    AutoModel.from_pretrained(tiny_model).save_pretrained(
        shutil.copytree(tiny_model, tmp_path / "bare")
    )
    with pytest.raises(AdversemError, match="would be random"):
        load_pretrained(find_model(str(tmp_path / "bare")))


def test_only_evidence_is_cut(tiny_model):
    tokenizer, claim = AutoTokenizer.from_pretrained(tiny_model), "Pell is a very large port."
    tokens = encode(tokenizer, Pair("word " * 300, claim), 64)
    assert (len(tokens), tokens.evidence_cut) == (64, True)
    assert claim in tokenizer.decode(tokens.features["input_ids"])


def test_a_claim_too_long_to_read_is_unanswered(tiny_model):
    long, short = judge_from_spec(f"hf:{tiny_model}").judge(
        [Question(c, EVIDENCE) for c in ("word " * 600, "Hi.")]
    )
    assert (long.prediction, long.score) == (None, None)
    assert "longer" in long.reason
    assert short.prediction is not None


def test_a_separator_in_the_text_stays_text(tiny_model):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    ids = encode(tokenizer, Pair("one [SEP] two", "three [SEP]"), 64).features["input_ids"]
    assert ids.count(tokenizer.sep_token_id) == 2


@pytest.mark.parametrize("words", [3, 100, 200, 400])
def test_the_deberta_short_cut_changes_no_output(tiny_model, words):
    tokenizer, quick = load_pretrained(find_model(str(tiny_model)))
    plain = AutoModelForSequenceClassification.from_pretrained(tiny_model)
    inputs = tokenizer(
        [" ".join(map(str, range(words))), "short"], padding=True, return_tensors="pt"
    )
    torch.testing.assert_close(quick(**inputs).logits, plain(**inputs).logits)
