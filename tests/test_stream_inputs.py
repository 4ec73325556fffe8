"""What a stream makes of its inputs, against `prepare`, the Loader and `tokenizers`."""

import gzip
import io
import json
import threading
import time
import zlib
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from chats import chat, lines_of, random_chats
from file_server import serving
from loader_data import EOS, PACKINGS, ids_of, rows_of
from prepared import jsonl, prepare, random_texts, texts_in, write
from stream_data import one_a_row, stream, texts_of
from tokenizer_families import expected_ids, family

import tokenmill

TEXTS = random_texts(400)
AWKWARD = Path(__file__).parent / "data/inputs"
COUNTS = ("records_read", "documents", "tokens", "dropped", "rejected", "repaired")


def parquet(texts):
    pq.write_table(pa.table({"text": texts}), buffer := io.BytesIO(), row_group_size=30)
    return buffer.getvalue()


CONTENTS = {
    "in.jsonl": jsonl(TEXTS),
    "in.jsonl.gz": gzip.compress(jsonl(TEXTS)),
    "in.jsonl.zst": zstandard.compress(jsonl(TEXTS)),
    "in.json": json.dumps([{"text": text} for text in TEXTS]).encode(),
    "in.parquet": parquet(TEXTS),
}


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.jsonl", jsonl(TEXTS))


def counts_in(facts):
    return {name: facts[name] for name in COUNTS}


@pytest.mark.parametrize("width", [2, 4])
def test_ids_are_those_of_tokenizers(width, source, tmp_path):
    oracle = type(family("gpt2")).from_str(family("gpt2").to_str())
    if width == 4:
        stored = json.loads(oracle.to_str())
        vocabulary = stored["model"]["vocab"]
        vocabulary |= {f"unused{i}": i for i in range(len(vocabulary), 2**16 + 9)}
        vocabulary["1"], vocabulary["unused65540"] = 65540, vocabulary["1"]
        oracle = oracle.from_str(json.dumps(stored))
    oracle.save(str(path := tmp_path / "tokenizer.json"))
    eos = oracle.token_to_id("</s>")
    expected = [token for ids in expected_ids(oracle, TEXTS) for token in [*ids, eos]]
    assert (max(expected) >= 2**16) == (width == 4)
    options = {"shuffle": "none", "drop_last": False, "buffer_tokens": 5000, "threads": 3}
    ids = ids_of(stream(source, tokenizer=path, eos="</s>", **options))
    assert ids == expected + [eos] * (-len(expected) % 128)


@pytest.mark.filterwarnings("ignore:packing=.pad. drops")
@pytest.mark.parametrize("shift_labels", [False, True])
@pytest.mark.parametrize("packing", PACKINGS)
def test_unshuffled_batches_are_the_loaders(packing, shift_labels, source, out, cache):
    prepare(source, out)
    options = {"packing": packing, "shift_labels": shift_labels, "shuffle": "none"}
    options |= {"drop_last": False, "fields": ["input_ids", "labels", "position_ids", "cu_seqlens"]}
    loader = tokenmill.Loader(out, 700, 7, **options)
    for ours, expected in zip(stream(source, 700, 7, **options), loader, strict=True):
        assert ours.pop("max_seqlen") == expected.pop("max_seqlen")
        assert {name: (array.dtype, array.tolist()) for name, array in ours.items()} == {
            name: (array.dtype, array.tolist()) for name, array in expected.items()
        }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("pairs", "packing"), [(False, None), (False, "concat"), (True, None), (True, "best_fit")]
)
def test_conversations_are_masked_and_packed_as_by_the_loader(pairs, packing, tmp_path, out, cache):
    def pair(n):
        sides = {"chosen": "yes, " * n, "rejected": "no" * (n % 7)}
        return {name: chat("ua", f"Q{n}", f"A{answer}") for name, answer in sides.items()}

    rows = map(pair, range(80)) if pairs else ({"messages": m} for m in random_chats(80, 0))
    path = write(tmp_path / "in.jsonl", lines_of(rows))
    report = prepare(path, out, chat_template="alpaca")
    options = {"packing": packing, "shuffle": "none", "drop_last": False}
    loader = tokenmill.Loader(out, 280, 3, **options)
    batches = stream(path, 280, 3, chat_template="alpaca", threads=2, **options)
    assert rows_of(batches) == rows_of(loader) != []
    too_long = batches.stats()["dropped"].get("longer_than_row", 0)
    assert (
        too_long
        == loader.plan().sources[0].too_long
        == report["documents"] - (batches.stats()["documents"])
    )
    assert (too_long == 0) == (packing == "concat")


