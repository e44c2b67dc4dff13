from dataclasses import replace

import psutil
import pytest

from adversem_core.errors import AdversemError
from adversem_core.labels import Label
from adversem_core.models.model_files import find_model
from adversem_core.training.launch import run_jobs


def workers():
    children = psutil.Process().children(recursive=True)
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "adversem_core.training.launch" in child.cmdline()]


def test_a_killed_job_resumes_to_the_same_losses_and_weights(job_for, trained, rows):
    options = {"steps": 60, "batch_size": 3, "dev": rows, "dropout": True, "checkpoint_every": 5}
    whole, killed = job_for(**options), job_for(**options)
    with pytest.raises(AdversemError, match="was killed"):
        for progress in run_jobs([killed], apart=True):
            if progress.steps_done == 7:
                workers()[0].kill()
    assert 5 <= next(run_jobs([killed], apart=False)).steps_done < 60
    assert trained(killed) == trained(whole)
    assert len({find_model(f"{job.location}/{job.folder}").key for job in (whole, killed)}) == 1


def test_two_processes_train_and_predict_each_row_once(
    job_for, trained, record_of, rows, tiny_chat
):
    """A row that came twice, or not at all, would change a mean."""
    seven = [replace(row, attack="negation_addition") for row in rows[:7]]
    options = {"mix": "mined", "rows": seven, "dev": seven, "steps": 6, "accumulation": 2}
    kinds = [{"batch_size": 3}, {"batch_size": 2, "base": tiny_chat}]
    shared = [job_for(**options, **kind, processes=2) for kind in kinds]
    counted = [len(workers()) for _ in run_jobs(shared, apart=False)]
    assert counted[0] == 3  # with their launcher
    for job, kind in zip(shared, kinds, strict=True):
        two, one = record_of(job), trained(job_for(**options, **kind))
        assert two["losses"] == pytest.approx(one["losses"], abs=2e-3)
        assert two["mined"] == one["mined"]
        assert two["dev"] == [pytest.approx(each, abs=2e-3) for each in one["dev"]]


def test_a_cancelled_job_is_stopped(job_for):
    running = run_jobs([job_for(steps=100_000, batch_size=1)], apart=True)
    next(running)
    assert len(workers()) == 1
    running.close()
    assert workers() == []


def test_a_jobs_own_message_reaches_the_user(job_for, rows):
    job = job_for(rows=[replace(rows[0], label=Label.SUPPORTS)])
    with pytest.raises(AdversemError, match=r"^Claims of two labels do not fit"):
        list(run_jobs([job], apart=True))
