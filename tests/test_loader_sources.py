"""What the Loader reads, how it packs that, and what it does about bad files and arguments."""

import gc
import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from pathlib import Path

import loader_oracle
import numpy as np
import pytest
from loader_data import (
    EOS,
    MEGATRON_TYPES,
    ids_of,
    numbered,
    prepared,
    rows_of,
    shards_of,
    write_llmc,
    write_megatron,
)
from prepared import cli, jsonl, prepare, write

import tokenmill
from tokenmill import Dataset, Loader
from tokenmill.bench._loader_contenders import Job, with_fields
from tokenmill.bench._loader_data import write_sparse_sources

pytestmark = pytest.mark.filterwarnings("ignore:.*drops the ends of documents")

PACKINGS = ["concat", "best_fit", "pad"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/tokenmill"


def random_documents(count, seed=0, shortest=1):
    rng = random.Random(seed)
    return [rng.choices(range(1, 100), k=rng.randint(shortest, 40)) for _ in range(count)]


def assert_reads_as(source, shards, packing, **options):
    expected = loader_oracle.samples([shards], 24, padding=0, packing=packing, epochs=2)
    assert rows_of(Loader(source, 24, 1, packing=packing, epochs=2, **options)) == list(expected)


def test_the_fields_of_a_batch(tmp_path):
    source = write_megatron(tmp_path / "x", [[1, 2, 3], [4], [5, 6, 7, 8, 9, 10]])
    fields = ["input_ids", "labels", "position_ids", "cu_seqlens"]

    def only_batch(**options):
        (batch,) = Loader(source, 4, 3, shuffle="none", drop_last=False, fields=fields, **options)
        assert [batch[name].dtype for name in fields] == ["int64"] * 3 + ["int32"]
        return [np.ravel(values).tolist() for values in batch.values()]

    no = -100
    assert only_batch() == [
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0, 0],
        [no, 2, 3, no, no, 6, 7, 8, no, 10, no, no],
        [0, 1, 2, 0, 0, 1, 2, 3, 0, 1, 0, 1],
        [0, 3, 4, 8, 10, 12],
        [4],
    ]
    assert only_batch(shift_labels=True)[1] == [2, 3, no, no, 6, 7, 8, 9, 10, no, no, no]
    assert only_batch(packing="best_fit")[0] == [5, 6, 7, 8, 1, 2, 3, 4, 9, 10, 0, 0]
    assert only_batch(packing="pad")[0] == [1, 2, 3, 0, 4, 0, 0, 0, 5, 6, 7, 8]
    assert list(next(iter(Loader(source, 4, 1, fields=["input_ids"])))) == ["input_ids"]


@pytest.mark.parametrize("shift_labels", [False, True])
@pytest.mark.parametrize("packing", PACKINGS)
def test_cu_seqlens_are_where_positions_restart(tmp_path, packing, shift_labels):
    options = {"packing": packing, "shift_labels": shift_labels, "drop_last": False}
    fields = ["input_ids", "position_ids", "cu_seqlens"]
    for batch in Loader(prepared(tmp_path / "data"), 21, 7, fields=fields, **options):
        starts = np.flatnonzero(batch["position_ids"] == 0)
        assert batch["cu_seqlens"].tolist() == [*starts, 21 * 7]
        assert batch["max_seqlen"] == batch["position_ids"].max() + 1


def test_best_fit_keeps_documents_whole_and_wastes_little(tmp_path):
    documents = random_documents(3000)
    fields = ["input_ids", "cu_seqlens"]
    loader = Loader(
        write_megatron(tmp_path / "x", documents), 64, 1, packing="best_fit", fields=fields
    )
    parts = [b["input_ids"][0, i:j].tolist() for b in loader for i, j in pairwise(b["cu_seqlens"])]
    assert sorted(part for part in parts if part[0] != 0) == sorted(documents)
    assert sum(map(len, documents)) > 0.99 * 64 * len(loader)


