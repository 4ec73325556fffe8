"""What the tests of `stream` share."""

from loader_data import EOS, rows_of

import tokenmill


def stream(inputs, seq_len=64, batch_size=2, **options):
    return tokenmill.stream(inputs, seq_len, batch_size, **{"tokenizer": "bytes"} | options)


def one_a_row(inputs, seq_len=2048, **options):
    return stream(inputs, seq_len, 1, packing="pad", **options)


def texts_of(batches):
    """Of batches that have a whole document a row, from the tokenizer `bytes`."""
    rows = (row["input_ids"] for row in rows_of(batches))
    return [bytes(ids[: ids.index(EOS)]).decode() for ids in rows]
