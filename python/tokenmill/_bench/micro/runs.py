"""Measures the comparisons, and tabulates them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tokenmill._bench import _machine, _peer, _steps
from tokenmill._bench._text import figure, table, with_spread
from tokenmill._bench.micro import comparisons
from tokenmill._bench.result import Result
from tokenmill._text import counted

PEER_PACKAGES = ("datasets", "pandas")
SECONDS = "_duration_s"


class Settings(NamedTuple):
    benchmarks: Sequence[str]
    rows: int
    repeats: int
    with_peer: bool = True
    folder: str | None = None  # For the temporary files.


def run(settings: Settings, tell: Callable[[str], None]) -> Result:
    names, rows, repeats, with_peer, folder = settings
    missing = _peer.missing(*PEER_PACKAGES) if with_peer else []
    datasets = _peer.import_datasets() if with_peer and not missing else None
    described = {"benchmarks": names, "source": "generated", "rows": rows, "repeats": repeats}
    versions = _machine.versions(*PEER_PACKAGES * bool(datasets))
    with _machine.work_folder(folder) as work, _steps.quiet_and_serial():
        hardware = _machine.hardware(work)
        result = Result("micro", described | {"not_installed": missing}, hardware, versions)
        for name in names:
            tell(f"Measuring {name}")
            (work / name).mkdir()
            tasks = getattr(comparisons, name)(comparisons.Data(rows, work / name, datasets))
            steps = {
                f"{name}.{task}.{way}": step
                for task, ways in tasks
                for way, step in ways.items()
                if datasets or way.startswith("tokenmill")
            }
            for step in steps.values():
                _steps.run_once(step, work)
            _steps.measure(result, steps, repeats, work)
    return result


def summary(result: Result) -> str:
    settings, parts = result.settings, []
    steps = [name.removesuffix(SECONDS) for name in result.metrics if name.endswith(SECONDS)]
    for name in settings["benchmarks"]:
        rows = [["Task", "Way", "ms", "Examples/s", "MB", "tokenmill's lead"]]
        ours: dict[str, float] = {}  # The speed of each task's first way.
        for step in (step for step in steps if step.startswith(f"{name}.")):
            _, task, way = step.split(".")
            seconds, speed, size = (result.metrics[f"{step}_{key}"] for key in _steps.UNITS)
            lead = ours.setdefault(task, speed.median) / speed.median
            rows.append([task, way, with_spread(seconds, 1e3), figure(speed.median)])
            rows[-1] += (f"{size.median:.1f}", f"{figure(lead)}x" * ("tokenmill" not in way))
        parts += [f"{name}: {getattr(comparisons, name).__doc__}", table(rows, "<<>>>>")]
    parts.append(
        f"{counted(settings['rows'], 'generated row')}, and one worker. Medians of "
        f"{counted(settings['repeats'], 'run')}, after one that is not timed.\n"
        "MB is the most that the process gained during a run."
    )
    if settings["not_installed"]:
        parts.append("To time the other ways, run `pip install datasets`.")
    return "\n\n".join(parts)
