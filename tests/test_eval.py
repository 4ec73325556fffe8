"""`tokenmill eval`, against lm-evaluation-harness and against known distributions."""

import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from prepared import prepare
from trained import TINY, command, json_of, one_thread, prepared_pile

from tokenmill import Dataset, _native
from tokenmill._train.evaluation.figures import Scores, difference_of, figures_of
from tokenmill._train.prepared import Prepared

GPT2 = "openai-community/gpt2"
DOCUMENTS = {
    "prose": [
        "The mill stood at the bend of the river, and its wheel had turned for two hundred years. "
        "In dry summers the miller waited for rain, mended the sacks and dressed the stones. "
        "When the water came back, he worked through the night.",
        "Flour",
    ],
    "other": ["def mean(xs):\n    return sum(xs) / len(xs)\n", "Le moulin à eau: 水車 🌾"],
}


def test_gpt2_agrees_with_lm_eval(tmp_path):
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    try:
        hf_hub_download(GPT2, "model.safetensors")
    except LocalEntryNotFoundError:
        pytest.skip("needs GPT-2 from the Hugging Face hub")
    rows = [{"text": text, "kind": kind} for kind, texts in DOCUMENTS.items() for text in texts]
    prepare(rows, tmp_path / "data", tokenizer="gpt2", domain_field="kind")
    ours = json_of("eval", "gpt2", tmp_path / "data", "--seq-len", 20)
    harness = HFLM(GPT2, device="cpu", max_length=20, dtype="float32")
    for kind, texts in DOCUMENTS.items():
        requests = [Instance("loglikelihood_rolling", {}, (text,), 0) for text in texts]
        with one_thread():
            nats = -sum(harness.loglikelihood_rolling(requests, disable_tqdm=True))
        found, size = ours["domains"][kind], len("".join(texts).encode())
        assert found["tokens"] == sum(len(harness.tok_encode(text)) for text in texts)
        assert found["loss"] * found["tokens"] == pytest.approx(nats, rel=1e-4)
        assert found["bits_per_byte"] == pytest.approx(nats / size / math.log(2), rel=1e-4)


def scored_text(out, max_tokens=2**64 - 1):
    data = Prepared(out)
    framing = data.token_id("bos"), data.token_id("eos")
    tokenizer = data.load_tokenizer()._native
    return _native.ScoredText(Dataset(out)._native, tokenizer, *framing, max_tokens)


@pytest.mark.parametrize("eos", [None, "none"])
def test_the_windows_are_those_of_lm_eval(tmp_path, eos):
    from lm_eval.utils import get_rolling_token_windows

    rng = random.Random(0)
    texts = ["".join(rng.choices("abcdefg", k=length)) for length in range(1, 30)]
    prepare([{"text": text} for text in texts], tmp_path / "out", eos=eos)
    text = scored_text(tmp_path / "out")
    for context in (1, 2, 7, 64):
        expected = []
        for document in map(np.ndarray.tolist, Dataset(tmp_path / "out")):
            prefix, ids = (document[0], document[1:]) if eos else (document[-1], document[:-1])
            expected += get_rolling_token_windows(ids, prefix, context, 1)
        found, windows = [], _native.RollingWindows(text, context, 5)
        while batch := windows.next(rng.randint(1, 100)):
            for ids, labels in zip(*batch, strict=True):
                places = np.flatnonzero(labels != -100)
                found.append((ids[: places[-1] + 1].tolist(), labels[places].tolist()))
            windows.add_losses(np.where(batch[1] == -100, 1000, 2).astype("float32"))
        assert sorted(found) == sorted(expected)
        nats, tokens, _ = windows.units().T
        assert (nats == 2 * tokens).all() and tokens.max() == 5


