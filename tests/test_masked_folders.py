"""Storing, moving, checking and showing the folders of conversations and preference pairs."""

import itertools
import json
import random
import re
import shutil
import sys

import numpy as np
import pytest
import xxhash
from outside_readers import RECORD_FORMATS, llmc_rows, rows_in
from prepared import jsonl, manifest_of, prepare, snapshot, stop_at_the_end, write

import tokenmill
from tokenmill._cli import main

pytestmark = pytest.mark.filterwarnings("ignore")

TASKS = ["sft", "dpo"]
FLAT_FORMATS = ["megatron", "llmc"]
OPTIONS = {"chat_template": "chatml", "shard_size": "8K"}
END = "<|im_end|>"
FIRST = "train/000000-000000"


def turn(role, content):
    return {"role": role, "content": content}


def random_rows(task):
    rng = random.Random(3)

    def words():
        return " ".join(rng.choices(["mill", "水車", "a\nb", '"so"', "🌾"], k=rng.randrange(1, 6)))

    for i in range(60):
        history = [turn("user", words()), turn("assistant", words())] * (i % 3)
        prompt = [*history, turn("user", f"{i} {words()}")]
        good, bad = ([*prompt, turn("assistant", f"{words()} {end}")] for end in ("yes", "no"))
        yield {"n": i} | (
            {"messages": good} if task == "sft" else {"chosen": good, "rejected": bad}
        )


ROWS = {task: list(random_rows(task)) for task in TASKS}


def write_rows(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows).encode())


def labelled(messages, *, only_last=False):
    """ChatML in bytes, as input_ids and labels."""
    ids, labels = [], []
    for i, message in enumerate(messages):
        trained = message["role"] == "assistant" and (not only_last or i == len(messages) - 1)
        opening, body = f"<|im_start|>{message['role']}\n", message["content"] + END
        for text, is_trained in [(opening, False), (body, trained), ("\n", False)]:
            piece = tokenmill.Tokenizer.load("bytes").encode(text)
            ids += piece
            labels += piece if is_trained else [-100] * len(piece)
    return {"input_ids": ids, "labels": labels}


def halves(row):
    return [labelled(row[name], only_last=True) for name in ("chosen", "rejected")]


def expected_record(task, row):
    if task == "sft":
        return labelled(row["messages"])
    chosen, rejected = halves(row)
    cut = next(i for i, label in enumerate(chosen["labels"]) if label != -100)
    return {
        "prompt_ids": chosen["input_ids"][:cut],
        "chosen_ids": chosen["input_ids"][cut:],
        "rejected_ids": rejected["input_ids"][cut:],
    }


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    return {task: write_rows(folder / f"{task}.jsonl", ROWS[task]) for task in TASKS}


@pytest.fixture(scope="module")
def prepared(inputs, tmp_path_factory):
    """A function from a task and a format to a folder, which must be left as it is."""
    root = tmp_path_factory.mktemp("prepared")

    def folder(task, format="megatron"):
        out = root / f"{task}-{format}"
        if not out.exists():
            prepare(inputs[task], out, format=format, **OPTIONS)
        return out

    return folder


def problems(out):
    return {damage["name"]: damage["problem"] for damage in tokenmill.verify(out)["damaged"]}


@pytest.mark.parametrize(("task", "format"), list(itertools.product(TASKS, RECORD_FORMATS)))
def test_records_have_trls_columns(task, format, prepared):
    out = prepared(task, format)
    assert rows_in(out) == [expected_record(task, row) for row in ROWS[task]]
    assert not list(out.rglob("*.mask"))
    assert not problems(out)


@pytest.mark.parametrize("task", TASKS)
def test_a_mask_has_a_byte_for_each_token(task, prepared):
    out = prepared(task, "llmc")
    ids, marks = [], []
    for row in ROWS[task]:
        parts = [labelled(row["messages"])] if task == "sft" else halves(row)
        ids.append([token for part in parts for token in part["input_ids"]])
        for opening, part in zip((0, 2), parts, strict=False):
            marks += [opening] + [int(label != -100) for label in part["labels"][1:]]
    stems = [out / shard["name"] for shard in manifest_of(out)["shards"]]
    assert len(stems) > 2
    assert [row["input_ids"] for stem in stems for row in llmc_rows(stem)] == ids
    assert b"".join(stem.with_suffix(".mask").read_bytes() for stem in stems) == bytes(marks)
    assert not problems(out)


