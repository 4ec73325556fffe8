"""Runs the tokenizers that are not native through Hugging Face `tokenizers`."""

import json
import threading

import tokenizers

from tokenmill import _native

LIBRARY = f"tokenizers {tokenizers.__version__}"


class Fallback:
    """What bindings/python_model.cc calls, once a batch and from any thread."""

    def __init__(self, files: _native.TokenizerFiles) -> None:
        self._files = files
        self._lock = threading.Lock()
        # Parsing special tokens is a setting of the object, so each choice gets one of its own.
        self._loaded: dict[bool, tokenizers.Tokenizer] = {}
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

    def decode(self, ids: list[int], skip_special_tokens: bool) -> str:
        text: str = self._tokenizer().decode(ids, skip_special_tokens=skip_special_tokens)
        return text

    def token_to_id(self, token: str) -> int | None:
        token_id: int | None = self._tokenizer().token_to_id(token)
        return token_id

    def id_to_token(self, token_id: int) -> str | None:
        token: str | None = self._tokenizer().id_to_token(token_id)
        return token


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
