"""Choose the entailment check's model and thresholds on half of some labelled pairs; test on the rest.

python benchmarks/entailment_check.py DATA/pairs
"""

import argparse
import csv
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adversem_core.generation.checks.entailment import RelationCheck, score_relations
from adversem_core.hashing import make_rng
from adversem_core.labels import Label, Relation, parse_label
from adversem_core.models.classifier import Classifier
from adversem_core.models.model_files import find_model

CANDIDATES = (
    "cross-encoder/nli-MiniLM2-L6-H768",
    "cross-encoder/nli-deberta-v3-xsmall",
    "cross-encoder/nli-deberta-v3-small",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
)
RELATIONS = (Relation.EQUIVALENT, Relation.WEAKER, Relation.CONTRARY)
# The share of true relations that a threshold may cost. At 5%, it also takes a sixth of our hedges.
WRONGLY_REJECTED = 0.01
PAWS_ROWS = 1000


@dataclass(frozen=True)
class Example:
    comparison: RelationCheck
    holds: bool
    group: str  # pairs made from one source pair share a half


def rows(path, delimiter="\t", encoding="utf-8"):
    quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    with path.open(encoding=encoding, newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter, quoting=quoting))


def nli_pairs(folder):
    for name in ("negation-rte.txt", "negation-snli.txt"):
        for row in rows(folder / name, encoding="cp1252"):
            yield (
                row["Text"],
                row["Hypothesis"],
                row["gold_label"],
                name + str(int(row["index"]) // 3),
            )
    for row in rows(folder / "nan-nli.csv", ","):
        yield row["premise"], row["hypothesis"], row["label"], row["premise"]
    for row in rows(folder / "sick-trial.txt"):
        yield row["sentence_A"], row["sentence_B"], row["entailment_judgment"], row["sentence_A"]


def examples(folder):
    for first, second, name, group in nli_pairs(folder):
        label = parse_label(name)
        yield Example(RelationCheck(first, second, Relation.WEAKER), label is Label.SUPPORTS, group)
        if (
            "rte" not in group[:16] and label is not Label.NOT_SUPPORTED
        ):  # RTE marks no contradictions
            yield Example(
                RelationCheck(first, second, Relation.CONTRARY), label is Label.REFUTES, group
            )
    for row in rows(folder / "paws-dev.tsv")[:PAWS_ROWS]:
        comparison = RelationCheck(row["sentence1"], row["sentence2"], Relation.EQUIVALENT)
        yield Example(comparison, row["label"] == "1", row["sentence1"])


def scored(name, half):
    """For each relation, the confidences where it holds and where it does not."""
    model = Classifier(find_model(name))
    started = time.perf_counter()
    scores = np.array(score_relations(model, [example.comparison for example in half]))
    print(f"\n{name}: {time.perf_counter() - started:.0f} s")
    holds = np.array([example.holds for example in half])
    relations = np.array([example.comparison.relation for example in half])
    return {
        r: (scores[(relations == r) & holds], scores[(relations == r) & ~holds]) for r in RELATIONS
    }


def show(scores, thresholds):
    """Print the error rates, and return the mean share of false relations caught."""
    caught = []
    for relation, (true, false) in scores.items():
        lost, stopped = (true < thresholds[relation]), (false < thresholds[relation])
        caught.append(stopped.mean())
        print(
            f"  {relation:11} threshold {thresholds[relation]:.2g}: "
            f"rejects {lost.sum()}/{len(true)} true ({lost.mean():.1%}), "
            f"{stopped.sum()}/{len(false)} false ({stopped.mean():.1%})",
            flush=True,
        )
    return np.mean(caught)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    tuning, held_out = [], []
    for example in examples(parser.parse_args().pairs):
        (tuning if make_rng(example.group).random() < 0.5 else held_out).append(example)

    thresholds, caught = {}, {}
    for name in CANDIDATES:
        scores = scored(name, tuning)
        thresholds[name] = {
            relation: float(f"{np.quantile(true, WRONGLY_REJECTED):.2g}")
            for relation, (true, _) in scores.items()
        }
        caught[name] = show(scores, thresholds[name])
    best = max(caught, key=caught.get)
    print("\nThe best of these, on the other half:", end="")
    show(scored(best, held_out), thresholds[best])


if __name__ == "__main__":
    main()
