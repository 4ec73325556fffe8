"""An output folder on S3: the engine's storage steps, as requests. Paths are whole URLs."""

from __future__ import annotations

import contextlib
import os
import re

from tokenmill._native import UsageError
from tokenmill._s3_bucket import Bucket, S3Error
from tokenmill._s3_lease import Lease

_LEASE = ".tokenmill-lock"
_TO_THE_END = 2**64 - 1
_OUR_UPLOAD = re.compile(r"(train|val|\.unfinished)/([^/]+/)?\d{6}-\d{6}\.\w+|rejects\.jsonl")


class S3Folder:
    def __init__(self, url: str) -> None:
        match = re.fullmatch(r"s3://([^/?#@]+)(/[^?]*)?", url)
        if not match:
            raise UsageError(
                "the output must be a local folder or s3://BUCKET/FOLDER, given as a str and with "
                "no credentials or query in it"
            )
        self._bucket = Bucket(match[1])
        self._prefix = self._inside(url)
        self._lease: Lease | None = None

    def lock(self) -> None:
        self._lease = Lease(self._bucket, self._prefix + _LEASE)
        # The parts of an upload that a killed run left open are invisible, and charged for.
        with contextlib.suppress(S3Error):  # It takes permissions that a user may lack.
            open_uploads = self._bucket.call("list_multipart_uploads", Prefix=self._prefix)
            for upload in open_uploads.get("Uploads", []):
                key, number = upload["Key"], upload["UploadId"]
                if _OUR_UPLOAD.fullmatch(key.removeprefix(self._prefix)):
                    self._bucket.call("abort_multipart_upload", Key=key, UploadId=number)

    def unlock(self) -> None:
        if self._lease:
            self._lease.release()

    def interrupt(self) -> None:
        self._bucket.interrupted = True

    def upload(self, local: bytes, url: str) -> None:
        self._check_lease()
        self._bucket.upload(os.fsdecode(local), self._key(url))

    def remove(self, url: str) -> None:
        self._check_lease()
        self._bucket.call("delete_object", Key=self._key(url))

    def find(self, url: str) -> tuple[bool, int] | None:
        """Whether it is a folder, and its size."""
        wanted = self._key(url)
        listing = self._bucket.listing(wanted)
        return next(((is_folder, size) for key, is_folder, size in listing if key == wanted), None)

    def entries(self, url: str) -> list[tuple[str, bool, int]]:
        prefix = self._inside(url)
        # A key that is the prefix itself is how consoles mark an empty folder.
        hidden = (prefix, self._prefix + _LEASE)
        return [
            (key.removeprefix(prefix), is_folder, size)
            for key, is_folder, size in self._bucket.listing(prefix)
            if key not in hidden
        ]

    def read(self, url: str, offset: int, most: int) -> bytes:
        if most == 0:
            return b""
        last = "" if most == _TO_THE_END else offset + most - 1
        try:
            return self._bucket.get(self._key(url), Range=f"bytes={offset}-{last}")[0]
        except S3Error as error:
            if error.code != "InvalidRange":
                raise
            return b""

    def _check_lease(self) -> None:
        if self._lease:
            self._lease.check()

    @staticmethod
    def _key(url: str) -> str:
        return "/".join(part for part in url.split("/")[3:] if part)

    def _inside(self, url: str) -> str:
        key = self._key(url)
        return key and key + "/"
