"""The runs that benchmarks/stacking.py trains on, and the answers that it scores."""

import random
from dataclasses import dataclass, replace

import numpy as np
from answer_attacks import write_log
from real_answers import keep_stating, load_half
from scipy.special import expit

from adversem_core import Run, Settings, generate_variants, ingest_claims
from adversem_core.amr.discourse import list_statements, load_splitter
from adversem_core.judges.stacked import ODDS_UNIT, compute_risk, compute_score
from adversem_core.judges.verdicts import Question
from adversem_core.models.model_files import find_model
from adversem_core.stages.stacking import build_examples
from adversem_core.store.locations import open_store
from adversem_core.store.run import RunFolder
from adversem_core.training.stacking.examples import Kind
from adversem_core.training.stacking.job import StackingJob

MAX_ANSWERS = 300
SPLITTER = load_splitter(Settings().generate.spacy_model)


def sample_log(rows):
    chosen = set(random.Random(0).sample(range(len(rows)), min(MAX_ANSWERS, len(rows))))
    return [row for n, row in enumerate(rows) if n in chosen]


def write_documents(folder, rows):
    folder.mkdir(exist_ok=True)
    for row in rows:
        (folder / f"{row['doc']}.txt").write_text("\n\n".join(row["context"]), encoding="utf-8")
    return folder


def prepare_run(folder, rows, as_documents=False):
    """Ingest and attack *rows* with default settings: without their labels, or without their answers too."""
    if not (folder / "ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write, name = (write_documents, "documents") if as_documents else (write_log, "log.jsonl")
        ingest_claims(run := Run.create(folder / "run"), write(folder / name, sample_log(rows)))
        generate_variants(run)
        (folder / "ready").touch()
    return Run.open(folder / "run")


def split_answer(row):
    """Return the answer's statements, each with whether people marked an error in it."""
    text, shift = row["response"].strip(), len(row["response"]) - len(row["response"].lstrip())
    spans = [(each["start"] - shift, each["end"] - shift) for each in row["spans"] or ()]
    found = list_statements(text, SPLITTER.split(text, row["question"]))
    return [(Question(s.text, tuple(row["context"])), s.overlaps(spans)) for s in found]


class Reader:
    """Keeps the base model's readings and their features, which all judges on that base share."""

    def __init__(self, folder, base_model):
        self.job = StackingJob(open_store(str(folder)), find_model(base_model), "", 0)
        self.features = {}

    def add(self, statements):
        self.features |= self.job.read_features([s for s in statements if s not in self.features])

    def load_examples(self, run, seed=0):
        settings = Settings(train={"seed": seed})
        kept = [each for each in run.variants() if each.status == "kept"]
        examples, _ = build_examples(RunFolder.open(run.location), settings, kept)
        self.add([s for each in examples for s in each.statements])
        return examples


@dataclass
class Half:
    """The answers of one half of a set."""

    rows: list
    statements: list
    reader: Reader

    @classmethod
    def load(cls, data, name, half, reader):
        rows = keep_stating(load_half(data, name, half))
        statements = list(map(split_answer, rows))
        reader.add([statement for own in statements for statement, _ in own])
        return cls(rows, statements, reader)

    def score_statements(self, design):
        """Return each answer's statements' scores. With no design, they are the base model's."""
        return [
            [score_features(design, self.reader.features[statement]) for statement, _ in own]
            for own in self.statements
        ]

    def score(self, design):
        scores = np.array([min(own) for own in self.score_statements(design)])
        return list(zip(scores, scores >= (design.threshold if design else 0.5), strict=True))

    def add_labels(self, examples):
        """Return *examples* as they would be if the log had come with people's labels and marks."""
        known = {row["id"]: (row, own) for row, own in zip(self.rows, self.statements, strict=True)}

        def label(example):
            row, own = known[example.claim.claim_id]
            if row["faithful"]:
                return replace(example, kind=Kind.LABELLED_FAITHFUL)
            marked = {statement.claim for statement, is_marked in own if is_marked}
            marks = tuple(each.claim in marked for each in example.statements)
            return replace(example, kind=Kind.LABELLED_UNFAITHFUL, marks=marks * any(marks))

        return [label(e) if e.is_answer and e.claim.claim_id in known else e for e in examples]


def score_features(design, features):
    if design is None:
        return float(expit(-ODDS_UNIT * features["doubt"]))
    return compute_score(design, compute_risk(design, features))
