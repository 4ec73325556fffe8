"""prepare --shuffle."""

import datetime
import gzip
import json
import statistics

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prepared import (
    cli,
    jsonl,
    origins_in,
    prepare,
    random_texts,
    snapshot,
    stop_at_the_end,
    texts_in,
    write,
)

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = random_texts(1500)
ROWS = [{"text": text, "id": i, "set": "ab"[i % 2]} for i, text in enumerate(TEXTS)]
OPTIONS = {"shard_size": "200K", "id_field": "id", "shuffle": 0}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    lines = [json.dumps(row).encode() + b"\n" for row in ROWS]
    write(folder / "a.jsonl", b"{bad\n" + b"".join(lines[:1000]))
    write(folder / "b.jsonl.gz", gzip.compress(b"".join(lines[1000:])))
    return folder


def order_of(out):
    return [int(origin.id) for origin in origins_in(out)]


def test_every_document_comes_once_with_its_origin(corpus, tmp_path):
    prepare(corpus, tmp_path / "plain", **OPTIONS | {"shuffle": None})
    prepare(corpus, tmp_path / "out", **OPTIONS)
    order, origins = order_of(tmp_path / "out"), origins_in(tmp_path / "plain")
    assert sorted(order) == list(range(len(TEXTS)))
    assert texts_in(tmp_path / "out") == [TEXTS[i] for i in order]
    assert origins_in(tmp_path / "out") == [origins[i] for i in order]
    assert max(path.stat().st_size for path in tmp_path.glob("out/train/*.bin")) <= 200 << 10
    assert (
        snapshot(tmp_path / "out")["rejects.jsonl"] == snapshot(tmp_path / "plain")["rejects.jsonl"]
    )
    assert not tokenmill.verify(tmp_path / "out")["damaged"]


def test_the_order_shows_nothing_of_the_input_or_of_another_seed(corpus, tmp_path):
    orders = [list(range(len(TEXTS)))]
    for seed in (0, 1, 2**64 - 1):
        prepare(corpus, tmp_path / str(seed), **OPTIONS | {"shuffle": seed})
        order = order_of(tmp_path / str(seed))
        # Four standard errors.
        for other in [*orders, order[1:] + order[:1]]:
            assert abs(statistics.correlation(order, other)) < 4 / len(TEXTS) ** 0.5
        orders.append(order)


def test_memory_and_workers_change_nothing(corpus, tmp_path):
    options = OPTIONS | {"domain_field": "set", "val_fraction": 0.2}
    prepare(corpus, tmp_path / "a", **options)
    prepare(corpus, tmp_path / "b", memory="30K", workers=5, **options)
    prepare(corpus, tmp_path / "c", memory="1", runner="single", **options)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b") == snapshot(tmp_path / "c")
    data = tokenmill.Dataset(tmp_path / "a", "val", "b")
    assert {int(data.origin(i).id) % 2 for i in range(len(data))} == {1}


def test_fields_follow_their_documents(corpus, tmp_path):
    prepare(corpus, tmp_path / "text", tokenizer="none", **OPTIONS)
    shards = sorted(tmp_path.glob("text/train/*.jsonl"))
    rows = [json.loads(line) for shard in shards for line in shard.read_bytes().splitlines()]
    assert rows != sorted(rows, key=lambda row: row["id"])
    assert sorted(rows, key=lambda row: row["id"]) == ROWS

    seen = [datetime.datetime(2020, 1, 1) + datetime.timedelta(microseconds=i) for i in range(1500)]
    table = pa.Table.from_pylist(ROWS).append_column("seen", pa.array(seen))
    table = table.append_column("raw", pa.array([bytes([i % 256]) for i in range(1500)]))
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=400)
    prepare(tmp_path / "in.parquet", tmp_path / "t", tokenizer="none", format="parquet", **OPTIONS)
    shuffled = pa.concat_tables(map(pq.read_table, sorted(tmp_path.glob("t/train/*.parquet"))))
    assert shuffled != table
    assert shuffled.sort_by("id") == table


def test_a_limit_applies_before_the_shuffle(corpus, tmp_path):
    prepare(corpus, tmp_path / "out", max_rows=701, **OPTIONS)
    assert sorted(order_of(tmp_path / "out")) == list(range(700)) != order_of(tmp_path / "out")


def test_a_resume_keeps_both_halves_and_notices_damage(corpus, tmp_path):
    out = tmp_path / "out"
    whole = prepare(corpus, tmp_path / "unbroken", **OPTIONS)
    stop_at_the_end(corpus, out, **OPTIONS)
    max(out.glob("train/*.bin")).unlink()
    report = prepare(corpus, out, **OPTIONS)
    assert (report["kept_shards"], report["decompressed_bytes"]) == (whole["shards"] - 1, 0)
    assert snapshot(out) == snapshot(tmp_path / "unbroken")

    stop_at_the_end(corpus, out, overwrite=True, **OPTIONS)
    min(out.glob("train/*.bin")).unlink()
    spill = min(out.glob(".unfinished/*.spill"))
    with spill.open("r+b") as file:
        file.seek(60)
        file.write(b"\xff\xfe")
    with pytest.raises(tokenmill.Error, match="spill: it was damaged; run the command again"):
        prepare(corpus, out, **OPTIONS)
    prepare(corpus, out, **OPTIONS)
    assert snapshot(out) == snapshot(tmp_path / "unbroken")


def test_it_keeps_within_its_memory(tmp_path):
    path = write(tmp_path / "in.jsonl", jsonl(["a" * 2000] * 30_000))

    def peak(*flags):
        arguments = ["-o", tmp_path / "out", "--overwrite", "--tokenizer=bytes", "--workers=2"]
        report = json.loads(cli("prepare", path, *arguments, "--json", *flags).stdout)
        return report["peak_memory_bytes"] >> 20

    unshuffled = peak()
    assert peak("--shuffle=1", "--memory=16M") < unshuffled + 16
    assert peak("--shuffle=1") > unshuffled + 80
