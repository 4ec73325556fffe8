"""Rendering and masks, with templates of the tests' own and the `bytes` tokenizer."""

import json
import random

import pytest
from chats import (
    WEATHER,
    call,
    chat,
    from_bytes,
    lines_of,
    prepare_rows,
    random_chats,
    result,
    tokenized,
    trained_runs,
)
from prepared import manifest_of, prepare, snapshot, write

import tokenmill
from tokenmill._chat import renderer, rendering
from tokenmill._chat.environment import ChatEnvironment

END = "<|im_end|>"
TWO = chat("suaua", "S", "Q1", "A1", "Q2", "A2")


def runs_of(rows, folder, **options):
    found, manifest = tokenized(rows, folder, **{"chat_template": "chatml"} | options)
    return {n: trained_runs(row, from_bytes) for n, row in found.items()}, manifest


def turns(body):
    """A template that writes `body` for each message `m`."""
    return "{% for m in messages %}[{{ m.role }}]" + body + "{{ eos_token }}{% endfor %}"


def template_file(folder, source):
    return write(folder / "template.jinja", source.encode())


@pytest.mark.parametrize(
    ("train_on", "expected"),
    [(None, ["A1" + END, "A2" + END]), ("last", ["A2" + END])],
)
def test_train_on_chooses_the_turns(train_on, expected, tmp_path):
    unfinished = TWO + chat("u", "Q3")
    assert runs_of([TWO, unfinished], tmp_path, train_on=train_on)[0] == {0: expected, 1: expected}


def test_train_on_all_leaves_out_only_the_first_token(tmp_path):
    (row,) = tokenized([TWO], tmp_path, chat_template="alpaca", train_on="all")[0].values()
    assert row["labels"] == [-100, *row["input_ids"][1:]]
    assert from_bytes(row["input_ids"]) == (
        "S\n\n### Instruction:\nQ1\n\n### Response:\nA1<EOS>\n\n"
        "### Instruction:\nQ2\n\n### Response:\nA2<EOS>"
    )


def test_an_answer_of_weight_zero_is_not_trained(tmp_path):
    muted = [message | {"weight": 0} for message in TWO]
    runs, manifest = runs_of([muted[:3] + TWO[3:], muted], tmp_path)
    assert (runs, manifest["dropped"]) == ({0: ["A2" + END]}, {"nothing_to_train": 1})


def test_overlong_conversations_are_dropped_or_truncated_and_counted(tmp_path):
    rows = [chat("ua", "Q", "A"), chat("ua", "Q", "A" * 99), chat("ua", "Q" * 99, "A")]
    exact = len(tokenized(rows, tmp_path, chat_template="chatml")[0][0]["input_ids"])
    runs, manifest = runs_of(rows, tmp_path, max_length=exact)
    assert (runs, manifest["dropped"]) == ({0: ["A" + END]}, {"too_long": 2})
    runs, manifest = runs_of(rows, tmp_path, max_length=exact, overlong="truncate")
    assert runs == {0: ["A" + END], 1: ["A" * len("A" + END + "\n")]}
    assert manifest["dropped"] == {"nothing_to_train": 1}
    assert manifest["shortened"] == {"truncated": 1}


def test_a_pair_splits_where_its_answers_start(tmp_path):
    same_start = {"prompt": TWO[:4], "chosen": "Yes, good", "rejected": "Yes, bad"}
    (row,) = tokenized([same_start], tmp_path, chat_template="chatml")[0].values()
    assert from_bytes(row["prompt_ids"]).endswith(f"Q2{END}\n<|im_start|>assistant\n")
    assert from_bytes(row["chosen_ids"]).startswith("Yes, good" + END)
    assert from_bytes(row["rejected_ids"]).startswith("Yes, bad" + END)

    cut = {"chat_template": "chatml", "max_length": len(row["prompt_ids"]) + 4}
    rows = [same_start, same_start | {"chosen": "No"}]
    found, manifest = tokenized(rows, tmp_path, overlong="truncate", **cut)
    assert (list(found), manifest["dropped"]) == ([1], {"same_answers": 1})


def test_tool_calls_are_trained_and_their_results_are_not(tmp_path):
    messages = [*chat("u", "Q"), call({"city": "É"}, None), result("9"), *chat("a", "A")]
    runs, _ = runs_of([{"messages": messages, "tools": [WEATHER]}], tmp_path)
    spelled = '<tool_call>\n{"name": "weather", "arguments": {"city": "É"}}\n</tool_call>'
    assert runs == {0: [spelled + END, "A" + END]}


def test_a_call_is_found_where_the_template_insists_on_it(tmp_path):
    source = turns(
        "{% if m.role == 'tool' and not loop.previtem.tool_calls %}{{ raise_exception('no call') }}"
        "{% elif m.tool_calls %}call {{ m.tool_calls[0].function.name }}"
        "{% else %}{{ m.content }}{% endif %}"
    )
    messages = [*chat("u", "call weather"), call({}), result("9"), call({}), result("8")]
    runs, _ = runs_of([messages], tmp_path, chat_template=template_file(tmp_path, source))
    assert runs == {0: ["call weather<EOS>"] * 2}


