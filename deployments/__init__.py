"""From a service file to Prefect's deployments, and the server and worker that run them."""

from pathlib import Path

SAMPLE = Path(__file__).with_name("sample.yaml")
