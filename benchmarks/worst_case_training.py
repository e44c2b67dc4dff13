"""A trained judge's worst case beside its base's, before and after a round of training on finds.

    python benchmarks/worst_case_training.py RUN [--rows 60] [--train-rows 250] [--steps 60]

RUN is a generated run, which this changes. Both trainings start from the base, and a tuned one takes
the same number of steps. The finds are those against the first trained judge, on the train split.
"""

import argparse
import logging

from worst_case import HEADER, read_rows, summarize

from adversem_core import Run, Settings, search_judges, train_judges


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("run")
    options.add_argument("--rows", type=int, default=60)
    options.add_argument("--train-rows", type=int, default=250)
    options.add_argument("--steps", type=int, help="to tune a judge, where the default stacks one")
    arguments = options.parse_args()
    logging.getLogger("adversem").setLevel(logging.WARNING)
    run = Run.open(arguments.run)
    tuning = {"steps": arguments.steps, "mixes": ["adversarial"], "dev_rows": 0}
    training = Settings(train=tuning if arguments.steps else {})

    def search(title, judge, split, rows):
        wanted = {"judges": [judge], "split": split}
        search_judges(run, settings=Settings(search=wanted, limit=rows))
        ids = {claim.claim_id for claim in run.claims() if claim.split == split}
        found = [row for row in read_rows(run, judge, "either") if row["claim_id"] in ids]
        print("|", " | ".join(map(str, [title, split, *summarize(found)])), "|", flush=True)

    print(HEADER)
    search("base", "base", "test", arguments.rows)
    train_judges(run, settings=training)
    search("trained", "adversarial", "test", arguments.rows)
    search("trained", "adversarial", "train", arguments.train_rows)
    train_judges(run, settings=training)
    search("trained on finds too", "adversarial", "test", arguments.rows)


if __name__ == "__main__":
    main()
