import json
import string
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    BertConfig,
    BertForSequenceClassification,
    BertTokenizer,
)

from adversem_core.config.train import TrainSettings
from adversem_core.labels import Label
from adversem_core.llm.prompting import Prompts
from adversem_core.models.hub import find_model
from adversem_core.training.job import train_judge
from adversem_core.training.mixes import TrainingRow
from adversem_core.training.plan import Job


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """An untrained NLI model with a vocabulary so small that it loads at once."""
    folder = tmp_path_factory.mktemp("small")
    words = (
        "[PAD] [UNK] [CLS] [SEP] [MASK] is not port it rained all day has quay of stone claim word"
    )
    pieces = [*words.split(), *string.ascii_lowercase, *string.punctuation]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    classes = dict(enumerate(["contradiction", "entailment", "neutral"]))
    config = BertConfig(
        vocab_size=len(pieces),
        num_hidden_layers=1,
        initializer_range=0.2,
        id2label=classes,
        **sizes,
    )
    torch.manual_seed(0)
    BertForSequenceClassification(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_chat(tmp_path_factory):
    real = find_model("HuggingFaceTB/SmolLM2-135M-Instruct").folder
    folder = tmp_path_factory.mktemp("chat")
    sizes = {"hidden_size": 36, "intermediate_size": 64, "head_dim": 4, "num_hidden_layers": 2}
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(real, initializer_range=0.2, **sizes)
    AutoModelForCausalLM.from_config(config, dtype=torch.float32).save_pretrained(folder)
    AutoTokenizer.from_pretrained(real).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def rows():
    return [
        TrainingRow(f"{town} is {word} port.", (f"{town} is a port.",), label)
        for town in ("Pell", "Aske", "Brill", "Corvale")
        for word, label in (("a", Label.SUPPORTS), ("not a", Label.REFUTES))
    ]


@pytest.fixture
def job_for(tmp_path, small_model, rows):
    """A job with a run folder of its own. What is no field of a job is a setting."""

    def job(**given):
        fields = {name: given.pop(name) for name in list(given) if name in Job.__annotations__}
        base = find_model(str(fields.pop("base", small_model)))
        settings = TrainSettings(**{"batch_size": 8, "learning_rate": 0.005, **given})
        labels, prompt = frozenset(row.label for row in rows), Prompts(None)["judge"]
        folder = str(tmp_path / uuid4().hex)
        usual = Job("regular", folder, "key", base, settings, 0, 4, rows, [], labels, prompt)
        return replace(usual, **fields)

    return job


@pytest.fixture(scope="session")
def record_of():
    def record(job):
        return json.loads(Path(job.location, job.folder, "training.json").read_text())

    return record


@pytest.fixture(scope="session")
def trained(record_of):
    def train(job):
        list(train_judge(job))
        return record_of(job)

    return train
