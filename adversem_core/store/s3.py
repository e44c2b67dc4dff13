"""A store under a prefix of an S3 bucket, on AWS or any compatible server."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from botocore.exceptions import ClientError
from platformdirs import user_cache_path

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.store.base import SCRATCH
from adversem_core.store.bucket import Bucket, is_missing
from adversem_core.store.bucket_lease import BucketLease

# S3 cannot replace several objects in one step, so a folder counts only once its index is there.
_INDEX = ".index.json"
_LARGEST_IN_MEMORY = 8 << 20
# So that a browser shows the report rather than saving it.
_CONTENT_TYPES = {".html": "text/html; charset=utf-8", ".json": "application/json"}

_leases: dict[str, BucketLease] = {}


class S3Store:
    def __init__(self, location: str) -> None:
        self._bucket = Bucket(location)
        self._lease = _leases.setdefault(self.location, BucketLease(self._bucket))

    @property
    def location(self) -> str:
        return self._bucket.location

    def address(self, name: str) -> str:
        return f"{self.location}/{name}"

    def presigned(self, name: str, seconds: int) -> str:
        request = {"Bucket": self._bucket.name, "Key": self._bucket.key(name)}
        with self._bucket.client("make a link to") as s3:
            return s3.generate_presigned_url("get_object", request, ExpiresIn=seconds)

    def exists(self, name: str) -> bool:
        key = self._bucket.key(name)
        with self._bucket.client("read") as s3:  # unlike a HEAD, a listing says why it failed
            for prefix in (key, f"{key}/"):
                page = s3.list_objects_v2(Bucket=self._bucket.name, Prefix=prefix, MaxKeys=1)
                first = next((each["Key"] for each in page.get("Contents", ())), "")
                if first == key or first.startswith(f"{key}/"):
                    return True
        return False

    def names(self, folder: str = "") -> list[str]:
        return [name for name in self._bucket.listed(folder) if name != SCRATCH]

    def read(self, name: str) -> bytes | None:
        with self._bucket.client("read") as s3:
            try:
                found = s3.get_object(Bucket=self._bucket.name, Key=self._bucket.key(name))
            except ClientError as error:
                if is_missing(error):
                    return None
                raise
            return found["Body"].read()

    def write(self, name: str, content: bytes) -> None:
        self._upload(io.BytesIO(content), name)

    @contextmanager
    def reading(self, name: str) -> Iterator[BinaryIO]:
        with tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as stream:
            with self._bucket.client(f"read {name} in") as s3:
                s3.download_fileobj(self._bucket.name, self._bucket.key(name), stream)
            stream.seek(0)
            yield cast(BinaryIO, stream)

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        with tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as stream:
            yield cast(BinaryIO, stream)
            self._upload(cast(BinaryIO, stream), name)

    def reading_folder(self, name: str) -> Path:
        index = json.loads(self.read(f"{name}/{_INDEX}") or "{}")
        copy = user_cache_path("adversem") / "folders" / content_key(index)
        if not copy.is_dir():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
                draft = Path(scratch, "draft")
                draft.mkdir()
                for file, key in index.items():
                    self._download(f"{name}/{file}", draft, file, key)
                with suppress(OSError):  # another process was quicker
                    draft.rename(copy)
        return copy

    @contextmanager
    def writing_folder(self, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
            self.delete(name)
            paths = filter(Path.is_file, Path(scratch).rglob("*"))
            files = {path.relative_to(scratch).as_posix(): path for path in paths}
            for file, path in files.items():
                with path.open("rb") as stream:
                    self._upload(stream, f"{name}/{file}")
            index = {file: file_key(path) for file, path in files.items()}
            self.write(f"{name}/{_INDEX}", json.dumps(index).encode())

    def delete(self, name: str) -> None:
        self._lease.require_not_lost()
        below = self._bucket.listed(name, whole_tree=True)
        with self._bucket.client("write to") as s3:
            for each in (*sorted(below, key=lambda file: not file.endswith(_INDEX)), name):
                s3.delete_object(Bucket=self._bucket.name, Key=self._bucket.key(each))

    def lease(self) -> AbstractContextManager[None]:
        return self._lease.held()

    def _upload(self, stream: BinaryIO, name: str) -> None:
        self._lease.require_not_lost()
        size, key = stream.seek(0, 2), self._bucket.key(name)
        stream.seek(0)
        kind = _CONTENT_TYPES.get(Path(name).suffix, "application/octet-stream")
        with self._bucket.client("write to") as s3:
            if size > _LARGEST_IN_MEMORY:
                s3.upload_fileobj(stream, self._bucket.name, key, {"ContentType": kind})
            else:
                s3.put_object(
                    Bucket=self._bucket.name, Key=key, Body=stream.read(), ContentType=kind
                )

    def _download(self, name: str, folder: Path, file: str, key: str) -> None:
        path = (folder / file).resolve()
        if path.is_relative_to(folder.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            with self.reading(name) as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
            if file_key(path) == key:
                return
        raise AdversemError(
            f"{self.address(name)} is not the file that was written. "
            "Delete its folder and run its stage again."
        )
