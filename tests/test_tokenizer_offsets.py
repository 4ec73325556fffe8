"""Our offsets against those of `tokenizers`."""

import json
import random

import pytest
import tokenizers
from tokenizer_families import FAMILIES, build, byte_level, family, native, splits
from tokenizer_texts import cases, random_texts
from tokenizers import AddedToken, models, pre_tokenizers, processors
from word_families import word_family

from tokenmill import Tokenizer, _native

TEXTS = ["", *(text[:3000] for text in cases()), *random_texts(seed=21, count=1000)]


def assert_same_offsets(oracle, texts, ours=None):
    ours = ours or native(oracle)
    for some, on in ((texts, True), (texts[::4], False)):
        oracle.encode_special_tokens = not on
        for text, wanted in zip(
            some, oracle.encode_batch(some, add_special_tokens=on), strict=True
        ):
            found = ours.encode_with_offsets(text, add_special_tokens=on, parse_special_tokens=on)
            assert found == (wanted.ids, wanted.offsets), ascii(text)


@pytest.mark.parametrize("name", FAMILIES)
def test_family(name):
    assert_same_offsets(family(name), TEXTS)


@pytest.mark.parametrize("name", ["gpt2", "qwen3", "sentencepiece_32k"])
def test_real_tokenizer(name, real_tokenizer, real_texts):
    path = real_tokenizer(name) / "tokenizer.json"
    texts = TEXTS + [text[:2000] for text in real_texts[::20]]
    assert_same_offsets(tokenizers.Tokenizer.from_file(str(path)), texts, Tokenizer.load(path))


@pytest.mark.parametrize("seed", range(24))
def test_trimming_with_added_tokens(seed):
    rng = random.Random(seed)
    contents = rng.sample(["<a>", "b", "ab", "漢", " <", "b a", "a\n", "  ", "Ġa"], 4)
    added = []
    for text in contents:
        flags = {flag: rng.random() < 0.4 for flag in ["single_word", "normalized", "special"]}
        # `tokenizers` panics at such a token inside the white space that another took.
        added.append(AddedToken(text, lstrip=text != "  " and rng.random() < 0.4, **flags))
    added.append(AddedToken("<r>", rstrip=True, lstrip=seed % 5 == 0))
    trim = {"trim_offsets": seed % 4 != 0, "add_prefix_space": rng.random() < 0.5}
    post = rng.choice(
        [
            processors.ByteLevel(**trim),
            processors.RobertaProcessing(("</s>", 1), ("<s>", 0), **trim),
            processors.Sequence([processors.ByteLevel(**trim), processors.ByteLevel()]),
        ]
    )
    split = byte_level(add_prefix_space=seed % 3 == 0)
    oracle = build(split, nfc=seed % 2 == 0, post=post, added=added)
    atoms = [*contents, *"  \n\xa0\u3000abĠ<\u0301", "<r>\n", "e\u0301"]
    texts = ["".join(rng.choices(atoms, k=rng.randrange(12))) for _ in range(300)]
    assert_same_offsets(oracle, texts)


def test_trimming_an_added_token_that_normalizing_changed():
    added = [AddedToken("á", lstrip=True, rstrip=True, normalized=True)]
    oracle = build(byte_level(), nfc=True, post=processors.ByteLevel(), added=added)
    assert_same_offsets(oracle, ["x a\u0301", "x  a\u0301 y", "a\u0301\ná"])


def test_a_long_run_of_unknown_characters():
    """Each of its bytes has the whole run's range, which must not be counted anew for each."""
    _, offsets = native(word_family("byte_fallback")).encode_with_offsets("龘" * 300_000)
    assert offsets[-900_000:-1].count((0, 300_000)) > 899_990


def test_nfc_that_composes_splits_and_reorders():
    rng = random.Random(1)
    atoms = "ae é\u1ec7\u212b\u0301\u0323\u0316\u0302\u0344\u0345\u0958\u0f73각가\u1112\u1161\u11ab"
    texts = ["".join(rng.choices(atoms, k=rng.randrange(9))) for _ in range(3000)]
    assert_same_offsets(build(byte_level(), nfc=True), texts)


@pytest.mark.parametrize("invert", [False, True])
def test_text_that_the_split_removes(invert):
    assert_same_offsets(build(splits(r"\p{L}+|\d{2}", behavior="removed", invert=invert)), TEXTS)


def test_fallback(tmp_path, capsys):
    oracle = tokenizers.Tokenizer(models.WordLevel({"?": 0, "a": 1, "漢": 2}, unk_token="?"))
    oracle.pre_tokenizer = pre_tokenizers.Whitespace()
    oracle.add_special_tokens(["<s>"])
    oracle.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 3)])
    oracle.save(str(tmp_path / "tokenizer.json"))
    ours = Tokenizer.load(tmp_path)
    assert "using `tokenizers`" in capsys.readouterr().err
    assert_same_offsets(oracle, TEXTS, ours)
    for tokenizer in (ours, Tokenizer.load("bytes")):
        with pytest.raises(TypeError):
            tokenizer.encode_with_offsets(b"a")
        with pytest.raises(UnicodeEncodeError):
            tokenizer.encode_with_offsets("\ud800")


def test_a_byte_with_no_token_moves_no_offset():
    """`tokenizers` shifts the rest of the piece to the left."""
    stored = json.loads(_native.find_tokenizer_files("bytes").json) | {"added_tokens": []}
    del stored["model"]["vocab"]["b"]
    assert native(json.dumps(stored)).encode_with_offsets("abc") == ([97, 99], [(0, 1), (2, 3)])
