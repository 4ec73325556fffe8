"""`prepare --device cuda` against the CPU, on the emulator."""

import gzip
import json
import os
import shutil

import pytest
from chats import lines_of, random_chats
from prepared import cli, jsonl, random_texts, snapshot, stop_at_the_end, write
from tokenizer_families import FAMILIES, SENTENCEPIECE_FAMILIES, family, native
from tokenizer_texts import EVERY_CHAR, cases
from tokenizer_texts import random_texts as hard_texts

import tokenmill
from tokenmill import _native

OWN_SPLITS = ["unknown_pattern", "digit_runs", "unsplit"]
ON_DEVICE = [name for name in FAMILIES if name not in [*OWN_SPLITS, *SENTENCEPIECE_FAMILIES]]
TEXTS = random_texts(300)


@pytest.fixture(autouse=True)
def emulator(monkeypatch):
    monkeypatch.setenv("TOKENMILL_EMULATE_GPU", "1")


@pytest.fixture(scope="module")
def tokenizer_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    family("llama3").save(str(path))
    return path


@pytest.fixture
def options(tokenizer_file):
    return {"tokenizer": tokenizer_file, "eos": "</s>"}


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "in.jsonl", jsonl([*TEXTS, " ", *TEXTS[:20], TEXTS[30] + " more"]))


def assert_the_cpus_ids(tokenizer, texts, parse_special_tokens=True, **options):
    """Returns the share of the text that was left to the CPU."""
    found, on_device, on_cpu = _native.gpu_encode(
        tokenizer._native, texts, "cuda", parse_special_tokens, **options
    )
    expected = tokenizer.encode_batch(texts, parse_special_tokens=parse_special_tokens)
    assert found == [ids.tolist() for ids in expected]
    return on_cpu / (on_cpu + on_device)


def assert_the_cpus_folder(inputs, out, **options):
    """Returns the report of the run on the device."""
    assert "device" not in tokenmill.prepare(inputs, out / "cpu", device="cpu", **options)
    report = tokenmill.prepare(inputs, out / "cuda", device="cuda", **options)
    assert snapshot(out / "cuda") == snapshot(out / "cpu")
    return report


@pytest.mark.parametrize("name", ON_DEVICE)
def test_each_family_on_random_text(name):
    tokenizer, texts = native(family(name)), hard_texts(seed=1, count=1500)
    assert assert_the_cpus_ids(tokenizer, texts) < 0.25
    assert_the_cpus_ids(tokenizer, texts[:200], parse_special_tokens=False, round_bytes=2000)


@pytest.mark.parametrize(
    "name", ["gpt2", "llama3_1", "qwen3", "gptoss", "mistral_nemo", "deepseek_v3"]
)
def test_real_tokenizers_on_real_and_hard_text(name, real_tokenizer, real_texts):
    tokenizer = tokenmill.Tokenizer.load(real_tokenizer(name))
    assert assert_the_cpus_ids(tokenizer, real_texts[::7]) < 0.01
    assert_the_cpus_ids(tokenizer, cases() + hard_texts(seed=2, count=500))


def test_every_character_of_the_first_two_planes():
    characters = EVERY_CHAR[: EVERY_CHAR.index("\U00020000")]
    text = "".join(f"a{character}1{character} " for character in characters)
    assert assert_the_cpus_ids(native(family("smollm2")), [text]) == 0


