"""Loader(device="cuda") and stream(device="cuda"), on the emulator."""

import gc
import multiprocessing
import os
import pickle
import random
import shutil
import struct
import subprocess
import sys
import warnings
from itertools import islice
from pathlib import Path

import pytest
import torch
from conversation_data import prepared_rows, random_rows
from cufile_mock import build_mock
from loader_data import PACKINGS, prepared, random_documents, write_llmc, write_megatron
from prepared import jsonl, prepare, write
from stream_data import stream
from torch.utils.data import DataLoader

import tokenmill
from tokenmill import Error, Loader, UsageError, _native

pytestmark = [
    pytest.mark.usefixtures("cache", "emulator"),
    pytest.mark.filterwarnings("ignore:.*(packing=.pad. drops|don't fit a row)"),
    pytest.mark.filterwarnings("error:batches are made on the CPU"),
]

ROUTES = ["auto", "resident", "gpu_queue"]
FIELDS = ["input_ids", "labels", "position_ids", "cu_seqlens"]


@pytest.fixture
def emulator(monkeypatch):
    monkeypatch.setenv("TOKENMILL_EMULATE_GPU", "1")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("gpu")
    made = {"text": prepared(root / "text"), "llmc": prepared(root / "llmc", seed=1, format="llmc")}
    for task in ("sft", "dpo"):
        made[task] = prepared_rows(root / task, random_rows(task, 30), shard_size=3000)
    for seed, kind in enumerate(["int32", "int64", "int16"]):
        documents = random_documents(25, seed, shortest=0)
        write_megatron(root / "widths" / kind, documents, kind, sentence=7)
    marked = [token for document in random_documents(30) for token in [200, *document]]
    return made | {"widths": root / "widths", "marked": write_llmc(root / "marked.bin", marked[3:])}


def listed(batches):
    """With the types, which NumPy and PyTorch spell alike."""
    return [
        {
            name: v if name == "max_seqlen" else (str(v.dtype).split(".")[-1], v.tolist())
            for name, v in batch.items()
        }
        for batch in batches
    ]


def assert_as_on_the_cpu(*arguments, ios=ROUTES, steps_seen=12, **options):
    expected = listed(islice(Loader(*arguments, **options), steps_seen))
    assert expected
    for io in ios:
        on_gpu = Loader(*arguments, device="cuda", io=io, **options)
        assert listed(islice(on_gpu, steps_seen)) == expected, io


def test_the_device_alone_gives_tensors_that_the_gpu_made(data, monkeypatch):
    expected = listed(Loader(data["text"], 32, 4, fields=FIELDS))
    monkeypatch.delattr(torch, "from_numpy")
    for device in ("cuda", "cuda:0", 0, torch.device("cuda")):
        batches = list(Loader(data["text"], 32, 4, fields=FIELDS, device=device))
        assert isinstance(batches[0]["labels"], torch.Tensor)
        assert listed(batches) == expected


def test_code_written_for_a_gpu_runs_with_the_cpu_as_its_device(data):
    batches = list(Loader(data["text"], 32, 4, device="cpu"))
    assert isinstance(batches[0]["labels"], torch.Tensor)
    assert listed(batches) == listed(Loader(data["text"], 32, 4))


