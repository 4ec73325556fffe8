"""Texts that are hard on a tokenizer."""

import json
import random
from pathlib import Path

EVERY_CHAR = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]

# A few of each kind of character that some pattern or NFC tells apart, in every UTF-8 length.
ATOMS = [
    *"     \n\n\r\t\x0b\x85\xa0\u2028\u3000\x1c\x00\x01\xad\u200b\ufeff\U000e0001",
    *"aestlmdrvkSTLDRVEZéÉßſǅʰяЯ\u212a\U0001d400\U0001d41a",
    *"漢字龥龦かカー・゛\u3040한\u1112\u1161\u11abकก\U00020000",
    *"0179²٣〇Ⅳ\U0001d7ce\U00011de0",
    *"'''//.,!-_<>(\"\\’“。€❤🌾",
    *"\u0301\u0323\u0345\u093f\u094d\u3099\ufe0f\u20dd\u1df6\u0958\u2126\u0344",
    *["'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", "'LL", "'ſ", "\r\n", " the", "    "],
    *["<s>", "</s>", "<|endoftext|>", "<mask>", "<think>", "<｜User｜>"],
]


def random_texts(seed, count):
    rng = random.Random(seed)
    texts = []
    for _ in range(count):
        # A small alphabet makes runs, and pieces that recur.
        atoms = rng.sample(ATOMS, rng.choice([2, 3, 5, 12, 60]))
        if rng.random() < 0.2:
            atoms += rng.sample(EVERY_CHAR, 3) + rng.sample(EVERY_CHAR[:0x3400], 3)
        texts.append("".join(rng.choices(atoms, k=rng.choice([1, 3, 10, 40, 150]))))
    return texts


def cases():
    rows = (Path(__file__).parent / "data" / "tokenizer_cases.jsonl").read_bytes().splitlines()
    return [json.loads(row)["text"] for row in rows]


def aligned_cases():
    """Each case at each offset in a 64-byte block. The long ones are whole at the first."""
    lead = "x.1 ab\n" * 10
    return cases() + [lead[:shift] + text[:2000] for text in cases() for shift in range(1, 64)]
