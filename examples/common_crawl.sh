#!/usr/bin/env bash
# From Common Crawl files to filtered, deduplicated tokens, a report and a short training run.
#
#     examples/common_crawl.sh OUT INPUT...
#     TOKENIZER=bytes TOKENS=100K examples/common_crawl.sh trial crawl/    # quick on a CPU
#
# An INPUT is a WARC or WET file, a folder of them or a URL. Training needs the extra `train`,
# WARC files `web` and URLs `remote`. After a stop, the same command goes on where it was.
set -euo pipefail
(($# >= 2)) || { echo "usage: $0 OUT INPUT..." >&2; exit 2; }
out=$1
shift

# The recipe is FineWeb's: English only, quality rules, MinHash, and addresses masked.
tokenmill prepare "$@" -o "$out/data" --tokenizer "${TOKENIZER:-gpt2}" \
  --recipe web --id-field url --val-fraction 2%
tokenmill verify "$out/data"

# What each step dropped, with examples. Read it before you train on the result.
tokenmill report "$out/data" -o "$out/report.html"

# It ends with the loss on the documents that --val-fraction held out.
tokenmill train "$out/data" -o "$out/run" --tokens "${TOKENS:-1M}" --device auto
