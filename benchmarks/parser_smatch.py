"""The embedded parser's Smatch against gold AMR graphs, with failures counted as empty graphs.

    python benchmarks/parser_smatch.py DATA/amr/little-prince-train.txt

Only the first half of the file was read while writing the parser; the second is held out.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import smatch

from adversem_core.amr.graphs import MalformedGraph, read_graph
from adversem_core.amr.parser import EmbeddedParser
from adversem_core.amr.syntax.spacy_model import find_spacy_model

NOTHING = "(x / no-graph)"


def gold_graphs(path):
    for block in path.read_text(encoding="utf-8").split("\n\n"):
        if sentence := re.search(r"^# ::snt (.*)", block, re.MULTILINE):
            lines = [line for line in block.splitlines() if not line.startswith("#")]
            yield sentence[1], " ".join(lines)


def counts(parse, gold):
    """Matching, predicted and gold triples. A graph that does not read back matches nothing."""
    smatch.match_triple_dict.clear()
    try:
        predicted = read_graph(parse.graph.text).line
        return smatch.get_amr_match(predicted, gold)
    except (MalformedGraph, AttributeError):
        return 0, 0, smatch.get_amr_match(NOTHING, gold)[2]


def f1(rows):
    matching, predicted, gold = rows.sum(axis=0)
    return 2 * matching / (predicted + gold)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("gold", type=Path)
    options.add_argument("--half", choices=["first", "second"], default="second")
    arguments = options.parse_args()
    pairs = list(gold_graphs(arguments.gold))
    middle = len(pairs) // 2
    sentences, golds = zip(
        *(pairs[:middle] if arguments.half == "first" else pairs[middle:]), strict=True
    )
    parses = EmbeddedParser(find_spacy_model("en_core_web_sm")).parse(sentences)
    rows = np.array(list(map(counts, parses, golds)))
    random = np.random.default_rng(0)
    low, high = np.quantile(
        [f1(random.choice(rows, len(rows))) for _ in range(1000)], [0.025, 0.975]
    )
    print(f"{len(rows)} sentences, {(rows[:, 1] == 0).sum()} without a readable graph")
    print(f"Smatch {f1(rows):.3f} (95% interval {low:.3f} to {high:.3f})")
    rows[[parse.doubt is not None for parse in parses], :2] = 0
    print(
        f"Smatch {f1(rows):.3f} if the {(rows[:, 1] == 0).sum()} doubted parses count as failures"
    )


if __name__ == "__main__":
    main()
