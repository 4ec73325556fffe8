"""--dedup in plain Python, and texts for which MinHash leaves nothing to chance."""

import json
import random
import re
import string
from dataclasses import dataclass

# Under these, texts of one or two words match if they share one: a miss has odds of (8/9)^200.
CERTAIN = {"minhash.words": 1, "minhash.bands": 200, "minhash.rows": 2}
MIN_CHARS = 12
GAPS = ["\n", "\n", "\n\n", " \r\n", "\n\u00a0\n\n", "\n\t"]


@dataclass
class Fate:
    text: str
    reason: str | None = None
    original: int | None = None
    cuts: int = 0


def settings(kinds):
    chosen = {"paragraphs.min_chars": MIN_CHARS} if "paragraphs" in kinds else {}
    return {"dedup": kinds, "set": chosen | (CERTAIN if "minhash" in kinds else {})}


def word(number):
    """MinHash reads all numbers as one word, so the digits are letters."""
    return "w" + "".join(string.ascii_lowercase[int(digit)] for digit in str(number))


def repetitive_texts(count, seed=0):
    """With copies, clusters and repeated paragraphs. The latter are punctuation, and no words."""
    rng = random.Random(seed)
    lengths = [3, MIN_CHARS - 1, MIN_CHARS, 40, 300]
    pool = ["".join(rng.choices("-.,!—、", k=rng.choice(lengths))) for _ in range(count)]
    texts = []
    for _ in range(count):
        if texts and rng.random() < 0.15:
            texts.append(rng.choice(texts))
            continue
        lines = rng.choices(pool, k=rng.randint(1, 4))
        lines += rng.choices(lines, k=rng.random() < 0.1)
        if rng.random() < 0.7:
            words = (word(rng.randrange(2 * count)) for _ in range(rng.randint(1, 2)))
            lines[rng.randrange(len(lines))] = " ".join(words) + rng.choice(["", "!" * MIN_CHARS])
        text = "".join(rng.choice(GAPS) + line for line in lines)
        texts.append(rng.choice([text, text.lstrip(), text + "\n"]))
    return texts


def clusters_of(texts):
    """For each text, the earliest that it is linked to through shared words."""
    parents, first_with = list(range(len(texts))), {}

    def root(i):
        while parents[i] != i:
            parents[i] = i = parents[parents[i]]
        return i

    for i, text in enumerate(texts):
        for found in re.findall("[a-z]+", text):
            earlier, later = sorted([root(i), root(first_with.setdefault(found, i))])
            parents[later] = earlier
    return [root(i) for i in range(len(texts))]


def cut_paragraphs(fate, number, holders):
    # White space and paragraphs by turns. A paragraph takes its indent with it.
    parts = re.split(r"^([^\S\n]*\S(?:[^\n]*\S)?)", fate.text, flags=re.MULTILINE)
    kept, gaps, repeated = [], [], []
    for gap, paragraph in zip(parts[:-1:2], parts[1::2], strict=True):
        gaps.append(gap)
        if paragraph.strip() in holders:
            repeated.append(holders[paragraph.strip()])
            continue
        if len(paragraph.strip()) >= MIN_CHARS:
            holders[paragraph.strip()] = number
        kept += [max(gaps, key=lambda gap: gap.count("\n")) if kept else parts[0], paragraph]
        gaps = []
    fate.cuts = len(repeated)
    if kept:
        fate.text = "".join(kept) + parts[-1]
    else:
        fate.reason, fate.original = "dedup:paragraphs", repeated[0]


def fates_of(texts, kinds):
    fates, firsts, holders = [Fate(text) for text in texts], {}, {}
    roots = clusters_of(texts) if "minhash" in kinds else range(len(texts))
    for i, fate in enumerate(fates):
        first = firsts.setdefault(fate.text, i)
        if "exact" in kinds and first != i:
            fate.reason, fate.original = "dedup:exact", roots[first]
        elif roots[i] != i:
            fate.reason, fate.original = "dedup:minhash", roots[i]
        elif "paragraphs" in kinds:
            cut_paragraphs(fate, i, holders)
    return fates


def kept_texts(texts, kinds):
    return [fate.text for fate in fates_of(texts, kinds) if fate.reason is None]


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
