"""The amrlib back end, through amrlib's own loaders, with small models that memorize a few pairs."""

import json

import pytest
import torch
from amrlib.models.parse_xfm.penman_serializer import PenmanSerializer
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast, T5Config, T5ForConditionalGeneration

from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.config.settings import GenerateSettings
from adversem_core.errors import AdversemError
from adversem_core.generation.generator import compute_input_keys, load_generator
from adversem_core.generation.outcomes import Request
from adversem_core.labels import Label

PARSES = {
    "The team won.": PenmanSerializer("(w / win-01 :ARG0 (t / team))").get_graph_string(),
    "The dog barked.": PenmanSerializer("(b / bark-01 :ARG0 (d / dog))").get_graph_string(),
    "The ship sank.": "( sink-01 :victim ( ship ) )",
}
WORDINGS = {
    "(w / win-01 :ARG0 (t / team))": "The team wins.",
    "(w / win-01~VBD :ARG0 (t / team~NN))": "The team won.",
    "(w / win-01~VBD :ARG0 (t / team~NN) :polarity -)": "The team did not win.",
    "(b / bark-01~VBD :ARG0 (d / dog~NN))": "The dog barked.",
    "(b / bark-01~VBD :ARG0 (d / dog~NN) :polarity -)": "The dog barked loudly.",
}


def trained(folder, pairs, module, task):
    words = sorted({word for pair in pairs.items() for text in pair for word in text.split()})
    vocabulary = {word: i for i, word in enumerate(["<pad>", "</s>", "<unk>", *words])}
    core = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    core.post_processor = processors.TemplateProcessing(
        single="$A </s>", special_tokens=[("</s>", 1)]
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )
    sizes = {"d_model": 64, "d_ff": 128, "d_kv": 16, "num_layers": 1, "num_heads": 4}
    config = T5Config(
        vocab_size=len(vocabulary), dropout_rate=0.0, decoder_start_token_id=0, **sizes
    )
    config.task_specific_params = {
        task: {"model_name_or_path": "none", "max_in_len": 64, "max_out_len": 24}
    }
    torch.manual_seed(0)
    model = T5ForConditionalGeneration(config)
    inputs = tokenizer(list(pairs), padding=True, return_tensors="pt")
    targets = tokenizer(list(pairs.values()), padding=True, return_tensors="pt").input_ids
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(250):
        optimizer.zero_grad()
        model(
            inputs.input_ids, inputs.attention_mask, labels=targets.masked_fill(targets == 0, -100)
        ).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    meta = {
        "inference_module": f".{module}.inference",
        "inference_class": "Inference",
        "model_fn": "",
    }
    (folder / "amrlib_meta.json").write_text(json.dumps(meta))
    return str(folder)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("amrlib")
    return GenerateSettings(
        backend="amrlib",
        amrlib_parser=trained(folder / "parser", PARSES, "parse_xfm", "parse_amr"),
        amrlib_generator=trained(
            folder / "generator", WORDINGS, "generate_xfm", "translation_amr_to_text"
        ),
        entailment_model=None,
    )


def test_typed_edits_between_trained_models(settings, every_wording):
    made = every_wording(
        "The team won.", "negation_addition", "round_trip", using=load_generator(settings, 0)
    )
    by_wording = {variant.wording: variant for variant in made}
    assert (
        by_wording["plain"].text == "The team won."
    )  # so the source's tense reached the generator
    negated = by_wording["not"]
    assert (negated.text, negated.label, negated.basis) == (
        "The team did not win.",
        "REFUTES",
        "logical",
    )
    assert ":polarity -" in negated.graph_after


def test_a_dropped_negation_is_not_kept(settings, every_wording):
    made = every_wording("The dog barked.", "negation_addition", using=load_generator(settings, 0))
    assert [variant.text for variant in made] == []


def test_a_malformed_graph_fails_its_own_claim_alone(settings):
    chains = resolve_chains(["round_trip"])
    requests = [Request(text, text, (), Label.SUPPORTS, False, chains) for text in PARSES]
    made = [variant for (variant,) in load_generator(settings, 0).generate(requests)]
    assert [variant.status for variant in made] == ["kept", "kept", "failed"]
    assert ":victim is not an AMR role" in made[2].detail


def test_a_wrong_model_folder_is_refused(settings, tmp_path):
    with pytest.raises(AdversemError, match="published model: parse_xfm_bart_base"):
        compute_input_keys(settings.model_copy(update={"amrlib_parser": str(tmp_path)}))
    with pytest.raises(AdversemError, match="swapped"):
        load_generator(settings.model_copy(update={"amrlib_parser": settings.amrlib_generator}), 0)