def test_max_tokens_takes_documents_from_all_over(tmp_path):
    prepare([{"text": letter * 10} for letter in "ab" for _ in range(200)], tmp_path / "out")
    text = scored_text(tmp_path / "out", 995)
    assert (text.tokens, text.documents) == (995, 100)
    firsts = _native.RollingWindows(text, 10, 10).next(1000)[1][:, 0]
    assert 35 < (firsts == firsts[0]).sum() < 65


def random_scores(rng, count, mean=3):
    tokens = rng.integers(50, 150, count)
    nats = tokens * rng.normal(mean, 0.3, count)
    return Scores(np.stack([nats, tokens, 4 * tokens], 1), count, False)


@pytest.mark.parametrize("count", [3, 8, 60])
def test_an_interval_holds_the_true_loss_95_times_in_100(count):
    rng = np.random.default_rng(count)
    ends = [figures_of({"": random_scores(rng, count)})["loss_interval"] for _ in range(300)]
    assert 0.9 < np.mean([low < 3 < high for low, high in ends]) < 0.985


@pytest.mark.parametrize("few", [1, 3, 8])
def test_a_small_domain_makes_no_average_seem_certain(few):
    rng, misses = np.random.default_rng(few), Counter()
    for _ in range(200):
        found = figures_of({"large": random_scores(rng, 30), "small": random_scores(rng, few)})
        for name, average in {"micro": found, "macro": found["macro"]}.items():
            low, high = average["loss_interval"] or (0, math.inf)
            misses[name] += not low < 3 < high
    assert max(misses.values()) <= 22 and (found["macro"]["loss_interval"] is None) == (few == 1)


def test_many_documents_get_the_interval_of_the_normal_law():
    scores = random_scores(np.random.default_rng(0), 50_000)
    tokens = scores.units[:, 1]
    low, high = figures_of({"": scores})["loss_interval"]
    assert (high - low) / 2 == pytest.approx(
        1.96 * 0.3 * np.linalg.norm(tokens) / tokens.sum(), 0.1
    )


def test_averages_and_ranks():
    hard, easy = np.array([[40.0, 10, 20]]), np.array([[10.0, 10, 40], [20, 20, 80]])
    found = figures_of({"hard": Scores(hard, 1, True), "easy": Scores(easy, 2, False)})
    assert list(found["domains"]) == ["easy", "hard"]
    assert (found["loss"], found["macro"]["loss"], found["tokens"]) == (1.75, 2.5, 40)
    assert found["perplexity"] == pytest.approx(math.exp(1.75))
    assert found["bits_per_byte"] == pytest.approx(0.5 / math.log(2))
    assert found["macro"]["bits_per_byte"] == pytest.approx((2 + 0.25) / 2 / math.log(2))
    assert found["domains"]["hard"]["loss_interval"] is None


def test_a_paired_difference_shows_what_the_two_intervals_hide():
    rng = np.random.default_rng(0)
    first = {name: random_scores(rng, 100) for name in ("better", "same")}
    second = {}
    for name, gain in (("better", 0.01), ("same", 0)):
        units = first[name].units.copy()
        units[:, 0] -= units[:, 1] * rng.normal(gain, 0.01, 100)
        second[name] = first[name]._replace(units=units)
    assert figures_of(first)["loss_interval"][0] < figures_of(second)["loss"]
    domains = difference_of(first, second)["domains"]
    assert domains["better"]["loss"] == pytest.approx(-0.01, abs=0.003)
    assert (domains["better"]["beyond_noise"], domains["same"]["beyond_noise"]) == (True, False)
    assert difference_of(first, first)["beyond_noise"] is False


