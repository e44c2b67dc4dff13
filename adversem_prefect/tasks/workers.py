"""The workers that a stage's shards go to, if the settings ask for any."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from adversem_core.config.settings import Settings
from adversem_core.extras import require_extra
from adversem_core.workers import Workers


@contextmanager
def workers_for(settings: Settings) -> Iterator[Workers | None]:
    if not settings.dask.is_wanted:
        yield None
        return
    require_extra("dask", "Work on Dask")
    from adversem_prefect.tasks.cluster import Cluster

    with ExitStack() as closing:
        yield Cluster(settings.dask, closing)
