"""How the Loader packs documents into a batch's fields."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from loader_data import (
    PACKINGS,
    prepared,
    random_documents,
    rows_of,
    write_llmc,
    write_megatron,
)

import tokenmill
from tokenmill import Loader

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*drops the ends of documents"),
    pytest.mark.usefixtures("cache"),
]


def test_the_fields_of_a_batch(tmp_path):
    source = write_megatron(tmp_path / "x", [[1, 2, 3], [4], [5, 6, 7, 8, 9, 10]])
    fields = ["input_ids", "labels", "position_ids", "cu_seqlens"]

    def only_batch(**options):
        (batch,) = Loader(source, 4, 3, shuffle="none", drop_last=False, fields=fields, **options)
        assert [batch[name].dtype for name in fields] == ["int64"] * 3 + ["int32"]
        return [np.ravel(values).tolist() for values in batch.values()]

    no = -100
    assert only_batch() == [
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0, 0],
        [no, 2, 3, no, no, 6, 7, 8, no, 10, no, no],
        [0, 1, 2, 0, 0, 1, 2, 3, 0, 1, 0, 1],
        [0, 3, 4, 8, 10, 12],
        [4],
    ]
    assert only_batch(shift_labels=True)[1] == [2, 3, no, no, 6, 7, 8, 9, 10, no, no, no]
    assert only_batch(packing="best_fit")[0] == [5, 6, 7, 8, 1, 2, 3, 4, 9, 10, 0, 0]
    assert only_batch(packing="pad")[0] == [1, 2, 3, 0, 4, 0, 0, 0, 5, 6, 7, 8]
    assert list(next(iter(Loader(source, 4, 1, fields=["input_ids"])))) == ["input_ids"]


@pytest.mark.parametrize("shift_labels", [False, True])
@pytest.mark.parametrize("packing", PACKINGS)
def test_cu_seqlens_are_where_positions_restart(tmp_path, packing, shift_labels):
    options = {"packing": packing, "shift_labels": shift_labels, "drop_last": False}
    fields = ["input_ids", "position_ids", "cu_seqlens"]
    for batch in Loader(prepared(tmp_path / "data"), 21, 7, fields=fields, **options):
        starts = np.flatnonzero(batch["position_ids"] == 0)
        assert batch["cu_seqlens"].tolist() == [*starts, 21 * 7]
        assert batch["max_seqlen"] == batch["position_ids"].max() + 1


def test_best_fit_keeps_documents_whole_and_wastes_little(tmp_path):
    documents = random_documents(3000)
    fields = ["input_ids", "cu_seqlens"]
    loader = Loader(
        write_megatron(tmp_path / "x", documents), 64, 1, packing="best_fit", fields=fields
    )
    parts = [b["input_ids"][0, i:j].tolist() for b in loader for i, j in pairwise(b["cu_seqlens"])]
    assert sorted(part for part in parts if part[0] != 0) == sorted(documents)
    assert sum(map(len, documents)) > 0.99 * 64 * len(loader)


def test_a_shard_of_over_a_million_documents_is_packed_in_groups(tmp_path):
    count = 2**20 + 4
    source = write_llmc(tmp_path / "x.bin", np.tile([50256, 7, 8], count))
    view = Loader(source, 9, 1, packing="best_fit", shuffle="none").samples()
    assert [np.count_nonzero(view[n]["input_ids"]) for n in range(-4, 0)] == [9, 3, 9, 3]
    assert len(Loader(source, 9, 1, packing="pad")) == count


def test_the_packing_index_is_built_once_and_checked(tmp_path, cache):
    data = prepared(tmp_path / "data")

    def rows(_=None):
        return rows_of(Loader(data, 50, 1, packing="best_fit"))

    with ThreadPoolExecutor(4) as pool:
        expected, *others = pool.map(rows, range(4))
    assert others == [expected] * 3
    (index,) = cache.glob("*.rows")
    sound, inode = index.read_bytes(), index.stat().st_ino
    assert (rows(), index.stat().st_ino) == (expected, inode)
    for content in (b"", sound[:-1], sound[:-20] + b"\xff" + sound[-19:]):
        index.write_bytes(content)
        assert rows() == expected
    index.write_bytes(b"\xff" + sound[1:])
    with pytest.raises(tokenmill.Error, match="packing index is damaged; delete it"):
        rows()
    with pytest.raises(tokenmill.Error, match="another cache_dir"):
        Loader(data, 50, 1, packing="best_fit", cache_dir=index / "folder")


@pytest.mark.parametrize("form", ["megatron", "llmc"])
def test_pad_warns_once_if_it_cuts_a_document(tmp_path, form):
    documents = [[50256, *[1] * length] for length in (3, 8, 8, 8)]
    if form == "llmc":
        source = write_llmc(tmp_path / "a.bin", [token for ids in documents for token in ids])
    else:
        source = write_megatron(tmp_path / "a", documents)
    for seq_len, shift_labels, count in [(9, False, 0), (8, True, 0), (8, False, 1)]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            list(Loader(source, seq_len, 1, packing="pad", shift_labels=shift_labels))
        assert ["drops the ends" in str(warning.message) for warning in caught] == [True] * count
