"""`tokenmill bench pipeline`: its runs. tests/offline has those on Ray."""

import importlib.util
import json
import os
import re
import runpy
import sys
import unicodedata
from pathlib import Path

import pytest
import tokenizer_families
import tokenizer_texts
from pipeline_bench import STAGES, bench, metrics_in, rows_in, stage_files, write_rows
from prepared import prepare, random_texts

import tokenmill
from tokenmill._bench import _plots
from tokenmill._bench.pipeline import process_tree, trial
from tokenmill._bench.result import Result

BASELINE = Path(__file__).parents[1] / "benchmarks/pipeline/baseline.py"
RESULTS = Path("bench-results")
HEADER = (
    "runner,rows,secs,rows_per_sec,peak_mb,bytes_out,normalized_rows,tokenized_rows,formatted_rows"
)


@pytest.fixture
def pipeline(tmp_path, monkeypatch, capsys):
    """Every call names its runners, since Ray may start only in tests/offline."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_plots, "available", lambda: False)
    write_rows(Path("in.jsonl"), ["The Mill's  wheel!", "...", 'Ünï "水"\n', "last"])

    def run(runners, *flags):
        usual = ["--input=in.jsonl", "--tokenizer=bytes", "--repeats=1", "--workers=2"]
        outcome = bench(capsys, "pipeline", *usual, "--runner", runners, *flags)
        assert not list(tmp_path.rglob("tokenmill-bench-*"))
        return outcome

    return run


def assert_as_baseline(pipeline, runners, texts, tokenizer):
    write_rows(Path("in.jsonl"), texts)
    status, _, err = pipeline(",".join(runners), "--tokenizer", tokenizer)
    assert status == 0, err
    runpy.run_path(str(BASELINE))["run"](Path("in.jsonl"), str(tokenizer), Path())
    expected = stage_files(Path())
    for runner in runners:
        assert stage_files(RESULTS / "intermediate" / runner) == expected
        assert (RESULTS / f"output_{runner}.jsonl").read_bytes() == expected[-1]
    return expected


def known_to_python(text):
    """Its Unicode may be older than the engine's."""
    return all(unicodedata.category(character) != "Cn" for character in text)


def test_every_runner_writes_what_python_and_transformers_do(pipeline, tmp_path):
    import transformers

    trained = tokenizer_families.family("gpt2")
    trained.add_tokens(["long" * 20])
    transformers.PreTrainedTokenizerFast(tokenizer_object=trained).save_pretrained("tokenizer")
    texts = [*filter(known_to_python, tokenizer_texts.random_texts(seed=6, count=4000))]
    texts += ["long" * 60 + " word" * 3000, "", "?!"]
    runners = ["single", "threads", "multi"]
    expected = assert_as_baseline(pipeline, runners, texts, tmp_path / "tokenizer")

    assert (RESULTS / "metrics.csv").read_text().splitlines()[0] == HEADER
    metrics, result = metrics_in(RESULTS), Result.load(RESULTS / "pipeline.json")
    assert list(metrics) == runners
    for runner, row in metrics.items():
        assert (int(row["rows"]), int(row["bytes_out"])) == (len(texts), len(expected[-1]))
        assert {int(row[f"{stage}_rows"]) for stage in STAGES} == {expected[0].count(b"\n")}
        assert float(row["rows_per_sec"]) == pytest.approx(len(texts) / float(row["secs"]), 0.01)
        seconds, start_up = (result.metrics[f"{runner}.{key}"] for key in ("secs", "start_up"))
        assert 0 < start_up.median < seconds.median
        assert float(row["peak_mb"]) > 15, "Python and the engine alone take that"
    assert result.settings["workers"] == {"single": 1, "threads": 2, "multi": 2}
    counts = (row["token_count"] for row in rows_in(Path("formatted.jsonl")))
    assert result.settings["tokens"] == sum(counts)


def test_real_text_with_gpt2(pipeline, real_texts, real_tokenizer):
    texts = [*filter(known_to_python, real_texts[::10])]
    assert_as_baseline(pipeline, ["threads"], texts, real_tokenizer("gpt2"))


