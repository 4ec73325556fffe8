"""What the Loader reads, at what scale, and what it says to wrong arguments."""

import json
import os
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import loader_oracle
import numpy as np
import pytest
from loader_data import (
    EOS,
    MEGATRON_TYPES,
    PACKINGS,
    assert_reads_as,
    ids_of,
    numbered,
    prepared,
    random_documents,
    rows_of,
    shards_of,
    write_llmc,
    write_megatron,
)
from prepared import cli, prepare, write

import tokenmill
from tokenmill import Dataset, Loader
from tokenmill._bench._loader_contenders import Job, with_fields
from tokenmill._bench._loader_data import write_sparse_sources
from tokenmill._bench.result import Result

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*drops the ends of documents"),
    pytest.mark.usefixtures("cache"),
]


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


def test_a_run_without_a_step_warns(tmp_path):
    with pytest.warns(UserWarning, match="its 5 samples don't fill one of 6.*drop_last=False"):
        assert list(Loader(numbered(tmp_path, 5), 1, 3, rank=0, world_size=2)) == []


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
        ({"device": "cpu", "return_tensors": "np"}, "device needs"),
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
    flags = ["--quick", "--peers=memmap,litdata", "--tmp-dir=.", "--output-dir=saved"]
    done = cli("bench", "loader", *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^\| memmap loop.* \| [\d.]+x \| [\d.]+ ms", done.stdout, re.MULTILINE)
    resumed = re.search(r"^\| resume \| [\d.]+ ms \| ([\d.]+) MB", done.stdout, re.MULTILINE)
    assert float(resumed[1]) < 50
    assert "not measured: pip install litdata" in done.stdout
    assert list(tmp_path.iterdir()) == [tmp_path / "saved"]
    result = Result.load(tmp_path / "saved/loader.json")
    assert (result.command, result.settings["seq_len"]) == ("loader", 2048)
    assert result.versions["memmap"] == np.__version__
    kinds = {
        name: (m.unit, m.higher_is_better, len(m.values)) for name, m in result.metrics.items()
    }
    assert kinds["memmap.speed"] == kinds["tokenmill.input_ids_speed"] == ("tokens/CPU-s", True, 5)
    assert kinds["resume.first_batch"] == ("s", False, 5)
    assert kinds["tokenmill.memory"] == ("bytes", False, 1)
    assert cli("bench", "loader", "--peers=other").returncode == 2


def test_our_llmc_shards_are_not_taken_for_another_tools(tmp_path):
    tokenmill.prepare([{"text": "one"}], tmp_path / "out", tokenizer="bytes", format="llmc")
    with pytest.raises(tokenmill.Error, match="a shard of a prepared folder; give that folder"):
        tokenmill.Loader(tmp_path / "out/train", seq_len=2, batch_size=1)
