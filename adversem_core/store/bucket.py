"""Objects under one prefix of an S3 bucket, with boto3's errors turned into ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_DENIED = {"403", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken"}
_CONFIG = Config(
    max_pool_connections=64,
    connect_timeout=10,
    signature_version="s3v4",  # or links are signed in an older way, which new buckets refuse
    retries={"mode": "standard", "max_attempts": 5},
    # Some compatible servers reject, or store, the checksums that boto3 adds unasked.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


def error_code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def is_missing(error: ClientError) -> bool:
    return error_code(error) in {"404", "NoSuchKey"}


class Bucket:
    def __init__(self, location: str) -> None:
        self.name, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        if not self.name:
            raise AdversemError(f"{location} names no bucket. Write s3://BUCKET/PREFIX.")
        self.location = f"s3://{self.name}/{self._prefix}".rstrip("/")

    def key(self, name: str) -> str:
        return self._prefix + name

    @contextmanager
    def client(self, action: str) -> Iterator["S3Client"]:
        try:
            yield _client()
        except (BotoCoreError, Boto3Error, ClientError) as error:
            raise AdversemError(f"Cannot {action} {self.location}: {self._mend(error)}") from None

    def _mend(self, error: Exception) -> str:
        code = error_code(error) if isinstance(error, ClientError) else ""
        if isinstance(error, NoCredentialsError):
            return "no credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        if code == "NoSuchBucket":
            return f"there is no bucket {self.name}. Create it, or check AWS_ENDPOINT_URL."
        if code in _DENIED:
            return f"access is denied ({code}). Check the credentials and what they may do."
        return (
            f"{code or type(error).__name__}. Check the bucket's name, AWS_ENDPOINT_URL and the "
            "network; finished work is kept."
        )

    def listed(self, folder: str, whole_tree: bool = False) -> list[str]:
        """The names directly in *folder*, or those of all files below it."""
        prefix = self.key(f"{folder}/" if folder else "")
        with self.client("read") as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(
                Bucket=self.name, Prefix=prefix, Delimiter="" if whole_tree else "/"
            )
            keys = [
                key
                for page in pages
                for key in (
                    *(each["Key"] for each in page.get("Contents", ())),
                    *(each["Prefix"] for each in page.get("CommonPrefixes", ())),
                )
            ]
        # A console makes an empty object, named as the prefix, when asked for a folder.
        return sorted(key.removeprefix(self._prefix).rstrip("/") for key in keys if key != prefix)


@cache
def _client() -> "S3Client":
    return boto3.Session().client("s3", config=_CONFIG)