@pytest.mark.parametrize("format", FLAT_FORMATS)
def test_dataset_gives_labels_and_pairs(format, prepared):
    chats, pairs = (tokenmill.Dataset(prepared(task, format)) for task in TASKS)
    assert (chats.task, pairs.task) == ("sft", "dpo")
    for i, (chat, pair) in enumerate(zip(*ROWS.values(), strict=True)):
        assert chats.labels(i).tolist() == labelled(chat["messages"])["labels"]
        found = [{k: v.tolist() for k, v in half._asdict().items()} for half in pairs.pair(i)]
        assert found == halves(pair)
    assert chats.labels(-1).dtype == np.int64
    with pytest.raises(tokenmill.UsageError, match="no preference pairs"):
        chats.pair(0)


def test_every_token_of_text_is_trained(tmp_path, out):
    prepare(write(tmp_path / "a.jsonl", jsonl(["Flour"])), out)
    data = tokenmill.Dataset(out)
    assert (data.task, data.labels(0).tolist()) == ("pretrain", data[0].tolist())


@pytest.mark.parametrize("task", TASKS)
def test_convert_gives_what_prepare_would(task, prepared, out):
    for source, goal in itertools.permutations([*FLAT_FORMATS, *RECORD_FORMATS], 2):
        if task == "dpo" and source in RECORD_FORMATS and goal in FLAT_FORMATS:
            with pytest.raises(tokenmill.Error, match=r"without their masks.*--format megatron"):
                tokenmill.convert(prepared(task, source), out, format=goal, overwrite=True)
            continue
        tokenmill.convert(prepared(task, source), out, format=goal, overwrite=True)
        assert snapshot(out) == snapshot(prepared(task, goal)), (source, goal)


@pytest.mark.parametrize("task", TASKS)
def test_masks_follow_their_documents(task, inputs, prepared, tmp_path, out):
    prepare(inputs[task], out, shuffle=1, val_fraction=0.3, **OPTIONS)
    tokenmill.convert(out, tmp_path / "merged", merge=True)
    plain = tokenmill.Dataset(prepared(task))
    for folder in (out, tmp_path / "merged"):
        lines = []
        for data in (tokenmill.Dataset(folder, split) for split in ("train", "val")):
            for i in range(len(data)):
                lines.append(data.origin(i).line - 1)
                assert np.array_equal(data.labels(i), plain.labels(lines[-1]))
        assert lines != sorted(lines) == list(range(len(plain)))
        assert not problems(folder)


@pytest.mark.parametrize("format", RECORD_FORMATS)
def test_kept_fields_follow_the_token_columns(format, inputs, out):
    prepare(inputs["dpo"], out, format=format, keep_fields="n", shuffle=1, **OPTIONS)
    rows = rows_in(out)
    assert len(rows) == len(ROWS["dpo"])
    for row in rows:
        number = row.pop("n")[0] if format == "tfrecord" else row.pop("n")
        assert row.pop("other_fields", None) is None
        assert row == expected_record("dpo", ROWS["dpo"][number])


@pytest.mark.parametrize(("task", "field"), [("sft", "labels"), ("dpo", "chosen_ids")])
def test_a_kept_field_cannot_take_a_columns_name(task, field, inputs, out):
    with pytest.raises(tokenmill.UsageError, match=f"written as {field}"):
        prepare(inputs[task], out, format="parquet", keep_fields=field, **OPTIONS)


def test_the_same_bytes_however_it_is_run(inputs, tmp_path):
    options = OPTIONS | {"shuffle": 1}
    one, resumed, apart = (tmp_path / name for name in ("one", "resumed", "apart"))
    prepare(inputs["dpo"], one, runner="single", **options)
    stop_at_the_end(inputs["dpo"], resumed, **options)
    sorted(resumed.rglob("*.mask"))[-1].unlink()
    assert prepare(inputs["dpo"], resumed, **options)["kept_shards"] > 0
    prepare(inputs["dpo"], apart, runner="processes", workers=2, **options)
    assert snapshot(one) == snapshot(resumed) == snapshot(apart)


