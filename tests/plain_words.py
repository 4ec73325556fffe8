"""The words and shingles of docs/minhash.md, the slow and obvious way."""

import re
import unicodedata
from fractions import Fraction

NUMBER = re.compile(r"\d+([.,\u060c\u066b]\d+)?")
OPTIONAL_MARKS = re.compile(
    "[\u0300-\u074f\u0898-\u08ff\u180b-\u180f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe2f"
    "\U000e0100-\U000e01ef]"
)
SHARES = {
    re.compile("[\u3005-\u3007\u3400-\ua48f\uf900-\ufaff\U00020000-\U0003ffff]"): Fraction(2, 3),
    re.compile("[\u3040-\u312f\u31f0-\u31ff]"): Fraction(1, 2),
    re.compile(
        "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f"
        "\ua980-\ua9ff\uaa60-\uaadf]"
    ): Fraction(1, 3),
}


def share_of(word):
    """How much of a word it counts for."""
    if word.isascii() or unicodedata.category(word[0])[0] == "M":
        return 1
    return next((share for script, share in SHARES.items() if script.match(word)), 1)


def decomposed(char):
    form = "NFKD" if unicodedata.category(char)[0] == "L" else "NFD"
    parts = char
    for _ in range(2):
        parts = unicodedata.normalize(form, parts.casefold())
    return parts


def vanishes(char, category):
    is_optional = category[0] == "M" and OPTIONAL_MARKS.match(char)
    return is_optional or category == "Cf" or char == "\u0640"


def words_of(text):
    words, is_open, after_part = [], False, False
    for char in "".join(map(decomposed, NUMBER.sub("0", text))):
        category = unicodedata.category(char)
        if category[0] in "PSZ" or category == "Cc" or char == "\u200b":
            is_open = after_part = False
        elif not vanishes(char, category):
            unspaced = not char.isascii() and any(script.match(char) for script in SHARES)
            joins = category[0] == "M" and (is_open or after_part) if unspaced else is_open
            if joins:
                words[-1] += char
            else:
                words.append(char)
            is_open, after_part = not unspaced, unspaced
    return words


def shingles_of(words, size):
    """With where each ends: the shortest run that ends there and counts for `size` words."""
    shares = [share_of(word) for word in words]
    for end in range(1, len(words) + 1):
        begin, length = end, 0
        while begin > 0 and length < size:
            begin -= 1
            length += shares[begin]
        if length >= size:
            yield end, tuple(words[begin:end])
