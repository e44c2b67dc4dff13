"""A judge that is prompted, reads the whole answer and gives no score: python:prompted_judge:judge."""

from functools import cache

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from adversem_core.text.gathering import gather_evidence

MODEL = "google/flan-t5-base"
PROMPT = '{evidence}\n\nBased on the text above, is it true that "{claim}"? Answer yes or no.'


@cache
def load():
    return AutoTokenizer.from_pretrained(MODEL), AutoModelForSeq2SeqLM.from_pretrained(MODEL).eval()


@cache
@torch.inference_mode()
def ask(prompt):
    tokenizer, model = load()
    replies = [tokenizer(word).input_ids[0] for word in ("yes", "no")]
    encoded = tokenizer(prompt, return_tensors="pt")
    yes, no = model(**encoded, decoder_input_ids=torch.tensor([[0]])).logits[0, 0, replies]
    return bool(yes > no)


def judge(claims, contexts):
    return [
        ask(PROMPT.format(evidence="\n".join(gather_evidence(claim, (context,), 250)), claim=claim))
        for claim, context in zip(claims, contexts, strict=True)
    ]
