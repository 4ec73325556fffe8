"""Mistakes on the command line. Each gets one line that names the fix, and no traceback."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import threading
import venv
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from file_server import hub_environment
from prepared import COMMAND, write

from tokenmill import Dataset
from tokenmill import _cli as cli

pytestmark = pytest.mark.usefixtures("among_mistake_files")

FAILED, USAGE = 1, 2
EXTRAS = tuple(
    "aiohttp fastwarc matplotlib pypdfium2 ray resiliparse s3fs torch transformers".split()
)
PREPARE = "prepare rows.jsonl -o out --tokenizer bytes"
CHATS = "prepare chats.jsonl -o out --tokenizer bytes"
TRAIN = "train mixed -o out --d-model 16 --n-layers 1 --seq-len 16 --batch-size 2"

# The command, its exit status, and what its one line must hold. mistake_files.py makes the files,
# `Hub` has the models of `owner`, and after "bare:" the command runs with no extra installed.
COMMANDS = [
    # Paths
    ("prepare rows.json -o out --tokenizer bytes", FAILED, ["did you mean rows.jsonl?"]),
    ("prepare absent.txt -o out --tokenizer bytes", FAILED, ["absent.txt", "check the path"]),
    ("prepare org/corpus -o out --tokenizer bytes", FAILED, ["hf://datasets/org/corpus"]),
    ("prepare '' -o out --tokenizer bytes", USAGE, ["is a variable unset"]),
    ("prepare plain -o out --tokenizer bytes", FAILED, ["tokenized already", "tokenmill convert"]),
    ("prepare wet.paths -o out --tokenizer bytes", FAILED, ["https://data.commoncrawl.org/"]),
    ("prepare refused.wet.gz -o out --tokenizer bytes", FAILED, ["download it again"]),
    ("prepare rows.jsonl -o - --tokenizer bytes", USAGE, ["standard output", "-o"]),
    (f"{PREPARE} --block-words absent.txt", FAILED, ["absent.txt", "check the path"]),
    ("prepare 'crawl/*.gz' -o out --tokenizer bytes", FAILED, ["crawl/*.gz", "no file matches"]),
    ("prepare htp://host/a -o out --tokenizer bytes", USAGE, ["htp://", "https://"]),
    (
        "prepare rows.jsonl -o notes.txt --tokenizer bytes",
        FAILED,
        ["notes.txt", "is a file", "name another"],
    ),
    ("prepare rows.jsonl -o . --tokenizer bytes", FAILED, ["other files", "an empty folder"]),
    ("prepare rows.jsonl -o gs://bucket/out --tokenizer bytes", USAGE, ["s3://"]),
    ("prepare rows.jsonl -o plain --tokenizer bytes --pii", FAILED, ["--pii", "--overwrite"]),
    (f"{PREPARE} --recipe fineweb", USAGE, ["fineweb", "YAML file, or web"]),
    ("prepare cut.jsonl.gz -o out --tokenizer bytes", FAILED, ["truncated", "download or copy"]),
    # Commands and flags
    ("", USAGE, ["name a command", "prepare, inspect"]),
    ("prepar rows.jsonl", USAGE, ['did you mean "prepare"']),
    ("bench", USAGE, ["pipeline, formats"]),
    ("bench lodaer", USAGE, ['did you mean "loader"']),
    ("bench loader --quik", USAGE, ["did you mean --quick"]),
    ("prepare rows.jsonl out --tokenizer bytes", USAGE, ["name the output with -o"]),
    ("prepare rows.jsonl --out out --tokenizer bytes", USAGE, ["did you mean --output"]),
    ("prepare --input rows.jsonl --output-prefix out", USAGE, ["--input", "no flag in front"]),
    (f"{PREPARE} --text_field=text", USAGE, ["did you mean --text-field"]),
    (f"{PREPARE} --dedupe exact", USAGE, ["did you mean --dedup"]),
    (f"{PREPARE} -overwrite", USAGE, ["did you mean --overwrite"]),
    (f"{PREPARE} -output=other", USAGE, ["did you mean --output"]),
    (f"{PREPARE} -out other", USAGE, ["did you mean --output"]),
    (f"{PREPARE} --text-split ---", USAGE, ["--text-split=---"]),
    ("prepare --block-words notes.txt rows.jsonl -o out", USAGE, ["before any flag"]),
    (
        "prepare -o plain --tokenizer bytes -- notes.txt --overwrite",
        FAILED,
        ["--overwrite: cannot"],
    ),
    (f"{PREPARE} --zebra", USAGE, ["tokenmill prepare --help"]),
    (f"{PREPARE} --append-eod", USAGE, ["--eos none"]),
    (f"{PREPARE} --json-keys text", USAGE, ["--text-field"]),
    (f"{PREPARE} --dedup", USAGE, ["needs a value", "minhash"]),
    (f"{PREPARE} --max-rejects", USAGE, ["needs a value", "1%)"]),
    (f"{PREPARE} --dedup exact minhash", FAILED, ["exact,minhash"]),
    (f"{PREPARE} --pii true", FAILED, ["takes no value"]),
    ("inspect plain first", USAGE, ["INDEX takes a whole number"]),
    (f"{TRAIN} --steps 10", USAGE, ["--tokens"]),
    # Fields
    (f"{PREPARE} --where 'scor>=3'", FAILED, ["scor", "its spelling in --where"]),
    (f"{CHATS} --chat-template chatml --max-length 5", FAILED, ["raise --max-length"]),
    (f"{PREPARE} --text-field content", FAILED, ['"content"', "--text-field text"]),
    (f"{PREPARE} --text-field score", FAILED, ["a number", "--text-field text"]),
    (f"{PREPARE} --keep-fields score", USAGE, ["--format parquet"]),
    (f"{PREPARE} --keep-fields link --format jsonl", FAILED, ['"link"', "--keep-fields"]),
    (f"{PREPARE} --task sft", FAILED, ["fields found: text", "--messages-field"]),
    (f"{PREPARE} --max-length 2048", USAGE, ["is for conversations", "leave it out"]),
    (f"{CHATS} --prompt-field question", USAGE, ["--response-field"]),
    (f"{CHATS} --chat-template chatml --task dpo", FAILED, ["--chosen-field"]),
    (f"{CHATS} rows.jsonl --chat-template chatml", FAILED, ["a folder of its own"]),
    # Tokenizers and templates
    ("prepare rows.jsonl -o out", USAGE, ["--tokenizer", "gpt2"]),
    ("prepare rows.jsonl -o out --tokenizer ./tok.json", FAILED, ["./tok.json", "a hub id"]),
    (
        "prepare rows.jsonl -o out --tokenizer empty",
        FAILED,
        ["no tokenizer.json", "save_pretrained"],
    ),
    ("prepare rows.jsonl -o out --tokenizer owner/gated", FAILED, ["gated", "hf auth login"]),
    ("prepare rows.jsonl -o out --tokenizer owner/absent", FAILED, ["owner/absent", "the name"]),
    ("prepare rows.jsonl -o out --tokenizer owner/gguf", FAILED, ["save_pretrained"]),
    (f"{PREPARE} --eos '</s>'", USAGE, ["--eos '<|endoftext|>'"]),
    ("prepare rows.jsonl -o out --tokenizer owner/mirrored", FAILED, ["no such", "the name"]),
    (f"{CHATS} --chat-template plain/manifest.json", USAGE, ['no config with a "chat_template"']),
    (CHATS, USAGE, ["no chat template", "--chat-template"]),
    (f"{CHATS} --chat-template llama3", USAGE, ["llama3", "chatml"]),
    # Values
    (f"{PREPARE} --filter goper", USAGE, ['did you mean "gopher"']),
    (f"{PREPARE} --recipe recipe.yaml", USAGE, ["recipe.yaml:1", 'did you mean "filter"']),
    (f"{PREPARE} --dedup fuzzy", USAGE, ["minhash"]),
    (f"{PREPARE} --language english", USAGE, ['did you mean "en"']),
    (f"{PREPARE} --filter gopher --set min_words=3", USAGE, ['"gopher.min_words"']),
    (f"{PREPARE} --where score", USAGE, ["quotes", "'score>=3'"]),
    (f"{PREPARE} --classifier lid.176.bin", USAGE, ["'lid.176.bin:en>0.65'"]),
    (f"{PREPARE} --val-fraction 10", USAGE, ["5% or 0.05"]),
    (f"{PREPARE} --dedup minhash --set minhash.threshold=0.8", USAGE, ["minhash.bands"]),
    (f"{PREPARE} --shard-size 1B", USAGE, ["1G"]),
    ("prepare long.txt -o out --tokenizer bytes --shard-size 9", USAGE, ["is in bytes", "1G"]),
    (f"{PREPARE} --shard-size big", USAGE, ["500M"]),
    (f"{PREPARE} --max-rows 1,000", USAGE, ["5000"]),
    (f"{PREPARE} --max-tokens 10", FAILED, ["--max-tokens", "raise it"]),
    (f"{PREPARE} --workers -1", USAGE, ["from 1"]),
    (f"{PREPARE} --format bin", USAGE, ["megatron"]),
    (f"{PREPARE} --device gpu", USAGE, ["cuda"]),
    (f"{PREPARE} --ray-address auto", USAGE, ["--runner ray"]),
    # Extras
    ("bare: prepare a.warc -o out --tokenizer bytes", FAILED, ["'tokenmill[web]'"]),
    ("bare: prepare a.pdf -o out --tokenizer bytes", FAILED, ["'tokenmill[pdf]'"]),
    (f"bare: {PREPARE} http://127.0.0.1:9/a.jsonl", FAILED, ["'tokenmill[remote]'"]),
    (f"bare: {TRAIN}", FAILED, ["'tokenmill[train]'"]),
    (f"bare: {PREPARE} --runner ray", FAILED, ["'tokenmill[ray]'"]),
    ("bare: eval run plain", FAILED, ["'tokenmill[train]'"]),
    ("bare: bench plot --metrics metrics.csv --output-dir out", FAILED, ["'tokenmill[plots]'"]),
    # Prepared folders
    ("inspect empty", FAILED, ["empty", "prepare"]),
    ("inspect absent", FAILED, ["no such folder", "check the path"]),
    ("inspect mixed/train/Books/", FAILED, ["name that, mixed,"]),
    ("inspect plain/manifest.json", FAILED, ["name that, plain,"]),
    ("inspect unfinished", FAILED, ["not finished", "again"]),
    ("inspect truncated", FAILED, ["000000-000000.bin", "--overwrite"]),
    ("inspect plain 40", USAGE, ["there are 40, counted from 0"]),
    ("inspect plain --split val", FAILED, ["--val-fraction"]),
    ("inspect mixed --split validation", USAGE, ['"val"']),
    ("inspect plain --domain Github", FAILED, ["--domain-field"]),
    ("inspect mixed --domain github", FAILED, ['"Github"']),
    ("verify rows.jsonl", FAILED, ["rows.jsonl", "prepare"]),
    ("verify unfinished", FAILED, ["not finished", "again"]),
    ("convert plain -o out", USAGE, ["--format", "--merge"]),
    ("convert plain -o plain --format jsonl", USAGE, ["in place", "-o"]),
    ("convert plain -o mixed --format jsonl", FAILED, ["--overwrite"]),
    ("convert plain -o out --format csv", USAGE, ["parquet"]),
    ("convert text -o out --format megatron", FAILED, ["not tokens", "tokenmill prepare"]),
    ("report plain -o empty", FAILED, ["empty", "-o"]),
    ("report plain -o rows.jsonl", FAILED, ["rows.jsonl", "-o"]),
    # Training
    ("train rows.jsonl -o out", FAILED, ["a file", "tokenmill prepare"]),
    ("train records -o out", FAILED, ["tokenmill convert", "--format megatron"]),
    ("train text -o out", FAILED, ["--tokenizer"]),
    ("train sft -o out", FAILED, ["conversations", "--task pretrain"]),
    ("train plain -o out --seq-len 100000", FAILED, ["lower --seq-len"]),
    (f"{TRAIN} -o plain", FAILED, ["other files", "a new folder"]),
    (f"{TRAIN} --weight github=0.4", USAGE, ["Github"]),
    (f"{TRAIN} --weight Github=40", USAGE, ["at most 1"]),
    (f"{TRAIN} --weight Github:0.4", USAGE, ["NAME=W"]),
    (f"{TRAIN} --epochs 2 --tokens 1K", USAGE, ["not both"]),
    (f"{TRAIN} --n-heads 2", USAGE, ["--n-heads", "leave it out"]),
    ("eval owner/gated plain", FAILED, ["accept its terms"]),
    ("eval plain run", USAGE, ["the model first"]),
    ("eval empty plain", FAILED, ["a run's folder"]),
    # Benchmarks
    ("bench compare rows.jsonl rows.jsonl", FAILED, ["`tokenmill bench` wrote"]),
    ("bench plot --metrics absent.csv --output-dir out", FAILED, ["tokenmill bench pipeline"]),
    ("bench formats --output-dir notes.txt", FAILED, ["notes.txt", "--output-dir"]),
    ("bench loader --peers megatorn --output-dir out", USAGE, ["megatron-core"]),
]


class Hub(BaseHTTPRequestHandler):
    """Has no file. Its answer depends on the model's name."""

    def do_HEAD(self):
        answers = {
            "gated": (401, "GatedRepo"),
            "gguf": (404, "EntryNotFound"),
            "mirrored": (404, ""),
        }
        status, code = answers.get(self.path.split("/")[2], (401, "RepoNotFound"))
        self.send_response(status)
        if "mirrored" not in self.path:  # A mirror gives only the status.
            self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """The interpreter of an environment that links to all of this one's packages but the extras."""
    root = tmp_path_factory.mktemp("bare")
    venv.create(root, symlinks=True)
    (packages,) = root.glob("lib/python*/site-packages")
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.lower().startswith(EXTRAS):
            (packages / path.name).symlink_to(path)
    return root / "bin/python"


