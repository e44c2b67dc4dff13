"""Each case runs in a process of its own, since logging is configured once for a process."""

import os
import pty
import subprocess
import sys

import pytest

WORK = """
from adversem_core import progress
progress._SECONDS_BETWEEN_LINES = 0
{after}
progress.log_progress("100% read")
with progress.track("Judging", 2) as advance:
    advance(2)
"""
LINES = "100% read\n  Judging: 2 of 2\n"
SILENCE = "logging.getLogger('adversem').setLevel(logging.WARNING)"
REDIRECT = "logging.getLogger('adversem').handlers = [logging.StreamHandler(sys.stdout)]"


def run(before="", after="", stderr=subprocess.PIPE):
    program = f"import logging, sys\n{before}{WORK.format(after=after)}"
    command, environment = [sys.executable, "-c", program], os.environ | {"TERM": "xterm"}
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment, check=True
    )
    return done.stdout, done.stderr


def run_in_terminal(after=""):
    screen, terminal = pty.openpty()
    try:
        printed, _ = run(after=after, stderr=terminal)
        os.write(terminal, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
        return printed, shown.decode().removesuffix("end")
    finally:
        os.close(screen)
        os.close(terminal)


@pytest.mark.parametrize(
    "setup",
    [
        "",
        "logging.basicConfig(level=logging.INFO)",
        "import prefect.logging.configuration as c; c.setup_logging(incremental=False)",
    ],
)
def test_progress_is_printed_once_on_standard_error(setup):
    assert run(after=setup) == ("", LINES)


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_logger_silences_or_redirects_progress(when):
    assert run(**{when: SILENCE}) == ("", "")
    assert run(**{when: REDIRECT}) == (LINES, "")


def test_a_bar_follows_the_logger():
    assert "2/2" in run_in_terminal()[1]
    assert run_in_terminal(SILENCE) == ("", "")
    assert run_in_terminal(REDIRECT) == (LINES, "")
