"""Runs the installed `tokenmill` on each input, and compares its ids with those of `tokenizers`.
Then curates them in worker processes, which takes other libraries and package data.

Usage: check_main_job.py SAMPLE_JSONL COPY_OF_SAMPLE...
"""

import json
import subprocess
import sys
from pathlib import Path

from tokenizers.implementations import ByteLevelBPETokenizer

import tokenmill

EOS = "<|endoftext|>"
COMMAND = Path(sys.executable).with_name("tokenmill")

sample, *inputs = sys.argv[1:]
texts = [json.loads(line)["text"] for line in Path(sample).read_bytes().splitlines()]
oracle = ByteLevelBPETokenizer()
oracle.train_from_iterator(texts, vocab_size=400, special_tokens=[EOS], show_progress=False)
oracle.save("tokenizer.json")
expected = [[*oracle.encode(text).ids, oracle.token_to_id(EOS)] for text in texts]

if not Path(tokenmill.__file__).is_relative_to(sys.prefix):
    sys.exit(f"imported {tokenmill.__file__}, not the installed package")
for name in inputs:
    out = f"{name}.out"
    subprocess.run(
        [COMMAND, "prepare", name, "-o", out, "--tokenizer", "tokenizer.json"], check=True
    )
    data = tokenmill.Dataset(out)
    if [document.tolist() for document in data] != expected:
        sys.exit(f"{name}: the ids differ from those of `tokenizers`")
    print(f"{name}: {len(data)} documents, with the ids of `tokenizers`")

Path("recipe.yaml").write_text("tokenizer: bytes\nnormalize: nfkc\ndedup: exact\nlanguage: en\n")
flags = ["--recipe", "recipe.yaml", "--runner", "processes"]
subprocess.run([COMMAND, "prepare", *inputs, "-o", "curated", *flags], check=True)
subprocess.run([COMMAND, "report", "curated"], check=True)
if "dedup:exact" not in Path("curated/report.html").read_text():
    sys.exit("the copies of the sample were not found to be duplicates")
