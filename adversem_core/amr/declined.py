"""The exception that any step of an attack raises instead of guessing."""


class Declined(Exception):
    """This claim cannot be changed in this way, or not with a label that we could defend.

    *reason* is a fixed phrase, so that reports can count by it; *detail* is about this claim.
    """

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail
