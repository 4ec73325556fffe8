"""The core, forward and backward, in three ways."""

import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor

from benchmarks import tables
from benchmarks.targets import Target
from tokenmill._train.models import tensor_core
from tokenmill._train.models.core import AnalyticCore

SHAPES = ((32, 128, 16), (32, 128, 1), (8, 1024, 16))  # The default, the original's, a long one.
_SECONDS = 0.3


def loop(a: Tensor, eta: Tensor, *_: Tensor) -> Tensor:
    """All rows and channels at once. It is spared the masks that the others apply."""
    g, steps = torch.zeros(()), []
    for diagonal in torch.complex(a, -eta.expand_as(a)).unbind(1):
        g = (diagonal - g).reciprocal()
        steps.append(g)
    whole = torch.stack(steps, 1)
    return torch.stack([whole.real, whole.imag], 2)


WAYS: dict[str, Callable[..., Tensor]] = {
    "C++": AnalyticCore.apply,
    "tensor scan": tensor_core.scan,
    "PyTorch loop": loop,
}


def against_a_loop(repeats: int) -> str:
    rows, targets, threads = [], [], torch.get_num_threads()
    torch.set_num_threads(1)
    for shape in SHAPES:
        seconds = _seconds(shape, repeats)
        lead, name = seconds["PyTorch loop"] / seconds["C++"], " × ".join(map(str, shape))
        rows.append([name, *(f"{1000 * value:.3g}" for value in seconds.values()), f"{lead:.0f}x"])
        targets.append(Target(f"The core against a loop, {name}", lead, "x", 20, True))
    torch.set_num_threads(threads)
    header = ["Rows × tokens × channels", *WAYS, "Lead over the loop"]
    table = tables.table("Milliseconds for the core and its gradient, one thread", header, rows)
    return f"{table}\n\n{tables.target_table(targets)}"


def _seconds(shape: tuple[int, int, int], repeats: int) -> dict[str, float]:
    torch.manual_seed(0)
    a, eta = (torch.rand(shape) * 6 - 5).requires_grad_(), torch.ones(shape[2], requires_grad=True)
    active, outer = torch.ones(shape[:2], dtype=torch.bool), torch.randn(*shape[:2], 2, shape[2])
    starts = ~active

    def once(way: str) -> list[Tensor]:
        g = WAYS[way](a, eta, starts, active)
        return [g, *torch.autograd.grad(g, (a, eta), outer)]

    timings: dict[str, list[float]] = {way: [] for way in WAYS}
    for way in WAYS:
        torch.testing.assert_close(once(way), once("C++"), atol=1e-3, rtol=1e-3)
    for _ in range(repeats):
        for way, found in timings.items():
            count, start = 0, time.perf_counter()
            while time.perf_counter() - start < _SECONDS:
                once(way)
                count += 1
            found.append((time.perf_counter() - start) / count)
    return {way: statistics.median(found) for way, found in timings.items()}
