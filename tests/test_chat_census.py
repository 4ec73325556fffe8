"""Masks under the real templates that TRL ships, each of which frames an answer in its own way."""

import importlib.metadata
import json
import re

import pytest
from chats import WEATHER, call, chat, result, tokenized, trained_runs
from prepared import write

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore:.* (conversations? (lost|dropped)|no end marker)")

THOUGHT = "<think>\nHm\n</think>\n\n"
ROWS = [
    chat("suaua", "UNTRAINED", "UNTRAINED", "A1", "UNTRAINED", "A2"),
    chat("uaua", "UNTRAINED", THOUGHT + "A1", "UNTRAINED", THOUGHT + "A2"),
    *(
        {
            "messages": [*chat("u", "UNTRAINED"), answer, result("UNTRAINED"), *chat("a", "A2")],
            "tools": [WEATHER],
        }
        for answer in (call({"city": "X"}, "Hm."), call('{"city": "X"}', None))
    ),
]
FINAL = "<|channel|>final<|message|>"
# The trained text of the first row's two answers, and the rows that are kept.
TEMPLATES = {
    "cohere2": (["A{}<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"] * 2, 2),
    "deepseekv3": (["A{}<｜end▁of▁sentence｜>"] * 2, 4),
    "diffusion_gemma": (["A{}<turn|>"] * 2, 4),
    "gemma4": (["A{}<turn|>"] * 2, 4),
    "gemma4_v10": (["A{}<turn|>"] * 2, 4),
    "glm4_7": (["A{}<|user|>", "A{}"], 4),
    "gptoss": ([FINAL + "A{}<|end|>", FINAL + "A{}<|return|>"], 4),
    "llama3_2": (["A{}<|eot_id|>"] * 2, 4),
    "nemotron_3_nano": (["A{}<|im_end|>"] * 2, 4),
    "phi3": (["A{}<|end|>"] * 2, 2),
    "qwen3_5_think": (["A{}<|im_end|>"] * 2, 4),
}


def tokenizer_for(source, folder):
    """`bytes`, with a special token for each marker that the template spells."""
    stored = json.loads(tokenmill.Tokenizer.load("bytes")._native.files.json)
    markers = {*re.findall(r"<[|｜][^<>\s'\"]+>|<\w+\|>", source), "<s>"} - {"<|endoftext|>"}
    like = stored["added_tokens"][0]
    stored["added_tokens"] += [like | {"content": marker} for marker in sorted(markers)]
    write(folder / "tokenizer.json", json.dumps(stored).encode())
    write(folder / "tokenizer_config.json", b'{"bos_token": "<s>"}')
    write(folder / "chat_template.jinja", source.encode())
    return tokenmill.Tokenizer.load(folder)


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_answers_and_their_end_markers_are_trained_and_nothing_else(name, tmp_path):
    path = importlib.metadata.distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
    tokenizer = tokenizer_for(path.read_text(), tmp_path / "tokenizer")
    found, _ = tokenized(ROWS, tmp_path, tokenizer=tokenizer)
    runs = [
        trained_runs(row, lambda ids: tokenizer.decode(ids, skip_special_tokens=False))
        for row in found.values()
    ]
    answers, kept = TEMPLATES[name]
    assert runs[0] == [answers[0].format(1), answers[1].format(2)]
    assert len(runs) == kept
    for trained in map("".join, runs):
        assert answers[1].format(2).removeprefix(FINAL) in trained
        assert "UNTRAINED" not in trained
        assert not re.search(r"<think>\s*</think>", trained)
    assert all("weather" in first and "X" in first for first, *_ in runs[2:])
