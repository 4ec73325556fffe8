"""`tokenmill bench pile` on the six-domain corpus, and its models on a sample of The Pile."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer

import tokenmill
from benchmarks import corpus, tables
from benchmarks.targets import Target
from benchmarks.train.samples import sample
from tokenmill._cli.training_display import TerminalDisplay
from tokenmill._train.evaluation.evaluate import evaluate
from tokenmill._train.prepared import Prepared

FLAGS = "--data-limit 2.1M --epochs 1 --batch-size 16 --lr 0.005 --val-tokens 50K --transformer"
_BYTES_A_DOMAIN = 16e6
_VOCABULARY = 4096  # With GPT-2's 50,257 ids, nearly all the time would go to the head.


def on_the_corpus(source: Path, home: Path) -> str:
    others = {
        "--c4": sample("c4.jsonl.zst"),
        "--wikitext2": sample("wikitext2-raw.test.txt"),
        "--penn-treebank": sample("ptb.test.txt"),
    }
    text, pile = shaped_like_the_pile(source, home), home / "pile-sample"
    tokenizer = small_tokenizer(text, home)
    tokenmill.prepare(
        sample("pile.jsonl.zst"),
        pile,
        tokenizer=tokenizer,
        text_field="contents",
        domain_field="metadata.pile_set_name",
        overwrite=True,
    )
    command = [sys.executable, "-m", "tokenmill", "bench", "pile", *FLAGS.split(), "--no-fetch"]
    command += ["--device=cpu", f"--input={text}", f"--tokenizer={tokenizer}", "--overwrite"]
    command += [f"--output-dir={home}", *(f"{flag}={path}" for flag, path in others.items())]
    summary = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    models = json.loads((home / "pile_cross_dataset_comparison.json").read_text())["pile"]
    waits = [
        Target(f"Waiting for data, {name}", 100 * results["data_wait_share"], "%", 1, False)
        for name, results in models.items()
        if name != "unigram"  # It only counts.
    ]
    runs = {name: results["run"] for name, results in models.items()}
    return "\n\n".join([summary, _on_the_pile(runs, Prepared(pile)), tables.target_table(waits)])


def shaped_like_the_pile(source: Path, home: Path) -> Path:
    """An equal part of each domain."""
    corpus.ensure_built(source)
    path, scratch = home / "six-domains.jsonl", home / "slice.jsonl"
    with path.open("w") as out:
        for domain in corpus.DOMAINS:
            part = corpus.even_slice(corpus.files_of(source, domain), _BYTES_A_DOMAIN, scratch)
            for line in corpus.lines_of(part):
                row = {"text": json.loads(line)["text"], "meta": {"pile_set_name": domain}}
                print(json.dumps(row), file=out)
    scratch.unlink(missing_ok=True)
    return path


def small_tokenizer(text: Path, home: Path) -> Path:
    """Trained on every 16th document."""
    tokenizer, path = ByteLevelBPETokenizer(), home / "small-tokenizer.json"
    lines = itertools.islice(corpus.lines_of((text,)), 0, None, 16)
    texts = (json.loads(line)["text"] for line in lines)
    tokenizer.train_from_iterator(
        texts, _VOCABULARY, show_progress=False, special_tokens=["<|endoftext|>"]
    )
    tokenizer.save(str(path))
    return path


def _on_the_pile(runs: dict[str, str], pile: Prepared) -> str:
    cpu, columns = torch.device("cpu"), []
    with TerminalDisplay() as display:
        for run in runs.values():
            found = evaluate([run], pile, display, device=cpu)
            columns.append(found["domains"] | {"(micro average)": found})
    rows = [
        [name, f"{last['tokens']:,}"]
        + [f"{c[name]['perplexity']:,.0f} ({c[name]['bits_per_byte']:.3f})" for c in columns]
        for name, last in columns[-1].items()
    ]
    return tables.table("Perplexity (bits/byte) on The Pile", ["Domain", "Tokens", *runs], rows)
