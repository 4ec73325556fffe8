"""Saves the time from `Loader(...)` to its first batch, and the memory gained by then.

Usage: run_oversample.py PREPARED SAMPLES FACTS
"""

import json
import sys
import time
from pathlib import Path

from tokenmill import Loader
from tokenmill._bench._loader_contenders import memory

BATCH_ROWS = 8


def run(prepared: str, samples: int, facts: Path) -> None:
    """With no prefetching, since how many batches are ready by then is a matter of chance."""
    before, start = memory("VmRSS"), time.perf_counter()
    loader = Loader(
        prepared,
        2048,
        BATCH_ROWS,
        packing="pad",
        resample=samples,
        prefetch=0,
        cache_dir=facts.parent,
    )
    next(iter(loader))
    seconds, gained = time.perf_counter() - start, memory("VmHWM") - before
    found = {"milliseconds": seconds * 1e3, "megabytes": gained / 1e6}
    facts.write_text(json.dumps(found | {"samples": len(loader) * BATCH_ROWS}))


if __name__ == "__main__":
    run(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
