"""docs/loader-order.md, followed slowly and with no cleverness."""

import heapq
import math
from itertools import accumulate, count, islice

ONE = 2**48
OWN_PACKING = {"pretrain": "concat", "sft": "best_fit", "dpo": "pad"}


class Untrained(int):
    """An id that is never a label."""


def H(key, *xs):
    for x in xs:
        z = (key + (x + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        key = z ^ z >> 31
    return key


def permute(key, size, i):
    bits = max(8, (size - 1).bit_length())
    low_size, high_size = 2 ** (bits // 2), 2 ** (bits - bits // 2)
    while True:
        high, low = divmod(i, low_size)
        for r in (0, 2, 4, 6):
            high ^= H(key, 8 * low + r) % high_size
            low ^= H(key, 8 * high + r + 1) % low_size
        i = high * low_size + low
        if i < size:
            return i


def shuffled(key, items):
    return [items[permute(key, len(items), i)] for i in range(len(items))]


def whole_weights(weights):
    return [max(1, int(w / max(weights) * ONE)) if w else 0 for w in weights]


def tempered(weights, temperature):
    def power(x):
        exponent, result = int(2**32 / temperature), ONE
        for _ in range(exponent >> 32):
            result = result * x // ONE
        for bit in reversed(range(32)):
            x = math.isqrt(x * ONE)
            if exponent >> bit & 1:
                result = result * x // ONE
        return max(1, result)

    if temperature == 1:
        return weights
    return [power(max(1, w * ONE // max(weights))) if w else 0 for w in weights]


def dealt(weights, owed):
    """The sources of a phase's samples, without end."""

    def always(source):
        while True:
            yield source

    def fork(left, right, left_weight, weight, bias):
        given = 0
        for k in count(1):
            if min(k, (k * left_weight + bias) // weight) > given:
                given += 1
                yield next(left)
            else:
                yield next(right)

    nodes = [(w, i, owed[i], always(i)) for i, w in enumerate(weights) if w]
    heapq.heapify(nodes)
    for number in range(len(weights), len(weights) + len(nodes) - 1):
        (wl, _, dl, left), (wr, _, dr, right) = heapq.heappop(nodes), heapq.heappop(nodes)
        bias = (dl * wr - dr * wl) // 2**32 + (wl + wr) // 2
        heapq.heappush(nodes, (wl + wr, number, dl + dr, fork(left, right, wl, wl + wr, bias)))
    return nodes[0][3]


def mixed(phases):
    """`phases` is a list of (first sample, whole weights)."""
    owed = [0] * len(phases[0][1])
    for (start, weights), (end, _) in zip(phases, phases[1:], strict=False):  # noqa: RUF007
        sources = list(islice(dealt(weights, owed), end - start))
        yield from sources
        for i, weight in enumerate(weights):
            owed[i] += (end - start) * weight * 2**32 // sum(weights) - sources.count(i) * 2**32
    yield from dealt(phases[-1][1], owed)


def best_fit(items, capacity):
    """An item is a tuple of sides, each a list of ids. A row is a list of items."""

    def fill(row):
        return max(sum(map(len, side)) for side in zip(*row, strict=True))

    rows = []  # The row that was last added to is at the end of `recent`.
    recent = []
    for item in sorted(items, key=lambda item: fill([item]), reverse=True):
        fitting = [row for row in reversed(recent) if fill(row) + fill([item]) <= capacity]
        if fitting:
            row = max(fitting, key=fill)
            recent = [other for other in recent if other is not row]
        else:
            rows.append(row := [])
        row.append(item)
        recent.append(row)
    return rows


def text_rows(shard, packing, capacity):
    if packing == "pad":
        return [[(document[:capacity],)] for document in shard]
    pieces = [(d[at : at + capacity],) for d in shard for at in range(0, len(d), capacity)]
    return best_fit(pieces, capacity)


def conversation_rows(shards, packing, capacity):
    """For each shard."""
    kept = [[item for item in shard if max(map(len, item)) <= capacity] for shard in shards]
    if packing == "pad":
        return [[[item] for item in shard] for shard in kept]
    rows = best_fit([item for shard in kept for item in shard], capacity)
    first = next(shard for shard in kept if shard)
    return [rows if shard is first else [] for shard in kept]


class Source:
    """`shards` is a list of shards, each a list of documents, each a list of ids.

    For the task "dpo", a document is two such lists, and `side` says whose rows to give.
    """

    def __init__(self, shards, seq_len, packing, shift, keep_tail, task="pretrain", side=0):
        packing, self.side = packing or OWN_PACKING[task], side
        self.seq_len, self.capacity, self.keep_tail = seq_len, seq_len + shift, keep_tail
        self.packed = None
        if packing == "concat":
            self.ring = [(t, i == 0) for s in shards for d in s for i, t in enumerate(d)]
            inputs = max(0, len(self.ring) - shift)
            self.size = -(-inputs // seq_len) if keep_tail else inputs // seq_len
            ends = accumulate(sum(map(len, shard)) for shard in shards)
            self.firsts = [0, *(min(self.size, -(-end // seq_len)) for end in ends)]
            return
        if task == "pretrain":
            by_shard = [text_rows(shard, packing, self.capacity) for shard in shards]
        else:
            items = [[d if task == "dpo" else (d,) for d in shard] for shard in shards]
            by_shard = conversation_rows(items, packing, self.capacity)
        self.packed = [row for rows in by_shard for row in rows]
        self.size = len(self.packed)
        self.firsts = [0, *accumulate(map(len, by_shard))]

    def row(self, number, cut):
        """Its tokens, each with whether a document starts there."""
        if self.packed is not None:
            pieces = [item[self.side] for item in self.packed[number]]
            return [(t, i == 0) for piece in pieces for i, t in enumerate(piece)]
        at = number * self.seq_len + cut
        return (self.ring if self.keep_tail else self.ring * 2)[at : at + self.capacity]

    def order(self, key, size, shuffle, window):
        if shuffle == "none":
            return range(size)
        if shuffle == "global":
            return shuffled(H(key, 0), range(size))
        firsts = [first * size // self.size for first in self.firsts]
        blocks = shuffled(H(key, 2), list(map(range, firsts, firsts[1:])))
        windows = -(-len(blocks) // window)
        order = []
        for w in range(windows):
            together = blocks[w * len(blocks) // windows : (w + 1) * len(blocks) // windows]
            order += shuffled(H(key, 3 + w), [i for block in together for i in block])
        return order

    def rows(self, key, lap, epoch_samples, shuffle, window):
        for epoch in count():
            for number, done in enumerate(range(0, epoch_samples, self.size)):
                size = min(self.size, epoch_samples - done)
                pass_key = H(key, 1, lap, epoch, number)
                for i in self.order(pass_key, size, shuffle, window):
                    if size < self.size:
                        begin, end = i * self.size // size, (i + 1) * self.size // size
                        yield self.row(begin + H(key, 0, i) % (end - begin), 0)
                    else:
                        yield self.row(i, 0 if shuffle == "none" else H(pass_key, 1) % self.seq_len)


def fields_of(row, seq_len, shift, padding):
    tokens = [token for token, _ in row]
    starts = [is_start or i == 0 for i, (_, is_start) in enumerate(row)]
    labels = [
        -100 if is_start or isinstance(t, Untrained) else t
        for t, is_start in zip(tokens, starts, strict=True)
    ][shift:]
    positions = []
    for is_start in [*starts, True, *[False] * seq_len][:seq_len]:
        positions.append(0 if is_start else positions[-1] + 1)
    return {
        "input_ids": (tokens + [padding] * seq_len)[:seq_len],
        "labels": (labels + [-100] * seq_len)[:seq_len],
        "position_ids": positions,
    }


def samples(
    shard_lists,
    seq_len,
    *,
    padding,
    tasks=None,
    side=0,
    width=1,
    weights=None,
    lap=0,
    seed=0,
    shuffle="global",
    window=8,
    packing=None,
    shift_labels=False,
    mix="weights",
    temperature=1,
    schedule=None,
    resample=None,
    epochs=None,
    steps=None,
    tokens=None,
    stop=None,
    drop_last=True,
):
    """The run's samples, with those of a short last step. `width` is the samples a step."""
    keep_tail = shuffle == "none" and not drop_last
    shard_lists = list(shard_lists)
    tasks = tasks or ["pretrain"] * len(shard_lists)
    sources = [
        Source(shards, seq_len, packing, shift_labels, keep_tail, task, side)
        for shards, task in zip(shard_lists, tasks, strict=True)
    ]
    sizes = [r or s.size for r, s in zip(resample or [None] * len(sources), sources, strict=True)]
    rows = [s.rows(H(0, seed, i), lap, sizes[i], shuffle, window) for i, s in enumerate(sources)]

    stated = {0: whole_weights(weights) if weights else sizes}
    stated |= {step * width: whole_weights(w) for step, w in (schedule or {}).items()}
    phases = [(start, tempered(stated[start], temperature)) for start in sorted(stated)]
    turn = [i for i, size in enumerate(sizes) for _ in range(size if mix == "concat" else 1)]
    chosen = mixed(phases) if mix == "weights" else (i for _ in count() for i in turn)

    stop = stop or ("repeat" if (steps or tokens) and not epochs else "first")
    limits = [steps and steps * width, tokens and tokens // (seq_len * (1 + ("dpo" in tasks)))]
    limits.append(stop == "repeat" and epochs and epochs * sum(sizes))
    left = [(epochs or 1) * size for size in sizes]
    for source in islice(chosen, min(filter(None, limits), default=None)):
        if stop == "first" and left[source] == 0:
            return
        if stop == "last" and all(n <= 0 for n, w in zip(left, phases[-1][1], strict=True) if w):
            return
        left[source] -= 1
        yield fields_of(next(rows[source]), seq_len, shift_labels, padding)
