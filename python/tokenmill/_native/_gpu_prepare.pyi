from collections.abc import Sequence

from ._tokenizer import Tokenizer

def gpu_encode(
    tokenizer: Tokenizer,
    texts: Sequence[str],
    device: str,
    parse_special_tokens: bool = True,
    round_bytes: int = ...,
) -> tuple[list[list[int]], int, int]: ...
def gpu_band_keys(
    texts: Sequence[str], device: str, words: int, bands: int, rows: int
) -> list[list[int]]: ...
def time_encoding(
    tokenizer: Tokenizer, texts: Sequence[str], device: str, workers: int, passes: int
) -> float: ...