def test_what_a_template_loses_or_refuses_is_counted(tmp_path):
    source = turns(
        "{% if m.content == 'bad' %}{{ raise_exception('no') }}{% endif %}"
        "{% if m.role != 'system' %}{{ m.content.split('</think>')[-1] }}{% endif %}"
    )
    rows = [
        chat("ua", "bad", "A"),
        [*chat("u", "Q"), call({}, "I ask the weather.")],
        chat("sua", "Be brief.", "Q", "A"),
        chat("ua", "Q", "<think>Hm.</think>A"),
        {"messages": chat("ua", "Q", "A"), "tools": [WEATHER]},
        chat("ua", "Q", "</think>Lost</think>A"),
    ]
    with pytest.warns(UserWarning, match="1 conversation") as caught:
        runs, manifest = runs_of(rows, tmp_path, chat_template=template_file(tmp_path, source))
    assert len(caught) == 6
    assert any("(the chat template said: no)" in str(warning.message) for warning in caught)
    assert runs == {n: ["A<EOS>"] for n in (2, 3, 4, 5)}
    assert manifest["dropped"] == {"template_refused": 1, "tool_call_lost": 1}
    assert manifest["shortened"] == {
        "reasoning_removed": 1,
        "system_removed": 1,
        "text_removed": 1,
        "tools_removed": 1,
    }


def test_a_template_may_cut_a_message_at_a_marker(tmp_path):
    source = turns("{{ m.content.split('<|endoftext|>')[0 if m.role == 'assistant' else -1] }}")
    rows = [chat("ua", "q<|endoftext|>Q", "A<|endoftext|>a")]
    with pytest.warns(UserWarning, match="lost some of an answer's text"):
        found, _ = tokenized(rows, tmp_path, chat_template=template_file(tmp_path, source))
    assert from_bytes(found[0]["input_ids"]) == "[user]Q<EOS>[assistant]A<EOS>"


def test_an_end_marker_that_is_no_token_is_trained_in_every_turn(tmp_path):
    source = "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end> {% endfor %}{{ eos_token }}"
    runs, _ = runs_of([TWO], tmp_path, chat_template=template_file(tmp_path, source))
    assert runs == {0: ["A1<end>", "A2<end> <EOS>"]}


# With whether a rendering of unknown contents can stand for the real ones.
BODIES = [
    ("{{ m.content }}", True),
    ("{% generation %}{{ m['content'] | trim }}{% endgeneration %}", True),
    ("{{ ('<' ~ m.content.lstrip('\\n') ~ ' ') | trim }}", True),
    ("{% if m.content is string and m.content %}{{ m.content.rstrip() }}{% endif %}", True),
    ("{{ m.content.split('Wheel')[-1].replace('mill', 'MILL') }}", True),
    ("{{ 'x' if m.content.startswith('水') or '1234' in m.content }}{{ m.content }}", True),
    ("{{ m.content.strip('A.') if m.content.endswith('.') else m.content }}", True),
    ("{{ m.content.replace('ll', '') if m.content | length > 12 else m.content }}", False),
    ("{{ 'n' if m.content | int(0) }}{{ m.content }}", False),
    ("{{ 'n' if m.content in 'Amill. Wheel' }}{{ m.content }}", False),
    ("{% set c %}{{ m.content }}{% endset %}{{ c | trim }}", False),
    ("{% macro f(c) %}{{ c }}{% endmacro %}{{ f(m.content).replace('mill', '') }}", False),
    ("{{ [m.content] | join | trim }}", False),
]


@pytest.mark.filterwarnings("ignore:.* lost .* to the chat template")
@pytest.mark.parametrize(("body", "provable"), BODIES)
def test_the_text_is_what_jinja2_renders_for_any_template(body, provable, tmp_path):
    source = turns(body)
    request = json.dumps([[chat("ua", "zq7slot0a", "zq7slot1a"), None, 2]]).encode()
    assert (rendering.answer((source, source), {}, request)[8:9] == b"p") == provable

    rows = list(random_chats(300, seed=1))
    found, _ = tokenized(rows, tmp_path, chat_template=template_file(tmp_path, source))
    template = ChatEnvironment().from_string(source)
    for n, messages in enumerate(rows):
        expected = template.render(messages=messages, eos_token="<EOS>")
        assert from_bytes(found[n]["input_ids"]) == expected
        answers = [turn for turn in expected.split("<EOS>") if turn.startswith("[assistant]")]
        for run, answer in zip(trained_runs(found[n], from_bytes), answers, strict=True):
            assert answer.endswith(run.removesuffix("<EOS>"))
            assert answer.removesuffix(run.removesuffix("<EOS>")) in ("[assistant]", "[assistant]<")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{% for %}", r"template\.jinja: line 2 of the chat template"),
        ("Hello", "doesn't show both"),
        (turns("{{ m.content }}{{ m.__class__.__name__ }}"), "unsafe"),
        (turns("{{ m.content }}{{ messages.pop() }}"), "unsafe"),
        (turns("{{ m.content }}{{ namespace(__html__=1) }}"), "can't have the attribute"),
    ],
)
def test_an_unsound_template_fails_at_the_start(source, message, tmp_path):
    with pytest.raises(tokenmill.Error, match=message):
        prepare_rows([TWO], tmp_path, chat_template=template_file(tmp_path, source))


