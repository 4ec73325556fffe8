"""One run of the three stages, as a process of its own. All of it is timed, so it imports little.

Usage: python -m tokenmill._bench.pipeline.job INPUT TOKENIZER RUNNER WORKERS FOLDER

FOLDER gets STAGE.jsonl for each stage, and facts.json: what was done, or the error.
"""

from __future__ import annotations

import json
import os
import sys
import time

from tokenmill import Error, _prepare
from tokenmill._bench.pipeline import RUNNERS, STAGES

TASKS_EACH = 4
LEAST_TASK_BYTES = 1 << 16
ONE_TASK = 1 << 60


def task_bytes(runner: str, workers: int, input_bytes: int) -> int:
    """Threads share a task. Processes take whole ones, and several each evens out their loads."""
    if runner in ("single", "threads") or workers == 1:
        return ONE_TASK
    return max(LEAST_TASK_BYTES, input_bytes // (workers * TASKS_EACH) + 1)


def join(pieces: list[str], goal: str) -> None:
    """The kernel copies, and each piece goes as soon as it can, to spare the disk."""
    os.rename(pieces[0], goal)
    with open(goal, "r+b", buffering=0) as joined:  # sendfile refuses a file opened to append.
        joined.seek(0, os.SEEK_END)
        for name in pieces[1:]:
            with open(name, "rb", buffering=0) as piece:
                while os.sendfile(joined.fileno(), piece.fileno(), None, 1 << 30):
                    pass
            os.remove(name)


def join_stages(shards: str, folder: str) -> float:
    """Returns the seconds spent on copying."""
    start = time.perf_counter()
    names = sorted(os.listdir(shards))
    pieces = [[f"{shards}/{n}" for n in names if n.endswith(f".{stage}.jsonl")] for stage in STAGES]
    goals = [f"{folder}/{stage}.jsonl" for stage in STAGES]
    if len(pieces[0]) == 1:  # Only names change, which is quicker than the import.
        list(map(join, pieces, goals))
        return 0
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor() as pool:
        list(pool.map(join, pieces, goals))
    return time.perf_counter() - start


def run(path: str, tokenizer: str, runner: str, workers: int, folder: str) -> dict[str, object]:
    options = {
        "format": "bench-pipeline",
        "input_format": "jsonl",
        "id_field": "id",
        "normalize": "lower,punct,space",
        "eos": "none",
        "strict": True,
        "runner": RUNNERS[runner],
        "workers": workers,
        "shard_size": task_bytes(runner, workers, os.path.getsize(path)),
    }
    warnings: list[str] = []
    report = _prepare.run(
        [path],
        f"{folder}/engine",
        tokenizer,
        options,  # type: ignore[arg-type]
        on_progress=lambda *_: None,
        on_warning=warnings.append,
    )
    joining = join_stages(f"{folder}/engine/train", folder)
    return {"report": report, "join_seconds": joining, "warnings": warnings}


def main() -> None:
    path, tokenizer, runner, workers, folder = sys.argv[1:]
    try:
        facts = run(path, tokenizer, runner, int(workers), folder)
    except (Error, OSError) as error:
        facts = {"error": str(error)}
    except KeyboardInterrupt:
        sys.exit(130)
    with open(f"{folder}/facts.json", "w") as file:
        json.dump(facts, file)


if __name__ == "__main__":
    main()
