"""F1 of the triples on CaRB's dev file.

    python benchmarks/triples.py DATA [--half building]

Sentences are split into two halves by a hash. The rules were written against the building half.
Matching follows CaRB's rule, in our own code. A tuple is its subject, its relation, and its other
arguments as one. Two tuples share the words that they have in the same slot, and nothing unless
their relations share one. Recall is the mean, over gold tuples, of the best share that any triple
has of the tuple's words. Precision pairs triples with gold tuples one to one, best first, and is the
mean share of a triple's words that its partner has. Context arguments ("C: …") are left out.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.hashing import make_rng
from adversem_core.srl.propositions import split_triple
from adversem_core.srl.rules import SentenceLabeller


def slots(subject, relation, *others):
    return [Counter(part.split()) for part in (subject, relation, " ".join(others))]


def read_gold(path):
    gold = defaultdict(list)
    for line in path.read_text(encoding="utf-8").splitlines():
        sentence, relation, *arguments = line.strip().split("\t")
        subject, *others = [each for each in arguments if not each.startswith("C: ")] or [""]
        gold[sentence].append(slots(subject, relation, *others))
    return gold


def size(parts):
    return sum(part.total() for part in parts)


def shared(triple, gold):
    common = [ours & theirs for ours, theirs in zip(triple, gold, strict=True)]
    return size(common) if common[1] else 0


def credit(triples, golds):
    """The sums for precision and recall, and the numbers of triples and of gold tuples."""
    recall = sum(max((shared(t, g) for t in triples), default=0) / size(g) for g in golds)
    pairs = [
        (shared(triple, gold) / size(triple), ours, theirs)
        for ours, triple in enumerate(triples)
        for theirs, gold in enumerate(golds)
    ]
    precision = 0.0
    while pairs:
        share, ours, theirs = max(pairs)
        precision += share
        pairs = [pair for pair in pairs if pair[1] != ours and pair[2] != theirs]
    return precision, recall, len(triples), len(golds)


def scores(precision, recall, triples, golds):
    precision, recall = precision / triples, recall / golds
    return precision, recall, 2 * precision * recall / (precision + recall)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["building", "held-out"], default="held-out")
    options = parser.parse_args()
    gold = read_gold(options.data / "roles/carb-dev.tsv")
    is_building = options.half == "building"
    texts = [text for text in gold if (make_rng("half", text).random() < 0.5) == is_building]
    annotations = SentenceLabeller(find_spacy_model("en_core_web_sm"))(texts)
    table = np.array(
        [
            credit([slots(*split_triple(text, each)) for each in annotation.triples], gold[text])
            for text, annotation in zip(texts, annotations, strict=True)
        ]
    )
    draws = np.random.default_rng(0).integers(len(table), size=(2000, len(table)))
    low, high = np.quantile(scores(*table[draws].sum(1).T)[2], [0.025, 0.975])
    precision, recall, f1 = scores(*table.sum(0))
    print(
        f"{len(texts)} sentences of the {options.half} half, {table[:, 3].sum():,.0f} gold tuples, "
        f"{table[:, 2].sum():,.0f} triples\n"
        f"precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f} ({low:.3f} to {high:.3f})"
    )


if __name__ == "__main__":
    main()
