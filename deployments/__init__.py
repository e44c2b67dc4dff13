"""From a service file to Prefect's deployments, and the server and worker that run them."""

from pathlib import Path

import flows  # noqa: F401  # it switches telemetry off before Prefect is imported

SAMPLE = Path(__file__).with_name("sample.yaml")
