import json
import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tiny_models import save_architecture
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from adversem_core.config.settings import Settings, TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.generation.generator import compute_input_keys
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question
from adversem_core.models.classifier import load_pretrained
from adversem_core.models.loading import load_model
from adversem_core.models.model_files import find_model
from adversem_core.models.pairs import TextPair, encode_pair
from adversem_core.srl.token_classifier import TokenClassifier
from adversem_core.stages.training import find_base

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


CLASSIFIER = "BertForSequenceClassification"


def judge_with(folder):
    return judge_from_spec(f"hf:{folder}").judge([Question("Pell is.", EVIDENCE)])[0]


def check_entailment_with(folder):
    compute_input_keys(Settings(generate={"entailment_model": str(folder)}).generate)


def load_as_base(folder):
    base = find_base(Settings(train={"base_model": str(folder)}))
    options = {"num_labels": 3, "ignore_mismatched_sizes": True}
    return load_model(base, AutoModelForSequenceClassification, new_head=True, **options)[1]


def change_config(folder, **entries):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))
    return folder


def change_weights(path, change):
    save_file(change({name: t.clone() for name, t in load_file(path).items()}), path)


@pytest.mark.parametrize("use", [judge_with, check_entailment_with])
@pytest.mark.parametrize(
    ("name", "config", "cause"),
    [
        ("ModernBertForTokenClassification", {}, "a token classifier"),
        ("BertForTokenClassification", {}, "a token classifier"),
        ("ModernBertForQuestionAnswering", {}, "a question-answering model"),
        ("BertForMultipleChoice", {}, "a multiple-choice model"),
        ("ModernBertForMaskedLM", {}, "a masked language model"),
        ("T5ForConditionalGeneration", {"d_ff": 8}, "a sequence-to-sequence"),
        ("BertForNextSentencePrediction", {}, "a model of an unknown kind"),
        ("BertModel", {}, "a bare encoder"),
        (CLASSIFIER, {"classes": ["LABEL_0"]}, "a reranker"),
        (CLASSIFIER, {"problem_type": "regression"}, "a reranker or regression"),
    ],
)
def test_a_model_of_another_kind_is_refused_as_what_it_is(tmp_path, use, name, config, cause):
    with pytest.raises(AdversemError, match=f"is {cause}.*{name}"):
        use(save_architecture(tmp_path, name, **config))


def test_modernbert_serves_only_with_the_head_that_it_was_built_for(tmp_path):
    kind, roles = "ModernBertForSequenceClassification", ["O", "B-ARG0", "I-ARG0"]
    assert judge_with(save_architecture(tmp_path / "nli", kind)).is_answered
    with pytest.raises(AdversemError, match="is a sequence classifier"):
        TokenClassifier(find_model(str(save_architecture(tmp_path / "roles", kind, roles))))


@pytest.mark.parametrize("use", [judge_with, check_entailment_with, load_as_base])
@pytest.mark.parametrize("lost", ["tokenizer*", "tokenizer.json"])
def test_a_folder_with_no_vocabulary_is_refused(tmp_path, use, lost):
    for file in save_architecture(tmp_path, CLASSIFIER).glob(lost):
        file.unlink()
    with pytest.raises(AdversemError, match="has no tokenizer files"):
        use(tmp_path)


@pytest.mark.parametrize("use", [judge_with, load_as_base])
def test_a_tokenizer_that_is_empty_or_another_models_is_refused(tmp_path, use):
    for rows in (20, 5000):
        with pytest.raises(AdversemError, match="do not belong together"):
            use(save_architecture(tmp_path, CLASSIFIER, vocab_size=rows))
    type(AutoTokenizer.from_pretrained(tmp_path))().save_pretrained(tmp_path)
    with pytest.raises(AdversemError, match="only special tokens"):
        use(tmp_path)


