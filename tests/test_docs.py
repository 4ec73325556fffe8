"""README.md and docs/: their code runs, their links lead somewhere, and their flags exist.

A page's commands, Python statements and recipes run in order, in one folder that starts with the
stand-ins of doc_data.py. `cuda` is the emulator, and a loop ends after two rounds.
"""

import ast
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import doc_data
import pytest
import yaml
from doc_pages import PAGES, ROOT, anchors_of, blocks_of, links_of, spans_of, steps_of

import tokenmill
from tokenmill import _cli as cli
from tokenmill._cli import parser

# What is not run, and why. Python is matched as `ast.unparse` writes it.
NOT_RUN = {
    r"\b(s3|hf|https?)://": "needs S3, the hub or another server",
    r"\bray\b": "starts or joins a Ray, which only tests/offline may",
    r"^(sudo|apt-get|pip|git|make|cmake)\b": "installs, builds, tests or benchmarks the project",
    r"^\S*python (tools/|-m benchmarks)": "works on the source tree",
    r"tokenmill-gpu-check": "needs the pack of `make gpu-check`, and a GPU",
    r"io='cufile'|bench io .*--device": "needs a GPU and NVIDIA's cuFile",
    r"bench pipeline(?!.*(--only data|--runner))": "has Ray among its runners",
    r"bench datasets(?!.*--stand-ins)": "needs data sets from the hub",
    r"bench loader": "takes half a minute even with --quick",
    r"bench io(?!.*--input)": "writes a file of 2 GB",
}
# What is added after a match, to make it small enough for a test on a CPU. The last flag wins.
ADDED = {
    r"tokenmill train .*": " --tokens 2K --batch-size 4 --val-tokens 200",
    r"tokenmill eval .*": " --val-tokens 200",
    r"bench pile .*": " --data-limit 1K --batch-size 2 --d-model 16 --n-layers 1 --val-tokens 200",
    r"bench pipeline .*--only data.*": " --rows 100",
    r"bench pipeline .*--runner.*": " --repeats 1",
    r"bench formats.*": " --repeats 1 --max-tokens 20K",
    r"bench micro.*": " --repeats 1 --rows 20",
    r"bench datasets .*": " --repeats 1 --max-rows 20 --datasets alpaca_small",
    r"bench io .*": " --repeats 1 --seconds 0.01 --block-sizes 4K --depths 1",
    r"(SFT|DPO)Config\(": "use_cpu=True, bf16=False, ",
}
# Any other is run only once someone has seen that it stays in the test's folder.
PROGRAMS = {"tokenmill", "ln", "ls", "cat", "head"}

# The folders that a page takes as prepared, and the pages that leave `model` to the reader.
PREPARED = {
    "docs/bench.md": ["out"],
    "docs/gpu-loader.md": ["out"],
    "docs/gpu-reads.md": ["out"],
    "docs/loader.md": ["web", "code", "math", "chats", "rare", "pairs"],
    "docs/sharing.md": ["out"],
    "docs/storage.md": ["out"],
}
WITH_MODEL = ["docs/loader.md", "docs/stream.md"]

# Flags in the prose that are neither tokenmill's nor those of the repository's scripts.
OTHER_FLAGS = {
    "a placeholder": "--no-FLAG --no-",
    "Docker": "--shm-size",
    "Megatron-LM": "--append-eod --data-path --json-keys --keep-newlines --keep-sequential-samples "
    "--lang --merge-file --output-prefix --partitions --split-sentences --tokenizer-model "
    "--tokenizer-type --train-data-path --valid-data-path --vocab-file",
}

STEPS = {page: steps_of(page) for page in PAGES}
ALL_STEPS = [step for steps in STEPS.values() for step in steps]
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")


def steps_to_run(page):
    return [step for step in STEPS[page] if not any(re.search(r, step.text) for r in NOT_RUN)]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    doc_data.write_inputs(folder / "inputs")
    doc_data.write_hub_cache(folder / "hub")
    return folder


