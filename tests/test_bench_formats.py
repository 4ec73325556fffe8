"""`tokenmill bench formats`."""

import json
import sys

import numpy as np
import pipeline_bench
import pytest
from outside_readers import FORMATS
from prepared import jsonl, prepare, random_texts, write

import tokenmill
from tokenmill._bench import _format_readers, _generated_text, formats
from tokenmill._bench._format_readers import READERS
from tokenmill._bench.result import Result

TEXTS = ["first", "the second", "3"]
TOKENS = sum(map(len, TEXTS)) + len(TEXTS)
OWN_TEXT = ["--input", "$a^$.jsonl", "--tokenizer", "bytes"]


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, where the readers' libraries are imported only once."""
    write(tmp_path / OWN_TEXT[1], jsonl(TEXTS))
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(formats, "TIMING_SECONDS", 0)

    def run(*flags):
        outcome = pipeline_bench.bench(capsys, "formats", "--repeats=1", "--tmp-dir=tmp", *flags)
        assert list((tmp_path / "tmp").iterdir()) == []
        return outcome

    return run


def test_it_gives_a_table_a_result_and_a_plot(bench, tmp_path):
    status, out, err = bench(*OWN_TEXT, "--repeats=2")
    assert status == 0, err
    assert out.startswith(f"{TOKENS} tokens in 3 documents of $a^$.jsonl, tokenized with bytes")
    assert [line.split()[1] for line in out.splitlines()[4:10]] == FORMATS
    result = Result.load(tmp_path / "bench-results/formats.json")
    keys = {"size": False, "write": True, "scan": True, "random": True, "open": False}
    assert {name: (m.higher_is_better, len(m.values)) for name, m in result.metrics.items()} == {
        f"{name}.{key}": (higher, 2) for name in FORMATS for key, higher in keys.items()
    }
    lines = [json.dumps({"input_ids": [*t.encode(), 256]}).replace(" ", "") + "\n" for t in TEXTS]
    sizes = {
        "megatron": 2 * TOKENS + 42 + 20 * len(TEXTS),
        "llmc": 2 * TOKENS + 1024 + 8 * len(TEXTS),
        "jsonl": len("".join(lines)),
    }
    for name, size in sizes.items():
        assert result.metrics[f"{name}.size"].values == [size / TOKENS] * 2
    assert (tmp_path / "bench-results/formats.png").read_bytes().startswith(b"\x89PNG")


def test_it_works_with_no_input_and_no_extras(bench, tmp_path, monkeypatch):
    for package in ("matplotlib", "tfrecord"):
        monkeypatch.setitem(sys.modules, package, None)
    status, out, err = bench("--max-tokens=20K", "--output-dir=a/b")
    assert status == 0, err
    assert "of generated text" in out
    assert "pip install tfrecord" in out
    assert "pip install 'tokenmill[plots]'" in err
    (path,) = (tmp_path / "a/b").iterdir()
    result = Result.load(path)
    assert 10_000 < result.settings["tokens"] <= 20_000
    assert {n for n in result.metrics if "tfrecord" in n} == {"tfrecord.size", "tfrecord.write"}


def test_json_is_all_that_is_printed(bench, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    write(tmp_path / "in.csv", b"body,text\nfour,x\n")
    _, out, _ = bench("--input=in.csv", "--text-field=body", "--tokenizer=bytes", "--json")
    assert json.loads(out) == json.loads((tmp_path / "bench-results/formats.json").read_text())
    assert json.loads(out)["settings"]["tokens"] == 5


@pytest.mark.parametrize(
    "fault",
    [
        {"scan": lambda stem: ((ids ^ 1, sizes) for ids, sizes in READERS["megatron"].scan(stem))},
        {"open": lambda stem: lambda _: READERS["megatron"].open(stem)(0)},
    ],
)
def test_other_tokens_fail_the_run(bench, monkeypatch, fault):
    monkeypatch.setattr(formats, "READERS", {"megatron": READERS["megatron"]._replace(**fault)})
    status, out, err = bench(*OWN_TEXT)
    assert (status, out) == (1, "")
    assert "megatron did not give back the tokens" in err


def test_the_checksum_sees_where_documents_end():
    ids = np.arange(4)
    whole = formats._checksum([(ids, [1, 3])])
    assert whole == formats._checksum([(ids[:1], [1]), (ids[1:], [3])])
    assert whole != formats._checksum([(ids, [2, 2])])


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (OWN_TEXT[:2], 2, "--input needs a tokenizer"),
        ([*OWN_TEXT, "--tokenizer=none"], 2, "--input needs a tokenizer"),
        (OWN_TEXT[2:], 2, "--tokenizer needs --input"),
        (["--repeats=0"], 2, "must be at least 1"),
        ([*OWN_TEXT, "--max-tokens=many"], 2, "--max-tokens"),
        ([*OWN_TEXT, "--input=absent"], 1, "absent"),
        (["--tmp-dir=absent"], 1, "name another with --tmp-dir"),
        (["--output-dir", OWN_TEXT[1]], 1, "name another with --output-dir"),
    ],
)
def test_wrong_usage_names_the_fix(bench, flags, status, message):
    found, _, err = bench(*flags)
    assert found == status
    assert message in err


@pytest.mark.parametrize("name", FORMATS)
def test_readers_give_wide_ids_across_row_groups_and_chunks(tmp_path, monkeypatch, name):
    monkeypatch.setattr(_format_readers, "SCAN_DOCUMENTS", 7)
    monkeypatch.setattr(_format_readers, "JSON_CHUNK_BYTES", 1000)
    # Only these two have row groups, of two million tokens.
    long = ["x" * 1_100_000] * 2 if name in ("parquet", "arrow") else []
    texts = [*random_texts(10), *long, *random_texts(20)]
    prepare(texts, tmp_path / "bytes")
    spec = json.loads((tmp_path / "bytes/tokenizer.json").read_text())
    spec["model"]["vocab"] |= {f"unused{i}": i for i in range(256, 70_000)}
    spec["added_tokens"][0]["id"] = 70_000
    spec["model"]["vocab"][spec["added_tokens"][0]["content"]] = 70_000
    tokenizer = write(tmp_path / "wide.json", json.dumps(spec).encode())
    prepare(texts, tmp_path / "out", tokenizer=tokenizer, format=name)
    expected = [np.append(np.frombuffer(text.encode(), np.uint8), 70_000) for text in texts]
    stem = tmp_path / "out/train/000000-000000"
    tokens, lengths = map(np.concatenate, zip(*READERS[name].scan(stem), strict=True))
    assert tokens.dtype == np.int64
    assert np.array_equal(tokens, np.concatenate(expected))
    assert lengths.tolist() == [*map(len, expected)]
    document = READERS[name].open(stem)
    for number in (0, 10, 11, 12, len(texts) - 1):
        assert np.array_equal(document(number), expected[number])


def test_generated_text_compresses_no_better_than_real_text(tmp_path, shared, real_tokenizer):
    def bytes_a_token(name, text, tokenizer):
        options = {"tokenizer": tokenizer, "format": "parquet", "max_tokens": 100_000}
        tokens = tokenmill.prepare(text, tmp_path / name, **options)["tokens"]
        assert tokens > 90_000
        return next((tmp_path / name).glob("train/*.parquet")).stat().st_size / tokens

    tokenizer = _generated_text.write_tokenizer(tmp_path / "tokenizer")
    generated = bytes_a_token("generated", _generated_text.documents(100_000), tokenizer)
    real = bytes_a_token("real", shared / "data/text/c4.jsonl.zst", real_tokenizer("gpt2"))
    assert real <= generated < 1.25 * real
