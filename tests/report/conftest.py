import json

import pytest
from made_up_run import made_up_claims, made_up_run

from adversem_core.stages import Settings, report


@pytest.fixture(scope="session")
def mixed_run(tmp_path_factory):
    """Reported, with three judges and every part of the claims. Tests leave it as it is."""
    run = made_up_run(tmp_path_factory.mktemp("mixed") / "run", made_up_claims(98))
    report(run, Settings())
    return run


@pytest.fixture
def reported(tmp_path):
    """Make a synthetic run and report on it, returning the run and its `report.json`."""

    def made(*arguments, settings=Settings(), **options):  # noqa: B008  # settings are frozen
        run = made_up_run(tmp_path / "run", *arguments, **options)
        report(run, settings)
        return run, json.loads(run.store.read("report.json"))

    return made
