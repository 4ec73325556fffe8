"""`tokenmill bench datasets` and `bench micro`, and the rows that they generate."""

import io
import json
import random
from pathlib import Path

import pytest
import tokenizers
from file_server import hub_environment, serving
from pipeline_bench import bench, rows_in
from prepared import cli

import tokenmill
from tokenmill._bench import _peer, _row_files, _steps
from tokenmill._bench._generated_rows import Maker, rows
from tokenmill._bench._row_files import read_rows, write_rows
from tokenmill._bench.datasets import samples
from tokenmill._bench.datasets.catalog import DATA_SETS
from tokenmill._bench.datasets.runs import PHASES
from tokenmill._bench.datasets.sides import Datasets, Tokenmill
from tokenmill._bench.micro import BENCHMARKS, comparisons
from tokenmill._bench.result import Result

TEMPLATE = (
    "{% if tools %}<|im_start|>tools\n{{ tools | tojson }}<|im_end|>{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}"
    "{% if m.tool_calls %}{{ m.tool_calls | tojson }}{% endif %}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
BYTES = ["--tokenizer=bytes", "--chat-template=chatml", "--peers=none"]


@pytest.fixture(scope="module")
def chat_tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    vocabulary = {letter: n for n, letter in enumerate(sorted(byte_level.alphabet()))}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = byte_level(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>", "<|endoftext|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"eos_token": "<|endoftext|>", "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *words: bench(capsys, *words)


def saved(command):
    return Result.load(f"bench-results/{command}.json")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("key", DATA_SETS)
def test_all_ten_schemas_convert_with_no_flag(key, chat_tokenizer, tmp_path, out):
    sample = samples.generated(key, 30 if key == "longalpaca" else 400, tmp_path)
    report = tokenmill.prepare(sample.path, out, tokenizer=chat_tokenizer)
    assert (report["records_read"], report["rejected"]) == (sample.rows, 0)
    assert report["documents"] + sum(report["dropped"].values()) == sample.rows
    assert report["documents"] >= sample.rows * (0.55 if key == "wikitext" else 0.85)

    with sample.path.open("rb") as file:
        given = [*read_rows(file, sample.path.suffix)]
    data, decode = tokenmill.Dataset(out), tokenmill.Tokenizer.load(chat_tokenizer).decode
    to_chats = DATA_SETS[key].to_chats
    for number, ids in enumerate(data):
        # An array's first line is its bracket.
        row = given[data.origin(number).line - 1 - (sample.path.suffix == ".json")]
        text = decode(ids, skip_special_tokens=False)
        if to_chats is None:
            assert text == row["text"] + "<|endoftext|>"
            continue
        assert "<|endoftext|>" not in text
        for message in (message for chat in to_chats(row) for message in chat):
            if message["role"] == "assistant" and message["content"].strip():
                is_call = message["content"].startswith("<functioncall>")
                assert ("look_up_" if is_call else message["content"].strip()) in text


@pytest.mark.parametrize(
    ("key", "dirt"),
    [
        ("alpaca_small", ['"input": ""', '"output": ""', r"\b"]),
        ("code_alpaca", ["<noinput>", "No input", '"output": " "']),
        ("sharegpt_medium", ['"conversations": []', '"bing"', '[{"from": "gpt"', '"value": ""']),
        ("openhermes_large", ['"system", "value": ""', '"weight"', '"generated"}']),
        ("metamath", ['"query": ""']),
        ("wikitext", ['"text": ""', " = ", "@-@"]),
        ("glaive_function", ["<|endoftext|>", "arguments\\\": '{", "FUNCTION RESPONSE:"]),
    ],
)
def test_generated_rows_are_seeded_and_have_the_known_dirt(key, dirt):
    def made(count, **settings):
        maker = Maker(passage=lambda length: f"word {length}", **settings)
        return json.dumps([*rows(DATA_SETS[key].stand_in, count, maker)])

    dirty = made(1500, seed=0)
    assert [mark for mark in dirt if mark not in dirty] == []
    assert made(20, seed=1) == made(20, seed=1) != made(20, seed=2)


@pytest.mark.parametrize("seed", range(12))
def test_rows_are_read_back_wherever_the_chunks_end(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(_row_files, "CHUNK_CHARACTERS", rng.choice([1, 7, 100]))
    texts = ("".join(rng.choices('[]{},"\\\n é\ud800', k=rng.randrange(30))) for _ in range(40))
    given = [{"text": text, "more": [{"n": rng.random()}]} for text in texts]
    path = tmp_path / rng.choice(["a.json", "a.jsonl"])
    assert write_rows(given, path) == len(given)
    assert (rows_in(path) if path.suffix == ".jsonl" else json.loads(path.read_bytes())) == given
    for content in (path.read_bytes(), json.dumps(given, indent=1).encode()):
        assert [*read_rows(io.BytesIO(content), ".json")] == given


def test_a_step_is_charged_with_its_own_peak_memory(tmp_path):
    def holding(megabytes):
        return lambda _: len(b"x" * (megabytes * 10**6))

    with _steps.quiet_and_serial():
        peaks = [_steps.run_once(holding(size), tmp_path)[2] for size in (60, 20)]
    assert peaks == pytest.approx([60, 20], abs=5)


def test_both_sides_get_every_metric_and_stand_ins_are_labelled(run, chat_tokenizer):
    keys = ["sharegpt_medium", "ultrafeedback_dpo", "wikitext"]
    flags = ["--stand-ins=all", "--quick", "--max-rows=12", f"--tokenizer={chat_tokenizer}"]
    status, out, err = run("datasets", f"--datasets={','.join(keys)}", *flags, "--output=a.json")
    assert status == 0, err
    result = Result.load("a.json")
    expected = {
        f"{key}.{side}.{name}"
        for key in keys
        for side in ("tokenmill", "datasets")
        for name in ["examples_per_second", *(f"{p}_{m}" for p in PHASES for m in _steps.UNITS)]
        if not (side == "datasets" and name.startswith("detection"))
    }
    assert set(result.metrics) == expected, out
    for key in keys:
        assert result.settings["datasets"][key]["source"] == "generated"
        assert f"{key} (GENERATED)" in out
    assert run("compare", "a.json", "a.json")[0] == 0


@pytest.mark.parametrize("key", ["alpaca_small", "aya_multilingual", "ultrafeedback_dpo"])
def test_both_sides_make_the_same_ids_and_handle_as_many_examples(key, chat_tokenizer, tmp_path):
    from transformers import PreTrainedTokenizerFast

    path = tmp_path / f"rows{Path(DATA_SETS[key].files).suffix}"
    count = write_rows(rows(DATA_SETS[key].stand_in, 13, Maker(0, dirty=False)), path)
    sample, theirs = samples.Sample(path, count, ""), PreTrainedTokenizerFast.from_pretrained
    ours = Tokenmill(sample, {"tokenizer": chat_tokenizer}, tmp_path / "a")
    peer = Datasets(sample, theirs(chat_tokenizer), DATA_SETS[key].to_chats, tmp_path / "b")
    assert [ids.tolist() for ids in tokenmill.Dataset(tmp_path / "a")] == [
        row["input_ids"] + row.get("rejected_ids", []) for row in peer._stored
    ]
    for phase in set(PHASES) - {"detection"}:
        handled = [getattr(side, phase)(tmp_path / f"{side.name}{phase}") for side in (ours, peer)]
        assert handled == [5 * count if phase == "oversampling" else count] * 2, phase


def test_a_folder_is_read_and_what_it_lacks_is_reported(run):
    Path("sets/aya_multilingual/data").mkdir(parents=True)
    write_rows(rows(Maker.metamath, 9), Path("sets/metamath.jsonl"))
    write_rows(rows(Maker.aya, 4), Path("sets/aya_multilingual/data/train-0.parquet"))
    write_rows(rows(Maker.aya, 4), Path("sets/aya_multilingual/data/train-1.parquet"))
    Path("sets/wikitext.txt").write_text("one\n\ntwo\n")
    Path("sets/code_alpaca.json").write_text('[{"instruction": "a", "output": "b"}, {"instr')
    keys = "--datasets=metamath,aya_multilingual,wikitext,code_alpaca,longalpaca"
    flags = ["datasets", keys, "--input=sets", "--max-rows=6", "--quick", *BYTES]

    def sources():
        return [(f["source"], f["rows"]) for f in saved("datasets").settings["datasets"].values()]

    status, out, err = run(*flags)
    assert status == 0, err
    fetched = [("folder", 6), ("folder", 6), ("folder", 3)]
    assert sources() == [*fetched, (None, None), (None, None)]
    assert "code_alpaca was not fetched: sets/code_alpaca.json: row 2 is not JSON" in out
    assert "longalpaca was not fetched: sets has neither longalpaca.json" in out
    assert "GENERATED" not in out
    assert not [name for name in saved("datasets").metrics if "alpaca" in name]

    assert run(*flags, "--stand-ins=missing")[1].count("(GENERATED)") == 2
    assert sources() == [*fetched, ("generated", 6), ("generated", 6)]


def test_it_fails_if_nothing_is_fetched_or_a_set_does_not_convert(run):
    flags = ["datasets", "--datasets=metamath", "--input=.", "--quick", *BYTES]
    status, out, err = run(*flags)
    assert (status, "not fetched" in out, "--stand-ins missing" in err) == (1, True, True)
    Path("metamath.json").write_text('[{"\\u001b[2J": 1}]')
    status, out, err = run(*flags)
    assert (status, "metamath failed in tokenmill" in err, "\x1b" in out + err) == (1, True, False)


@pytest.mark.parametrize(
    "flag", ["--datasets=alpaca", "--datasets=", "--max-rows=0", "--input=absent", "--output=a/b"]
)
def test_wrong_usage(run, flag):
    status, _, err = run("datasets", "--stand-ins=all", *BYTES, flag)
    assert (status, flag.partition("=")[0] in err) == (2, True)


@pytest.mark.parametrize("key", ["alpaca_small", "aya_multilingual"])
def test_the_hub(key, tmp_path):
    data = DATA_SETS[key]
    write_rows(rows(data.stand_in, 8), file := tmp_path / f"hub{Path(data.files).suffix}")
    with serving(data.repository) as hub:
        hub.files = {data.files.replace("*", "00000-of-00001"): file.read_bytes()}
        flags = [f"--datasets={key},metamath", "--max-rows=5", "--quick", "--json", *BYTES]
        environment = hub_environment(hub, tmp_path / "hf")
        done = cli("bench", "datasets", *flags, cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)["settings"]["datasets"]
    assert (found[key]["source"], found[key]["rows"], found[key]["documents"]) == ("hub", 5, 5)
    assert found["metamath"]["source"] is None
    assert "hf://datasets/meta-math/MetaMathQA" in found["metamath"]["not_fetched"]


@pytest.mark.parametrize("name", BENCHMARKS)
def test_the_ways_of_a_micro_benchmark_handle_as_many_examples(name, tmp_path, monkeypatch):
    monkeypatch.setattr(comparisons, "FACTORS", (5, 20))
    monkeypatch.setattr(comparisons, "FILES", 3)
    data = comparisons.Data(48, tmp_path, _peer.import_datasets())
    for task, ways in getattr(comparisons, name)(data):
        assert {way.startswith("tokenmill") for way in ways} == {True, False}
        counts = [step(tmp_path / f"{task}-{way}") for way, step in ways.items()]
        # The peer draws a weighted mix at random, so its length varies.
        assert counts == pytest.approx([counts[0]] * len(ways), rel=0.4 * (task == "weighted"))
        assert counts[0] > 0


@pytest.mark.parametrize("installed", [True, False])
def test_micro_runs_one_benchmark_with_or_without_the_peer(run, monkeypatch, installed):
    if not installed:
        monkeypatch.setattr(_peer, "missing", lambda *names: [*names])
    status, out, err = run("micro", "--benchmark=dataframe", "--rows=10", "--repeats=2")
    assert status == 0, err
    ways = ["tokenmill_prepare"] + ["pandas", "datasets_map", "datasets_generator"] * installed
    metrics = saved("micro").metrics
    assert [*metrics] == [f"dataframe.alpaca.{way}_{key}" for way in ways for key in _steps.UNITS]
    assert {len(metric.values) for metric in metrics.values()} == {2}
    assert all(way in out for way in ways)
    assert ("pip install datasets" in out) != installed
