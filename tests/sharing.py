"""What the tests of sharing and transforms have in common. Run as a program, it is one job."""

import json
import os
import sys
import time
import zlib
from pathlib import Path

import numpy as np

import tokenmill


def mask(sample, seed):
    hidden = np.random.default_rng(seed).random(sample["input_ids"].shape) < 0.3
    sample["input_ids"][hidden] = 0
    return sample | {"hidden": hidden, "share": hidden.mean(-1, dtype="float32")}


def open_job(kind, path, batch_size, *, masked=False, seq_len=64, **options):
    if masked:
        options |= {"transform": mask, "share_key": str(path)}
    if kind == "loader":
        return tokenmill.Loader(path, seq_len, batch_size, **options)
    options = {"tokenizer": "bytes", "buffer_tokens": 20_000, "shard_size": 9000} | options
    return tokenmill.stream(path, seq_len, batch_size, **options)


def checksums(batch):
    """One for each row."""
    rows = zip(*batch.values(), strict=True)
    return [zlib.crc32(b"".join(values.tobytes() for values in row)) for row in rows]


def rows_in(batches):
    return [checksum for batch in batches for checksum in checksums(batch)]


def joined_folders(pid="self"):
    """Those that a process has open."""
    paths = (os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir())
    own = (Path(path) for path in paths if path.startswith("/dev/shm/tokenmill-"))
    return {path for path in own if path.parent.name == "shm"}


def run(log, pause, arguments, options):
    """Goes on from the last whole line of its log, each of which has a batch and a state."""
    batches = open_job(*arguments, **options)
    lines = Path(log).read_text().split("\n")[:-1]
    if lines:
        batches.load_state_dict(json.loads(lines[-1])["state"])
    with open(log, "a", buffering=1) as out:
        out.truncate(sum(len(line) + 1 for line in lines))
        for batch in batches:
            line = {"rows": checksums(batch), "state": batches.state_dict()}
            out.write(json.dumps(line | {"taken": batches.stats()["pieces_taken"]}) + "\n")
            for values in batch.values():
                values.fill(1)  # No other job may see this.
            time.sleep(pause)
            while os.path.exists(f"{log}.hold"):
                time.sleep(0.002)


def serve():
    """Forks a job for each line that it reads, which is quicker than starting Python anew."""
    from tokenmill import Loader, stream  # noqa: F401

    np.random.default_rng()
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            run(*json.loads(line))
            sys.exit()
        print(pid, flush=True)


if __name__ == "__main__":
    serve()
