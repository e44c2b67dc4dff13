"""An `hf:` classifier on the CPU, beside `transformers.pipeline` with the same model.

Both judge the same FEVER 2.0 claims, in the same shuffled order, after a few to warm up. Loading is
not timed; tokenizing is. The pipeline's best batch size is the one that is fastest on all of them.
They then take turns, and each rate is the median of three. Ours is timed as it comes, and with
`precision: bf16`, which pays only on a processor with instructions for it.
"""

from collections import defaultdict
from statistics import median
from time import perf_counter

import transformers
from held_out import held_out_claims

from adversem_core.judges import judge_from_spec
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.models.model_files import find_model
from speed_pairs import Ratio

MODELS = "cross-encoder/nli-deberta-v3-small", "cross-encoder/nli-MiniLM2-L6-H768"
PRECISIONS = "auto", "bf16"
CLAIMS = 300
BATCH_SIZES = 4, 8, 16, 32


def measure(data, scratch, size):
    claims = held_out_claims(data, "FEVER 2.0")[: int(CLAIMS * size)]
    questions = [Question(each.claim, tuple(each.evidence)) for each in claims]
    return [ratio for model in MODELS for ratio in compared(model, questions)]


def compared(model, questions):
    judges = [judge_from_spec(JudgeFile(judge=f"hf:{model}", precision=p)) for p in PRECISIONS]
    pipeline = transformers.pipeline("text-classification", find_model(model).folder, device="cpu")
    pairs = [{"text": " ".join(each.evidence), "text_pair": each.claim} for each in questions]

    def piped(**options):
        return rate_and_answers(lambda some: pipeline(some, truncation=True, **options), pairs)

    batch_size = max(BATCH_SIZES, key=lambda n: piped(batch_size=n)[0])
    plain_rates, best_rates, our_rates, verdicts = [], [], defaultdict(list), {}
    for _ in range(3):
        for judge in judges:
            rate, verdicts[judge] = rate_and_answers(judge.judge, questions)
            our_rates[judge].append(rate)
        rate, answers = piped(top_k=None)
        plain_rates.append(rate)
        best_rates.append(piped(batch_size=batch_size)[0])
    plain, best = median(plain_rates), median(best_rates)
    for judge in judges:
        rate = median(our_rates[judge])
        work = f"Judging with {model.partition('/')[2]}, precision {judge.file.precision}"
        yield Ratio(work, rate, "the pipeline as it comes", plain, "claims/s", at_least=3)
        yield Ratio("", rate, f"in batches of {batch_size}, its best", best, "claims/s", 1.5)
        yield agreement(verdicts[judge], answers, judge.output_labels)


def agreement(verdicts, answers, labels):
    theirs = [{labels[each["label"]]: each["score"] for each in row} for row in answers]
    both = list(zip(verdicts, theirs, strict=True))
    same = sum(verdict.prediction is max(scores, key=scores.get) for verdict, scores in both)
    gap = max(abs(verdict.score - scores[Label.SUPPORTS]) for verdict, scores in both)
    return Ratio(f"… same verdict (scores within {gap:.0e})", same, "all", len(both), "", 0.99)


def rate_and_answers(answer, questions):
    answer(questions[:8])
    started = perf_counter()
    answers = answer(questions)
    return len(questions) / (perf_counter() - started), answers