@pytest.fixture
def workplace(stand_ins, tmp_path, monkeypatch, cache):
    """Pages run in this process, since a new one takes seconds to import torch."""
    import datasets
    import huggingface_hub
    from trained import one_thread

    # The libraries have read their variables by now.
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(stand_ins / "hub"))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(stand_ins / "hub"))
    monkeypatch.setenv("TOKENMILL_EMULATE_GPU", "1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(shutil.copytree(stand_ins / "inputs", tmp_path / "work"))
    with one_thread():
        yield


def shrunk(step):
    text = step.text
    for pattern, addition in ADDED.items():
        text = re.sub(pattern, rf"\g<0>{addition}", text)
    return text


def run_command(step):
    from trained import command

    line = shrunk(step).removeprefix(".venv/bin/")
    program, *arguments = shlex.split(line)
    assert program in PROGRAMS, f"add it to PROGRAMS, or to NOT_RUN with a reason: {step}"
    if re.match("tokenmill (train|eval|bench)", line):  # These import torch or matplotlib.
        status, _, errors = command(*arguments)
    else:
        bash = ["bash", "-o", "pipefail", "-c", line]
        done = subprocess.run(bash, capture_output=True, text=True, timeout=120, check=False)
        status, errors = done.returncode, done.stderr
    assert status == 0, f"{step}\n{errors}"


def run_statement(step, names):
    tree = ast.parse(shrunk(step))
    for loop in ast.walk(tree):
        if isinstance(loop, ast.For):
            loop.iter = ast.parse(f"two_of({ast.unparse(loop.iter)})", mode="eval").body
    exec(compile(ast.increment_lineno(tree, step.line - 1), ROOT / step.page, "exec"), names)


def recipe_file(step):
    """A comment on its first line may name it."""
    named = re.match(r"# (\S+\.yaml)\n", step.text)
    return Path(named[1] if named else f"line-{step.line}.yaml")


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("page", [page for page in PAGES if steps_to_run(page)])
def test_page_runs(page):
    steps = steps_to_run(page)
    names = {"__name__": "page", "two_of": lambda items: itertools.islice(items, 2)}
    if page in WITH_MODEL:
        from transformers import AutoModelForCausalLM

        names["model"] = AutoModelForCausalLM.from_pretrained("gpt2")
    for name in PREPARED.get(page, []):
        doc_data.prepare_folder(name)
    for step in steps:
        if step.language == "yaml":
            recipe_file(step).write_text(step.text)

    for step in steps:
        if step.language == "sh":
            run_command(step)
        elif step.language == "python":
            run_statement(step, names)
        else:
            options = {"tokenizer": "gpt2", "recipe": recipe_file(step)}
            assert tokenmill.prepare("crawl", f"line-{step.line}", **options)["documents"], step
    names.clear()  # Ends the page's loaders and their threads.


def test_no_entry_is_stale():
    run = [step for page in PAGES for step in steps_to_run(page)]
    spans = " ".join(span for page in PAGES for span in spans_of(page))
    stale = [rule for rule in NOT_RUN if not any(re.search(rule, s.text) for s in ALL_STEPS)]
    stale += [rule for rule in ADDED if not any(re.search(rule, step.text) for step in run)]
    stale += [page for page in [*PREPARED, *WITH_MODEL] if page not in {s.page for s in run}]
    stale += sorted(set(" ".join(OTHER_FLAGS.values()).split()) - set(FLAG.findall(spans)))
    assert not stale


def command_lines(step):
    if step.language == "yaml":
        scalars = [event for event in yaml.parse(step.text) if isinstance(event, yaml.ScalarEvent)]
        return [scalar.value for scalar in scalars]
    return step.text.replace("\\\n", "").splitlines() if step.language == "sh" else []


def test_commands_parse_even_if_not_run():
    targets = re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    wrong, parsed = [], 0
    for step in ALL_STEPS:
        for line in command_lines(step):
            if ours := re.match(r"\s*(?:\S*/)?tokenmill ([^|]*)", line):
                parsed += 1
                try:
                    parser.parse(cli, shlex.split(re.sub(r"\$\(.*\)", "1", ours[1])))
                except tokenmill.UsageError as error:
                    wrong.append(f"{step}\n{error}")
            elif make := re.match(r"make ([a-z][\w-]*)", line):
                wrong += [] if make[1] in " ".join(targets).split() else [str(step)]
    assert parsed
    assert not wrong


def test_json_parses_and_cpp_compiles():
    blocks = [block for page in PAGES for block in blocks_of(page)]
    assert all(json.loads(block.text) for block in blocks if block.language == "json")
    for block in blocks:
        includes = re.findall(r"#include .*\n", block.text)
        if block.language == "cpp" and includes:
            body = re.sub(r"#include .*\n", "", block.text)
            source = "".join(includes) + (body if "main(" in body else f"int main() {{{body}}}")
            compiler = ["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", "-xc++", "-"]
            assert subprocess.run(compiler, input=source, text=True, check=False).returncode == 0


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in links_of(page)]
    broken = []
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page}: {link}")
    assert links
    assert not broken


def flags_in(command):
    if hasattr(command, "COMMANDS"):
        return set().union(*map(flags_in, parser.commands_of(command).values()))
    return set(parser.parser_of("tokenmill", command).flags())


def test_flags_in_the_prose_exist():
    commands = {name: flags_in(command) for name, command in parser.commands_of(cli).items()}
    known = set(" ".join(OTHER_FLAGS.values()).split()).union(["--version"], *commands.values())
    for folder in ["benchmarks", "examples", "tools"]:
        for script in (ROOT / folder).rglob("*.py"):
            known.update(re.findall(r'\badd\w*\(\s*"(--[\w-]+)', script.read_text()))
    unknown = []
    for page in PAGES:
        for span in spans_of(page):
            first = span.removeprefix("tokenmill ").split(" ")[0]
            if first in commands or first.startswith("--"):
                allowed = commands.get(first, known)
                unknown += [f"{page}: {flag}" for flag in set(FLAG.findall(span)) - allowed]
    assert not unknown
