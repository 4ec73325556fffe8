"""From the records of each schema to messages, with no tokenizer."""

import csv
import json
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chats import WEATHER, call, chat, lines_of, normalized, result
from prepared import COMMAND, cli, manifest_of, prepare, rejects_in, texts_in, write

import tokenmill

QA = {"messages": chat("ua", "Q", "A")}
SQA = {"messages": chat("sua", "S", "Q", "A")}
OLD_CALL = {"role": "ai", "content": "", "reasoning": "Hm", "function_call": {"name": "weather"}}
PAIR = {"prompt": chat("u", "Q"), "chosen": chat("a", "Good"), "rejected": chat("a", "Bad")}
FUNCTION = json.dumps(WEATHER["function"], indent=4)
TOOL_CHAT = {
    "messages": [*chat("u", "Q"), call({"city": "L'Aquila"}), result('{"c": 9}'), *chat("a", "A")],
    "tools": [WEATHER],
}
GLAIVE_SYSTEM = f"SYSTEM: Use these if required -\n{FUNCTION}\n"
GLAIVE_CHAT = (
    "USER: Q\n\n\nASSISTANT: <functioncall> "
    """{"name": "weather", "arguments": '{"city": "L\\'Aquila"}'} <|endoftext|>\n\n\n"""
    'FUNCTION RESPONSE: {"c": 9}\n\n\nASSISTANT: A <|endoftext|>\n\n\n'
)
GLAIVE = TOOL_CHAT | {"messages": chat("s", "Use these if required") + TOOL_CHAT["messages"]}


def sharegpt(*turns):
    pairs = zip(turns[::2], turns[1::2], strict=True)
    return [{"from": role, "value": value} for role, value in pairs]


CASES = [
    ("messages", QA, QA),
    ("messages", TOOL_CHAT, TOOL_CHAT),
    ("messages", {"messages": chat("ua", [{"type": "text", "text": "Q"}], ["A"])}, QA),
    ("messages", {"system": "S", **QA}, SQA),
    ("oumi", {"conversation": QA}, QA),
    ("alpaca", {"instruction": "Q", "input": "", "output": "A"}, QA),
    ("alpaca", {"instruction": "Q", "input": None, "output": "A", "file": None}, QA),
    ("alpaca", {"instruction": "Q", "input": "<noinput>", "output": "A"}, QA),
    (
        "alpaca",
        {"instruction": "Q", "input": "I", "output": "A", "history": [["q", "a"]]},
        {"messages": chat("uaua", "q", "a", "Q\n\nI", "A")},
    ),
    ("sharegpt", {"id": "1", "conversations": sharegpt("human", "Q", "gpt", "A")}, QA),
    ("sharegpt", {"conversations": sharegpt("User", "Q", "bing", "A")}, QA),
    (
        "sharegpt",
        {
            "conversations": sharegpt(
                *("human", "Q"),
                *("function_call", '{"name": "weather", "arguments": {"city": "L\'Aquila"}}'),
                *("observation", '{"c": 9}', "gpt", "A"),
            ),
            "tools": f"[{FUNCTION}]",
        },
        TOOL_CHAT,
    ),
    ("metamath", {"type": "x", "query": "Q", "original_question": "q", "response": "A"}, QA),
    ("aya", {"inputs": "Q", "targets": "A", "language": "Welsh"}, QA),
    ("dolly", {"instruction": "Q", "context": "", "response": "A"}, QA),
    ("prompt_completion", {"prompt": "Q", "completion": "A"}, QA),
    ("prompt_completion", {"prompt": chat("u", "Q"), "completion": chat("a", "A")}, QA),
    ("question_answer", {"Question": "Q", "Answer": "A"}, QA),
    ("glaive", {"system": GLAIVE_SYSTEM, "chat": GLAIVE_CHAT}, GLAIVE),
    ("glaive_v1", {"sample": GLAIVE_SYSTEM + GLAIVE_CHAT}, GLAIVE),
    (
        "glaive",
        {"chat": "USER: Is USER: a word?\nASSISTANT: <functioncall> {oops <|endoftext|>"},
        {"messages": chat("ua", "Is USER: a word?", "<functioncall> {oops")},
    ),
    ("preference", PAIR, PAIR),
    ("preference", {key: json.dumps(value) for key, value in PAIR.items()}, PAIR),
    (
        "preference",
        {"prompt": chat("su", "S", "Q")}
        | {half: chat("u", "Q") + PAIR[half] for half in ("chosen", "rejected")},
        PAIR | {"prompt": chat("su", "S", "Q")},
    ),
    ("messages", {"messages": chat("u", "Q"), "response": "A"}, QA),
    ("messages", {"system": [{"type": "text", "text": "S"}], **QA}, SQA),
    ("messages", {"system": "", "system_prompt": "S", "messages": chat("sua", "", "Q", "A")}, SQA),
    (
        "messages",
        {"messages": chat("uta", "Q", ["Paris", "Rome"], "A")},
        {"messages": chat("uta", "Q", '["Paris", "Rome"]', "A")},
    ),
    (
        "messages",
        {"messages": [*chat("u", "Q"), OLD_CALL]},
        {"messages": [*chat("u", "Q"), call({}) | {"reasoning": "Hm"}]},
    ),
    (
        "question_answer",
        {"context": "C", "question": "Q", "answer": "A"},
        {"messages": chat("ua", "Q\n\nC", "A")},
    ),
    (
        "alpaca",
        {"instruction": "Q", "output": json.dumps(chat("u", "x"))},
        {"messages": chat("ua", "Q", json.dumps(chat("u", "x")))},
    ),
    (
        "glaive",
        {"chat": "USER: Q\nASSISTANT: ```\nUSER: bob\n``` <|endoftext|>"},
        {"messages": chat("ua", "Q", "```\nUSER: bob\n```")},
    ),
    ("preference", {"prompt": "Q", "chosen": "Good", "rejected": "Bad"}, PAIR),
    (
        "preference",
        {
            "prompt": "Q",
            "chosen": chat("ua", "Q", "Good"),
            "rejected": chat("ua", "Q", "Bad"),
            "messages": chat("ua", "Q", "Good"),
        },
        PAIR,
    ),
    (
        "preference",
        {
            "conversations": sharegpt("human", "Q"),
            "chosen": {"from": "gpt", "value": "Good"},
            "rejected": {"from": "gpt", "value": "Bad"},
        },
        PAIR,
    ),
    (
        "preference",
        {"chosen": "\n\nHuman: Q\n\nAssistant: Good", "rejected": "\n\nHuman: Q\n\nAssistant: Bad"},
        PAIR,
    ),
]


