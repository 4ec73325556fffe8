"""Loads a JSONL file with `datasets`, and maps `apply_chat_template` over it. It makes no masks.

Usage: run_map.py INPUT TOKENIZER FOLDER PROCESSES

FOLDER/facts.json gets the rows, the Arrow files that hold their ids, and the seconds after the
imports and the tokenizer's loading.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import datasets
from transformers import PreTrainedTokenizerFast

from benchmarks.finetune.messages import messages_of

BATCH_ROWS = 100


def tokenize(batch: dict[str, list[Any]]) -> dict[str, Any]:
    rows = (dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True))
    chats = [*map(messages_of, rows)]
    return {"input_ids": tokenizer.apply_chat_template(chats, tokenize=True, return_dict=False)}


def run(source: str, folder: Path, processes: int) -> None:
    start = time.perf_counter()
    rows = datasets.Dataset.from_json(source, cache_dir=str(folder))
    mapped = rows.map(
        tokenize,
        batched=True,
        batch_size=BATCH_ROWS,
        writer_batch_size=BATCH_ROWS,
        remove_columns=rows.column_names,
        num_proc=processes if processes > 1 else None,  # With 1 it would start a process.
        new_fingerprint="ids",  # Or it would hash the tokenizer.
    )
    files = [file["filename"] for file in mapped.cache_files]
    facts = {"rows": len(mapped), "seconds": time.perf_counter() - start, "files": files}
    (folder / "facts.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # Each CPU has a process.
    datasets.disable_progress_bars()
    # A global reaches the forked workers without being pickled.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(sys.argv[2])
    run(sys.argv[1], Path(sys.argv[3]), int(sys.argv[4]))
    os._exit(0)  # Freeing it all would only add time.
