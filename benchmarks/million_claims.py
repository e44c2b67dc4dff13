"""What a million FEVER claims would cost, scaled from a hundred. Nothing is sent to any server.

python benchmarks/million_claims.py DATA [--input 0.10 --output 0.50]

Core hours are the processor time of one thread, less that of a run of a few claims, which loads the
same models. Calls and tokens are those of a dry run, which takes every attack to apply.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from held_out import FILES

from adversem_core import Run, Settings, evaluate_judges, generate_variants, ingest_claims, stages
from adversem_core.config.settings import Price
from adversem_core.stages.forecast import forecast

FEW, MANY, MILLION = 4, 104, 1_000_000
JUDGE = "hf:cross-encoder/nli-deberta-v3-small"


def ingested(data, scratch, claims):
    run, [(file, wiki)] = Run.create(tempfile.mkdtemp(dir=scratch)), FILES["FEVER"]
    ingest_claims(run, data / file, wiki=data / wiki, settings=Settings(limit=claims))
    return run


def processor_seconds(run):
    judging = {"judges": [JUDGE], "split": "all", "explain": 0}
    steps = {
        "Generating": (generate_variants, Settings(generate={"entailment_model": None})),
        "… with the entailment check": (generate_variants, Settings()),
        f"Judging with {JUDGE}": (
            evaluate_judges,
            Settings(evaluate=judging, train={"enabled": False}),
        ),
    }
    seconds = {}
    for name, (stage, settings) in steps.items():
        started = time.process_time()
        stage(run, settings=settings)
        seconds[name] = time.process_time() - started
    return seconds


def print_batches(name, steps, price):
    scale = MILLION / MANY
    calls = sum(step.calls for step in steps) * scale
    read = sum(step.tokens.input for step in steps) * scale
    written = sum(step.tokens.output for step in steps) * scale
    dollars = sum(step.tokens.cost(price, is_batch=True) for step in steps) * scale
    print(
        f"| {name} | {calls / 1e6:.0f} | {read / 1e9:.1f} | {written / 1e9:.2f} | {dollars:,.0f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--input", type=float, default=0.10, help="dollars a million tokens")
    parser.add_argument("--output", type=float, default=0.50, help="dollars a million tokens")
    options = parser.parse_args()
    price = Price(input=options.input, output=options.output)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        runs = [ingested(options.data, scratch, claims) for claims in (FEW, FEW, MANY)]
        _, few, many = map(processor_seconds, runs)  # the first pays for the imports
        run, claims = runs[-1], list(runs[-1].claims())
        print("| | Core hours |\n|---|--:|")
        for name, seconds in many.items():
            print(f"| {name} | {(seconds - few[name]) / (MANY - FEW) * MILLION / 3600:,.0f} |")
        rows, verdicts = (run.table(name).num_rows / MANY for name in ("variants", "predictions"))
        print(f"\nFor each claim: {rows:.0f} rows of variants, {verdicts:.1f} verdicts\n")

        print("| | Calls, millions | Tokens in, billions | Out | Dollars |\n|---|--:|--:|--:|--:|")
        for backend in ("hybrid", "llm", "direct"):
            settings = Settings(generate={"backend": backend}, llm={"model": "MODEL"})
            print_batches(backend, forecast(None, settings, claims, ["generate"]).steps, price)
        settings = Settings(evaluate={"judges": ["llm:MODEL"], "split": "all"})
        judging = forecast(stages.RunFolder.open(run.location), settings, claims, ["evaluate"])
        print_batches("An llm: judge", judging.steps, price)


if __name__ == "__main__":
    main()