def test_another_template_makes_another_run(inputs, prepared, tmp_path, out):
    source = (prepared("sft") / "chat_template.jinja").read_bytes()
    options = OPTIONS | {"chat_template": str(write(tmp_path / "mine.jinja", source))}
    stop_at_the_end(inputs["sft"], out, **options)
    write(tmp_path / "mine.jinja", b"Hello" + source)
    with pytest.raises(tokenmill.Error, match="template"):
        prepare(inputs["sft"], out, **options)


def test_overwrite_removes_our_template_but_not_the_users(inputs, prepared, tmp_path, out):
    text = write(tmp_path / "a.jsonl", jsonl(["Flour"]))
    template = out / "chat_template.jinja"
    shutil.copytree(prepared("sft"), out)
    ours = template.read_bytes()
    write(template, b"edited")
    with pytest.raises(tokenmill.Error, match=r"chat_template\.jinja: it is in the way"):
        prepare(text, out, overwrite=True)
    write(template, ours)
    prepare(text, out, overwrite=True)
    assert not template.exists()
    assert not list(out.rglob("*.mask"))

    write(template, b"added")
    prepare(text, out, overwrite=True)
    with pytest.raises(tokenmill.Error, match=r"chat_template\.jinja: it is in the way"):
        prepare(inputs["sft"], out, overwrite=True, **OPTIONS)
    assert template.read_bytes() == b"added"


def rewrite(out, suffix, change):
    """Changes a file of the first shard, and makes the manifest agree."""
    path = out / (FIRST + suffix)
    content = change(path.read_bytes())
    write(path, content)
    manifest = manifest_of(out)
    (file,) = (file for file in manifest["shards"][0]["files"] if file["name"] == path.name)
    file |= {"bytes": len(content), "xxh3": xxhash.xxh3_64_hexdigest(content)}
    write(out / "manifest.json", json.dumps(manifest).encode())


def test_verify_checks_masks_and_the_template(prepared, out):
    shutil.copytree(prepared("sft"), out)
    mask = out / f"{FIRST}.mask"
    write(mask, mask.read_bytes().replace(b"\1", b"\0", 1))
    write(out / "chat_template.jinja", b"edited")
    write(out / "train/000099-000000.mask", b"")
    assert list(problems(out)) == [FIRST, "chat_template.jinja", "train/000099-000000.mask"]
    mask.unlink()
    with pytest.raises(tokenmill.Error, match=r"\.mask: it is missing"):
        tokenmill.Dataset(out)


@pytest.mark.parametrize(
    ("task", "old", "new", "why"),
    [
        ("sft", b"\1", b"\2", "has an unknown mark"),
        ("sft", b"\1", b"\0", "has no trained token"),
        ("dpo", b"\2", b"\0", "is not two conversations"),
    ],
)
def test_unsound_marks_are_found_under_a_sound_checksum(task, old, new, why, prepared, out):
    shutil.copytree(prepared(task), out)
    rewrite(out, ".mask", lambda mask: mask.replace(old, new))
    assert f".mask: it is damaged: document 0 {why}" in problems(out)[FIRST]
    with pytest.raises(tokenmill.Error, match=why):
        tokenmill.Dataset(out).labels(0)
    with pytest.raises(tokenmill.Error, match=why):
        tokenmill.convert(out, out.parent / "new", format="parquet")


def test_labels_must_be_the_tokens(prepared, out):
    shutil.copytree(prepared("sft", "jsonl"), out)
    rewrite(out, ".jsonl", lambda lines: lines.replace(b"-100,-100", b"-100,7", 1))
    assert "line 1 is damaged" in problems(out)[FIRST]


@pytest.mark.parametrize("fault", ["short", "unlisted", "unannounced"])
def test_a_manifest_must_agree_with_its_masks(fault, prepared, out):
    shutil.copytree(prepared("sft"), out)
    rewrite(out, ".mask", lambda mask: mask[:-1] if fault == "short" else mask)
    manifest = manifest_of(out)
    shard = manifest["shards"][0]
    if fault == "unlisted":
        shard["files"] = [file for file in shard["files"] if not file["name"].endswith(".mask")]
    if fault == "unannounced":
        del manifest["recipe"]["task"]
    write(out / "manifest.json", json.dumps(manifest).encode())
    with pytest.raises(tokenmill.Error, match=r"manifest\.json: it is damaged"):
        tokenmill.Dataset(out)


