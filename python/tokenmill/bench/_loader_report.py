"""The tables of `tokenmill bench loader`, with the project's targets."""

from __future__ import annotations

from tokenmill.bench._loader_contenders import CONTENDERS
from tokenmill.bench.loader import ALL_FIELDS, LARGE_RUN_ACTIONS, UNITS
from tokenmill.bench.result import Result

LEADS = {"memmap": 2, "megatron-core": 10, "litdata": 10, "mosaicml-streaming": 10}
MOST_START_SECONDS = 0.1
MOST_START_BYTES = 50e6


def markdown(result: Result) -> str:
    def verdict(met: bool) -> str:
        return "met" if met else "**missed**"

    def medians(subject: str) -> dict[str, float]:
        metrics = {key: result.metrics.get(f"{subject}.{key}") for key in UNITS}
        return {key: metric.median for key, metric in metrics.items() if metric}

    ours, settings = medians("tokenmill"), result.settings
    lines = [
        f"Batches of {settings['batch_size']} x {settings['seq_len']} tokens, with "
        f"{', '.join(ALL_FIELDS)}:",
        "",
        "| Loader | M tokens a CPU-second | tokenmill's lead | Target | First batch | Memory "
        "| First epoch: M tokens (lead) | input_ids alone: M tokens (lead) |",
        "| --- | ---: | ---: | --- | ---: | ---: | ---: | ---: |",
    ]
    missing = []
    for name in ["tokenmill", *settings["peers"]]:
        found = medians(name)
        if not found:
            missing.append(CONTENDERS[name].package)
            continue
        speed = found["speed"]
        lead = ours["speed"] / speed
        cells = [
            f"{'memmap loop, NumPy' if name == 'memmap' else name} {result.versions[name]}",
            f"{speed / 1e6:,.1f}",
            f"{lead:.2f}x",
            f"{LEADS[name]}x: {verdict(lead >= LEADS[name])}" if name in LEADS else "",
            f"{found['first_batch'] * 1e3:,.1f} ms",
            f"{found['memory'] / 1e6:,.1f} MB",
            *(
                f"{found[key] / 1e6:,.1f} ({ours[key] / found[key]:.2f}x)"
                for key in ("first_epoch_speed", "input_ids_speed")
            ),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    if missing:
        lines += ["", f"Not installed, and so not measured: pip install {' '.join(missing)}"]
    lines += [
        "",
        "A plan of 10 trillion tokens over 100 sources and 10,000 sparse shards:",
        "",
        "| To the first batch | Time | Target | Peak memory | Target |",
        "| --- | ---: | --- | ---: | --- |",
    ]
    for action in LARGE_RUN_ACTIONS:
        seconds, size = medians(action)["first_batch"], medians(action)["memory"]
        lines.append(
            f"| {action} | {seconds * 1e3:.1f} ms "
            f"| {MOST_START_SECONDS * 1e3:.0f} ms: {verdict(seconds < MOST_START_SECONDS)} "
            f"| {size / 1e6:.1f} MB "
            f"| {MOST_START_BYTES / 1e6:.0f} MB: {verdict(size < MOST_START_BYTES)} |"
        )
    return "\n".join(lines)