@pytest.mark.parametrize("name", CONTENTS)
def test_formats_on_disk_and_at_a_url(name, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    options = {"shard_size": "20K", "buffer_tokens": 20_000, "threads": 2}
    expected = texts_of(one_a_row(write(tmp_path / name, CONTENTS[name]), **options))
    assert sorted(expected) == sorted(TEXTS)
    with serving("mill/set") as server:
        server.files[name] = CONTENTS[name]
        with one_a_row(f"{server.url}/{name}", **options) as first:
            texts, state = texts_of(islice(first, 150)), first.state_dict()
        with one_a_row(f"{server.url}/{name}", **options) as second:
            second.load_state_dict(state)
            assert texts + texts_of(second) == expected
    (local := one_a_row(tmp_path / name, **options)).load_state_dict(state)
    assert texts + texts_of(local) == expected


def test_files_are_examined_at_once_and_the_first_failure_is_reported(monkeypatch):
    def meet(_):
        if server.requests[-1][0] != "/0.jsonl":
            all_four.wait(20)

    def keep_back_the_first_bad_file(_):
        if server.requests[-1][0] == "/1.jsonl":
            time.sleep(0.1)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    all_four = threading.Barrier(4)
    with serving("mill/set") as server:
        server.files = {f"{n}.jsonl": jsonl(["text"]) for n in range(5)}
        urls = [f"{server.url}/{name}" for name in server.files]
        server.before = meet
        stream(urls).close()
        assert not all_four.broken

        server.before = keep_back_the_first_bad_file
        server.files |= dict.fromkeys(["1.jsonl", "3.jsonl"], b"no JSON\n")
        with pytest.raises(tokenmill.Error, match=r"/1\.jsonl: it seems meant as JSON"):
            stream(urls)
        del server.files["1.jsonl"], server.files["3.jsonl"]
        with pytest.raises(tokenmill.Error, match=r"/1\.jsonl: .* doesn't exist"):
            stream(urls)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", sorted(path.name for path in AWKWARD.glob("[!.]*")))
def test_awkward_files_fare_as_in_prepare(name, out):
    try:
        report = prepare(AWKWARD / name, out)
    except tokenmill.Error as error:
        with pytest.raises(tokenmill.Error) as caught:
            ids_of(stream(AWKWARD / name))
        assert str(caught.value) == str(error)
    else:
        batches = one_a_row(AWKWARD / name, shuffle="none")
        assert (texts_of(batches), counts_in(batches.stats())) == (texts_in(out), counts_in(report))


def test_stages_and_counts_are_those_of_prepare(source, tmp_path, out):
    def shout(texts):
        return [None if "7" in text[:3] else text.upper() for text in texts]

    recipe = write(tmp_path / "recipe.yaml", b"normalize: space\nshuffle: 1\nmax_chars: 600\n")
    options = {"recipe": recipe, "drop_regex": "^1", "stages": [shout], "val_fraction": 0.2}
    report = prepare(source, out, **options)
    train, val = (
        one_a_row(source, split=split, threads=2, **options) for split in ("train", "val")
    )
    assert sorted(texts_of(train)) == sorted(texts_in(out))
    held_out = [bytes(ids[:-1].tolist()).decode() for ids in tokenmill.Dataset(out, split="val")]
    assert sorted(texts_of(val)) == sorted(held_out)
    assert train.stats()["dropped"] == report["dropped"] | {"other_split": len(held_out)}


def test_a_recipes_shard_size_is_not_the_streams(source, tmp_path):
    recipe = write(tmp_path / "recipe.yaml", b"shard_size: 1G\n")
    assert stream(source, recipe=recipe).state_dict() == stream(source).state_dict()


def test_bad_records_are_counted_once_among_ranks(tmp_path, out):
    lines = jsonl(TEXTS).splitlines(keepends=True)
    lines[5:5] = [b"{broken\xff\n", b'{"text": 7}\n', b'{"text": " "}\n', b'{"text": "a\xffb"}\n']
    path = write(tmp_path / "in.jsonl", b"".join(lines))
    with pytest.warns(UserWarning, match="bad records|repaired"):
        report = prepare(path, out)
    batches = one_a_row(path, buffer_tokens=3000)
    with pytest.warns(UserWarning, match=r"in\.jsonl: line 6: .* left out|repaired") as caught:
        texts = texts_of(islice(batches, 20))
    assert [warning.filename.rpartition("/")[2] for warning in caught] == ["loader_data.py"] * 2
    (resumed := one_a_row(path, buffer_tokens=3000)).load_state_dict(batches.state_dict())
    assert sorted(texts + texts_of(resumed)) == sorted(texts_in(out))
    assert counts_in(resumed.stats()) == counts_in(report)

    for rank, line in [(1, 6), (0, 7)]:
        with pytest.raises(tokenmill.Error, match=rf"in\.jsonl: line {line}: .*--strict"):
            next(iter(stream(path, rank=rank, world_size=2, strict=True)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(jsonl(random_texts(3000)), 1)[:-5000], "bad.jsonl: .*(truncated|ends)"),
        (jsonl(TEXTS[:50]) + b"{\n" * 20, "bad.jsonl: 20 of 70 records are bad"),
        (jsonl(TEXTS).replace(b'"text"', b'"body"'), "bad.jsonl: .*--text-field body"),
    ],
    ids=["cut short", "many bad records", "another field"],
)
def test_a_bad_file_fails_until_it_is_skipped(content, message, source, tmp_path):
    inputs = [source, write(tmp_path / "bad.jsonl", content)]
    batches, texts = one_a_row(inputs, buffer_tokens=9000, shuffle="none"), []
    with pytest.raises(tokenmill.Error, match=message):
        for batch in batches:
            texts += texts_of([batch])
    resumed = one_a_row(inputs, buffer_tokens=9000, shuffle="none", on_bad_file="skip")
    resumed.load_state_dict(batches.state_dict())
    with pytest.warns(UserWarning, match="left out"):
        texts += texts_of(resumed)
    assert texts[: len(TEXTS)] == TEXTS
    assert (resumed.stats()["bad_shards"], resumed.stats()["documents"]) == (1, len(texts))


