"""gigatoken, by encode_files, which reads and parses the JSONL in Rust."""

import threading
from itertools import pairwise

import gigatoken
import numpy as np

from benchmarks.peers.job import Shard, finish, start

job = start()
tokenizer = gigatoken.Tokenizer(job.tokenizer_json)
source = gigatoken.JsonlFileSource(job.inputs, field="text")
layout = tokenizer.encode_files(source, parallel=job.workers > 1).layout
ids, offsets = layout.content.data, layout.offsets.data

# It has no file output. Each worker writes an equal share of the ids, so that none idles.
cuts = np.searchsorted(offsets, np.linspace(0, offsets[-1], job.workers + 1))
writers = [
    threading.Thread(target=Shard(job, f"{n:03}").write, args=(ids, offsets[first : last + 1]))
    for n, (first, last) in enumerate(pairwise(cuts))
]
for writer in writers:
    writer.start()
for writer in writers:
    writer.join()
finish()
