"""What --dedup drops and cuts, alone and with other options."""

import gzip
import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dedup_oracle import fates_of, kept_texts, lines_of, repetitive_texts, settings, word
from prepared import cli, jsonl, log_in, manifest_of, origins_in, prepare, snapshot, texts_in, write

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ALL = "exact,minhash,paragraphs"
KINDS = ["exact", "minhash", "paragraphs", "exact,minhash", "exact,paragraphs"]
KINDS += ["minhash,paragraphs", ALL]
TEXTS = repetitive_texts(2400)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The folder, and where each of TEXTS is in it. Its lines are not all documents."""
    folder, places = tmp_path_factory.mktemp("corpus"), []

    def lines(name, texts):
        data = []
        for i, text in enumerate(texts):
            data += [b"\n", b"{bad\n", jsonl([" "])] if i % 200 == 7 else []
            data.append(jsonl([text]))
            places.append((name, len(data)))
        return b"".join(data)

    write(folder / "a.jsonl", lines("a.jsonl", TEXTS[:700]))
    write(folder / "b.jsonl.gz", gzip.compress(lines("b.jsonl.gz", TEXTS[700:2200])))
    write(folder / "c.json", json.dumps([{"text": text} for text in TEXTS[2200:2250]]).encode())
    places += [("c.json", i + 1) for i in range(50)]
    write(folder / "d0.jsonl", b"")
    for i, at in enumerate(range(2250, 2400, 50), 1):
        write(folder / f"d{i}.jsonl", lines(f"d{i}.jsonl", TEXTS[at : at + 50]).rstrip())
    return folder, places


def duplicates_in(out):
    keys = ["file", "line", "reason", "kept_file", "kept_line"]
    return [tuple(entry[key] for key in keys) for entry in log_in(out, "duplicates")]


def assert_accounted_for(report):
    lost = sum(report["dropped"].values()) + report["rejected"]
    assert report["records_read"] == report["documents"] + lost


@pytest.mark.parametrize("shard_size", ["1G", "100K"])
@pytest.mark.parametrize("kinds", KINDS)
def test_against_the_oracle(kinds, shard_size, corpus, tmp_path):
    folder, places = corpus
    report = prepare(folder, tmp_path, shard_size=shard_size, **settings(kinds))
    fates = fates_of(TEXTS, kinds)
    assert texts_in(tmp_path) == kept_texts(TEXTS, kinds)
    assert duplicates_in(tmp_path) == [
        (*place, fate.reason, *places[fate.original])
        for place, fate in zip(places, fates, strict=True)
        if fate.reason
    ]
    assert [(origin.file, origin.line) for origin in origins_in(tmp_path)] == [
        place for place, fate in zip(places, fates, strict=True) if not fate.reason
    ]
    reasons = Counter(fate.reason for fate in fates if fate.reason)
    assert set(reasons) == {f"dedup:{kind}" for kind in kinds.split(",")}
    assert report["dropped"] == {**reasons, "empty": report["rejected"]}
    cuts = sum(fate.cuts for fate in fates) if "paragraphs" in kinds else None
    assert report.get("paragraphs_cut") == manifest_of(tmp_path).get("paragraphs_cut") == cuts
    assert_accounted_for(report)
    assert list(report["phase_seconds"]) == ["sign", "resolve", "write"]


@pytest.mark.parametrize("kinds", ["exact", "paragraphs", ALL])
def test_the_same_bytes_with_any_workers_and_memory(kinds, tmp_path):
    path = write(tmp_path / "in", jsonl(repetitive_texts(4000 if kinds == ALL else 12_000)))
    assert prepare(path, tmp_path / "roomy", **settings(kinds))["spilled_bytes"] == 0
    for i, way in enumerate([{"runner": "single"}, {"workers": 2}, {"workers": 5}]):
        out, tmp = tmp_path / f"out{i}", tmp_path / "tmp"
        report = prepare(path, out, memory="64K", tmp_dir=tmp, **way, **settings(kinds))
        assert report["spilled_bytes"] > 0
        assert snapshot(out) == snapshot(tmp_path / "roomy")
        assert list(tmp.iterdir()) == []


@pytest.mark.parametrize("memory", ["1G", "64K"])
def test_a_long_chain_in_no_order_is_one_cluster(memory, tmp_path):
    texts = [f"{word(i)} {word(i + 1)}" for i in range(3000)]
    random.Random(0).shuffle(texts)
    path = write(tmp_path / "in", jsonl(texts))
    prepare(path, tmp_path / "out", memory=memory, **settings("minhash"))
    assert texts_in(tmp_path / "out") == texts[:1]
    assert {entry[3:] for entry in duplicates_in(tmp_path / "out")} == {("in", 1)}


def test_a_large_cluster_of_equal_documents(tmp_path):
    """Comparing them in pairs would take hours."""
    path = write(tmp_path / "in", jsonl(["one two three four five six"]) * 200_000)
    report = prepare(path, tmp_path / "out", dedup=ALL, memory="16M")
    assert (report["documents"], report["dropped"]) == (1, {"dedup:exact": 199_999})


def test_a_paragraph_outlives_a_dropped_document(tmp_path):
    rng = random.Random(0)
    body, note = (" ".join(word(rng.randrange(999)) for _ in range(k)) for k in (2000, 30))
    texts = [body, f"{body}\n{note}", f"News\n{note}\n\nEnd", f"More\n{note}\n\nEnd", note]
    report = prepare(write(tmp_path / "in", jsonl(texts)), tmp_path / "out", dedup=ALL)
    assert report["dropped"]["dedup:minhash"] >= 1
    assert texts_in(tmp_path / "out")[:2] == [body, texts[2]]
    assert "".join(texts_in(tmp_path / "out")).count(note) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"shuffle": 3, "val_fraction": 0.2, "domain_field": "meta.set", "id_field": "id"},
        {"tokenizer": "none"},
        {"tokenizer": "none", "format": "parquet", "shuffle": 1},
        {"format": "arrow", "keep_fields": "meta.set,text"},
        {"format": "jsonl", "keep_fields": "id", "max_tokens": 30_000},
        {"max_rows": 333, "keep_dropped": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", ["jsonl", "parquet", "dicts", "table"])
def test_with_no_duplicates_the_shards_are_those_of_a_plain_run(kind, options, tmp_path):
    texts = list(dict.fromkeys(TEXTS[:900]))
    texts[5], texts[9] = " " * 3000, None
    rows = [{"id": i, "text": t, "meta": {"set": "abc"[i % 3]}} for i, t in enumerate(texts)]
    write(tmp_path / "in.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet", row_group_size=100)
    given = {"dicts": lambda: iter(rows), "table": lambda: pa.Table.from_pylist(rows)}
    made = []
    for name, step in [("plain", {"normalize": "nfc"}), ("deduplicated", {"dedup": "exact"})]:
        source = given[kind]() if kind in given else tmp_path / f"in.{kind}"
        prepare(source, tmp_path / name, shard_size="60K", **step, **options)
        made.append(snapshot(tmp_path / name))
        del made[-1]["manifest.json"]
    assert made[1].pop("duplicates.jsonl") == b""
    assert made[0] == made[1]


@pytest.mark.parametrize("options", [{}, {"keep_fields": "id"}, {"shuffle": 1}], ids=str)
def test_text_output_has_the_cuts(options, tmp_path):
    pq.write_table(pa.table({"text": TEXTS, "id": range(len(TEXTS))}), tmp_path / "in.parquet")
    prepare(tmp_path / "in.parquet", tmp_path / "out", tokenizer="none", **options, **settings(ALL))
    rows = [row for path in tmp_path.glob("out/train/*.jsonl") for row in lines_of(path)]
    assert sorted((row["id"], row["text"]) for row in rows) == [
        (i, fate.text) for i, fate in enumerate(fates_of(TEXTS, ALL)) if not fate.reason
    ]


def test_dropped_documents_keep_their_whole_text_and_id(tmp_path):
    long, short = "水車 " * 2000, "é" * 900
    rows = [{"id": f"n{i}", "text": text} for i, text in enumerate([long, short, long])]
    options = {"dedup": "exact", "min_chars": 1000, "id_field": "id"}
    prepare(rows, tmp_path / "all", keep_dropped=True, **options)
    dropped = lines_of(tmp_path / "all" / "dropped.jsonl")
    assert [(entry["id"], entry["text"]) for entry in dropped] == [("n1", short), ("n2", long)]
    prepare(rows, tmp_path / "few", **options)
    examples = [tmp_path / name / "drop-examples.jsonl" for name in ("all", "few")]
    assert lines_of(examples[0]) == lines_of(examples[1])


@pytest.mark.parametrize("pii", [False, True])
def test_examples_of_filtered_documents_are_those_of_a_plain_run(pii, tmp_path):
    """Masking shortens the first so much that its example reaches far into it."""
    addresses = f"{'a' * 60}@mill.org " * 40
    texts = [addresses, "x" * 600, "x" * 601, "x" * 600 + "🌾🌾", "x" * 599 + "🌾", "kept"]
    path = write(tmp_path / "in", jsonl(texts))
    prepare(path, tmp_path / "plain", max_chars=9, pii=pii)
    prepare(path, tmp_path / "out", max_chars=9, pii=pii, dedup="exact")
    examples = log_in(tmp_path / "out", "drop-examples")
    assert examples == log_in(tmp_path / "plain", "drop-examples")
    assert ("aaa" in examples[0]["text"]) != pii


def test_a_filtered_document_is_nobodys_original(tmp_path):
    paragraph = "a paragraph " * 10
    texts = [f"{paragraph}\n{'x' * 500}", paragraph]
    prepare(write(tmp_path / "in", jsonl(texts)), tmp_path / "out", dedup=ALL, max_chars=500)
    assert texts_in(tmp_path / "out") == texts[1:]


@pytest.mark.parametrize("rows", [1, 450, 1000])
def test_max_rows_signs_only_those_rows(rows, tmp_path):
    path = write(tmp_path / "in", jsonl(TEXTS) * 20)
    report = prepare(path, tmp_path / "out", max_rows=rows, shard_size="100K", **settings(ALL))
    assert texts_in(tmp_path / "out") == kept_texts(TEXTS[:rows], ALL)
    assert report["records_read"] == rows
    assert report["decompressed_bytes"] < path.stat().st_size / 10


def test_max_tokens_counts_what_is_left(corpus, tmp_path):
    report = prepare(corpus[0], tmp_path, max_tokens=100_000, shard_size="100K", **settings(ALL))
    assert texts_in(tmp_path) == kept_texts(TEXTS, ALL)[: report["documents"]]
    assert 96_000 < report["tokens"] <= 100_000
    fates = fates_of(TEXTS, ALL)[: report["records_read"] - 2 * report["rejected"]]
    assert report["paragraphs_cut"] == sum(fate.cuts for fate in fates)
    assert_accounted_for(report)


def test_a_users_stage_runs_once_and_its_texts_are_compared(tmp_path):
    seen = []

    def first_word(texts):
        seen.extend(texts)
        return [text.split()[0] for text in texts]

    path = write(tmp_path / "in", jsonl(TEXTS))
    prepare(path, tmp_path / "out", dedup="exact", stages=[first_word], tokenizer="none")
    assert sorted(seen) == sorted(TEXTS)
    rows = lines_of(tmp_path / "out" / "train" / "000000-000000.jsonl")
    assert [row["text"] for row in rows] == list(dict.fromkeys(text.split()[0] for text in TEXTS))


def test_standard_input(tmp_path):
    flags = ["--tokenizer", "bytes", "--dedup", "exact", "--shard-size", "50K"]
    result = cli("prepare", "-", "-o", tmp_path, *flags, input=jsonl(TEXTS).decode())
    assert "dedup:exact" in result.stdout
    assert texts_in(tmp_path) == kept_texts(TEXTS, "exact")


@pytest.mark.parametrize("fault", ["truncated", "rejects"])
def test_a_bad_file_fails_early_and_has_no_say_once_skipped(fault, tmp_path):
    data = jsonl(TEXTS[::-1])
    bad = gzip.compress(data)[:-50] if fault == "truncated" else data + b"{bad\n" * 100
    write(tmp_path / "in" / "a", jsonl(TEXTS[:300]))
    write(tmp_path / "in" / "b", bad)
    write(tmp_path / "in" / "c", jsonl(TEXTS[300:600]))
    options, out = {"shard_size": "200K", **settings(ALL)}, tmp_path / "out"
    with pytest.raises(tokenmill.Error, match="/b: "):
        prepare(tmp_path / "in", out, **options)
    assert not (out / "train").exists()
    report = prepare(tmp_path / "in", out, on_bad_file="skip", **options)
    assert texts_in(out) == kept_texts(TEXTS[:600], ALL)
    assert report["kept_shards"] > 0
    prepare(tmp_path / "in", tmp_path / "unbroken", on_bad_file="skip", **options)
    assert snapshot(out) == snapshot(tmp_path / "unbroken")


def test_a_run_that_yields_nothing_leaves_nothing(corpus, tmp_path):
    with pytest.raises(tokenmill.Error, match="no document came of it"):
        prepare(corpus[0], tmp_path / "out", dedup=ALL, min_chars=10**6)
    assert not (tmp_path / "out").exists()


def test_a_tmp_dir_that_cannot_be_used_fails_at_once(corpus, tmp_path):
    with pytest.raises(tokenmill.Error, match="--tmp-dir"):
        prepare(corpus[0], tmp_path / "out", dedup="exact", tmp_dir=corpus[0] / "a.jsonl")
    assert not (tmp_path / "out").exists()
