"""How long a request to S3 is tried again. boto3's own retries are over within seconds."""

import random
import time
from typing import Any

from botocore.exceptions import ConnectionError, HTTPClientError

from adversem_core.progress import tell

SECONDS_OF_PATIENCE = 60.0
# A server that has never answered is more likely a wrong address than an outage.
_SHARE_BEFORE_FIRST_ANSWER = 0.1
_LONGEST_WAIT = 5.0
# So that the requests which tidy up after a failure do not each wait it out again.
_SECONDS_OF_RESIGNATION = 15.0
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}


class Patience:
    """A handler of botocore's needs-retry event: the seconds to wait, or None to try no more."""

    def __init__(self) -> None:
        self._has_answered = self._has_told = False
        self._resigned_until = 0.0

    def __call__(
        self,
        response: tuple[Any, dict[str, Any]] | None,
        caught_exception: Exception | None,
        attempts: int,
        request_dict: dict[str, Any],
        **_: object,
    ) -> float | None:
        now = time.monotonic()
        if response and not _may_pass(*response):
            self._has_answered, self._has_told, self._resigned_until = True, False, 0.0
            return None
        if not response and not isinstance(caught_exception, ConnectionError | HTTPClientError):
            return None
        if now < self._resigned_until:
            return None
        waited = now - request_dict["context"].setdefault("first_failure", now)
        patience = SECONDS_OF_PATIENCE * (1 if self._has_answered else _SHARE_BEFORE_FIRST_ANSWER)
        if waited >= patience:
            self._resigned_until = now + _SECONDS_OF_RESIGNATION
            return None
        if waited > _LONGEST_WAIT and self._has_answered and not self._has_told:
            self._has_told = True
            tell(f"Warning: S3 does not answer. Trying again for {patience:.0f} s in all.")
        return min(0.1 * 2.0**attempts, _LONGEST_WAIT, patience - waited) * random.uniform(0.5, 1)


def _may_pass(http: Any, parsed: dict[str, Any]) -> bool:
    code = parsed.get("Error", {}).get("Code")
    return http.status_code in _PASSING_STATUSES or code == "RequestTimeout"
