"""`adversem worker` runs the flows of one work pool."""

import sys
from pathlib import Path
from typing import Annotated

from adversem_cli.deploy import read_service
from adversem_cli.options import NOT_NEGATIVE
from adversem_cli.serve import set_worker_environment
from adversem_cli.terminal import show
from adversem_core.errors import unknown_name_error


def run_worker(
    file: Path | None = None,
    /,
    *,
    root: str | None = None,
    pool: str | None = None,
    parallel: Annotated[int, NOT_NEGATIVE] = 0,
) -> None:
    """Run the flows of one work pool of the Prefect server at PREFECT_API_URL, until Ctrl-C.

    Args:
        file: The service file. The default is ADVERSEM_SERVICE, or one for the bundled sample.
        root: A folder or s3:// address for the runs. The default is ADVERSEM_ROOT, or runs.
        pool: One of the file's pools. The default is its cpu pool.
        parallel: The most runs at once on this worker. 0 means the pool's own limit.
    """
    service = read_service(file)
    root = set_worker_environment(service, root)

    from adversem_prefect.deployments.apply import get_pool_limits, has_pool
    from adversem_prefect.deployments.worker import run_workers
    from adversem_prefect.flows.connection import require_server

    pools, pool = get_pool_limits(service), pool or service.pools.cpu
    if pool not in pools:
        raise unknown_name_error("pool", pool, pools)
    require_server()
    if not has_pool(pool):  # no error, as a worker may start before its server has deployed
        show(f"Warning: the server has no pool {pool} yet. Make it: adversem deploy {service.path}")
    show(f"Working for the pool {pool}. Runs are kept in {root}. Ctrl-C stops it.")
    sys.stdout.flush()
    run_workers({pool: parallel or pools[pool]})
