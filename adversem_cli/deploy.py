"""`adversem deploy` creates a service's Prefect deployments."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_cli.options import Flag
from adversem_cli.terminal import show, show_table

if TYPE_CHECKING:
    from adversem_core.service.service_file import Service


def deploy(file: Path | None = None, /, *, delete_unlisted: Flag = False) -> None:
    """Create or update a service file's deployments on the Prefect server at PREFECT_API_URL.

    Args:
        file: The service file. The default is ADVERSEM_SERVICE, or one for the bundled sample.
        delete_unlisted: Delete the deployments that the file no longer lists. Their runs are kept.
    """
    service = read_service(file)

    from adversem_prefect.flows.connection import require_server

    require_server()
    apply_deployments(service, delete_unlisted)


def read_service(file: Path | None) -> "Service":
    """Read the service file that is given, or named in the environment, or else the sample one."""
    from adversem_core.service.service_file import Service
    from adversem_core.service.worker_config import FILE_VARIABLE
    from adversem_prefect.deployments import SAMPLE

    return Service.read(file or Path(os.environ.get(FILE_VARIABLE) or SAMPLE))


def apply_deployments(service: "Service", delete_unlisted: bool = False) -> None:
    """Create or update the service's deployments, and print what changed."""
    from adversem_prefect.deployments.apply import apply_service

    applied = apply_service(service, delete_unlisted)
    fate = "deleted" if delete_unlisted else "no longer listed"
    rows = {**applied.outcomes, **dict.fromkeys(applied.unlisted, fate)}
    show_table(["deployment", ""], rows.items(), left=2)
    if applied.unlisted and not delete_unlisted:
        show(
            "Those no longer listed keep their schedules. To delete them: adversem deploy --delete-unlisted"
        )
    for warning in applied.warnings:
        show(f"Warning: {warning}")
