"""The exit codes, which docs/settings.md lists. Python itself uses 1 for a crash."""

BAD_INPUT = 2
PAUSED = 3
GATE_FAILED = 4
REGRESSION = 5
NOT_POSTED = 6
INTERRUPTED = 130


class GateFailed(Exception):
    """The command did its work, and what it found should fail a CI job."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code