def exit_status(command, bare_python, environment):
    """Only a command that needs the hub or another environment gets a process of its own."""
    arguments = shlex.split(command.removeprefix("bare:"))
    if command.startswith("bare:") or "owner/" in command:
        python = bare_python if command.startswith("bare:") else sys.executable
        return subprocess.call([python, "-m", "tokenmill", *arguments], env=environment)
    try:
        return cli.main(arguments)
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(("command", "status", "words"), COMMANDS, ids=[row[0] for row in COMMANDS])
def test_a_mistaken_command_gives_one_line(
    command, status, words, bare_python, hub, tmp_path, capfd
):
    found = exit_status(command, bare_python, hub_environment(hub, tmp_path))
    out, err = capfd.readouterr()
    assert re.fullmatch(r"tokenmill: error: .*\n", err), err
    assert [word for word in words if word not in err] == [], err
    assert (found, out) == (status, "")


@pytest.mark.parametrize("command", ["inspect plain", "verify plain --json", "prepare --help"])
def test_a_closed_pipe_is_no_error(command, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = subprocess.run(
            [*COMMAND, *command.split()], stdout=closed, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("command", ["inspect {}", "verify plain {}", PREPARE + " --tokenizer {}"])
def test_a_secret_in_a_url_is_not_repeated(command, capfd):
    assert cli.main(command.format("https://me:hush@127.0.0.1:9/a?key=hush").split()) != 0
    assert "hush" not in capfd.readouterr().err


def test_dashes_can_be_values_and_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "-h", b"a\n--\nb\n--\nc")
    assert cli.main("prepare -o out --tokenizer bytes --text-split=-- --no-eos -- -h".split()) == 0
    assert [bytes(ids.tolist()).strip() for ids in Dataset("out")] == [b"a", b"b", b"c"]