def test_the_date_is_fixed_and_the_template_is_part_of_the_run(tmp_path):
    source = "{{ strftime_now('%d %b %Y') }}" + turns("{{ m.content }}")
    path = template_file(tmp_path, source)
    out = prepare_rows([TWO], tmp_path, chat_template=path)
    assert from_bytes(tokenmill.Dataset(out)[0].tolist()).startswith("01 Jan 2025[system]")
    assert (out / "chat_template.jinja").read_text() == source
    assert prepare(tmp_path / "in.jsonl", out, chat_template=path)["already_finished"]
    path.write_text(source + " ")
    with pytest.raises(tokenmill.Error, match="--chat-template was"):
        prepare(tmp_path / "in.jsonl", out, chat_template=path)


def test_a_tokenizers_template_file_wins_over_its_config(tmp_path):
    folder = tmp_path / "tokenizer"
    write(folder / "tokenizer.json", tokenmill.Tokenizer.load("bytes")._native.files.json)
    listed = [
        {"name": "default", "template": "plain" + turns("{{ m.content }}")},
        {"name": "tool_use", "template": "{{ tools[0].function.name }}" + turns("{{ m.content }}")},
    ]
    write(folder / "tokenizer_config.json", json.dumps({"chat_template": listed}).encode())

    def starts(rows):
        found = tokenized(rows, tmp_path, tokenizer=folder)[0].values()
        return [from_bytes(row["input_ids"]).partition("[")[0] for row in found]

    assert starts([TWO, {"messages": TWO, "tools": [WEATHER]}]) == ["plain", "weather"]
    assert starts([TWO]) == ["plain"]
    write(folder / "chat_template.jinja", ("file" + turns("{{ m.content }}")).encode())
    with pytest.raises(tokenmill.Error, match="the chat template has changed"):
        prepare(
            tmp_path / "in.jsonl",
            tmp_path / "out",
            tokenizer=folder,
            format="parquet",
            keep_fields="n",
        )
    assert starts([TWO]) == ["file"]


def test_curation_sees_whole_conversations_and_keeps_their_turns(tmp_path):
    secret = "what is the capital of the land that lies west of the wide grey river then"
    evaluation = write(tmp_path / "eval.jsonl", lines_of([{"question": secret}]))
    mail = [
        *chat("u", "Q"),
        call(json.dumps({"city": "\nann@corp.org"})),
        *chat("a", "ｂob@corp.org"),
    ]
    rows = [TWO, TWO, chat("ua", secret, "A"), chat("ua", "Q", "unwanted"), mail]
    runs, manifest = runs_of(
        rows,
        tmp_path,
        dedup="exact,minhash",
        decontaminate=evaluation,
        normalize="nfkc",
        pii=True,
        stages=[lambda texts: ["unwanted" not in text for text in texts]],
    )
    assert sorted(manifest["dropped"].values()) == [1, 1, 1]
    assert runs.keys() == {0, 4}
    assert runs[0] == ["A1" + END, "A2" + END]
    assert '{"city": "\\nemail@example.com"}' in runs[4][0]
    assert runs[4][1] == "email@example.com" + END
    with pytest.raises(tokenmill.UsageError, match="may only keep"):
        runs_of(rows, tmp_path, stages=[lambda texts: [text.lower() for text in texts]])


@pytest.mark.parametrize("more", [{}, {"dedup": "exact", "shuffle": 1}])
def test_the_bytes_are_the_same_however_it_runs(more, tmp_path, monkeypatch):
    monkeypatch.setattr(renderer, "_SECONDS_BEFORE_HELPERS", 0)
    rng = random.Random(2)
    for name in "ab":
        rows = [{"messages": m, "pad": "x" * rng.randrange(999)} for m in random_chats(1500, name)]
        write(tmp_path / f"in/{name}.jsonl", lines_of([*rows, {"messages": []}]))
    options = {"chat_template": "chatml", "shard_size": "100K", "max_length": 200} | more
    options |= {"overlong": "truncate"}
    outputs = []
    for runner in ("single", "threads", "processes"):
        workers = 1 if runner == "single" else 2
        prepare(tmp_path / "in", tmp_path / runner, runner=runner, workers=workers, **options)
        outputs.append(snapshot(tmp_path / runner))
    assert outputs[0] == outputs[1] == outputs[2]
    assert manifest_of(tmp_path / "single")["shortened"]["truncated"] > 0
    tokenmill.verify(tmp_path / "single")
