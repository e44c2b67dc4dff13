"""How often the intervals cover, and how often judges are called different, with correlated variants.

python benchmarks/simulated_statistics.py coverage --sizes attack    # or pooled, or uneven
python benchmarks/simulated_statistics.py verdicts

A judge is right on a sentence when the sentence's hardness, a normal variable, is below its skill.
Part of the hardness belongs to the family, and two judges find much the same things hard.
"""

import argparse
from itertools import product

import numpy as np
from scipy.special import ndtri

from adversem_core.analysis.rates import compute_clustered_interval, compute_wilson_interval
from adversem_core.analysis.significance import (
    SIGNIFICANCE,
    apply_holm_correction,
    compute_paired_difference,
)
from adversem_core.hashing import content_key

# The sentences of each family: under one attack, under all, and where many claims share evidence.
SIZES = {
    "attack": lambda draws, families: draws.geometric(0.6, families),
    "pooled": lambda draws, families: 1 + draws.poisson(7, families),
    "uneven": lambda draws, families: np.ceil(draws.lognormal(1.8, 0.9, families)).astype(int),
}
ACCURACIES = (0.5, 0.7, 0.9)
CORRELATIONS = (0.2, 0.5, 0.8)
SHARED_BY_JUDGES = 0.5
ATTACKS = 15
FALL = 0.05


def seeded(*scenario):
    return np.random.default_rng(int(content_key(*scenario), 16))


def two_judges(draws, sizes, accuracies, correlations):
    """Each sentence's family, and whether each judge is right on it."""
    family = np.repeat(np.arange(len(sizes)), sizes)

    def hardness(count):
        common, own = draws.normal(size=count), draws.normal(size=(2, count))
        return np.sqrt(SHARED_BY_JUDGES) * common + np.sqrt(1 - SHARED_BY_JUDGES) * own

    weight = np.broadcast_to(correlations, 2)[:, None]
    hard = np.sqrt(weight) * hardness(len(sizes))[:, family]
    hard += np.sqrt(1 - weight) * hardness(len(family))
    return family.tolist(), *(hard < ndtri(accuracies)[:, None]).tolist()


def coverage(counts, sizes, repeats):
    print(
        "| Families | Accuracy | Correlation | Accuracy covered | Difference covered | Unclustered |"
    )
    for families, accuracy, correlation in product(counts, ACCURACIES, CORRELATIONS):
        draws, covered = seeded(sizes, families, accuracy, correlation), np.zeros(3)
        for _ in range(repeats):
            family, first, second = two_judges(
                draws, SIZES[sizes](draws, families), [accuracy, accuracy - FALL], correlation
            )
            low, high = compute_clustered_interval(zip(family, first, strict=True))
            change = compute_paired_difference(zip(family, first, second, strict=True))
            plain_low, plain_high = compute_wilson_interval(sum(first) / len(first), len(first))
            covered += (
                low <= accuracy <= high,
                change.low <= -FALL <= change.high,
                plain_low <= accuracy <= plain_high,
            )
        show(families, accuracy, correlation, shares=covered / repeats)


def verdicts(counts, repeats):
    print("| Families | Correlations | Fall | Called different: pooled | On any attack |")
    # In the last of the equal pairs, one judge errs by whole families and the other at random.
    equal = [((c, c), 0) for c in CORRELATIONS] + [((0.8, 0.0), 0)]
    unequal = [((0.5, 0.5), fall) for fall in (FALL, 2 * FALL)]
    for families, (correlations, fall) in product(counts, equal + unequal):
        draws, called = seeded(families, correlations, fall), np.zeros(2)
        for _ in range(repeats):
            sizes = SIZES["pooled"](draws, families)
            pairs = list(
                zip(*two_judges(draws, sizes, [0.8, 0.8 - fall], correlations), strict=True)
            )
            by_attack = [[] for _ in range(ATTACKS)]
            for pair, attack in zip(pairs, draws.integers(ATTACKS, size=len(pairs)), strict=True):
                by_attack[attack].append(pair)
            corrected = apply_holm_correction(
                compute_paired_difference(each).p for each in by_attack
            )
            called += (
                compute_paired_difference(pairs).p < SIGNIFICANCE,
                min(corrected) < SIGNIFICANCE,
            )
        show(families, correlations, fall, shares=called / repeats)


def show(*names, shares):
    print("|", " | ".join([*map(str, names), *(f"{100 * s:.1f}" for s in shares)]), "|", flush=True)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("part", choices=["coverage", "verdicts"])
    options.add_argument("--sizes", choices=SIZES, default="pooled")
    options.add_argument("--repeats", type=int, default=3000)
    options.add_argument("--families", type=int, nargs="+", default=[30, 100, 300])
    arguments = options.parse_args()
    if arguments.part == "coverage":
        coverage(arguments.families, arguments.sizes, arguments.repeats)
    else:
        verdicts(arguments.families, arguments.repeats)


if __name__ == "__main__":
    main()
