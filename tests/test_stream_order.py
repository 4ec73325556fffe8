"""Which samples a stream gives: against its specification, and on ranks and after resuming."""

import gzip
import json
import random
import warnings
from collections import Counter
from itertools import islice, product

import pytest
import stream_oracle
from loader_data import PACKINGS, ids_of, rows_of
from prepared import jsonl, random_texts, write
from stream_data import one_a_row, stream, texts_of

import tokenmill

pytestmark = pytest.mark.filterwarnings(
    "ignore:packing=.pad. drops", "ignore:this rank's data is being repeated"
)

TEXTS = random_texts(300)


def random_case(seed, folder):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices("abcdefgh", k=rng.choice([0, 3, 9, 20, rng.randrange(90)])))

    contents = [jsonl(text() for _ in range(rng.randint(40, 90))) for _ in range(rng.randint(1, 5))]
    for number, content in enumerate(contents):
        write(folder / f"{number}.jsonl", content)
    ranks, packing = rng.choice([1, 1, 2, 3, 7]), rng.choice(PACKINGS)
    options = {
        "seq_len": rng.choice([16, 32] if packing == "best_fit" else [1, 7, 32]),
        "seed": rng.getrandbits(64),
        "rank": rng.randrange(ranks),
        "world_size": ranks,
        "shuffle": rng.choice(["block", "block", "none"]),
        "window": rng.randint(1, 5),
        "shard_size": rng.choice([60, 700, 10**6]),
        "buffer_tokens": rng.choice([1, 150, 700, 10**6]),
        "packing": packing,
        "shift_labels": rng.random() < 0.3,
    }
    return rng, contents, options


def cursor_in(state):
    return json.loads(state["place"])["cursor"]


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.jsonl", jsonl(TEXTS))


@pytest.mark.parametrize("seed", range(40))
def test_samples_are_as_specified_for_any_threads_and_batch_size(seed, tmp_path):
    rng, contents, options = random_case(seed, tmp_path)
    size, lap = rng.choice([1, 3, 8]), rng.randrange(3)
    batches = stream(
        tmp_path, batch_size=size, steps=120 // size, threads=rng.randint(1, 4), **options
    )
    batches.set_epoch(lap)
    assert len(batches) == 120 // size
    expected = stream_oracle.samples(contents, lap=lap, **options)
    assert rows_of(batches) == [*islice(expected, 120)]


@pytest.mark.parametrize("seed", range(25))
def test_a_chain_of_resumed_runs_is_one_run(seed, tmp_path):
    rng, _, options = random_case(seed, tmp_path)
    whole = stream(tmp_path, batch_size=1, stop="repeat", **options)
    rows, state = [], whole.state_dict()
    for _ in range(6):
        changed = {"batch_size": rng.randint(1, 4), "threads": rng.randint(1, 3)}
        part = stream(tmp_path, stop="repeat", **changed, **options)
        part.load_state_dict(json.loads(json.dumps(state)))
        rows += rows_of(islice(part, rng.randrange(30)))
        state = part.state_dict()
    assert rows == rows_of(islice(whole, len(rows)))
    assert cursor_in(state) == cursor_in(whole.state_dict())  # With the counts of records.


@pytest.mark.parametrize(("files", "ranks"), [(1, 5), (2, 7), (9, 2), (20, 7)])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_ranks_share_out_every_document(files, ranks, pack, tmp_path):
    for number in range(files):
        write(tmp_path / f"{number}.jsonl", pack(jsonl(TEXTS[number::files])))
    paths = sorted(tmp_path.iterdir())
    shares = []
    for rank in range(ranks):
        random.Random(rank).shuffle(paths)  # As each machine may list them.
        batches = one_a_row(paths, rank=rank, world_size=ranks, steps=len(TEXTS))
        texts = texts_of(batches)
        assert len(texts) == len(TEXTS)
        shares.append(texts[: len(set(texts))])
    assert sorted(text for share in shares for text in share) == sorted(TEXTS)
    assert min(map(len, shares)) > 0.7 * len(TEXTS) / ranks


def test_ranks_share_out_files_of_one_document(tmp_path):
    for name in "abcd":
        write(tmp_path / f"{name}.txt", name.encode())
    given = [texts_of(one_a_row(tmp_path, rank=r, world_size=4, steps=1)) for r in range(4)]
    assert sorted(given) == [["a"], ["b"], ["c"], ["d"]]


