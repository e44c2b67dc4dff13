"""Folders on S3 that are replaced in one step, which S3 itself does only for single objects.

New files are first staged out of sight. Writing the folder's index, which lists each file's hash,
is the one step. The staged files are then copied to their plain names within S3, for people and
other programs. A reader goes by the index and takes each file from wherever it is by then.
"""

import io
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote

from botocore.exceptions import ClientError
from platformdirs import user_cache_path
from pydantic import AfterValidator, BaseModel, ValidationError
from s3transfer.exceptions import S3DownloadFailedError

from adversem_core.errors import Damaged
from adversem_core.format_versions import refuse_if_newer
from adversem_core.hashing import content_key, file_key
from adversem_core.store.base import SCRATCH
from adversem_core.store.bucket import Bucket, content_type, error_code, for_each, is_missing
from adversem_core.store.bucket_lease import BucketLease

INDEX = ".index.json"
_STAGING = f"{SCRATCH}/staged"
_SECONDS_TO_KEEP_AN_UNUSED_COPY = 7 * 24 * 3600


def _within_its_folder(file: str) -> str:
    if Path(file).anchor or ".." in Path(file).parts:
        raise ValueError("it leads out of its folder")
    return file


class _Index(BaseModel):
    version: int = 1
    files: dict[Annotated[str, AfterValidator(_within_its_folder)], str]


class BucketFolders:
    def __init__(self, bucket: Bucket, lease: BucketLease) -> None:
        self._bucket, self._lease = bucket, lease

    def replace(self, name: str, source: Path) -> None:
        index = _index_of(source)

        def stage(file: str) -> None:
            staged = self._bucket.object(f"{_staging(name)}/{index.files[file]}")
            with self._bucket.client("write to") as s3, (source / file).open("rb") as stream:
                s3.upload_fileobj(stream, **staged)

        self._lease.require_not_lost()
        for_each(stage, index.files)
        self._lease.publish(f"{name}/{INDEX}", io.BytesIO(index.model_dump_json().encode()))
        self._settle(name)

    def settle_all(self) -> None:
        """Finish or undo what a killed process left, whichever its index calls for."""
        for staging in self._bucket.listed(_STAGING):
            with suppress(Damaged):  # whoever reads that folder is told
                self._settle(unquote(staging.removeprefix(f"{_STAGING}/")))

    def local_copy(self, name: str) -> Path:
        """It does not exist if the folder does not."""
        index = self._index(name)
        while index and not self._fetch(name, index):
            index, tried = self._index(name), index
            if index == tried:  # and so not merely replaced while it was being read
                raise self._damaged(name)
        return _copy_of(index)

    def _index(self, name: str) -> _Index | None:
        if not (found := self._bucket.get(f"{name}/{INDEX}")):
            return None
        refuse_if_newer(f"{self._bucket.location}/{name}", found["Body"])
        try:
            return _Index.model_validate_json(found["Body"])
        except ValidationError:
            raise self._damaged(name) from None

    def _damaged(self, name: str) -> Damaged:
        return Damaged(
            f"{self._bucket.location}/{name} does not hold the files that were written there. "
            "Run its stage again."
        )

    def _settle(self, name: str) -> None:
        index, staged = self._index(name), self._bucket.listed(_staging(name))

        def copy(file: str) -> None:
            if index and (source := f"{_staging(name)}/{index.files[file]}") in staged:
                self._lease.require_not_lost()
                kind = {"ContentType": content_type(file), "MetadataDirective": "REPLACE"}
                with self._bucket.client("write to") as s3:
                    s3.copy(
                        {"Bucket": self._bucket.name, "Key": self._bucket.key(source)},
                        **self._bucket.object(f"{name}/{file}"),
                        ExtraArgs=kind,
                    )

        if index:
            wanted = {f"{name}/{file}" for file in (*index.files, INDEX)}
            for_each(self._remove, set(self._bucket.listed(name, whole_tree=True)) - wanted)
            for_each(copy, index.files)
        for_each(self._remove, staged)
        self._remove(f"{_staging(name)}/")  # some servers would go on listing it

    def _remove(self, name: str) -> None:
        self._lease.require_not_lost()
        self._bucket.remove(name)

    def _fetch(self, name: str, index: _Index) -> bool:
        """Whether there is now a true copy on this machine."""
        copy = _copy_of(index)
        if copy.is_dir() and _index_of(copy) == index:
            copy.touch()
            return True
        copy.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()

            def download(file: str) -> None:
                # In this order, as a staged file is removed only once it has been copied.
                if not self._download(f"{_staging(name)}/{index.files[file]}", draft / file):
                    self._download(f"{name}/{file}", draft / file)

            for_each(download, index.files)
            if _index_of(draft) != index:
                return False
            _keep(draft, index)
        return True

    def _download(self, name: str, path: Path) -> bool:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._bucket.client("read") as s3:
            try:
                s3.download_file(**self._bucket.object(name), Filename=str(path))
            except ClientError as error:
                if is_missing(error) or error_code(error) == "InvalidRange":
                    return False
                raise
            except S3DownloadFailedError:  # it was replaced between two of its parts
                return False
        return True


def _staging(name: str) -> str:
    return f"{_STAGING}/{quote(name, safe='')}"


def _index_of(folder: Path) -> _Index:
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    files = {path.relative_to(folder).as_posix(): file_key(path) for path in paths}
    files.pop(INDEX, None)  # a folder that was once copied from a bucket brings its own
    return _Index(files=files)


def _copy_of(index: _Index | None) -> Path:
    key = content_key(index.files) if index else "none"
    return user_cache_path("adversem") / "folders" / key


def _keep(draft: Path, index: _Index) -> None:
    """Make *draft* this machine's copy, and clear away those that nobody has used for a while."""
    copy = _copy_of(index)
    for other in copy.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _SECONDS_TO_KEEP_AN_UNUSED_COPY:
                shutil.rmtree(other)
    if copy.is_dir() and _index_of(copy) != index:
        shutil.rmtree(copy)
    try:
        draft.rename(copy)
    except OSError:
        if not copy.is_dir():  # else another process was quicker
            raise
