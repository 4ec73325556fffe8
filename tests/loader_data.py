"""What the tests of the Loader share."""

import random
import struct
from itertools import accumulate

import loader_oracle
import numpy as np
from prepared import jsonl, manifest_of, prepare, write

import tokenmill

EOS = 256  # Of the tokenizer `bytes`.
PACKINGS = ["concat", "best_fit", "pad"]
MEGATRON_TYPES = {"uint8": 1, "int8": 2, "int16": 3, "int32": 4, "int64": 5, "uint16": 8}


def prepared(out, documents=60, longest=90, seed=0, **options):
    """A folder of random documents, in several shards."""
    rng = random.Random(seed)
    texts = ["".join(rng.choices("abcdefgh", k=rng.randint(1, longest))) for _ in range(documents)]
    prepare([write(out.with_suffix(".jsonl"), jsonl(texts))], out, **{"shard_size": 700} | options)
    return out


def shards_of(out):
    documents = (document.tolist() for document in tokenmill.Dataset(out))
    shards = manifest_of(out)["shards"]
    return [[next(documents) for _ in range(shard["documents"])] for shard in shards]


def write_megatron(stem, documents, dtype="int32", sentence=None):
    """As another tool would. With `sentence`, documents are split into sequences of that length."""
    step = sentence or 2**31
    split = [[d[at : at + step] for at in range(0, len(d), step)] for d in documents]
    lengths = np.array([len(s) for sequences in split for s in sequences], "int32")
    offsets = (np.cumsum(lengths, dtype="int64") - lengths) * np.dtype(dtype).itemsize
    boundaries = np.array([0, *accumulate(map(len, split))], "int64")
    header = b"MMIDIDX\0\0" + struct.pack(
        "<QBQQ", 1, MEGATRON_TYPES[dtype], len(lengths), len(boundaries)
    )
    index = header + lengths.tobytes() + offsets.tobytes() + boundaries.tobytes()
    write(stem.with_name(stem.name + ".idx"), index)
    tokens = np.array([token for document in documents for token in document], dtype)
    write(stem.with_name(stem.name + ".bin"), tokens.tobytes())
    return stem


def write_llmc(path, tokens, dtype="uint16"):
    header = np.zeros(256, "int32")
    header[:3] = (*((20240520, 1) if dtype == "uint16" else (20240801, 7)), len(tokens))
    return write(path, header.tobytes() + np.array(tokens, dtype).tobytes())


def numbered(folder, count, first=0, shards=1):
    """A source whose documents are the single tokens from `first` on: use seq_len=1."""
    for shard, ids in enumerate(np.array_split(np.arange(first, first + count), shards)):
        write_megatron(folder / f"{shard:05}", ids.reshape(-1, 1).tolist())
    return folder


def rows_of(batches):
    """Each row as a dict of lists."""
    return [
        {name: values[row].tolist() for name, values in batch.items()}
        for batch in batches
        for row in range(len(batch["input_ids"]))
    ]


def ids_of(batches):
    return [token for batch in batches for token in batch["input_ids"].ravel().tolist()]


def in_step(loaders):
    """The batches of all ranks, in the order of their samples."""
    return (batch for batches in zip(*loaders, strict=True) for batch in batches)


def ranks(world_size, *arguments, **options):
    return [
        tokenmill.Loader(*arguments, rank=rank, world_size=world_size, **options)
        for rank in range(world_size)
    ]


def random_documents(count, seed=0, shortest=1):
    rng = random.Random(seed)
    return [rng.choices(range(1, 100), k=rng.randint(shortest, 40)) for _ in range(count)]


def assert_reads_as(source, shards, packing, **options):
    expected = loader_oracle.samples([shards], 24, padding=0, packing=packing, epochs=2)
    assert rows_of(tokenmill.Loader(source, 24, 1, packing=packing, epochs=2, **options)) == list(
        expected
    )
