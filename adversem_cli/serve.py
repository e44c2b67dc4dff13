"""`adversem serve` starts a Prefect server and a worker."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_cli.deploy import apply_deployments, read_service
from adversem_cli.options import Flag
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.service.service_file import Service


def serve(
    file: Path | None = None,
    /,
    *,
    root: str | None = None,
    host: str = "127.0.0.1",
    port: int = 4200,
    no_worker: Flag = False,
) -> None:
    """Start a Prefect server with the deployments and a worker, until Ctrl-C.

    Args:
        file: The service file. The default is ADVERSEM_SERVICE, or one for the bundled sample.
        root: A folder or s3:// address for the runs. The default is ADVERSEM_ROOT, or runs.
        host: Any but loopback needs USER:PASSWORD in PREFECT_SERVER_API_AUTH_STRING.
        port: 0 takes any that is free.
        no_worker: Leave the runs to workers elsewhere.
    """
    from adversem_prefect.deployments.server import require_password, start_ui_server

    require_password(host)
    service = read_service(file)
    root = set_worker_environment(service, root)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    print("Starting Prefect's server.", file=sys.stderr)
    with start_ui_server(host, port, root) as (address, is_alive):
        from adversem_prefect.deployments.apply import get_pool_limits
        from adversem_prefect.deployments.worker import run_workers

        apply_deployments(service)
        show(f"\nServing {service.path}.\nRuns are kept in {root}. Ctrl-C stops everything.")
        show(f"Open {address}/v2/deployments?limit=50")  # ten a page would hide the pairings
        sys.stdout.flush()
        run_workers({} if no_worker else get_pool_limits(service), is_alive)
        if not is_alive():
            raise AdversemError("Prefect's server has stopped. Finished work is kept; serve again.")
    show("Stopped.")


def set_worker_environment(service: "Service", root: str | None) -> str:
    """Put the service file and the root in the environment for flow runs, and return the root."""
    from adversem_core.service.worker_config import FILE_VARIABLE
    from adversem_core.store.locations import open_store, require_access
    from adversem_core.store.series import ROOT_VARIABLE, get_default_root

    root = open_store(root).location if root else get_default_root()
    require_access(root)
    os.environ.update({FILE_VARIABLE: str(service.path), ROOT_VARIABLE: root})
    return root
