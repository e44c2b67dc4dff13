"""Kept variants for each claim, with every check on, and without `round_trip`.

python benchmarks/variant_yield.py DATA
"""

import argparse
from pathlib import Path

import numpy as np
from held_out import FILES, held_out_claims

from adversem_core.analysis.rates import compute_wilson_interval
from adversem_core.attacks.catalogue import load_catalogue, resolve_chains
from adversem_core.config.settings import GenerateSettings
from adversem_core.generation.generator import ENTAILMENT_REASON, load_generator
from adversem_core.generation.outcomes import Request
from adversem_core.records import Status

NEGATIONS = {"negation_addition", "negation_removal"}


def mean(values):
    return f"{np.mean(values):.1f} ± {1.96 * np.std(values, ddof=1) / len(values) ** 0.5:.1f}"


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--claims", type=int, default=200)
    arguments = options.parse_args()
    generator = load_generator(GenerateSettings(), seed=0)
    chains = resolve_chains(
        [n for n, each in load_catalogue().items() if n != "round_trip" and not each.is_by_rule]
    )
    print(
        "| Claims | Kept | With a label | Sound | Has a sound negation | Vetoed | Failed | None |"
    )
    for name in FILES:
        claims = held_out_claims(arguments.data, name)[: arguments.claims]
        made = generator.generate(
            [Request(c.claim_id, c.claim, c.evidence, c.label, False, chains) for c in claims]
        )
        kept = [[v for v in variants if v.status is Status.KEPT] for variants in made]
        tests = (lambda v: True, lambda v: v.label, lambda v: v.is_sound)
        means = [mean([len({v.text for v in each if test(v)}) for each in kept]) for test in tests]
        negated = np.mean(
            [any(v.is_sound and v.attack in NEGATIONS for v in each) for each in kept]
        )
        low, high = compute_wilson_interval(negated, len(claims))
        rows = [variant for variants in made for variant in variants]
        vetoed = sum(variant.reason == ENTAILMENT_REASON for variant in rows)
        print(
            f"| {name}, {len(claims)} | {' | '.join(means)} | {negated:.0%} ({low:.0%}–{high:.0%}) "
            f"| {vetoed} of {vetoed + sum(map(len, kept)):,} "
            f"| {sum(variant.status is Status.FAILED for variant in rows)} "
            f"| {sum(not each for each in kept)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
