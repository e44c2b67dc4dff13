"""Any AdvERSEM judge, such as one that you trained, as a Ragas metric. It calls no language model.

metric = Groundedness("hf:runs/mine/models/adversarial")
result = metric.score(response="…", retrieved_contexts=["…"], user_input="…")
"""

import math
import os

# Ragas reports its use to its makers unless this is set before it is imported.
os.environ.setdefault("RAGAS_DO_NOT_TRACK", "true")

from ragas.metrics.collections import BaseMetric
from ragas.metrics.result import MetricResult

from adversem_core import load_judge


class Groundedness(BaseMetric):
    """The probability that the contexts support the response's weakest statement."""

    def __init__(self, judge, name="groundedness"):
        super().__init__(name=name)
        self._judge = load_judge(judge)

    async def ascore(self, response, retrieved_contexts, user_input=None):
        checked = self._judge.check(response, retrieved_contexts, question=user_input)
        if checked.prediction is None:  # a refusal, say, which Ragas's own metric also leaves out
            return MetricResult(value=math.nan, reason=checked.reason)
        faults = [
            response[s.start : s.end] for s in checked.sentences if s.prediction != "SUPPORTS"
        ]
        return MetricResult(value=checked.score, reason="\n".join(faults) or None)