def test_a_shard_of_over_a_million_documents_is_packed_in_groups(tmp_path):
    count = 2**20 + 4
    source = write_llmc(tmp_path / "x.bin", np.tile([50256, 7, 8], count))
    view = Loader(source, 9, 1, packing="best_fit", shuffle="none").samples()
    assert [np.count_nonzero(view[n]["input_ids"]) for n in range(-4, 0)] == [9, 3, 9, 3]
    assert len(Loader(source, 9, 1, packing="pad")) == count


def test_the_packing_index_is_built_once_and_checked(tmp_path, cache):
    data = prepared(tmp_path / "data")

    def rows(_=None):
        return rows_of(Loader(data, 50, 1, packing="best_fit"))

    with ThreadPoolExecutor(4) as pool:
        expected, *others = pool.map(rows, range(4))
    assert others == [expected] * 3
    (index,) = cache.glob("*.rows")
    sound, inode = index.read_bytes(), index.stat().st_ino
    assert (rows(), index.stat().st_ino) == (expected, inode)
    for content in (b"", sound[:-1], sound[:-20] + b"\xff" + sound[-19:]):
        index.write_bytes(content)
        assert rows() == expected
    index.write_bytes(b"\xff" + sound[1:])
    with pytest.raises(tokenmill.Error, match="packing index is damaged; delete it"):
        rows()
    with pytest.raises(tokenmill.Error, match="another cache_dir"):
        Loader(data, 50, 1, packing="best_fit", cache_dir=index / "folder")


def test_domains_and_splits_are_sources(tmp_path):
    records = ({"text": f"{'ab'[i % 2] * 9}{i}", "kind": "ab"[i % 2]} for i in range(200))
    text = write(tmp_path / "in.jsonl", "\n".join(map(json.dumps, records)).encode())
    prepare([text], tmp_path / "out", domain_field="kind", val_fraction=0.2)
    for split, domain in [("train", None), ("val", None), ("val", "b"), ("train", "a")]:
        part = Dataset(tmp_path / "out", split, domain)
        ids = ids_of(Loader(part, 1, 1, shuffle="none"))
        assert ids == np.concatenate(list(part)).tolist()
    a, b = (Dataset(tmp_path / "out", domain=domain) for domain in "ab")
    plan = Loader({a: 1, b: 1}, 8, 1, steps=8, schedule={4: {b: 1}}).plan()
    assert [(s.name[-5:], s.samples) for s in plan.sources] == [("out:a", 2), ("out:b", 6)]


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("dtype", MEGATRON_TYPES)
def test_other_tools_megatron_files(tmp_path, dtype, packing):
    shards = [random_documents(30, seed, shortest=0) for seed in range(3)]
    shards.insert(1, [])
    for i, documents in enumerate(shards):
        write_megatron(tmp_path / f"data/{i}_text_document", documents, dtype, sentence=7 * i)
    assert_reads_as(tmp_path / "data", shards, packing)
    assert_reads_as(tmp_path / "data/[23]_*", shards[2:], packing)
    for ending in ("", ".bin", ".idx"):
        assert_reads_as(tmp_path / f"data/0_text_document{ending}", shards[:1], packing)


def test_files_that_megatron_itself_wrote(tmp_path):
    import torch
    from megatron.core.datasets.indexed_dataset import IndexedDatasetBuilder

    documents = random_documents(50, shortest=2)
    builder = IndexedDatasetBuilder(str(tmp_path / "x.bin"), dtype=np.uint16)
    for document in documents:
        builder.add_document(torch.tensor(document), [1, len(document) - 1])
    builder.finalize(str(tmp_path / "x.idx"))
    assert_reads_as(tmp_path / "x", [documents], "concat")
    spans = Loader(tmp_path / "x", 24, 1, shuffle="none", packing="pad").trace(7)
    assert [(span.document, span.file) for span in spans] == [(7, None)]


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize(
    ("dtype", "marker", "bos_id"),
    [("uint16", 50256, None), ("uint32", 128000, None), ("uint16", 0, 0)],
)
def test_other_tools_llmc_files(tmp_path, dtype, marker, bos_id, packing):
    shards = [[[marker, *d] for d in random_documents(20, seed)] for seed in range(2)]
    del shards[1][0][0]  # It starts in the middle of a document.
    for i, documents in enumerate(shards):
        write_llmc(tmp_path / f"data/web_train_{i}.bin", np.concatenate(documents), dtype)
    write_llmc(tmp_path / "data/web_val_0.bin", [1, 2], dtype)
    assert_reads_as(tmp_path / "data/*_train_*.bin", shards, packing, bos_id=bos_id)
    with pytest.raises(tokenmill.Error, match="both training and validation"):
        Loader(tmp_path / "data", 8, 1)