@pytest.mark.parametrize("seed", range(40))
def test_any_settings_give_the_cpus_batches(data, seed):
    rng = random.Random(seed)
    names = rng.sample(["text", "llmc", "sft", "widths", "marked"], rng.randint(1, 4))
    names = ["dpo"] if seed % 5 == 0 else names
    sources = [data[name] for name in names]
    options = {
        "seed": seed,
        "shuffle": rng.choice(["global", "block", "none"]),
        "window": rng.randint(1, 3),
        "packing": rng.choice([None, *PACKINGS[names == ["dpo"] :]]),
        "shift_labels": rng.random() < 0.5,
        "fields": ["input_ids", *(field for field in FIELDS[1:] if rng.random() < 0.7)],
        "mix": rng.choice(["weights", "interleave", "concat"]),
        "resample": [rng.choice([None, 3, 50]) for _ in names],
        "epochs": rng.randint(1, 3),
        "drop_last": False,
        "prefetch": rng.choice([0, 1, 4]),
        "threads": rng.randint(1, 3),
        "world_size": 2,
        "rank": rng.randrange(2),
        "bos_id": 200,
    }
    if options["mix"] == "weights" and seed % 2:
        sources = {source: rng.uniform(0.1, 1) for source in sources}
        options["schedule"] = {2: [rng.uniform(0.1, 1) for _ in names]}
    seq_len = rng.randint(200, 330) if {"sft", "dpo"} & set(names) else rng.choice([1, 2, 19, 150])
    assert_as_on_the_cpu(sources, seq_len, rng.randint(1, 7), **options)


@pytest.mark.parametrize("shift_labels", [False, True])
@pytest.mark.parametrize("seq_len", [7, 11, 12])
def test_rows_go_round_a_source_that_barely_fills_one(tmp_path, seq_len, shift_labels):
    source = write_megatron(tmp_path / "few", [[1], [2, 3, 4, 5], [], [6], [*range(7, 14)]])
    options = {"fields": FIELDS, "shift_labels": shift_labels, "epochs": 40}
    assert_as_on_the_cpu(source, seq_len, 8, **options)


def test_real_text_gives_the_cpus_batches(real_texts, real_tokenizer, tmp_path):
    source = write(tmp_path / "real.jsonl", jsonl([text[:3000] for text in real_texts[::20]]))
    prepare([source], tmp_path / "real", tokenizer=real_tokenizer("gpt2"), shard_size=30_000)
    assert_as_on_the_cpu(tmp_path / "real", 1024, 4, fields=FIELDS, steps_seen=6)


def test_sharing_and_every_way_of_reading_feed_the_gpu(data):
    assert_as_on_the_cpu(data["dpo"], 300, 2, ios=["mmap", "pread", "io_uring"])
    expected = listed(first := Loader(data["dpo"], 300, 2, share=True))
    second = Loader(data["dpo"], 300, 2, share=True, device="cuda")
    assert listed(second) == expected
    assert second.stats()["pieces_taken"] == first.stats()["pieces_made"] > 0


@pytest.mark.parametrize("io", ROUTES)
def test_states_laps_and_pickles_are_the_cpus(data, io):
    cpu, gpu = Loader(data["text"], 32, 4), Loader(data["text"], 32, 4, device="cuda", io=io)
    assert listed(islice(gpu, 3)) == listed(islice(cpu, 3))
    assert gpu.state_dict() == cpu.state_dict()
    copy = pickle.loads(pickle.dumps(gpu))
    wider = Loader(data["text"], 32, 6, device="cuda", io=io)
    wider.load_state_dict(cpu.state_dict())
    assert next(iter(wider))["labels"][:4].tolist() == next(iter(copy))["labels"].tolist()
    assert listed([gpu.samples()[5]]) == listed([cpu.samples()[5]])
    for loader in (cpu, gpu):
        loader.skip(2)
    for _ in range(2):
        assert listed(gpu) == listed(cpu)
    assert gpu.epoch == 1


@pytest.mark.parametrize("io", ROUTES)
def test_a_view_keeps_its_batch_while_others_are_reused_and_after_the_loader(data, io):
    loader = Loader(data["text"], 8, 2, device="cuda", io=io)
    views = []
    for step, batch in enumerate(loader):
        batch["input_ids"].zero_()
        if step % 7 == 0:
            views.append(batch["labels"][1])
    del loader, batch
    gc.collect()
    expected = [batch["labels"][1].tolist() for batch in Loader(data["text"], 8, 2)]
    assert [view.tolist() for view in views] == expected[::7]


