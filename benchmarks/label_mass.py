"""How much of a chat model's probability falls on the labels, when it is asked for one and when not.

    python benchmarks/label_mass.py HuggingFaceTB/SmolLM2-135M-Instruct

The questions are the 16 obvious pairs and the first 24 of examples/claims.csv.
"""

import csv
import sys
from itertools import islice
from pathlib import Path
from statistics import median

from sklearn.metrics import roc_auc_score

from adversem_core.judges.conversation import Conversation
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.obvious_pairs import OBVIOUS_PAIRS
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.prompt_templates import Prompts
from adversem_core.models.chat import ChatModel
from adversem_core.models.model_files import find_model

PAIR = "Evidence: {evidence}\nClaim: {claim}\n"
YES_OR_NO = PAIR + "Does the evidence support the claim? Answer Yes or No."
THREE = ["SUPPORTS", "REFUTES", "NOT_ENOUGH_INFO"]
#: The user's message (None for our prompt), how the reply has begun, and the labels.
PROMPTS = {
    "our prompt, three labels": (None, "", THREE),
    "our prompt, two labels": (None, "", ["SUPPORTS", "REFUTES"]),
    "our prompt, merged labels": (None, "", ["SUPPORTS", "NOT_SUPPORTED"]),
    "asked for Yes or No": (YES_OR_NO, "", ["Yes", "No"]),
    "asked for PASS or FAIL": (PAIR + "Is it supported? Say PASS or FAIL.", "", ["PASS", "FAIL"]),
    "labels that it was not asked for": (YES_OR_NO, "", THREE),
    "asked to reason first": (
        PAIR + "Explain your reasoning step by step, and end with PASS or FAIL.",
        "",
        ["PASS", "FAIL"],
    ),
    "asked for JSON": (
        PAIR + 'Reply in JSON, like {"REASONING": ["..."], "SCORE": "PASS"}, with PASS or FAIL.',
        "",
        ["PASS", "FAIL"],
    ),
    "after <think>": (YES_OR_NO, "<think>", ["Yes", "No"]),
}


def main(name: str) -> None:
    with (Path(__file__).parents[1] / "examples" / "claims.csv").open(encoding="utf-8") as file:
        rows = list(islice(csv.DictReader(file), 24))
    questions = [Question(row["answer"], (row["context"],)) for row in rows]
    questions += [Question(pair.claim, (pair.evidence,)) for pair in OBVIOUS_PAIRS]
    truths = [row["label"] == "supported" for row in rows]
    truths += [pair.label is Label.SUPPORTS for pair in OBVIOUS_PAIRS]
    print("| Prompt | Lowest | Median | Highest | AUC |\n|---|--:|--:|--:|--:|")
    for title, (asked, begun, replies) in PROMPTS.items():
        turns = {"user": asked, "assistant": begun}
        messages = [{"role": role, "content": text} for role, text in turns.items() if text]
        conversation = Conversation(
            JudgeFile(judge=f"hf:{name}", messages=messages),
            Prompts(None)["judge"],
            [] if asked else list(map(Label, replies)),
        )
        model = ChatModel(find_model(name), replies)
        chances = model.weigh_replies(
            [model.encode_prompt(conversation.build_messages(each)) for each in questions]
        )
        masses = [each.mass for each in chances]
        figures = " | ".join(f"{pick(masses):.2g}" for pick in (min, median, max))
        auc = roc_auc_score(truths, [each.shares[0] for each in chances])
        print(f"| {title} | {figures} | {auc:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
