"""The inputs and folders that the tests of mistakes name."""

import gzip
import json

from page_data import html, pdf, response
from prepared import prepare, stop_at_the_end, write


def write_all(root):
    def json_lines(name, rows):
        return write(root / name, "".join(json.dumps(row) + "\n" for row in rows).encode())

    rows = json_lines(
        "rows.jsonl",
        (
            {"text": f"The mill turns {i} times. " * 4, "score": i, "meta": {"set": name}}
            for i, name in enumerate(["Github", "Books"] * 20)
        ),
    )
    chats = json_lines("chats.jsonl", [{"question": "Does it turn?", "answer": "Yes."}] * 3)
    json_lines("ids.jsonl", [{"input_ids": [1, 2]}])
    json_lines("speakers.jsonl", [{"messages": [{"speaker": "user", "utterance": "Hello."}]}])
    write(root / "notes.txt", b"The mill turns. " * 20)
    write(root / "long.txt", b"The mill turns. " * 20_000)
    write(root / "wet.paths", b"crawl-data/segments/1/wet/a.warc.wet.gz\n")
    write(root / "refused.wet.gz", b'<?xml version="1.0"?>\n<Error><Code>SlowDown</Code></Error>')
    write(root / "a.warc", response(html("The mill turns.").encode()))
    write(root / "a.pdf", pdf(["The mill turns."]))
    columns = b"runner,rows,secs,rows_per_sec,peak_mb,bytes_out\n"
    write(root / "metrics.csv", columns + b"single,10,1,10,5,100\n")
    write(root / "cut.jsonl.gz", gzip.compress(rows.read_bytes())[:-30])
    write(root / "recipe.yaml", b"filters: [gopher]\n")
    (root / "empty").mkdir()

    prepare(rows, root / "plain")
    prepare(rows, root / "mixed", domain_field="meta.set", val_fraction=0.25)
    prepare(rows, root / "records", format="jsonl")
    prepare(rows, root / "text", tokenizer="none")
    prepare(chats, root / "sft", chat_template="chatml")
    prepare(rows, root / "truncated")
    (root / "truncated/train/000000-000000.bin").write_bytes(b"a\0")
    stop_at_the_end(rows, root / "unfinished")
    return root