@pytest.mark.parametrize("io", ROUTES)
@pytest.mark.parametrize("wrong", [300, -2])
def test_an_unknown_id_names_its_file(data, tmp_path, io, wrong):
    foreign = write_megatron(tmp_path / "other", [[1] * 8] * 3 + [[1, wrong] * 4], "int16")
    arguments = ([foreign, data["text"]], 8, 1)
    options = {"mix": "concat", "shuffle": "none", "device": "cuda", "io": io}
    failure = pytest.raises(Error, match=rf"other\.bin: id {wrong} is not in the vocabulary")
    if io == "resident":
        with failure:
            Loader(*arguments, **options)
        return
    loader = Loader(*arguments, **options)
    with failure:
        list(loader)
    assert loader.step == 3
    loader.skip(1)
    assert len(list(islice(loader, 3))) == 3


def test_resident_data_is_checked_once_and_then_needs_no_file(data, tmp_path):
    copy = shutil.copytree(data["sft"], tmp_path / "copy")
    loader = Loader(copy, 300, 2, device="cuda", io="resident", shuffle="block", epochs=9)
    seen = listed(islice(loader, 1))
    for shard in copy.glob("train/*"):
        shard.write_bytes(b"")
    assert seen + listed(loader) == listed(Loader(data["sft"], 300, 2, shuffle="block", epochs=9))

    large = prepared_rows(tmp_path / "large", random_rows("sft", 110, longest=9000))
    (mask,) = large.glob("train/*.mask")
    mask.write_bytes(mask.read_bytes()[:-1] + b"\2")
    with pytest.raises(Error, match="neither trained nor untrained"):
        Loader(large, 40_000, 1, device="cuda", io="resident")


@pytest.mark.parametrize("io", ROUTES)
def test_lost_ends_of_documents_are_warned_of_once(data, io):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        list(Loader(data["text"], 16, 8, packing="pad", device="cuda", io=io))
    assert ["drops the ends" in str(warning.message) for warning in caught] == [True]


def test_the_queue_reports_its_hits(data):
    loader = Loader(data["text"], 32, 4, device="cuda", io="gpu_queue", epochs=2)
    steps = len(list(loader))
    stats = loader.stats()
    assert (stats["read_mode"], stats["read_bytes"]) == ("gpu_queue", steps * 4 * 32 * 2)
    assert 0.5 < stats["gpu_hit_rate"] < 1
    assert stats["host_hit_rate"] == 0
    assert "read_mode" not in Loader(data["text"], 32, 4, device="cuda").stats()


CUFILE_RUN = """
import pickle, sys, tokenmill
loader = tokenmill.Loader(sys.argv[1], 300, 2, io="cufile", device="cuda")
labels = [batch["labels"].tolist() for batch in loader]
sys.stdout.buffer.write(pickle.dumps((labels, loader.stats()["read_mode"])))
"""


def test_cufile_gives_the_cpus_batches_and_says_how_it_ran(data, tmp_path, monkeypatch):
    """A process loads cuFile once, so the stand-in gets one of its own."""
    mock = {"TOKENMILL_CUFILE": str(build_mock(tmp_path)), "MOCK_CUFILE": "posix"}
    command = [sys.executable, "-c", CUFILE_RUN, data["sft"]]
    done = subprocess.run(command, env=os.environ | mock, capture_output=True, check=True)
    expected = [batch["labels"].tolist() for batch in Loader(data["sft"], 300, 2)]
    assert pickle.loads(done.stdout) == (expected, "compatibility")
    assert done.stderr.count(b"UserWarning") == 1
    monkeypatch.delenv("TOKENMILL_CUFILE", raising=False)
    with pytest.raises(Error, match="cuFile needs a real GPU"):
        Loader(data["sft"], 300, 2, io="cufile", device="cuda")


CHECK_RUN = """
import pathlib, sys
from gpu_check import bench, loader
work, source = map(pathlib.Path, sys.argv[1:])
print(loader._refusal(bench.Bench("cuda", work, work, work, 0), source, "cufile"))
"""


