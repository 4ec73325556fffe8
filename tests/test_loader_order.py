"""The order of the samples: against the oracle, by its properties, and pinned."""

import hashlib
import random
from collections import Counter
from itertools import islice, permutations

import loader_oracle
import numpy as np
import pytest
from loader_data import EOS, ids_of, in_step, numbered, prepared, ranks, rows_of, shards_of

from tokenmill import Loader

pytestmark = pytest.mark.filterwarnings("ignore:.*drops the ends of documents")

APART = 10**6  # Between the ids of numbered sources.


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("order")
    return [
        prepared(root / "a", 60, seed=1),
        prepared(root / "b", 25, seed=2, format="llmc"),
        prepared(root / "c", 90, longest=9, seed=3),
    ]


def sources_of_sizes(root, sizes):
    return [numbered(root / f"s{i}", size, first=i * APART) for i, size in enumerate(sizes)]


def sources_drawn(loader):
    return np.concatenate([batch["input_ids"].ravel() for batch in loader]) // APART


def random_settings(rng, sources):
    def weights():
        return [rng.choice([0.1, 0.7, 1, 3.3]), *rng.choices([0, 0.2, 1, 2.5], k=sources - 1)]

    settings = {
        "seed": rng.getrandbits(rng.choice([2, 64])),
        "shuffle": rng.choice(["global", "block", "none"]),
        "window": rng.randint(1, 4),
        "packing": rng.choice(["concat", "concat", "best_fit", "pad"]),
        "shift_labels": rng.random() < 0.5,
        "mix": rng.choice(["weights", "weights", "weights", "interleave", "concat"]),
        "drop_last": rng.random() < 0.5,
        "resample": [rng.choice([None, None, rng.randint(1, 200)]) for _ in range(sources)],
        "stop": rng.choice([None, "first", "last", "repeat"]),
    }
    limits = {"epochs": rng.randint(1, 2), "steps": rng.randint(1, 60), "tokens": 4000}
    settings |= dict(rng.sample(sorted(limits.items()), rng.randint(1, 2)))
    if settings["mix"] == "weights":
        settings["weights"] = rng.choice([None, weights()])
        settings["temperature"] = rng.choice([1, 1, 0.7, 3])
        settings["schedule"] = {rng.randrange(20): weights() for _ in range(rng.randrange(4))}
    return settings


@pytest.mark.parametrize("case", range(120))
def test_batches_are_those_of_the_specification(folders, tmp_path, case):
    rng = random.Random(case)
    chosen = rng.sample(folders, rng.randint(1, 3))
    seq_len, batch_size, world_size = rng.randint(5, 60), rng.randint(1, 4), rng.randint(1, 3)
    settings, width, lap = random_settings(rng, len(chosen)), batch_size * world_size, case % 3
    shards = map(shards_of, chosen)
    oracle = loader_oracle.samples(shards, seq_len, padding=EOS, width=width, lap=lap, **settings)
    expected = list(islice(oracle, 100 * width))
    if short := len(expected) % width:
        padding = [loader_oracle.fields_of([], seq_len, 0, EOS)] * (width - short)
        expected = expected[:-short] if settings["drop_last"] else expected + padding

    weights = settings.pop("weights", None)
    sources = dict(zip(chosen, weights, strict=True)) if weights else chosen
    settings |= {"prefetch": rng.randrange(4), "threads": rng.randint(1, 3), "cache_dir": tmp_path}
    loaders = ranks(world_size, sources, seq_len, batch_size, **settings)
    for loader in loaders:
        loader.set_epoch(lap)
    assert min(len(loaders[0]), 100) * width == len(expected)
    assert rows_of(islice(in_step(loaders), 100 * world_size)) == expected


def test_the_order_is_pinned(tmp_path):
    """Users' checkpoints rely on these values. A change needs a new order_version."""
    a, b = numbered(tmp_path / "a", 1000, shards=7), numbered(tmp_path / "b", 30, first=5000)

    def first(sources=a, **options):
        return ids_of(Loader(sources, 1, 8, steps=1, **options))

    assert first() == [564, 919, 63, 849, 457, 135, 126, 476]
    assert first(seed=2**64 - 1, shuffle="block", window=2) == [28, 58, 141, 63, 70, 23, 117, 62]
    assert first({a: 0.7, b: 0.3}, temperature=2, resample={a: 100}) == [
        412,
        5008,
        318,
        5005,
        800,
        180,
        5019,
        977,
    ]
    far = Loader({a: 0.7, b: 0.3}, 2, 4, stop="repeat", schedule={10**9: [1, 2]})
    far.skip(10**15)
    assert ids_of(islice(far, 1)) == [5027, 5028, 894, 895, 5001, 5002, 5025, 5026]


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ({}, "fd3f39c9a7c7093c"),
        ({"shuffle": "block", "window": 2, "shift_labels": True}, "5d37a4c57fed781b"),
        ({"packing": "best_fit", "mix": "interleave", "stop": "last"}, "855bb333ec5d02e4"),
        ({"packing": "pad", "mix": "concat", "drop_last": False}, "eb5459b1a7689a99"),
    ],
)
def test_whole_runs_are_pinned(folders, tmp_path, options, digest):
    summed = hashlib.sha256()
    for batch in Loader(folders, 32, 4, seed=7, epochs=2, cache_dir=tmp_path, **options):
        for values in batch.values():
            summed.update(values.tobytes())
    assert summed.hexdigest()[:16] == digest


