"""From a service file to Prefect's deployments, and the server and worker that run them.

The service file and the deployments' parameters are public, and these modules are private.
"""

from pathlib import Path

SAMPLE = Path(__file__).with_name("sample.yaml")
