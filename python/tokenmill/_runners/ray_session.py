"""Joins a Ray cluster, or starts one that talks to nothing outside this machine."""

from __future__ import annotations

import logging
import os
import re
import secrets
import signal
import site
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray

from tokenmill import _native

_CONNECT_SECONDS = 10
_OBJECT_STORE_BYTES = 256 << 20  # It holds only the tokenizer and the list of inputs.
_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",  # No URL, since Ray reports even that reporting is off.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Its node's address is loopback.
}


@contextmanager
def ray_session(address: str, cpus: int) -> Iterator[dict[str, str | None]]:
    """Gives the environment variables that an actor must put back, with None for unset ones."""
    if ray.is_initialized():  # It is the caller's, and stays up.
        if address:
            raise _native.UsageError(
                "this process has called ray.init() already; leave out ray_address to use that "
                "cluster, or call ray.shutdown() first"
            )
        yield {}
        return
    address = address or os.environ.get("RAY_ADDRESS", "")
    with ExitStack() as stack:
        restored: dict[str, str | None] = {}
        _forget_token()
        stack.callback(_forget_token)
        if address and address != "local":
            stack.callback(ray.shutdown)
            _join(address)
        else:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tokenmill-ray-")))
            restored = {"HOME": os.environ.get("HOME")}
            stack.callback(ray.shutdown)
            _start(cpus or _native.usable_cpus(), home)
        yield restored


def _forget_token() -> None:
    """Ray keeps the first access token that it reads, and a Ray that we start has its own."""
    if loader := getattr(ray._raylet, "AuthenticationTokenLoader", None):
        loader.instance().reset_cache()


def _join(address: str) -> None:
    try:
        # Ray itself would keep trying for many minutes.
        if found := re.fullmatch(r"(?:ray://)?\[?([^/]+?)\]?:(\d{1,5})", address):
            socket.create_connection((found[1], int(found[2])), _CONNECT_SECONDS).close()
        _init(address=address)
    except Exception as error:  # Ray raises many kinds.
        raise _native.Error(
            f"cannot join the Ray cluster at {address}: {_first_line(error)}; check "
            "--ray-address, and that `ray status` works on this machine"
        ) from None


def _start(cpus: int, home: Path) -> None:
    # Ray asks the cloud metadata services who it is unless this file exists; no setting does that.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    private = {**_PRIVATE, "HOME": str(home), "PYTHONUSERBASE": site.getuserbase()}
    private["RAY_AUTH_TOKEN"] = secrets.token_hex()
    try:
        with _environment(private), _constant("ENABLE_RAY_CLUSTER", False):
            _init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                resources={"TPU": 0},  # Counting them would ask a metadata service too.
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
            )
    except Exception as error:
        raise _native.Error(
            f"cannot start Ray: {_first_line(error)}; on one machine --runner processes does the "
            "same without it"
        ) from None


def _init(**settings: Any) -> None:
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        # Under `uv run`, Ray would upload the current folder, corpus and all.
        with _constant("RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
            ray.init(log_to_driver=False, logging_level=logging.ERROR, **settings)
    finally:
        if on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)


def _constant(name: str, value: bool) -> Any:
    """Ray read these from the environment when it was imported."""
    return patch.object(ray._private.ray_constants, name, value, create=True)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
