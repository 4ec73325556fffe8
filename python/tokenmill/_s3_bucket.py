"""Requests to one S3 bucket, which another thread can interrupt."""

from __future__ import annotations

import asyncio
import concurrent.futures
import os
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

from tokenmill._remote import filesystem

T = TypeVar("T")

_BODY_ATTEMPTS = 5
_PART_BYTES = 16 << 20
_MOST_PARTS = 10_000


class S3Error(OSError):
    """A request that failed for good. `code` is S3's, or empty if no answer came."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Bucket:
    """s3fs finds the credentials and the endpoint, and retries a bounded number of times."""

    def __init__(self, name: str) -> None:
        self._fs = filesystem(f"s3://{name}")[0]
        self._name = name
        self.interrupted = False

    def call(self, method: str, *, patience: float | None = None, **arguments: object) -> Any:
        """With `patience`, waits that many seconds, interrupted or not."""
        return self._wait(self._fs._call_s3(method, Bucket=self._name, **arguments), patience)

    def get(self, key: str, **arguments: object) -> tuple[bytes, Any]:
        """The body, and the rest of the response."""
        return self._wait(self._get(key, arguments))

    def upload(self, local: str, key: str) -> None:
        part_bytes = max(_PART_BYTES, os.path.getsize(local) // _MOST_PARTS + 1)
        url = f"{self._name}/{key}"
        self._wait(self._fs._put_file(local, url, chunksize=part_bytes, max_concurrency=4))

    def listing(self, prefix: str) -> Iterator[tuple[str, bool, int]]:
        """The key, whether it is a folder, and the size of all that starts so, one level deep."""
        more: dict[str, Any] = {}
        while True:
            page = self.call("list_objects_v2", Prefix=prefix, Delimiter="/", **more)
            yield from ((item["Key"], False, item["Size"]) for item in page.get("Contents", []))
            yield from ((item["Prefix"][:-1], True, 0) for item in page.get("CommonPrefixes", []))
            if not page.get("IsTruncated"):
                return
            more = {"ContinuationToken": page["NextContinuationToken"]}

    async def _get(self, key: str, arguments: dict[str, object]) -> tuple[bytes, Any]:
        attempts = 0
        while True:
            response = await self._fs._call_s3(
                "get_object", Bucket=self._name, Key=key, **arguments
            )
            attempts += 1
            try:
                return await response["Body"].read(), response
            except Exception:  # s3fs's retries end once the headers have come.
                if attempts == _BODY_ATTEMPTS:
                    raise
            finally:
                response["Body"].close()

    def _wait(self, request: Coroutine[Any, Any, T], patience: float | None = None) -> T:
        if self.interrupted and patience is None:
            request.close()
            raise S3Error("interrupted")
        future = asyncio.run_coroutine_threadsafe(request, self._fs.loop)
        try:
            while not concurrent.futures.wait([future], patience or 0.1).done:
                if self.interrupted or patience:
                    raise S3Error("interrupted")
        except BaseException:
            future.cancel()
            self.interrupted = True
            raise
        try:
            return future.result()
        except Exception as error:
            raise _explained(error) from error


def _explained(error: Exception) -> S3Error:
    response = getattr(error.__cause__, "response", None)
    code = response.get("Error", {}).get("Code", "") if isinstance(response, dict) else ""
    if code == "NoSuchBucket":
        fix = "create the bucket, or check its name"
    elif isinstance(error, PermissionError) or "Credentials" in type(error).__name__:
        fix = "check the AWS credentials, which must allow listing, reading, writing and deleting"
    else:
        fix = "check the connection and AWS_ENDPOINT_URL, and run the command again to go on"
    return S3Error(f"cannot use it: {str(error).rstrip('.') or type(error).__name__}; {fix}", code)
