"""Threads follow the CPUs that a process may use, and the user's own settings."""

import os
import subprocess
import sys

import torch

from adversem_core.models import loading
from adversem_core.models.classifier import Classifier
from adversem_core.models.model_files import find_model

PROBE = """
import os
os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:1])
from adversem_core.cpus import count_cpus
print(count_cpus(), os.environ.get("GOMP_SPINCOUNT"))
"""


def probe(**variables):
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("GOMP", "OMP"))}
    return subprocess.check_output([sys.executable, "-c", PROBE], env=plain | variables).split()


def test_affinity_counts_and_threads_sleep_unless_the_user_says_otherwise():
    assert probe() == [b"1", b"2000"]
    assert probe(GOMP_SPINCOUNT="7")[1] == b"7"
    assert probe(OMP_WAIT_POLICY="ACTIVE")[1] == b"None"


def test_a_model_gets_no_more_threads_than_the_quota(tiny_model, monkeypatch):
    asked = []
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(loading, "count_cpus", lambda: 3)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    monkeypatch.setattr(torch, "set_num_threads", asked.append)
    Classifier(find_model(str(tiny_model)))
    assert asked == [3]
