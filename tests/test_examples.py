"""Runs the three whole jobs in examples/ as processes, on generated data."""

import gzip
import json
import math
import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from page_data import html, record, response
from prepared import log_in, manifest_of, prepare, write

import tokenmill

EXAMPLES = Path(__file__).parents[1] / "examples"

PEOPLE = "miller baker farmer teacher doctor sailor painter mayor driver student".split()
DEEDS = "repaired described visited measured painted opened cleaned bought found sold".split()
KINDS = "old narrow wooden quiet famous small broken yellow distant heavy".split()
THINGS = "bridge garden wagon library window kitchen harbour tower fence market".split()
TIMES = [
    "before the rain began",
    "with the help of a friend",
    "early in the morning",
    "and then went home to rest",
    "while the children were at school",
    "after a long winter",
    "because nobody else would",
    "on the way to the station",
]
GERMAN = (
    "Die alte Mühle steht seit vielen Jahren am Fluss. Jeden Morgen bringt der Bauer sein Korn, "
    "und am Abend holt er das Mehl wieder ab. Im Winter ruht das Rad, weil das Wasser gefriert."
)


def environment(tmp_path, **settings):
    """With this environment's `tokenmill`, one CPU thread and no hub."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    usual = {"PATH": path, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    usual |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    return os.environ | usual | settings


def printed_by(command, env):
    done = subprocess.run(
        [*map(str, command)], env=env, capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def json_lines(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows).encode())


def article(seed):
    """English that passes the quality rules, and is like no other seed's."""
    rng = random.Random(seed)
    columns = [rng.sample(words, 8) for words in (PEOPLE, DEEDS, KINDS, THINGS, TIMES)]
    return "\n".join("The {} {} the {} {} {}.".format(*row) for row in zip(*columns, strict=True))


def warc_page(name, text):
    page = html(text.replace("\n", "</p><p>")).encode()
    answer = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page
    return record("response", answer, url=f"http://{name}.example/")


def wet_page(name, text):
    return record("conversion", text.encode(), "text/plain", url=f"http://{name}.example/")


def test_common_crawl_drops_what_was_planted_and_trains_on_the_rest(tmp_path):
    good = {f"good{number}": article(number) for number in range(150)}
    good["good0"] += "\nWrite to miller@mill-on-the-river.org for a visit."
    planted = {
        "copy": (good["good1"], "dedup"),
        "near-copy": (good["good2"] + "\nThat was all for the day.", "dedup"),
        "german": (GERMAN, "language"),
        "stub": (article(-1000).splitlines()[0], "gopher_"),
        "spam": ("Buy the best flour in the whole town today.\n" * 30, "gopher_repetition"),
        "filler": (article(-2000) + "\nThe rest of it is lorem ipsum.", "c4:lorem_ipsum"),
    }
    pages = [*good.items(), *((name, text) for name, (text, _) in planted.items())]
    # The copies are in another file and format than their originals.
    warc = [record("warcinfo", b"software: none"), response(b"Gone", status="404 Not Found")]
    warc += [warc_page(*page) for page in pages[:20]]
    wet = [wet_page(*page) for page in pages[20:]]
    write(tmp_path / "crawl/0.warc.gz", b"".join(map(gzip.compress, warc)))
    write(tmp_path / "crawl/1.warc.wet.gz", b"".join(map(gzip.compress, wet)))

    out, data = tmp_path / "my out", tmp_path / "my out/data"
    command = [EXAMPLES / "common_crawl.sh", out, tmp_path / "crawl"]
    printed_by(command, environment(tmp_path, TOKENIZER="bytes", TOKENS="25K"))

    def name_in(url):
        return re.fullmatch(r"http://(.*)\.example/", url)[1]

    kept, decode = {}, tokenmill.Tokenizer.load("bytes").decode
    for split in (tokenmill.Dataset(data), tokenmill.Dataset(data, split="val")):
        kept |= {name_in(split.origin(i).id): decode(split[i]) for i in range(len(split))}
    assert "Write to" in kept["good0"] and "miller@" not in kept["good0"]
    assert kept | {"good0": good["good0"]} == good

    manifest = manifest_of(data)
    assert manifest["records_read"] == len(warc) + len(wet)
    assert manifest["documents"] == len(good)
    assert manifest["dropped"]["not_a_page"] == manifest["dropped"]["http_status"] == 1
    assert sum(manifest["dropped"].values()) == len(planted) + 2
    logged = {row.get("id"): row["reason"] for row in log_in(data, "drop-examples")}
    page = (out / "report.html").read_text()
    for name, (_, reason) in planted.items():
        assert logged[f"http://{name}.example/"].startswith(reason)
    assert all(text in page for text in ("Die alte Mühle", "Buy the best flour", "lorem ipsum"))
    originals = [(row["kept_file"], row["kept_line"]) for row in log_in(data, "duplicates")]
    assert originals == [("0.warc.gz", 4), ("0.warc.gz", 5)]

    results = json.loads((out / "run/results.json").read_text())
    assert 20_000 < results["tokens"] <= 25_000
    assert results["held_out"]["documents"] == manifest["splits"]["val"]["documents"]
    assert results["held_out"]["loss"] < math.log(257) - 0.3


