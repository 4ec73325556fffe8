"""Sharing on a small /dev/shm. It is here since it needs a namespace too, to mount one."""

import subprocess
import sys
from pathlib import Path

import pytest
from loader_data import prepared

PROGRAM = """
import itertools, os, sys, warnings
from sharing import open_job, rows_in

for kind, path in zip(["loader", "stream"], sys.argv[1:]):
    for masked in (False, True):
        options = {"masked": masked, "steps": 30}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            job = open_job(kind, path, 100, share=True, **options)
            rows = rows_in(itertools.islice(job, 2))
            print(sum("loads unshared" in str(w.message) for w in caught), end=" ")
            with open("/dev/shm/filler", "wb") as filler:
                room = os.statvfs("/dev/shm")
                os.posix_fallocate(filler.fileno(), 0, room.f_bavail * room.f_frsize - 2**20)
            rows += rows_in(job)
            print(sum("--shm-size" in str(w.message) for w in caught))
            assert rows == rows_in(open_job(kind, path, 100, **options))
        del job
        os.remove("/dev/shm/filler")
        assert os.listdir("/dev/shm") == []
"""


RANKS = """
import shutil, sys, warnings, tokenmill

warnings.filterwarnings("error", "share=True")
options = {"fields": "input_ids", "steps": 80, "world_size": 12, "share": True}
ranks = [tokenmill.Loader(sys.argv[1], 2048, 64, rank=rank, **options) for rank in range(12)]
print(max(shutil.disk_usage("/dev/shm").used for _ in zip(*ranks)))
"""


def output_with_shm(size, *arguments):
    mount = f'mount -t tmpfs -o size={size} tmpfs /dev/shm && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", mount, "sh", sys.executable, "-c", *arguments]
    return subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)


def test_many_ranks_leave_room_for_others(out):
    used = int(output_with_shm("200m", RANKS, prepared(out, longest=9000, shard_size="1G")))
    assert 50 * 2**20 < used < 120 * 2**20


@pytest.mark.parametrize(("size", "at_first"), [("64m", "1 2 1 2"), ("140m", "0 0 0 0")])
def test_a_small_or_filled_one_gives_a_warning_and_the_same_batches(out, size, at_first):
    counts = output_with_shm(size, PROGRAM, prepared(out), out.with_suffix(".jsonl")).split()
    assert counts[::2] == at_first.split()
    assert counts[1::2] == ["1", "2", "1", "2"]  # A transform has a folder of its own.
