"""`tokenmill bench pile`"""

import json
import re

import pytest
from file_server import serving
from prepared import prepare
from trained import PHRASES, TINY, command, json_of, pile_rows, prepared_pile

from tokenmill._bench._text import figure
from tokenmill._bench.pile import data
from tokenmill._bench.result import Result
from tokenmill._train.settings import OPTIONS

# Those of the benchmark that this one follows.
MEMBERS = """model_name dataset_name config final_loss final_perplexity best_perplexity
training_time total_tokens vocab_size domain_perplexities forward_flops backward_flops
optimizer_flops total_flops_per_step total_training_flops peak_memory_mb model_size_mb epoch_losses
epoch_perplexities epoch_times""".split()
SMALL = [*TINY[:4], "--n-seq", 32, "--batch-size", 8, "--data-limit", "2K", "--device", "cpu"]
SMALL += ["--val-tokens", 200]


def test_it_writes_the_four_files(tmp_path, monkeypatch):
    raw, out = tmp_path / "00.jsonl", tmp_path / "results"
    raw.write_text("".join(json.dumps(row) + "\n" for row in pile_rows(300)))
    (tmp_path / "wiki.txt").write_text("the mill grinds the grain. " * 20)
    flags = ["bench", "pile", *SMALL, "--input", raw, "--tokenizer", "bytes", "--output-dir", out]
    flags += ["--val-fraction", 0.2, "--wikitext2", tmp_path / "wiki.txt"]
    with serving("none") as server:
        server.files["c4"] = b'{"text": "a river turns it."}\n'
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(data, "SOURCES", {key: f"{server.url}/{key}" for key in data.SOURCES})
        outcome = command(*flags)
    assert outcome.status == 0, outcome.err
    assert "penn_treebank is left out" in outcome.err
    assert all(name in outcome.out for name in [*PHRASES, "WikiText-2", "C4", "waiting for data"])

    comparison = json.loads((out / "pile_cross_dataset_comparison.json").read_text())
    assert (comparison["wikitext103"], comparison["penn_treebank"]) == (None, None)
    for name, on in (("resnet_bk_baseline", False), ("resnet_bk_full", True)):
        found = json.loads((out / f"{name}_pile_results.json").read_text())
        assert found == comparison["pile"][name] and set(MEMBERS) <= set(found)
        assert [found["config"][option] for option in OPTIONS] == [on] * 5
        assert set(found["domain_perplexities"]) == set(PHRASES)
        low, *_, high = sorted(found["domain_perplexities"].values())
        ratio = re.escape(figure(high / low))
        assert re.search(f"{name}: perplexity on the hardest domain, .+ {ratio} times", outcome.out)
        assert len(found["epoch_times"]) == 2 and 3700 < found["total_tokens"] <= 4000
        again = json_of("eval", found["run"], next(out.glob("data/pile-*")), "--val-tokens", 200)
        assert found["final_perplexity"] == found["epoch_perplexities"][1] == again["perplexity"]
        assert (comparison["c4"][name]["tokens"], comparison["wikitext2"][name]["tokens"]) == (
            17,
            200,
        )
    assert (out / "pile_training_curves.png").read_bytes().startswith(b"\x89PNG")
    assert Result.load(out / "pile.json").metrics["resnet_bk_full.pile.loss"].values == [
        found["final_loss"]
    ]

    second = command(*flags, "--no-fetch", "--optimized-only", "--transformer")
    assert second.err.count("That was done before") == 2
    models = json.loads((out / "pile_cross_dataset_comparison.json").read_text())["pile"]
    assert list(models) == ["unigram", "resnet_bk_full", "transformer"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--c4", "absent.jsonl"], "absent.jsonl"),
        (["--baseline-only", "--optimized-only"], "not allowed with"),
        (["--transformer", "--d-model", 10], "a multiple of --n-heads"),
    ],
)
def test_a_mistake_costs_no_training(tmp_path, flags, message):
    pile, out = prepared_pile(tmp_path / "pile"), tmp_path / "results"
    outcome = command(
        "bench", "pile", *SMALL, "--no-fetch", "--input", pile, "--output-dir", out, *flags
    )
    assert outcome.status != 0 and message in outcome.err
    assert not (out / "runs").exists()


def test_text_with_no_domains_is_refused_unless_that_is_said(tmp_path):
    raw, out = tmp_path / "00.jsonl", tmp_path / "results"
    raw.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in pile_rows(100)))
    prepare(raw, tmp_path / "prepared", val_fraction=0.2)
    flags = ["bench", "pile", *SMALL, "--no-fetch", "--tokenizer", "bytes", "-o", out]
    for given, cause in {
        raw: 'no record has the field "meta.pile_set_name"',
        tmp_path / "prepared": "it has no domains",
    }.items():
        outcome = command(*flags, "--input", given)
        assert (outcome.status, "warning" in outcome.err) == (1, False)
        assert cause in outcome.err and "--no-domain-field" in outcome.err
        assert not list(out.glob("*/*"))

    flags += ["--no-domain-field", "--baseline-only", "--epochs", 1, "--val-fraction", 0.2]
    outcome = command(*flags, "--input", raw)
    assert outcome.status == 0, outcome.err
    assert "| (all) " in outcome.out and "average" not in outcome.out
    settings = Result.load(out / "pile.json").settings
    assert (settings["vocab_size"], 1700 < settings["trained_tokens"] <= 2000) == (257, True)