@pytest.mark.parametrize("shuffle", ["global", "block"])
@pytest.mark.parametrize("size", [1, 2, 37, 256, 257, 5000])
def test_each_sample_comes_once_an_epoch(tmp_path, size, shuffle):
    source = numbered(tmp_path, size, shards=min(size, 11))
    ids = ids_of(Loader(source, 1, size, epochs=3, shuffle=shuffle, window=3))
    epochs = [ids[at : at + size] for at in range(0, 3 * size, size)]
    assert all(sorted(epoch) == list(range(size)) for epoch in epochs)
    assert size < 3 or len(set(map(tuple, epochs))) == 3


def test_cuts_move_each_epoch_and_no_token_comes_twice(tmp_path):
    epochs = np.reshape(
        ids_of(Loader(numbered(tmp_path, 1010, shards=3), 50, 20, epochs=9)), (9, -1)
    )
    assert all(len(set(epoch)) == 1000 for epoch in epochs.tolist())
    assert len({epoch[0] % 50 for epoch in epochs}) > 5


@pytest.mark.parametrize("drop_last", [True, False])
@pytest.mark.parametrize("world_size", [2, 3, 8])
def test_the_order_is_the_same_for_any_world_size(folders, world_size, drop_last):
    options = {"epochs": 2, "drop_last": drop_last, "schedule": {3: [1, 1, 5]}}
    alone = rows_of(Loader(folders, 16, 24, **options))
    assert rows_of(in_step(ranks(world_size, folders, 16, 24 // world_size, **options))) == alone
    assert len(alone) > 72


def test_a_block_shuffle_reads_a_window_of_shards_at_a_time(tmp_path):
    ids = ids_of(Loader(numbered(tmp_path, 1200, shards=12), 1, 100, shuffle="block", window=3))
    windows = [{i // 100 for i in ids[at : at + 300]} for at in range(0, 1200, 300)]
    assert [len(window) for window in windows] == [3] * 4
    assert windows[0] != {0, 1, 2}
    assert len({i // 100 for i in ids[:30]}) == 3


def chi_square_excess(counts, cells):
    """How many standard deviations the counts are from being uniform."""
    mean = sum(counts.values()) / cells
    chi_square = sum(n * n for n in counts.values()) / mean - cells * mean
    return (chi_square - (cells - 1)) / (2 * (cells - 1)) ** 0.5


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_all_orders_of_a_tiny_set_are_equally_likely(tmp_path, size):
    orders = np.reshape(ids_of(Loader(numbered(tmp_path, size), 1, 1000, epochs=12000)), (-1, size))
    counts = Counter(map(tuple, orders.tolist()))
    assert set(counts) == set(permutations(range(size)))
    assert chi_square_excess(counts, len(counts)) < 5


@pytest.mark.parametrize("size", [16, 100, 256, 260])
def test_a_small_set_shows_no_pattern(tmp_path, size):
    orders = np.reshape(ids_of(Loader(numbered(tmp_path, size), 1, size, epochs=300)), (-1, size))
    places = Counter((orders + size * np.arange(size)).ravel().tolist())
    assert chi_square_excess(places, size * size) < 5
    # A Feistel cipher's weak spots are indexes that differ in one half only.
    for distance in (1, 2, 16 % size or 8):
        pairs = orders[:, distance:] * size + orders[:, :-distance]
        assert chi_square_excess(Counter(pairs.ravel().tolist()), size * (size - 1)) < 5


@pytest.fixture(scope="module")
def hundred(tmp_path_factory):
    return sources_of_sizes(tmp_path_factory.mktemp("hundred"), [3] * 100)


def worst_error(drawn, shares):
    """`shares` has a row for each sample."""
    counts = np.cumsum(drawn[:, None] == np.arange(shares.shape[1]), axis=0)
    return np.abs(counts - np.cumsum(shares, axis=0)).max()


@pytest.mark.parametrize(
    "weight",
    [
        lambda rng, i: 1,
        lambda rng, i: rng.random(),
        lambda rng, i: 10 ** rng.uniform(-6, 0),
        lambda rng, i: 1 / (i + 1),
        lambda rng, i: 0.618**i,
    ],
    ids=["equal", "uniform", "log-uniform", "zipf", "fibonacci"],
)
def test_counts_are_within_two_samples_of_the_weights_at_every_prefix(hundred, weight):
    rng = random.Random(0)
    weights = np.array([weight(rng, i) for i in range(100)])
    drawn = sources_drawn(Loader(dict(zip(hundred, weights, strict=True)), 1, 1000, steps=20))
    assert worst_error(drawn, np.tile(weights / weights.sum(), (len(drawn), 1))) < 1.7


@pytest.mark.parametrize("phase", [1, 30, 700])
def test_errors_do_not_add_up_over_changes_of_weights(hundred, phase):
    weights = np.random.default_rng(phase).uniform(0.01, 1, (min(10000 // phase, 500), 100)) ** 3
    schedule = dict(enumerate(weights.tolist()))
    drawn = sources_drawn(Loader(hundred, 1, phase, steps=len(weights), schedule=schedule))
    shares = np.repeat(weights / weights.sum(axis=1, keepdims=True), phase, axis=0)
    assert worst_error(drawn, shares) < 4


def test_a_tiny_weight_is_not_rounded_away(hundred):
    weights = {hundred[0]: 1 - 1e-6, hundred[1]: 1e-6}
    restated = dict.fromkeys(range(0, 10**4, 100), weights)  # Each phase is due 0.1 samples.
    for schedule in (None, restated):
        plan = Loader(weights, 1, 1000, steps=10**4, schedule=schedule).plan()
        assert plan.sources[1].samples == 10
    loader = Loader(weights, 1, 1000, steps=501)
    loader.skip(499)
    assert sources_drawn(loader).sum() == 1


@pytest.mark.parametrize("temperature", [0.3, 1, 2.5, 1e9])
def test_temperature_is_a_power_of_the_sizes(tmp_path, temperature):
    sizes = np.array([5, 70, 900])
    plan = Loader(
        sources_of_sizes(tmp_path, sizes), 1, 1, steps=1e12, temperature=temperature
    ).plan()
    powers = sizes ** (1 / temperature)
    assert [source.share for source in plan.sources] == pytest.approx(powers / powers.sum(), 1e-4)


def test_sources_with_no_weights_come_once_each(tmp_path):
    ids = ids_of(Loader(sources_of_sizes(tmp_path, [10, 30, 7]), 1, 1))
    assert sorted(ids) == [*range(10), *range(APART, APART + 30), *range(2 * APART, 2 * APART + 7)]


@pytest.mark.parametrize(
    ("options", "drawn"),
    [
        ({"mix": "concat"}, "00111"),
        ({"mix": "concat", "epochs": 2}, "0011100111"),
        ({"mix": "interleave"}, "0101"),
        ({"mix": "interleave", "stop": "last"}, "010101"),
        ({"mix": "interleave", "stop": "repeat", "epochs": 1}, "01010"),
        ({"mix": "interleave", "steps": 9}, "010101010"),
        ({"mix": "interleave", "steps": 9, "stop": "first"}, "0101"),
        ({"mix": "interleave", "tokens": 7}, "0101010"),
        ({"schedule": {0: [1, 0], 3: [0, 1]}, "steps": 5}, "00011"),
    ],
)
def test_ways_to_mix_and_to_stop(tmp_path, options, drawn):
    loader = Loader(sources_of_sizes(tmp_path, [2, 3]), 1, 1, **options)
    assert len(loader) == len(drawn)
    assert "".join(map(str, sources_drawn(loader))) == drawn


@pytest.mark.parametrize("shuffle", ["global", "block", "none"])
@pytest.mark.parametrize("count", [30, 230])
def test_resampling_keeps_one_subset(tmp_path, count, shuffle):
    source = numbered(tmp_path, 100, shards=4)
    first, second = (
        Counter(ids_of([batch]))
        for batch in Loader(source, 1, count, epochs=2, resample=count, shuffle=shuffle)
    )
    assert first == second
    assert sum(times > count // 100 for times in first.values()) == 30
    assert max(first.values()) == count // 100 + 1


def test_each_loop_after_the_end_is_shuffled_anew(tmp_path):
    loader = Loader(numbered(tmp_path, 50), 1, 5)
    first, second = ids_of(loader), ids_of(loader)
    assert first != second
    assert sorted(first) == sorted(second)
    loader.set_epoch(0)
    assert ids_of(islice(loader, 3)) + ids_of(loader) == first
    in_order = Loader(tmp_path, 1, 5, shuffle="none")
    assert ids_of(in_order) == ids_of(in_order) == list(range(50))