def test_a_fault_costs_at_most_one_read_of_what_came_before_it(tmp_path):
    texts = random_texts(3000)
    content = gzip.compress(jsonl(texts), 1)[:-5000]
    with pytest.warns(UserWarning, match="left out"):
        path = write(tmp_path / "in.jsonl", content)
        given = texts_of(one_a_row(path, shuffle="none", on_bad_file="skip"))
    assert given == texts[: len(given)] != []
    assert len(jsonl(texts[: len(given) + 1])) + 2**18 >= len(
        zlib.decompressobj(31).decompress(content)
    )


@pytest.mark.filterwarnings("ignore:.*bad records are left out")
@pytest.mark.parametrize("ranks", [1, 2, 64])
def test_max_rejects_is_judged_alike_on_any_number_of_ranks(ranks, tmp_path):
    lines = (jsonl(["text"]) if n % 4 != 1 else b"{\n" for n in range(256))
    path = write(tmp_path / "in.jsonl", b"".join(lines))
    for rank in {0, ranks - 1}:
        options = {"rank": rank, "world_size": ranks, "steps": 1}
        with pytest.raises(tokenmill.Error, match=r"64 of 256 records are bad \(line 2: "):
            texts_of(one_a_row(path, **options))
        assert texts_of(one_a_row(path, max_rejects="25%", **options)) == ["text"]


