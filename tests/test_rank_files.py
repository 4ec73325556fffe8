"""tiktoken's rank files, against tiktoken itself."""

import base64
import functools
import hashlib
import json
import pickle
import random
import re
from unittest import mock

import pytest
import tiktoken
import tokenizers
from tiktoken_ext import openai_public
from tokenizer_families import CL100K_POSSESSIVE, LLAMA3, O200K, QWEN, trained_model
from tokenizer_texts import cases, random_texts

import tokenmill
from tokenmill import Tokenizer, _native
from tokenmill._cli import main

PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
OTHERS = [byte for byte in range(256) if byte not in PRINTABLE]
UNSPELL = {256 + i: byte for i, byte in enumerate(OTHERS)}
BYTES = {bytes([byte]): byte for byte in range(256)}
# tiktoken's regexes run out of stack on the longest cases.
TEXTS = [text for text in cases() if len(text) < 2000] + random_texts(seed=11, count=1500)


def ranks_of(stored, keep):
    vocabulary = json.loads(stored)["model"]["vocab"]
    return {t.translate(UNSPELL).encode("latin-1"): i for t, i in vocabulary.items() if i in keep}


@functools.cache
def trained_ranks():
    return ranks_of(trained_model(), range(3, 6000))  # Its special tokens come first.


def write(path, ranks, **settings):
    in_order = sorted(ranks, key=ranks.get)
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(t), ranks[t]) for t in in_order))
    if settings:
        path.with_name(path.name + ".json").write_text(json.dumps(settings))
    return path


def openai_encoding(name):
    """tiktoken's settings for it, and the SHA-256 of the file that it would download."""
    with mock.patch.object(openai_public, "load_tiktoken_bpe") as load:
        settings = openai_public.ENCODING_CONSTRUCTORS[name]()
    return settings["pat_str"], settings["special_tokens"], load.call_args.kwargs["expected_hash"]


def assert_as_tiktoken(path, ranks, pattern, special, texts=TEXTS, nfc=False):
    ours = Tokenizer(_native.Tokenizer.native(_native.find_tokenizer_files(path)))
    oracle = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    for text in [*texts, "a b".join(special)]:
        given = tokenizers.normalizers.NFC().normalize_str(text) if nfc else text
        assert ours.encode(text) == oracle.encode(given, allowed_special="all"), ascii(text)
        plain = ours.encode(text, parse_special_tokens=False)
        assert plain == oracle.encode_ordinary(given), ascii(text)
    assert ours.vocab_size == oracle.n_vocab
    return ours


@pytest.mark.parametrize(
    ("name", "source", "count"),
    [
        ("r50k_base", "gpt2", 50256),
        ("p50k_base", "gpt2", 50256),
        ("cl100k_base", "llama3_1", 100256),
        ("o200k_base", "gptoss", 199998),
    ],
)
def test_openai_file_is_known_by_its_content(name, source, count, real_tokenizer, tmp_path):
    ranks = ranks_of((real_tokenizer(source) / "tokenizer.json").read_text(), range(count))
    if name == "p50k_base":
        ranks |= {b" " * size: 50255 + size for size in range(2, 26)}
    pattern, special, sha256 = openai_encoding(name)
    path = write(tmp_path / "any name", ranks)
    assert hashlib.sha256(path.read_bytes()).hexdigest() == sha256
    ends = ["a" + "".join(random.Random(i).choices(" \n\t\r\xa0", k=i % 9)) for i in range(500)]
    assert_as_tiktoken(path, ranks, pattern, special, TEXTS + ends)


def test_llama_3(real_tokenizer, tmp_path):
    ranks = ranks_of((real_tokenizer("llama3_1") / "tokenizer.json").read_text(), range(128000))
    reserved = [f"reserved_special_token_{i}" for i in range(246)]
    names = ["begin_of_text", "end_of_text", *reserved[:2], "finetune_right_pad_id", "step_id"]
    names += ["start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"]
    special = {f"<|{name}|>": i for i, name in enumerate(names + reserved[2:], 128000)}
    path = write(tmp_path / "tokenizer.model", ranks)
    assert_as_tiktoken(path, ranks, LLAMA3, special, [*TEXTS, " nhiều việc"])

    path.write_bytes(path.read_bytes().replace(b"\n", b" \r\n") + b" \r\n")
    (tmp_path / "tokenizer.model.json").write_text('{"bos": "<|begin_of_text|>"}')
    assert Tokenizer.load(path).encode("a") == [128000, ranks[b"a"]]


def test_qwen(real_tokenizer, tmp_path):
    ranks = ranks_of((real_tokenizer("qwen3") / "tokenizer.json").read_text(), range(151643))
    names = ["endoftext", "im_start", "im_end", *(f"extra_{i}" for i in range(205))]
    special = {f"<|{name}|>": i for i, name in enumerate(names, 151643)}
    path = write(tmp_path / "qwen.tiktoken", ranks)
    assert_as_tiktoken(path, ranks, QWEN, special, nfc=True)


PATTERNS = {
    "r50k": openai_encoding("r50k_base")[0],
    "cl100k": openai_encoding("cl100k_base")[0],
    "older cl100k": CL100K_POSSESSIVE,
    "o200k": O200K,
    "with gaps": r"\p{Han}+|\p{Lu}?\p{Ll}+|\d{2}|[\s\$]+",
}


