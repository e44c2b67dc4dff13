"""The experiments behind docs/results.md, on generated runs and without an orchestrator.

python benchmarks/experiments.py OUT NAME… --fever RUN --fever2 RUN --averitec RUN --parallel 14

The cells of all that are named share one queue. `fever` gets --seeds seeds, and the others one.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from adversem_core.config.loading import drop_unset, load_settings
from adversem_core.experiments.comparison import ALL_MIXES, plan_comparison, plan_out_of_domain
from adversem_core.experiments.held_out import plan_held_out
from adversem_core.experiments.paper.reproduction import plan_reproduction
from adversem_core.experiments.runner import ExperimentRunner
from adversem_core.experiments.sample_efficiency import plan_sample_efficiency
from adversem_core.store.run import RunFolder

#: By name: the datasets that it needs, and how it is set up.
EXPERIMENTS = {
    "fever": (["fever"], lambda runner, mixes, *data: plan_comparison(runner, data, mixes)),
    "comparison": (
        ["fever2", "averitec"],
        lambda runner, mixes, *data: plan_comparison(runner, data, mixes),
    ),
    "out-of-domain": (
        ["fever", "averitec"],
        lambda runner, _, *data: plan_out_of_domain(runner, *data),
    ),
    "sample-efficiency": (["fever"], lambda runner, _, data: plan_sample_efficiency(runner, data)),
    "held-out": (["fever"], lambda runner, _, data: plan_held_out(runner, data)),
    "reproduction": (
        ["fever2", "averitec"],
        lambda runner, _, *data: plan_reproduction(runner, *data),
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("names", nargs="+", choices=EXPERIMENTS)
    for name in ("fever", "fever2", "averitec", "preset", "base-model", "split"):
        parser.add_argument(f"--{name}")
    for name in ("steps", "per-attack", "limit"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--mixes", default=",".join(ALL_MIXES), help="For the two comparisons.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--parallel", type=int, default=1)
    options = parser.parse_args()
    flags = {
        "limit": options.limit,
        "train": {"base_model": options.base_model, "steps": options.steps},
        "evaluate": {"per_attack": options.per_attack, "split": options.split},
    }
    settings = load_settings(options.config, overrides=drop_unset(flags), preset=options.preset)
    with ExperimentRunner.open(options.out, settings, options.seeds, options.parallel) as runner:
        experiments = []
        for name in options.names:
            datasets, set_up = EXPERIMENTS[name]
            if lacking := [each for each in datasets if not getattr(options, each)]:
                parser.error(f"{name} needs --{lacking[0]}")
            data = [RunFolder.open(getattr(options, each)) for each in datasets]
            own = runner if name == "fever" else replace(runner, seeds=runner.seeds[:1])
            experiments.append(replace(set_up(own, options.mixes.split(","), *data), name=name))
        print(*runner.run_experiments(*experiments), sep="\n")


if __name__ == "__main__":
    main()
