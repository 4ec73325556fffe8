#!/usr/bin/env python3
"""Print src/unicode/tables_generated.inc, by asking `tokenizers` about every code point.

One build of `tokenizers` follows several Unicode versions at once (0.23: 16 in split patterns, 9 in
NFC, 17 in Digits, and others again for BERT), so no published table gives its ids.
"""

import struct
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


def of_each_char(form: normalizers.Normalizer) -> Iterator[tuple[int, str]]:
    return zip(CODES[1:], normalized(form, list(EVERY_CHAR[1:])), strict=True)


def mappings(form: normalizers.Normalizer, unless: dict[int, str]) -> Iterator[tuple[int, int]]:
    """A row for each character of each result that differs from the one in `unless`."""
    for code, result in of_each_char(form):
        if result != unless.get(code, chr(code)):
            yield from ((code, ord(part)) for part in result)


def bert_step(name: str) -> normalizers.Normalizer:
    flags = ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]
    return normalizers.BertNormalizer(**{flag: flag == name for flag in flags})


def removed_by(form: normalizers.Normalizer) -> list[int]:
    return [code for code in CODES if not form.normalize_str(chr(code))]


def split_off_by(split: pre_tokenizers.PreTokenizer) -> tuple[list[int], list[int]]:
    """The characters that it removes, and those that it isolates."""
    pieces = [piece for piece, _ in split.pre_tokenize_str("x" + "x".join(EVERY_CHAR) + "x")]
    removed = set(CODES) - set(map(ord, "".join(pieces)))
    return sorted(removed), [ord(piece) for piece in pieces if len(piece) == 1 and piece != "x"]


def normalizer_tables(spaces: list[int]) -> Iterator[str]:
    blanked, punctuation = split_off_by(pre_tokenizers.BertPreTokenizer())
    if not spaces == blanked == split_off_by(pre_tokenizers.WhitespaceSplit())[0]:
        sys.exit(
            "the word splitters and \\s no longer agree on white space: give each its own table"
        )
    padded = [code for code, text in of_each_char(bert_step("handle_chinese_chars")) if text[1:]]
    yield table("Range", "BertControls", ranges(removed_by(bert_step("clean_text"))))
    yield table("Range", "BertIdeographs", ranges(padded))
    yield table("Range", "BertAccents", ranges(removed_by(bert_step("strip_accents"))))
    yield table("Range", "BertPunctuation", ranges(punctuation))
    yield table("Range", "Accents", ranges(removed_by(normalizers.StripAccents())))
    yield table("Mapping", "Lowercase", mappings(normalizers.Lowercase(), {}))
    canonical = dict(of_each_char(normalizers.NFD()))
    yield table("Mapping", "CompatibilityDecompositions", mappings(normalizers.NFKD(), canonical))


def grapheme_counter() -> normalizers.Normalizer:
    """Gives an x for each grapheme under six bytes, and for each character of a longer one."""
    units = [256 << 10] + [0] * 767
    for byte in range(1, 256):
        units[256 + byte] = ((256 + byte) ^ 512) << 10 | 0x100 | byte
    return normalizers.Precompiled(struct.pack("<769I", 768 * 4, *units) + b"x\0")


def grapheme_tables() -> Iterator[str]:
    counter = grapheme_counter()

    def counting(count: int, probe: str, codes: list[int]) -> list[int]:
        results = normalized(counter, [probe.replace("_", chr(code)) for code in codes])
        return [code for code, result in zip(codes, results, strict=True) if len(result) == count]

    def joined_to(last: str, context: str, codes: list[int]) -> list[int]:
        """`last` and an accent count as one only if a grapheme starts with them."""
        return counting(len(context) + 2, context + last + "\u0301", codes)

    joining = counting(1, "a_", CODES[1:])
    controls = [0, *counting(2, "_\u0301\u0301", CODES[1:])]
    prefixes = counting(1, "_a", CODES[1:])
    bases = sorted(set(CODES[128:]) - {*joining, *controls, *prefixes, *HANGUL_SYLLABLES})
    ka, virama, joiner = "\u0915", "\u094d", "\u200d"
    before_vowel = set(joined_to("\u1161", "_", bases))
    before_trail = set(joined_to("\u11a8", "_", bases))
    classes = {
        "Controls": controls,
        "Joining": joining,
        "Prefixes": prefixes,
        "Pictographs": joined_to("©", "_" + joiner, bases),
        "PictographExtenders": joined_to("©", "©_" + joiner, joining),
        "Consonants": joined_to(ka, "_" + virama, bases),
        "Linkers": joined_to(ka, ka + "_", joining),
        "ConjunctExtenders": joined_to(ka, ka + virama + "_", joining),
        "Leads": sorted(before_vowel - before_trail),
        "Vowels": sorted(before_vowel & before_trail),
        "Trails": sorted(before_trail - before_vowel),
    }
    return (table("Range", "Grapheme" + name, ranges(codes)) for name, codes in classes.items())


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
            *normalizer_tables(spaces),
            *grapheme_tables(),
        ]
    )


if __name__ == "__main__":
    if tokenizers.__version__ != PINNED_VERSION:
        sys.exit(f"this needs tokenizers=={PINNED_VERSION}, not {tokenizers.__version__}")
    sys.stdout.write(generate())
