"""A file's format is judged from its start, which an odd first line must not spoil."""

import pytest
from prepared import jsonl, prepare, rejects_in, texts_in, write


@pytest.mark.parametrize("filler", "[{ ")
def test_long_first_record(filler, tmp_path):
    texts = [filler * 100_000 + "end", "next"]
    prepare(write(tmp_path / "in.jsonl", jsonl(texts)), tmp_path / "out")
    assert texts_in(tmp_path / "out") == texts


@pytest.mark.parametrize("broken", [b'{"text":"a","tags":[', b"tail " * 9000 + b'"}'], ids=len)
def test_broken_first_line(broken, tmp_path):
    path = write(tmp_path / "in.jsonl", broken + b"\n" + jsonl(["one", "two"]))
    with pytest.warns(UserWarning, match="1 bad record"):
        prepare(path, tmp_path / "out")
    assert texts_in(tmp_path / "out") == ["one", "two"]
    assert [reject["line"] for reject in rejects_in(tmp_path / "out")] == [1]
