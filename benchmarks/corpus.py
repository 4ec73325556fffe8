"""The benchmark's input files: the corpus, and slices and multiples of it."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

DOMAINS = ("english", "dictionary", "technical", "code", "multilingual", "cjk")
WHOLE_CORPUS = "all"

Files = tuple[Path, ...]


def ensure_built(corpus: Path) -> None:
    if (corpus / "manifest.json").exists():
        return
    print(f"Building the corpus in {corpus}, once.", file=sys.stderr)
    builder = Path(__file__).with_name("build_corpus.py")
    if subprocess.run([sys.executable, builder, corpus], check=False).returncode != 0:
        sys.exit(
            "The corpus is built from Debian 12's packages. There, run `apt-get update` and try "
            f"again; elsewhere, copy a corpus that was built there to {corpus}."
        )


def files_of(corpus: Path, domain: str) -> Files:
    names = DOMAINS if domain == WHOLE_CORPUS else (domain,)
    return tuple(corpus / f"{name}.jsonl" for name in names)


def size_of(files: Files) -> int:
    return sum(path.stat().st_size for path in files)


def lines_of(files: Files) -> Iterator[bytes]:
    for path in files:
        with path.open("rb", buffering=1 << 20) as file:
            yield from file


def even_slice(files: Files, limit: float | None, path: Path) -> Files:
    """About `limit` bytes of whole records, with every part of the files given its share."""
    if limit is None or limit >= size_of(files):
        return files
    share = limit / size_of(files)
    seen = taken = 0
    with path.open("wb") as out:
        for line in lines_of(files):
            # Deciding before counting the record favours neither long records nor short ones.
            if taken <= share * seen:
                taken += out.write(line)
            seen += len(line)
    return (path,)


def concatenate(files: Files, path: Path) -> Files:
    with path.open("wb") as out:
        for source in files:
            with source.open("rb") as file:
                shutil.copyfileobj(file, out, 1 << 20)
    return (path,)


def three_lines(path: Path) -> Files:
    path.write_text("".join(f'{{"text": "This is line {n} of three."}}\n' for n in (1, 2, 3)))
    return (path,)