@pytest.mark.parametrize(("schema", "record", "expected"), CASES)
def test_each_schema_is_detected_and_read(schema, record, expected, tmp_path, out):
    path = write(tmp_path / "in.jsonl", lines_of([record] * 2))
    assert tokenmill.detect_schema(path) == schema
    assert normalized(path, out) == [expected] * 2
    assert manifest_of(out)["inputs"][0]["schema"] == schema
    assert normalized(iter([record]), out) == [expected]
    # What it writes, it reads as the same.
    assert normalized([expected], out) == [expected]


def test_every_container_gives_the_same(tmp_path, out):
    rows = [{"messages": chat("ua", f"Q{i}", "A\n")} for i in range(300)] + [TOOL_CHAT]
    table = pa.Table.from_pylist([{"tools": None} | row for row in rows])
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=70)
    with (tmp_path / "in.csv").open("w", newline="") as file:
        cells = [[json.dumps(row["messages"]), json.dumps(row.get("tools"))] for row in rows]
        csv.writer(file).writerows([["messages", "tools"], *cells])
    array = write(tmp_path / "in.json", json.dumps(rows, indent=1).encode())
    reader = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(max_chunksize=30))
    for source in (array, tmp_path / "in.parquet", tmp_path / "in.csv", table, reader):
        assert normalized(source, out) == rows, source
    command = [*COMMAND, "prepare", "-", "-o", tmp_path / "piped", "--tokenizer", "none"]
    subprocess.run(command, input=lines_of(rows), check=True, capture_output=True)
    assert normalized(list((tmp_path / "piped/train").glob("*.jsonl")), out) == rows


def test_a_table_lends_no_row_the_arguments_of_another(out):
    rows = [{"messages": [*chat("u", "Q"), call(given)]} for given in ({"a": "x"}, {"b": 1})]
    assert normalized(pa.Table.from_pylist(rows), out) == rows


def test_a_list_in_pythons_spelling_is_refused(out):
    with pytest.raises(tokenmill.Error, match=r"json\.dumps, not str"):
        normalized([{key: str(value) for key, value in PAIR.items()}], out)


