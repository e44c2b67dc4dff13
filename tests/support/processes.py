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
    """The installed command."""
    variables = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [BIN / "adversem", *map(str, arguments)],
        cwd=folder,
        env={**variables, **environment},
        stdout=pipe,
        stderr=pipe,
        text=True,
        start_new_session=True,
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def serving(command, health_url, log, **environment):
    def is_healthy():
        assert server.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(health_url).is_success
        time.sleep(0.3)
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
        wait_until(is_healthy, 400)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def minio(folder):
    """A real S3 server at AWS_ENDPOINT_URL, which takes the environment's keys."""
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
    """For a script: points the environment at a new server, and yields the address of a bucket."""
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
