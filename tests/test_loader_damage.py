"""What the Loader does about files that are damaged, or that change under it."""

import gc
import os
import random
import resource
import signal
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import pytest
from loader_data import (
    PACKINGS,
    prepared,
    random_documents,
    rows_of,
    write_megatron,
)
from prepared import jsonl, prepare, write

import tokenmill
from tokenmill import Loader

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*drops the ends of documents"),
    pytest.mark.usefixtures("cache"),
]


@pytest.mark.parametrize("form", ["megatron", "llmc"])
def test_any_damage_to_a_small_prepared_shard_is_an_error(tmp_path, form):
    data, rng = prepared(tmp_path / "data", 12, format=form), random.Random(0)
    for path in data.glob("train/*"):
        if path.suffix == ".origins":
            continue
        sound = path.read_bytes()
        at = rng.randrange(len(sound))
        for content in (
            sound[:at],
            sound + b"\0\0",
            sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :],
            None,
        ):
            path.unlink() if content is None else path.write_bytes(content)
            with pytest.raises(tokenmill.Error, match=path.name):
                list(Loader(data, 1, 1))
        path.write_bytes(sound)


@pytest.mark.parametrize("packing", PACKINGS)
def test_damage_to_another_tools_index_never_gives_wrong_tokens(tmp_path, packing):
    source = write_megatron(tmp_path / "x", random_documents(4), sentence=15)
    index = tmp_path / "x.idx"
    sound = index.read_bytes()
    expected = rows_of(Loader(source, 8, 1, packing=packing))
    # The high bit, since a boundary that moved by one sequence would leave a sound index.
    for at in range(len(sound)):
        for content in (sound[:at], sound[:at] + bytes([sound[at] ^ 0x40]) + sound[at + 1 :]):
            index.write_bytes(content)
            with pytest.raises(tokenmill.Error, match=r"x\.idx"):
                list(Loader(source, 8, 1, packing=packing))
    index.write_bytes(sound)
    assert rows_of(Loader(source, 8, 1, packing=packing)) == expected


def overwrite(path):
    with path.open("r+b") as file:
        file.write(b"a\0" * 100)


@pytest.mark.parametrize("change", [overwrite, lambda path: os.truncate(path, 4096)])
@pytest.mark.parametrize("batches_before", [0, 3])
@pytest.mark.parametrize("foreign", [False, True])
def test_a_shard_that_changes_under_the_loader_is_an_error(
    tmp_path, foreign, batches_before, change
):
    prepare([write(tmp_path / "in.jsonl", jsonl(["x" * 1000] * 600))], tmp_path / "out")
    loader = Loader(tmp_path / ("out/train" if foreign else "out"), 64, 2)
    list(islice(loader, batches_before))
    (path,) = tmp_path.glob("out/train/*.bin")
    change(path)
    os.utime(path, ns=(0, time.time_ns()))  # The file system's clock is coarse.
    for _ in range(2):
        with pytest.raises(tokenmill.Error, match=r"\.bin: it (changed|has 4096 bytes)"):
            list(loader)
        assert loader.step <= batches_before + 4


MAPPED_THEN_CUT = """
import faulthandler, mmap, os, signal, sys, tokenmill
path, before, after = sys.argv[1:]
exec(before)
loader = tokenmill.Loader(path, 512, 2, stop="repeat", prefetch=int(os.environ["PREFETCH"]))
batches = iter(loader)
for _ in range(200):
    next(batches)
assert path in open("/proc/self/maps").read()
own = mmap.mmap(os.open(path, os.O_RDONLY), 0, prot=mmap.PROT_READ)
os.truncate(path, 100)
exec(after)
for _ in range(3):
    try:
        for batch in loader:
            assert batch["input_ids"].min() == 7
    except tokenmill.Error as error:
        print(error, flush=True)
own[-1]
"""


@pytest.mark.parametrize(
    ("prefetch", "before", "after"),
    [
        (0, "", ""),
        (4, "", ""),
        (4, "faulthandler.enable()", ""),
        (0, "", "faulthandler.enable()"),
        (0, "", "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS])"),
    ],
)
def test_a_mapped_shard_that_is_cut_is_an_error_and_other_faults_stay_fatal(
    tmp_path, prefetch, before, after
):
    path = f"{write_megatron(tmp_path / 'a', [[7] * 1000] * 50)}.bin"
    done = subprocess.run(
        [sys.executable, "-c", MAPPED_THEN_CUT, path, before, after],
        env=os.environ | {"PREFETCH": str(prefetch)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
        capture_output=True,
        text=True,
        check=False,
        timeout=60,
    )
    assert done.stdout.count("a.bin: it changed after the Loader was made") == 3
    assert done.returncode == -signal.SIGBUS
    assert ("Bus error" in done.stderr) == ("faulthandler" in before + after)


def test_a_mapped_shard_that_is_overwritten_is_an_error(tmp_path):
    path = Path(f"{write_megatron(tmp_path / 'a', [[7] * 1000] * 50)}.bin")
    loader = Loader(path, 512, 2, stop="repeat", prefetch=0)
    list(islice(loader, 40))
    assert str(path) not in Path("/proc/self/maps").read_text()
    list(islice(loader, 20))
    assert str(path) in Path("/proc/self/maps").read_text()
    overwrite(path)
    os.utime(path, ns=(0, 1))
    with pytest.raises(tokenmill.Error, match="it changed"):
        next(iter(loader))
    del loader
    gc.collect()
    assert str(path) not in Path("/proc/self/maps").read_text()


def test_a_folder_that_is_prepared_again_is_an_error(tmp_path):
    loader = Loader(prepared(tmp_path / "data"), 8, 1)
    prepared(tmp_path / "data", seed=1, overwrite=True)
    with pytest.raises(tokenmill.Error, match="data: it changed after the Loader was made"):
        list(loader)
