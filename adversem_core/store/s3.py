"""A store under a prefix of an S3 bucket, on AWS or any compatible server."""

import io
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, BinaryIO, cast
from urllib.parse import quote, unquote

from botocore.exceptions import ClientError
from platformdirs import user_cache_path
from pydantic import AfterValidator, BaseModel, ValidationError
from s3transfer.exceptions import S3DownloadFailedError

from adversem_core.errors import AdversemError, Damaged, refuse_if_newer
from adversem_core.hashing import content_key, file_key
from adversem_core.store.base import SCRATCH
from adversem_core.store.bucket import (
    Bucket,
    get_content_type,
    get_error_code,
    is_missing,
    run_in_threads,
)
from adversem_core.store.bucket_lease import BucketLease

_LARGEST_IN_MEMORY = 8 << 20
_LARGEST_IN_ONE_REQUEST = 5_000_000_000
_INDEX = ".index.json"
_STAGING = f"{SCRATCH}/staged"
_SECONDS_TO_KEEP_AN_UNUSED_COPY = 7 * 24 * 3600

_leases: dict[str, BucketLease] = {}


class S3Store:
    """`S3Store` implements `Store` on S3."""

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

    def presign(self, name: str, seconds: int) -> str:
        with self._bucket.client("make a link to") as s3:
            return s3.generate_presigned_url("get_object", self._bucket.locate(name), seconds)

    def exists(self, name: str) -> bool:
        key = self._bucket.key(name)
        with self._bucket.client("read") as s3:  # unlike a HEAD, a listing says why it failed
            for prefix in (key, f"{key}/"):
                page = s3.list_objects_v2(Bucket=self._bucket.name, Prefix=prefix, MaxKeys=1)
                first = next((each["Key"] for each in page.get("Contents", ())), "")
                if first == key or first.startswith(f"{key}/"):
                    return True
        return False

    def list_folder(self, folder: str = "") -> list[str]:
        ours = SCRATCH, f"{folder}/{_INDEX}"
        return [name for name in self._bucket.list_folder(folder) if name not in ours]

    def read(self, name: str) -> bytes | None:
        found = self._bucket.get(name)
        return found["Body"] if found else None

    def write(self, name: str, content: bytes) -> None:
        self._lease.require_not_lost()
        self._bucket.put(name, io.BytesIO(content))

    @contextmanager
    def open_read(self, name: str) -> Iterator[BinaryIO]:
        with tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as stream:
            with self._translate_disk_errors(name), self._bucket.client(f"read {name} in") as s3:
                s3.download_fileobj(**self._bucket.locate(name), Fileobj=stream)
            stream.seek(0)
            yield cast(BinaryIO, stream)

    @contextmanager
    def open_write(self, name: str) -> Iterator[BinaryIO]:
        with (
            self._translate_disk_errors(name),
            tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as file,
        ):
            stream = cast(BinaryIO, file)
            yield stream
            if stream.seek(0, io.SEEK_END) <= _LARGEST_IN_ONE_REQUEST:
                self._lease.publish(name, stream)
                return
            stream.seek(0)
            with self._bucket.client("write to") as s3:
                s3.upload_fileobj(
                    stream,
                    **self._bucket.locate(name),
                    Callback=lambda sent: self._lease.require_not_lost(),
                )

    def fetch_folder(self, name: str) -> Path:
        with self._translate_disk_errors(name):
            return self._folders.fetch(name)

    @contextmanager
    def write_folder(self, name: str) -> Iterator[Path]:
        with (
            self._translate_disk_errors(name),
            tempfile.TemporaryDirectory(prefix="adversem-") as draft,
        ):
            yield Path(draft)
            self._folders.replace(name, Path(draft))

    def delete(self, name: str) -> None:
        def remove(file: str) -> None:
            self._lease.require_not_lost()
            self._bucket.remove(file)

        below = self._bucket.list_folder(name, whole_tree=True)
        # Indexes go first, so that no reader takes what is left for a whole folder.
        run_in_threads(remove, [file for file in below if file.endswith(_INDEX)])
        run_in_threads(remove, [*(file for file in below if not file.endswith(_INDEX)), name])
        # Consoles make objects that stand for folders, and some servers list an emptied one still.
        parents = (str(each) for file in below for each in PurePosixPath(file).parents[:-1])
        for folder in sorted({each for each in parents if len(each) >= len(name)}, reverse=True):
            remove(f"{folder}/")

    @contextmanager
    def lease(self) -> Iterator[None]:
        is_nested = self.is_leased
        with self._lease.hold():
            if not is_nested:
                self._folders.recover()
            yield

    @contextmanager
    def _translate_disk_errors(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AdversemError(
                f"Cannot keep a copy of {self.address(name)} on this machine: "
                f"{error.strerror or error}. Make room in {tempfile.gettempdir()} and in your "
                "cache folder; finished work is kept."
            ) from error


def _check_inside_folder(file: str) -> str:
    if Path(file).anchor or ".." in Path(file).parts:
        raise ValueError("it leads out of its folder")
    return file


class _Index(BaseModel):
    version: int = 1
    files: dict[Annotated[str, AfterValidator(_check_inside_folder)], str]


class BucketFolders:
    """`BucketFolders` replaces folders atomically, which S3 itself does only for single objects.

    New files are first staged out of sight. Writing the folder's index, which lists each file's
    hash, is the atomic step. The staged files are then copied to their plain names within S3, for
    people and other programs. A reader follows the index, and takes each file from wherever it is
    by then.
    """

    def __init__(self, bucket: Bucket, lease: BucketLease) -> None:
        self._bucket, self._lease = bucket, lease

    def replace(self, name: str, source: Path) -> None:
        """Replace the folder *name* with the files of the local folder *source*."""
        index = _build_index(source)

        def stage(file: str) -> None:
            staged = self._bucket.locate(f"{_get_staging_folder(name)}/{index.files[file]}")
            with self._bucket.client("write to") as s3, (source / file).open("rb") as stream:
                s3.upload_fileobj(stream, **staged)

        self._lease.require_not_lost()
        run_in_threads(stage, index.files)
        self._lease.publish(f"{name}/{_INDEX}", io.BytesIO(index.model_dump_json().encode()))
        self._finish_replacing(name)

    def recover(self) -> None:
        """Finish or undo what a killed process left, whichever its index calls for."""
        for staging in self._bucket.list_folder(_STAGING):
            with suppress(Damaged):  # whoever reads that folder is told
                self._finish_replacing(unquote(staging.removeprefix(f"{_STAGING}/")))

    def fetch(self, name: str) -> Path:
        """Return a verified local copy of the folder. The path is missing if the folder is."""
        index = self._read_index(name)
        while index and not self._try_fetch(name, index):
            index, tried = self._read_index(name), index
            if index == tried:  # and so not merely replaced while it was being read
                raise self._make_damage_error(name)
        return _locate_copy(index)

    def _read_index(self, name: str) -> _Index | None:
        if not (found := self._bucket.get(f"{name}/{_INDEX}")):
            return None
        refuse_if_newer(f"{self._bucket.location}/{name}", found["Body"])
        try:
            return _Index.model_validate_json(found["Body"])
        except ValidationError:
            raise self._make_damage_error(name) from None

    def _make_damage_error(self, name: str) -> Damaged:
        return Damaged(
            f"{self._bucket.location}/{name} does not hold the files that were written there. "
            "Run its stage again."
        )

    def _finish_replacing(self, name: str) -> None:
        index, staged = self._read_index(name), self._bucket.list_folder(_get_staging_folder(name))

        def copy(file: str) -> None:
            if index and (source := f"{_get_staging_folder(name)}/{index.files[file]}") in staged:
                self._lease.require_not_lost()
                kind = {"ContentType": get_content_type(file), "MetadataDirective": "REPLACE"}
                with self._bucket.client("write to") as s3:
                    s3.copy(
                        {"Bucket": self._bucket.name, "Key": self._bucket.key(source)},
                        **self._bucket.locate(f"{name}/{file}"),
                        ExtraArgs=kind,
                    )

        if index:
            wanted = {f"{name}/{file}" for file in (*index.files, _INDEX)}
            run_in_threads(
                self._remove, set(self._bucket.list_folder(name, whole_tree=True)) - wanted
            )
            run_in_threads(copy, index.files)
        run_in_threads(self._remove, staged)
        self._remove(f"{_get_staging_folder(name)}/")  # some servers would go on listing it

    def _remove(self, name: str) -> None:
        self._lease.require_not_lost()
        self._bucket.remove(name)

    def _try_fetch(self, name: str, index: _Index) -> bool:
        """Download the folder unless it is cached, and return whether the copy matches *index*."""
        copy = _locate_copy(index)
        if copy.is_dir() and _build_index(copy) == index:
            copy.touch()
            return True
        copy.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()

            def download(file: str) -> None:
                # In this order, as a staged file is removed only once it has been copied.
                if not self._download(
                    f"{_get_staging_folder(name)}/{index.files[file]}", draft / file
                ):
                    self._download(f"{name}/{file}", draft / file)

            run_in_threads(download, index.files)
            if _build_index(draft) != index:
                return False
            _install_copy(draft, index)
        return True

    def _download(self, name: str, path: Path) -> bool:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._bucket.client("read") as s3:
            try:
                s3.download_file(**self._bucket.locate(name), Filename=str(path))
            except ClientError as error:
                if is_missing(error) or get_error_code(error) == "InvalidRange":
                    return False
                raise
            except S3DownloadFailedError:  # it was replaced between two of its parts
                return False
        return True


def _get_staging_folder(name: str) -> str:
    return f"{_STAGING}/{quote(name, safe='')}"


def _build_index(folder: Path) -> _Index:
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    files = {path.relative_to(folder).as_posix(): file_key(path) for path in paths}
    files.pop(_INDEX, None)  # a folder that was once copied from a bucket brings its own
    return _Index(files=files)


def _locate_copy(index: _Index | None) -> Path:
    key = content_key(index.files) if index else "none"
    return user_cache_path("adversem") / "folders" / key


def _install_copy(draft: Path, index: _Index) -> None:
    """Make *draft* this machine's copy, and clear away those that nobody has used for a while."""
    copy = _locate_copy(index)
    for other in copy.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _SECONDS_TO_KEEP_AN_UNUSED_COPY:
                shutil.rmtree(other)
    if copy.is_dir() and _build_index(copy) != index:
        shutil.rmtree(copy)
    try:
        draft.rename(copy)
    except OSError:
        if not copy.is_dir():  # else another process was quicker
            raise
