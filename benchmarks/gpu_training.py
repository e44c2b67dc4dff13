"""The training job on a GPU, with a randomly initialised model of Llama-3.1-8B's shape.

python benchmarks/gpu_training.py FOLDER [--layers 32] [--checks speed resume four_bit fsdp ...]

Random weights cost what real ones do, and need no licence. FOLDER gets 16 GB of them. The tokenizer
and chat template are SmolLM2's.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import psutil
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from adversem_core.config.loading import load_settings
from adversem_core.errors import AdversemError
from adversem_core.ingest.dataset import SAMPLE
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.prompt_templates import Prompts
from adversem_core.models.model_files import find_model, read_training_record
from adversem_core.training.job import TrainingJob
from adversem_core.training.launch import run_jobs
from adversem_core.training.learners import load_learner
from adversem_core.training.rows import TrainingRow

STEPS, WARM_STEPS = 12, 2


def make_model(folder, layers, tokenizer):
    if (folder / "tokenizer_config.json").is_file():
        return
    config = LlamaConfig(
        vocab_size=128_256,
        hidden_size=4096,
        intermediate_size=14_336,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=8,
        max_position_embeddings=131_072,
    )
    with torch.device("cuda"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder)


def job_for(folder, name, **changes):
    """The preset's settings, on the bundled sample with its evidence thrice: about 220 tokens a row."""
    lines = map(json.loads, SAMPLE.read_text(encoding="utf-8").splitlines())
    rows = [TrainingRow(r["claim"], (*r["evidence"],) * 3, Label(r["label"])) for r in lines]
    flags = {"train": {"checkpoint_every": 4, **changes}}
    settings = load_settings(overrides=flags, preset="llama-3.1-8b").train
    base, labels = find_model(str(folder / "model")), frozenset(row.label for row in rows)
    run, prompt = str(folder / f"{name}-{time.time_ns()}"), Prompts(None)["judge"]
    return TrainingJob(
        "regular", run, name, base, settings, 0, STEPS, rows, rows[:16], labels, prompt
    )


def record_of(job):
    return read_training_record(Path(job.location, job.folder))


def timed(job):
    """The median step, so that checkpoints are left out."""
    torch.cuda.reset_peak_memory_stats()
    times = [time.monotonic() for _ in run_jobs([job], apart=False)]
    seconds = torch.tensor(times[WARM_STEPS:], dtype=torch.float64).diff().median().item()
    record, peak = record_of(job), torch.cuda.max_memory_allocated() / 2**30
    memory = "not measured" if job.settings.fsdp else f"{peak:.1f} GiB"
    print(f"  {job.settings.batch_size / seconds:.1f} rows a second, peak {memory}")
    print(f"  losses {record['losses'][0]} to {record['losses'][-1]}")
    return record


def speed(folder):
    job = job_for(folder, "speed")
    record = timed(job)
    judge = judge_from_spec(f"hf:{job.location}/{job.folder}", labels=job.labels)
    verdicts = judge.judge([Question(row.claim, row.evidence) for row in job.dev])
    right = sum(v.prediction == row.label for v, row in zip(verdicts, job.dev, strict=True))
    best = max(each["accuracy"] for each in record["dev"])
    print(f"  on dev: {best:.3f} in training, {right / len(job.dev):.3f} reloaded")
    judge.close()
    learner = load_learner(job, device_map="meta")
    tokens = [len(learner.encode(row.claim, row.evidence)) for row in job.rows]
    print(f"  {sum(tokens) / len(tokens):.0f} tokens a row")


def resume(folder):
    whole = job_for(folder, "resume")
    killed = replace(whole, location=f"{whole.location}-killed")
    list(run_jobs([whole], apart=False))
    try:
        for progress in run_jobs([killed], apart=True):
            if progress.steps_done == 6:
                psutil.Process().children()[-1].kill()
    except AdversemError as error:
        print(f"  {error}")
    first, *_ = run_jobs([killed], apart=False)
    gaps = torch.tensor(record_of(whole)["losses"]) - torch.tensor(record_of(killed)["losses"])
    print(f"  {first.notice}; losses differ by at most {gaps.abs().max():.5f}")


def out_of_memory(folder):
    options = {"batch_size": 1024, "accumulation": 1, "gradient_checkpointing": False}
    try:
        timed(job_for(folder, "memory", **options))
    except AdversemError as error:
        print(f"  {error}")


def with_settings(**changes):
    return lambda folder: timed(job_for(folder, "other", **changes))


CHECKS = {
    "speed": speed,
    "resume": resume,
    "no_checkpointing": with_settings(gradient_checkpointing=False),
    "four_bit": with_settings(four_bit=True),
    "fp16": with_settings(precision="fp16"),
    "fsdp": with_settings(fsdp=True, processes="gpus"),
    "out_of_memory": out_of_memory,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, default=32)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=list(CHECKS))
    options = parser.parse_args()
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    make_model(options.folder / "model", options.layers, options.tokenizer)
    for name in options.checks:
        print(f"{name}:", flush=True)
        try:
            CHECKS[name](options.folder.absolute())
        except AdversemError as error:
            print(f"  FAILED: {error}")


if __name__ == "__main__":
    main()
