"""Whole files that are not in the output: bad ones that are skipped, and those that aren't data."""

import gzip
import json
import resource

import pytest
import zstandard
from prepared import (
    cli,
    jsonl,
    manifest_of,
    origins_in,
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

GOOD, LOST = random_texts(600), random_texts(1500, seed=1)
PACKED = gzip.compress(jsonl(LOST), 1)
BAD_FILES = {
    "cut_late": (PACKED[:-1000], "truncated"),
    "cut_early": (PACKED[:200], "truncated"),
    "wrong_crc": (PACKED[:-8] + bytes(4) + PACKED[-4:], "corrupt"),
    "many_rejects": (jsonl(LOST) + b"{bad\n" * 100, "100 of 1600 records are bad"),
    "hopeless": (gzip.compress(b'{"body": "a"}\n' * 50_000 + jsonl(LOST)), "first 10000"),
}


def around(bad, folder):
    write(folder / "a.jsonl", jsonl(GOOD[:500]))
    write(folder / "b.jsonl", jsonl(GOOD[500:550]) + b"{bad\n")
    write(folder / "c.jsonl", bad)
    write(folder / "d.jsonl", jsonl(GOOD[550:]))
    return folder


@pytest.mark.parametrize("shard_size", ["200K", "1G"])
@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_skipped_whole(kind, shard_size, tmp_path):
    content, why = BAD_FILES[kind]
    corpus, out = around(content, tmp_path / "corpus"), tmp_path / "out"
    with pytest.raises(tokenmill.Error, match=rf"c\.jsonl: .*{why}.*--on-bad-file skip"):
        prepare(corpus, out, shard_size=shard_size)
    with pytest.warns(UserWarning, match=r"1 bad file left out.*c\.jsonl"):
        report = prepare(corpus, out, shard_size=shard_size, on_bad_file="skip", workers=3)
    if shard_size == "200K" and kind != "cut_early":
        assert report["kept_shards"] >= 2

    assert texts_in(out) == GOOD
    assert {origin.file for origin in origins_in(out)} == {"a.jsonl", "b.jsonl", "d.jsonl"}
    assert [reject["file"] for reject in rejects_in(out)] == ["b.jsonl"]
    assert report["records_read"] == len(GOOD) + 1
    (skipped,) = manifest_of(out)["skipped_files"]
    assert (skipped["name"], report["skipped_files"]) == ("c.jsonl", [skipped])
    assert why in skipped["reason"]
    assert str(tmp_path) not in skipped["reason"]

    fresh = tmp_path / "fresh"
    prepare(corpus, fresh, shard_size=shard_size, on_bad_file="skip", runner="single")
    assert snapshot(out) == snapshot(fresh)


@pytest.mark.parametrize("kind", ["many_rejects", "hopeless"])
def test_a_skipped_file_comes_back_under_a_wider_limit(kind, tmp_path):
    corpus, out = around(BAD_FILES[kind][0], tmp_path / "corpus"), tmp_path / "out"
    options = {"shard_size": "200K", "on_bad_file": "skip"}
    stop_at_the_end(corpus, out, **options)
    assert prepare(corpus, out, max_rejects="100%", **options)["skipped_files"] == []
    prepare(corpus, tmp_path / "fresh", shard_size="200K", max_rejects="100%")
    assert snapshot(out) == snapshot(tmp_path / "fresh")


def test_a_finished_run_with_a_skipped_file(tmp_path):
    corpus, out = around(BAD_FILES["many_rejects"][0], tmp_path / "corpus"), tmp_path / "out"
    command = ["prepare", corpus, "-o", out, "--tokenizer", "bytes"]
    first, again = (cli(*command, "--on-bad-file", "skip").stdout for _ in range(2))
    assert again.startswith("Nothing to do")
    for shown in (first, again, cli("inspect", out).stdout):
        assert "skipped    c.jsonl: 100 of 1600" in shown
    assert '--on-bad-file was "skip"' in cli(*command).stderr
    assert "--max-rejects was" in cli(*command, "--on-bad-file=skip", "--max-rejects=9%").stderr


def test_strict_makes_a_file_with_one_bad_record_bad(tmp_path):
    corpus = around(jsonl(["c"]), tmp_path / "corpus")
    report = prepare(corpus, tmp_path / "out", strict=True, on_bad_file="skip")
    assert [file["name"] for file in report["skipped_files"]] == ["b.jsonl"]
    assert texts_in(tmp_path / "out") == [*GOOD[:500], "c", *GOOD[550:]]


def test_skipping_neither_hides_a_missing_file_nor_gives_an_empty_folder(tmp_path):
    path, out = write(tmp_path / "in.gz", PACKED[:-1000]), tmp_path / "out"
    with pytest.raises(tokenmill.Error, match=r"no document is left.*in\.gz.*truncated"):
        prepare(path, out, on_bad_file="skip", shard_size="200K")
    with pytest.raises(tokenmill.Error, match="absent"):
        prepare([path, tmp_path / "absent"], out, on_bad_file="skip")
    assert not out.exists()


def test_a_sound_file_is_not_skipped_for_want_of_memory(tmp_path):
    wide = zstandard.ZstdCompressionParameters(window_log=31)
    stream = zstandard.ZstdCompressor(compression_params=wide).compressobj()
    corpus = around(stream.compress(jsonl(LOST)) + stream.flush(), tmp_path / "corpus")
    flags = ["--tokenizer", "bytes", "--on-bad-file", "skip", "--runner", "single"]

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    result = cli("prepare", corpus, "-o", tmp_path / "out", *flags, preexec_fn=limit)
    assert result.returncode == 1
    assert "out of memory" in result.stderr


def test_files_that_are_not_data_are_named(tmp_path):
    corpus, out = tmp_path / "corpus", tmp_path / "out"
    others = [".gitattributes", "README.md", "SHA256SUMS", "a.jsonl.md5", "dataset_dict.json"]
    others += ["train/dataset_info.json", "train/state.json"]
    data = ["a.jsonl", "checksums.jsonl", "state.json", "train/b.jsonl"]
    for name in others + data:
        write(corpus / name, jsonl([name]))
    shown = cli("prepare", corpus, "-o", out, "--tokenizer", "bytes").stdout
    assert texts_in(out) == data
    paths = [str(corpus / name) for name in others]
    assert json.loads((out / "report.json").read_bytes())["passed_over"] == paths
    assert shown.partition("not data")[2].split() == paths
