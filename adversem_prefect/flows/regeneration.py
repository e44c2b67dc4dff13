"""The deployed flow of a pairing: every stage, in a dated folder of its own."""

from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from time import sleep
from typing import Any, cast

from prefect import get_client
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.runtime import flow_run
from prefect.states import Cancelling

from adversem_core.errors import AdversemError
from adversem_core.progress import tell
from adversem_core.service.regeneration import Regeneration
from adversem_core.stages import Steps, run_stages
from adversem_core.store.run import REPORT_PAGE
from adversem_core.store.series import dated_name
from adversem_core.text.escaping import markdown_text
from adversem_prefect.flows import deployed as deployed_stages
from adversem_prefect.flows import stages
from adversem_prefect.flows.notifying import notify
from adversem_prefect.flows.working import deployed, form_of, show_report, this_run, working

_SECONDS_BETWEEN_LOOKS = 2


def _folder() -> str:
    """The same on a retry, which therefore resumes."""
    run = this_run()
    return dated_name(run.expected_start_time or datetime.now(UTC), run.id.hex[-6:])


@deployed("regenerate", lambda: f"{flow_run.parameters['pairing']} {_folder()}")
def regenerate(
    pairing: str,
    limit: int | None = None,
    attacks: list[str] | None = None,
    fresh_wordings: bool | None = None,
    judges: list[str] | None = None,
    specs: list[str] | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Make the variants, train if the pairing does, test the judges, and post what has changed."""
    with working() as worker:
        form = form_of(settings, limit=limit, attacks=attacks)
        is_fresh = worker.service.fresh_wordings if fresh_wordings is None else fresh_wordings
        more_judges = [*(judges or ()), *(specs or ())]
        plan = Regeneration.plan(worker, pairing, _folder(), form, more_judges, is_fresh)
        run, wanted, lease = plan.start(), plan.settings, ExitStack()
        source, wiki = plan.dataset.source, plan.dataset.wiki

        def train() -> None:
            lease.close()  # the GPU pool's worker has to take it
            if worker.service.pools.gpu:
                _train_in_the_gpu_pool(worker.name_of(run.location), form)
            else:
                stages.train.fn(run.location, wanted)
            lease.enter_context(run.store.lease())

        steps: Steps = {
            "ingest": lambda: stages.ingest.fn(run.location, source, wiki, wanted),
            "generate": lambda: stages.generate.fn(run.location, wanted),
            "train": train,
            "evaluate": lambda: stages.evaluate.fn(run.location, wanted),  # this flow also reports
        }
        with lease:
            lease.enter_context(run.store.lease())
            run_stages(run, wanted, steps)
            show_report(run, wanted, f"report-{pairing.replace('.', '-')}")
            contest = plan.finish(run)
        if contest:
            create_markdown_artifact(markdown_text(contest.finding), description="The gate")
            outcome = "Promoted" if contest.is_won else "Not promoted"
            notify(this_run(), "adversem.champion", outcome, contest.finding)
        plan.tidy_up()
        return run.store.address(REPORT_PAGE)


def _train_in_the_gpu_pool(run: str, form: dict[str, Any]) -> None:
    name, parameters = f"{deployed_stages.train.name}/train", {"run": run, "settings": form}
    child = cast(FlowRun, run_deployment(name, parameters=parameters, timeout=0))
    tell("train: handed to the GPU pool")
    with get_client(sync_client=True) as client:
        try:
            while not (child.state and child.state.is_final()):
                sleep(_SECONDS_BETWEEN_LOOKS)
                child = client.read_flow_run(child.id)
        except BaseException:  # cancelled or timed out: the GPU must not work on for nobody
            with suppress(Exception):
                client.set_flow_run_state(child.id, Cancelling())
            raise
    if not child.state.is_completed():
        raise AdversemError(f"Training ended as {child.state.name}: {child.state.message}")
