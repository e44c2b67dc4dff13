"""The lease of a run on S3: an object that its holder keeps rewriting, by conditional writes."""

import json
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import uuid4

import psutil
from botocore.exceptions import ClientError

from adversem_core.errors import AdversemError
from adversem_core.store.base import SCRATCH
from adversem_core.store.bucket import Bucket, error_code, is_missing

SECONDS_TO_EXPIRE = 120.0
_RENEWALS_PER_TERM = 6
_LOST_RACE = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}


class BucketLease:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket
        self._object: dict[str, Any] = {
            "Bucket": bucket.name,
            "Key": bucket.key(f"{SCRATCH}/lease"),
        }
        self._token, self._depth, self._is_lost = uuid4().hex, 0, False

    @contextmanager
    def held(self) -> Iterator[None]:
        self._depth += 1
        try:
            if self._depth > 1:
                yield
            else:
                with self._renewed():
                    yield
        finally:
            self._depth -= 1

    def require_not_lost(self) -> None:
        if self._is_lost:
            raise AdversemError(
                f"Another process took over {self._bucket.location} while this one could not "
                "reach it. Wait for that one to end."
            )

    @contextmanager
    def _renewed(self) -> Iterator[None]:
        if not self._claim(may_take_over=True):
            raise AdversemError(
                f"Another process is working in {self._bucket.location}. Wait for it to end, or "
                f"use another run folder. If it has died, its claim ends in {SECONDS_TO_EXPIRE:.0f} s."
            )
        ended = threading.Event()
        renewing = threading.Thread(target=self._renew_until, args=[ended], daemon=True)
        renewing.start()
        try:
            yield
        finally:
            ended.set()
            renewing.join()
            is_lost, self._is_lost = self._is_lost, False
            if not is_lost:
                with suppress(AdversemError), self._bucket.client("write to") as s3:
                    s3.delete_object(**self._object)  # in an outage it is left to expire

    def _renew_until(self, ended: threading.Event) -> None:
        while not self._is_lost and not ended.wait(SECONDS_TO_EXPIRE / _RENEWALS_PER_TERM):
            with suppress(AdversemError):
                self._is_lost = not self._claim(may_take_over=False)

    def _claim(self, may_take_over: bool) -> bool:
        holder = {"token": self._token, "host": _host(), "pid": os.getpid()}
        # A new body each time, so that whoever read the old one cannot replace this one.
        body = json.dumps({**holder, "renewal": uuid4().hex}).encode()
        with self._bucket.client("write to") as s3:
            try:
                found = s3.get_object(**self._object)
            except ClientError as error:
                if not is_missing(error):
                    raise
                is_free, condition = may_take_over, {"IfNoneMatch": "*"}
            else:
                other = json.load(found["Body"])
                # By the server's clock alone, since two workers' clocks may differ.
                now = parsedate_to_datetime(found["ResponseMetadata"]["HTTPHeaders"]["date"])
                has_expired = (now - found["LastModified"]).total_seconds() > SECONDS_TO_EXPIRE
                has_died = other["host"] == _host() and not psutil.pid_exists(other["pid"])
                is_own = other["token"] == self._token
                is_free = is_own or (may_take_over and (has_expired or has_died))
                condition = {"IfMatch": found["ETag"]}
            try:
                if is_free:
                    s3.put_object(Body=body, **{**self._object, **condition})
            except ClientError as error:
                if error_code(error) not in _LOST_RACE:
                    raise
                # Unless the winner was this very write, repeated by boto3 after a lost reply.
                return s3.get_object(**self._object)["Body"].read() == body
            return is_free


def _host() -> str:
    """Where a process id means one process: containers may share a name, but not a namespace."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.stat('/proc/self/ns/pid').st_ino}"  # noqa: PTH116
    return socket.gethostname()
