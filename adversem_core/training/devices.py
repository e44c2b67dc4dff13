"""Checking the machine, and translating the train settings for accelerate and transformers."""

from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, FullyShardedDataParallelPlugin
from accelerate.state import AcceleratorState
from accelerate.tracking import get_available_trackers

from adversem_core.config.settings import TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.imports import format_install_command, require_extra
from adversem_core.models.loading import has_bf16
from adversem_core.training.job import TrainingJob
from adversem_core.training.learners import choose_learner


def count_processes(settings: TrainSettings) -> int:
    """Return how many processes to train in, or raise if there are too few GPUs for them."""
    gpus = torch.cuda.device_count()
    if settings.processes == "gpus":
        return max(1, gpus)
    if 0 < gpus < settings.processes:
        raise AdversemError(
            f"train.processes is {settings.processes}, and there are GPUs for {gpus}. Set it to gpus."
        )
    return settings.processes


def check_machine(settings: TrainSettings) -> None:
    """Raise if the settings need a GPU or a package that this machine lacks.

    Such settings would otherwise fail late, or be ignored in silence.
    """
    needs_gpu = {
        "fsdp": settings.fsdp,
        "four_bit": settings.four_bit,
        "precision: fp16": settings.precision == "fp16",
    }
    for name, is_set in needs_gpu.items():
        if is_set and not torch.cuda.is_available():
            raise AdversemError(f"train.{name} needs a CUDA GPU, and none is found. Unset it.")
    if settings.four_bit:
        require_extra("four-bit", "train.four_bit")
    for tracker in settings.trackers:
        if tracker not in map(str, get_available_trackers()):
            raise AdversemError(
                f"train.trackers names {tracker}. Install it: {format_install_command(tracker)}"
            )
    count_processes(settings)


def resolve_precision(settings: TrainSettings) -> str:
    """Return the precision to train in. `auto` is bf16 where the device has it, and else fp32."""
    if settings.precision != "auto":
        return settings.precision
    return "bf16" if has_bf16() else "fp32"


def make_accelerator(job: TrainingJob) -> Accelerator:
    """Return an `Accelerator` with the job's precision, sharding and trackers."""
    settings, precision = job.settings, resolve_precision(job.settings)
    check_machine(settings)
    AcceleratorState._reset_state()  # it would keep the precision of this process's last job
    sharding = FullyShardedDataParallelPlugin if settings.fsdp else None
    logs = Path("adversem-logs") if "://" in job.location else Path(job.location, "logs")
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision="no" if precision == "fp32" else precision,
        fsdp_plugin=sharding
        and sharding(fsdp_version=2, auto_wrap_policy="transformer_based_wrap"),
        kwargs_handlers=[
            DistributedDataParallelKwargs(
                find_unused_parameters=choose_learner(job).has_unused_weights,
                broadcast_buffers=False,
            )
        ],
        log_with=list(settings.trackers) or None,
        project_dir=str(logs),
    )


def choose_load_options(job: TrainingJob, device: torch.device) -> dict[str, Any]:
    """Return the `from_pretrained` options for the job's dtype, device and quantization.

    Trainable weights stay in float32. A chat model's frozen ones may be bf16.
    """
    settings, is_large = job.settings, choose_learner(job).is_large
    is_halved = resolve_precision(settings) == "bf16" and settings.tuning == "lora"
    dtype = torch.bfloat16 if is_halved and is_large else torch.float32
    options: dict[str, Any] = {"dtype": dtype}
    if is_large and device.type == "cuda" and not settings.fsdp:
        options["device_map"] = {"": device}  # straight to the GPU, bypassing host memory
    if settings.four_bit:
        from transformers import BitsAndBytesConfig

        options["device_map"] = {"": device}
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
            llm_int8_skip_modules=["lm_head", "classifier", "pooler", "score"],
        )
    return options