def test_two_runs_show_what_a_mixture_did(tmp_path):
    pile, flags = prepared_pile(tmp_path / "pile"), ["--model", "unigram", *TINY[4:]]
    json_of("train", pile, "-o", tmp_path / "a", *flags)
    json_of("train", pile, "-o", tmp_path / "b", *flags, "--weight", "Github=0.9")
    both = json_of("eval", tmp_path / "a", tmp_path / "b", pile)
    assert both["models"][1] == json_of("eval", tmp_path / "b", pile)
    assert both["models"][0]["bytes"] == sum(len(ids) - 1 for ids in Dataset(pile, "val"))
    lines = command("eval", tmp_path / "a", tmp_path / "b", pile).out.splitlines()
    verdicts = {
        line.split("|")[1].strip(): line.split("|")[-2].strip() for line in lines if "|" in line
    }
    assert (verdicts["Github"], verdicts["DM Mathematics"]) == ("B is better", "A is better")


def test_a_comparison_that_says_nothing_of_the_data_gets_a_warning(tmp_path):
    pile = prepared_pile(tmp_path / "pile")
    for name, flags in {"a": [], "seed": ["--seed", 1], "long": ["--epochs", 3]}.items():
        json_of("train", pile, "-o", tmp_path / name, "--model", "unigram", *flags)
    for name, message in {
        "seed": "only the runs' seeds differ",
        "long": "the same --tokens",
    }.items():
        assert message in command("eval", tmp_path / "a", tmp_path / name, pile).err
    assert command("eval", tmp_path / "a", tmp_path / "a", pile).err == ""


def test_a_run_is_checked_against_the_data(tmp_path, real_tokenizer):
    whole, run = prepared_pile(tmp_path / "whole", val_fraction=None), tmp_path / "run"
    json_of("train", whole, "-o", run, "--model", "unigram")
    outcome = command("eval", run, whole)
    assert "was trained on this text, so the loss is not held out" in outcome.err
    assert f"on all of {whole}" in outcome.out
    assert "takes at most 128 tokens" in command("eval", run, whole, "--seq-len", 129).err
    assert "and the data last" in command("eval", whole, whole).err

    other = prepared_pile(tmp_path / "other", count=5, tokenizer=real_tokenizer("gpt2"))
    assert "is not the one that" in command("eval", run, other).err

    prepare([{"text": "some text", "d": "a\x1b[2J\nb"}], tmp_path / "named", domain_field="d")
    assert r"a\x1b[2J\nb" in command("eval", run, tmp_path / "named").out
    (shard,) = (tmp_path / "named").rglob("*.bin")
    shard.write_bytes(b"\xff\xff" + shard.read_bytes()[2:])
    assert "id 65535 is not in the vocabulary" in command("eval", run, tmp_path / "named").err


def test_a_transformers_model_that_would_give_a_false_figure_is_refused(tmp_path):
    import transformers

    data = prepared_pile(tmp_path / "data", count=20)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(data / "tokenizer.json"))
    vocabulary = tokenizer.get_vocab()
    swapped = (data / "tokenizer.json").read_text()
    swapped = (
        swapped.replace('"a":', '"was a":').replace('"b":', '"a":').replace('"was a":', '"b":')
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    sizes |= {"vocab_size": len(vocabulary), "num_attention_heads": 2, "initializer_range": 0.5}
    torch.manual_seed(0)
    llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes))
    bert = transformers.BertForMaskedLM(transformers.BertConfig(**sizes))
    for name, model in {
        "good": llama,
        "bare": llama,
        "swapped": llama,
        "headless": llama.model,
        "bert": bert,
    }.items():
        model.save_pretrained(tmp_path / name)
        if name != "bare":
            tokenizer.save_pretrained(tmp_path / name)
    (tmp_path / "swapped" / "tokenizer.json").write_text(swapped)
    assert json_of("eval", tmp_path / "good", data)["perplexity"] > 100
    for name, message in {
        "bare": "it has no tokenizer that loads",
        "swapped": "is not 'a'; prepare it with --tokenizer",
        "headless": "its files lack weights, such as lm_head.weight",
        "bert": "its predictions depend on later tokens",
    }.items():
        outcome = command("eval", tmp_path / name, data)
        assert outcome.status == 1 and message in outcome.err, name
