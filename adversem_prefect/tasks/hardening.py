"""Hardening as a task: locations and settings in, a location out."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from adversem_core.config import Settings
from adversem_core.hardening import harden
from adversem_core.store.run import Run


@task(cache_policy=NO_CACHE, persist_result=False)
def harden_judge(location: str, settings: Settings, judge: str, out: str) -> str | None:
    return out if harden(Run.open(location), settings, judge, out).chosen else None
