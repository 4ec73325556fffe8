"""The most memory that this process has held, from a chosen moment on."""

import ctypes
import re
from contextlib import suppress
from pathlib import Path


def reset_peak() -> None:
    """What was freed goes back to the system first, or what follows would get it for nothing."""
    with suppress(AttributeError):  # Only glibc has it.
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def peak() -> int:
    """In bytes."""
    found = re.findall(rb"Vm(?:HWM|RSS):\s*(\d+)", Path("/proc/self/status").read_bytes())
    return 1024 * max(map(int, found))
