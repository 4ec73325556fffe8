"""docs/stream-order.md, followed slowly, for uncompressed JSONL and the tokenizer `bytes`."""

import json
from fractions import Fraction
from itertools import count

from loader_data import EOS
from loader_oracle import H, fields_of, shuffled, text_rows


def shards_of(content, shard_size):
    """Each is its weight and its texts."""
    pieces = -(-len(content) // shard_size)
    step = -(-len(content) // pieces)
    shards = [(min(step, len(content) - at), []) for at in range(0, len(content), step)]
    at = 0
    for line in content.splitlines(keepends=True):
        shards[at // step][1].append(json.loads(line)["text"].encode())
        at += len(line)
    return shards


def shares_of(shards, rank, ranks, window):
    layers = -(-min(window, len(shards)) * ranks // len(shards))
    laid_out = [
        (weight, documents[(layer + i) % layers :: layers])
        for layer in range(layers)
        for i, (weight, documents) in enumerate(shards)
    ]
    total, at = sum(weight for weight, _ in laid_out), 0
    for weight, documents in laid_out:
        begin, end = max(rank * total - at, 0), min((rank + 1) * total - at, weight * ranks)
        at += weight * ranks
        places = (
            n % ranks * weight + (n // ranks * 0x9E3779B97F4A7C15 + 2**63) % 2**64 * weight // 2**64
            for n in count()
        )
        if begin < end:
            pairs = zip(documents, places, strict=False)
            yield end - begin, [document for document, place in pairs if begin <= place < end]


def in_turns(shares, window):
    windows = -(-len(shares) // window)
    for w in range(windows):
        turns = []
        together = shares[w * len(shares) // windows : (w + 1) * len(shares) // windows]
        for lane, (weight, documents) in enumerate(together):
            progress = 0
            for document in documents:
                turns.append((Fraction(progress, weight), lane, document))
                progress += 1 + len(document)
        yield from (document for *_, document in sorted(turns) if document)


def fillings(documents, buffer_tokens):
    buffer = []
    for document in documents:
        buffer.append(document)
        if sum(map(len, buffer)) >= buffer_tokens:
            yield buffer
            buffer = []
    yield buffer


def samples(
    contents,
    seq_len,
    *,
    seed,
    rank,
    world_size,
    shuffle,
    window,
    shard_size,
    buffer_tokens,
    packing,
    shift_labels,
    lap,
):
    """Without end."""

    def mixed(key, items):
        return shuffled(key, items) if shuffle == "block" and len(items) > 1 else items

    window = window if shuffle == "block" else 1
    capacity = seq_len + shift_labels
    shards = [shard for content in contents for shard in shards_of(content, shard_size)]
    longest = capacity if packing == "pad" else None
    shares = [*shares_of(mixed(H(0, seed, 0), shards), rank, world_size, window)]
    rest, chunks = [], count()
    for epoch in count():
        key = H(0, seed, 1, rank, lap, epoch)
        texts = in_turns(mixed(H(key, 0), shares), window)
        documents = ([*text, EOS][:longest] for text in texts)
        for buffer in fillings(documents, buffer_tokens):
            chunk, rows = next(chunks), []
            ordered = mixed(H(key, 1, chunk), buffer)
            if packing == "concat":
                rest += marked(ordered)
                while len(rest) >= capacity:
                    rows.append(rest[:capacity])
                    rest = rest[seq_len:]
            else:
                rows = [marked(d for (d,) in row) for row in text_rows(ordered, packing, capacity)]
            for row in mixed(H(key, 2, chunk), rows):
                yield fields_of(row, seq_len, shift_labels, EOS)


def marked(documents):
    return [(token, i == 0) for document in documents for i, token in enumerate(document)]