def test_the_gpu_check_goes_on_without_cufile_where_that_refuses_the_files(data, tmp_path):
    mock = {"TOKENMILL_CUFILE": str(build_mock(tmp_path)), "MOCK_CUFILE": "refuse"}
    command = [sys.executable, "-c", CHECK_RUN, tmp_path, data["text"]]
    tools = Path(__file__).parents[1] / "tools"
    assert b"cuFile refuses it" in subprocess.check_output(
        command, env=os.environ | mock, cwd=tools
    )


def doubled(sample):
    return {"twice": 2 * sample["input_ids"]}


def test_transforms_and_workers_make_their_batches_on_the_cpu(data, monkeypatch):
    # An earlier test's torch.cuda.is_available() counts as having started CUDA.
    monkeypatch.setattr(torch.cuda, "_is_in_bad_fork", lambda: False)
    assert_as_on_the_cpu(data["text"], 32, 4, ios=["auto"], transform=doubled)
    loader = Loader(data["text"], 32, 4, device="cuda")
    workers = DataLoader(loader, batch_size=None, num_workers=2, multiprocessing_context="fork")
    assert listed(workers) == listed(Loader(data["text"], 32, 4))
    resident = Loader(data["text"], 32, 4, device="cuda", io="resident")
    with pytest.raises(UsageError, match="num_workers=0"):
        list(DataLoader(resident, batch_size=None, num_workers=1, multiprocessing_context="fork"))


@pytest.mark.parametrize("transform", [None, doubled])
def test_workers_forked_once_cuda_has_started_are_told_what_to_do(data, monkeypatch, transform):
    parent = os.getpid()
    monkeypatch.setattr(torch.cuda, "_is_in_bad_fork", lambda: os.getpid() != parent)
    loader = Loader(data["text"], 32, 4, device="cuda", transform=transform)
    with pytest.raises(UsageError, match="forked workers can't use the GPU; pass num_workers=0"):
        list(DataLoader(loader, batch_size=None, num_workers=1, multiprocessing_context="fork"))


@pytest.mark.parametrize("io", ROUTES)
def test_a_forked_child_is_told_and_leaves_the_parent_alone(data, io):
    held = {"loader": Loader(data["text"], 32, 4, device="cuda", io=io)}
    held["batch"] = next(iter(held["loader"]))

    def child():
        with pytest.raises(Error, match="forked"):
            next(iter(held["loader"]))
        held.clear()
        gc.collect()

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    assert process.exitcode == 0
    assert listed([held["batch"], *held["loader"]]) == listed(Loader(data["text"], 32, 4))


@pytest.mark.parametrize("task", ["text", "sft", "dpo"])
def test_a_stream_gives_the_cpus_batches(data, task, monkeypatch):
    options = {"fields": FIELDS, "drop_last": False, "shift_labels": task != "sft"}
    options |= {} if task == "text" else {"chat_template": "chatml"}
    source = data[task].with_suffix(".jsonl")
    monkeypatch.delattr(torch, "from_numpy")
    with (
        stream(source, 300, 4, **options) as cpu,
        stream(source, 300, 4, device="cuda", **options) as gpu,
    ):
        assert listed(gpu) == listed(cpu) != []
        assert gpu.state_dict() == cpu.state_dict()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"io": "resident"}, 'io="resident" needs device="cuda"'),
        ({"io": "cufile", "device": "cpu", "return_tensors": "pt"}, 'needs device="cuda"'),
        ({"io": "gpu_queue", "device": "cuda", "share": True}, "none to transform or share"),
        ({"io": "resident", "device": "cuda", "transform": doubled}, "none to transform or share"),
        ({"io": "gds", "device": "cuda"}, '"io_uring", "resident", "cufile", "gpu_queue", not'),
        ({"device": "gpu"}, "PyTorch knows no device 'gpu'"),
        ({"device": True}, "PyTorch knows no device True"),
        ({"device": "cuda:one"}, "a GPU's name"),
        ({"device": "cuda", "return_tensors": "np"}, "device needs"),
    ],
)
def test_wrong_arguments_are_named(data, options, named):
    with pytest.raises(UsageError, match=named):
        Loader(data["text"], 32, 4, **options)