@pytest.fixture
def inspect(capsys, monkeypatch):
    monkeypatch.setattr("gc.freeze", lambda: None)

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", sys.stderr)  # The command replaces it.
            assert main(["inspect", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return run


def quoted_text(shown, margin):
    return "".join(map(json.loads, re.findall(rf'^ +{margin}(".*")$', shown, re.MULTILINE)))


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_inspect_names_trained_text_in_the_margin(format, prepared, inspect):
    messages = ROWS["sft"][2]["messages"]
    shown = inspect(prepared("sft", format), 2)
    answers = "".join(turn["content"] + END for turn in messages[1::2])
    assert quoted_text(shown, "trained ") == answers
    assert f"{len(answers.encode())} trained)" in shown
    assert re.search(r"task +sft\n +schema +messages in 1 file\n", shown)
    (document,) = json.loads(inspect(prepared("sft", format), 2, "--json"))["shown"]
    assert document["labels"] == labelled(messages)["labels"]
    assert quoted_text(shown, "(?:trained )?") == document["text"]


def test_inspect_divides_a_pair(prepared, inspect):
    row = ROWS["dpo"][1]
    _, prompt, *answers = re.split(r"\n  (?:prompt|chosen|rejected):", inspect(prepared("dpo"), 1))
    assert quoted_text(prompt, "").endswith("<|im_start|>assistant\n")
    assert quoted_text(prompt, "trained ") == ""
    for name, shown in zip(("chosen", "rejected"), answers, strict=True):
        assert quoted_text(shown, "trained ") == row[name][-1]["content"] + END
    for format in ("megatron", "jsonl"):
        (document,) = json.loads(inspect(prepared("dpo", format), 1, "--json"))["shown"]
        assert expected_record("dpo", row).items() <= document.items()


def test_inspect_keeps_text_as_text(tmp_path, out, inspect):
    question, answer = 'a\n  trained "b"\x1b[32mc\x9b\r', "d\x1b[0m\ne"
    rows = [{"messages": [turn("user", question), turn("assistant", answer)]}]
    prepare(write_rows(tmp_path / "a.jsonl", rows), out, **OPTIONS)
    plain, coloured = inspect(out), inspect(out, "--color", "always")
    assert quoted_text(plain, "trained ") == answer + END
    assert re.findall("\x1b\\[32m(.*?)\x1b\\[0m", coloured) == ["d\\x1b[0m↵", "e" + END]
    assert not re.search("[\x1b\x9b\r]", plain + re.sub("\x1b\\[(32|2|0)m", "", coloured))


def test_inspect_previews_the_ends_of_turns_and_counts_cuts(tmp_path, out, inspect):
    short = [turn("user", "q"), turn("assistant", "r")]
    rows = [[turn("user", "q" * 2000), turn("assistant", "r" * 2000)], short * 30]
    path = write_rows(tmp_path / "a.jsonl", [{"messages": messages} for messages in rows])
    prepare(path, out, max_length=4000, overlong="truncate", **OPTIONS)
    head, long, many = inspect(out).split("\nDocument ")
    assert re.search(r"shortened .*truncated: 1", head)
    assert len(long) < 1000
    assert "trained [...]" in long
    assert (many.count("[...]"), quoted_text(many, "trained ")) == (1, f"r{END}" * 4)
    assert "[...]" not in inspect(out, 0, 1)


def test_inspect_colours_a_terminal_unless_told_not_to(prepared, inspect, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "")
    assert "\x1b" in inspect(prepared("sft"))
    assert "\x1b" not in inspect(prepared("sft"), "--color", "never")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in inspect(prepared("sft"))


def test_inspect_shows_conversations_that_were_not_tokenized(inputs, out, inspect):
    prepare(inputs["sft"], out, tokenizer="none")
    assert '"assistant"' in inspect(out)
