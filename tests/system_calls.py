"""Makes this process's own system calls fail, as a container's seccomp profile does."""

import ctypes
import errno
import fcntl
import platform
import struct
from concurrent.futures import ThreadPoolExecutor

IO_URING_SETUP, IO_URING_ENTER = 425, 426
FCNTL = {"x86_64": 72, "aarch64": 25}[platform.machine()]
REFUSALS = {
    "ring": (IO_URING_SETUP, errno.EPERM),
    "enter": (IO_URING_ENTER, errno.ENOSYS),
    "direct": (FCNTL, errno.EINVAL, fcntl.F_SETFL),
}
LIBC = ctypes.CDLL(None, use_errno=True)


def refuse(number, code, second_argument=None):
    """For good, in this thread and those that it starts."""
    load, if_equal, answer = 0x20, 0x15, 0x06
    steps = [(load, 0, 0, 0), (if_equal, 0, 1 if second_argument is None else 3, number)]
    if second_argument is not None:
        steps += [(load, 0, 0, 24), (if_equal, 0, 1, second_argument)]
    steps += [(answer, 0, 0, 0x00050000 | code), (answer, 0, 0, 0x7FFF0000)]
    rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(rules))
    no_new_privileges, set_seccomp = 38, 22
    assert LIBC.prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert LIBC.prctl(set_seccomp, ctypes.c_ulong(2), program) == 0


def refusing(name, call):
    """The result of `call`, in a thread for which that is refused."""
    with ThreadPoolExecutor(1, initializer=refuse, initargs=REFUSALS[name]) as thread:
        return thread.submit(call).result()