def test_boundaries_are_found_among_very_uneven_documents(tmp_path):
    rng = np.random.default_rng(0)
    lengths = np.sort((rng.pareto(0.7, 30000) + 1).clip(1, 20000).astype(int))
    source = write_megatron(tmp_path / "x", [range(length) for length in lengths], sentence=500)
    for seed in range(30):  # The index is read piece by piece only while a Loader is new.
        for batch in Loader(source, 700, 1, steps=300 if seed == 0 else 8, seed=seed):
            ids, positions = batch["input_ids"][0, 1:], batch["position_ids"][0, 1:]
            assert np.array_equal(ids == 0, positions == 0)


def test_different_tokenizers_are_refused(tmp_path):
    import tokenizers

    def with_vocabulary(name, size):
        model = tokenizers.models.WordLevel({f"w{i}": i for i in range(size)}, "w0")
        tokenizers.Tokenizer(model).save(str(tmp_path / f"{name}.json"))
        return prepared(tmp_path / name, tokenizer=str(tmp_path / f"{name}.json"), eos="w1")

    ours, wide = prepared(tmp_path / "ours"), with_vocabulary("wide", 70000)
    gpt2 = write_llmc(tmp_path / "gpt2.bin", [300] * 9)
    llama = write_llmc(tmp_path / "llama.bin", [300] * 9, "uint32")
    for pair in ([ours, with_vocabulary("same_size", 257)], [gpt2, wide], [gpt2, llama]):
        with pytest.raises(tokenmill.Error, match="different tokenizers"):
            Loader(pair, 2, 1)
    with pytest.raises(tokenmill.Error, match=r"gpt2\.bin: id 300 .* another tokenizer"):
        list(Loader([ours, gpt2], 2, 1))
    assert ids_of(Loader(wide, 2, 1, shuffle="none")) == [0, 1] * 60


def test_what_is_no_source_is_named(tmp_path):
    prepared(tmp_path / "records", format="jsonl")
    prepared(tmp_path / "small", 1, longest=3)
    write(tmp_path / "raw.bin", bytes(4096))
    write(tmp_path / "open/.unfinished/run.json", b"{}")
    write(tmp_path / "text.idx", b"not an index" * 9).with_suffix(".bin").touch()
    write_megatron(tmp_path / "negative", [[1, -2] * 9], "int16")
    os.mkfifo(tmp_path / "pipe.bin")
    for name, message in {
        "missing": "no such folder or file",
        "records": "tokenmill convert",
        "records.jsonl": "run `tokenmill prepare` first",
        "small": "don't fill a row of 8",
        "raw.bin": "no llm.c header",
        "open": "has not finished",
        "text": "doesn't start as a Megatron index",
        "negative": "id -2 is not in the vocabulary",
        "pipe.bin": "not a file",
    }.items():
        with pytest.raises(tokenmill.Error, match=f"{name}.*{re.escape(message)}"):
            list(Loader(tmp_path / name, 8, 1))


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


