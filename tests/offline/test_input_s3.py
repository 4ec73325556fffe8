"""s3:// inputs."""

import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prepared import jsonl, origins_in, prepare, random_texts, texts_in
from stream_data import one_a_row, texts_of

import tokenmill
from tokenmill import _remote
from tokenmill._inputs import remote

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = random_texts(3000)


@pytest.fixture
def put(s3, bucket):
    return lambda key, content: s3.put_object(Bucket=bucket, Key=key, Body=content)


def test_files_folders_and_globs(put, bucket, tmp_path):
    pq.write_table(pa.table({"text": TEXTS}), table := io.BytesIO(), row_group_size=500)
    put("in/", b"")
    put("in/a.jsonl", jsonl(TEXTS))
    put("in/b/c.parquet", table.getvalue())
    put("in/d.jsonl.gz", gzip.compress(jsonl(["last"])))
    put("in/README.md", b"Not data.")
    put("in/.cache/e.jsonl", jsonl(["hidden"]))
    put("input.jsonl", jsonl(["beside"]))
    out = tmp_path / "out"
    report = prepare(f"s3://{bucket}/in", out, shard_size="500K")
    assert texts_in(out) == [*TEXTS, *TEXTS, "last"]
    assert len(report["passed_over"]) == 2
    assert origins_in(out)[len(TEXTS)][:2] == ("b/c.parquet", 1)
    assert prepare(f"s3://{bucket}/in/", out, shard_size="500K")["already_finished"]
    for path, texts in [("**/*.jsonl", [*TEXTS, "beside"]), ("in/d.jsonl.gz", ["last"])]:
        prepare(f"s3://{bucket}/{path}", out, overwrite=True)
        assert texts_in(out) == texts
    for path, message in [("in/*.csv", "no file matches"), ("missing", "doesn't exist")]:
        with pytest.raises(tokenmill.Error, match=message):
            prepare(f"s3://{bucket}/{path}", out)


def test_a_stream_shares_objects_out_among_ranks(put, bucket):
    put("in/a.jsonl", jsonl(TEXTS[:300]))
    put("in/b.jsonl.gz", gzip.compress(jsonl(TEXTS[300:400])))
    options = {"world_size": 3, "steps": 400, "shard_size": "50K", "threads": 2}
    shares = [{*texts_of(one_a_row(f"s3://{bucket}/in", rank=r, **options))} for r in range(3)]
    assert sorted(text for share in shares for text in share) == sorted(TEXTS[:400])


def test_failed_requests_are_repeated_and_a_change_is_noticed(put, bucket, tmp_path, monkeypatch):
    def flaky(file, start, end):
        starts.append(start)
        if len(starts) == rewrite_at:
            put("in", jsonl(TEXTS).replace(b"mill", b"MILL"))
        return request(file, start, end - len(starts) % 2)

    request, starts, rewrite_at = remote._Object.request, [], None
    monkeypatch.setattr(remote._Object, "request", flaky)
    monkeypatch.setattr(_remote, "FIRST_PAUSE_SECONDS", 0.001)
    put("in", jsonl(TEXTS))
    prepare(f"s3://{bucket}/in", tmp_path / "out")
    assert texts_in(tmp_path / "out") == TEXTS
    assert starts[2:] == sorted(starts[2:])
    rewrite_at = len(starts) + 6
    with pytest.raises(tokenmill.Error, match="in: it changed after the run began"):
        prepare(f"s3://{bucket}/in", tmp_path / "out", overwrite=True)
