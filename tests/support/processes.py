"""Child processes: our command, and real servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import httpx

BIN = Path(sys.executable).parent


def start(*arguments, folder, **environment):
    """Start the installed `adversem` command as a process."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [BIN / "adversem", *map(str, arguments)],
        cwd=folder,
        env={**os.environ, **environment},
        stdout=pipe,
        stderr=pipe,
        text=True,
        start_new_session=True,
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120, pause=0.02):
    """Wait until the condition gives a true value, and return that value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


@contextmanager
def serving(command, health_url, log, **environment):
    def is_healthy():
        assert server.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return client.get(health_url).is_success
        return False

    with log.open("w") as stream:
        server = subprocess.Popen(
            list(map(str, command)),
            env={**os.environ, **environment},
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )
    try:
        with httpx.Client() as client:
            wait_until(is_healthy, 400, pause=0.2)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def prefect_server(home):
    """Start a real Prefect server as a user would, and yield the variables that point to it."""
    port = free_port()
    variables = {"PREFECT_HOME": str(home), "PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}
    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"]
    with serving(command, f"{variables['PREFECT_API_URL']}/health", home / "log", **variables):
        yield variables


@contextmanager
def minio(folder):
    """Start a real S3 server at AWS_ENDPOINT_URL that accepts the environment's keys."""
    found = shutil.which("minio", path=f"{sys.prefix}/s3/bin{os.pathsep}{os.environ['PATH']}")
    assert found, "This needs an S3 server: put minio on the path, or run `make test`."
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    with serving(
        [found, "server", "--address", endpoint.removeprefix("http://"), folder / "data"],
        f"{endpoint}/minio/health/cluster",
        folder / "log",
        MINIO_UPDATE="off",
        MINIO_BROWSER="off",
        MINIO_CALLHOME_ENABLE="off",
        MINIO_ROOT_USER=os.environ["AWS_ACCESS_KEY_ID"],
        MINIO_ROOT_PASSWORD=os.environ["AWS_SECRET_ACCESS_KEY"],
    ):
        yield


@contextmanager
def own_s3_server(folder):
    """Point the environment at a new S3 server, and yield a bucket's address. Scripts use this."""
    import boto3

    key = uuid4().hex
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
        AWS_ACCESS_KEY_ID=key,
        AWS_SECRET_ACCESS_KEY=key,
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    with minio(folder):
        boto3.client("s3").create_bucket(Bucket="trial")
        yield "s3://trial"