@pytest.mark.parametrize("form", ["megatron", "llmc"])
def test_pad_warns_once_if_it_cuts_a_document(tmp_path, form):
    documents = [[50256, *[1] * length] for length in (3, 8, 8, 8)]
    if form == "llmc":
        source = write_llmc(tmp_path / "a.bin", [token for ids in documents for token in ids])
    else:
        source = write_megatron(tmp_path / "a", documents)
    for seq_len, shift_labels, count in [(9, False, 0), (8, True, 0), (8, False, 1)]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            list(Loader(source, seq_len, 1, packing="pad", shift_labels=shift_labels))
        assert ["drops the ends" in str(warning.message) for warning in caught] == [True] * count


def test_a_run_without_a_step_warns(tmp_path):
    with pytest.warns(UserWarning, match="its 5 samples don't fill one of 6.*drop_last=False"):
        assert list(Loader(numbered(tmp_path, 5), 1, 3, rank=0, world_size=2)) == []


def test_a_folder_that_is_prepared_again_is_an_error(tmp_path):
    loader = Loader(prepared(tmp_path / "data"), 8, 1)
    prepared(tmp_path / "data", seed=1, overwrite=True)
    with pytest.raises(tokenmill.Error, match="data: it changed after the Loader was made"):
        list(loader)


def test_thousands_of_shards_need_few_file_handles(tmp_path):
    script = """
import resource, sys, tokenmill
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
loaders = [tokenmill.Loader(sys.argv[1], 1, 500, seed=seed) for seed in range(2)]
for ids in zip(*zip(*loaders)):
    assert sorted(i for batch in ids for i in batch["input_ids"].ravel()) == list(range(4000))
"""
    subprocess.run(
        [sys.executable, "-c", script, numbered(tmp_path, 4000, shards=2000)], check=True
    )


def test_ten_trillion_tokens_open_only_the_shards_that_they_read(tmp_path):
    def open_files():
        return len(os.listdir("/proc/self/fd"))

    root = write_sparse_sources(tmp_path / "sparse", prepared(tmp_path / "like"))
    before = open_files()
    loader = Loader(sorted(root.iterdir()), 2048, 8, tokens=1e13, prefetch=0)
    assert open_files() <= before
    assert sum(source.tokens for source in loader.plan().sources) == pytest.approx(1e13)
    loader.skip(len(loader) - 1)
    (batch,) = loader
    assert batch["position_ids"].max() == 999
    assert open_files() <= before + 2 * 9


def test_offsets_beyond_4_gib(tmp_path):
    lengths = [2**31 - 1, 2**31 - 1, 3, 5]
    index = write_megatron(tmp_path / "x", [[1]] * 4).with_suffix(".idx")
    offsets = 4 * (np.cumsum(lengths) - lengths)
    sound = index.read_bytes()
    index.write_bytes(sound[:34] + np.int32(lengths).tobytes() + offsets.tobytes() + sound[82:])
    with index.with_suffix(".bin").open("wb") as file:
        file.seek(offsets[2])
        file.write(np.arange(8, dtype="int32").tobytes())
    last = Loader(index, 6, 1, shuffle="none", drop_last=False).samples()[-2]
    assert last["input_ids"].tolist() == [0, 0, 0, 1, 2, 3]
    assert last["position_ids"].tolist() == [0, 1, 0, 1, 2, 0]


def test_batches_are_the_holders_to_keep_and_to_change(tmp_path):
    data = prepared(tmp_path / "data")
    expected = rows_of(Loader(data, 16, 2, epochs=2))
    assert rows_of(list(Loader(data, 16, 2, epochs=2))) == expected
    rows, places = [], set()
    for batch in Loader(data, 16, 2, epochs=2):
        rows += rows_of([batch])
        places.add(batch["input_ids"].ctypes.data)
        for values in batch.values():
            values[:] = 7
    assert rows == expected
    assert len(places) <= 12 < len(rows) / 20


