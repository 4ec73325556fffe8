"""--dedup with -o s3://, against moto."""

import pytest
from dedup_oracle import repetitive_texts
from prepared import jsonl, prepare, snapshot, write

from tokenmill import _prepare

OPTIONS = {"dedup": "exact,minhash,paragraphs", "shard_size": "50K", "set": "minhash.words=1"}


def test_a_resumed_run_writes_what_a_local_one_does(s3, bucket, tmp_path):
    path, url = write(tmp_path / "in", jsonl(repetitive_texts(300))), f"s3://{bucket}/out"
    local = prepare(path, tmp_path / "local", **OPTIONS)
    assert len(local["dropped"]) == 3

    def stop(*now):
        if now[-1] == "clustering":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _prepare.run([path], url, "bytes", OPTIONS, on_progress=stop, on_warning=print)
    with pytest.warns(UserWarning, match="resuming"):
        assert prepare(path, url, memory="64K", **OPTIONS)["decompressed_bytes"] == 0
    keys = [item["Key"] for item in s3.list_objects_v2(Bucket=bucket)["Contents"]]
    keys.remove("out/report.json")
    stored = {key[4:]: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}
    assert stored == snapshot(tmp_path / "local")
