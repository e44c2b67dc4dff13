"""Installs AdvERSEM as a stranger would, from a wheel and from git, and uses each install.

    python scripts/check_install.py [--only wheel|git] [--keep FOLDER]

Each gets a new environment outside the checkout, with no extras. Its commands run with no network,
in a folder whose own tasks.py, flows/ and deployments/ must never be imported. The wheel is built
from the working tree, and git gives the last commit. It exits with 1 at the first failure.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGES = ("adversem_cli/", "adversem_core/", "adversem_prefect/")
SECONDS = 1200
FILL_THE_CACHES = ("run", "--out", "runs/first", "--limit", 12, "--no-train")

TRAPS = ("tasks.py", "flows/__init__.py", "deployments/__init__.py")
TRAP = "print(__file__, 'was imported', file=open({log!r}, 'a'))\nraise SystemExit(1)\n"
# Without a network an attempt fails at once and goes unseen. Behind a firewall it would hang.
LOOKOUT = """import sys
def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in (None, "127.0.0.1", "localhost"):
        print(sys.orig_argv, "asked for", host, file=open({log!r}, "a"))
        raise OSError("There is no network.")
sys.addaudithook(refuse)
"""
NEEDING_EXTRAS = {
    "amrlib": ["attack", "The dam opened.", "--backend", "amrlib"],
    "dask": ["run", "--out", "none", "--dask", "2"],
    "datasets": ["inspect", "hf:some/name"],
    "explain": ["explain", "The dam opened.", "--evidence", "It opened."],
    "s3": ["run", "--out", "s3://bucket/run"],
    "scrape": ["run", "--out", "none", "--scrape"],
}


def require(condition, what, detail=""):
    if not condition:
        sys.exit(f"FAILED  {what}\n{detail}")
    print(f"passed  {what}", flush=True)


def run(*command, code=0, **options):
    command = list(map(str, command))
    done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS, **options)
    if done.returncode != code or "Traceback" in done.stderr:
        sys.exit(f"FAILED  {shlex.join(command)}, with status {done.returncode}\n{done.stderr}")
    return done.stdout + done.stderr


def install_and_use(way, folder):
    print(f"\nFrom {way}, in {folder}", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    (work := folder / "work").mkdir(parents=True)
    source = built_wheel(folder) if way == "wheel" else f"git+{CHECKOUT.as_uri()}"
    venv, ours = folder / "venv", ("PYTHON", "PREFECT_", "ADVERSEM_", "HF_HUB_OFFLINE")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    script = CHECKOUT / "scripts" / "install.sh"
    run("sh", script, sys.executable, venv, source, cwd=work, env={**variables, "PIP_COMPILE": "0"})
    check_files(
        venv, listing=["ls-files"] if way == "wheel" else ["ls-tree", "-r", "--name-only", "HEAD"]
    )

    variables["PATH"] = f"{venv / 'bin'}{os.pathsep}{variables['PATH']}"
    variables.update(PREFECT_HOME=str(folder / "prefect"), PYTHONPATH=str(work))
    run("adversem", *FILL_THE_CACHES, cwd=work, env=variables)
    command = [*without_network(), sys.executable, __file__, "--use"]
    if subprocess.run(command, cwd=work, env=variables).returncode:
        sys.exit(1)


def built_wheel(folder):
    build = CHECKOUT / "build"
    was_there = build.exists()
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    if not was_there:  # what setuptools leaves there would enter the next wheel
        shutil.rmtree(build)
    return next(folder.glob("*.whl"))


def check_files(venv, listing):
    names = run("git", "-C", CHECKOUT, *listing).splitlines()
    expected = {name for name in names if name.startswith(PACKAGES)}
    (information,) = venv.glob("lib/*/site-packages/adversem-*.dist-info")
    recorded = {line.split(",")[0] for line in (information / "RECORD").read_text().splitlines()}
    found = {name for name in recorded if not name.startswith(("..", information.name))}
    require(
        found == expected,
        f"the package holds the source's {len(expected)} files, data included, and no others",
        f"Missing: {sorted(expected - found)}\nStray, as from an old build/: {sorted(found - expected)}",
    )
    require((information / "licenses" / "LICENSE").is_file(), "the licence is installed")


def without_network():
    """What starts a command in a network namespace of its own, where the system has those."""
    prefix = [
        "unshare",
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
    ]
    if shutil.which("unshare") and not subprocess.run([*prefix, "true"]).returncode:
        return prefix
    print("note    no network namespace was to be had, so only Python's sockets are refused")
    return []


def use():
    """In the working folder, with the installed command on the path."""
    log = Path("trespasses.log").absolute()
    log.touch()
    for name, code in {**dict.fromkeys(TRAPS, TRAP), "sitecustomize.py": LOOKOUT}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(code.format(log=str(log)))
    version = run("adversem", "--version").strip()
    require(re.fullmatch(r"\d+\.\d+\S*", version), f"adversem --version gives {version}")
    check_extras()
    check_run()
    check_log()
    check_service()
    what = "nothing imported the folder's own modules, or asked for the network"
    require(not log.read_text(), what, log.read_text())


def check_extras():
    for extra, arguments in NEEDING_EXTRAS.items():
        said = run("adversem", *arguments, code=2)
        is_named = f"the {extra} extra" in said and "venv/bin/python -m pip install" in said
        require(is_named and not Path("none").exists(), f"the missing {extra} extra is named", said)


def check_run():
    said = run("adversem", "run", "--out", "run", "--limit", 24, "--steps", 2)
    results = json.loads(Path("run/report.json").read_text())["results"]
    answering = {each["judge"] for each in results if each["unanswered"] < each["n"]}
    require(
        answering == {"base", "regular", "adversarial"}, "adversem run trains and reports", said
    )
    page = Path("run/report.html").read_text(encoding="utf-8")
    require("explain extra was missing" in page, "the report says what it lacks")


def check_log():
    log = shutil.copy(CHECKOUT / "examples" / "log.jsonl", ".")
    said = run("adversem", "run", log, "--out", "log", "--limit", 35, "--judge", "overlap:share")
    require(json.loads(Path("log/report.json").read_text())["ranking"], "it audits a log", said)
    Path("one.jsonl").write_text(Path(log).read_text().splitlines()[0])
    said = run("adversem", "check", "one.jsonl", "--jsonl", "--fail-under", 0)
    require('"sentences": [{"start"' in said, "it checks an answer", said)


def check_service():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    with started("Open http", "serve", "--port", port):
        page = fetch(f"{address}/v2/")
        script = re.search(r'src="(/[^"]+\.js)"', page)
        require(script and fetch(address + script[1]), "adversem serve shows the UI", page)
        os.environ["PREFECT_API_URL"] = f"{address}/api"
        said = run("adversem", "deploy")
        require("unchanged" in said and "created" not in said, "adversem deploy agrees", said)
        run_deployed(address, "adversem-regenerate/sample.embedded.nli", limit=6)
        report = fetch(f"{address}/reports/sample.embedded.nli/latest/report.html")
        require("</html>" in report, "the server shows that run's report")
    with started("Open http", "serve", "--port", port, "--no-worker"), started("Working", "worker"):
        run_deployed(address, "adversem-ingest/ingest", dataset="sample", run="by-the-worker")
        require(Path("runs/by-the-worker/claims").is_dir(), "adversem worker did it")


@contextmanager
def started(when_ready, *arguments):
    log = Path(f"{arguments[0]}.log")
    with log.open("w") as stream:
        command = ["adversem", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=stream, stderr=stream)
    try:
        eventually(lambda: process.poll() is not None or when_ready in log.read_text())
        require(process.poll() is None, f"{shlex.join(command)} starts", log.read_text())
        yield
    finally:
        process.terminate()
        status = process.wait(SECONDS)
    said = log.read_text()
    require(status == 0 and "Traceback" not in said, f"adversem {arguments[0]} stops cleanly", said)


def run_deployed(address, name, **parameters):
    deployment = json.loads(fetch(f"{address}/api/deployments/name/{name}"))
    path = f"{address}/api/deployments/{deployment['id']}/create_flow_run"
    identity = json.loads(fetch(path, {"parameters": parameters}))["id"]

    def final_state():
        state = json.loads(fetch(f"{address}/api/flow_runs/{identity}"))["state"]
        return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and state

    state = eventually(final_state)
    require(state["type"] == "COMPLETED", f"a run of {name} completes", state["message"])


def fetch(url, body=None):
    data, headers = body and json.dumps(body).encode(), {"Content-Type": "application/json"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def answer():
        try:
            with direct.open(urllib.request.Request(url, data, headers), timeout=60) as reply:
                return reply.read().decode()
        except HTTPError as error:
            if error.code != 503:  # Prefect's answer while its database is busy
                sys.exit(f"FAILED  {url}: {error}")
            return None

    return eventually(answer)


def eventually(condition):
    deadline = time.monotonic() + SECONDS
    while not (found := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"FAILED  nothing happened in {SECONDS} seconds; see the logs in {Path.cwd()}")
        time.sleep(1)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", choices=["wheel", "git"])
    parser.add_argument("--keep", type=Path, help="Work in this folder, and leave it there.")
    parser.add_argument("--use", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.use:
        use()
        return
    with tempfile.TemporaryDirectory() as scratch:
        for way in [options.only] if options.only else ["wheel", "git"]:
            install_and_use(way, (options.keep or Path(scratch)).resolve() / f"adversem-from-{way}")


if __name__ == "__main__":
    main()
