"""The tables and the plot of `tokenmill bench io`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from tokenmill._bench import _io_gpu, _plots
from tokenmill._bench._text import figure, one_line, table, with_spread
from tokenmill._bench.io import GPU_MEASURES, MEASURES, STATES, Cell, IoResult, Measure, spelled
from tokenmill._bench.result import Result

ALL_MEASURES = MEASURES | GPU_MEASURES


def summary(result: IoResult) -> str:
    parts = [_note(result)]
    for state, title in STATES.items():
        cells = result.cells(state)
        if on_cpu := [cell for cell in cells if cell.path not in _io_gpu.PATHS]:
            parts += [title, _table(result, on_cpu, MEASURES)]
        if on_gpu := [cell for cell in cells if cell.path in _io_gpu.PATHS]:
            into = f"{title}, into {one_line(result.hardware['gpu'])}"
            parts += [into, _table(result, on_gpu, ALL_MEASURES)]
    parts += [f"{result.label(p)}: {one_line(m['evidence'])}" for p, m in result.modes.items()]
    if "io_uring" in result.settings["io"] and "io_uring" not in result.refused:
        parts.append("io_uring bypasses the page cache, so it reads from the disk in both tables.")
    parts += [f"{path} was not measured: {one_line(why)}" for path, why in result.refused.items()]
    if result.cold_share_from_device < 0.9:
        parts.append(
            f"Only {result.cold_share_from_device:.0%} of the cold reads are known to have reached "
            "a disk: the files may be in memory, sparse, in use, or on a network."
        )
    for state, data in {"cold": "is larger than memory", "warm": "fits in memory"}.items():
        if state not in result.recommended:
            continue
        options = ", ".join(f"{k}={v!r}" for k, v in result.recommended[state].items())
        parts.append(f"Recommended for data that {data}: Loader(..., {options})".replace("'", '"'))
    return "\n\n".join(parts)


def _table(result: IoResult, cells: Sequence[Cell], measures: dict[str, Measure]) -> str:
    rows = [["Block", "Depth", "Path", *(measure.heading for measure in measures.values())]]
    for cell in cells:
        bandwidth = with_spread(result.of(cell, "bandwidth"), MEASURES["bandwidth"].scale)
        rest = [
            figure(_shown(result, cell, name)) if cell.metric(name) in result.metrics else ""
            for name in list(measures)[1:]
        ]
        rows.append(
            [spelled(cell.block), str(cell.depth), result.label(cell.path), bandwidth, *rest]
        )
    return table(rows, ">><" + ">" * len(measures))


def plot(result: IoResult, path: Path) -> None:
    block, depth = min(result.settings["block_sizes"]), max(result.settings["depths"])
    measures = [
        name
        for name in (
            "bandwidth",
            "iops",
            "latency_p99",
            "cpu_cores",
            "gpu_time",
            "gpu_hits",
            "host_hits",
        )
        if any(cell.metric(name) in result.metrics for cell in result.cells("cold"))
    ]
    page = _plots.new_page("Random reads", _note(result), 2.75 * len(measures))
    for number, (measure, state) in enumerate(product(measures, STATES), 1):
        axes = page.add_subplot(len(measures), 2, number)
        by_block = measure == "bandwidth"
        cells = [cell for cell in result.cells(state) if cell.metric(measure) in result.metrics]
        cells = [c for c in cells if (c.depth == depth if by_block else c.block == block)]
        for name in dict.fromkeys(cell.path for cell in cells):
            line = [cell for cell in cells if cell.path == name]
            places = [cell.block if by_block else cell.depth for cell in line]
            values = [_shown(result, cell, measure) for cell in line]
            color = f"C{result.settings['io'].index(name)}"
            axes.plot(places, values, "o-", color=color, label=result.label(name))
        axes.set_xscale("log")
        axes.set_xticks(places, list(map(spelled if by_block else str, places)))
        axes.set_xticks([], minor=True)
        axes.set_xlabel(f"Block, at depth {depth}" if by_block else f"Depth, at {spelled(block)}")
        axes.set_ylabel(ALL_MEASURES[measure].heading)
        if measure in GPU_MEASURES:
            axes.set_ylim(-4, 104)
        elif measure == "cpu_cores":
            axes.set_ylim(bottom=0)
        else:
            axes.set_yscale("log")
        axes.spines[["top", "right"]].set_visible(False)
        if by_block:
            axes.set_title(STATES[state], loc="left")
            axes.legend(fontsize="small", framealpha=0.5)
    _plots.save_page(page, path)


def _shown(result: IoResult, cell: Cell, measure: str) -> float:
    return result.of(cell, measure).median * ALL_MEASURES[measure].scale


def _note(result: Result) -> str:
    settings, hardware = result.settings, result.hardware
    gpu = f"; {one_line(hardware['gpu'])}" if "gpu" in hardware else ""
    if hardware.get("gpu_is_emulated"):
        gpu += ", whose figures say nothing of a real one"
    return (
        f"{figure(settings['bytes'] / 2**30)} GiB on {one_line(hardware['file_system'])}, "
        f"{hardware['cpus']} CPUs; medians of {settings['repeats']} x {settings['seconds']} s{gpu}"
    )
