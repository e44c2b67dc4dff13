"""The service file, and the deployments and forms that follow from it."""

import inspect

import pytest

from adversem_core.errors import AdversemError
from adversem_core.service.service_file import Service
from adversem_prefect.deployments import SAMPLE
from adversem_prefect.deployments.plan import plan_deployments


def pairings(service):
    return {each.name: each for each in plan_deployments(service) if "pairing" in each.tags}


def test_each_pairing_is_deployed_with_its_own_schedule_and_settings(worker_with):
    worker = worker_with(
        datasets={
            "a": "a.csv",
            "b": {"schedule": "0 1 * * *", "settings": {"seed": 2, "limit": 9}},
        },
        generators={
            "rules": "embedded",
            "big": {"backend": "llm", "model": "m", "schedule": "never"},
        },
        judges={"nli": {"judge": "hf:org/nli", "settings": {"seed": 3}}},
        schedule="0 6 * * MON",
        settings={"seed": 1, "preset": "paper", "generate": {"entailment_model": None}},
    )
    found = pairings(worker.service)
    assert {name: each.schedule and each.schedule.cron for name, each in found.items()} == {
        "a.rules.nli": "0 6 * * MON",
        "a.big.nli": None,
        "b.rules.nli": "0 1 * * *",
        "b.big.nli": None,
    }
    assert found["b.big.nli"].form["properties"]["limit"]["default"] == 9
    got = worker.build_settings(f"{worker.root}/b.big.nli/today", {})
    assert (got.seed, got.limit, got.llm.model, got.generate.method) == (3, 9, "m", "paper")
    assert (got.train.enabled, got.evaluate.judges) == (False, ("hf:org/nli",))
    assert got.generate.entailment_model is None


def test_every_field_of_every_form_explains_itself(worker_with):
    everything = worker_with(allow={"paths": ["data"], "judges": ["hf:*"]}).service
    for each in plan_deployments(everything):
        assert list(each.form["properties"]) == list(inspect.signature(each.flow.fn).parameters)
        assert all(f["title"] and f["description"] for f in each.form["properties"].values())
        assert each.description


def test_the_bundled_file_offers_nothing_that_its_worker_would_refuse():
    found = pairings(Service.read(SAMPLE))
    assert list(found) == ["sample.embedded.nli", "sample.embedded.hardened"]
    fields = found["sample.embedded.nli"].form["properties"]
    assert "specs" not in fields
    assert fields["judges"]["items"]["enum"] == ["nli", "champion"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"datasets": {"My data": "a.csv"}}, "datasets.My data.*lower-case"),
        ({"judges": {}}, "judges: .*at least 1"),
        ({"judges": {"a": {"judge": "hf:a", "train": "b"}}}, "judges.a: give a judge's spec"),
        ({"judges": {"a": "nli-model"}}, "judges.a: .*Write hf:"),
        ({"judges": {"a": "https://x.invalid/?key=s3cret"}}, "judges.a: .*may hold a secret"),
        ({"generators": {"a": "lmm"}}, "generators.a.backend"),
        ({"generators": {"a": "llm"}}, "generators.a: .*needs a model"),
        ({"datasets": {"a": {"settings": {"sed": 1}}}}, "datasets.a: sed: no such setting"),
        ({"settings": {"generate": {"attacks": ["hedge"]}}}, "Unknown attack 'hedge'"),
        ({"allow": {"settings": ["llm.modle"]}}, "allow.settings.0: llm.modle is not a setting"),
        ({"schedule": "weekly"}, "cannot schedule"),
        ({"schedule": "0 6 * * *", "timezone": "Mars"}, "cannot schedule"),
        ({"gate": "high"}, "gate: write a share"),
        ({"pools": {"gpu": "adversem-cpu"}}, "leave gpu out"),
        ({"datasets": {f"d{n}": None for n in range(300)}}, "600 pairings"),
        ({"version": 2}, "version"),
    ],
)
def test_a_mistake_names_the_file_and_the_entry(worker_with, entries, message):
    with pytest.raises(AdversemError, match=f"service.yaml.*{message}") as error:
        plan_deployments(worker_with(**entries).service)
    assert "s3cret" not in str(error.value)
