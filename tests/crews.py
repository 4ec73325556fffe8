"""What the tests of the runners share. Workers import the stages from here."""

import gzip
import json
import os
import random
import signal
import time
from pathlib import Path

import pytest
from dedup_oracle import word
from prepared import prepare, snapshot, write

CURATED = {
    "filter": "gopher_repetition",
    "min_chars": 60,
    "dedup": "exact,minhash",
    "pii": True,
    "keep_dropped": True,
    "shard_size": "60K",
}


def write_corpus(folder, count=1200):
    """A dozen tasks under CURATED, with copies, near copies, junk and bad lines."""
    rng, texts = random.Random(0), []
    for _ in range(count):
        fresh = " ".join(word(rng.randrange(5000)) for _ in range(rng.randrange(5, 120)))
        earlier = rng.choice(texts or [fresh])
        kinds = [fresh, earlier, earlier + " more", "spam spam\n" * 20, fresh + " jo@mill.org"]
        texts += rng.choices(kinds, [12, 2, 2, 1, 1])
    rows = ({"text": text, "id": i, "site": "abc"[i % 3]} for i, text in enumerate(texts))
    lines = [json.dumps(row).encode() + b"\n" for row in rows]
    lines[500] = lines[-9] = b"{bad\n"
    write(folder / "a.jsonl", b"".join(lines[:-300]))
    write(folder / "b.jsonl.gz", gzip.compress(b"".join(lines[-300:-100])))
    write(folder / "c.jsonl", b"".join(lines[-100:]))
    return folder


class Trap:
    """A stage that keeps every text. A call that finds a bait in the folder takes it, and acts."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)

    def set(self, action, after_calls=0, times=1):
        for i in range(times):
            (self.folder / f"bait-{action}-{after_calls}-{i}").touch()

    def __call__(self, texts):
        with (self.folder / "calls").open("a") as calls:
            print(os.getpid(), os.environ.get("TEST_NODE", "-"), file=calls)
        for bait in self.folder.glob("bait-*"):
            _, action, after_calls, _ = bait.name.split("-")
            if len(self.callers()) > int(after_calls) and self._take(bait):
                getattr(self, action)()
        return [True] * len(texts)

    def _take(self, bait):
        try:
            bait.rename(self.folder / f"caught-{os.getpid()}")
        except FileNotFoundError:
            return False
        return True

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def freeze(self):
        os.kill(os.getpid(), signal.SIGSTOP)

    def hang(self):
        wait_until((self.folder / "released").exists)

    def release(self):
        (self.folder / "released").touch()

    def callers(self):
        """The process and the node of each call."""
        lines = (self.folder / "calls").read_text().splitlines()
        return [tuple(line.split()) for line in lines]

    def caught(self):
        return [int(path.name.partition("-")[2]) for path in self.folder.glob("caught-*")]


@pytest.fixture(name="corpus", scope="module")
def corpus_fixture(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(name="trap")
def trap_fixture(tmp_path):
    return Trap(tmp_path / "trap")


@pytest.fixture(name="expected")
def expected_fixture(corpus, trap, tmp_path):
    prepare(corpus, tmp_path / "expected", stages=[trap], **CURATED)
    (trap.folder / "calls").unlink()
    return snapshot(tmp_path / "expected")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


# For `python -c`, with the corpus, the output, the trap's folder and JSON of more options.
DRIVER = f"""
import json, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from crews import CURATED, Trap
from prepared import prepare
prepare(sys.argv[1], sys.argv[2], stages=[Trap(sys.argv[3])], **CURATED, **json.loads(sys.argv[4]))
"""
