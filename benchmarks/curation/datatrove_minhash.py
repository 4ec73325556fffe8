"""Runs datatrove's four MinHash stages, and writes what they took and kept as JSON.

Usage: datatrove_minhash.py INPUT FOLDER RESULT

The settings are the library's defaults, with xxHash. The imports and loading spaCy are not timed,
and the output is not compressed. The steps run in this process, with no executor.
"""

import json
import sys
import time
from pathlib import Path

from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter


def main() -> None:
    source, folder, result = map(Path, sys.argv[1:])
    signatures, buckets, removals, out = (str(folder / name) for name in "1234")
    reader = JsonlReader(str(source.parent), glob_pattern=source.name)
    signer = minhash.MinhashDedupSignature(signatures)
    signer.word_tokenizer.word_tokenize("This loads spaCy.")
    bands = signer.config.num_buckets

    start = time.perf_counter()
    signer.run(reader.run())
    for band in range(bands):
        minhash.MinhashDedupBuckets(signatures, buckets).run(rank=band, world_size=bands)
    minhash.MinhashDedupCluster(buckets, removals).run()
    survivors = minhash.MinhashDedupFilter(removals).run(reader.run())
    kept = sum(1 for _ in JsonlWriter(out, compression=None).run(survivors))
    result.write_text(json.dumps({"seconds": time.perf_counter() - start, "kept": kept}))


if __name__ == "__main__":
    main()
