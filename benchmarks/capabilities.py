"""How often each capability test applies, and how often an NLI model agrees with its label.

The model is a second opinion on the labels, and no part of making them. It is asked only about
variants whose claim it got right. With --show, the variants that it disputes are printed to be read.

    python benchmarks/capabilities.py DATA
"""

import argparse
from collections import defaultdict
from pathlib import Path

from adversem_core.attacks.catalogue import catalogue, chains_named
from adversem_core.config import Settings
from adversem_core.generation.loading import load_generator
from adversem_core.generation.outcomes import Request
from adversem_core.hashing import seeded_random
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question
from adversem_core.records import Status
from adversem_core.stages.reading import read_claims

FILES = {
    "FEVER": ("fever/paper_dev.jsonl", "fever/wiki-pages-partial.jsonl"),
    "AVeriTeC": ("averitec/train.json", None),
}
ATTACKS = [name for name, attack in catalogue().items() if attack.is_by_rule]


def variants_by_attack(data, file, wiki, limit):
    """The kept variants with their claims, and how many claims there were."""
    settings = Settings(seed=1, limit=limit, generate={"entailment_model": None})
    claims = read_claims(settings, data / file, wiki and data / wiki).dealt.claims
    generator, chains = load_generator(settings.generate, settings.seed), chains_named(ATTACKS)
    requests = [Request(c.claim_id, c.claim, c.evidence, c.label, True, chains) for c in claims]
    found = defaultdict(list)
    for claim, variants in zip(claims, generator.generate(requests), strict=True):
        for variant in variants:
            assert variant.status is not Status.FAILED, variant.detail
            if variant.status is Status.KEPT:
                found[variant.attack].append((claim, variant))
    return found, len(claims)


def agreement(judge, pairs, show):
    verdicts = judge.judge([Question(claim.claim, claim.evidence) for claim, _ in pairs])
    known = [pair for pair, v in zip(pairs, verdicts, strict=True) if v.prediction is pair[0].label]
    questions = [Question(v.text, v.evidence or claim.evidence) for claim, v in known]
    disputed = [
        (variant, question, verdict)
        for (_, variant), question, verdict in zip(
            known, questions, judge.judge(questions), strict=True
        )
        if verdict.prediction is not variant.label
    ]
    for variant, question, verdict in disputed if show else ():
        print(
            f"  {variant.label}, judged {verdict.prediction}: {question.claim} {question.evidence}"
        )
    return f"{len(known) - len(disputed)} of {len(known)}"


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--claims", type=int, default=600, help="rows drawn from each dataset")
    options.add_argument("--judged", type=int, default=25, help="FEVER variants of each attack")
    options.add_argument("--show", action="store_true")
    arguments = options.parse_args()
    made = {
        name: variants_by_attack(arguments.data, *files, arguments.claims)
        for name, files in FILES.items()
    }
    judge = judge_from_spec(f"hf:{Settings().generate.entailment_model}")
    print("| Attack |", *(f"{name}, {n} claims |" for name, (_, n) in made.items()), "Agrees |")
    for attack in ATTACKS:
        pairs = made["FEVER"][0][attack]
        sample = seeded_random(attack).sample(pairs, min(len(pairs), arguments.judged))
        counts = (f"{len(found[attack])} |" for found, _ in made.values())
        print(f"| `{attack}` |", *counts, agreement(judge, sample, arguments.show), "|", flush=True)


if __name__ == "__main__":
    main()