def test_one_runner_with_a_cut_input_and_its_own_output(pipeline):
    status, out, err = pipeline(
        "single", "--max_rows=3", "--output=new/mine.jsonl", "--repeats=2", "--json"
    )
    assert status == 0, err
    assert rows_in(Path("new/mine.jsonl")) == [
        {"id": key, "text": text, "token_ids": tokenmill.Tokenizer.load("bytes").encode(text)}
        | {"token_count": len(text.encode()), "char_count": len(text)}
        for key, text in [("0", "the mills wheel"), ('"2\\é', "ünï 水")]
    ]
    assert not (RESULTS / "output_single.jsonl").exists()
    assert len(json.loads(out)["metrics"]["single.secs"]["values"]) == 2
    assert [metrics_in(RESULTS)["single"][key] for key in ("rows", "formatted_rows")] == ["3", "2"]
    assert "tokenmill[plots]" in err


def test_runs_of_one_job_add_up_and_another_job_replaces_them(pipeline):
    pipeline("threads")
    first = metrics_in(RESULTS)["threads"]
    _, out, err = pipeline("single")
    assert "Keeping the figures of threads" in err
    seconds = Result.load(RESULTS / "pipeline.json").metrics
    speed_up = seconds["single.secs"].median / seconds["threads.secs"].median
    assert re.findall(r"([\d.]+)x \|$", out, re.MULTILINE) == ["1.00", f"{speed_up:.2f}"]
    assert list(metrics_in(RESULTS)) == ["single", "threads"]
    assert metrics_in(RESULTS)["threads"] == first
    assert "The files of threads are from another job" in pipeline("single", "--max-rows=1")[2]
    assert list(metrics_in(RESULTS)) == ["single"]


def test_runners_that_differ_fail(pipeline, monkeypatch):
    def run(self, data, runner, workers, sound=trial.Trials.run):
        done = sound(self, data, runner, workers)
        if runner == "threads":
            file = self.out / "tokenized.jsonl"
            file.write_bytes(file.read_bytes().replace(b"w", b"W"))
        return done

    monkeypatch.setattr(trial.Trials, "run", run)
    status, _, err = pipeline("single,threads")
    assert (status, os.listdir(RESULTS)) == (1, [])
    assert "threads and single wrote different tokenized rows" in err


def test_a_sweep_repeats_a_short_input_and_says_so(pipeline, monkeypatch):
    monkeypatch.setattr(_plots, "available", lambda: True)
    write_rows(Path("in.jsonl"), random_texts(20))
    status, out, err = pipeline("single,threads", "--only=sweep", "--sweep-rows=50,10")
    assert status == 0, err
    assert "in.jsonl has only 20 distinct rows of the 50" in err
    assert out == (RESULTS / "report.md").read_text()
    assert "Sizes from 50 have repeated rows" in out
    assert {name.rpartition(".")[0] for name in Result.load(RESULTS / "sweep.json").metrics} == {
        *(
            f"{r}.{n}_rows.{w}_workers"
            for r, w in [("single", 1), ("threads", 2)]
            for n in (10, 50)
        ),
        "threads.50_rows.1_workers",
    }
    assert sorted(os.listdir(RESULTS)) == ["report.md", "scaling.png", "sweep.json"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n", "in.jsonl: it has no rows"),
        (b"\x1f\x8b\x08", 'in.jsonl: its first line is no JSON object with a "text"; to make'),
        (b'{"text":"a"}\n{"text":\n', "on single: "),
    ],
)
def test_a_bad_input_is_named(pipeline, content, message):
    Path("in.jsonl").write_bytes(content)
    status, _, err = pipeline("single")
    assert status == 1
    assert message in err
    assert "in.jsonl" in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["single,threads", "--output=x"], "--output is the file that one runner writes"),
        (["single", "--output=./in.jsonl"], "would overwrite this input"),
        (["single", "--output=."], "it is a folder"),
        (["single", "--output=in.jsonl/x"], "would overwrite this input"),
        (["single", "--output=bench-results/metrics.csv"], "another result has this name"),
        (["single", "--input=bench-results/output_ray.jsonl"], "the results would overwrite it"),
        (["single", "--input=new.jsonl", "--source=."], "it would hold the results"),
        (["single", "--input=new.jsonl", "--source=i*", "--output=in.jsonl"], "would overwrite"),
        (["single", "--workers=1,2"], "it takes a whole number"),
        (["single", "--only=sweep", "--rows=5"], "the sweep has its own sizes"),
        (["single", "--source=in.jsonl"], "both the source and the data set"),
        (["single", "--text-field=body"], "--text-field says how to read --source"),
        (["single", "--input=s3://a/b"], "takes a local file"),
        (["single", "--max_rows=0"], "must be at least 1"),
        (["single", "--hourly-price=nan"], "a number above 0"),
        (["single", "--only=data", "--sweep"], "leaves out the sweep"),
        (["spark"], "some of single,threads,multi,ray"),
    ],
)
def test_wrong_usage(pipeline, arguments, message):
    status, _, err = pipeline(*arguments)
    assert status == 2
    assert message in err