def test_a_mixture_that_is_stopped_and_resumed_is_the_unbroken_run(tmp_path):
    import torch

    rng = random.Random(0)
    letters = {"prose": "abcd ", "code": "{}();", "unused": "01234"}
    rows = [
        {"text": "".join(rng.choices(letters[name], k=300)), "meta": {"pile_set_name": name}}
        for name in [*letters] * 40
    ]
    pile, env = json_lines(tmp_path / "pile.jsonl", rows), environment(tmp_path)

    def command(out, steps):
        flags = f"--tokenizer bytes --weight prose 0.25 --weight code 0.75 --steps {steps}"
        return [sys.executable, EXAMPLES / "domain_mixture.py", out, pile, *flags.split()]

    def steps_in(printed):
        return re.findall(r"^step (\d+): loss (\S+)$", printed, re.MULTILINE)

    # This run is too long to end before the signal. A run's length may change when it resumes.
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    with subprocess.Popen(
        command(broken, 10**6), env=env, stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            before = []
            for line in run.stdout:
                before += steps_in(line)
                if line.startswith("step 5:"):
                    run.send_signal(signal.SIGTERM)
            assert run.wait() == 0
        finally:
            run.kill()
    steps = len(before) + 60
    after = steps_in(printed_by(command(broken, steps), env))
    unbroken = steps_in(printed_by(command(whole, steps), env))

    assert len(before) >= 5 and len(after) == 60
    assert before + after == unbroken
    resumed, expected = (torch.load(out / "checkpoint.pt") for out in (broken, whole))
    torch.testing.assert_close(resumed["model"], expected["model"], rtol=0, atol=0)
    # Within a domain, the next letter is one of five.
    assert float(unbroken[-1][1]) == pytest.approx(math.log(5), abs=0.15)

    # Only a loader with the same data and weights takes the state.
    prose, code = (tokenmill.Dataset(broken / "data", domain=name) for name in ("prose", "code"))
    loader = tokenmill.Loader({prose: 0.25, code: 0.75}, 64, 8, steps=steps, shift_labels=True)
    loader.load_state_dict(resumed["loader"])
    assert loader.step == steps


def test_chat_to_trl_takes_its_loss_on_the_answers_only(tmp_path):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    # With large weights, each token has a loss of its own, so a wrong mask shows in the mean.
    config = LlamaConfig(vocab_size=257, num_attention_heads=2, initializer_range=0.5, **sizes)
    model, folder, eos = LlamaForCausalLM(config), tmp_path / "model", "<|endoftext|>"
    model.save_pretrained(folder)
    prepare([{"text": "a"}], tmp_path / "bytes")
    (tmp_path / "bytes/tokenizer.json").rename(folder / "tokenizer.json")
    template = (
        "{% for m in messages %}<{{ m.role }}>{{ m.content }}{{ eos_token }}{% endfor %}"
        "{% if add_generation_prompt %}<assistant>{% endif %}"
    )
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": eos}
    (folder / "tokenizer_config.json").write_text(
        json.dumps(settings | {"chat_template": template})
    )

    good = [
        ["Is it raining?", "Yes."],
        ["What turns the wheel?", "The river.", "And in winter?", "Nothing does."],
        ["Name a grain.", "Rye, or wheat."],
    ]
    chats = [*good, good[0], ["Go on.", "and on " * 200], ["Anyone there?"]]
    rows = [
        {
            "conversations": [
                {"from": ("human", "gpt")[i % 2], "value": v} for i, v in enumerate(chat)
            ]
        }
        for chat in chats
    ]
    command = [sys.executable, EXAMPLES / "chat_to_trl.py", tmp_path / "out"]
    command += [json_lines(tmp_path / "chats.jsonl", rows), "--model", folder, "--batch-size", 3]
    printed = printed_by(command, environment(tmp_path))

    dropped = manifest_of(tmp_path / "out/data")["dropped"]
    assert dropped == {"dedup:exact": 1, "too_long": 1, "no_answer": 1}
    losses = []
    for chat in good:
        ids, trained = [], []
        for number, content in enumerate(chat):
            head, body = (b"<user>", b"<assistant>")[number % 2], [*content.encode(), 256]
            ids += [*head, *body]
            trained += [False] * len(head) + [number % 2 == 1] * len(body)
        logits = model(torch.tensor([ids])).logits[0, :-1]
        each = torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:]), reduction="none")
        losses += each[torch.tensor(trained[1:])].tolist()
    loss = float(re.search(r"mean loss (\S+)", printed)[1])
    assert loss == pytest.approx(sum(losses) / len(losses), abs=1e-4)

    tuned = LlamaForCausalLM.from_pretrained(tmp_path / "out/model")
    assert not tuned.lm_head.weight.equal(model.lm_head.weight)
