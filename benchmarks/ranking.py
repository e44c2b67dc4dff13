"""Whether the ranking of judges on a log with no labels agrees with people's labels.

    python benchmarks/ranking.py DATA/answers FOLDER [--half dev] [--without MODEL ...]

Each set of natural errors is a run of its own in FOLDER, which sees no labels, and panel.py has the
judges. A judge's truth is its balanced accuracy on people's labels, at the threshold that the report
recommends. The models' scores are kept, so a second call takes minutes where the first takes hours.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from panel import MODELS
from panel_runs import PAPER, judge_run, load_rows, prepare_run
from real_answers import GROUPS
from scipy.optimize import brentq
from scipy.stats import spearmanr

from adversem_core.analysis.label_model import LabelModel
from adversem_core.analysis.log_scores import LogRows
from adversem_core.analysis.ranking import rank_judges
from adversem_core.analysis.trials import read_trials
from adversem_core.judges.verdicts import find_best_threshold
from adversem_core.review.items import spread_evenly
from adversem_core.store.run import RunFolder

LABELS, REPEATS, BUDGET = 30, 20, 0.1


class Case:
    """One set's scores, with the labels that the product never saw."""

    def __init__(self, run, rows):
        trials, faithful = (
            read_trials(RunFolder.open(run.location)),
            {r["id"]: r["faithful"] for r in rows},
        )
        selected = LogRows.select(trials)
        self.log, self.everyone = selected.collect_scores(trials), np.arange(len(selected.answers))
        self.is_bad = np.array([not faithful[each.claim.claim_id] for each in selected.answers])
        self.model = LabelModel.fit(self.log)
        self.ranking = rank_judges(self.model)
        assert [each.estimate for each in self.ranking.judges] == [
            each["estimate"] for each in run.report()["ranking"]
        ]

    def find_rates(self, judge, threshold, among):
        """Return the true shares of errors caught and of good answers flagged."""
        scores = self.log.scores[judge][among]
        flags, is_bad = scores < (threshold or 0), self.is_bad[among]
        return [flags[side & ~np.isnan(scores)].mean() for side in (is_bad, ~is_bad)]

    def find_truth(self, judge, threshold, among):
        catches, false_alarms = self.find_rates(judge, threshold, among)
        return (1 + catches - false_alarms) / 2

    def list_truths(self, ranking, among):
        return np.array([self.find_truth(e.judge, e.threshold, among) for e in ranking.judges])

    def tune(self, judge, among):
        """Return the threshold that people's labels would choose."""
        scores = self.log.scores[judge][among]
        pairs = zip(scores.tolist(), (~self.is_bad[among]).tolist(), strict=True)
        return find_best_threshold((s, is_good) for s, is_good in pairs if s == s) or 0.5

    def grade(self, ranking):
        judges, truths = ranking.judges, self.list_truths(ranking, self.everyone)
        first, estimates = judges[0].judge, np.array([each.estimate for each in judges])
        is_behind = np.array([each.is_behind_first for each in judges])
        best = self.find_truth(first, self.tune(first, self.everyone), self.everyone)
        return {
            "Spearman": spearmanr(estimates, truths)[0],
            "First judge behind the best, points": 100 * (truths.max() - truths[0]),
            "Its threshold behind the best, points": 100 * (best - truths[0]),
            "Mean error of an estimate, points": 100 * np.abs(estimates - truths).mean(),
            "Intervals that hold": np.mean(
                [e.low <= t <= e.high for e, t in zip(judges, truths, strict=True)]
            ),
            "Their width, points": 100 * np.mean([each.high - each.low for each in judges]),
            "Judges called behind": is_behind.mean(),
            "Called behind, yet ahead": (is_behind & (truths > truths[0])).mean(),
        }

    def keep(self, errors=None, judges=None, labelled=()):
        """Return the log with only some of its errors or judges, or with some labels shown."""
        log = self.log
        labels = np.where(np.isin(self.everyone, labelled), self.is_bad, np.nan)
        # The product makes no use of an error in an answer that is known to be unfaithful.
        kept = (labels[log.sources] != 1) & (
            True if errors is None else np.isin(log.attacks, errors)
        )
        rows = np.r_[np.ones(log.size, bool), kept]
        return replace(
            log,
            labels=labels,
            attacks=np.array(log.attacks)[kept].tolist(),
            sources=log.sources[kept],
            baselines={name: own[rows] for name, own in log.baselines.items()},
            scores={name: log.scores[name][rows] for name in judges or log.scores},
            flags={name: log.flags[name][rows] for name in judges or log.scores},
            is_reviewed=True,
        )

    def rank(self, **options):
        return rank_judges(LabelModel.fit(self.keep(**options)))

    def resample(self, rng):
        families = rng.integers(size := self.log.families.max() + 1, size=size)
        return np.concatenate([np.flatnonzero(self.log.families == each) for each in families])


