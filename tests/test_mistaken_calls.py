"""Mistakes in Python. Each gets an error of one line that names the fix, or a warning."""

import json
import os
import warnings
from pathlib import Path

import pytest
from prepared import prepare, write

import tokenmill
from tokenmill import Dataset, Error, Loader, Tokenizer, UsageError, convert, stream, verify

pytestmark = pytest.mark.usefixtures("among_mistake_files")


def preparing(inputs="rows.jsonl", **options):
    return prepare(inputs, "out", **options)


def streaming(inputs="rows.jsonl", **options):
    return stream(inputs, 16, 2, tokenizer="bytes", **options)


def resume(reader, other):
    reader.load_state_dict(other.state_dict())


# The call, the class of its error, and what its one line must hold.
CALLS = [
    (lambda: preparing(textfield="text"), UsageError, ['did you mean "text_field"']),
    (
        lambda: tokenmill.prepare("rows.jsonl", "out", tokeniser="bytes"),
        UsageError,
        ['"tokenizer"'],
    ),
    (lambda: preparing(num_proc=2), UsageError, ["--workers"]),
    (lambda: preparing(tokenizer=object()), UsageError, ["save_pretrained"]),
    (lambda: preparing(dedup=True), UsageError, ["minhash"]),
    (lambda: prepare("rows.jsonl", None), UsageError, ["the output must be a path"]),
    (lambda: verify(Dataset("plain")), UsageError, ["a path, not Dataset"]),
    (lambda: convert("plain", "out", fromat="jsonl"), UsageError, ['did you mean "format"']),
    (lambda: Tokenizer("gpt2"), UsageError, ["Tokenizer.load"]),
    (lambda: Dataset("mixed", domain=["Github", "Books"]), UsageError, ["a Loader"]),
    (lambda: Dataset("plain")["train"], TypeError, ["split="]),
    (lambda: Loader("mixed", 16, 2, split="val"), UsageError, ["tokenmill.Dataset"]),
    (lambda: Loader("plain", 16, 2, num_workers=2), UsageError, ["pass threads"]),
    (lambda: Loader([("plain", 0.5)], 16, 2), UsageError, ["weights go in a dict"]),
    (lambda: Loader("mixed/val", 16, 2), Error, ['Dataset("', "split="]),
    (lambda: Loader("unfinished/train", 16, 2), Error, ["not finished"]),
    (lambda: streaming(num_workers=2), UsageError, ["pass threads"]),
    (lambda: streaming(epoch=2), UsageError, ['did you mean "epochs"']),
    (lambda: streaming(io="mmap"), UsageError, ["for prepared folders"]),
    (lambda: preparing(stages=str.lower), UsageError, ["stages=[my_filter]"]),
    (lambda: preparing(stages=[bool]), Error, ["a list of texts"]),
    (lambda: preparing(recipe={"dedup": "exact"}), UsageError, ["YAML file"]),
    (lambda: preparing({"train": ["a"]}), UsageError, ["one of its splits"]),
    (lambda: preparing([{"content": "a"}]), Error, ["content"]),
    (lambda: preparing("ids.jsonl"), Error, ["these are tokens"]),
    (lambda: preparing("speakers.jsonl"), Error, ["role and content"]),
    (lambda: Dataset("records"), Error, ["tokenmill convert"]),
    (lambda: Dataset("mixed", split="test"), UsageError, ['"val"']),
    (lambda: Dataset("mixed", domain="github"), Error, ['"Github"']),
    (lambda: Loader("absent", 16, 2), Error, ["absent", "check the path"]),
    (lambda: Loader("rows.jsonl", 16, 2), Error, ["tokenmill prepare"]),
    (lambda: Loader("unfinished", 16, 2), Error, ["not finished"]),
    (lambda: Loader("sft/train", 64, 2), Error, ["without its mask", "that folder"]),
    (lambda: Loader("sft", 4, 2), Error, ["raise seq_len"]),
    (lambda: Loader("plain", 10**6, 2), Error, ["lower seq_len"]),
    (lambda: Loader("plain", "16", 2), UsageError, ["seq_len", "whole number"]),
    (lambda: Loader("plain", 16, 2, packing="bfd"), UsageError, ['"best_fit"']),
    (lambda: Loader("plain", 16, 2, rank=1), UsageError, ["world_size"]),
    (lambda: Loader("plain", 16, 2, return_tensors="torch"), UsageError, ['"pt"']),
    (lambda: resume(Loader("plain", 16, 2), Loader("mixed", 16, 2)), Error, ["the data", "plain"]),
    (lambda: resume(Loader("plain", 16, 2), Loader("plain", 32, 2)), Error, ["seq_len was 32"]),
    (
        lambda: resume(*(Loader({"plain": 1, "mixed": share}, 16, 2) for share in (1, 2))),
        Error,
        ["new_weights=True"],
    ),
    (lambda: Loader("plain", 16, 2).load_state_dict("state.json"), Error, ["state_dict()"]),
    (lambda: resume(streaming(), streaming("notes.txt")), Error, ["another stream"]),
    (lambda: streaming({"rows.jsonl": 0.7, "notes.txt": 0.3}), UsageError, ["a Loader"]),
    (lambda: streaming(recipe="web"), UsageError, ["dedup=False"]),
    (lambda: streaming(workers=2), UsageError, ["threads="]),
    (lambda: streaming(split="val"), UsageError, ["val_fraction"]),
    (lambda: Tokenizer.load("./tok.json"), Error, ["a hub id"]),
    (lambda: Tokenizer.load("bytes").decode([-100, 65]), UsageError, ["drop negative ids"]),
    (lambda: convert("plain", "out"), UsageError, ["format"]),
    (lambda: verify("empty"), Error, ["prepare"]),
]


