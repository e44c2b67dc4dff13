"""Checks each file here with its own validator, and names the checks whose tool is missing.

    python infra/check.py

It exits with 1 if a check fails, and with 2 if none fails but some could not be run.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from string import Template
from uuid import uuid4

import yaml

HERE = Path(__file__).parent
POOLS = sorted(HERE.glob("kubernetes/*-pool.json"))

sys.path.append(str(HERE.parent / "tests" / "support"))
from processes import own_s3_server  # noqa: E402


class Missing(Exception):
    pass


def run(tool, *arguments, **environment):
    if not shutil.which(tool):
        raise Missing(tool)
    command, variables = [tool, *map(str, arguments)], {**os.environ, **environment}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def dockerfile(scratch):
    run("hadolint", HERE / "Dockerfile")


def compose_files(scratch):
    tool = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    passwords = dict.fromkeys(["S3_PASSWORD", "UI_PASSWORD", "POSTGRES_PASSWORD"], "unused")
    for more in ([], ["--file", HERE / "compose.gpu.yaml"]):
        run(*tool, "--file", HERE / "compose.yaml", *more, "config", "--quiet", **passwords)


def service_file(scratch):
    from adversem_core.service.service_file import Service

    pools = Service.read(HERE / "service.yaml").pools
    assert [pools.cpu, pools.gpu] == [f"adversem-{pool.stem.split('-')[0]}" for pool in POOLS]


def pool_templates(scratch):
    """As Prefect's server takes them, and as its worker makes a job of each."""
    if not find_spec("prefect_kubernetes"):
        raise Missing("prefect-kubernetes")
    for pool in POOLS:
        job = job_of(json.loads(pool.read_text()))
        assert "from-the-form" not in json.dumps(job), (
            f"{pool.name} lets a run's form change the job"
        )
        # Prefect insists on these two here, where Kubernetes has no such fields and drops them.
        for field in ("parallelism", "completions"):
            del job["spec"]["template"]["spec"][field]
        job["metadata"]["name"] = pool.stem
        (scratch / f"{pool.stem}.yaml").write_text(yaml.safe_dump(job))
    run("kubernetes-validate", "--strict", *scratch.iterdir())


def job_of(template):
    import adversem_prefect  # noqa: F401 (switches Prefect's telemetry off)

    # isort: split
    from prefect.client.schemas.objects import FlowRun
    from prefect.server.schemas.actions import WorkPoolCreate
    from prefect_kubernetes.worker import KubernetesWorkerJobConfiguration

    WorkPoolCreate(name="pool", type="kubernetes", base_job_template=template)
    form = {"image": "from-the-form", "command": "from-the-form", "env": {"A": "from-the-form"}}
    # The template names no block or variable, so no server is asked.
    making = KubernetesWorkerJobConfiguration.from_template_and_values(
        template, form, client=object()
    )
    configuration = asyncio.run(making)
    configuration.prepare_for_flow_run(FlowRun(flow_id=uuid4()))
    return configuration.job_manifest


def kubernetes_workers(scratch):
    run("kubernetes-validate", "--strict", HERE / "kubernetes" / "workers.yaml")


def bucket_template(scratch):
    run("cfn-lint", "--include-checks", "I", "--template", HERE / "bucket.yaml")


def bucket_policies(scratch):
    """On MinIO, which reads the same policy language: each allows what is needed, and no more."""
    resources = yaml.safe_load((HERE / "bucket.yaml").read_text())["Resources"]
    if not shutil.which("mc"):
        raise Missing("mc, MinIO's client")
    with own_s3_server(scratch) as bucket:
        key, address = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_ENDPOINT_URL"]
        mc = {
            "MC_HOST_own": address.replace("//", f"//{key}:{key}@"),
            "MC_CONFIG_DIR": str(scratch),
        }
        names = {"Arn": f"arn:aws:s3:::{bucket[5:]}", "Runs": "runs", "Datasets": "datasets"}
        for user in ("Worker", "Reader"):
            policy = resources[f"{user}Policy"]["Properties"]["PolicyDocument"]
            for statement in policy["Statement"]:
                pattern = statement["Resource"]["Fn::Sub"].replace("Bucket.", "")
                statement["Resource"] = Template(pattern).substitute(names)
            (scratch / user).write_text(json.dumps(policy))
            run("mc", "admin", "policy", "create", "own", user, scratch / user, **mc)
            run("mc", "admin", "user", "add", "own", user, key, **mc)
            run("mc", "admin", "policy", "attach", "own", user, "--user", user, **mc)
            own = {"AWS_ACCESS_KEY_ID": user, "XDG_CACHE_HOME": str(scratch / f"{user}-cache")}
            run(sys.executable, __file__, user, bucket, **own)


def act_as(user, bucket):
    from adversem_core.errors import AdversemError
    from adversem_core.store.locations import open_store, require_access

    store, weights = open_store(f"{bucket}/runs/trial"), bytes(20 << 20)
    if user == "Worker":
        require_access(store.location)
        with store.lease(), store.write_folder("model") as folder:
            (folder / "weights").write_bytes(weights)
        assert open_store(f"{bucket}/datasets").read("none") is None
    assert (store.fetch_folder("model") / "weights").read_bytes() == weights
    closed = ["datasets", "elsewhere", *["runs"] * (user == "Reader")]
    attempts = [lambda: open_store(bucket).read("elsewhere/file")]
    attempts += [lambda p=p: open_store(bucket).write(f"{p}/file", b"") for p in closed]
    attempts += [lambda p=p: open_store(bucket).delete(f"{p}/file") for p in closed]
    for number, attempt in enumerate(attempts):
        try:
            attempt()
        except AdversemError as error:
            assert "denied" in str(error), error
        else:
            sys.exit(f"{user} was allowed attempt {number}.")


CHECKS = {
    "Dockerfile, by hadolint": dockerfile,
    "compose files, by Docker Compose": compose_files,
    "service.yaml, by AdvERSEM": service_file,
    "work pools, by Prefect, and their jobs by kubernetes-validate": pool_templates,
    "workers.yaml, by kubernetes-validate": kubernetes_workers,
    "bucket.yaml, by cfn-lint": bucket_template,
    "its policies, by MinIO": bucket_policies,
}


def main():
    codes = set()
    for title, check in CHECKS.items():
        try:
            with tempfile.TemporaryDirectory() as scratch:
                check(Path(scratch))
        except Missing as tool:
            codes.add(2)
            print(f"not run  {title}: it needs {tool}")
        except Exception as error:
            codes.add(1)
            print(f"FAILED   {title}: {error}")
        else:
            print(f"passed   {title}")
    return min(codes, default=0)


if __name__ == "__main__":
    sys.exit(act_as(*sys.argv[1:]) if sys.argv[1:] else main())
