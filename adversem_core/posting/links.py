"""An address at which a browser opens a run's report."""

from pathlib import PurePath
from urllib.parse import quote

from adversem_core.config.post import PostSettings
from adversem_core.posting.destinations import unlogged
from adversem_core.store.run import REPORT_PAGE, Run

_SECONDS_A_DAY = 24 * 60 * 60


def lasting_link(run: Run, settings: PostSettings) -> str | None:
    """Under the configured base. It grants nothing by itself, so it may be stored."""
    if settings.link_base is None:
        return None
    base = settings.link_base.replace("{run}", quote(PurePath(run.location).name, safe=""))
    return f"{base.rstrip('/')}/{REPORT_PAGE}"


def link_to_send(run: Run, settings: PostSettings) -> str | None:
    """Failing a base, a presigned address. Whoever holds that can read the report: never store it."""
    link, seconds = lasting_link(run, settings), round(settings.link_days * _SECONDS_A_DAY)
    if link or not seconds:
        return link
    with unlogged():
        return run.store.presigned(REPORT_PAGE, seconds)
