"""--domain-field, --val-fraction, --max-rows and --max-tokens."""

import gzip
import json
import pickle
import random
import resource

import pytest
import xxhash
from prepared import (
    cli,
    jsonl,
    manifest_of,
    prepare,
    random_texts,
    rejects_in,
    snapshot,
    stop_at_the_end,
    texts_in,
    write,
)

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DOMAINS = ["Github", "github", "Wikipedia (en)", "Wikipedia en", "../up", "-rf", "水", "x" * 300]
TEXTS = random_texts(600)


def rows_of(domains, texts):
    rows = ({"text": t, "meta": {"set": d}} for d, t in zip(domains, texts, strict=True))
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def is_held_out(text, fraction):
    return xxhash.xxh3_64_intdigest(text.encode()) < fraction * 2**64


def read(out, **selection):
    return [bytes(ids[:-1].astype("uint8")).decode() for ids in tokenmill.Dataset(out, **selection)]


def test_each_document_is_in_its_split_and_domain(tmp_path):
    texts = TEXTS + TEXTS[:200]
    domains = random.Random(1).choices([*DOMAINS, None], k=len(texts))
    path, out = write(tmp_path / "in.jsonl", rows_of(domains, texts)), tmp_path / "out"
    options = {"domain_field": "meta.set", "val_fraction": 0.25, "shard_size": "100K"}
    with pytest.warns(UserWarning, match=f"{domains.count(None)} documents had no field"):
        report = prepare(path, out, workers=3, **options)

    manifest = manifest_of(out)
    assert tokenmill.Dataset(out).domains == sorted([*DOMAINS, ""])
    for domain in [*DOMAINS, None]:
        listed = manifest["domains"][domain or ""]
        for split in ("train", "val"):
            lines = [
                line
                for line, (d, text) in enumerate(zip(domains, texts, strict=True), 1)
                if d == domain and is_held_out(text, 0.25) == (split == "val")
            ]
            data = pickle.loads(pickle.dumps(tokenmill.Dataset(out, split, domain or "")))
            assert [data.origin(i).line for i in range(len(data))] == lines
            assert read(out, split=split, domain=domain or "") == [texts[n - 1] for n in lines]
            assert listed["splits"][split] == {"documents": len(data), "tokens": data.num_tokens}
            assert (out / split / listed["folder"]).resolve().parent == (out / split).resolve()
    assert len({entry["folder"] for entry in manifest["domains"].values()}) == len(DOMAINS) + 1
    assert manifest["domains"]["Github"]["folder"] == "Github"
    assert not set(read(out)) & set(read(out, split="val"))
    assert report["splits"]["val"]["documents"] == len(read(out, split="val")) > 150
    assert not tokenmill.verify(out)["damaged"]

    again = tmp_path / "again"
    stop_at_the_end(path, again, **options)
    next(again.glob("val/Github/*.bin")).unlink()
    assert prepare(path, again, runner="single", **options)["kept_shards"] > 0
    assert snapshot(again) == snapshot(out)

    prepare(path, out, overwrite=True)
    assert sorted(entry.name for entry in out.iterdir() if entry.is_dir()) == ["train"]
    assert not [entry for entry in (out / "train").iterdir() if entry.is_dir()]


def test_what_a_folder_lacks_is_named(tmp_path):
    path = write(tmp_path / "in.jsonl", rows_of(["a", "b"], ["one", "two"]))
    prepare(path, tmp_path / "plain")
    with pytest.warns(UserWarning, match="no document fell in val"):
        prepare(path, tmp_path / "two", domain_field="meta.set", val_fraction=1e-9)
    for folder, selection, message in [
        ("plain", {"split": "val"}, "no val split.*--val-fraction"),
        ("plain", {"split": "test"}, '"train" or "val"'),
        ("plain", {"domain": "a"}, "no domains.*--domain-field"),
        ("two", {"domain": "c"}, 'no domain "c"; choose from "a", "b"'),
    ]:
        with pytest.raises(tokenmill.Error, match=message):
            tokenmill.Dataset(tmp_path / folder, **selection)


