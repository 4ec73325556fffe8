"""The output folder: what is in it, who can read it, and what may replace it."""

import gzip
import json
import os
import pickle

import numpy as np
import pytest
import tokenizers
import xxhash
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
from tokenmill import _native

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = random_texts(3000)
SHARD_BYTES = 1_200_000


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A plain file to be cut, compressed ones to roll over, and small ones to be grouped."""
    folder = tmp_path_factory.mktemp("corpus")
    data = b"\n{broken\n" + jsonl(TEXTS) + b"{broken"
    write(folder / "a.jsonl", data)
    write(folder / "b.jsonl.gz", gzip.compress(data, 1))
    write(folder / "c.jsonl.zst", zstandard.compress(data))
    for i in range(5):
        write(folder / f"d{i}.jsonl", jsonl([TEXTS[i]]))
    return folder


def train(folder, top_id=None):
    """A small byte-level BPE, saved in `folder`. Its end-of-text token has the largest id."""
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(TEXTS[:100], vocab_size=400, show_progress=False)
    stored = json.loads(tokenizer.to_str())
    vocab = stored["model"]["vocab"]
    vocab |= {f"<{i}>": i for i in range(len(vocab), top_id or 0)}
    reference = tokenizers.Tokenizer.from_str(json.dumps(stored))
    reference.add_special_tokens(["<|endoftext|>"])
    reference.save(str(folder / "tokenizer.json"))
    return reference


def test_the_bytes_are_the_same_however_it_runs(corpus, tmp_path):
    train(tmp_path)
    ways = [(["--workers", n], {}) for n in (1, 2, 7)] + [(["--runner", "single"], {})]
    ways += [([], {"TOKENMILL_SIMD": name}) for name in _native.available_kernels()]
    outputs = []
    for number, (flags, variables) in enumerate(ways):
        out = tmp_path / str(number)
        common = ["-o", out, "--tokenizer", tmp_path, "--shard-size", "1M", "--json"]
        result = cli("prepare", corpus, *common, *flags, env=os.environ | variables)
        assert result.returncode == 0, result.stderr
        assert all(json.loads(result.stdout)["simd"] == name for name in variables.values())
        outputs.append(snapshot(out))
    assert [output == outputs[0] for output in outputs] == [True] * len(ways)
    assert str(tmp_path.parent).encode() not in outputs[0]["manifest.json"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("top_id", "dtype"), [(65_535, np.uint16), (65_536, np.int32)])
def test_megatron_reads_the_ids_that_tokenizers_gives(top_id, dtype, tmp_path):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    reference, out = train(tmp_path, top_id), tmp_path / "out"
    expected = [[*encoding.ids, top_id] for encoding in reference.encode_batch(TEXTS[:500])]
    prepare(write(tmp_path / "in", jsonl(TEXTS[:500])), out, tokenizer=tmp_path, shard_size="100K")
    shards = [IndexedDataset(str(out / shard["name"])) for shard in manifest_of(out)["shards"]]
    assert len(shards) > 2
    assert [shard[i].tolist() for shard in shards for i in range(len(shard))] == expected
    for shard in shards:
        assert shard.index.dtype == dtype
        assert shard.document_indices.tolist() == list(range(len(shard) + 1))
    assert [ids.tolist() for ids in tokenmill.Dataset(out)] == expected


def test_every_record_is_traced_to_its_line(corpus, tmp_path):
    prepare(corpus, tmp_path, shard_size=SHARD_BYTES)
    big = ["a.jsonl", "b.jsonl.gz", "c.jsonl.zst"]
    assert texts_in(tmp_path) == TEXTS * 3 + TEXTS[:5]
    assert [origin[:2] for origin in origins_in(tmp_path)] == [
        *((name, i + 3) for name in big for i in range(len(TEXTS))),
        *((f"d{i}.jsonl", 1) for i in range(5)),
    ]
    assert [(reject["file"], reject["line"]) for reject in rejects_in(tmp_path)] == [
        (name, line) for name in big for line in (2, len(TEXTS) + 3)
    ]

    shards = manifest_of(tmp_path)["shards"]
    assert [shard["name"] for shard in shards] == sorted(shard["name"] for shard in shards)
    assert max(shard["tokens"] for shard in shards) * 2 <= SHARD_BYTES
    assert any(shard["line_offset"] for shard in shards)
    assert {
        file["name"]: (file["bytes"], file["xxh3"]) for shard in shards for file in shard["files"]
    } == {
        name: (len(content), xxhash.xxh3_64_hexdigest(content))
        for name, content in snapshot(tmp_path / "train").items()
    }
    assert not (tmp_path / ".unfinished").exists()


@pytest.mark.parametrize(
    ("options", "count"),
    [({}, 1), ({"eos": "none"}, 0), ({"parse_special_tokens": True}, 2)],
)
def test_eos_and_special_tokens(options, count, tmp_path):
    eos = train(tmp_path).token_to_id("<|endoftext|>")
    path = write(tmp_path / "in", jsonl(["a<|endoftext|>b<|endoftext|>"]))
    prepare(path, tmp_path / "out", tokenizer=tmp_path, **options)
    assert tokenmill.Dataset(tmp_path / "out")[0].tolist().count(eos) == count


def test_a_tokenizer_that_is_not_native(tmp_path):
    model = tokenizers.models.WordLevel({"?": 0, "mill": 1, "</s>": 2}, unk_token="?")
    tokenizers.Tokenizer(model).save(str(tmp_path / "tokenizer.json"))
    path = write(tmp_path / "in", jsonl(["mill", "pond"]))
    prepare(path, tmp_path / "out", tokenizer=tmp_path, eos="</s>", workers=2)
    assert [ids.tolist() for ids in tokenmill.Dataset(tmp_path / "out")] == [[1, 2], [0, 2]]


def test_only_our_own_files_are_ever_replaced(tmp_path):
    path, out = write(tmp_path / "in", jsonl(TEXTS[:20])), tmp_path / "out"
    theirs = write(out / "tokenizer.json", b"mine")
    with pytest.raises(tokenmill.Error, match="in the way"):
        prepare(path, out, overwrite=True)
    theirs = theirs.rename(out / "notes.txt")
    with pytest.raises(tokenmill.Error, match=r"notes\.txt.*--overwrite"):
        prepare(path, out)
    assert prepare(path, out, overwrite=True, shard_size="4K")["shards"] > 1
    with pytest.raises(tokenmill.Error, match=r"finished run.*--overwrite"):
        prepare(path, out)
    with pytest.raises(tokenmill.Error, match="would replace this input"):
        prepare([path, out / "rejects.jsonl"], out, overwrite=True)
    prepare(path, out, overwrite=True)
    assert len(list((out / "train").glob("*.bin"))) == 1
    assert theirs.read_bytes() == b"mine"


@pytest.mark.parametrize(
    ("tokenizer", "name"),
    [
        ("plain", "tokenizer_config.json"),
        ("with config", "tokenizer_config.json"),
        ("none", "tokenizer_config.json"),
        ("none", "tokenizer.json"),
    ],
)
def test_a_tokenizer_file_that_the_user_added_or_edited_is_kept(tokenizer, name, tmp_path):
    path, out = write(tmp_path / "in", jsonl(["mill"])), tmp_path / "out"
    if tokenizer != "none":
        model = tokenizers.models.WordLevel({"?": 0, "mill": 1, "</s>": 2}, unk_token="?")
        tokenizers.Tokenizer(model).save(str(tmp_path / "tokenizer.json"))
        if tokenizer == "with config":
            write(tmp_path / "tokenizer_config.json", b'{"eos_token": "</s>"}')
        tokenizer = tmp_path
    options = {"tokenizer": tokenizer} | ({} if tokenizer == "none" else {"eos": "</s>"})
    prepare(path, out, **options)
    prepare(path, out, overwrite=True, **options)
    write(out / name, b'{"chat_template": "mine"}')
    before = snapshot(out)

    assert prepare(path, out, **options)["already_finished"]
    with pytest.raises(tokenmill.Error, match=f"{name}: it is in the way"):
        prepare(path, out, overwrite=True, **options)
    for _ in range(2):  # The copy that convert makes is tokenmill's to replace.
        tokenmill.convert(out, tmp_path / "merged", merge=True, overwrite=True)
    with pytest.raises(tokenmill.Error, match=f"{name}: it is in the way"):
        tokenmill.convert(tmp_path / "merged", out, merge=True, overwrite=True)
    assert snapshot(out) == before


def test_a_config_added_to_an_unfinished_run_is_kept(tmp_path):
    path, out = write(tmp_path / "in", jsonl(TEXTS[:20])), tmp_path / "out"
    stop_at_the_end(path, out)
    theirs = write(out / "tokenizer_config.json", b"{}")
    for overwrite in (False, True):
        with pytest.raises(tokenmill.Error, match="in the way"):
            prepare(path, out, overwrite=overwrite)
    theirs.unlink()
    assert prepare(path, out)["kept_shards"] == 1


@pytest.mark.parametrize(("tokenizer", "default"), [("bytes", "megatron"), ("none", "jsonl")])
def test_naming_the_default_format_makes_no_other_run(tokenizer, default, tmp_path):
    path, out = write(tmp_path / "in", jsonl(["mill"])), tmp_path / "out"
    prepare(path, out, tokenizer=tokenizer)
    assert prepare(path, out, tokenizer=tokenizer, format=default)["already_finished"]
    with pytest.raises(tokenmill.Error, match=f'--format was "{default}" and is now "tfrecord"'):
        prepare(path, out, tokenizer=tokenizer, format="tfrecord")


def test_a_whole_table_in_one_object_gets_advice(tmp_path):
    path = write(tmp_path / "in.json", b'{"text": {"0": "mill", "1": "pond"}}')
    with pytest.raises(tokenmill.Error, match="holds many records, write one a line"):
        prepare(path, tmp_path / "out")


def test_dataset(tmp_path):
    prepare(write(tmp_path / "in", jsonl(["ab", "cde"])), tmp_path / "out")
    data = pickle.loads(pickle.dumps(tokenmill.Dataset(tmp_path / "out")))
    assert (len(data), data.num_tokens, data.origin(-1)) == (2, 7, ("in", 2, None))
    for index in (2, -3):
        with pytest.raises(IndexError):
            data[index]
    last, expected = data[np.int64(-1)], data[1].tolist()
    del data
    assert last.tolist() == expected
    assert not last.flags.writeable


@pytest.mark.parametrize(
    ("name", "damage", "why"),
    [
        ("manifest.json", lambda old: old[:100], "damaged"),
        ("manifest.json", lambda old: old.replace(b'version": 1', b'version": 2'), "upgrade"),
        ("manifest.json", lambda old: old.replace(b'"train/', b'"../'), "damaged"),
        ("train/000000-000000.bin", lambda old: old[:-2], "the manifest says"),
        ("train/000000-000000.bin", lambda old: b"\xff" * len(old), "vocabulary"),
        ("train/000000-000000.idx", lambda old: old[::-1], "damaged"),
    ],
)
def test_a_damaged_folder_gives_an_error(name, damage, why, tmp_path):
    out = tmp_path / "out"
    prepare(write(tmp_path / "in", jsonl(["ab", "cde"])), out)
    write(out / name, damage((out / name).read_bytes()))
    with pytest.raises(tokenmill.Error, match=f"{name}: .*{why}"):
        list(tokenmill.Dataset(out))