def test_the_scalar_code_gives_the_same_batches(tmp_path):
    data = prepared(tmp_path / "data")
    script = """
import sys, tokenmill
print([batch["labels"].tolist() for batch in tokenmill.Loader(sys.argv[1], 77, 2)])
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script, data], env=os.environ | {"TOKENMILL_SIMD": "scalar"}
    )
    assert json.loads(printed) == [batch["labels"].tolist() for batch in Loader(data, 77, 2)]


def test_a_launchers_variables_give_the_rank(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "3")
    assert ids_of(Loader(numbered(tmp_path, 7), 1, 1, shuffle="none")) == [1, 4]


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"seq_len": 0}, "seq_len must be from 1"),
        ({"seq_len": 1.5}, "seq_len must be a whole number"),
        ({"batch_size": 2**30}, "batch_size must be from 1 to"),
        ({"seed": -1}, "seed"),
        ({"rank": 0}, "both rank and world_size"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"process_group": object()}, "init_process_group"),
        ({"shuffle": True}, 'shuffle must be one of "global", "block", "none"'),
        ({"window": 0}, "window"),
        ({"threads": 0}, "threads"),
        ({"tokens": 3}, "tokens must be from 4"),
        ({"epochs": float("inf")}, "epochs"),
        ({"steps": 2**62}, "steps"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": 2, "mix": "concat"}, 'need mix="weights"'),
        ({"schedule": {3: {"b": 1}}}, "names 'b', which is not a source"),
        ({"schedule": {3: [1, 2]}}, "a value for each"),
        ({"schedule": {3: [0]}}, "at step 3"),
        ({"resample": 0}, "resample"),
        ({"fields": ["labels"]}, "fields must list input_ids"),
        ({"return_tensors": "tf"}, "return_tensors"),
        ({"device": "cpu"}, "device needs"),
        ({"sources": []}, "number of sources"),
        ({"sources": 3}, "a path or a tokenmill.Dataset"),
        ({"sources": ""}, "must not be empty"),
        ({"sources": {"a": float("nan")}}, "finite"),
        ({"sources": {"a": "1"}}, "must be a number"),
    ],
)
def test_wrong_arguments_are_named(tmp_path, monkeypatch, wrong, named):
    monkeypatch.chdir(numbered(tmp_path / "a", 50).parent)
    with pytest.raises(tokenmill.UsageError, match=re.escape(named)):
        Loader(**{"sources": "a", "seq_len": 4, "batch_size": 1} | wrong)


def test_the_folder_of_format_version_1_is_read():
    folder = Path(__file__).parent / "data/format-version-1"
    expected = loader_oracle.samples([shards_of(folder)], 5, padding=EOS)
    assert rows_of(Loader(folder, 5, 1)) == list(expected)


def test_the_benchmark_gives_its_peers_the_same_fields(tmp_path):
    data = prepared(tmp_path / "data")
    job = Job("", "", "", "", 32, 4, 0, ["input_ids", "labels", "position_ids"])
    rows = iter(np.concatenate(list(Dataset(data)))[:1280].reshape(-1, 32))
    ours = Loader(data, 32, 4, shuffle="none", steps=10)
    assert rows_of(islice(with_fields(rows, job), 10)) == rows_of(ours)


def test_bench_loader_prints_its_tables(tmp_path):
    done = cli("bench", "loader", "--quick", "--peers=memmap,litdata", "--tmp-dir", tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^\| memmap loop.* \| [\d.]+x \| 2x: ", done.stdout, re.MULTILINE)
    assert re.search(r"^\| resume \| [\d.]+ ms \| .* \| 50 MB: met", done.stdout, re.MULTILINE)
    assert "not measured: pip install litdata" in done.stdout
    assert list(tmp_path.iterdir()) == []
    assert cli("bench", "loader", "--peers=other").returncode == 2


def test_our_llmc_shards_are_not_taken_for_another_tools(tmp_path):
    tokenmill.prepare([{"text": "one"}], tmp_path / "out", tokenizer="bytes", format="llmc")
    with pytest.raises(tokenmill.Error, match="a shard of a prepared folder; give that folder"):
        tokenmill.Loader(tmp_path / "out/train", seq_len=2, batch_size=1)
