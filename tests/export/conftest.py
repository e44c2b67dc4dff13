import json

import pytest

from adversem_core.labels import Basis, Label
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.stages import RunFolder, Settings
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, SET_ASIDE, VARIANTS

S, R = Label.SUPPORTS, Label.REFUTES
SPLITS = (Split.TRAIN, Split.DEV, Split.TEST)


def _port(number, note):
    """Make a claim about a port, open if even. Its evidence names the split, so prompts show it."""
    split, label = SPLITS[number % 3], (S, R)[number % 2]
    evidence = (f"The {split} port {number} is {'shut' if label is R else 'open'}.{note}",)
    extras = json.dumps({"question": f"Is {number} open?"})
    name = f"c{number}"
    claim = Claim(name, name, split, f"Port {number} is open.", evidence, label, extras=extras)
    edits = {
        "negation_addition": ("is not", R if label is S else S, Basis.LOGICAL),
        "hedge_keep": ("might be", label, Basis.LOGICAL if label is S else Basis.CONVENTIONAL),
        "hedge_flip": ("is hardly", R if label is S else S, Basis.CONVENTIONAL),
    }
    return claim, [
        Variant(
            f"{name}:{attack}",
            name,
            attack,
            Status.KEPT,
            text=f"Port {number} {verb} open.",
            label=label,
            basis=basis,
            wording=verb,
        )
        for attack, (verb, label, basis) in edits.items()
    ]


@pytest.fixture(scope="session")
def ports(tmp_path_factory):
    """Makes a generated run of invented claims, a third in each split."""

    def made(count=48, note="", change=lambda claim: claim, format="plain"):
        rows = [_port(number, note) for number in range(count)]
        run = RunFolder.create(tmp_path_factory.mktemp("ports") / "run")
        counts = {"rows": count, "claims": count}
        details = {"dataset": "ports.csv", "format": format, "is_sample": False}
        details |= {"backend": "embedded", "entailment_model": None}
        record = StageRecord(
            key=str(count), inputs={"dataset": "d"}, counts=counts, details=details
        )
        run.write(CLAIMS, (change(claim) for claim, _ in rows))
        run.write(SET_ASIDE, [])
        run.write(VARIANTS, (variant for _, variants in rows for variant in variants))
        for stage in ("ingest", "generate"):
            run.record(stage, record, Settings())
        return run

    return made


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    """An untrained chat model with a small vocabulary, and markers in its template."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    from adversem_core.llm.prompt_templates import BUILT_IN

    folder, bpe = tmp_path_factory.mktemp("chat"), ByteLevelBPETokenizer()
    text = [(BUILT_IN / "judge.txt").read_text(), "The train port is open shut not might be"] * 2
    bpe.train_from_iterator(text, 500, show_progress=False, special_tokens=["<|go|>", "<|end|>"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer,
        bos_token="<|go|>",
        eos_token="<|end|>",
        pad_token="<|end|>",
    )
    tokenizer.chat_template = (
        "{% for m in messages %}<|go|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}"
        "{% if add_generation_prompt %}<|go|>assistant\n{% endif %}"
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
