"""The commands that run AdvERSEM as a service."""

import os
import signal
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from adversem_cli.options import Flag
from adversem_cli.terminal import show, show_table
from adversem_core.errors import AdversemError, unknown_name

if TYPE_CHECKING:
    from adversem_core.service.file import Service

_NOT_NEGATIVE = Parameter(validator=validators.Number(gte=0, lte=100_000))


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
    from adversem_prefect.deployments.server import require_password
    from adversem_prefect.deployments.serving import own_server

    require_password(host)
    service = _read(file)
    root = _become_a_worker(service, root)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    print("Starting Prefect's server.", file=sys.stderr)
    with own_server(host, port, root) as (address, is_alive):
        from adversem_prefect.deployments.pools import pools_of
        from adversem_prefect.deployments.worker import work

        _deploy(service)
        show(f"\nServing {service.path}.\nRuns are kept in {root}. Ctrl-C stops everything.")
        show(f"Open {address}/v2/deployments?limit=50")  # ten a page would hide the pairings
        sys.stdout.flush()
        work({} if no_worker else pools_of(service), is_alive)
        if not is_alive():
            raise AdversemError("Prefect's server has stopped. Finished work is kept; serve again.")
    show("Stopped.")


def deploy(file: Path | None = None, /, *, delete_unlisted: Flag = False) -> None:
    """Make the Prefect server at PREFECT_API_URL hold a service file's deployments.

    Args:
        file: The service file. The default is ADVERSEM_SERVICE, or one for the bundled sample.
        delete_unlisted: Delete the deployments that the file no longer lists. Their runs are kept.
    """
    service = _read(file)

    from adversem_prefect.flows.connection import require_server

    require_server()
    _deploy(service, delete_unlisted)


def worker(
    file: Path | None = None,
    /,
    *,
    root: str | None = None,
    pool: str | None = None,
    parallel: Annotated[int, _NOT_NEGATIVE] = 0,
) -> None:
    """Do the runs of one work pool of the Prefect server at PREFECT_API_URL, until Ctrl-C.

    Args:
        file: The service file. The default is ADVERSEM_SERVICE, or one for the bundled sample.
        root: A folder or s3:// address for the runs. The default is ADVERSEM_ROOT, or runs.
        pool: One of the file's pools. The default is its cpu pool.
        parallel: The most runs at once on this worker. 0 means the pool's own limit.
    """
    service = _read(file)
    root = _become_a_worker(service, root)

    from adversem_prefect.deployments.pools import has_pool, pools_of
    from adversem_prefect.deployments.worker import work
    from adversem_prefect.flows.connection import require_server

    pools, pool = pools_of(service), pool or service.pools.cpu
    if pool not in pools:
        raise unknown_name("pool", pool, pools)
    require_server()
    if not has_pool(pool):  # no error, as a worker may start before its server has deployed
        show(f"Warning: the server has no pool {pool} yet. Make it: adversem deploy {service.path}")
    show(f"Working for the pool {pool}. Runs are kept in {root}. Ctrl-C stops it.")
    sys.stdout.flush()
    work({pool: parallel or pools[pool]})


def prune(
    root: str | None = None,
    /,
    *,
    keep: Annotated[int, _NOT_NEGATIVE],
    older_than: Annotated[float, _NOT_NEGATIVE] = 0,
    dry_run: Flag = False,
) -> None:
    """Delete old dated runs, sparing the latest, the champion's, frozen sets and reviews.

    Args:
        root: Where the runs are kept, or one pairing's folder. The default is ADVERSEM_ROOT, or runs.
        keep: Spare this many of each pairing's newest complete runs.
        older_than: Spare runs that are not this many days old.
        dry_run: Only say what would be deleted.
    """
    from adversem_core.service import pruning
    from adversem_core.store.series import Series, usual_root

    root = root or usual_root()
    if not (found := Series.all_at(root)):
        raise AdversemError(
            f"There are no dated runs in {root}. Name the root of a service's runs."
        )
    fate, deleted = "would be deleted" if dry_run else "deleted", 0
    for series in found:
        verdicts = pruning.prune(series, keep, timedelta(days=older_than), dry_run)
        deleted += sum(why is None for why in verdicts.values())
        rows = [(name, f"kept: {why}" if why else fate) for name, why in verdicts.items()]
        show_table([series.name, ""], rows, left=2)
    show(f"Runs {'that ' * dry_run}{fate}: {deleted:,}.")


COMMANDS: tuple[Callable[..., None], ...] = (serve, deploy, worker, prune)


def _read(file: Path | None) -> "Service":
    from adversem_core.service.file import Service
    from adversem_core.service.worker import FILE_VARIABLE
    from adversem_prefect.deployments import SAMPLE

    return Service.read(file or Path(os.environ.get(FILE_VARIABLE) or SAMPLE))


def _become_a_worker(service: "Service", root: str | None) -> str:
    """Runs learn the worker's settings from its environment. Returns the root."""
    from adversem_core.service.worker import FILE_VARIABLE
    from adversem_core.store.locations import require_access, store_at
    from adversem_core.store.series import ROOT_VARIABLE, usual_root

    root = store_at(root).location if root else usual_root()
    require_access(root)
    os.environ.update({FILE_VARIABLE: str(service.path), ROOT_VARIABLE: root})
    return root


def _deploy(service: "Service", delete_unlisted: bool = False) -> None:
    from adversem_prefect.deployments.applying import apply

    applied = apply(service, delete_unlisted)
    fate = "deleted" if delete_unlisted else "no longer listed"
    rows = {**applied.outcomes, **dict.fromkeys(applied.unlisted, fate)}
    show_table(["deployment", ""], rows.items(), left=2)
    if applied.unlisted and not delete_unlisted:
        show(
            "Those no longer listed keep their schedules. To delete them: adversem deploy --delete-unlisted"
        )
    for warning in applied.warnings:
        show(f"Warning: {warning}")