def test_the_other_split_is_not_tokenized(source, tmp_path):
    """The tokenizer would fail on every text, which has them rejected."""
    model = {"type": "WordLevel", "vocab": {"</s>": 0, "a": 1}, "unk_token": "missing"}
    tokenizer = write(tmp_path / "tokenizer.json", json.dumps({"model": model}).encode())
    options = {"tokenizer": tokenizer, "eos": "</s>", "val_fraction": 1e-9}
    with pytest.raises(tokenmill.Error, match="no record can be used"):
        ids_of(stream(source, **options))
    with pytest.raises(tokenmill.Error, match="400 were dropped"):
        ids_of(stream(source, split="val", **options))


def test_a_file_that_changes_or_gives_nothing_is_an_error(source, tmp_path):
    with pytest.raises(tokenmill.Error, match=r"no document came .* 400 were dropped"):
        next(iter(stream(source, min_chars=10**6, stop="repeat")))
    with pytest.raises(tokenmill.Error, match=r"share of rank 499: .* fewer ranks"):
        next(iter(stream(source, rank=499, world_size=500)))
    with pytest.raises(tokenmill.Error, match=r"share of rank 1: .* may be sorted"):
        next(iter(stream(source, rank=1, world_size=2, min_chars=10**6)))
    with pytest.raises(tokenmill.Error, match=r"share of rank 1: .* text_split"):
        next(iter(stream(write(tmp_path / "in.txt", b"a\nb\n"), rank=1, world_size=2)))
    with pytest.raises(tokenmill.Error, match="has a record"):
        stream(write(tmp_path / "empty.jsonl", b""))
    batches = stream(source)
    write(source, jsonl(TEXTS[:9]))
    with pytest.raises(tokenmill.Error, match=r"in\.jsonl: it changed"):
        ids_of(batches)


def test_relative_paths_outlast_a_change_of_folder(tmp_path, monkeypatch):
    for name in "ab":
        write(tmp_path / f"run[1]/{name}.jsonl", jsonl([name]))
    monkeypatch.chdir(tmp_path / "run[1]")
    batches = stream(["a.jsonl", "b*"], 4, 1, shuffle="none")
    monkeypatch.chdir("/")
    assert ids_of(batches) == [ord("a"), EOS, ord("b"), EOS]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dedup": "exact"}, "dedup needs one pass over all the inputs; use tokenmill.prepare"),
        ({"recipe": "web"}, "dedup=False takes it out of a recipe"),
        ({"shuffle": "global"}, "use tokenmill.prepare"),
        ({"shuffle": True}, 'must be "block" or "none", not True'),
        ({"max_tokens": 5}, "use tokenmill.prepare"),
        ({"format": "parquet"}, "format is for writing a folder"),
        ({"workers": 2}, "takes threads="),
        ({"text_feld": "a"}, "text_field"),
        ({"tokenizer": "none"}, "a stream gives tokens"),
        ({"split": "val"}, "needs a val_fraction"),
        ({"buffer_tokens": 0}, "buffer_tokens must be from 1"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"rank": 0}, "give both"),
        ({"inputs": {"a": 0.5}}, "for weights, use tokenmill.prepare"),
        ({"inputs": [{"text": "a"}]}, "in memory, use tokenmill.prepare"),
    ],
)
def test_what_a_stream_cannot_do_is_refused(options, message, source):
    with pytest.raises(tokenmill.UsageError, match=message):
        stream(**{"inputs": source} | options)
