"""Labelled F1 of the role labeller on Universal Propositions' English dev file.

    python benchmarks/role_labels.py DATA [--half building] [--errors]

Documents are split into two halves by a hash. The rules were written against the building half.
The labeller gets the raw sentence and finds the predicates itself. The file marks each argument on
its head word, so an argument is right if its predicate and its label are, and its own head is that
word. A name, date or number is one word to the labeller, and matches a head anywhere inside it.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adversem_core.amr.syntax.analyzer import Analyzer
from adversem_core.amr.syntax.clues import NameClues
from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.hashing import make_rng
from adversem_core.srl.predicates import find_predicates, find_preposition_object
from adversem_core.srl.rules import label_arguments


@dataclass
class Gold:
    document: str
    text: str
    starts: list[int]
    rows: list[list[str]]

    def tokens_of(self, word):
        return [at for at, start in enumerate(self.starts) if word.start <= start < word.end]

    def arguments(self):
        """(predicate, head, label), less the marks on the predicate itself."""
        predicates = [at for at, row in enumerate(self.rows) if row[10:11] not in ([], ["_"], [""])]
        return {
            (predicate, at, row[11 + column])
            for column, predicate in enumerate(predicates)
            for at, row in enumerate(self.rows)
            if row[11 + column] not in {"_", "V", "C-V"}
        }


def read_gold(path):
    document = ""
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        lines = block.split("\n")
        notes = dict(line[2:].split(" = ", 1) for line in lines if line[0] == "#" and " = " in line)
        document = notes.get("newdoc id", document)
        rows = [row for line in lines if (row := line.split("\t"))[0].isdigit()]
        starts, at = [], 0
        for row in rows:
            starts.append(at := notes["text"].index(row[1], at))
            at += len(row[1])
        yield Gold(document, notes["text"], starts, rows)


def content_head(word):
    """Universal Dependencies heads a phrase by its noun, and a clause with "be" by what is said."""
    if word.dep in {"prep", "agent", "dative"} and (inner := find_preposition_object(word)):
        return content_head(inner)
    if word.lemma == "be" and not word.find_child("expl"):
        said = word.find_child("attr", "acomp") or word.find_child("prep")
        return content_head(said) if said else word
    return word


def predicted(sentence, gold, wanted):
    found = set()
    for predicate in find_predicates(sentence):
        verb = (gold.tokens_of(predicate.verb) or [-1])[-1]
        for top, role in label_arguments(predicate).items():
            options = [(verb, at, role) for at in gold.tokens_of(content_head(top))]
            missed = (verb, -1 - top.index, role)
            found.add(next((option for option in options if option in wanted), missed))
    return found


def scores(right, found, wanted):
    return right / found, right / wanted, 2 * right / (found + wanted)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["building", "held-out"], default="held-out")
    parser.add_argument("--errors", action="store_true", help="list the commonest mistakes")
    options = parser.parse_args()
    golds = [
        gold
        for gold in read_gold(options.data / "roles/en_ewt-up-dev.conllu")
        if (make_rng("half", gold.document).random() < 0.5) == (options.half == "building")
    ]
    analyzer = Analyzer(find_spacy_model("en_core_web_sm"))
    sentences = analyzer.analyze([gold.text for gold in golds], [NameClues()] * len(golds))
    print(f"{len(golds):,} sentences of the {options.half} half")
    for name, kinds in (("verbs", {"VERB"}), ("verbs and copulas", {"VERB", "AUX"})):
        by_document, mistakes = {}, Counter()
        for gold, sentence in zip(golds, sentences, strict=True):
            wanted = {each for each in gold.arguments() if gold.rows[each[0]][3] in kinds}
            found = predicted(sentence, gold, wanted)
            # Whatever is predicted for a word that is no verb at all counts against precision.
            found = {each for each in found if "AUX" in kinds or gold.rows[each[0]][3] != "AUX"}
            counts = np.array([len(found & wanted), len(found), len(wanted)])
            by_document[gold.document] = by_document.get(gold.document, 0) + counts
            mistakes.update(f"missed {r} of {gold.rows[v][2]}" for v, _, r in wanted - found)
            mistakes.update(f"wrong {r} of {gold.rows[v][2]}" for v, _, r in found - wanted)
        table = np.array(list(by_document.values()))
        draws = np.random.default_rng(0).integers(len(table), size=(2000, len(table)))
        low, high = np.quantile(scores(*table[draws].sum(1).T)[2], [0.025, 0.975])
        precision, recall, f1 = scores(*table.sum(0))
        print(
            f"{name}: {table[:, 2].sum():,} arguments, precision {precision:.3f}, "
            f"recall {recall:.3f}, F1 {f1:.3f} ({low:.3f} to {high:.3f})"
        )
    for mistake, count in mistakes.most_common(60 * options.errors):
        print(f"{count:4} {mistake}")


if __name__ == "__main__":
    main()
