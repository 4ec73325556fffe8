#!/usr/bin/env bash
# Prepares and inspects the sample. Usage: demo.sh FOLDER_WITH_TOKENMILL
set -euo pipefail
bin=$1
out=build/demo

tokenizer=gpt2
load='
import sys, tokenmill
try:
    tokenmill.Tokenizer.load(sys.argv[1])
except tokenmill.Error as error:
    sys.exit(str(error))'
if ! "$bin/python" -c "$load" $tokenizer; then
  echo "Can't get $tokenizer from the Hugging Face hub: using the built-in bytes tokenizer." >&2
  tokenizer=bytes
fi

show_and_run() {
  printf '\n$ %s\n' "$*"
  "$@"
}
show_and_run "$bin/tokenmill" prepare examples/sample.jsonl -o $out --tokenizer $tokenizer --overwrite
show_and_run "$bin/tokenmill" inspect $out