def test_files_that_are_not_ours_stay(pipeline):
    RESULTS.mkdir()
    (RESULTS / "report.md").write_text("mine")
    os.mkfifo("pipe")
    Path("link").symlink_to("elsewhere")
    assert "report would overwrite it" in pipeline("single", "--sweep")[2]
    for name in ("pipe", "link"):
        assert "it is no regular file" in pipeline("single", f"--output={name}")[2]
    assert "cannot write in" in pipeline("single", "--output=pipe/x")[2]
    assert os.listdir(RESULTS) == ["report.md"]


def test_a_broken_row_is_named_in_the_users_file(pipeline):
    Path("in.jsonl").write_bytes(b'{"text":"a"}\n{"text":\n{"text":"b"}\n')
    error = pipeline("single", "--max-rows=2")[2].splitlines()[-1]
    assert error.startswith("tokenmill: error: on single: in.jsonl")
    assert error.endswith("; mend the row, or pass the file as --source")
    assert "line 2" in error
    assert "--strict" not in error


def test_a_sweep_lengthens_the_data_set_that_is_there(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_plots, "available", lambda: False)
    Path("my.txt").write_text("one\ntwo\n")
    bench(capsys, "pipeline", "--only=data", "--source=my.txt", "--rows=2")
    flags = ["--sweep-rows=5", "--runner=single", "--tokenizer=bytes", "--repeats=1"]
    status, out, err = bench(capsys, "pipeline", "--only=sweep", *flags)
    assert status == 0, err
    assert Result.load(RESULTS / "sweep.json").settings["tokens"] == [15]
    assert "wrote the same" not in out


def test_a_tokenizer_that_is_not_byte_level_is_refused(pipeline):
    from tokenizers import Tokenizer, models

    Tokenizer(models.WordLevel({"a": 0}, "a")).save("words.json")
    assert (
        "words.json: the pipeline needs a byte-level"
        in pipeline("single", "--tokenizer=words.json")[2]
    )


def test_a_missing_ray_names_its_extra(pipeline, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert importlib.util.find_spec("ray") is None
    status, _, err = pipeline("ray")
    assert (status, "pip install 'tokenmill[ray]'" in err) == (1, True)


@pytest.mark.parametrize(
    "options", [{"tokenizer": "none"}, {"dedup": "exact"}, {"shuffle": 0}, {"keep_fields": "id"}]
)
def test_the_private_format_refuses_what_it_cannot_do(options, tmp_path, out):
    path = write_rows(tmp_path / "in.jsonl", ["a"])
    with pytest.raises(tokenmill.UsageError, match="is for `tokenmill bench pipeline`"):
        prepare(path, out, format="bench-pipeline", **options)


def test_memory_is_that_of_the_whole_tree_with_shared_pages_counted_once(tmp_path, monkeypatch):
    program = """
import os, time
shared = b"x" * 100_000_000
for _ in range(2):
    if os.fork():
        os.wait()
        break
else:
    own = b"y" * 50_000_000
    time.sleep(0.5)
"""
    monkeypatch.setattr(process_tree, "PAUSE_RATIO", 1)
    usage = process_tree.measure([sys.executable, "-c", program], tmp_path, tmp_path / "log")
    assert usage.status == 0
    assert usage.seconds > 0.5
    assert 150e6 < usage.peak_bytes < 190e6
