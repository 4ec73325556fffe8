"""The tables of `tokenmill bench loader`."""

from __future__ import annotations

from tokenmill._bench._loader_contenders import CONTENDERS
from tokenmill._bench.loader import ALL_FIELDS, LARGE_RUN_ACTIONS, UNITS
from tokenmill._bench.result import Result


def medians(result: Result, subject: str) -> dict[str, float]:
    """Empty for a peer that is not installed."""
    metrics = {key: result.metrics.get(f"{subject}.{key}") for key in UNITS}
    return {key: metric.median for key, metric in metrics.items() if metric}


def markdown(result: Result) -> str:
    ours, settings = medians(result, "tokenmill"), result.settings
    lines = [
        f"Batches of {settings['batch_size']} x {settings['seq_len']} tokens, with "
        f"{', '.join(ALL_FIELDS)}:",
        "",
        "| Loader | M tokens a CPU-second | tokenmill's lead | First batch | Memory "
        "| First epoch: M tokens (lead) | input_ids alone: M tokens (lead) |",
        "| --- | ---: | ---: | ---: | ---: | ---: | ---: |",
    ]
    missing = []
    for name in ["tokenmill", *settings["peers"]]:
        found = medians(result, name)
        if not found:
            missing.append(CONTENDERS[name].package)
            continue
        speed = found["speed"]
        lead = ours["speed"] / speed
        cells = [
            f"{'memmap loop, NumPy' if name == 'memmap' else name} {result.versions[name]}",
            f"{speed / 1e6:,.1f}",
            f"{lead:.2f}x",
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
        "| To the first batch | Time | Peak memory |",
        "| --- | ---: | ---: |",
    ]
    for action in LARGE_RUN_ACTIONS:
        found = medians(result, action)
        lines.append(
            f"| {action} | {found['first_batch'] * 1e3:.1f} ms | {found['memory'] / 1e6:.1f} MB |"
        )
    return "\n".join(lines)
