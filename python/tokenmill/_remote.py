"""What reading and writing URLs share: filesystems, retries, and keeping secrets out of sight."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

import fsspec

from tokenmill import _native
from tokenmill._extras import install_extra

T = TypeVar("T")

ATTEMPTS = 6
FIRST_PAUSE_SECONDS = 0.5  # Doubles each time.

_REMOTE_EXTRA = ("s3", "s3a", "http", "https")
_FOR_ACCESS = {"hf": "run `hf auth login`", "s3": "check the AWS credentials"}
_DENIED = ("NoCredentialsError", "PartialCredentialsError", "GatedRepoError")
_LASTING = ("OfflineModeIsEnabled", "ParamValidationError", "ProfileNotFound", "TooManyRedirects")


def protocol_of(url: str) -> str:
    return url.partition("://")[0].lower()


def shown(url: str) -> str:
    """The URL without what can hold a secret: its user, password and query."""
    protocol, rest = protocol_of(url), url.partition("://")[2]
    # A password that was pasted in unescaped can hold a slash.
    rest = re.sub(r"^(?:[^/?#]*|[^/:\[]*:(?!\d+/).*)@", "", rest)
    if protocol in ("http", "https"):
        rest = re.split(r"[?#]", rest)[0]
    return f"{protocol}://{rest}"


def filesystem(url: str, **options: Any) -> tuple[Any, str]:
    """The URL's fsspec filesystem, and its path there."""
    protocol = protocol_of(url)
    try:
        kind = fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        fix = install_extra("remote") if protocol in _REMOTE_EXTRA else error
        raise _native.Error(f"{shown(url)}: {protocol}:// needs another package; {fix}") from None
    except ValueError:
        raise _native.UsageError(
            f"{shown(url)}: {protocol}:// is not a known protocol; use s3://, hf:// or https://"
        ) from None
    if protocol not in ("http", "https") and shown(url).partition(":")[2] != url.partition(":")[2]:
        raise _native.UsageError(f"{shown(url)}: give credentials in the environment, not the URL")
    # A cached listing would hide that an object has changed.
    system = kind(**{"use_listings_cache": False} | options)
    return system, system._strip_protocol(protocol + url[len(protocol) :])


def with_retries(
    url: str, action: str, call: Callable[[], T], sleep: Callable[[float], None] = time.sleep
) -> T:
    """Calls again after a failure that may pass. Raises Error: "URL: cannot ACTION: why"."""
    attempt = 1
    while True:
        try:
            return call()
        except (_native.Error, MemoryError):
            raise
        except Exception as error:  # Each filesystem has its own HTTP library's errors.
            fix = _fix_if_lasting(url, error)
            if fix is None and attempt == ATTEMPTS:
                fix = f"gave up after {attempt} attempts; run the command again to go on"
            if fix is not None:
                raise _native.Error(
                    f"{shown(url)}: cannot {action}: {cause_of(error)}; {fix}"
                ) from None
        sleep(FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))
        attempt += 1


def _status(error: Exception) -> int:
    """The HTTP status, or 0."""
    if type(error).__name__ == "ClientResponseError" and error.__cause__:
        return 0  # aiohttp gives a garbled answer the status 400.
    response = getattr(error, "response", None)
    status = getattr(error, "status", None) or getattr(response, "status_code", None)
    return status if isinstance(status, int) else 0


def _fix_if_lasting(url: str, error: Exception) -> str | None:
    status, name = _status(error), type(error).__name__
    if isinstance(error, PermissionError) or status in (401, 403) or name in _DENIED:
        return _FOR_ACCESS.get(protocol_of(url), "check that it is public, or that it is signed")
    if isinstance(error, FileNotFoundError) and protocol_of(url) == "hf":
        return (
            "check that it is hf://datasets/OWNER/NAME/FILES; if it is gated or private, accept "
            "its terms and run `hf auth login`"
        )
    if isinstance(error, FileNotFoundError):
        return "check the URL"
    refused = 400 <= status < 500 and status not in (408, 429)
    if refused or name in _LASTING or isinstance(error, ValueError | NotImplementedError):
        return "check the URL and the settings"
    return None


def cause_of(error: Exception) -> str:
    if status := _status(error):
        return f"the server answers with status {status}"
    if isinstance(error, FileNotFoundError):
        return "it doesn't exist"
    if type(error).__name__.startswith("InvalidU"):  # Its message is the URL, in any form.
        return "the URL is malformed"
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return re.sub(r"\w+://[^\s'\"]+", lambda found: shown(found[0]), line)
