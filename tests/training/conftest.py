import json
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
from tiny_models import save_bert, save_chat_model, spelling

from adversem_core.config.settings import TrainSettings
from adversem_core.labels import Label
from adversem_core.llm.prompt_templates import Prompts
from adversem_core.models.model_files import find_model
from adversem_core.training.job import TrainingJob
from adversem_core.training.loop import train_judge
from adversem_core.training.rows import TrainingRow


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """An untrained NLI model with a vocabulary so small that it loads at once."""
    words = "is not port it rained all day has quay of stone claim word"
    classes = ["contradiction", "entailment", "neutral"]
    return save_bert(tmp_path_factory.mktemp("small"), [*words.split(), *spelling()], classes)


@pytest.fixture(scope="session")
def tiny_chat(tmp_path_factory):
    return save_chat_model(tmp_path_factory.mktemp("chat"), initializer_range=0.2)


@pytest.fixture(scope="session")
def rows():
    return [
        TrainingRow(f"{town} is {word} port.", (f"{town} is a port.",), label)
        for town in ("Pell", "Aske", "Brill", "Corvale")
        for word, label in (("a", Label.SUPPORTS), ("not a", Label.REFUTES))
    ]


@pytest.fixture
def job_for(tmp_path, small_model, rows):
    """Make a job with its own run folder. Keywords that are not fields of a job are settings."""

    def job(**given):
        fields = {
            name: given.pop(name) for name in list(given) if name in TrainingJob.__annotations__
        }
        base = find_model(str(fields.pop("base", small_model)))
        settings = TrainSettings(**{"batch_size": 8, "learning_rate": 0.005, **given})
        labels, prompt = frozenset(row.label for row in rows), Prompts(None)["judge"]
        folder = str(tmp_path / uuid4().hex)
        usual = TrainingJob(
            "regular", folder, "key", base, settings, 0, 4, rows, [], labels, prompt
        )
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