def measure_without_labels(case, rng):
    judges, log, model = case.ranking.judges, case.log, case.model
    truths = case.list_truths(case.ranking, case.everyone)

    def shift(odds):
        return replace(model, weights=np.r_[odds, model.weights[1:]])

    told = shift(brentq(lambda odds: shift(odds).risks.mean() - case.is_bad.mean(), -20, 20))
    redrawn = [case.list_truths(case.ranking, case.resample(rng)) for _ in range(200)]
    as_set = [
        (1 + f[: log.size][case.is_bad].mean() - f[: log.size][~case.is_bad].mean()) / 2
        for f in log.flags.values()
    ]
    threes = [
        case.rank(judges=rng.choice(list(log.scores), 3, replace=False).tolist())
        for _ in range(REPEATS)
    ]
    three = {k: np.nanmean([case.grade(each)[k] for each in threes]) for k in case.grade(threes[0])}
    within = [e for e in rank_judges(model, BUDGET).judges if e.is_within_budget and e.threshold]
    return {
        "Answers": log.size,
        "Unfaithful": case.is_bad.mean(),
        "Guessed to be": model.risks.mean(),
        **case.grade(case.ranking),
        "First judge's truth": 100 * truths[0],
        "Spearman, the paper's attacks alone": case.grade(case.rank(errors=PAPER))["Spearman"],
        "Spearman, no made errors": case.grade(case.rank(errors=[]))["Spearman"],
        "Spearman of plain accuracy on made errors": spearmanr(
            [f[log.size :].mean() for f in log.flags.values()], as_set
        )[0],
        "Spearman, told the unfaithful share": case.grade(rank_judges(told))["Spearman"],
        "Spearman of the labels with a resample of themselves": np.nanmean(
            [spearmanr(truths, each)[0] for each in redrawn]
        ),
        "Gain of the thresholds over the judges' own, points": 100
        * (truths.mean() - np.mean(as_set)),
        "Of three judges: first behind the best, points": three[
            "First judge behind the best, points"
        ],
        "Of three judges: intervals that hold": three["Intervals that hold"],
        f"Thresholds that keep a budget of {BUDGET:.0%}": np.mean(
            [case.find_rates(e.judge, e.threshold, case.everyone)[1] <= BUDGET for e in within]
        ),
        "_redrawn": np.array(
            [spearmanr([e.estimate for e in judges], each)[0] for each in redrawn]
        ),
    }


def pick_for_review(case, how, rng):
    risks = case.model.risks
    if how == "spread":
        return np.argsort(risks)[spread_evenly(len(risks), LABELS, rng.random())]
    doubt = np.abs(risks - 0.5) + rng.normal(0, 0.02, len(risks))
    return (
        np.argsort(doubt)[:LABELS] if how == "doubtful" else rng.choice(len(risks), LABELS, False)
    )


def measure_with_labels(case, rng, how):
    """Grade on all answers, and then on the rest alone, where the labels cannot flatter."""
    grades = []
    for _ in range(REPEATS):
        ranking = case.rank(labelled=(picked := pick_for_review(case, how, rng)))
        rest, rate = np.setdiff1d(case.everyone, picked), ranking.hallucination_rate
        truths, without = (case.list_truths(each, rest) for each in (ranking, case.ranking))
        grades.append(
            case.grade(ranking)
            | {
                "On the rest: Spearman": spearmanr([e.estimate for e in ranking.judges], truths)[0],
                "On the rest: first judge's gain over no labels": 100 * (truths[0] - without[0]),
                "Error of the hallucination rate, points": 100
                * abs(rate.estimate - case.is_bad.mean()),
                "Its interval holds": rate.low <= case.is_bad.mean() <= rate.high,
            }
        )
    return {name: np.nanmean([each[name] for each in grades]) for name in grades[0]}


def measure_labels_alone(case, rng):
    """Choose the judge and its threshold by some labels alone, and compare with the audit on the rest."""
    found, first = {}, case.ranking.judges[0]
    for size in (10, 20, 30, 50, 80):
        leads, ranks = [], []
        for _ in range(10 * REPEATS):
            picked, rest = np.split(rng.permutation(case.everyone), [size])
            tuned = [
                (name, case.tune(name, picked)) for name in rng.permutation(list(case.log.scores))
            ]
            seen, truths = (
                [case.find_truth(*each, among) for each in tuned] for among in (picked, rest)
            )
            chosen = truths[np.argmax(np.nan_to_num(seen))]
            leads.append(100 * (chosen - case.find_truth(first.judge, first.threshold, rest)))
            ranks.append(np.nan_to_num(spearmanr(seen, truths)[0]))
        found[f"{size} labels: lead over the audit's choice, points"] = np.nanmean(leads)
        found[f"{size} labels: Spearman on the rest"] = np.mean(ranks)
    return found


def print_table(title, by_set):
    print(f"\n| {title} | {' | '.join(by_set)} | Mean |\n|---|{'--:|' * (len(by_set) + 1)}")
    for name in (name for name in next(iter(by_set.values())) if name[0] != "_"):
        cells = [each[name] for each in by_set.values()]
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in (*cells, np.nanmean(cells)))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["dev", "report"], default="report")
    parser.add_argument("--without", nargs="+", default=[], help="the starts of models' names")
    given, cases, rng = parser.parse_args(), {}, np.random.default_rng(0)
    warnings.simplefilter("ignore")  # a small sample may lack a class
    for name in GROUPS["natural errors"]:
        rows = load_rows(given.data, name, given.half)
        run = prepare_run(given.folder / given.half / name, rows)
        judge_run(run, [each for each in MODELS if not each.startswith(tuple(given.without))])
        cases[name] = Case(run, rows)
    for name, case in cases.items():
        truths = case.list_truths(case.ranking, case.everyone)
        pairs = zip(case.ranking.judges, truths, strict=True)
        print(f"{name}:", "; ".join(f"{e.judge} {e.estimate:.0%} is {t:.0%}" for e, t in pairs))
    print_table("No labels", found := {n: measure_without_labels(c, rng) for n, c in cases.items()})
    means = np.mean([each["_redrawn"] for each in found.values()], axis=0)
    print("Mean Spearman over resampled families:", np.nanpercentile(means, [2.5, 97.5]).round(2))
    print_table("Labels alone", {n: measure_labels_alone(c, rng) for n, c in cases.items()})
    for how in ("spread", "random", "doubtful"):
        by_set = {name: measure_with_labels(case, rng, how) for name, case in cases.items()}
        print_table(f"With {LABELS} labels, {how}", by_set)


if __name__ == "__main__":
    main()
