"""Keeps a second run out of an S3 folder, which has no locks that end with their process."""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import socket
import threading
import time
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

from tokenmill._s3_bucket import Bucket, S3Error

RENEW_SECONDS = 10.0
EXPIRY_SECONDS = 60.0
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class Lease:
    """An object that its holder keeps rewriting. Conditional writes settle races for it."""

    def __init__(self, bucket: Bucket, key: str) -> None:
        self._bucket = bucket
        self._key = key
        self._token = secrets.token_hex(16)
        self._renewals = 0
        self._renewed = 0.0
        self._renewing = threading.Lock()
        self._released = threading.Event()
        if not self._write():
            raise S3Error(
                "another run is writing here; wait for it, or choose another folder (one that was "
                f"killed on another machine lets go after {EXPIRY_SECONDS:.0f} seconds)"
            )
        threading.Thread(target=self._keep, name="tokenmill-lease", daemon=True).start()

    def check(self) -> None:
        """Before each change: a process that was suspended may have lost the folder."""
        with self._renewing:
            overdue = _now() - self._renewed >= RENEW_SECONDS
            if overdue and not self._released.is_set() and not self._write():
                raise S3Error("another run has taken the folder over; leave it to that one")

    def release(self) -> None:
        self._released.set()
        # Ctrl-C must not wait for a store that doesn't answer: the lease ends by itself.
        patience = 0.5 if self._bucket.interrupted else RENEW_SECONDS
        with self._renewing:
            if _now() - self._renewed < EXPIRY_SECONDS / 2:
                self._bucket.call("delete_object", Key=self._key, patience=patience)

    def _keep(self) -> None:
        while not self._released.wait(RENEW_SECONDS / 2):
            with contextlib.suppress(S3Error):  # The next change meets the same failure.
                self.check()

    def _write(self) -> bool:
        """Returns whether the lease is ours."""
        began = _now()
        holder, response = self._read()
        is_ours = holder.get("token") == self._token
        if not is_ours and (self._renewals > 0 or (response and _is_held(holder, response))):
            return False
        self._renewals += 1  # Also gives each version an ETag of its own.
        ours = {"token": self._token, "renewals": self._renewals, "host": socket.gethostname()}
        ours |= {"machine": _machine(), "pid": os.getpid(), "started": _start_of(os.getpid())}
        put = {"Key": self._key, "Body": json.dumps(ours).encode()}
        condition = {"IfMatch": response["ETag"]} if response else {"IfNoneMatch": "*"}
        try:
            self._bucket.call("put_object", patience=None, **put, **condition)
        except S3Error as error:
            if error.code == "NotImplemented":
                self._bucket.call("put_object", patience=None, **put)
            elif error.code not in _LOST_RACE:
                raise
            # The race may have been with our own first try, whose answer was lost.
            if self._read()[0].get("token") != self._token:
                return False
        self._renewed = began
        return True

    def _read(self) -> tuple[dict[str, Any], Any]:
        try:
            body, response = self._bucket.get(self._key)
        except S3Error as error:
            if error.code != "NoSuchKey":
                raise
            return {}, None
        with contextlib.suppress(ValueError):
            if isinstance(holder := json.loads(body), dict):
                return holder, response
        return {}, response


def _is_held(holder: dict[str, Any], response: Any) -> bool:
    is_here = holder.get("machine") == _machine() and isinstance(holder.get("pid"), int)
    if is_here and _start_of(holder["pid"]) != holder.get("started"):
        return False
    # Both times are the server's, so our own clock can be wrong.
    now = parsedate_to_datetime(response["ResponseMetadata"]["HTTPHeaders"]["date"])
    return bool((now - response["LastModified"]).total_seconds() < EXPIRY_SECONDS)


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)  # Unlike the monotonic one, it counts sleep.


def _machine() -> str:
    """Equal for two processes only if each can look the other up by its id."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.geteuid()}"


def _start_of(pid: int) -> str | None:
    """What tells a process from a later one with its id. None once it has ended."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if state in "ZX" else fields[18]
