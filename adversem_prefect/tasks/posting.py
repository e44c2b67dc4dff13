"""Posting a run's report: to its webhooks, and as artifacts of the flow run."""

from typing import cast

from prefect import task
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.blocks.system import Secret
from prefect.cache_policies import NO_CACHE

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.notify.artifacts import as_markdown, as_table
from adversem_core.notify.delivery import lasting_link
from adversem_core.stages.posting import try_to_post
from adversem_core.store.run import Run


@task(cache_policy=NO_CACHE, persist_result=False)
def post_report(location: str, settings: Settings) -> None:
    run = Run.open(location)
    posted = try_to_post(run, settings, read_block)
    markdown = as_markdown(posted.summary, lasting_link(run, settings.post))
    create_markdown_artifact(markdown, key="adversem-report", description="What fools each judge")
    if rows := as_table(posted.summary):
        create_table_artifact(rows, key="adversem-results", description="Accuracy by attack")
    if posted.failure:
        raise posted.failure


def read_block(name: str) -> str:
    try:
        return str(cast("Secret[str]", Secret.load(name)).get())
    except Exception as error:  # missing, forbidden, or invalid with its value in the message
        raise AdversemError(
            f"the Secret block {name} cannot be loaded ({type(error).__name__}). Check that it is "
            "saved on the Prefect server in use"
        ) from None
