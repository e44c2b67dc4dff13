"""Run the shell and Python blocks of the README and the docs, as they are written.

    python scripts/check_docs.py                      # every page
    python scripts/check_docs.py docs/guides/llm.md --verbose

Each page gets a scratch folder with a copy of examples/. A page that uses `runs/mine` without making
it gets the run of the training guide. A block whose first line is a comment such as `# llm.yaml` is
saved as that file. A comment on the line above a block says how to treat it:

    <!-- not run: REASON -->    <!-- exits with 3 -->    <!-- keeps running -->
    <!-- once the sheet is filled in -->

Nothing hosted is called. The environment leads to a scripted LLM, MinIO, one Prefect server, and
tiny untrained models under the default models' names, so the figures mean nothing. pip installs
into the scratch folder. The guide to scheduling needs port 4200 free.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

import boto3
import openpyxl
from manual import PAGES, ROOT, blocks_of
from platformdirs import user_cache_path
from processes import BIN, own_s3_server, prefect_server, wait_until
from scripted_server import ScriptedServer
from tiny_models import save_deberta
from toy_model import toy_model

from adversem_core import Settings
from adversem_core.amr.syntax.spacy_model import find_spacy_model

NOT_RUN = {
    "install.md": "scripts/check_install.py tries the ways to install",
    "results.md": "its commands are the benchmarks, which need the public datasets",
    "benchmarks.md": "its commands need the public datasets",
}
TRAINED_RUN = "adversem run examples/claims.csv --out runs/mine"
PIP_INTO_SCRATCH = 'pip() { command pip "$@" --target .packages; }'
SECONDS_FOR_A_BLOCK = 900


class Failed(Exception):
    pass


class Terminal:
    """Runs one page's blocks in turn. What a block exports holds for the next."""

    def __init__(self, folder: Path, closing: ExitStack) -> None:
        shutil.copytree(ROOT / "examples", folder / "examples")
        self.folder, self._closing = folder, closing
        # pip's target is no site folder, so the .pth file of an editable install needs this hook.
        packages = folder / ".packages"
        packages.mkdir()
        (packages / "sitecustomize.py").write_text(
            f"import site; site.addsitedir({str(packages)!r})"
        )
        path = os.pathsep.join([str(ROOT), str(packages)])
        self._variables = {**os.environ, "PYTHONPATH": path}

    def run(self, script: str, code: int = 0) -> str:
        saved = self.folder / ".variables"
        process, log = self._start(f"{script}\nenv -0 > {saved}")
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_FOR_A_BLOCK)
        if process.returncode != code:
            raise Failed(f"{log.read_text()}\nExit code {process.returncode}, and not {code}.")
        if not code:
            pairs = (pair.split("=", 1) for pair in saved.read_text().split("\0") if pair)
            self._variables = dict(pairs)
        return log.read_text()

    def serve(self, script: str) -> str:
        """Leave a server running, once it has printed its address."""
        self._variables.pop("PREFECT_API_URL")
        self._variables["PREFECT_HOME"] = str(self.folder / ".prefect")
        process, log = self._start(script)
        wait_until(lambda: "Open http" in log.read_text() or process.poll() is not None, 400)
        if process.poll() is not None:
            raise Failed(log.read_text())
        return log.read_text()

    def _start(self, script: str) -> tuple[subprocess.Popen, Path]:
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".log", delete=False) as log:
            process = subprocess.Popen(
                ["bash", "-e", "-c", f"{PIP_INTO_SCRATCH}\n{script}"],
                cwd=self.folder,
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._closing.callback(stop, process)
        return process, Path(log.name)


def stop(process: subprocess.Popen) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)


def fill_in(sheet: Path) -> None:
    book = openpyxl.load_workbook(sheet)
    header, *rows = book.active.iter_rows()
    column = [cell.value for cell in header].index("your_label")
    for number, row in enumerate(rows):
        row[column].value = ("SUPPORTS", "REFUTES")[number % 2]
    book.save(sheet)


