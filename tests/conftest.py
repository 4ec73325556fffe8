import json
import os
import shutil
from pathlib import Path

import pytest
import zstandard

SHARED = Path(__file__).resolve().parents[2] / "shared"
NO_SHARED = "needs ../shared, which holds other people's text and tokenizer files"
NO_GPU = "needs a GPU"
TEXT_FIELDS = ("text", "raw_content", "contents")

# `make test` runs that folder apart, under tools/offline.
collect_ignore = [] if os.environ.get("TOKENMILL_OFFLINE") else ["offline"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_unexcused_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_unexcused_skip((yield))


def fail_unexcused_skip(report):
    """In CI, only a missing GPU or ../shared excuses a skip."""
    reason = str(report.longrepr)
    if os.environ.get("CI") and report.skipped and NO_SHARED not in reason and NO_GPU not in reason:
        report.outcome = "failed"
        report.longrepr = f"skipped in CI with no excuse: {reason}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder ../shared; the test is skipped where there is none."""
    if not (SHARED / "data").is_dir():
        pytest.skip(NO_SHARED)
    return SHARED


@pytest.fixture(scope="session")
def real_tokenizer(shared, tmp_path_factory):
    """A function from a name in ../shared/data/tokenizers to a folder that can be loaded."""
    root = tmp_path_factory.mktemp("tokenizers")

    def unpack(name):
        source, folder = shared / "data" / "tokenizers" / name, root / name
        if not folder.exists():
            folder.mkdir()
            with zstandard.open(source / "tokenizer.json.zst") as packed:
                (folder / "tokenizer.json").write_bytes(packed.read())
            config = "tokenizer_config.json"
            (folder / config).write_bytes((source / config).read_bytes())
        return folder

    return unpack


@pytest.fixture(scope="session")
def real_texts(shared):
    """The documents of the JSONL and text samples in ../shared/data/text."""
    texts = []
    for path in sorted((shared / "data" / "text").iterdir()):
        if path.suffix == ".txt":
            lines = path.read_text().splitlines(keepends=True)
            texts += ["".join(lines[at : at + 200]) for at in range(0, len(lines), 200)]
        elif ".jsonl" in path.suffixes:
            with (zstandard.open if path.suffix == ".zst" else open)(path, "rb") as stream:
                rows = map(json.loads, stream.read().splitlines())
            texts += [row[key] for row in rows for key in TEXT_FIELDS if key in row]
    return texts


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Where the Loader keeps its packing indexes."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/tokenmill"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def mistake_files(tmp_path_factory):
    from mistake_files import write_all

    return write_all(tmp_path_factory.mktemp("mistakes"))


@pytest.fixture
def among_mistake_files(mistake_files, cache, monkeypatch):
    monkeypatch.chdir(mistake_files)
    yield
    shutil.rmtree("out", ignore_errors=True)
