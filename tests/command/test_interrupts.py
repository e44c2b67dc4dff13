import signal
import time

import pytest

from adversem_prefect.flows.connection import defer_interrupts

BOOKKEEPING = """
def bookkeeping(steps):
    signal.raise_signal(signal.SIGINT)
    time.sleep(0.1)
    steps.append("recorded")
"""


def test_prefect_finishes_its_step_and_the_work_after_it_is_stopped():
    module, steps = {"__name__": "prefect.task_engine", "signal": signal, "time": time}, []
    exec(BOOKKEEPING, module)
    with pytest.raises(KeyboardInterrupt), defer_interrupts():
        module["bookkeeping"](steps)
        for _ in range(500):
            time.sleep(0.01)
        steps.append("worked on")
    assert steps == ["recorded"]


def test_an_interrupt_that_is_turned_into_another_error_is_still_an_interrupt():
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), defer_interrupts():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ValueError("Task run is not set") from None
    assert signal.getsignal(signal.SIGINT) is before
