"""The three stages in plain Python and transformers, writing what `tokenmill bench pipeline` does.

Usage: baseline.py INPUT TOKENIZER FOLDER
"""

import json
import string
import sys
import unicodedata
from itertools import islice
from pathlib import Path

from transformers import PreTrainedTokenizerFast

BATCH_ROWS = 1000
# A list, which str.translate indexes faster than it looks up a dict that lacks most characters.
WITHOUT_PUNCTUATION = [
    None if chr(code) in string.punctuation or unicodedata.category(chr(code))[0] == "P" else code
    for code in range(0x20000)  # Unicode has no punctuation beyond that.
]
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def normalize(text: str) -> str:
    return " ".join(text.lower().translate(WITHOUT_PUNCTUATION).split())


def run(source: Path, tokenizer_name: str, folder: Path) -> None:
    tokenizer = PreTrainedTokenizerFast.from_pretrained(tokenizer_name)
    with (
        source.open(encoding="utf-8") as lines,
        (folder / "normalized.jsonl").open("w", encoding="utf-8") as normalized,
        (folder / "tokenized.jsonl").open("w", encoding="utf-8") as tokenized,
        (folder / "formatted.jsonl").open("w", encoding="utf-8") as formatted,
    ):
        while batch := [json.loads(line) for line in islice(lines, BATCH_ROWS)]:
            rows = [(str(row["id"]), text) for row in batch if (text := normalize(row["text"]))]
            if not rows:
                continue
            encoded = tokenizer([text for _, text in rows], return_attention_mask=False)
            for number, (key, text) in enumerate(rows):
                tokens, ids = encoded.tokens(number), encoded["input_ids"][number]
                rebuilt = tokenizer.convert_tokens_to_string(tokens)
                normalized.write(to_json({"id": key, "text": text}) + "\n")
                tokenized.write(to_json({"id": key, "tokens": tokens}) + "\n")
                record = {
                    "id": key,
                    "text": rebuilt,
                    "token_ids": ids,
                    "token_count": len(ids),
                    "char_count": len(rebuilt),
                }
                formatted.write(to_json(record) + "\n")


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
