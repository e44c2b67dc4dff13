"""The thesis's comparison on FEVER's three-way files, without an orchestrator.

    python benchmarks/thesis.py prepare RUN DATA     # claims, variants and roles; needs spaCy
    python benchmarks/thesis.py train RUN OUT --parallel 12

Every model gets one seed, in OUT/models. The four that cross roles with adversarial training get
--seeds, in OUT/effects. As in the thesis, each is tested after its last step.
"""

import argparse
import json
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from adversem_core import stages
from adversem_core.config.loading import drop_unset, load_settings
from adversem_core.experiments.runner import ExperimentRunner
from adversem_core.experiments.thesis import WITH_ROLES, plan_thesis

ATTACKS = (
    "negation_addition negation_removal structure_reversal focus_shift hedge_keep entity_keep "
    "number_keep number_flip"
)
#: The files' other columns are nine tenths of their size.
COLUMNS = {"id": "id", "claim": "old_hypothesis", "evidence": "premise", "label": "label"}


def prepare(options):
    """The files are FEVER's dev and test claims, so they are pooled, and split anew."""
    run = stages.RunFolder.create(options.run)
    settings = stages.Settings(generate={"attacks": ATTACKS.split(), "entailment_model": None})
    with tempfile.TemporaryDirectory() as folder:
        pooled = Path(folder, "three-way.jsonl")
        with pooled.open("w", encoding="utf-8") as out:
            for path in sorted(options.data.glob("fever/three-way-*.zip")):
                with zipfile.ZipFile(path) as archive:
                    for row in map(json.loads, archive.open(archive.namelist()[0])):
                        print(
                            json.dumps({ours: row[its] for ours, its in COLUMNS.items()}), file=out
                        )
        stages.ingest(run, settings, pooled)
    stages.generate(run, settings)
    stages.label_roles(run, settings)


def train(options):
    own = {"base_model": options.base_model, "steps": options.steps, "checkpoint_every": 10**6}
    flags = {"limit": options.limit, "train": own, "evaluate": {"explain": 0}}
    settings, data = (
        load_settings(overrides=drop_unset(flags), preset="thesis"),
        stages.RunFolder.open(options.run),
    )
    with ExperimentRunner.open(options.out, settings, options.seeds, options.parallel) as runner:
        models = replace(plan_thesis(replace(runner, seeds=runner.seeds[:1]), data), name="models")
        effects = replace(plan_thesis(runner, data, [WITH_ROLES]), name="effects")
        print(*runner.run_experiments(models, effects), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands = parser.add_subparsers(required=True)
    preparing, training = commands.add_parser("prepare"), commands.add_parser("train")
    for command, action in ((preparing, prepare), (training, train)):
        command.add_argument("run")
        command.set_defaults(action=action)
    preparing.add_argument("data", type=Path)
    training.add_argument("out")
    training.add_argument("--base-model")
    for name, default in (("seeds", 3), ("parallel", 1), ("steps", None), ("limit", None)):
        training.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    options.action(options)


if __name__ == "__main__":
    main()
