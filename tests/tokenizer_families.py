"""Each family's configuration, as small tokenizers that the tests train themselves."""

import functools
import json

import tokenizers
from tokenizer_texts import random_texts
from tokenizers import Regex, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

from tokenmill import Tokenizer, _native

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
PREFIX = r"[^\r\n\p{L}\p{N}]?"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = CONTRACTION + "|" + PREFIX + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
QWEN = LLAMA3.replace("{1,3}", "")
QWEN35 = QWEN.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
CL100K_POSSESSIVE = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
)
O200K = (
    f"{PREFIX}{UPPER}*{LOWER}+{CONTRACTION}?|{PREFIX}{UPPER}+{LOWER}*{CONTRACTION}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
)
TEKKEN = O200K.replace(CONTRACTION + "?", "").replace("{1,3}", "")
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
    "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
]


def splits(*patterns, behavior="isolated", invert=False):
    steps = [pre.Split(Regex(pattern), behavior, invert) for pattern in patterns]
    return pre.Sequence([*steps, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def byte_level(*before, add_prefix_space=False):
    return pre.Sequence([*before, pre.ByteLevel(add_prefix_space=add_prefix_space)])


def adds_bos():
    template = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return processors.Sequence([processors.ByteLevel(), template])


FAMILIES = {
    "gpt2": {"split": byte_level()},
    "roberta": {
        "split": byte_level(add_prefix_space=True),
        "post": processors.RobertaProcessing(("</s>", 1), ("<s>", 0)),
        "added": [tokenizers.AddedToken("<mask>", lstrip=True, special=True)],
    },
    "neox": {"split": byte_level(), "nfc": True, "added": [" " * n for n in range(24, 1, -1)]},
    "smollm2": {"split": byte_level(pre.Digits(individual_digits=True))},
    "llama3": {"split": splits(LLAMA3), "ignore_merges": True, "post": adds_bos()},
    "olmo2": {"split": splits(LLAMA3, behavior="removed", invert=True)},
    "cl100k": {"split": splits(CL100K_POSSESSIVE), "ignore_merges": True},
    "qwen3": {"split": splits(QWEN), "nfc": True, "added": ["<think>"]},
    "qwen3.5": {"split": splits(QWEN35), "nfc": True},
    "o200k": {"split": splits(O200K), "ignore_merges": True},
    "tekken": {"split": splits(TEKKEN), "ignore_merges": True, "post": adds_bos()},
    "deepseek": {"split": splits(*DEEPSEEK), "added": ["<｜User｜>"]},
    "unknown_pattern": {"split": splits(r"\p{Han}+|\p{Lu}?\p{Ll}+|\d{2}|\s+$|[^\s\p{L}]+")},
    "digit_runs": {"split": byte_level(pre.Digits(individual_digits=False))},
    "unsplit": {"split": splits()},
}

MARK_BLANKS = normalizers.Replace(" ", "▁")
SENTENCEPIECE_FAMILIES = {
    "llama2": {"normalizer": normalizers.Sequence([normalizers.Prepend("▁"), MARK_BLANKS])},
    "mistral": {"split": pre.Metaspace(prepend_scheme="first", split=False)},
    "metaspace": {"split": pre.Metaspace(prepend_scheme="always", split=True)},
    "gemma": {
        "normalizer": MARK_BLANKS,
        "split": pre.Split(" ", "merged_with_previous"),
        "added": [
            tokenizers.AddedToken(text, normalized=False)
            for text in ["\n", "\n\n", "\t", "▁▁", "<think>"]
        ],
    },
}
FAMILIES |= SENTENCEPIECE_FAMILIES


@functools.cache
def trained_model():
    """Trained on unsplit text, so that a piece cut in the wrong place changes the ids."""
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = splits()
    trainer = trainers.BpeTrainer(
        vocab_size=6000,
        special_tokens=["<s>", "</s>", "<|endoftext|>"],
        initial_alphabet=pre.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(random_texts(seed=0, count=4000), trainer)
    return tokenizer.to_str()


def build(split, nfc=False, ignore_merges=False, post=None, added=()):
    stored = json.loads(trained_model())
    if ignore_merges:
        # Leaves tokens that only a whole piece can reach.
        del stored["model"]["merges"][::7]
        stored["model"]["ignore_merges"] = True
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(stored))
    tokenizer.pre_tokenizer = split
    tokenizer.decoder = decoders.ByteLevel()
    if nfc:
        tokenizer.normalizer = normalizers.NFC()
    if post:
        tokenizer.post_processor = post
    tokenizer.add_tokens(list(added))
    return tokenizer


@functools.cache
def trained_sentencepiece():
    """Trained on unsplit text too, and with only some characters, so that others fall back."""
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.normalizer = MARK_BLANKS
    trainer = trainers.BpeTrainer(
        vocab_size=1500, special_tokens=["<s>", "</s>"], limit_alphabet=110, show_progress=False
    )
    tokenizer.train_from_iterator(random_texts(seed=0, count=4000), trainer)
    stored = json.loads(tokenizer.to_str())
    vocab = stored["model"]["vocab"]
    vocab.update({f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)})
    stored["model"]["byte_fallback"] = True
    return json.dumps(stored)


def build_sentencepiece(normalizer=None, split=None, added=()):
    tokenizer = tokenizers.Tokenizer.from_str(trained_sentencepiece())
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = split
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
        ]
    )
    tokenizer.add_tokens(list(added))
    return tokenizer


def family(name):
    return (build_sentencepiece if name in SENTENCEPIECE_FAMILIES else build)(**FAMILIES[name])


def native(source, **tuning):
    """From a `tokenizers` object or its JSON, with no falling back to `tokenizers`."""
    text = source if isinstance(source, str) else source.to_str()
    files = _native.TokenizerFiles("test", text.encode(), b"")
    return Tokenizer(_native.Tokenizer.native(files, **tuning))


def tunings():
    """Each instruction set as shipped, and with tiny windows and a cache that keeps overflowing."""
    for kernels in _native.available_kernels():
        yield {"kernels": kernels}
        yield {"kernels": kernels, "window_bytes": 7, "cache_bytes": 4096}


def expected_ids(oracle, texts, parse_special_tokens=True, add_special_tokens=True):
    oracle.encode_special_tokens = not parse_special_tokens
    return [e.ids for e in oracle.encode_batch_fast(texts, add_special_tokens=add_special_tokens)]


def assert_ids(ours, texts, expected, **options):
    for text, ids, wanted in zip(texts, ours.encode_batch(texts, **options), expected, strict=True):
        if (found := ids.tolist()) != wanted:
            same = next(
                (i for i, (a, b) in enumerate(zip(found, wanted, strict=False)) if a != b), 0
            )
            near = slice(max(0, same - 3), same + 5)
            raise AssertionError(
                f"in {text[:200]!a}: got {[ours.id_to_token(i) for i in found[near]]}, "
                f"expected {[ours.id_to_token(i) for i in wanted[near]]}"
            )


def assert_same_as(oracle, texts, all_tunings=None, **options):
    expected = expected_ids(oracle, texts, **options)
    stored = oracle.to_str()
    for tuning in all_tunings or tunings():
        assert_ids(native(stored, **tuning), texts, expected, **options)
