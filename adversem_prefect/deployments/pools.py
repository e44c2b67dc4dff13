"""The work pools of a service."""

from collections.abc import Iterator
from typing import Any

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate, WorkPoolUpdate
from prefect.exceptions import ObjectNotFound

from adversem_core.service.file import Service

#: Prefect's own template lets the form set a run's command and environment. This one has no
#: variables, and no `env` either, since Prefect merges a run's into any that it finds here.
CLOSED_TEMPLATE: dict[str, Any] = {
    "job_configuration": {"stream_output": True},
    "variables": {"type": "object", "properties": {}, "additionalProperties": False},
}


def pools_of(service: Service) -> dict[str, int]:
    """Each pool with the most runs that it may have at once."""
    gpu = {service.pools.gpu: service.limits.trainings} if service.pools.gpu else {}
    return {service.pools.cpu: service.limits.runs, **gpu}


def has_pool(name: str) -> bool:
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(name)
        except ObjectNotFound:
            return False
    return True


def apply_pools(client: SyncPrefectClient, service: Service) -> Iterator[str]:
    """Yields a warning for each pool of another type whose jobs the form could change."""
    for name, limit in pools_of(service).items():
        try:
            pool = client.read_work_pool(name)
        except ObjectNotFound:
            new = WorkPoolCreate(name=name, type="process", base_job_template=CLOSED_TEMPLATE)
            pool = client.create_work_pool(new)
        template = CLOSED_TEMPLATE if pool.type == "process" else pool.base_job_template
        if (pool.base_job_template, pool.concurrency_limit) != (template, limit):
            update = WorkPoolUpdate(base_job_template=template, concurrency_limit=limit)
            client.update_work_pool(name, update)
        variables = template.get("variables", {})
        if variables.get("properties") or variables.get("additionalProperties") is not False:
            yield (
                f"The pool {name} takes job variables, which anyone can set in a run's form. An "
                "image, a command or an environment is code: write their values into its job "
                "template, and give its variables no properties and additionalProperties: false."
            )
