"""All the code that needs Prefect. It is private: the Python API is `adversem_core`.

Importing it switches Prefect's telemetry off, unless that is set.

`flows`, `tasks` and `deployments` are under this package since many projects have their own.
"""

import os
from ipaddress import ip_address

for _name, _off in {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}.items():
    os.environ.setdefault(_name, _off)


def is_loopback(host: str) -> bool:
    """Return whether only this machine can reach *host*."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