def test_a_missing_gpu_is_an_error_at_once(data, monkeypatch):
    monkeypatch.delenv("TOKENMILL_EMULATE_GPU")
    for io in ROUTES:
        with pytest.raises(Error, match="no GPU cuda:99: PyTorch finds"):
            Loader(data["text"], 32, 4, device="cuda:99", io=io)
    with pytest.raises(Error, match="no GPU cuda:99"):
        Loader(data["text"], 32, 4, device=99)
    with pytest.raises(Error, match="no GPU cuda:99"):
        tokenmill.stream("missing.jsonl", 32, 4, tokenizer="bytes", device="cuda:99")


def test_a_gpu_that_only_pytorch_can_use_gets_copies_and_one_warning(data, monkeypatch):
    monkeypatch.delenv("TOKENMILL_EMULATE_GPU")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 100)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 99)
    moves = []
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: moves.append(device) or tensor)
    loader, cpu = Loader(data["text"], 32, 4, device="cuda"), Loader(data["text"], 32, 4)
    with pytest.warns(UserWarning, match="then copied, which is slower: .*(GPU|CUDA)") as caught:
        assert listed([*loader, *loader]) == listed([*cpu, *cpu])
    assert [warning.filename for warning in caught] == [__file__]
    assert moves == ["cuda"] * (2 * 3 * len(cpu))
    with pytest.raises(Error, match=r"GPU|CUDA"):
        Loader(data["text"], 32, 4, device="cuda", io="resident")


def test_pytorchs_current_device_and_stream_are_the_ones_named(data, monkeypatch):
    """The emulator stands in for the GPU, but the Python side goes the way of a real one."""
    monkeypatch.setattr("tokenmill._loader._gpu._is_emulated", lambda: False)
    current, asked = [2], []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: current[0])
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(
        torch._C, "_cuda_getCurrentRawStream", lambda index: asked.append(index) or 0, False
    )
    loader = Loader(data["text"], 32, 4, device="cuda")
    current[0] = 3
    seen = listed(islice(loader, 2))
    current[0] = 1
    seen += listed(islice(loader, 1))
    assert asked == [3, 3, 1]
    assert seen == listed(islice(Loader(data["text"], 32, 4), 3))


@pytest.mark.parametrize("call", ["use_gpu", "next_on_gpu"])
def test_pytorch_gives_back_its_spare_memory_when_the_gpu_is_full(data, monkeypatch, call):
    real, emptied = getattr(_native.Loader, call), []

    def full_until_emptied(*arguments):
        if not emptied:
            raise Error("CUDA failed to allocate 3072 bytes on NVIDIA H100: out of memory")
        return real(*arguments)

    monkeypatch.setattr(_native.Loader, call, full_until_emptied)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: emptied.append(True))
    assert_as_on_the_cpu(data["text"], 32, 4, ios=["auto"])
    assert len(emptied) == 1


def test_resident_data_is_refused_only_once_pytorch_has_made_room(tmp_path, monkeypatch):
    emptied, tokens = [], 2**31 - 1
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: emptied.append(True))
    sources = [tmp_path / "a.bin", tmp_path / "b.bin"]
    for source in sources:
        source.write_bytes(struct.pack("<3i", 20240520, 1, tokens))
        os.truncate(source, 1024 + 2 * tokens)
    with pytest.raises(Error, match=r"needs at least \d+ MiB"):
        Loader(sources, 32, 4, bos_id=200, device="cuda", io="resident")
    assert len(emptied) == 1
