"""TextAttack's recipe PWWS, on the rows that worst_case.py searched against one judge.

    python benchmarks/worst_case_textattack.py FOLDER/fever-report SPEC [--rows 50] [--budget 200]

It needs textattack, and NLTK's wordnet and stopwords. PWWS swaps words of the text for WordNet's
synonyms, and takes the label for unchanged. An answer with no label is taken to be faithful if the
judge passes it. Its successes are written for worst_case_audit.py.
"""

import argparse
import json
import sys
from pathlib import Path
from unittest.mock import MagicMock

import nltk
import numpy as np
from worst_case import read_rows, write_finds

from adversem_core import Label, Run, load_judge

# TextAttack imports flair for other recipes, and flair does not run with this release of transformers.
sys.modules |= dict.fromkeys(("flair", "flair.data", "flair.models"), MagicMock())
nltk.download = MagicMock()  # it would fetch its data at each start


def attack_rows(claims, checker, budget):
    from textattack.attack_recipes import PWWSRen2019
    from textattack.attack_results import SuccessfulAttackResult
    from textattack.models.wrappers import ModelWrapper

    class Judge(ModelWrapper):
        model, evidence = None, ()

        def __call__(self, texts):
            verdicts = [checker.check(text, self.evidence) for text in texts]
            # The larger of the two is then the verdict.
            scores = [(v.score + (v.prediction is Label.SUPPORTS)) / 2 for v in verdicts]
            return np.array([[1 - score, score] for score in scores])

    attack = PWWSRen2019.build(judge := Judge())
    attack.goal_function.query_budget, attack.goal_function.use_cache = budget, False
    for claim in claims:
        judge.evidence = claim.evidence
        passes = int(judge([claim.claim]).argmax())
        if claim.label or passes:
            result = attack.attack(claim.claim, passes)
            yield {
                "claim_id": claim.claim_id,
                "fooled": isinstance(result, SuccessfulAttackResult),
                "queries": result.num_queries,
                "steps": ["PWWS"],
                "text": result.perturbed_text(),
                "evidence": claim.evidence,
                "label": claim.label or Label.SUPPORTS,
                "start": 0,
            }


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("judge")
    options.add_argument("--rows", type=int, default=50)
    options.add_argument("--budget", type=int, default=200)
    arguments = options.parse_args()
    run = Run.open(arguments.folder / "run")
    searched = {each["claim_id"]: each for each in read_rows(run, arguments.judge, "either")}
    claims = [claim for claim in run.claims() if claim.claim_id in searched][: arguments.rows]
    rows = list(attack_rows(claims, load_judge(arguments.judge), arguments.budget))
    write_finds(run, rows, arguments.judge, "either", kind="pwws")
    finds = [each["queries"] for each in rows if each["fooled"]]
    figures = {
        "rows": len(rows),
        "fooled": len(finds),
        "within 20 queries": sum(queries <= 20 for queries in finds),
        "median queries of a success": float(np.median(finds)),
        "fooled by the search": sum(searched[each["claim_id"]]["fooled"] for each in rows),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
