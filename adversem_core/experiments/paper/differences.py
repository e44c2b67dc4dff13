"""Each model, sample and setting of a reproduction, beside the paper's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adversem_core.experiments.bench import Bench
from adversem_core.experiments.scores import title_of
from adversem_core.models.kinds import ModelKind
from adversem_core.records import Split
from adversem_core.stages.training import find_base
from adversem_core.store.run import CLAIMS, Run

STAND_IN_CLAIMS = 20

_ZERO_SHOT = "gpt-4o, gpt-4o-mini, gemini-2.0-flash, Llama-3.1-8B"
_SAMPLES = {
    "FEVER 2.0": ("800 claims, 80 of them kept for dev and test; Table 10 tests 78", "gold"),
    "AVeriTeC": ("1,565 claims, 120 of them kept for dev and test; Table 11 tests 120", "fetched"),
}


@dataclass(frozen=True, slots=True)
class Difference:
    what: str
    paper: str
    ours: str


def differences(bench: Bench, untrained: Sequence[str], data: dict[str, Run]) -> list[Difference]:
    """Read from the runs and their settings. Whatever is as the paper has it is left out."""
    every = [
        *(each for name, run in data.items() for each in _of_data(name, run)),
        Difference(
            "AdvERSEM-Test",
            f"200 variants of {STAND_IN_CLAIMS} test claims, revised by the authors; not public",
            f"the variants of our first {STAND_IN_CLAIMS} test claims of FEVER 2.0, not revised",
        ),
        Difference("Untrained judges", _ZERO_SHOT, ", ".join(untrained) or "none"),
        *_of_training(bench),
        Difference(
            "Table 2",
            "people checked 57 labels",
            "not run, as it needs people: see adversem review",
        ),
    ]
    return [each for each in every if each.paper != each.ours]


def _of_data(name: str, run: Run) -> Iterator[Difference]:
    claims, (sample, evidence) = list(run.read(CLAIMS)), _SAMPLES[name]
    splits = Counter(claim.split for claim in claims)
    sizes = ", ".join(f"{splits[split]:,} {split}" for split in Split)
    ours = f"{len(claims):,} claims of {title_of(run)}, split by family: {sizes}"
    yield Difference(f"{name}: sample", f"{sample}; which ones is not published", ours)
    labels = sorted({str(claim.label) for claim in claims if claim.label})
    yield Difference(f"{name}: labels", "REFUTES, SUPPORTS", ", ".join(labels))
    origins = Counter(str(claim.evidence_origin) for claim in claims)
    mixed = ", ".join(f"{count:,} {origin}" for origin, count in origins.most_common())
    yield Difference(f"{name}: evidence", evidence, mixed if len(origins) > 1 else "".join(origins))
    made = run.finished("generate").details
    writers = {model for step, model in made.get("models", {}).items() if step != "validate"}
    how = ", ".join([f"the {made['backend']} back end", *sorted(filter(None, writers))])
    yield Difference(f"{name}: variants made by", "the llm back end, gpt-4o", how)
    checks = "Figure 6's question" if made.get("is_papers_method") else "our checks"
    checked = ", ".join(filter(None, [checks, made["entailment_model"]]))
    yield Difference(f"{name}: variants checked by", "Figure 6's question, gpt-4o", checked)


def _of_training(bench: Bench) -> Iterator[Difference]:
    train, is_chat = bench.settings.train, find_base(bench.settings).used_as is ModelKind.CHAT
    yield Difference(
        "Trained models", "gpt-4o-mini, Llama-3.1-8B", f"{train.base_model} ({train.tuning})"
    )
    asked = "our prompt, scored by each label's likelihood" if is_chat else "a classifier's head"
    yield Difference("How they answer", "the reply to Figure 8's prompt", asked)
    length = (
        f"{train.steps:,} steps"
        if train.steps
        else f"{train.epochs:g} epochs of the adversarial mix"
    )
    yield Difference("Length of training", "3 epochs of each mix", f"{length}, for every mix")
    yield Difference("Batch", "32 rows", f"{train.batch_size} rows")
    rows = {"all": "every variant", "sound": "sound variants, with cues balanced"}
    yield Difference("Variants trained on", rows["all"], rows[train.rows])
    if train.dev_rows:
        yield Difference("Checkpoint", "not stated", "the best on dev")
    yield Difference("Runs of each judge", "1", str(len(bench.seeds)))
    if most := bench.settings.evaluate.per_attack:
        yield Difference("Variants tested", "all", f"at most {most:,} of each attack")
    if (limit := bench.settings.limit) or train.share < 1 or train.leave_out:
        cuts = [
            *[f"at most {limit or 0:,} claims"] * bool(limit),
            *[f"{train.share:.0%} of the families"] * (train.share < 1),
            *(f"no {attack}" for attack in train.leave_out),
        ]
        yield Difference("Data trained on", "the whole train split", ", ".join(cuts))