@pytest.mark.parametrize("part", ["a", " ", "7", "漢", "a'", ".\n"])
def test_a_huge_stretch_goes_to_the_cpu_and_is_counted(part):
    texts = ["so " + part * (size // len(part.encode())) + " on" for size in (1_400_000, 50_000)]
    assert assert_the_cpus_ids(native(family("o200k")), texts) > 0.99


@pytest.mark.parametrize(("words", "bands", "rows"), [(5, 14, 8), (2, 3, 7)])
def test_band_keys_of_real_text(real_texts, words, bands, rows):
    texts = [*real_texts[::40], "short", ""]
    found = _native.gpu_band_keys(texts, "cuda", words, bands, rows)
    assert found[-2:] == [[], []]
    expected = memoryview(_native.band_keys_of_texts(texts, words, bands, rows)).cast("Q")
    assert [key for keys in found for key in keys or [0] * bands] == expected.tolist()


@pytest.mark.parametrize(
    "more",
    [
        {"workers": 3, "shard_size": "20K"},
        {"runner": "single", "parse_special_tokens": True, "format": "jsonl"},
        {"dedup": "exact,paragraphs,minhash", "min_chars": 50, "val_fraction": 0.2, "shuffle": 1},
        {"max_tokens": 5000, "stages": [lambda texts: [text.upper() for text in texts]]},
    ],
)
def test_the_folder_is_the_cpus(corpus, out, options, more):
    special = write(corpus.with_name("more.jsonl"), jsonl(["a</s>", "<s>b"]))
    report = assert_the_cpus_folder([special, corpus], out, **options, **more)
    assert report["device"]["tokenized_bytes"] > 10_000
    assert (report["device"]["signed_documents"] > 250) == ("dedup" in more)


def test_a_fault_well_past_a_limit_is_not_met(tmp_path, out, options):
    packed = gzip.compress(jsonl(TEXTS) * (900_000 // len(jsonl(TEXTS))), 1)
    path = write(tmp_path / "in.jsonl.gz", packed[:-100])
    assert assert_the_cpus_folder(path, out, **options, max_rows=20)["records_read"] == 20


def test_the_report_and_the_summary_say_what_ran_where(tmp_path, out, tokenizer_file):
    path = write(tmp_path / "in.jsonl", jsonl(["one two three four five " * 125, "x" * 1000]))
    flags = ["--tokenizer", tokenizer_file, "--eos", "none", "--dedup", "minhash"]
    done = cli("prepare", path, "-o", out, *flags, "--device", "cuda:0")
    assert "tokenized 75.0% of the text, signed 1 document" in done.stdout
    assert json.loads((out / "report.json").read_text())["device"] == {
        "name": _native.gpu_info("cuda").name,
        "tokenized_bytes": 3000,
        "bytes_left_to_cpu": 1000,
        "signed_documents": 1,
    }


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_goes_on_with_the_other_device(corpus, out, options, first, second):
    options |= {"shard_size": "20K"}
    tokenmill.prepare(corpus, out, **options)
    expected = snapshot(out)
    shutil.rmtree(out)
    stop_at_the_end(corpus, out, **options, device=first)
    sorted((out / "train").glob("*.bin"))[2].unlink()
    with pytest.warns(UserWarning, match="resuming an unfinished run"):
        report = tokenmill.prepare(corpus, out, **options, device=second)
    assert 0 < report["kept_shards"] < report["shards"]
    assert snapshot(out) == expected
    assert tokenmill.prepare(corpus, out, **options, device=first)["already_finished"]


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("bytes", "bytes doesn't split text into words"),
        ("none", "there is no tokenizer"),
        ("unknown_pattern", "splits text by a pattern of its own"),
        ("digit_runs", "splits text by a pattern of its own"),
        ("llama2", "is not byte-level BPE"),
    ],
)
def test_a_device_with_nothing_to_do_is_refused(corpus, out, name, why):
    options = {"tokenizer": native(family(name)), "eos": "none"} if name in FAMILIES else {}
    with pytest.raises(tokenmill.UsageError, match=f"nothing to do: .*{why}"):
        tokenmill.prepare(corpus, out, **{"tokenizer": name} | options, device="cuda")
    assert not out.exists()


def test_minhash_alone_runs_there_with_a_warning(corpus, out):
    with pytest.warns(UserWarning, match="computes only MinHash: the tokenizer bytes"):
        report = assert_the_cpus_folder(corpus, out, tokenizer="bytes", dedup="minhash")
    assert report["device"]["tokenized_bytes"] == 0 < report["device"]["signed_documents"]


@pytest.mark.filterwarnings("error")
def test_minhash_with_no_tokenizer_needs_no_warning(corpus, out):
    report = assert_the_cpus_folder(corpus, out, tokenizer="none", dedup="minhash")
    assert report["dropped"]["dedup:minhash"] > 10


def test_conversations_are_tokenized_on_the_cpu(tmp_path, out, options):
    rows = [{"messages": messages} for messages in random_chats(40, seed=0, pieces=TEXTS[1:9])]
    path = write(tmp_path / "chats.jsonl", lines_of(rows * 2))
    options |= {"chat_template": "alpaca"}
    with pytest.raises(tokenmill.UsageError, match="conversations are tokenized on the CPU"):
        tokenmill.prepare(path, out, **options, device="cuda")
    with pytest.warns(UserWarning, match="computes only MinHash: conversations"):
        report = assert_the_cpus_folder(path, out, **options, dedup="minhash")
    assert report["device"]["signed_documents"] > 40


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"device": "cuda", "runner": "processes"}, "not for --runner processes"),
        ({"device": "cuda", "runner": "ray"}, "not for --runner ray"),
        ({"device": "gpu"}, "--device takes cpu, cuda or cuda:N"),
        ({"device": "cuda:x"}, "cuda or cuda:N"),
    ],
)
def test_wrong_usage(corpus, out, options, wrong, message):
    with pytest.raises(tokenmill.UsageError, match=message):
        tokenmill.prepare(corpus, out, **options, **wrong)
    assert not out.exists()


def test_a_missing_gpu_fails_before_the_folder_is_touched(corpus, out, options):
    tokenmill.prepare(corpus, out, **options)
    before = snapshot(out)
    flags = ["--tokenizer", options["tokenizer"], "--eos", "</s>", "--overwrite"]
    real = os.environ | {"TOKENMILL_EMULATE_GPU": "0"}
    done = cli("prepare", corpus, "-o", out, *flags, "--device", "cuda:999", env=real)
    assert done.returncode == 1
    assert "leave the device out" in done.stderr
    assert snapshot(out) == before


def test_a_recipes_device_is_for_prepare_and_not_for_a_stream(corpus, out, options, monkeypatch):
    recipe = write(corpus.with_name("recipe.yaml"), b"device: cuda\n")
    assert "device" in tokenmill.prepare(corpus, out, recipe=recipe, **options)
    monkeypatch.delenv("TOKENMILL_EMULATE_GPU")
    first, second = (
        next(iter(tokenmill.stream(corpus, seq_len=64, batch_size=2, recipe=given, **options)))
        for given in (recipe, None)
    )
    assert first["input_ids"].tolist() == second["input_ids"].tolist()
