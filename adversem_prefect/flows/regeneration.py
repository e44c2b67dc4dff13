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
from adversem_core.progress import log_progress
from adversem_core.service.regeneration import Regeneration
from adversem_core.stages import Steps, run_stages
from adversem_core.store.run import REPORT_PAGE
from adversem_core.store.series import make_run_name
from adversem_core.text.formatting import escape_markdown
from adversem_prefect.flows import deployed as deployed_stages
from adversem_prefect.flows import stages
from adversem_prefect.flows.notifying import notify
from adversem_prefect.flows.worker_runtime import (
    enter_worker,
    get_flow_run,
    make_deployed_flow,
    merge_form_fields,
    show_report,
)

_POLL_SECONDS = 2


def _name_run_folder() -> str:
    """Return the dated folder's name, which is the same on a retry, so that a retry resumes."""
    run = get_flow_run()
    return make_run_name(run.expected_start_time or datetime.now(UTC), run.id.hex[-6:])


@make_deployed_flow("regenerate", lambda: f"{flow_run.parameters['pairing']} {_name_run_folder()}")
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
    with enter_worker() as worker:
        form = merge_form_fields(settings, limit=limit, attacks=attacks)
        is_fresh = worker.service.fresh_wordings if fresh_wordings is None else fresh_wordings
        more_judges = [*(judges or ()), *(specs or ())]
        plan = Regeneration.plan(worker, pairing, _name_run_folder(), form, more_judges, is_fresh)
        run, run_settings, lease = plan.start(), plan.settings, ExitStack()
        source, wiki = plan.dataset.source, plan.dataset.wiki

        def train() -> None:
            lease.close()  # the GPU pool's worker has to take it
            if worker.service.pools.gpu:
                _train_in_the_gpu_pool(worker.get_run_name(run.location), form)
            else:
                stages.train.fn(run.location, run_settings)
            lease.enter_context(run.store.lease())

        steps: Steps = {
            "ingest": lambda: stages.ingest.fn(run.location, source, wiki, run_settings),
            "generate": lambda: stages.generate.fn(run.location, run_settings),
            "train": train,
            "evaluate": lambda: stages.evaluate.fn(
                run.location, run_settings
            ),  # this flow also reports
        }
        with lease:
            lease.enter_context(run.store.lease())
            run_stages(run, run_settings, steps)
            show_report(run, run_settings, f"report-{pairing.replace('.', '-')}")
            promotion = plan.finish(run)
        if promotion:
            create_markdown_artifact(escape_markdown(promotion.finding), description="The gate")
            outcome = "Promoted" if promotion.is_promoted else "Not promoted"
            notify(get_flow_run(), "adversem.champion", outcome, promotion.finding)
        plan.prune_old_runs()
        return run.store.address(REPORT_PAGE)


def _train_in_the_gpu_pool(run: str, form: dict[str, Any]) -> None:
    name, parameters = f"{deployed_stages.train.name}/train", {"run": run, "settings": form}
    child = cast(FlowRun, run_deployment(name, parameters=parameters, timeout=0))
    log_progress("train: handed to the GPU pool")
    with get_client(sync_client=True) as client:
        try:
            while not (child.state and child.state.is_final()):
                sleep(_POLL_SECONDS)
                child = client.read_flow_run(child.id)
        except BaseException:  # cancelled or timed out: free the GPU
            with suppress(Exception):
                client.set_flow_run_state(child.id, Cancelling())
            raise
    if not child.state.is_completed():
        raise AdversemError(f"Training ended as {child.state.name}: {child.state.message}")