@pytest.mark.parametrize(("call", "kind", "words"), CALLS, ids=[row[2][0] for row in CALLS])
def test_a_mistaken_call_raises_one_line(call, kind, words):
    with pytest.raises(kind) as raised:
        call()
    (line,) = str(raised.value).splitlines()
    assert [word for word in words if word not in line] == [], line


@pytest.mark.parametrize(
    ("option", "field", "words"),
    [
        ("domain_field", "set", "first records have no field"),
        ("id_field", "set", "check --id-field"),
        ("domain_field", "meta", "holds objects"),
    ],
)
def test_a_doubtful_field_is_named_before_the_work(option, field, words):
    with pytest.raises(UserWarning, match=words), warnings.catch_warnings():
        warnings.simplefilter("error")
        preparing(**{option: field})
    assert not list(Path().glob("out/train/*"))


def test_dropping_most_conversations_gives_a_warning():
    rows = [{"question": "Does it turn?", "answer": "Yes. " * n} for n in (1, 50, 60)]
    with pytest.warns(UserWarning, match="2 conversations dropped as too_long.*--max-length"):
        preparing(rows, chat_template="chatml", max_length=100)


def test_a_config_gives_its_chat_template(tmp_path):
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    config = write(tmp_path / "config.json", json.dumps({"chat_template": template}).encode())
    preparing("chats.jsonl", chat_template=config)
    assert Tokenizer.load("out").decode(Dataset("out")[0]) == "user: Does it turn?assistant: Yes."


def test_a_tilde_is_the_home_folder_and_counts_take_suffixes(mistake_files, monkeypatch):
    monkeypatch.setenv("HOME", str(mistake_files))
    monkeypatch.chdir("empty")
    prepare("~/rows.jsonl", "~/out", dedup="exact", tmp_dir="~/spill", block_words="~/wet.paths")
    Loader("~/out", 200, 2, packing="best_fit", cache_dir="~/indexes")
    assert os.listdir() == []
    monkeypatch.chdir(mistake_files)
    assert len(Dataset("out")) == len(Dataset("~/out")) == verify("~/out")["documents"] == 40
    assert len(Loader("~/out", 10, 2, tokens="1K")) == 50


def test_a_dataset_says_which_part_it_is():
    assert ", val, 'Books': " in repr(Dataset("mixed", "val", "Books"))
