"""Kills a run at random moments, resumes it, and compares it with a run that nothing disturbed.

    python benchmarks/kill_and_resume.py [--kills 20] [--store disk s3] [--command] [--signal TERM]

Each kill is of a new run: all five stages, on the bundled sample, with a tiny untrained model. The
moments are drawn one from each of as many equal slices of a run's time. On S3, each process has an
empty disk. It starts minio, unless --bucket names a place to use. It fails if any run differs.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.config.settings import Settings
from adversem_core.hashing import file_key
from adversem_core.ingest.dataset import SAMPLE
from adversem_core.stages import run_pipeline
from adversem_core.store import bucket
from adversem_core.store import run as tables
from adversem_core.store.run import RunFolder

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from processes import BIN, own_s3_server
from tiny_models import save_bert

#: By stage, what must be there, and right, whenever the manifest lists the stage.
PUBLISHED = {
    "ingest": [tables.CLAIMS, tables.SET_ASIDE, tables.ASSIGNMENTS],
    "generate": [tables.VARIANTS],
    "train": [],
    "evaluate": [tables.PREDICTIONS, tables.EXPLANATIONS],
    "report": [tables.CLAIM_ONLY],
}


def tiny_settings(folder):
    import torch

    torch.set_num_threads(1)  # a pool of threads does not survive a fork
    save_bert(folder, sorted(set(re.findall(r"\w+", SAMPLE.read_text(encoding="utf-8").lower()))))
    return Settings(
        limit=36,
        generate={
            "attacks": ["negation_addition", "hedge_keep", "focus_shift", "entity_flip"],
            "spacy_model": str(find_spacy_model("en_core_web_sm")),
            "entailment_model": None,
            "shard_size": 6,
        },
        train={
            "base_model": str(folder),
            "steps": 12,
            "batch_size": 4,
            "checkpoint_every": 3,
            "dev_rows": 8,
        },
        evaluate={"split": "all", "explain": 1},
    )


def work(location, config, log, environment, is_command):
    os.setsid()
    os.environ.update(environment, OMP_NUM_THREADS="1")
    tempfile.tempdir = None
    bucket._get_client.cache_clear()  # its connections are the parent's
    with log.open("a") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)
    if is_command:
        os.execv(BIN / "adversem", ["adversem", "run", "--out", location, "--config", config])
    run_pipeline(RunFolder.create(location), Settings.model_validate_json(config.read_text()))


class Trials:
    def __init__(self, folder, is_command):
        self.folder, self.is_command, self.config = folder, is_command, folder / "settings.yaml"
        settings, undisturbed = (
            tiny_settings(folder / "model"),
            RunFolder.create(folder / "undisturbed"),
        )
        self.config.write_text(settings.model_dump_json())
        # Here, so that the forks have every library loaded, and the kills fall on work.
        run_pipeline(undisturbed, settings)
        self.expected = contents(undisturbed)

    def start(self, location):
        disk = Path(tempfile.mkdtemp(dir=self.folder))
        where = {"XDG_CACHE_HOME": disk, "TMPDIR": disk, "PREFECT_HOME": self.folder / "prefect"}
        variables = {name: str(path) for name, path in where.items()}
        arguments = (location, self.config, disk / "log", variables, self.is_command)
        process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
        process.start()
        return process, disk / "log"

    def finish(self, location):
        """The seconds that it took, and what it said."""
        process, log = self.start(location)
        began = time.monotonic()
        process.join()
        if process.exitcode:
            sys.exit(f"The run in {location} failed:\n{log.read_text()}")
        return time.monotonic() - began, log.read_text()

    def kill_one(self, root, seconds, number):
        """Where the kill fell, and what then differs. A run that outpaces its kill does not count."""
        while True:
            location = f"{root}/{uuid4().hex}"
            process, _ = self.start(location)
            time.sleep(seconds)  # `join` would ignore its time limit once the child has run `exec`
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)
            process.join()
            if process.exitcode:
                break
            seconds *= 0.9
        run = RunFolder.find(location)
        left = contents(run) if run else {}
        stage = next((stage for stage in PUBLISHED if stage not in left), "the end")
        _, said = self.finish(location)
        resumed = contents(RunFolder.open(location))
        wrong = [f"{s} after the kill" for s in left if left[s] != self.expected[s]]
        wrong += [s for s in self.expected if resumed.get(s) != self.expected[s]]
        return stage + " (from a checkpoint)" * ("resumes from step" in said), wrong


def contents(run):
    """By finished stage. Records leave the seconds that a verdict took out of their comparisons."""
    stages = run.manifest().stages
    found = {stage: [list(run.read(table)) for table in PUBLISHED[stage]] for stage in stages}
    if "train" in stages:
        folders = (run.store.fetch_folder(f"models/{name}") for name in stages["train"].details)
        found["train"] = [file_key(each / "adapter_model.safetensors") for each in folders]
    if "report" in stages:
        results = json.loads(run.store.read("report.json"))["results"]
        found["report"] += [results, run.store.list_folder("tables")]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=20, help="for each store")
    parser.add_argument("--store", nargs="+", choices=["disk", "s3"], default=["disk", "s3"])
    parser.add_argument("--bucket", help="an s3:// address under which to leave the runs")
    parser.add_argument("--command", action="store_true", help="run `adversem run`, as a command")
    parser.add_argument("--signal", choices=["KILL", "TERM", "INT"], default="KILL")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    draws, number = random.Random(arguments.seed), signal.Signals[f"SIG{arguments.signal}"]
    failures = 0
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        trials = Trials(folder, arguments.command)
        for store in arguments.store:
            root = folder / "runs"
            if store == "s3":
                root = arguments.bucket or stack.enter_context(own_s3_server(folder))
            seconds, _ = trials.finish(f"{root}/{uuid4().hex}")
            stages, same = Counter(), 0
            for kill in range(arguments.kills):
                share = (kill + draws.random()) / arguments.kills
                stage, wrong = trials.kill_one(root, share * seconds, number)
                stages[stage] += 1
                same += not wrong
                outcome = f"DIFFERS in {', '.join(wrong)}" if wrong else "the same"
                print(
                    f"{store}, at {share:.0%} of {seconds:.1f} s, in {stage}: {outcome}", flush=True
                )
            where = ", ".join(f"{count} in {stage}" for stage, count in stages.items())
            print(f"{store}: {same} of {arguments.kills} ended the same ({where})", flush=True)
            failures += arguments.kills - same
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