@pytest.mark.parametrize("kept", [[120] * 6 + [0] * 2, [120, 120, 40, 40]])
def test_ranks_stay_even_though_a_filter_treats_the_files_unequally(kept, tmp_path):
    for file, count in enumerate(kept):
        texts = (f"{'keep' if n < count else 'drop'} {file} {n:03}" for n in range(120))
        write(tmp_path / f"{file}.jsonl.gz", gzip.compress(jsonl(texts)))
    options = {"world_size": len(kept), "steps": sum(kept) // len(kept), "drop_regex": "drop"}
    ranks = (one_a_row(tmp_path, 16, rank=rank, **options) for rank in range(len(kept)))
    assert len({text for batches in ranks for text in texts_of(batches)}) == sum(kept)


def test_sorted_inputs_are_mixed_from_start_to_end(tmp_path):
    texts = [text for text in ["a" * 20] * 3 + ["b" + " " * 19] for _ in range(2000)]
    path = write(tmp_path / "in.jsonl", jsonl(texts))
    given = texts_of(one_a_row(path, 32, shard_size="33K", buffer_tokens=4000, normalize="space"))
    for at in range(0, len(given), 500):
        assert 90 < Counter(given[at : at + 500])["b"] < 160


def test_where_a_run_ends(source, monkeypatch):
    once = texts_of(batches := one_a_row(source))
    again = texts_of(batches)
    assert (sorted(once), sorted(again), batches.epoch) == (sorted(TEXTS), sorted(TEXTS), 1)
    assert once != again
    assert once != texts_of(one_a_row(source, seed=1))
    assert Counter(texts_of(one_a_row(source, epochs=3))) == Counter(TEXTS * 3)
    assert len([*stream(source, tokens=64 * 2 * 10 + 1)]) == 10
    with pytest.warns(UserWarning, match="this run has no step"):
        assert not [*stream(source, 2**16, 16)]

    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(tokenmill.UsageError, match=r"before torch\.distributed was set up"):
        iter(batches)
    with pytest.raises(tokenmill.UsageError, match="one rank would stop first and hang"):
        stream(source, epochs=1)
    assert len(stream(source, tokens=64 * 2 * 10)) == 5
    with pytest.raises(TypeError, match="only if steps or tokens"):
        len(endless := one_a_row(source))
    with pytest.warns(UserWarning, match="repeated more than 4 times"):
        assert len(set(texts_of(islice(endless, 1000)))) == len(TEXTS) // 2


def test_skipping_and_the_state_of_another_rank(source):
    options = {"world_size": 2, "steps": 50, "buffer_tokens": 1000}
    expected = ids_of(islice(stream(source, rank=1, **options), 30, None))
    (skipping := stream(source, rank=1, **options)).skip(30)
    assert ids_of(skipping) == expected

    ids_of(islice(first := stream(source, rank=0, **options), 30))
    second = stream(source, rank=1, **options)
    with pytest.warns(UserWarning, match="state of rank 0, so rank 1 reads its 30 steps again"):
        second.load_state_dict(first.state_dict())
    assert (second.step, ids_of(second)) == (30, expected)


@pytest.mark.filterwarnings("ignore:this is the state of rank")
def test_each_key_of_a_state_may_come_from_any_rank(source):
    """As it does from torch.distributed.checkpoint, which takes them to be the same on all."""
    options = {"world_size": 2, "steps": 40, "buffer_tokens": 1000}
    ranks = [stream(source, rank=rank, **options) for rank in range(2)]
    for batches in ranks:
        ids_of(islice(batches, 30))
    first, second = (batches.state_dict() for batches in ranks)
    expected = ids_of(ranks[0])
    for values in product(*({first[key], second[key]} for key in first)):
        resumed = stream(source, rank=0, **options)
        resumed.load_state_dict(dict(zip(first, values, strict=True)))
        assert ids_of(resumed) == expected != []


def test_a_loop_of_epochs_resumes(source):
    (first := stream(source)).set_epoch(2)
    ids_of(islice(first, 5))
    (second := stream(source)).load_state_dict(first.state_dict())
    with pytest.raises(tokenmill.UsageError, match="would repeat data"):
        second.set_epoch(0)
    second.set_epoch(2)
    assert ids_of(second) == ids_of(first)
    second.load_state_dict(first.state_dict())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not [*second]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"rank": 0, "world_size": 2}, "world_size was 1 and is now 2"),
        ({"seq_len": 9}, "seq_len was 64 and is now 9"),
        ({"min_chars": 5}, "min_chars was unset and is now 5"),
        ({"shard_size": 999}, "shard_size was"),
        ({"stages": [list]}, "stages was"),
    ],
)
def test_a_state_of_other_settings_is_refused(change, message, source):
    with pytest.raises(tokenmill.Error, match=message):
        stream(source, **change).load_state_dict(stream(source).state_dict())


def test_a_state_knows_its_data_and_its_own_damage(source, tmp_path):
    ids_of(islice(first := stream(source), 3))
    state = first.state_dict()
    moved = stream(write(tmp_path / "moved/other.jsonl", source.read_bytes()))
    for wrong, message in [
        (state | {"samples": 1}, "is damaged"),
        (state | {"format_version": 2}, "format version 2"),
        (state | {"settings": "["}, "is not one"),
        ({}, "is not one"),
        (7, "is not one"),
    ]:
        with pytest.raises(tokenmill.Error, match=message):
            moved.load_state_dict(wrong)
    moved.load_state_dict(state)
    assert ids_of(moved) == ids_of(first)
    head, rest = source.read_bytes()[: 2**15], source.read_bytes()[2**15 :]
    write(source, head + rest.replace(b"mill", b"MILL"))
    with pytest.raises(tokenmill.Error, match="content or order has changed"):
        stream(source).load_state_dict(state)
