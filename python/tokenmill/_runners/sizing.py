"""How a run's CPUs are divided into workers."""

from __future__ import annotations

from typing import NamedTuple

ENOUGH_WORKERS = 512  # Beyond that each gets more threads, or the driver would be the bottleneck.


class Capacity(NamedTuple):
    total: int  # CPUs, in use or not.
    free: list[int]  # On each machine.


def size_for(capacity: Capacity, cpus: int, tasks: int) -> tuple[int, int]:
    """Workers, and threads for each: as many as leave room for a worker for each task."""
    wanted = max(1, min(tasks, ENOUGH_WORKERS))
    expected = max(0, cpus - capacity.total)  # From nodes that are yet to come.
    for threads in range(min(cpus // wanted, max(capacity.free, default=1)), 1, -1):
        room = sum(free // threads for free in capacity.free) + expected // threads
        if room >= wanted:
            return max(1, min(tasks, room, cpus // threads)), threads
    return max(1, min(tasks, cpus)), 1
