"""The command's entry point: its subcommands, and how errors end it."""

import errno
import os
import sys
from importlib import metadata

from cyclopts import App, CycloptsError

from adversem_cli import (
    comparing,
    exits,
    experimenting,
    explaining,
    exporting,
    hardening,
    judging,
    language_models,
    looking,
    profiling,
    reviewing,
    running,
    scoring,
    serving,
)
from adversem_cli.terminal import printable
from adversem_core.errors import AdversemError, NotPosted, Paused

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
for position, command in enumerate((*running.COMMANDS, comparing.compare, *looking.COMMANDS)):
    app.command(command, sort_key=position)
for command in serving.COMMANDS:
    app.command(command)
app.command(experimenting.experiment)
app.command(experimenting.reproduce)
app.command(judging.questions)
app.command(explaining.explain)
app.command(profiling.profile)
app.command(scoring.score)
app.command(hardening.harden)
app.command(exporting.export)
app.command(exporting.tune)
app.command(reviewing.review)
app.command(language_models.cache)
app.command(language_models.prompts)


def main(arguments: list[str] | None = None) -> int:
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    try:
        app(arguments, exit_on_error=False, print_error=False)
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