def test_sampling_leaves_plain_text_alone(out):
    cycle = []
    cycle.append(cycle)
    never = pa.array([2**62], pa.timestamp("s"))
    for rows in (
        [{"text": "T", "question": "", "answer": ""}],
        [{"text": "T", "input": cycle}],
        pa.table({"text": ["T"], "query": never}),
    ):
        prepare(rows, out, overwrite=True)
        assert texts_in(out) == ["T"]


def test_a_field_is_not_left_unread_in_silence(tmp_path, out):
    path = write(tmp_path / "in", lines_of([{"instruction": "I", "question": "Q", "answer": "A"}]))
    with pytest.raises(tokenmill.Error, match='"instruction" may be part of the prompt'):
        normalized(path, out)
    for source in (path, [json.loads(path.read_bytes())]):
        with pytest.warns(UserWarning, match=r'field "typo" \(fields found: instruction, '):
            rows = normalized(source, out, prompt_field="question,typo", response_field="answer")
        assert rows == [QA]


def test_a_folder_from_the_hub(tmp_path, out):
    for split in ("train", "test"):
        write(tmp_path / f"in/{split}-0.jsonl", lines_of([QA]))
    with pytest.warns(UserWarning, match=r"test-0\.jsonl is prepared with the training split"):
        normalized(tmp_path / "in", out)
    write(tmp_path / "in/clean.py", b"import json\n")
    with pytest.raises(tokenmill.Error, match=r"clean\.py: it holds plain text.*use a glob"):
        normalized(tmp_path / "in", out)


def test_a_generator_may_reuse_its_dict(out):
    def rows():
        row = {"messages": chat("ua", "", "A"), "image": object()}
        for i in range(150):
            row["messages"][0]["content"] = f"Q{i}"
            yield row

    assert normalized(rows(), out) == [{"messages": chat("ua", f"Q{i}", "A")} for i in range(150)]


@pytest.mark.parametrize(
    ("sound", "dirt"),
    [
        (
            QA,
            [
                ("unknown_role", {"messages": [{"role": "narrator", "content": "x"}]}),
                ("no_answer", {"messages": []}),
                ("no_answer", {"messages": None}),
                ("no_answer", {"messages": chat("u", "Q")}),
                ("no_answer", {"messages": chat("ua", "Q", None)}),
                ("not_text", {"messages": chat("ua", [{"type": "image_url"}], "A")}),
                ("not_text", {"messages": chat("ua", "Q", [{"type": "reasoning", "text": "x"}])}),
                ("not_text", {"messages": chat("ua", "<image>\nQ", "A"), "image": "a.png"}),
                ("labelled_bad", QA | {"label": False}),
                ("bad_tool_json", QA | {"tools": "[{"}),
                ("bad_tool_json", QA | {"tools": "[" * 1010 + "]" * 1010}),
                ("bad_tool_json", {"messages": sharegpt("human", "Q", "function_call", "{")}),
            ],
        ),
        (
            {"prompt": "Q", "completion": "A"},
            [
                ("no_answer", {"prompt": "Q", "completion": " "}),
                ("no_prompt", {"prompt": "", "completion": "A"}),
                ("labelled_bad", {"prompt": "Q", "completion": "A", "label": False}),
                ("labelled_bad", {"prompt": "Q", "completion": "A", "label": "False"}),
                ("labelled_bad", {"prompt": "Q", "completion": "A", "label": 0}),
            ],
        ),
        (
            PAIR,
            [
                ("same_answers", {"prompt": "Q", "chosen": "A", "rejected": "A"}),
                ("no_answer", {"prompt": "Q", "chosen": "A", "rejected": ""}),
                ("no_prompt", {"chosen": "A", "rejected": "B"}),
                ("no_prompt", {"chosen": chat("ua", "Q", "A"), "rejected": chat("ua", "q", "a")}),
            ],
        ),
    ],
)
def test_dirt_is_dropped_by_reason_and_fails_no_run(sound, dirt, tmp_path, out):
    rows = [sound] * 10 + [row for _, row in dirt] * 20
    path = write(tmp_path / "in.jsonl", lines_of(rows))
    assert len(normalized(path, out, strict=True)) == 10
    reasons = [reason for reason, _ in dirt]
    assert manifest_of(out)["dropped"] == {r: 20 * reasons.count(r) for r in reasons}


