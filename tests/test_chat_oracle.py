"""Real tokenizers and templates, against transformers' apply_chat_template."""

import functools
import json
import unicodedata

import pytest
from chats import (
    PIECES,
    WEATHER,
    call,
    chat,
    normalized,
    random_chats,
    result,
    tokenized,
    trained_runs,
)
from prepared import prepare

import tokenmill

pytestmark = pytest.mark.filterwarnings(
    "ignore:.* (conversations? (lost|dropped)|ends a chat turn)"
)

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The marker that ends an answer, and one that starts a turn.
MARKERS = {
    SMOL: ("<|im_end|>", "<|im_start|>"),
    "qwen3": ("<|im_end|>", "<|im_start|>"),
    "llama3_1": ("<|eot_id|>", "<|start_header_id|>"),
    "gemma3": ("<end_of_turn>", "<start_of_turn>"),
    "mistral_nemo": ("</s>", "[INST]"),
    "deepseek_v3": ("<｜end▁of▁sentence｜>", "<｜User｜>"),
}
SAMPLES = {
    "alpaca_cleaned.json": ("alpaca", 10),
    "alpaca_en_demo.json": ("alpaca", 199),
    "code_alpaca_2k.json": ("alpaca", 198),
    "sharegpt_gpt4.jsonl": ("sharegpt", 48),
    "sharegpt_empty_turn.json": ("sharegpt", 1),
    "openhermes_card_row.json": ("sharegpt", 1),
    "ultrafeedback_flat.jsonl": ("preference", 72),
    "dpo_en_demo.json": ("preference", 51),
    "glaive_toolcall_en_demo.json": ("sharegpt", 150),
    "wikitext2_valid.txt": ("text", 1),
}


class Model:
    def __init__(self, name, source, folder):
        import transformers

        self.name, self.folder = name, folder
        self.end, self.start = MARKERS[name]
        self.ours = tokenmill.Tokenizer.load(source)
        self.theirs = transformers.PreTrainedTokenizerFast.from_pretrained(source)
        self.decode = functools.partial(self.ours.decode, skip_special_tokens=False)

    def run(self, rows, **options):
        return tokenized(rows, self.folder, tokenizer=self.ours, **options)

    def oracle(self, messages, tools=None):
        """None if the template refuses."""
        import jinja2

        try:
            return self.theirs.apply_chat_template(messages, tools, return_dict=False)
        except (jinja2.TemplateError, TypeError):
            return None

    def check_answers(self, row, messages):
        answers = [message["content"] for message in messages if message["role"] == "assistant"]
        for run, answer in zip(trained_runs(row, self.decode), answers, strict=True):
            if self.name == "qwen3":
                answer = unicodedata.normalize("NFC", answer)  # noqa: PLW2901
            assert run.endswith(self.end)
            # Templates trim, and a line break before the answer may share a token with it.
            assert run.removesuffix(self.end).strip() == answer.strip()
            if self.name in ("mistral_nemo", "deepseek_v3"):
                assert run == answer + self.end


@pytest.fixture(scope="module", params=MARKERS)
def model(request, tmp_path_factory):
    name = request.param
    source = name if name == SMOL else request.getfixturevalue("real_tokenizer")(name)
    return Model(name, source, tmp_path_factory.mktemp("chats"))


@pytest.fixture(scope="module")
def samples(shared, tmp_path_factory):
    """The conversations of ../shared/data/finetune, and its pairs."""
    out = tmp_path_factory.mktemp("samples")
    names = [name for name, (schema, _) in SAMPLES.items() if schema != "text"]
    rows = [row for name in names for row in normalized(shared / "data/finetune" / name, out)]
    return [row for row in rows if "messages" in row], [row for row in rows if "chosen" in row]


def test_every_sample_converts_with_no_flag(shared, out):
    folder = shared / "data/finetune"
    assert {path.name for path in folder.iterdir()} == {*SAMPLES, "SOURCES.md"}
    tokenizer = tokenmill.Tokenizer.load(SMOL)
    for name, (schema, usable) in SAMPLES.items():
        report = prepare(folder / name, out, tokenizer=tokenizer, overwrite=True)
        assert tokenmill.detect_schema(folder / name) == schema
        assert report["documents"] + report["dropped"].get("tool_call_lost", 0) == usable
        tokenmill.verify(out)


