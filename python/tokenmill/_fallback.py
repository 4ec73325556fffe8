"""Runs the tokenizers that are not native through Hugging Face `tokenizers`."""

import functools
import json
import threading

import tokenizers

from tokenmill import _native

LIBRARY = f"tokenizers {tokenizers.__version__}"
Ranges = list[tuple[int, int]]


class Fallback:
    """What bindings/python_model.cc calls, once a batch and from any thread."""

    def __init__(self, files: _native.TokenizerFiles) -> None:
        self.library = LIBRARY
        self._files = files
        self._lock = threading.Lock()
        # Parsing special tokens is a setting of the object, so each choice gets one of its own.
        self._loaded: dict[bool, tokenizers.Tokenizer] = {}
        self._locator: _Locator | None = None
        tokenizer = self._tokenizer(parse_special_tokens=False)
        if json.loads(files.json)["model"].get("dropout"):
            raise _native.Error(
                f"{files.name}: BPE dropout gives other ids on every run; "
                'set "dropout" to null in its tokenizer.json'
            )
        try:
            self.prefix, self.suffix = _framing(tokenizer)
        except Exception as error:  # `tokenizers` raises no narrower type.
            raise _native.Error(
                f"{files.name}: it cannot encode plain text ({error}); mend its tokenizer.json"
            ) from None
        self.vocab_size = 1 + max([*tokenizer.get_vocab().values(), *self.prefix, *self.suffix, 0])

    def _tokenizer(self, *, parse_special_tokens: bool = False) -> tokenizers.Tokenizer:
        with self._lock:
            if parse_special_tokens not in self._loaded:
                tokenizer = _load(self._files)
                tokenizer.encode_special_tokens = not parse_special_tokens
                self._loaded[parse_special_tokens] = tokenizer
            return self._loaded[parse_special_tokens]

    def encode_batch(self, texts: list[str], add_special: bool, parse: bool) -> list[list[int]]:
        tokenizer = self._tokenizer(parse_special_tokens=parse)
        return [e.ids for e in tokenizer.encode_batch_fast(texts, add_special_tokens=add_special)]

    def encode_with_offsets(
        self, text: str, add_special: bool, parse: bool
    ) -> tuple[list[int], Ranges]:
        str.encode(text)  # Refuses what the native code does, and with the same types of error.
        tokenizer = self._tokenizer(parse_special_tokens=parse)
        try:
            encoding = tokenizer.encode(text, add_special_tokens=add_special)
        except Exception as error:  # `tokenizers` raises no narrower type.
            raise _native.Error(f"{self._files.name}: `tokenizers` failed: {error}") from None
        return encoding.ids, encoding.offsets

    def encode_located(
        self, texts: list[str], literal: list[Ranges]
    ) -> list[tuple[list[int], Ranges]]:
        with self._lock:
            locator = self._locator = self._locator or _Locator(self._files)
        return locator.encode(texts, literal)

    def decode(self, ids: list[int], skip_special_tokens: bool) -> str:
        text: str = self._tokenizer().decode(ids, skip_special_tokens=skip_special_tokens)
        return text

    def token_to_id(self, token: str) -> int | None:
        token_id: int | None = self._tokenizer().token_to_id(token)
        return token_id

    def id_to_token(self, token_id: int) -> str | None:
        token: str | None = self._tokenizer().id_to_token(token_id)
        return token


class _Locator:
    """Gives ids with the characters that each stands for, and keeps literal ranges as text."""

    _SENTINEL = "\U0010fffdtokenmill\U0010fffd"

    def __init__(self, files: _native.TokenizerFiles) -> None:
        self._files = files
        self._tokenizer = _load(files)
        self._tokenizer.post_processor = tokenizers.processors.Sequence([])  # It may trim offsets.
        self._added = set(self._tokenizer.get_added_tokens_decoder())

    @functools.cached_property
    def _plain(self) -> tokenizers.Tokenizer:
        """The same with one added token only, which no text spells."""
        description = json.loads(self._files.json) | {"added_tokens": [], "post_processor": None}
        plain = _load(_native.TokenizerFiles("", json.dumps(description).encode(), b""))
        plain.add_special_tokens([self._SENTINEL])
        return plain

    def encode(self, texts: list[str], literal: list[Ranges]) -> list[tuple[list[int], Ranges]]:
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        return [
            self._as_text(text, found, ranges) if ranges else (found.ids, found.offsets)
            for text, found, ranges in zip(texts, encodings, literal, strict=True)
        ]

    def _as_text(
        self, text: str, found: tokenizers.Encoding, literal: Ranges
    ) -> tuple[list[int], Ranges]:
        """Encodes anew each stretch between two added tokens that has a literal one in it."""
        tokens: list[tuple[int, tuple[int, int]]] = []
        first = start = 0
        spoiled = False
        for token in zip(found.ids, found.offsets, strict=True):
            token_id, (begin, end) = token
            if token_id in self._added:
                if any(low < end and begin < high for low, high in literal):
                    spoiled = True
                    continue
                if spoiled:
                    tokens[first:] = self._stretch(text, start, begin)
                first, start, spoiled = len(tokens) + 1, end, False
            tokens.append(token)
        if spoiled:
            tokens[first:] = self._stretch(text, start, len(text))
        return [token_id for token_id, _ in tokens], [place for _, place in tokens]

    def _stretch(self, text: str, start: int, end: int) -> list[tuple[int, tuple[int, int]]]:
        # Some tokenizers put a space before the first stretch alone.
        lead = self._SENTINEL if start else ""
        found = self._plain.encode(lead + text[start:end], add_special_tokens=False)
        shift = start - len(lead)
        places = [(low + shift, high + shift) for low, high in found.offsets]
        return list(zip(found.ids, places, strict=True))[bool(lead) :]


def _load(files: _native.TokenizerFiles) -> tokenizers.Tokenizer:
    try:
        tokenizer = tokenizers.Tokenizer.from_buffer(files.json)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A Rust panic is no Exception.
        raise _native.Error(
            f"{files.name}: `tokenizers` {tokenizers.__version__} cannot load it either ({error}); "
            "fetch it again, or upgrade `tokenizers`"
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _framing(tokenizer: tokenizers.Tokenizer) -> tuple[list[int], list[int]]:
    """The ids that the post-processor puts before a text, and after it."""
    encoding = tokenizer.encode("a")
    added = encoding.special_tokens_mask
    before = added.index(0) if 0 in added else len(added)
    after = added[::-1].index(0) if 0 in added else 0
    return encoding.ids[:before], encoding.ids[len(added) - after :]
