"""Runs a command on the given CPUs, and prints its wall time, CPU time and peak memory.

Usage: launcher.py CPU,CPU... COMMAND...

This is a process of its own, and a small one, because Linux starts a child's peak memory at its
parent's.
"""

import os
import sys
import time

cpus, *command = sys.argv[1:]
os.sched_setaffinity(0, map(int, cpus.split(",")))
stdout_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
start = time.perf_counter()
pid = os.posix_spawn(command[0], command, os.environ, file_actions=stdout_to_stderr)
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
