"""Any AdvERSEM judge, such as one that you trained, as a DeepEval metric. It calls no language model.

metric = Groundedness("hf:runs/mine/models/adversarial")
assert_test(LLMTestCase(input="…", actual_output="…", retrieval_context=["…"]), [metric])
"""

import os
from functools import cache

# DeepEval reports its use to its makers unless this is set before it is imported.
os.environ.setdefault("DEEPEVAL_TELEMETRY_OPT_OUT", "1")

from deepeval.metrics import BaseMetric

from adversem_core import load_judge

load_once = cache(load_judge)  # DeepEval makes a copy of the metric for each test case


class Groundedness(BaseMetric):
    """Passes a response if the judge, at its own threshold, supports each of its statements."""

    def __init__(self, judge):
        self.judge = judge
        self.threshold = 0.5  # only shown in DeepEval's table

    def measure(self, test_case, *args, **kwargs):
        answer = test_case.actual_output
        checked = load_once(self.judge).check(
            answer, test_case.retrieval_context or [], question=test_case.input
        )
        faults = [answer[s.start : s.end] for s in checked.sentences if s.prediction != "SUPPORTS"]
        # An answer with no statement, such as a refusal, has nothing to fail on.
        self.success = not faults
        self.score = float(self.success) if checked.score is None else checked.score
        self.reason = checked.reason or "\n".join(faults) or "Every statement is supported."
        return self.score

    async def a_measure(self, test_case, *args, **kwargs):
        return self.measure(test_case)

    def is_successful(self):
        return self.success

    @property
    def __name__(self):
        return "Groundedness"
