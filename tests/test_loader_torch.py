"""The Loader with tensors, models, DataLoader workers and process groups."""

import gc
import subprocess
import sys
from itertools import islice, pairwise
from types import SimpleNamespace

import pytest
import torch
from conversation_data import prepared_rows, random_rows
from loader_data import prepared, rows_of
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import tokenmill
from tokenmill import Loader

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*set_vital")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("torch") / "data", longest=40)


def loader_of(data, **options):
    return Loader(data, 16, 3, **{"return_tensors": "pt"} | options)


def test_tensors_stay_valid_while_they_are_held(data):
    fields = ["input_ids", "labels", "position_ids", "cu_seqlens"]
    loader = loader_of(data, fields=fields, epochs=3, device="cpu")
    held = [batch["labels"][1:] for batch in loader]
    batch = next(iter(loader))
    assert [batch[name].dtype for name in fields] == [torch.int64] * 3 + [torch.int32]
    assert isinstance(batch["max_seqlen"], int)
    # A copy would not lie right behind the field before it.
    assert batch["labels"].data_ptr() - batch["input_ids"].data_ptr() == 3 * 16 * 8
    del loader
    gc.collect()
    expected = [batch["labels"][1:].tolist() for batch in Loader(data, 16, 3, epochs=3)]
    assert [tensor.tolist() for tensor in held] == expected
    assert next(iter(loader_of(data, device="meta")))["labels"].is_meta


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("packing", ["concat", "best_fit"])
def test_packed_documents_give_the_logits_of_unpacked_ones(data, tmp_path, packing, attention):
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    config = LlamaConfig(
        vocab_size=257, num_hidden_layers=2, use_cache=False, attn_implementation=attention, **sizes
    )
    model = LlamaForCausalLM(config).eval().requires_grad_(False)
    fields = ["input_ids", "labels", "position_ids", "cu_seqlens"]
    options = {"packing": packing, "fields": fields, "cache_dir": tmp_path, "return_tensors": "pt"}
    batch = next(iter(Loader(data, 64, 3, **options)))
    ids = batch["input_ids"]
    documents = [ids.ravel()[a:b] for a, b in pairwise(batch["cu_seqlens"].tolist())]
    assert len(documents) > 6

    alone = torch.cat([model(document[None]).logits[0] for document in documents])
    packed = model(ids, position_ids=batch["position_ids"]).logits.flatten(0, 1)
    assert (packed - alone).abs().max() < 1e-5
    assert (model(ids).logits.flatten(0, 1) - alone).abs().max() > 1e-2


@pytest.mark.parametrize(("context", "workers"), [("fork", 3), ("spawn", 2)])
def test_workers_give_each_batch_once_and_in_order(data, context, workers):
    loader = loader_of(data, rank=1, world_size=2)
    first = rows_of(islice(loader, 2))  # Its threads are running when the workers start.
    rest = DataLoader(loader, batch_size=None, num_workers=workers, multiprocessing_context=context)
    assert first + rows_of(rest) == rows_of(loader_of(data, rank=1, world_size=2))
    with pytest.raises(tokenmill.Error, match="StatefulDataLoader"):
        loader.state_dict()
    loader.load_state_dict(loader_of(data).state_dict())
    assert loader.state_dict()["step"] == 0


def epoch_of(data, epoch):
    loader = loader_of(data)
    loader.set_epoch(epoch)
    return rows_of(loader)


@pytest.mark.parametrize(
    ("context", "persistent"), [("fork", False), ("fork", True), ("spawn", True)]
)
def test_workers_shuffle_each_epoch_anew_and_follow_set_epoch(data, context, persistent):
    loader = loader_of(data)
    options = {"multiprocessing_context": context, "persistent_workers": persistent}
    batches = DataLoader(loader, batch_size=None, num_workers=2, **options)
    for chosen, epoch in [(None, 0), (None, 1), (7, 7), (7, 7), (None, 8), (0, 0)]:
        if chosen is not None:
            loader.set_epoch(chosen)
        assert rows_of(batches) == epoch_of(data, epoch)


def test_a_loop_that_was_left_early_is_not_repeated_by_any_number_of_workers(data):
    loader = loader_of(data)
    for epoch, workers in enumerate([1, 3, 2]):
        batches = DataLoader(loader, batch_size=None, num_workers=workers)
        assert rows_of(islice(batches, 4)) == epoch_of(data, epoch)[:12]


@pytest.mark.parametrize("persistent", [False, True])
def test_set_epoch_holds_when_a_wrapper_calls_it_in_the_workers(data, persistent):
    loader = loader_of(data)

    class Wrapper(torch.utils.data.IterableDataset):
        def __iter__(self):
            loader.set_epoch(5)
            return iter(loader)

    batches = DataLoader(Wrapper(), batch_size=None, num_workers=2, persistent_workers=persistent)
    next(iter(batches))
    assert rows_of(batches) == rows_of(batches) == epoch_of(data, 5)


