"""`adversem serve` as a process, with helpers to query its server."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress

from prefect import get_client
from processes import BIN, wait_until

from adversem_core.service.service_file import Service
from adversem_core.store.series import Series
from adversem_prefect.deployments.apply import apply_service

PATIENCE = 600
AUDIT, TRAINING = "sample.embedded.overlap", "sample.embedded.hardened"
JUDGES = """
import os, pathlib, time

def overlap(claims, evidence):
    here = pathlib.Path(__file__).parent
    if (here / "kill-the-run").exists():
        os.kill(os.getppid(), 9)
    if (here / "hold-the-run").exists():
        (here / "held").touch()
        time.sleep(1200)
    words = lambda text: set(text.lower().replace(".", " ").split())
    return [float(len(words(c) - words(e)) < 2) for c, e in zip(claims, evidence)]
"""


def eventually(find):
    return wait_until(find, PATIENCE, pause=0.3)


class Served:
    def __init__(self, folder, root, base_model, hook):
        self.folder, self.root, self.hook = folder, root, hook
        self.file = folder / "service.yaml"
        train = {"train": str(base_model), "settings": {"train": {"steps": 1, "batch_size": 2}}}
        generate = {"attacks": ["negation_addition", "hedge_keep"], "entailment_model": None}
        self.listed = {
            "datasets": {"sample": None},
            "judges": {"overlap": "python:ours:overlap", "hardened": train},
            "settings": {"limit": 16, "generate": generate},
            "gate": 0,
            "pools": {"gpu": "adversem-gpu"},
        }
        self.write()
        (folder / "ours.py").write_text(JUDGES)
        variables = os.environ | {
            "PREFECT_HOME": str(folder / "prefect"),
            "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
            "ADVERSEM_WEBHOOK_URL": hook.url,
        }
        command = [BIN / "adversem", "serve", self.file, "--root", root, "--port", "0"]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                command, env=variables, stdout=log, stderr=log, start_new_session=True
            )

    def wait_until_open(self):
        def printed():
            assert self.process.poll() is None, self.log
            return re.search(r"^Open ((http://127.0.0.1:\d+)/\S*)\n", self.log, re.MULTILINE)

        self.first_page, self.address = eventually(printed).groups()

    def kill(self):
        """Kill the command. Its server then stops by itself."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def write(self, **changes):
        (draft := self.folder / "draft").write_text(json.dumps(self.listed | changes))
        draft.replace(self.file)

    def deploy(self, delete_unlisted=False, **changes):
        self.write(**changes)
        return apply_service(Service.read(self.file), delete_unlisted)

    def ask(self, method, path, body=None):
        with get_client(sync_client=True) as client:  # which tries again when SQLite is busy
            reply = client.request(method, path, json=body)
        return reply.json() if reply.content else None

    def deployment(self, name, flow="regenerate"):
        return self.ask("GET", f"/deployments/name/adversem-{flow}/{name}")

    def runs_of(self, deployment):
        wanted = {
            "deployments": {"id": {"any_": [deployment["id"]]}},
            "sort": "EXPECTED_START_TIME_DESC",
        }
        return self.ask("POST", "/flow_runs/filter", wanted)

    def run(self, deployment, **request):
        path = f"/deployments/{deployment['id']}/create_flow_run"
        return self.ended(self.ask("POST", path, request))

    def ended(self, run):
        def final():
            now = self.ask("GET", f"/flow_runs/{run['id']}")
            return now["state_type"] in ("COMPLETED", "FAILED", "CRASHED") and now

        return eventually(final)

    def of_run(self, kind, run):
        return self.ask("POST", f"/{kind}/filter", {kind: {"flow_run_id": {"any_": [run["id"]]}}})

    def notice_of(self, run):
        return eventually(lambda: [p for p in self.hook.posts if run["id"] in p["link"]])[0]

    def latest(self, pairing):
        return Series(f"{self.root}/{pairing}").read_pointer("latest")
