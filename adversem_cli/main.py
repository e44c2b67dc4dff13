"""The command's entry point: its subcommands, and how errors end it."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Callable
from importlib import metadata

from cyclopts import App, CycloptsError, Group

from adversem_cli import exits, running, serving
from adversem_cli.compare import compare
from adversem_cli.experimenting import experiment, reproduce
from adversem_cli.explain import explain
from adversem_cli.exporting import export, tune
from adversem_cli.harden import harden
from adversem_cli.inspect import inspect
from adversem_cli.language_models import cache, prompts
from adversem_cli.looking import attack, attacks, parse
from adversem_cli.profile import profile
from adversem_cli.questions import questions
from adversem_cli.review import review
from adversem_cli.roles import roles
from adversem_cli.score import score
from adversem_cli.terminal import printable
from adversem_core.errors import AdversemError, NeedsConfirmation, NotPosted, Paused

# Set before any library is imported. The user's own values win.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_INTERNAL_LOGGING_LEVEL": "CRITICAL",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = App(
    name="adversem",
    help="Find the rewordings that fool a groundedness judge, and train one that resists them.",
    help_format="plaintext",
    version=lambda: metadata.version("adversem"),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


def _add(title: str, *commands: Callable[..., None] | App) -> None:
    """`--help` lists the groups and their commands in the order that they are added."""
    group = Group.create_ordered(title)
    for position, command in enumerate(commands):
        app.command(command)
        added = command if isinstance(command, App) else app[command.__name__]
        added.group, added.sort_key = group, position


_add("Run the stages", *running.COMMANDS)
_add("Look at claims", inspect, profile, attack, attacks, parse, roles)
_add("Study a judge", explain, compare, questions, review, score)
_add("Improve a judge", export, harden, tune, experiment, reproduce)
_add("Run a service", *serving.COMMANDS)
_add("Language models", cache, prompts)
app["--help"].group = app["--version"].group = Group.create_ordered("About")


def _run_command(arguments: list[str]) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except NeedsConfirmation as estimate:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        print(f"{printable(str(estimate))}\nGo on? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise AdversemError("The paid calls were not confirmed.") from None
        app([*arguments, "--yes"], exit_on_error=False, print_error=False)


def main(arguments: list[str] | None = None) -> int:
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    # Searching imported modules for garbage took a fifth of the start, and most of the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        _run_command(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except Paused as pause:
        print(printable(str(pause)), file=sys.stderr)
        return exits.PAUSED
    except exits.GateFailed as failure:
        print(printable(str(failure)), file=sys.stderr)
        return failure.code
    except (AdversemError, CycloptsError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        return exits.NOT_POSTED if isinstance(error, NotPosted) else exits.BAD_INPUT
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept; the same command carries on.", file=sys.stderr)
        return exits.INTERRUPTED
    except BrokenPipeError:  # as under `head`; Python would complain again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        print(f"Error: {printable(str(error))}. Make room; finished work is kept.", file=sys.stderr)
        return exits.BAD_INPUT
    return 0