def test_many_domains_take_few_file_descriptors(tmp_path):
    def run(count):
        path = write(tmp_path / "in.jsonl", rows_of(map(str, range(count)), ["text"] * count))
        return cli(
            *("prepare", path, "-o", tmp_path / str(count), "--tokenizer=bytes"),
            "--domain-field=meta.set",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300)),
        )

    assert run(200).returncode == 0
    assert read(tmp_path / "200") == ["text"] * 200
    assert "--domain-field meta.set has over 2000 values" in run(2001).stderr


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Several tasks, and each record in input order: its text, or None if it is rejected."""
    folder, rng, records = tmp_path_factory.mktemp("mixed"), random.Random(2), []
    for name, count in {"a.jsonl": 250, "b.json": 60, "c.jsonl.gz": 200, "d.jsonl": 20}.items():
        texts = [rng.choices([text, " ", None], [40, 2, 1])[0] for text in rng.sample(TEXTS, count)]
        texts[0] = None
        data = json.dumps([{"text": text} for text in texts]).encode()
        data = data if name == "b.json" else jsonl(texts)
        write(folder / name, gzip.compress(data) if name.endswith(".gz") else data)
        records += texts
    return folder, records


def check_prefix(out, taken):
    assert texts_in(out) == [text for text in taken if text and text.strip()]
    assert manifest_of(out)["records_read"] == len(taken)
    assert len(rejects_in(out)) == taken.count(None)
    assert not tokenmill.verify(out)["damaged"]


def tokens_of(text):
    return len(text.encode()) + 1 if text and text.strip() else 0


OPTIONS = {"shard_size": "40K", "max_rejects": "50%"}


@pytest.mark.parametrize("rows", [5, 100, 249, 250, 251, 252, 280, 310, 400, 530, 10**6])
def test_max_rows_takes_the_first_records(mixed, tmp_path, rows):
    folder, records = mixed
    prepare(folder, tmp_path / "a", max_rows=rows, workers=4, **OPTIONS)
    check_prefix(tmp_path / "a", records[:rows])
    prepare(folder, tmp_path / "b", max_rows=rows, runner="single", **OPTIONS)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")
    assert prepare(folder, tmp_path / "a", max_rows=rows, **OPTIONS)["already_finished"]


@pytest.mark.parametrize("seed", range(8))
def test_max_tokens_takes_whole_documents_up_to_it(mixed, tmp_path, seed):
    folder, records = mixed
    rng = random.Random(seed)
    limit = sum(map(tokens_of, records[: rng.randrange(5, len(records))])) + seed % 3 - 1
    taken, left = [], limit
    for text in records:
        if left == 0 or tokens_of(text) > left:
            break
        taken.append(text)
        left -= tokens_of(text)
    report = prepare(folder, tmp_path / "out", max_tokens=limit, workers=1 + seed, **OPTIONS)
    assert report["tokens"] == limit - left
    check_prefix(tmp_path / "out", taken)


def test_what_lies_past_the_limit_is_not_judged(tmp_path):
    write(tmp_path / "in" / "a.jsonl", jsonl(TEXTS[:50]) + b"{bad\n" * 50)
    write(tmp_path / "in" / "b.jsonl.gz", gzip.compress(jsonl(TEXTS))[:-100])
    assert prepare(tmp_path / "in", tmp_path / "out", max_rows=50, strict=True)["documents"] == 50


def test_a_skipped_file_takes_nothing_of_the_limit(tmp_path):
    write(tmp_path / "in" / "a.jsonl.gz", gzip.compress(jsonl(TEXTS[:300]))[:-100])
    write(tmp_path / "in" / "b.jsonl", jsonl(TEXTS[::-1]))
    prepare(tmp_path / "in", tmp_path / "out", max_rows=400, on_bad_file="skip", **OPTIONS)
    assert texts_in(tmp_path / "out") == TEXTS[::-1][:400]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_tokens": 2}, "first document has more tokens than --max-tokens"),
        ({"max_rows": 3, "text_field": "body"}, "pass --text-field text"),
        ({"max_rows": 0}, "--max-rows can't be 0"),
        ({"max_rows": 2.5}, "--max-rows takes a whole number"),
        ({"max_tokens": "10 GB"}, "--max-tokens takes a whole number"),
        ({"max_tokens": 5, "tokenizer": "none"}, "--max-tokens needs a tokenizer"),
        ({"val_fraction": 5}, "--val-fraction takes a share"),
        ({"val_fraction": "100%"}, "--val-fraction must be"),
    ],
)
def test_limits_that_leave_nothing_or_make_no_sense(tmp_path, options, message):
    with pytest.raises(tokenmill.Error, match=message):
        prepare(write(tmp_path / "in.jsonl", jsonl(TEXTS[:20])), tmp_path / "out", **options)


@pytest.mark.parametrize(("given", "meant"), [("2.5M", 2_500_000), ("10b", 10**10), (1e12, 10**12)])
def test_counts_take_decimal_units(tmp_path, given, meant):
    prepare(write(tmp_path / "in.jsonl", jsonl(["a"])), tmp_path / "out", max_tokens=given)
    assert manifest_of(tmp_path / "out")["recipe"]["max_tokens"] == meant
