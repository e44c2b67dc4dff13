"""The form that Prefect's UI shows for a deployment: titles, help, defaults and choices."""

import inspect
from collections.abc import Mapping
from typing import Any, get_args

from prefect import Flow

from adversem_core.attacks.catalogue import catalogue
from adversem_core.config.settings import SplitChoice
from adversem_core.experiments.bench import MOST_SEEDS
from adversem_core.experiments.held_out import KINDS
from adversem_core.experiments.sample_efficiency import SHARES
from adversem_core.experiments.thesis import MODELS
from adversem_core.service.file import Service

Schema = dict[str, Any]


def form_for(flow: Flow[Any, Any], service: Service, changes: Mapping[str, Schema] = {}) -> Schema:
    """A field for each of the flow's parameters. *changes* add to the fields that they name.

    Optional fields are plain types that may be left out: the UI shows a choice of null as tabs.
    """
    fields, parameters = _fields(service), inspect.signature(flow.fn).parameters
    useless = _useless(service, fields)
    shown = {n: {**fields[n], **changes.get(n, {})} for n in parameters if n not in useless}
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


def _useless(service: Service, fields: Mapping[str, Schema]) -> set[str]:
    """Those with no choice, and those that the worker would refuse whatever they held."""
    useless = {name for name, each in fields.items() if each.get("items", each).get("enum") == []}
    useless |= set() if service.allow.paths else {"path", "wiki"}
    return useless | (set() if service.allow.judges else {"specs"})


def _fields(service: Service) -> dict[str, Schema]:
    to_test = [name for name, entry in service.judges.items() if entry.judge]
    to_train = [name for name, entry in service.judges.items() if entry.train]
    return {
        "pairing": _text("Pairing", "The dataset, generator and judge that this deployment runs."),
        "run": _text(
            "Run folder",
            "Its name under the worker's root, such as trial-1, or PAIRING/latest for the last "
            "complete run of a pairing.",
        ),
        "dataset": _dataset("Dataset", "One of the service's datasets.", service, 0),
        "target": _dataset("Test dataset", "What the judges are tested on.", service, -1),
        "fever2": _dataset("FEVER 2.0", "The dataset that stands for it.", service, 0),
        "averitec": _dataset("AVeriTeC", "The dataset that stands for it.", service, -1),
        "seeds": _count("Seeds", "How many times each judge is trained.")
        | {"default": 3, "maximum": MOST_SEEDS},
        "shares": _list("Shares", "Of the train families, such as 1/3 or 0.5.")
        | {"default": list(SHARES)},
        "models": _list("Models", "To train beside the baseline and the best. Choose none for all.")
        | _among(list(MODELS)),
        "hold_out": _list("Attacks to hold out", "Each kind in turn. Choose none for every kind.")
        | _among(list(KINDS)),
        "path": _text(
            "Your own dataset",
            "A file, folder or s3:// address to read instead, within the paths the worker allows.",
        ),
        "wiki": _text("Wikipedia dump", "Only for FEVER's pointers. Within the allowed paths."),
        "generator": _text(
            "Generator", "What words the variants. Empty means the run's own, or the default."
        )
        | {"enum": list(service.generators)},
        "judge": _text("Judge to train", "Empty means the run's own, or the default.")
        | {"enum": to_train},
        "limit": _count("Most claims", "Work on a sample of this size. Leave it empty to use all."),
        "steps": _count("Training steps", "Leave it empty for one pass over the rows."),
        "attacks": _list("Attacks", "The kinds of rewording to try. Choose none to try them all.")
        | _among(list(catalogue())),
        "fresh_wordings": {
            "type": "boolean",
            "title": "Fresh wordings",
            "description": "Word the train and dev variants anew. The test split's stay the same.",
            "default": service.fresh_wordings,
        },
        "judges": _list("More judges", "Test these too, beside the run's own.")
        | _among([*to_test, *["champion"] * bool(to_train and "champion" not in to_test)]),
        "specs": _list(
            "Other judges", "Specs such as hf:ORG/MODEL. The worker refuses any it does not allow."
        ),
        "split": _text("Split", "The claims to test on. Empty means test, or all without training.")
        | {"enum": list(get_args(SplitChoice))},
        "settings": {
            "type": "object",
            "title": "More settings",
            "description": 'Rarely needed. For example, {"seed": 1, "train.steps": 200}. '
            "Never put a key here: parameters are stored as plain text.",
        },
        "silent_run": _text("Flow run", "The id of the run that fell silent."),
    }


def _text(title: str, description: str) -> Schema:
    return {"type": "string", "title": title, "description": description}


def _dataset(title: str, description: str, service: Service, default: int) -> Schema:
    names = list(service.datasets)
    return {**_text(title, description), "enum": names, "default": names[default]}


def _count(title: str, description: str) -> Schema:
    return {**_text(title, description), "type": "integer", "minimum": 1}


def _list(title: str, description: str) -> Schema:
    return {**_text(title, description), "type": "array", "items": {"type": "string"}}


def _among(choices: list[str]) -> Schema:
    return {"items": {"type": "string", "enum": choices}}