def test_a_record_of_another_shape_is_rejected_whole(tmp_path, out):
    odd = [{"text": "x"}, {"messages": [1]}, {"messages": chat("ua", True, "A")}]
    path = write(tmp_path / "in.jsonl", lines_of([QA] * 50 + odd))
    with pytest.warns(UserWarning, match='line 51: no field "messages"'):
        assert len(normalized(path, out)) == 50
    assert [json.loads(reject["record"]) for reject in rejects_in(out)] == odd


def test_an_ambiguous_file_lists_its_candidates(tmp_path, out):
    path = write(tmp_path / "in.jsonl", lines_of([QA | {"prompt": "P", "response": "R"}]))
    with pytest.raises(tokenmill.Error, match=r"in\.jsonl: .*messages \(--m.*prompt_response \(--"):
        prepare(path, out)
    assert normalized(path, out, messages_field="messages") == [QA]
    flags = {"prompt_field": "prompt", "response_field": "response"}
    assert normalized(path, out, **flags) == [{"messages": chat("ua", "P", "R")}]

    write(path, lines_of([QA | {"text": "T"}]))
    with pytest.raises(tokenmill.Error, match=r"plain text \(--task pretrain\); messages"):
        prepare(path, out)
    assert normalized(path, out, task="sft") == [QA]
    for options in ({"task": "pretrain"}, {"text_field": "text"}):
        prepare(path, out, overwrite=True, **options)
        assert texts_in(out) == ["T"]


def test_flags_name_any_fields(tmp_path, out):
    row = {"a": {"s": "S"}, "q1": "Q", "q2": "I", "win": "Good", "lose": "Bad", "n": 7}
    path = write(tmp_path / "in.jsonl", lines_of([row]))
    assert tokenmill.detect_schema(path) == "text"
    with pytest.raises(tokenmill.Error, match=r"fields found: a, q1, .*--response-field"):
        prepare(path, out, task="sft")
    flags = {"prompt_field": ["q1", "q2"], "system_field": "a.s", "keep_fields": "n"}
    prompt = chat("su", "S", "Q\n\nI")
    assert normalized(path, out, response_field="win", **flags) == [
        {"messages": prompt + chat("a", "Good"), "n": 7}
    ]
    assert normalized(path, out, chosen_field="win", rejected_field="lose", **flags) == [
        PAIR | {"prompt": prompt, "n": 7}
    ]


def test_files_may_differ_in_schema_but_not_in_task(tmp_path, out):
    write(tmp_path / "in/0.jsonl", b"")
    write(tmp_path / "in/a.jsonl", lines_of([QA]))
    write(tmp_path / "in/b.jsonl", lines_of([{"inputs": "Q", "targets": "A"}]))
    done = cli("prepare", tmp_path / "in", "-o", out, "--tokenizer", "none")
    assert "aya (inputs, targets) in 1 file" in done.stdout
    assert normalized(tmp_path / "in", out) == [QA, QA]
    for other, kind in [(PAIR, "preference pairs"), ({"text": "T"}, "plain text")]:
        write(tmp_path / "in/c.jsonl", lines_of([other]))
        with pytest.raises(tokenmill.Error, match=rf"c\.jsonl: it holds {kind}.*a\.jsonl holds"):
            normalized(tmp_path / "in", out)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (QA, {}, "has no chat template"),
        (QA, {"chat_template": "missing.jinja"}, "missing.jinja: cannot read"),
        (QA, {"task": "rl"}, "--task takes one of"),
        (QA, {"overlong": "drop"}, "needs --max-length"),
        (QA, {"chosen_field": "a"}, "pass both"),
        (QA, {"prompt_field": "a"}, "--response-field"),
        (QA, {"dedup": "paragraphs"}, "these are conversations"),
        (QA, {"filter": "c4"}, "these are conversations"),
        (QA, {"chat_template": "chatml", "eos": "<|endoftext|>"}, "leave out --eos"),
        (QA, {"tokenizer": "none", "max_length": 9}, "needs a tokenizer"),
        (PAIR, {"train_on": "last"}, "leave out --train-on"),
        ({"text": "T"}, {"max_length": 9}, "is read as plain text"),
    ],
)
def test_options_that_make_no_sense_are_refused(row, options, message, out):
    with pytest.raises(tokenmill.UsageError, match=message):
        prepare([row], out, **options)
    assert not out.exists()
