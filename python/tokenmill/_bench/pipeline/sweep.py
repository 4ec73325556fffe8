"""Times the runners over a range of sizes, and the largest size over a range of worker counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tokenmill._bench.pipeline.data import DataSet
from tokenmill._bench.pipeline.runners import new_result
from tokenmill._bench.pipeline.trial import Trials, Written, check_same, outputs_in
from tokenmill._bench.result import Metric, Result
from tokenmill._text import counted

FILE = "sweep.json"


class Point(NamedTuple):
    runner: str
    rows: int
    workers: int

    @property
    def name(self) -> str:
        return f"{self.runner}.{self.rows}_rows.{self.workers}_workers"


class Sweep(NamedTuple):
    result: Result
    sizes: Sequence[int]  # Rising.
    workers: Mapping[str, int]  # By runner: what it has as the size varies.
    worker_counts: Sequence[int]  # Rising.

    def by_size(self, runner: str) -> list[Point]:
        return [Point(runner, rows, self.workers[runner]) for rows in self.sizes]

    def by_workers(self, runner: str) -> list[Point]:
        counts = [1] if runner == "single" else self.worker_counts
        return [Point(runner, self.sizes[-1], count) for count in counts]

    def points(self, rows: int) -> list[Point]:
        both = (p for name in self.workers for p in self.by_size(name) + self.by_workers(name))
        return [point for point in dict.fromkeys(both) if point.rows == rows]

    def metric(self, point: Point, key: str) -> Metric:
        return self.result.metrics[f"{point.name}.{key}"]


def run(
    trials: Trials,
    data: DataSet,
    sizes: Sequence[int],
    workers: Mapping[str, int],
    worker_counts: Sequence[int],
    repeats: int,
) -> Sweep:
    """`data` has at least the largest size."""
    tokens: list[int] = []
    repeated: list[bool] = []
    settings = {
        "input": data.path.name,
        "input_sha256": Written.to(data.path).sha256,
        "rows": list(sizes),
        "tokens": tokens,
        "repeated_rows": repeated,
        "repeats": repeats,
        "workers": dict(workers),
        "worker_counts": list(worker_counts),
    }
    sweep = Sweep(new_result(trials, settings, "ray" in workers), sizes, workers, worker_counts)
    for rows in sizes:
        part, outputs = data.cut(rows, trials.work), {}
        for number in range(1, repeats + 1):
            trials.tell(f"Sweeping {counted(rows, 'row')}: repeat {number} of {repeats}")
            for point in sweep.points(rows):
                trial = trials.run(part, point.runner, point.workers)
                trial.record(sweep.result, point.name)
                if number == repeats:
                    outputs[point.name] = outputs_in(trials.out)
        check_same(outputs)
        tokens.append(trial.tokens)
        repeated.append(part.repeats_rows)
    return sweep
