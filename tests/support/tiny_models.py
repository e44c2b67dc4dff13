"""Untrained models of real architectures, so small that they load at once."""

import json
import string

from adversem_core.config.settings import TrainSettings
from adversem_core.models.model_files import find_model

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NLI_CLASSES = ("entailment", "neutral", "contradiction")
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}

# Reading a whole vocabulary would take longer than all else that a test does with the model.
_COMMON_PIECES = 4000


def spelling(letters=string.ascii_lowercase):
    """Return the word pieces with which BERT spells out a word that it does not know."""
    return [*letters, *string.punctuation, *(f"##{letter}" for letter in letters)]


def save_bert(folder, pieces, classes=NLI_CLASSES, is_cased=False, **config):
    """Save a tiny BERT classifier, or a bare encoder if there are no *classes*."""
    from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces])
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = BertTokenizer(vocabulary, do_lower_case=not is_cased, model_max_length=512)
    head = {"id2label": dict(enumerate(classes)), "initializer_range": 0.2} if classes else {}
    shape = BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **SIZES | head | config)
    return _save(folder, tokenizer, BertForSequenceClassification if classes else BertModel, shape)


def save_architecture(folder, name, classes=NLI_CLASSES, **config):
    """Save a tiny model of transformers' class *name*, with a character-level vocabulary."""
    import transformers

    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *spelling()])
    tokenizer = transformers.BertTokenizer({piece: number for number, piece in enumerate(pieces)})
    build = getattr(transformers, name)
    markers = {f"{marker}_token_id": 0 for marker in ("pad", "bos", "eos", "cls", "sep")}
    sizes = {"vocab_size": len(pieces), "num_hidden_layers": 1, **SIZES, **markers}
    shape = build.config_class(id2label=dict(enumerate(classes)), **sizes | config)
    return _save(folder, tokenizer, build, shape)


def save_deberta(folder):
    """Save a tiny model with the default judge's architecture and its commoner tokens."""
    from transformers import AutoConfig, AutoModelForSequenceClassification, DebertaV2Tokenizer

    real = find_model(TrainSettings().base_model).folder
    pieces = [
        (piece, score)
        for rank, (piece, score) in enumerate(_tokenizer_model(real)["vocab"])
        if rank < _COMMON_PIECES or (len(piece) == 1 and piece < "\u0250")
    ]
    tokenizer = DebertaV2Tokenizer(vocab=pieces, model_max_length=512)
    shape = AutoConfig.from_pretrained(
        real,
        vocab_size=len(tokenizer),
        num_hidden_layers=1,
        pooler_hidden_size=SIZES["hidden_size"],
        initializer_range=0.2,
        **SIZES,
    )
    return _save(folder, tokenizer, AutoModelForSequenceClassification.from_config, shape)


def save_chat_model(folder, **config):
    """Save a tiny model with SmolLM2's architecture, chat template and tokenizer."""
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    real = find_model(CHAT_MODEL).folder
    sizes = {"hidden_size": 36, "intermediate_size": 64, "head_dim": 4, "num_hidden_layers": 2}
    shape = AutoConfig.from_pretrained(real, dtype="float32", **sizes | config)
    tokenizer = AutoTokenizer.from_pretrained(real)
    return _save(folder, tokenizer, AutoModelForCausalLM.from_config, shape)


def _tokenizer_model(folder):
    return json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]


def _save(folder, tokenizer, build, shape):
    import torch

    torch.manual_seed(0)
    build(shape).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
