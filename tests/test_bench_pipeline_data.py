"""The data set of `tokenmill bench pipeline`."""

import gzip
import io
import json
import random
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_server import hub_environment, serving
from pipeline_bench import bench, rows_in
from prepared import cli, jsonl, random_texts, write

MADE = Path("bench-results/sample_text.jsonl")


@pytest.fixture
def make(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *flags: bench(capsys, "pipeline", "--only=data", *flags)


def expected_rows(texts, count, source):
    distinct = [*dict.fromkeys(text for text in texts if text.strip())]
    cycles = ((text, cycle) for cycle in range(count) for text in distinct)
    return [
        {"id": str(number), "text": text, "source": source, "cycle": cycle}
        for number, (text, cycle) in enumerate(islice(cycles, count))
    ]


@pytest.mark.parametrize("seed", range(6))
def test_rows_are_the_first_distinct_texts_and_then_repeats(make, seed):
    rng = random.Random(seed)
    pool = random_texts(rng.choice([1, 30, 200]), seed)
    texts = [pool[0], *rng.choices(pool + [" "] * rng.choice([0, 2000]), k=3000)]
    write(Path("a b.jsonl.gz"), gzip.compress(jsonl(texts), 1))
    count = rng.choice([1, 25, 100])
    status, out, err = make("--source=a b.jsonl.gz", "--rows", count, "--json")
    assert status == 0, err
    expected = expected_rows(texts, count, "a b.jsonl.gz")
    assert rows_in(MADE) == expected
    repeats = expected[-1]["cycle"] > 0
    assert ("so they are repeated" in err) == json.loads(out)["repeated_rows"] == repeats
    assert json.loads(make("--json")[1]) == json.loads(out)


def test_plain_text_gives_a_row_a_line_and_a_field_can_be_named(make):
    write(Path("a.txt"), b"one\n\ntwo\n")
    write(Path("b.jsonl"), b'{"doc": {"body": "three"}}')
    assert make("--source=a.txt", "--rows=2")[0] == 0
    assert rows_in(MADE) == expected_rows(["one", "two"], 2, "a.txt")
    assert make("--source=b.jsonl", "--text-field=doc.body", "--rows=1")[0] == 0
    assert rows_in(MADE) == expected_rows(["three"], 1, "b.jsonl")


def test_a_named_input_is_made_once_and_never_overwritten(make):
    write(Path("a.txt"), b"one\ntwo\n")
    flags = ["--source=a.txt", "--input=data/rows.jsonl"]
    assert make(*flags, "--rows=2")[1] == "data/rows.jsonl has 2 rows\n"
    _, out, err = make(*flags, "--rows=1")
    assert out == "data/rows.jsonl has 2 rows\n"
    assert "exists and is used as it is" in err


def test_the_default_input_is_remade_only_if_it_is_ours_and_from_a_known_source(make):
    write(Path("a.txt"), b"one\ntwo\n")
    write(MADE, jsonl(["mine"]))
    assert "not a data set that tokenmill made" in make("--source=a.txt")[2]
    assert MADE.read_bytes() == jsonl(["mine"])
    MADE.unlink()
    make("--source=a.txt", "--rows=2")
    assert "say from what, with --source" in make("--rows=1")[2]
    assert rows_in(MADE) == expected_rows(["one", "two"], 2, "a.txt")


def test_a_source_that_fails_leaves_no_data_set(make):
    status, _, err = make("--source=absent.txt")
    assert (status, "absent.txt" in err.splitlines()[-1], MADE.exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("name", "repository", "folder"),
    [
        ("wikitext", "Salesforce/wikitext", "wikitext-103-raw-v1"),
        ("openwebtext", "Skylion007/openwebtext", "plain_text"),
    ],
)
def test_the_hub(name, repository, folder, tmp_path):
    def parquet(texts):
        pq.write_table(pa.table({"text": texts}), buffer := io.BytesIO())
        return buffer.getvalue()

    def run(source):
        flags = ["--only=data", "--rows=3", f"--source={source}"]
        environment = hub_environment(hub, tmp_path / "hf")
        return cli("bench", "pipeline", *flags, cwd=tmp_path, env=environment)

    with serving(repository) as hub:
        hub.files = {
            f"{folder}/test-00000-of-00001.parquet": parquet(["held out"]),
            f"{folder}/train-00000-of-00002.parquet": parquet(["", " = A = \n", "", "b"]),
            f"{folder}/train-00001-of-00002.parquet": parquet(["b", "c", "d"]),
        }
        assert run(name).returncode == 0
        assert rows_in(tmp_path / MADE) == expected_rows([" = A = \n", "b", "c"], 3, name)
        if name == "wikitext":
            assert "Without the hub, pass a file of text as --source" in run("openwebtext").stderr