def test_running_workers_refuse_a_state_that_they_cannot_follow(data):
    loader, other = loader_of(data), loader_of(data)
    other.skip(2)
    batches = DataLoader(loader, batch_size=None, num_workers=1, persistent_workers=True)
    rows_of(batches)
    loader.load_state_dict(other.state_dict())
    for _ in range(2):
        with pytest.raises(tokenmill.Error, match="make a new DataLoader"):
            rows_of(batches)
    assert rows_of(DataLoader(loader, batch_size=None, num_workers=2)) == rows_of(other)


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("steps", [4, None])
def test_stateful_data_loader_resumes_a_later_epoch(data, persistent, steps):
    options = {"batch_size": None, "num_workers": 2, "persistent_workers": persistent}
    first, second = (StatefulDataLoader(loader_of(data), **options) for _ in range(2))
    rows = rows_of(first) + rows_of(islice(first, steps))
    second.load_state_dict(first.state_dict())
    rows += rows_of(second) + (rows_of(second) if steps else [])
    assert rows == [row for epoch in range(3) for row in epoch_of(data, epoch)]


@pytest.mark.parametrize("workers", [0, 3])
def test_stateful_data_loader_resumes_twice(data, workers):
    def stateful(state=None, workers=workers):
        batches = StatefulDataLoader(loader_of(data), batch_size=None, num_workers=workers)
        if state:
            batches.load_state_dict(state)
        return batches

    rows, state = [], None
    for steps in (4, 1, 7, None):
        batches = stateful(state)
        rows += rows_of(islice(batches, steps))
        state = batches.state_dict()
    assert rows == rows_of(loader_of(data))


def test_a_workers_state_is_refused_where_it_would_repeat_samples(data, monkeypatch):
    def as_worker(number, count):
        info = SimpleNamespace(id=number, num_workers=count)
        monkeypatch.setattr(torch.utils.data, "get_worker_info", lambda: info if count else None)

    as_worker(1, 2)
    loader = loader_of(data)
    next(iter(loader))
    state = loader.state_dict()
    loader_of(data).load_state_dict(state)
    for number, count, world_size in [(1, 2, 2), (1, 3, 1), (0, 2, 1), (0, 0, 1)]:
        as_worker(number, count)
        with pytest.raises(tokenmill.Error, match="one DataLoader worker"):
            loader_of(data, rank=0, world_size=world_size).load_state_dict(state)


def test_the_map_style_view_works_in_workers(data):
    loader = loader_of(data, drop_last=True)
    batches = DataLoader(loader.samples(), batch_size=3, num_workers=2, drop_last=True)
    assert rows_of(batches) == rows_of(loader_of(data))
    assert loader.state_dict()["step"] == 0


def test_ranks_come_from_the_process_group(data):
    from torch.testing._internal.distributed.fake_pg import FakeStore

    early = loader_of(data)
    torch.distributed.init_process_group("fake", rank=2, world_size=4, store=FakeStore())
    try:
        assert rows_of(loader_of(data)) == rows_of(loader_of(data, rank=2, world_size=4))
        in_group = loader_of(data, process_group=torch.distributed.new_group([0, 2]))
        assert rows_of(in_group) == rows_of(loader_of(data, rank=1, world_size=2))
        with pytest.raises(tokenmill.UsageError, match="not in process_group"):
            loader_of(data, process_group=torch.distributed.new_group([1, 3]))
        with pytest.raises(tokenmill.UsageError, match=r"before torch\.distributed"):
            iter(early)
    finally:
        torch.distributed.destroy_process_group()


def test_torch_may_be_missing_or_come_late(data):
    script = """
import sys, tokenmill
loader = tokenmill.Loader(sys.argv[1], 16, 3)
first = next(iter(loader))
assert "torch" not in sys.modules
sys.modules["torch"] = None
try:
    tokenmill.Loader(sys.argv[1], 16, 3, return_tensors="pt")
except tokenmill.Error as error:
    print(error)
del sys.modules["torch"]
from torch.utils.data import DataLoader
assert len(list(DataLoader(loader, batch_size=None))) == len(loader) - 1
"""
    printed = subprocess.check_output([sys.executable, "-c", script, data], text=True)
    assert "pip install torch" in printed


def test_workers_keep_preference_pairs_together(tmp_path):
    pairs = prepared_rows(tmp_path / "pairs", random_rows("dpo", 30))

    def loader():
        return Loader(pairs, 512, 2, rank=1, world_size=2, return_tensors="pt", cache_dir=tmp_path)

    batches = list(
        DataLoader(loader(), batch_size=None, num_workers=2, multiprocessing_context="fork")
    )
    assert [batch["labels"].shape for batch in batches] == [(4, 512)] * 7
    assert rows_of(batches) == rows_of(loader())
