"""The deployments that a service file asks for."""

from dataclasses import dataclass, field
from typing import Any

from prefect import Flow
from prefect.client.schemas.schedules import CronSchedule
from pydantic import ValidationError

from adversem_core.attacks.catalogue import catalogue, chains_named
from adversem_core.errors import AdversemError
from adversem_core.service.file import Pairing, Service
from adversem_prefect.deployments.form import Schema, form_for
from adversem_prefect.flows import deployed, deployed_experiments
from adversem_prefect.flows.notifying import notify_of_silence
from adversem_prefect.flows.regeneration import regenerate

_STAGES: tuple[Flow[Any, Any], ...] = (
    deployed.ingest,
    deployed.generate,
    deployed.train,
    deployed.evaluate,
    deployed.report,
)
_EXPERIMENTS: tuple[Flow[Any, Any], ...] = (
    deployed_experiments.comparison,
    deployed_experiments.sample_efficiency,
    deployed_experiments.out_of_domain,
    deployed_experiments.held_out,
    deployed_experiments.thesis,
    deployed_experiments.reproduce,
)


def entrypoint_of(flow: Flow[Any, Any]) -> str:
    return f"{flow.fn.__module__}.{flow.fn.__name__}"


#: All that a worker of ours will run, by entry point.
FLOWS = {
    entrypoint_of(flow): flow for flow in (regenerate, *_STAGES, *_EXPERIMENTS, notify_of_silence)
}


@dataclass(frozen=True)
class Wanted:
    flow: Flow[Any, Any]
    name: str
    description: str
    pool: str
    runs_at_once: int
    form: Schema
    tags: list[str]
    schedule: CronSchedule | None = None
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.flow.name}/{self.name}"


def plan(service: Service) -> list[Wanted]:
    """Raises for any mistake in the file, so that none of it is applied."""
    return [
        *(_pairing(service, pairing) for pairing in service.pairings.values()),
        *(_single(service, flow, "stage", flow is deployed.train) for flow in _STAGES),
        *(_single(service, flow, "experiment", trains=True) for flow in _EXPERIMENTS),
        _single(service, notify_of_silence, "upkeep", trains=False),
    ]


def _pairing(service: Service, pairing: Pairing) -> Wanted:
    settings = service.settings_of(pairing)
    try:
        attacks = list(chains_named(settings.generate.attacks))
    except AdversemError as error:
        raise AdversemError(f"{service.path}: {pairing.name}: {error}") from None
    changes: dict[str, Schema] = {"pairing": {"enum": [pairing.name], "default": pairing.name}}
    if settings.generate.attacks:
        changes["attacks"] = {
            "items": {"type": "string", "enum": list(dict.fromkeys([*catalogue(), *attacks]))},
            "description": "The kinds of rewording to try.",
            "default": attacks,
        }
    if settings.limit:
        changes["limit"] = {
            "description": "Work on a sample of this size.",
            "default": settings.limit,
        }
    aim = "trains and tests" if settings.train.enabled else "tests"
    return Wanted(
        regenerate,
        pairing.name,
        f"Rewords the claims of `{pairing.dataset}` with `{pairing.generator}`, and {aim} the judge "
        f"`{pairing.judge}`. The report is under the run's **Artifacts**.",
        service.pools.cpu,
        runs_at_once=1,  # each is measured against the one before
        form=form_for(regenerate, service, changes),
        tags=["pairing", f"dataset:{pairing.dataset}", f"judge:{pairing.judge}"],
        schedule=_schedule(service, pairing),
        parameters={"pairing": pairing.name},
    )


def _single(service: Service, flow: Flow[Any, Any], kind: str, trains: bool) -> Wanted:
    pool = (trains and service.pools.gpu) or service.pools.cpu
    runs_at_once = service.limits.trainings if trains else service.limits.runs
    name, form = flow.name.removeprefix("adversem-"), form_for(flow, service)
    # So that a quick run, which shows no form, has what it needs.
    defaults = {n: form["properties"][n].get("default") for n in form["required"]}
    parameters = {name: value for name, value in defaults.items() if value is not None}
    return Wanted(
        flow, name, flow.description or "", pool, runs_at_once, form, [kind], None, parameters
    )


def _schedule(service: Service, pairing: Pairing) -> CronSchedule | None:
    cron = service.schedule_of(pairing)
    try:
        return CronSchedule(cron=cron, timezone=service.timezone) if cron else None
    except ValidationError:
        raise AdversemError(
            f"{service.path}: cannot schedule {pairing.name} as {cron!r} in {service.timezone!r}. "
            "Write a cron line such as '0 6 * * MON' or never, and a timezone such as Europe/Paris."
        ) from None