@pytest.mark.parametrize("name", PATTERNS)
def test_settings_come_from_the_file_beside_it(name, tmp_path):
    pattern, special = PATTERNS[name], {"<s>": 1, "<|endoftext|>": 6000, "<｜User｜>": 7000}
    path = write(tmp_path / "mine", trained_ranks(), pattern=pattern, special_tokens=special)
    ours = assert_as_tiktoken(path, trained_ranks(), pattern, special)
    converted = tokenizers.Tokenizer.from_buffer(ours._native.files.json)
    assert [e.ids for e in converted.encode_batch(TEXTS)] == [ours.encode(t) for t in TEXTS]


@pytest.mark.parametrize("seed", range(30))
def test_ranks_that_no_training_would_give(seed, tmp_path):
    """Tokens outrank their parts, can be made in several ways, or can't be made at all."""
    rng = random.Random(seed)
    words = {"".join(rng.choices("aab", k=rng.randint(2, 6))).encode() for _ in range(30)}
    tokens = [*BYTES, *sorted(words)]
    ranks = dict(zip(tokens, rng.sample(range(len(tokens)), len(tokens)), strict=True))
    special = {"ccc": len(ranks)}
    path = write(tmp_path / "mine", ranks, pattern=LLAMA3, special_tokens=special)
    texts = ["".join(rng.choices("aab", k=rng.randrange(90 if i % 2 else 8))) for i in range(200)]
    assert_as_tiktoken(path, ranks, LLAMA3, special, texts)


def test_it_pickles_and_prepares(tmp_path, out):
    settings = {"pattern": O200K, "special_tokens": {"<s>": 0, "<|endoftext|>": 6005}, "bos": "<s>"}
    path = write(tmp_path / "mine.tiktoken", trained_ranks(), **settings)
    ours = Tokenizer.load(path)
    ids = ours.encode("The mill turns.")
    assert ids == [0, *ours.encode("The mill turns.", add_special_tokens=False)]
    assert ours.decode(ids) == "The mill turns."
    source = tmp_path / "in.jsonl"
    source.write_text('{"text": "The mill turns."}\n')
    assert not main(["prepare", str(source), "-o", str(out), "--tokenizer", str(path)])
    assert tokenmill.Dataset(out)[0].tolist() == [*ids, 6005]

    path.unlink()
    assert pickle.loads(pickle.dumps(ours)).encode("The mill turns.") == ids
    assert Tokenizer.load(out)._native.fingerprint == ours._native.fingerprint
    assert tokenizers.Tokenizer.from_file(str(out / "tokenizer.json")).encode("").ids == [0]


def test_a_name_is_not_enough(tmp_path):
    path = write(tmp_path / "cl100k_base.tiktoken", trained_ranks())
    with pytest.raises(_native.Error, match=re.escape(f'{path}.json as {{"pattern"')):
        Tokenizer.load(path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pat_str": "a"}, 'no setting "pat_str"'),
        ({"special_tokens": ["<s>"]}, "not a rank file's settings"),
        ({"special_tokens": {"<s>": -1}}, "not a rank file's settings"),
        ({"special_tokens": {"<s>": 2**40}}, "two million"),
        ({"special_tokens": {"<s>": 300, "</s>": 300}}, "two special tokens with the id 300"),
        ({"special_tokens": {"": 300}}, "an empty special token"),
        ({"special_tokens": {"<s>": 5}}, "has the id of a rank"),
        ({"special_tokens": {"abc": 300}}, "spelled like a ranked one"),
        ({"special_tokens": {"END": 300}}, "can't be told from plain text"),
        ({"special_tokens": {"END": 300}, "pattern": r"\S+"}, "can't be told from plain text"),
        ({"special_tokens": {"e\u0301": 257}, "nfc": True}, "changed by NFC"),
        ({"bos": "<s>"}, "is no special token"),
        ({"pattern": r"\S+|\s+$"}, r"a split pattern with \$"),
        ({"pattern": r"\d{1,3}+|\D"}, "a repeated repetition"),
        ({"pattern": r"\w+"}, r"a split pattern with \\w"),
    ],
)
def test_bad_settings(settings, message, tmp_path):
    path = write(tmp_path / "mine", BYTES | {b"abc": 256}, **{"pattern": LLAMA3} | settings)
    with pytest.raises(_native.Error, match=rf"mine\.json: .*{message}"):
        Tokenizer.load(path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"YWI=", "is not a token in base64"),
        (b"YWI 256", "is not a token in base64"),
        (b"Y*I= 256", "is not a token in base64"),
        (b"YWI= -1", "is not a token in base64"),
        (b"YWI= 7", "two tokens with one id"),
        (b"YQ== 256", "listed twice"),
        (b"YWI= 99999999", "two million"),
        (b"YWFh" * 2000 + b" 256", "over 4,096 bytes"),
    ],
    ids=lambda value: value[:16],
)
def test_damaged_line(line, message, tmp_path):
    path = write(tmp_path / "mine", BYTES, pattern=LLAMA3)
    path.write_bytes(path.read_bytes() + line)
    with pytest.raises(_native.Error, match=f"mine: line 257 .*{message}"):
        Tokenizer.load(path)


def test_other_files(tmp_path):
    with pytest.raises(_native.Error, match="no token for the byte 1;"):
        Tokenizer.load(write(tmp_path / "short", {b"\0": 0}, pattern=LLAMA3))
    protobuf = tmp_path / "tokenizer.model"
    protobuf.write_bytes(b"\n\x0e\n\x05<unk>\x15\0\0\0\0\x18\x02")
    with pytest.raises(_native.Error, match=r"SentencePiece.*tokenizer\.json"):
        Tokenizer.load(protobuf)
    with pytest.raises(_native.Error, match="no such tokenizer"):
        Tokenizer.load("missing.tiktoken")
