"""DeepEval's faithfulness metric as a judge. `deepeval.yaml` names this function."""

import asyncio
import os

# DeepEval reports its use to its makers unless this is set before it is imported.
os.environ.setdefault("DEEPEVAL_TELEMETRY_OPT_OUT", "1")

from deepeval.metrics import FaithfulnessMetric
from deepeval.test_case import LLMTestCase

MODEL = "gpt-6-luna"  # an edit here, or anywhere in this file, runs the judge again


async def faithfulness(claims, evidence, contexts, question):
    """Each argument is a list with an entry for each row. Returns a score from 0 to 1 for each."""
    # An error in a row's place leaves that row unanswered, and the others are not paid for twice.
    return await asyncio.gather(*map(_score, question, claims, contexts), return_exceptions=True)


async def _score(question, response, contexts):
    case = LLMTestCase(input=question, actual_output=response, retrieval_context=contexts)
    metric = FaithfulnessMetric(model=MODEL, include_reason=False)  # it holds one case's state
    return await metric.a_measure(case, _show_indicator=False)