def follow(block, terminal: Terminal) -> str:
    if block.file:
        file = terminal.folder / block.file
        file.parent.mkdir(exist_ok=True)
        file.write_text(block.text, encoding="utf-8")
        return ""
    if block.language == "python":
        return terminal.run(f"python - <<'END'\n{block.text}END")
    match block.note.split():
        case []:
            return terminal.run(block.text)
        case ["exits", "with", code]:
            return terminal.run(block.text, int(code))
        case ["keeps", "running"]:
            return terminal.serve(block.text)
        case ["once", "the", "sheet", *_]:
            fill_in(terminal.folder / "sheet.xlsx")
            return terminal.run(block.text)
    raise Failed(f"What does the note {block.note!r} mean?")


def trained_run(scratch: Path) -> Path:
    folder = scratch / "trained"
    if not folder.exists():
        with ExitStack() as closing:
            Terminal(folder, closing).run(TRAINED_RUN)
    return folder / "runs" / "mine"


def check(page: Path, scratch: Path, is_verbose: bool) -> bool:
    name = page.relative_to(ROOT)
    blocks = [
        block for block in blocks_of(page) if block.file or block.language in ("sh", "python")
    ]
    if reason := NOT_RUN.get(page.name):
        print(f"not run  {name}: {reason}")
        return True
    with ExitStack() as closing:
        terminal = Terminal(scratch / "-".join(name.with_suffix("").parts), closing)
        uses = [
            block.text for block in blocks if block.language == "sh" and " runs/mine" in block.text
        ]
        if uses and "--out runs/mine" not in uses[0]:
            shutil.copytree(trained_run(scratch), terminal.folder / "runs" / "mine")
        for block in blocks:
            if block.note.startswith("not run:"):
                print(f"not run  {block}:{block.note.removeprefix('not run:')}")
                continue
            began = time.monotonic()
            try:
                output = follow(block, terminal)
            except Failed as failure:
                print(f"FAILED   {block}\n{block.text}\n{failure}")
                return False
            print(f"ok       {block} ({time.monotonic() - began:.0f} s)")
            if is_verbose and output:
                print(f"{block.text}\n{output}")
    return True


def stand_in_models(hub: Path) -> None:
    """A cache of huggingface.co in which the default models' names lead to a tiny one."""
    defaults = Settings()
    tiny = save_deberta(hub / "tiny")
    for name in (defaults.train.base_model, defaults.generate.entailment_model):
        folder, revision = hub / f"models--{name.replace('/', '--')}", "0" * 40
        shutil.copytree(tiny, folder / "snapshots" / revision)
        (folder / "refs").mkdir()
        (folder / "refs" / "main").write_text(revision)
    os.environ.update(HF_HUB_CACHE=str(hub), HF_HUB_OFFLINE="1")


@contextmanager
def stand_ins(scratch: Path, real_models: bool):
    for name in list(os.environ):
        if name.startswith(("ADVERSEM_", "OPENAI_", "PREFECT_")):
            del os.environ[name]
    os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    if not real_models:
        stand_in_models(scratch / "hub")

    # The user's cache of replies stays out of reach, and spaCy's pipeline within it.
    find_spacy_model(Settings().generate.spacy_model)
    (cache := scratch / "cache" / "adversem").mkdir(parents=True)
    (cache / "spacy").symlink_to(user_cache_path("adversem") / "spacy")
    os.environ.setdefault("HF_HOME", str(user_cache_path("huggingface")))
    llm = ScriptedServer()
    llm.script = toy_model
    os.environ.update(
        XDG_CACHE_HOME=str(cache.parent),
        OPENAI_BASE_URL=llm.url,
        OPENAI_API_KEY="none",
        PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
    )
    with ExitStack() as closing:
        closing.callback(llm.close)
        for name in ("s3", "prefect"):
            (scratch / name).mkdir()
        closing.enter_context(own_s3_server(scratch / "s3"))
        boto3.client("s3").create_bucket(Bucket="bucket")
        os.environ.update(closing.enter_context(prefect_server(scratch / "prefect")))
        yield


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pages", nargs="*", type=lambda path: Path(path).resolve(), default=PAGES)
    parser.add_argument("--verbose", action="store_true", help="print what each block prints")
    parser.add_argument("--real-models", action="store_true", help="slower, with real figures")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is left")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        with stand_ins(scratch, options.real_models):
            passed = [check(page, scratch, options.verbose) for page in options.pages]
    print(f"{sum(passed)} of {len(passed)} pages passed.")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
