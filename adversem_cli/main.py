"""The entry point, which registers the commands and turns errors into exit codes."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Callable
from importlib import metadata

from cyclopts import App, CycloptsError, Group

from adversem_cli import exits
from adversem_cli.attack import attack
from adversem_cli.attacks import list_attacks
from adversem_cli.cache import cache
from adversem_cli.check import check
from adversem_cli.choose import choose
from adversem_cli.compare import compare
from adversem_cli.deploy import deploy
from adversem_cli.evaluate import evaluate
from adversem_cli.experiment import experiment
from adversem_cli.explain import explain
from adversem_cli.export import export
from adversem_cli.generate import generate
from adversem_cli.harden import harden
from adversem_cli.ingest import ingest
from adversem_cli.inspect import inspect
from adversem_cli.judges import list_judges
from adversem_cli.parse import parse
from adversem_cli.profile import profile
from adversem_cli.prompts import copy_prompts
from adversem_cli.prune import prune
from adversem_cli.questions import export_questions
from adversem_cli.report import report
from adversem_cli.reproduce import reproduce
from adversem_cli.review import review
from adversem_cli.roles import show_roles
from adversem_cli.run import run
from adversem_cli.score import score
from adversem_cli.search import search
from adversem_cli.serve import serve
from adversem_cli.terminal import escape_controls
from adversem_cli.train import train
from adversem_cli.tune import tune
from adversem_cli.worker import run_worker
from adversem_core.errors import AdversemError, NeedsConfirmation, NotPosted, Paused

# Set before any library is imported. The user's own values win.
_ENVIRONMENT_DEFAULTS = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_INTERNAL_LOGGING_LEVEL": "CRITICAL",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = App(
    name="adversem",
    help="Find which judge to trust on your RAG answers, what fools it, and train a better one.\n\n"
    "Start with: adversem run LOG --out runs/log --judge SPEC",
    help_format="plaintext",
    version=lambda: metadata.version("adversem"),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


def _add_commands(title: str, *commands: Callable[..., None] | App) -> None:
    """Register each command under its module's name. `--help` lists them in this order."""
    group = Group.create_ordered(title)
    for position, command in enumerate(commands):
        name = command.name[0] if isinstance(command, App) else command.__module__.split(".")[-1]
        app.command(command, name=name)
        app[name].group, app[name].sort_key = group, position


_add_commands("Everyday", run, choose, check, train, search, inspect)
_add_commands("One stage at a time", ingest, generate, evaluate, report)
_add_commands("Study a judge", list_judges, explain, compare, export_questions, review, score)
_add_commands("Improve a judge", export, harden, tune, experiment, reproduce)
_add_commands("Look at claims", profile, attack, list_attacks, parse, show_roles)
_add_commands("Run a service", serve, deploy, run_worker, prune)
_add_commands("Language models", cache, copy_prompts)
app["--help"].group = app["--version"].group = Group.create_ordered("About")


def _run_command(arguments: list[str]) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except NeedsConfirmation as estimate:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        print(
            f"{escape_controls(str(estimate))}\nGo on? [y/N] ", end="", file=sys.stderr, flush=True
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise AdversemError("The paid calls were not confirmed.") from None
        app([*arguments, "--yes"], exit_on_error=False, print_error=False)


def main(arguments: list[str] | None = None) -> int:
    """Run the command in *arguments*, or on the command line, and return its exit code."""
    for name, value in _ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    # Searching imported modules for garbage took a fifth of the start, and most of the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        _run_command(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except Paused as pause:
        print(escape_controls(str(pause)), file=sys.stderr)
        return exits.PAUSED
    except exits.GateFailed as failure:
        print(escape_controls(str(failure)), file=sys.stderr)
        return failure.code
    except (AdversemError, CycloptsError) as error:
        print(f"Error: {escape_controls(str(error))}", file=sys.stderr)
        return exits.NOT_POSTED if isinstance(error, NotPosted) else exits.BAD_INPUT
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept; the same command resumes.", file=sys.stderr)
        return exits.INTERRUPTED
    except BrokenPipeError:  # as under `head`; Python would complain again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        print(
            f"Error: {escape_controls(str(error))}. Make room; finished work is kept.",
            file=sys.stderr,
        )
        return exits.BAD_INPUT
    return 0
