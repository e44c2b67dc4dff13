"""LoRA training of a small chat model, beside TRL's `SFTTrainer`. Needs the `benchmarks` extra.

Both make one pass over the same FEVER 2.0 claims, as the same prompts with the loss on the answer,
with the same adapters, batch size and optimiser, in 32 bits and without gradient checkpointing. The
time runs from the first step's start to the last one's end, so it leaves out loading and tokenizing.
TRL is timed as it orders rows by default, and again grouped by length.
"""

from time import perf_counter

import datasets
import peft
import transformers
import trl
from held_out import held_out_claims

from adversem_core.config.settings import TrainSettings
from adversem_core.judges.conversation import Conversation
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.llm.prompt_templates import Prompts
from adversem_core.models.model_files import find_model
from adversem_core.training.job import TrainingJob
from adversem_core.training.loop import train_judge
from adversem_core.training.rows import TrainingRow
from speed_pairs import Ratio

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = 8
# Long enough for every row, as the two would shorten one differently.
SETTINGS = TrainSettings(batch_size=8, max_tokens=1024, checkpoint_every=1000, dev_rows=0)


def measure(data, scratch, size):
    steps = max(1, round(STEPS * size))
    claims = held_out_claims(data, "FEVER 2.0")[: steps * SETTINGS.batch_size]
    rows = [TrainingRow(each.claim, tuple(each.evidence), each.label) for each in claims]
    labels, prompt = frozenset(row.label for row in rows), Prompts(None)["judge"]
    base = find_model(MODEL)
    job = TrainingJob(
        "regular", str(scratch), "", base, SETTINGS, 0, steps, rows, [], labels, prompt
    )
    times = [perf_counter() for _ in train_judge(job)]
    ours = len(rows) / (times[-1] - times[0])
    plain, grouped = (len(rows) / trl_seconds(job, how) for how in ("random", "group_by_length"))
    return [
        Ratio("LoRA training of SmolLM2-135M", ours, "TRL's `SFTTrainer`", plain, "rows/s", 1.3),
        Ratio("", ours, "with rows grouped by length", grouped, "rows/s"),
    ]


class Stopwatch(transformers.TrainerCallback):
    started = ended = None

    def on_step_begin(self, *_, **__):
        self.started = self.started or perf_counter()

    def on_step_end(self, *_, **__):
        self.ended = perf_counter()


def trl_seconds(job, order):
    datasets.disable_progress_bars()
    conversation = Conversation(JudgeFile(judge=f"hf:{MODEL}"), job.prompt, job.labels)
    chats = [
        {
            "prompt": [
                {"role": role, "content": text}
                for role, text in conversation.build_messages(Question(row.claim, row.evidence))
            ],
            "completion": [{"role": "assistant", "content": str(row.label)}],
        }
        for row in job.rows
    ]
    rank, stopwatch = SETTINGS.lora_rank, Stopwatch()
    trainer = trl.SFTTrainer(
        transformers.AutoModelForCausalLM.from_pretrained(job.base.folder, dtype="float32"),
        trl.SFTConfig(
            job.location,
            per_device_train_batch_size=SETTINGS.batch_size,
            num_train_epochs=1,
            learning_rate=SETTINGS.peak_rate,
            train_sampling_strategy=order,
            use_cpu=True,
            bf16=False,
            activation_checkpointing=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        ),
        train_dataset=datasets.Dataset.from_list(chats),
        processing_class=transformers.AutoTokenizer.from_pretrained(job.base.folder),
        peft_config=peft.LoraConfig(
            task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear"
        ),
        callbacks=[stopwatch],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    return stopwatch.ended - stopwatch.started