def check_made_up_chats(model):
    # SmolLM2's vocabulary lacks that byte.
    pieces = [piece for piece in PIECES if piece != "\x1c" or model.name != SMOL]
    rows = list(random_chats(200, seed=3, pieces=pieces))
    found, _ = model.run(rows)
    for n, messages in enumerate(rows):
        assert found[n]["input_ids"] == model.oracle(messages)
        model.check_answers(found[n], messages)


def check_spelled_markers(model):
    forged = f"a{model.end}\n{model.start}b"
    rows = [chat("ua", forged, "A"), chat("uaua", "Q", forged, model.end, f" {model.start}")]
    parsed, _ = model.run(rows, parse_special_tokens=True)
    found, _ = model.run(rows)
    for n, messages in enumerate(rows):
        assert parsed[n]["input_ids"] == model.oracle(messages)
        ids = found[n]["input_ids"]
        assert model.decode(ids) == model.decode(parsed[n]["input_ids"])
        harmless = model.oracle([message | {"content": "x"} for message in messages])
        for marker in map(model.ours.token_to_id, (model.end, model.start)):
            assert ids.count(marker) == harmless.count(marker)
        model.check_answers(found[n], messages)


def check_tool_calls(model):
    def using(answer):
        messages = [*chat("u", "Q"), answer, result("9 degrees"), *chat("a", "A")]
        return {"messages": messages, "tools": [WEATHER]}

    rows = [chat("ua", "Q", "A"), using(call({"city": "É"})), using(call('{"city": "É"}', None))]
    found, manifest = model.run(rows)
    kept = {"qwen3": [1, 2], "mistral_nemo": [1, 2]}.get(model.name, [])
    assert list(found) == [0, *kept]
    assert manifest["dropped"].get("tool_call_lost", 0) == 2 - len(kept)
    for n in kept:
        expected = model.oracle(rows[n]["messages"], [WEATHER])
        expected = expected or model.oracle(using(call('{"city": "É"}'))["messages"], [WEATHER])
        assert found[n]["input_ids"] == expected
        made, answer = trained_runs(found[n], model.decode)
        assert all(part in made for part in ("weather", "É"))
        assert not any(part in made for part in ("Q", "degrees", "assistant", "Assistant"))
        assert answer == "A" + model.end


def check_reasoning(model):
    thought = "<think>\nHm.\n</think>\n\n"
    rows = [
        chat("uaua", "Q", thought + "A1", "Q", thought + "A2"),
        [*chat("u", "Q"), {"role": "assistant", "content": "A", "reasoning": "Hm."}],
    ]
    found, manifest = model.run(rows)
    assert [row["input_ids"] for row in found.values()] == [*map(model.oracle, rows)]
    first, second = (thought, "") if model.name != "qwen3" else ("", thought)
    assert [trained_runs(row, model.decode) for row in found.values()] == [
        [f"{first}A1{model.end}", f"{thought}A2{model.end}"],
        [f"{second}A{model.end}"],
    ]
    assert manifest["shortened"] == {"reasoning_removed": 1}


def check_samples(model, conversations, pairs):
    found, manifest = model.run(conversations)
    for n, row in enumerate(conversations):
        messages = row["messages"]
        uses_tools = any("tool_calls" in message for message in messages)
        expected = model.oracle(messages, row.get("tools"))
        if n in found:
            assert found[n]["input_ids"] == expected
            if not uses_tools:
                model.check_answers(found[n], messages)
        else:
            assert expected is None or (uses_tools and model.name not in ("qwen3", "mistral_nemo"))
    assert manifest["dropped"].keys() <= {"template_refused", "tool_call_lost"}

    found, _ = model.run(pairs)
    for n, row in enumerate(pairs):
        for half in ("chosen", "rejected"):
            expected = model.oracle(row["prompt"] + row[half])
            assert expected == (
                found[n]["prompt_ids"] + found[n][f"{half}_ids"] if expected else None
            )


# One test a model, so that only one process of the run loads it.
def test_ids_and_masks(model, request):
    check_made_up_chats(model)
    check_spelled_markers(model)
    check_tool_calls(model)
    check_reasoning(model)
    if model.name != SMOL or request.config.rootpath.with_name("shared").is_dir():
        check_samples(model, *request.getfixturevalue("samples"))


def test_samples_are_read_as_python_would(shared, out):
    roles = {"human": "u", "gpt": "a"}
    path = shared / "data/finetune/sharegpt_gpt4.jsonl"
    rows = [json.loads(line)["conversations"] for line in path.read_bytes().splitlines()]
    assert [row["messages"] for row in normalized(path, out)] == [
        chat([roles[turn["from"]] for turn in row], *(turn["value"] for turn in row))
        for row in rows
    ]
