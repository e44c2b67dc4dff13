"""The judges that benchmarks/ranking.py ranks: models that differ in kind, and flawed copies of them.

A model's scores are kept in a file for each run, since they take hours on two cores.
"""

import json
import re
from functools import cache, partial
from itertools import groupby

import numpy as np
import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer

from adversem_core import Settings, load_judge
from adversem_core.hashing import content_key
from adversem_core.text.gathering import gather_evidence
from adversem_core.text.overlap import score_overlap
from adversem_core.text.sentences import split_sentences

ASK = "{evidence}\n\nBased on the text above, is all of this true?\n{claim}\n\nAnswer yes or no."


@cache
def load_checker(folder, model, entries):
    path = folder / f"{content_key(model, entries)[:8]}.json"
    path.write_text(json.dumps({"judge": f"hf:{model}", **json.loads(entries)}))
    return load_judge(str(path), settings=Settings(evaluate={"first_check": False}))


def ask_model(model, rows, folder, **entries):
    checked = load_checker(folder, model, json.dumps(entries)).check_claims(rows, [0] * len(rows))
    return [each.score for each in checked]


@cache
def load_weights(name, kind):
    return AutoTokenizer.from_pretrained(name), kind.from_pretrained(name).eval()


@cache
@torch.inference_mode()
def embed(text):
    tokenizer, model = load_weights("sentence-transformers/all-MiniLM-L6-v2", AutoModel)
    states = model(**tokenizer(text, truncation=True, max_length=128, return_tensors="pt"))[0]
    return torch.nn.functional.normalize(states[0].mean(0), dim=0).numpy()


def find_similarities(row):
    """Return the cosine of each sentence of the answer with each of the evidence."""
    evidence = [embed(s) for passage in row.evidence for s in split_sentences(passage)]
    return np.array([embed(s) for s in split_sentences(row.claim)]) @ np.array(evidence).T


def compare_embeddings(combine, rows, folder):
    return [float(np.clip(combine(find_similarities(row).max(1)), 0, 1)) for row in rows]


@torch.inference_mode()
def ask_flan(rows, folder):
    tokenizer, model = load_weights("google/flan-t5-small", AutoModelForSeq2SeqLM)
    replies, scores = [tokenizer(word).input_ids[0] for word in ("yes", "no")], []
    for row in rows:
        evidence = "\n".join(gather_evidence(row.claim, row.evidence, 350))
        prompt = tokenizer(ASK.format(evidence=evidence, claim=row.claim), return_tensors="pt")
        logits = model(**prompt, decoder_input_ids=torch.tensor([[0]])).logits[0, 0, replies]
        scores.append(logits.softmax(0)[0].item())
    return scores


CHAT = {
    "messages": [{"role": "user", "content": ASK}],
    "labels": {"Yes": "SUPPORTS", "No": "NOT_SUPPORTED"},
}
MODELS = {
    "embedding, weakest sentence": partial(compare_embeddings, np.min),
    "embedding, mean": partial(compare_embeddings, np.mean),
    "DeBERTa-xsmall by sentence": partial(ask_model, "cross-encoder/nli-deberta-v3-xsmall"),
    "DeBERTa-small by sentence": partial(ask_model, "cross-encoder/nli-deberta-v3-small"),
    "MiniLM whole": partial(ask_model, "cross-encoder/nli-MiniLM2-L6-H768", by_sentence=False),
    "Flan-T5-small": ask_flan,
    "SmolLM2-135M": partial(ask_model, "HuggingFaceTB/SmolLM2-135M-Instruct", **CHAT),
}


def score_with_model(name, rows, folder):
    """Return a model's score for each row, and ask it only about those that *folder* lacks."""
    path = folder / f"{name}.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    keys = [content_key(row.claim, row.evidence) for row in rows]
    new = sorted(
        ((row, key) for row, key in zip(rows, keys, strict=True) if key not in known),
        key=lambda each: each[0].family_id,
    )
    # A family shares its statements, and a chat model's prompts on it begin alike.
    for _, family in groupby(new, lambda each: each[0].family_id):
        some, their_keys = zip(*family, strict=True)
        known |= zip(their_keys, MODELS[name](list(some), folder.parent.parent), strict=True)
    if new:
        path.write_text(json.dumps(known))
    return [known[key] for key in keys]


def add_flawed(scores, rows):
    """Return four flaws on top of an NLI model or of word overlap. True and False are bare verdicts."""
    nli = [each or 0 for each in scores["DeBERTa-xsmall by sentence"]]
    overlap = [score_overlap(row.claim, row.evidence)["share"] for row in rows]
    no_digits = [score_overlap(re.sub(r"\d", "", row.claim), row.evidence)["share"] for row in rows]
    lengths = [len(row.claim.split()) for row in rows]
    return scores | {
        "strict NLI": [each >= 0.9 for each in nli],
        "lenient NLI": [each >= 0.002 for each in nli],
        "strict overlap": [each >= 0.8 for each in overlap],
        "lenient overlap": [each >= 0.3 for each in overlap],
        "blind to numbers": no_digits,
        "swayed by length": [
            0.3 * s + 0.7 * n / (n + 50) for s, n in zip(nli, lengths, strict=True)
        ],
    }
