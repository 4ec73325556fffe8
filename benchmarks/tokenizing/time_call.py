"""Times one call in a new process, so that nothing is warm, and writes the figures as JSON.

Usage: time_call.py RESULT tokenmill|gigatoken TOKENIZER [JSONL...]

It times loading the tokenizer and, given files, one encode_batch on a list of their texts.
"""

import gc
import hashlib
import importlib
import json
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

result, name, folder, *inputs = sys.argv[1:]
library, is_ours = importlib.import_module(name), name == "tokenmill"
load = library.Tokenizer.load if is_ours else library.Tokenizer
start = perf_counter()
tokenizer = load(folder if is_ours else f"{folder}/tokenizer.json")
figures: dict[str, Any] = {"load_seconds": perf_counter() - start}

if inputs:
    # Or the first call would import it.
    importlib.import_module("tokenmill._token_batch" if is_ours else "awkward")
    gc.disable()
    lines = (line for path in inputs for line in Path(path).read_bytes().splitlines())
    texts = [json.loads(line)["text"] for line in lines]
    options = {"add_special_tokens": False} if is_ours else {}  # gigatoken adds none.
    start = perf_counter()
    batch = tokenizer.encode_batch(texts, **options)
    figures["seconds"] = perf_counter() - start
    figures["ids"] = hashlib.sha256(batch.ids if is_ours else batch.layout.content.data).hexdigest()

Path(result).write_text(json.dumps(figures))
