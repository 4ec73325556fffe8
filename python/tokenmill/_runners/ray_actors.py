"""Workers as Ray actors."""

from __future__ import annotations

import importlib.util
import os
import sys
import textwrap
from contextlib import ExitStack, suppress
from typing import Any

from tokenmill import _native
from tokenmill._extras import install_extra
from tokenmill._runners.crew import Launcher, Message
from tokenmill._runners.sizing import Capacity
from tokenmill._runners.worker import GRACE_SECONDS, Kind


def _actor_class() -> type:
    """Made here so that Ray sends its code: a node's own tokenmill may be another, or missing."""

    class TokenmillWorker:
        def __init__(self, driver: dict[str, Any], assigned: bytes) -> None:
            import queue
            import socket
            import threading

            import ray

            node = ray.get_runtime_context().get_node_id()
            self._place = f"{socket.gethostname()} (Ray node {node[:8]})"
            resources = next(each["Resources"] for each in ray.nodes() if each["NodeID"] == node)
            self._cpus = int(resources.get("CPU", 1))
            self._orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
            self._news: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
            self._stop = threading.Event()
            self._thread = threading.Thread(target=self._serve, args=(driver, assigned))
            self._thread.daemon = True
            self._thread.start()

        def _serve(self, driver: dict[str, Any], assigned: bytes) -> None:
            import pickle

            for name, value in driver["environment"].items():
                os.environ.pop(name, None) if value is None else os.environ.update({name: value})
            with suppress(OSError):  # If it is needed, the check of the output folder says so.
                os.chdir(driver["folder"])
            sys.path += [entry for entry in driver["path"] if entry not in sys.path]
            try:
                import tokenmill._native

                ours = f"tokenmill {tokenmill._native.version}"
            except Exception as error:
                ours = f"no tokenmill that can be imported ({error})"
            if ours != f"tokenmill {driver['version']}":
                problem = (
                    f"it has {ours}, but the driver has tokenmill {driver['version']}; install the "
                    "same version on all nodes"
                )
                self._news.put((driver["failed"], pickle.dumps((b"", problem, ""))))
                return
            from tokenmill._runners.worker import serve

            serve(
                assigned, self._cpus, self._orders, self._stop, lambda *item: self._news.put(item)
            )

        def take(self, order: bytes) -> None:
            self._orders.put(order)

        def place(self) -> str:
            return self._place

        def news(self) -> list[tuple[int, bytes]]:
            items = [self._news.get()]
            while not self._news.empty():
                items.append(self._news.get())
            return items

        def finish(self, seconds: float) -> None:
            self._stop.set()
            self._orders.put(b"")
            self._thread.join(seconds)

    return TokenmillWorker


class RayActors(Launcher):
    """Each actor always has one call of ours under way: first for its place, then for news."""

    def __init__(self, address: str) -> None:
        if importlib.util.find_spec("ray") is None:
            raise _native.Error(f"--runner ray needs Ray; {install_extra('ray')}")
        self._address = address
        self._session = ExitStack()
        self._actors: dict[int, Any] = {}
        self._places: dict[int, str] = {}
        self._calls: dict[Any, int] = {}
        self._driver: dict[str, Any] = {
            "version": _native.version,
            "folder": os.getcwd(),
            "path": [*map(str, sys.path)],
            "failed": Kind.FAILED.value,
        }

    def open(self, cpus: int) -> Capacity:
        import ray

        from tokenmill._runners.ray_session import ray_session

        self._ray = ray
        self._driver["environment"] = self._session.enter_context(ray_session(self._address, cpus))
        total = int(ray.cluster_resources().get("CPU", 0))
        if not total and not cpus:
            raise _native.Error(
                "the Ray cluster has no CPUs; add nodes, or if it adds them on demand, say how "
                "many CPUs to ask for with --workers"
            )
        nodes = ray._private.state.available_resources_per_node().values()
        return Capacity(total, [int(free.get("CPU", 0)) for free in nodes])

    def assign(self, assigned: bytes, threads: int) -> None:
        self._assigned = self._ray.put(assigned)
        self._kind = self._ray.remote(
            num_cpus=threads, max_concurrency=3, scheduling_strategy="SPREAD"
        )(_actor_class())

    def launch(self, worker: int) -> None:
        actor = self._actors[worker] = self._kind.remote(self._driver, self._assigned)
        self._calls[actor.place.remote()] = worker

    def send(self, worker: int, order: bytes) -> None:
        self._calls[self._actors[worker].take.remote(order)] = worker

    def receive(self, seconds: float) -> list[Message]:
        calls = [*self._calls]
        if not self._ray.wait(calls, timeout=seconds)[0]:
            return []
        messages: list[Message] = []
        lost: dict[int, bytes] = {}
        for call in self._ray.wait(calls, num_returns=len(calls), timeout=0)[0]:
            worker = self._calls.pop(call)
            try:
                answer = self._ray.get(call)
            except self._ray.exceptions.RayError as error:
                lost[worker] = f"was lost ({_cause(error)})".encode(errors="backslashreplace")
                continue
            if answer is None:
                continue
            if isinstance(answer, str):
                self._places[worker] = answer
            else:
                messages += [(worker, kind, content) for kind, content in answer]
            self._calls[self._actors[worker].news.remote()] = worker
        return messages + [(worker, Kind.LOST, how) for worker, how in lost.items()]

    def name(self, worker: int) -> str:
        return f"a worker on {self.place(worker)}"

    def place(self, worker: int) -> str:
        return self._places.get(worker, "the Ray cluster")

    def end(self, worker: int) -> None:
        self._calls = {call: owner for call, owner in self._calls.items() if owner != worker}
        self._places.pop(worker, None)
        self._ray.kill(self._actors.pop(worker))

    def close(self) -> None:
        with self._session:
            if calls := [self._actors[at].finish.remote(GRACE_SECONDS) for at in self._places]:
                self._ray.wait(calls, num_returns=len(calls), timeout=GRACE_SECONDS)
            self._calls.clear()
            for worker in [*self._actors]:
                self.end(worker)


def _cause(error: Exception) -> str:
    """Ray's first line is the same for every death, and the reason comes after the actor's ids."""
    lines = [line for line in str(error).splitlines() if line and not line[0].isspace()]
    return textwrap.shorten((lines[1:] or lines or [type(error).__name__])[0], 300).rstrip(".")
