#!/usr/bin/env python3
"""Print src/unicode/tables_generated.inc, by asking `tokenizers` about every code point.

One build of `tokenizers` follows several Unicode versions at once (0.23: 16 in split patterns, 9 in
NFC, 17 in Digits), so no published table gives its ids.
"""

import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

PINNED_VERSION = "0.23.3"
CATEGORIES = (
    "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn"
)
SCRIPTS = "Han Hangul Hiragana Katakana"
CODES = [code for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]
EVERY_CHAR = "".join(map(chr, CODES))
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)  # Composed by arithmetic, not by table.


def matching(pattern: str) -> list[int]:
    split = pre_tokenizers.Split(Regex(f"{pattern}+"), "removed", invert=True)
    return [ord(char) for run, _ in split.pre_tokenize_str(EVERY_CHAR) for char in run]


def isolated_by_digits() -> list[int]:
    spaced = "x".join(EVERY_CHAR) + "x"
    pieces = pre_tokenizers.Digits(individual_digits=True).pre_tokenize_str("x" + spaced)
    return [ord(piece) for piece, _ in pieces if len(piece) == 1 and piece != "x"]


def offsets_of_added_token(token: AddedToken) -> Iterator[tuple[int, int]]:
    """Where the token is found when it follows each code point, counting from that code point."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([token])
    stride = len(token.content) + 2
    for first in range(0, len(CODES), 4096):
        chars = EVERY_CHAR[first : first + 4096]
        found = tokenizer.encode("".join(f"{char}{token.content}-" for char in chars))
        for token_id, (start, _) in zip(found.ids, found.offsets, strict=True):
            if token_id == 1:
                yield ord(chars[start // stride]), start % stride


def word_characters() -> list[int]:
    token = AddedToken("<>", single_word=True, normalized=False)
    return sorted(set(CODES) - {code for code, _ in offsets_of_added_token(token)})


def stripped_characters() -> list[int]:
    token = AddedToken("<>", lstrip=True, normalized=False)
    return [code for code, offset in offsets_of_added_token(token) if offset == 0]


def normalized(form: normalizers.Normalizer, texts: list[str]) -> list[str]:
    results: list[str] = form.normalize_str("\0".join(texts)).split("\0")
    return results


def combining_classes() -> Iterator[tuple[int, int]]:
    """A class never changes once assigned, so it is enough to ask which marks get reordered."""
    nfd = normalizers.NFD()
    for code in CODES:
        if combining := unicodedata.combining(char := chr(code)):
            probe = "\u0345" + char if combining < 240 else char + "\u0334"
            if nfd.normalize_str(probe) != probe:
                yield code, combining


def decompositions() -> Iterator[tuple[int, ...]]:
    chars = list(EVERY_CHAR[1:])
    for char, parts in zip(chars, normalized(normalizers.NFD(), chars), strict=True):
        if parts != char and ord(char) not in HANGUL_SYLLABLES:
            yield ord(char), *map(ord, parts.ljust(4, "\0"))


def compositions() -> Iterator[tuple[int, int, int]]:
    nfc = normalizers.NFC()
    for code in CODES:
        fields = unicodedata.decomposition(chr(code)).split()
        if len(fields) == 2 and not fields[0].startswith("<") and code not in HANGUL_SYLLABLES:
            first, second = (int(field, 16) for field in fields)
            if nfc.normalize_str(chr(first) + chr(second)) == chr(code):
                yield first, second, code


def changed_by_nfc() -> list[int]:
    chars = list(EVERY_CHAR[1:])
    results = normalized(normalizers.NFC(), chars)
    return [ord(char) for char, result in zip(chars, results, strict=True) if char != result]


def ranges(codes: list[int]) -> Iterator[tuple[int, int]]:
    for _, run in groupby(enumerate(codes), lambda pair: pair[1] - pair[0]):
        members = [code for _, code in run]
        yield members[0], members[-1]


def table(row_type: str, name: str, rows: Iterable[tuple[int, ...]]) -> str:
    cells = ["{" + ",".join(f"0x{value:X}" for value in row) + "}," for row in rows]
    body = textwrap.fill(" ".join(cells), 100, initial_indent="  ", subsequent_indent="  ")
    return f"constexpr std::array<{row_type}, {len(cells)}> k{name}{{{{\n{body}\n}}}};\n"


def generate() -> str:
    spaces = matching(r"\s")
    if spaces != stripped_characters():
        sys.exit("lstrip and \\s no longer agree on white space: give each its own table")
    numbers = set(matching(r"\p{N}"))
    numeric = set(isolated_by_digits())
    if not numbers <= numeric or min(numeric - numbers, default=0x10000) < 0x10000:
        sys.exit("the splitters assume that Digits adds only four-byte characters to \\p{N}")

    names = [*CATEGORIES.split(), *SCRIPTS.split()]
    named = ", ".join(f'{{"{name}",k{name}}}' for name in names)
    return "\n".join(
        [
            f"// Generated by tools/generate_unicode_tables.py from tokenizers {PINNED_VERSION}.\n",
            *(table("Range", name, ranges(matching(rf"\p{{{name}}}"))) for name in names),
            f"constexpr std::array<NamedRanges, {len(names)}> kNamedRanges{{{{",
            textwrap.fill(named, 100, initial_indent="  ", subsequent_indent="  ") + "\n}};\n",
            table("Range", "Spaces", ranges(spaces)),
            table("Range", "NumericBeyondNumbers", ranges(sorted(numeric - numbers))),
            table("Range", "WordCharacters", ranges(word_characters())),
            table("Range", "ChangedByNfc", ranges(changed_by_nfc())),
            table("CombiningClass", "CombiningClasses", combining_classes()),
            table("Decomposition", "Decompositions", decompositions()),
            table("Composition", "Compositions", sorted(compositions())),
        ]
    )


if __name__ == "__main__":
    if tokenizers.__version__ != PINNED_VERSION:
        sys.exit(f"this needs tokenizers=={PINNED_VERSION}, not {tokenizers.__version__}")
    sys.stdout.write(generate())
