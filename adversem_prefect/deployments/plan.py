"""The deployments that a service file asks for, and the form that Prefect's UI shows for each."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from prefect import Flow
from prefect.client.schemas.schedules import CronSchedule
from pydantic import ValidationError

from adversem_core.attacks.catalogue import load_catalogue, resolve_chains
from adversem_core.config.settings import Goal, SplitChoice
from adversem_core.errors import AdversemError
from adversem_core.experiments.held_out import KINDS
from adversem_core.experiments.runner import MAX_SEEDS
from adversem_core.experiments.sample_efficiency import SHARES
from adversem_core.experiments.thesis import MODELS
from adversem_core.service.service_file import Pairing, Service
from adversem_prefect.flows import deployed, deployed_experiments
from adversem_prefect.flows.notifying import notify_of_silence
from adversem_prefect.flows.regeneration import regenerate

Schema = dict[str, Any]

_STAGES: tuple[Flow[Any, Any], ...] = (
    deployed.ingest,
    deployed.generate,
    deployed.train,
    deployed.evaluate,
    deployed.search,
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
_SEARCH_FIELDS = {
    "judges": {"title": "Judges", "description": "To fool. Empty means the run's own."}
}


def get_entrypoint(flow: Flow[Any, Any]) -> str:
    """Return the dotted path by which a deployment names *flow*."""
    return f"{flow.fn.__module__}.{flow.fn.__name__}"


#: The only flows that our worker will run, by entry point.
FLOWS = {
    get_entrypoint(flow): flow for flow in (regenerate, *_STAGES, *_EXPERIMENTS, notify_of_silence)
}


@dataclass(frozen=True)
class DeploymentSpec:
    """One deployment, as it should be on the server."""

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


def plan_deployments(service: Service) -> list[DeploymentSpec]:
    """Return the service's deployments. Any mistake in the file raises, so none of it is applied."""
    return [
        *(_plan_pairing(service, pairing) for pairing in service.pairings.values()),
        *(_plan_flow(service, flow, "stage", flow is deployed.train) for flow in _STAGES),
        *(_plan_flow(service, flow, "experiment", trains=True) for flow in _EXPERIMENTS),
        _plan_flow(service, notify_of_silence, "upkeep", trains=False),
    ]


def _plan_pairing(service: Service, pairing: Pairing) -> DeploymentSpec:
    settings = service.build_settings(pairing)
    try:
        attacks = list(resolve_chains(settings.generate.attacks))
    except AdversemError as error:
        raise AdversemError(f"{service.path}: {pairing.name}: {error}") from None
    changes: dict[str, Schema] = {"pairing": {"enum": [pairing.name], "default": pairing.name}}
    if settings.generate.attacks:
        changes["attacks"] = {
            "items": {"type": "string", "enum": list(dict.fromkeys([*load_catalogue(), *attacks]))},
            "description": "The kinds of rewording to try.",
            "default": attacks,
        }
    if settings.limit:
        changes["limit"] = {
            "description": "Work on a sample of this size.",
            "default": settings.limit,
        }
    aim = "trains and tests" if settings.train.enabled else "tests"
    return DeploymentSpec(
        regenerate,
        pairing.name,
        f"Rewords the claims of `{pairing.dataset}` with `{pairing.generator}`, and {aim} the judge "
        f"`{pairing.judge}`. The report is under the run's **Artifacts**.",
        service.pools.cpu,
        runs_at_once=1,  # each run is compared with the one before
        form=build_form(regenerate, service, changes),
        tags=["pairing", f"dataset:{pairing.dataset}", f"judge:{pairing.judge}"],
        schedule=_build_schedule(service, pairing),
        parameters={"pairing": pairing.name},
    )


def _plan_flow(service: Service, flow: Flow[Any, Any], kind: str, trains: bool) -> DeploymentSpec:
    pool = (trains and service.pools.gpu) or service.pools.cpu
    runs_at_once = service.limits.trainings if trains else service.limits.runs
    name = flow.name.removeprefix("adversem-")
    form = build_form(flow, service, _SEARCH_FIELDS if flow is deployed.search else {})
    # Prefect's "Quick run" shows no form, so required parameters need stored defaults.
    defaults = {n: form["properties"][n].get("default") for n in form["required"]}
    parameters = {name: value for name, value in defaults.items() if value is not None}
    return DeploymentSpec(
        flow, name, flow.description or "", pool, runs_at_once, form, [kind], None, parameters
    )


def _build_schedule(service: Service, pairing: Pairing) -> CronSchedule | None:
    cron = service.get_schedule(pairing)
    try:
        return CronSchedule(cron=cron, timezone=service.timezone) if cron else None
    except ValidationError:
        raise AdversemError(
            f"{service.path}: cannot schedule {pairing.name} as {cron!r} in {service.timezone!r}. "
            "Write a cron line such as '0 6 * * MON' or never, and a timezone such as Europe/Paris."
        ) from None


