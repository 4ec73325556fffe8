"""Text to token ids, the same as Hugging Face `tokenizers` gives."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable

from tokenmill import _native
from tokenmill._paths import as_path
from tokenmill._text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenmill._fallback import Fallback
    from tokenmill._token_batch import TokenBatch


class Tokenizer:
    """A loaded tokenizer, made by `Tokenizer.load`. Threads can share it, and it pickles."""

    def __init__(self, native: _native.Tokenizer, fallback: Fallback | None = None, /) -> None:
        if not isinstance(native, _native.Tokenizer):
            raise _native.UsageError(
                'make a Tokenizer by Tokenizer.load, as in Tokenizer.load("gpt2")'
            )
        self._native = native
        self._fallback = fallback
        # The name and version of what runs it, if it is not native.
        self._library = fallback.library if fallback else ""

    @staticmethod
    def load(name: str | os.PathLike[str]) -> Tokenizer:
        """Load `bytes`, a tokenizer.json or its folder, a tiktoken rank file, or a hub id.

        A kind that is not native runs through `tokenizers`, with a notice on standard error.
        """
        path = as_path(
            "a tokenizer", name, "; pass its hub id, or the folder that its save_pretrained() wrote"
        )
        path = path.removeprefix("https://huggingface.co/")
        if re.match(r"\w+://", path):  # It is not repeated, since it can hold a secret.
            raise _native.UsageError(
                "a tokenizer isn't read from a URL; download it, or pass a hub id"
            )
        files = _native.find_tokenizer_files(path)
        if files is None:
            from tokenmill._hub import download_tokenizer

            files = download_tokenizer(path)
        return _from_files(files)

    def encode(
        self, text: str, *, add_special_tokens: bool = True, parse_special_tokens: bool = True
    ) -> list[int]:
        """The ids of one text.

        `add_special_tokens` applies the post-processor, which may add BOS. Without
        `parse_special_tokens`, a special token's spelling in the text is ordinary text.
        """
        return self._native.encode(text, add_special_tokens, parse_special_tokens)

    def encode_with_offsets(
        self, text: str, *, add_special_tokens: bool = True, parse_special_tokens: bool = True
    ) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids of one text, and for each a `(start, end)` in its characters.

        These are the `offsets` of `tokenizers`: an id that holds part of a character has all of
        it, and one that the post-processor added has `(0, 0)`.
        """
        encoder = self._fallback or self._native
        return encoder.encode_with_offsets(text, add_special_tokens, parse_special_tokens)

    def encode_batch(
        self,
        texts: Iterable[str],
        *,
        add_special_tokens: bool = True,
        parse_special_tokens: bool = True,
        workers: int | None = None,
    ) -> TokenBatch:
        """The ids of many texts, made without the GIL, by default on every usable CPU."""
        from tokenmill._token_batch import TokenBatch

        if isinstance(texts, str):
            raise TypeError("encode_batch takes many texts; for one, call encode")
        if workers is not None and workers < 1:
            raise _native.UsageError(f"workers must be at least 1, not {workers}")
        ids, offsets = self._native.encode_batch(
            tuple(texts), add_special_tokens, parse_special_tokens, workers or 0
        )
        return TokenBatch(ids, offsets.view("int64"))

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = True) -> str:
        """The text of a list, array or tensor of ids. Unknown ids are left out."""
        listed = ids.tolist() if hasattr(ids, "tolist") else list(ids)
        if listed and isinstance(listed[0], Iterable):
            raise TypeError("decode takes the ids of one text; for a batch, call it on each")
        if listed and min(listed) < 0:
            raise _native.UsageError(f"cannot decode the id {min(listed)}; drop negative ids first")
        return self._native.decode(listed, skip_special_tokens)

    def token_to_id(self, token: str) -> int | None:
        """The id of a token as tokenizer.json spells it."""
        return self._native.token_to_id(token)

    def id_to_token(self, token_id: int) -> str | None:
        """A token as tokenizer.json spells it."""
        return self._native.id_to_token(token_id) if 0 <= token_id < 2**32 else None

    @property
    def vocab_size(self) -> int:
        """The largest id plus one, added tokens included."""
        return self._native.vocab_size

    def __reduce__(self) -> tuple[Callable[..., Tokenizer], tuple[str, bytes, bytes, bytes]]:
        files = self._native.files
        return _unpickle, (files.name, files.json, files.config, files.chat_template)

    def __repr__(self) -> str:
        return f"<Tokenizer {self._native.files.name!r}: {self.vocab_size} ids>"


def _from_files(files: _native.TokenizerFiles) -> Tokenizer:
    try:
        return Tokenizer(_native.Tokenizer.native(files))
    except _native.UnsupportedTokenizer as unsupported:
        reason = printable(str(unsupported))
    from tokenmill._fallback import Fallback

    fallback = Fallback(files)
    tokenizer = Tokenizer(_native.Tokenizer.in_python(files, fallback), fallback)
    print(f"note: {reason}; using `tokenizers`, which is slower", file=sys.stderr)
    return tokenizer


def _unpickle(name: str, json: bytes, config: bytes, chat_template: bytes = b"") -> Tokenizer:
    return _from_files(_native.TokenizerFiles(name, json, config, chat_template))
