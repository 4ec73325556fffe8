"""dropped.jsonl and drop-examples.jsonl."""

import json

import pytest
from prepared import (
    cli,
    jsonl,
    log_in,
    manifest_of,
    prepare,
    random_texts,
    snapshot,
    stop_at_the_end,
    texts_in,
    write,
)

import tokenmill

BOUNDS = {"min_chars": 200, "max_chars": 700}


@pytest.fixture
def texts():
    return random_texts(600, seed=3)


@pytest.fixture
def path(tmp_path, texts):
    return write(tmp_path / "in.jsonl", jsonl(texts))


def dropped_by_bounds(texts):
    return [
        {"file": "in.jsonl", "line": line, "reason": f"length:{reason}", "text": text}
        for line, text in enumerate(texts, 1)
        for reason, fails in (("short", len(text) < 200), ("long", len(text) > 700))
        if fails
    ]


@pytest.mark.parametrize("options", [{}, {"shard_size": "20K", "workers": 3}, {"shuffle": 1}])
def test_every_dropped_document_is_kept_with_its_place(path, texts, tmp_path, options):
    out = tmp_path / "out"
    report = prepare(path, out, keep_dropped=True, **BOUNDS, **options)
    expected = dropped_by_bounds(texts)
    assert log_in(out, "dropped") == expected
    assert sum(report["dropped"].values()) == len(expected) > 100

    examples = log_in(out, "drop-examples")
    for reason in report["dropped"]:
        first = [entry for entry in expected if entry["reason"] == reason][:5]
        shown = [entry for entry in examples if entry["reason"] == reason]
        assert [entry["line"] for entry in shown] == [entry["line"] for entry in first]
        for example, whole in zip(shown, first, strict=True):
            assert example["text"] == whole["text"].encode()[:600].decode(errors="ignore")
            assert example.get("truncated", False) == (example["text"] != whole["text"])


def test_a_plain_run_writes_no_logs(tmp_path):
    prepare(write(tmp_path / "in.jsonl", jsonl(["a", " "])), tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob("*.jsonl")] == ["rejects.jsonl"]
    assert "logs" not in manifest_of(tmp_path / "out")


def test_a_resumed_run_has_the_same_logs(path, tmp_path):
    options = BOUNDS | {"keep_dropped": True, "shard_size": "8K"}
    prepare(path, tmp_path / "whole", **options)
    out = tmp_path / "out"
    stop_at_the_end(path, out, **options)
    drafts = sorted((out / ".unfinished").glob("*.dropped"))
    drafts[len(drafts) // 2].unlink()
    with pytest.warns(UserWarning, match="resuming"):
        prepare(path, out, **options)
    assert snapshot(out) == snapshot(tmp_path / "whole")


def test_addresses_are_masked_in_what_was_dropped(tmp_path):
    across_the_cut = "x " * 295 + "someone@their-own-domain.de " + "y " * 600
    rows = [{"text": text, "id": i} for i, text in enumerate(["kept", across_the_cut])]
    out = tmp_path / "out"
    prepare(rows, out, max_chars=10, pii=True, keep_dropped=True, id_field="id")
    for name in ("dropped", "drop-examples"):
        (entry,) = log_in(out, name)
        assert entry["id"] == "1"
        assert entry["text"].startswith("x x x")
        assert "someone" not in entry["text"]


def test_an_example_that_shrinks_when_masked_ends_in_no_piece_of_an_address(tmp_path):
    address = "someone.with.a.long.name@mail.their-own-department.university.de "
    prepare([{"text": text} for text in ("kept", address * 20)], tmp_path, max_chars=10, pii=True)
    (entry,) = log_in(tmp_path, "drop-examples")
    assert entry["text"] == "email@example.com " * 20
    assert "truncated" not in entry


def test_a_dropped_document_of_many_megabytes(tmp_path):
    texts = ["too long to keep", "kept", "x" * 9_000_000, "also too long"]
    prepare([{"text": text} for text in texts], tmp_path, max_chars=10, keep_dropped=True)
    sizes = [(entry["line"], len(entry["text"])) for entry in log_in(tmp_path, "dropped")]
    assert sizes == [(1, 16), (3, 9_000_000), (4, 13)]


def test_logs_are_verified_converted_replaced_and_never_read_as_data(path, tmp_path):
    out = tmp_path / "out"
    prepare(path, out, tokenizer="none", keep_dropped=True, drop_regex=["^1"], **BOUNDS)
    assert cli("report", out).returncode == 0
    assert cli("convert", out, "-o", tmp_path / "other", "--format", "parquet").returncode == 0
    assert log_in(tmp_path / "other", "dropped") == log_in(out, "dropped")
    assert manifest_of(tmp_path / "other")["recipe"]["drop_regex"] == ["^1"]
    prepare(out, tmp_path / "again")
    assert len(texts_in(tmp_path / "again")) == manifest_of(out)["documents"]

    (out / "dropped.jsonl").write_text("{}\n")
    damaged = json.loads(cli("verify", out, "--json").stdout)["damaged"]
    assert [damage["name"] for damage in damaged] == ["dropped.jsonl"]
    (out / "dropped.jsonl").unlink()
    assert cli("verify", out).returncode == 0

    prepare(path, out, overwrite=True)
    prepare(path, tmp_path / "plain")
    assert snapshot(out) == snapshot(tmp_path / "plain")


def test_a_users_files_with_those_names_are_never_removed(path, tmp_path):
    out = tmp_path / "out"
    prepare(path, out)
    page = write(out / "report.html", b"mine")
    log = write(out / "duplicates.jsonl", b"mine")
    with pytest.raises(tokenmill.Error, match=r"duplicates\.jsonl: it is in the way"):
        prepare(path, out, overwrite=True)
    assert log.read_bytes() == b"mine"
    log.unlink()
    prepare(path, out, overwrite=True)
    assert "no earlier report" in cli("report", out).stderr
    assert page.read_bytes() == b"mine"


def test_records_on_one_line_are_told_apart(tmp_path):
    texts = [text * 40 for text in random_texts(50)]
    array = json.dumps([{"text": text} for text in [*texts, texts[30], texts[4]]])
    prepare(write(tmp_path / "in.json", array.encode()), tmp_path / "out", dedup="exact")
    pairs = [
        (entry["line"], entry["kept_line"]) for entry in log_in(tmp_path / "out", "duplicates")
    ]
    assert pairs == [(51, 31), (52, 5)]