def test_spare_embeddings_and_unused_special_tokens_are_accepted(tmp_path):
    assert judge_with(save_architecture(tmp_path, CLASSIFIER, vocab_size=256)).is_answered
    tokenizer = AutoTokenizer.from_pretrained(save_architecture(tmp_path, CLASSIFIER))
    tokenizer.add_tokens(["<image>"], special_tokens=True)
    tokenizer.save_pretrained(tmp_path)
    assert judge_with(tmp_path).is_answered


@pytest.mark.parametrize("use", [judge_with, load_as_base])
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"num_hidden_layers": 3}, r"no weights that fit.*layer\.2"),
        ({"num_hidden_layers": 1}, r"leave unused.*layer\.1"),
        ({"intermediate_size": 8}, "no weights that fit|other shapes"),
    ],
)
def test_a_body_that_would_be_partly_random_or_unused_is_refused(tmp_path, use, config, cause):
    save_architecture(tmp_path, CLASSIFIER, num_hidden_layers=2)
    with pytest.raises(AdversemError, match=cause):
        use(change_config(tmp_path, **config))


def test_a_second_head_is_refused_and_one_left_from_pretraining_is_not(tmp_path):
    weights = save_architecture(tmp_path, CLASSIFIER) / "model.safetensors"
    change_weights(weights, lambda saved: saved | {"cls.predictions.bias": torch.ones(2)})
    assert judge_with(tmp_path).is_answered
    change_weights(weights, lambda saved: saved | {"gate.weight": torch.ones(2)})
    with pytest.raises(AdversemError, match=r"leave unused, such as gate\.weight"):
        judge_with(tmp_path)


@pytest.mark.parametrize(
    "name", ["BertModel", "ModernBertForMaskedLM", "ModernBertForTokenClassification"]
)
def test_any_encoder_is_a_base_and_gets_a_new_head(tmp_path, name):
    saved = load_file(save_architecture(tmp_path, name) / "model.safetensors")
    model = load_as_base(tmp_path)

    def was_saved(weight):
        return any(torch.equal(weight, each) for each in saved.values())

    assert was_saved(model.get_input_embeddings().weight)
    assert not was_saved(model.classifier.weight)


def test_an_adapter_for_tokens_or_with_weights_missing_is_refused(tmp_path):
    base = save_architecture(tmp_path / "base", "ModernBertForSequenceClassification")
    kinds = {
        "TOKEN_CLS": AutoModelForTokenClassification,
        "SEQ_CLS": AutoModelForSequenceClassification,
    }
    for task, kind in kinds.items():
        lora = LoraConfig(task_type=task, target_modules=["Wqkv", "Wi"])
        get_peft_model(kind.from_pretrained(base), lora).save_pretrained(tmp_path / task)
    with pytest.raises(AdversemError, match=r"is a token classifier \(TOKEN_CLS"):
        judge_with(tmp_path / "TOKEN_CLS")
    assert judge_with(tmp_path / "SEQ_CLS").is_answered
    change_weights(
        tmp_path / "SEQ_CLS" / "adapter_model.safetensors",
        lambda saved: {name: each for name, each in saved.items() if "Wqkv" not in name},
    )
    with pytest.raises(AdversemError, match=r"no weights that fit.*Wqkv"):
        judge_with(tmp_path / "SEQ_CLS")


def test_only_evidence_is_cut(tiny_model):
    tokenizer, claim = AutoTokenizer.from_pretrained(tiny_model), "Pell is a very large port."
    tokens = encode_pair(tokenizer, TextPair("word " * 300, claim), 64)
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
    ids = encode_pair(tokenizer, TextPair("one [SEP] two", "three [SEP]"), 64).features["input_ids"]
    assert ids.count(tokenizer.sep_token_id) == 2


@pytest.mark.parametrize("words", [3, 100, 200, 400])
def test_the_deberta_speedup_changes_no_output(tiny_model, words):
    tokenizer, quick = load_pretrained(find_model(str(tiny_model)))
    plain = AutoModelForSequenceClassification.from_pretrained(tiny_model)
    inputs = tokenizer(
        [" ".join(map(str, range(words))), "short"], padding=True, return_tensors="pt"
    )
    torch.testing.assert_close(quick(**inputs).logits, plain(**inputs).logits)
