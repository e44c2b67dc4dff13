"""A store under a prefix of an S3 bucket, on AWS or any compatible server."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from adversem_core.errors import AdversemError
from adversem_core.store.base import SCRATCH
from adversem_core.store.bucket import Bucket, for_each
from adversem_core.store.bucket_folders import INDEX, BucketFolders
from adversem_core.store.bucket_lease import BucketLease

_LARGEST_IN_MEMORY = 8 << 20
_LARGEST_IN_ONE_REQUEST = 5_000_000_000

_leases: dict[str, BucketLease] = {}


class S3Store:
    def __init__(self, location: str) -> None:
        self._bucket = Bucket(location)
        self._lease = _leases.setdefault(self.location, BucketLease(self._bucket))
        self._folders = BucketFolders(self._bucket, self._lease)

    @property
    def location(self) -> str:
        return self._bucket.location

    @property
    def is_leased(self) -> bool:
        return self._lease.is_held

    def address(self, name: str) -> str:
        return f"{self.location}/{name}"

    def presigned(self, name: str, seconds: int) -> str:
        with self._bucket.client("make a link to") as s3:
            return s3.generate_presigned_url("get_object", self._bucket.object(name), seconds)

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
        ours = SCRATCH, f"{folder}/{INDEX}"
        return [name for name in self._bucket.listed(folder) if name not in ours]

    def read(self, name: str) -> bytes | None:
        found = self._bucket.get(name)
        return found["Body"] if found else None

    def write(self, name: str, content: bytes) -> None:
        self._lease.require_not_lost()
        self._bucket.put(name, io.BytesIO(content))

    @contextmanager
    def reading(self, name: str) -> Iterator[BinaryIO]:
        with tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as stream:
            with self._using_the_disk(name), self._bucket.client(f"read {name} in") as s3:
                s3.download_fileobj(**self._bucket.object(name), Fileobj=stream)
            stream.seek(0)
            yield cast(BinaryIO, stream)

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        with self._using_the_disk(name), tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as file:
            stream = cast(BinaryIO, file)
            yield stream
            if stream.seek(0, io.SEEK_END) <= _LARGEST_IN_ONE_REQUEST:
                self._lease.publish(name, stream)
                return
            stream.seek(0)
            with self._bucket.client("write to") as s3:
                s3.upload_fileobj(
                    stream,
                    **self._bucket.object(name),
                    Callback=lambda sent: self._lease.require_not_lost(),
                )

    def reading_folder(self, name: str) -> Path:
        with self._using_the_disk(name):
            return self._folders.local_copy(name)

    @contextmanager
    def writing_folder(self, name: str) -> Iterator[Path]:
        with self._using_the_disk(name), tempfile.TemporaryDirectory(prefix="adversem-") as draft:
            yield Path(draft)
            self._folders.replace(name, Path(draft))

    def delete(self, name: str) -> None:
        def remove(file: str) -> None:
            self._lease.require_not_lost()
            self._bucket.remove(file)

        below = self._bucket.listed(name, whole_tree=True)
        # Indexes go first, so that no reader takes what is left for a whole folder.
        for_each(remove, [file for file in below if file.endswith(INDEX)])
        for_each(remove, [*(file for file in below if not file.endswith(INDEX)), name])
        # Consoles make objects that stand for folders, and some servers list an emptied one still.
        parents = (str(each) for file in below for each in PurePosixPath(file).parents[:-1])
        for folder in sorted({each for each in parents if len(each) >= len(name)}, reverse=True):
            remove(f"{folder}/")

    @contextmanager
    def lease(self) -> Iterator[None]:
        is_nested = self.is_leased
        with self._lease.held():
            if not is_nested:
                self._folders.settle_all()
            yield

    @contextmanager
    def _using_the_disk(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AdversemError(
                f"Cannot keep a copy of {self.address(name)} on this machine: "
                f"{error.strerror or error}. Make room in {tempfile.gettempdir()} and in your "
                "cache folder; finished work is kept."
            ) from error