def build_form(
    flow: Flow[Any, Any], service: Service, changes: Mapping[str, Schema] = {}
) -> Schema:
    """Return the JSON schema of the flow's parameters. *changes* add to the fields that they name.

    Optional fields are plain types that may be left out: the UI shows a choice of null as tabs.
    """
    fields, parameters = _build_fields(service), inspect.signature(flow.fn).parameters
    unusable = _find_unusable_fields(service, fields)
    shown = {n: {**fields[n], **changes.get(n, {})} for n in parameters if n not in unusable}
    return {
        "title": "Parameters",
        "type": "object",
        "properties": {
            name: {**field, "position": position}
            for position, (name, field) in enumerate(shown.items())
        },
        "required": [name for name, each in parameters.items() if each.default is each.empty],
        "additionalProperties": False,
    }


def _find_unusable_fields(service: Service, fields: Mapping[str, Schema]) -> set[str]:
    """Return the fields that offer no choice, or that the worker would refuse whatever they held."""
    unusable = {name for name, each in fields.items() if each.get("items", each).get("enum") == []}
    unusable |= set() if service.allow.paths else {"path", "wiki"}
    return unusable | (set() if service.allow.judges else {"specs"})


def _build_fields(service: Service) -> dict[str, Schema]:
    to_test = [name for name, entry in service.judges.items() if entry.judge]
    to_train = [name for name, entry in service.judges.items() if entry.train]
    return {
        "pairing": _make_text_field(
            "Pairing", "The dataset, generator and judge that this deployment runs."
        ),
        "run": _make_text_field(
            "Run folder",
            "Its name under the worker's root, such as trial-1, or PAIRING/latest for the last "
            "complete run of a pairing.",
        ),
        "dataset": _make_dataset_field("Dataset", "One of the service's datasets.", service, 0),
        "target": _make_dataset_field(
            "Test dataset", "What the judges are tested on.", service, -1
        ),
        "fever2": _make_dataset_field("FEVER 2.0", "The dataset that stands for it.", service, 0),
        "averitec": _make_dataset_field("AVeriTeC", "The dataset that stands for it.", service, -1),
        "seeds": _make_count_field("Seeds", "How many times each judge is trained.")
        | {"default": 3, "maximum": MAX_SEEDS},
        "shares": _make_list_field("Shares", "Of the train families, such as 1/3 or 0.5.")
        | {"default": list(SHARES)},
        "models": _make_list_field(
            "Models", "To train beside the baseline and the best. Choose none for all."
        )
        | _limit_items(list(MODELS)),
        "hold_out": _make_list_field(
            "Attacks to hold out", "Each kind in turn. Choose none for every kind."
        )
        | _limit_items(list(KINDS)),
        "path": _make_text_field(
            "Your own dataset",
            "A file, folder or s3:// address to read instead, within the paths the worker allows.",
        ),
        "wiki": _make_text_field(
            "Wikipedia dump", "Only for FEVER's pointers. Within the allowed paths."
        ),
        "generator": _make_text_field(
            "Generator", "What words the variants. Empty means the run's own, or the default."
        )
        | {"enum": list(service.generators)},
        "judge": _make_text_field("Judge to train", "Empty means the run's own, or the default.")
        | {"enum": to_train},
        "limit": _make_count_field(
            "Most claims", "Work on a sample of this size. Leave it empty to use all."
        ),
        "steps": _make_count_field("Training steps", "Leave it empty for one pass over the rows."),
        "attacks": _make_list_field(
            "Attacks", "The kinds of rewording to try. Choose none to try them all."
        )
        | _limit_items(list(load_catalogue())),
        "fresh_wordings": {
            "type": "boolean",
            "title": "Fresh wordings",
            "description": "Word the train and dev variants anew. The test split's stay the same.",
            "default": service.fresh_wordings,
        },
        "judges": _make_list_field("More judges", "Test these too, beside the run's own.")
        | _limit_items([*to_test, *["champion"] * bool(to_train and "champion" not in to_test)]),
        "specs": _make_list_field(
            "Other judges", "Specs such as hf:ORG/MODEL. The worker refuses any it does not allow."
        ),
        "budget": _make_count_field(
            "Queries", "The most for each claim or answer. Empty means 20."
        ),
        "goal": _make_text_field(
            "Goal", "Unsupported texts that pass, faithful ones that it would flag, or either."
        )
        | {"enum": list(get_args(Goal))},
        "split": _make_text_field(
            "Split", "The claims to test on. Empty means test, or all without training."
        )
        | {"enum": list(get_args(SplitChoice))},
        "settings": {
            "type": "object",
            "title": "More settings",
            "description": 'Rarely needed. For example, {"seed": 1, "train.steps": 200}. '
            "Never put a key here: parameters are stored as plain text.",
        },
        "silent_run": _make_text_field("Flow run", "The id of the run that fell silent."),
    }


def _make_text_field(title: str, description: str) -> Schema:
    return {"type": "string", "title": title, "description": description}


def _make_dataset_field(title: str, description: str, service: Service, default: int) -> Schema:
    names = list(service.datasets)
    return {**_make_text_field(title, description), "enum": names, "default": names[default]}


def _make_count_field(title: str, description: str) -> Schema:
    return {**_make_text_field(title, description), "type": "integer", "minimum": 1}


def _make_list_field(title: str, description: str) -> Schema:
    return {**_make_text_field(title, description), "type": "array", "items": {"type": "string"}}


def _limit_items(choices: list[str]) -> Schema:
    return {"items": {"type": "string", "enum": choices}}
