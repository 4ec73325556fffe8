"""`transform=`, on a Loader and on a stream."""

import functools
import pickle
from itertools import islice

import numpy as np
import pytest
from conversation_data import prepared_rows, random_rows
from loader_data import in_step, prepared, ranks, rows_of
from sharing import checksums, mask, open_job, rows_in

import tokenmill
from tokenmill import Loader

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture(params=["loader", "stream"])
def job(request, out):
    path = prepared(out) if request.param == "loader" else prepared(out).with_suffix(".jsonl")
    return functools.partial(open_job, request.param, path, seq_len=16)


def summary(sample):
    ids = sample["input_ids"]
    return {
        "input_ids": ids[..., ::-1],
        "sum": ids.sum(-1),
        "odd": ids % 2 == 1,
        "none": ids[..., :0],
    }


def test_the_results_are_stacked(job):
    expected = map(summary, job(5, drop_last=False))
    for batch, plain in zip(job(5, transform=summary, drop_last=False), expected, strict=True):
        for name, values in plain.items():
            np.testing.assert_array_equal(batch[name], values, strict=True)
            assert batch[name].flags.writeable


@pytest.mark.parametrize("share", [False, True])
def test_pairs_keep_their_layout(out, share):
    prepared_rows(out, random_rows("dpo", 20))
    plain = Loader(out, 512, 3)
    loader = Loader(out, 512, 3, transform=summary, share=share, share_key="summary")
    assert rows_of(loader) == rows_of(map(summary, plain)) != []
    assert rows_of([loader.samples()[4]]) == rows_of([summary(plain.samples()[4])])
    with pytest.raises(tokenmill.Error, match="must start with 2"):
        next(iter(Loader(out, 512, 3, transform=lambda sample: {"one": 1})))


def test_each_sample_has_its_own_seed_for_any_batch_size(job):
    def seeds(batches):
        return [seed for batch in batches for seed in batch["seed"].tolist()]

    job = functools.partial(job, transform=lambda sample, seed: {"seed": seed})
    batches = job(1, steps=30)
    first, second = seeds(batches), seeds(batches)
    assert seeds(job(6, steps=5)) == first
    others = seeds(job(1, steps=30, seed=1)) + seeds(job(30, steps=1, rank=1, world_size=2))
    assert len({*first, *second, *others}) == 120


def test_ranks_samples_and_copies_of_a_loader_agree(out):
    options = {"transform": mask, "steps": 4}
    expected = rows_in(Loader(prepared(out), 16, 6, **options))
    assert rows_in(in_step(ranks(3, out, 16, 2, **options))) == expected
    loader = Loader(out, 16, 6, share=True, share_key=str(out), **options)
    samples = [{name: [value] for name, value in sample.items()} for sample in loader.samples()]
    assert rows_in(samples) == expected
    copy = pickle.loads(pickle.dumps(loader))
    assert rows_in(copy) == expected
    assert copy.stats()["pieces_taken"] == 24


@pytest.mark.parametrize("workers", [0, 2])
def test_tensors_through_a_data_loader(out, workers):
    from torch.utils.data import DataLoader

    options = {"transform": mask, "share_key": str(out)}
    loader = Loader(prepared(out), 16, 3, return_tensors="pt", share=True, **options)
    batches = DataLoader(loader, batch_size=None, num_workers=workers)
    assert rows_of(batches) == rows_of(Loader(out, 16, 3, **options))


@pytest.mark.parametrize("share", [False, True])
def test_a_batch_counts_only_once_it_is_whole(job, share, out):
    places = []

    def interrupted(sample):
        places.append((batches.step, batches.state_dict()))
        if len(places) == 8:
            raise KeyboardInterrupt
        return sample

    batches = job(3, transform=interrupted, share=share, share_key=str(out))
    rows = rows_in(islice(batches, 2))
    before = batches.step, batches.state_dict()
    with pytest.raises(KeyboardInterrupt):
        next(iter(batches))
    assert places[-1] == before == (batches.step, batches.state_dict())
    assert batches.stats()["batches"] == 2
    assert rows + rows_in(batches) == rows_in(job(3))


def test_a_function_may_reuse_its_arrays(job):
    kept = np.zeros(16, "int64")

    def reusing(sample):
        kept[:] = sample["input_ids"]
        return {"input_ids": kept}

    assert checksums(next(iter(job(4, transform=reusing)))) == checksums(
        next(iter(job(4, fields="input_ids")))
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": "mask"}, "must be a function"),
        ({"transform": mask, "share": True}, "share_key="),
        ({"transform": mask, "share": True, "share_key": 3}, "share_key="),
        ({"transform": mask, "fields": ["input_ids", "cu_seqlens"]}, "belong to a batch"),
        ({"transform": lambda sample: next(iter([]))}, "raised StopIteration"),
        ({"transform": lambda sample: None}, "dict of arrays, not NoneType"),
        ({"transform": lambda sample: {"text": "a"}}, "'text' with the type <U1"),
        ({"transform": lambda s: {"ids": np.zeros(s["input_ids"][0])}}, "so pad them"),
    ],
)
def test_misuse_is_explained(job, options, message):
    with pytest.raises(tokenmill.Error, match=message):
        next(iter(job(20, **options)))


def test_shared_stages_need_a_key(out):
    with pytest.raises(tokenmill.UsageError, match="share_key="):
        open_job("stream", prepared(out).with_suffix(".jsonl"), 1, stages=[list], share=True)
