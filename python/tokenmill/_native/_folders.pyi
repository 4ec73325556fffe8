from collections.abc import Callable

import numpy as np
from _typeshed import StrPath
from numpy.typing import NDArray

from ._tokenizer import Tokenizer

def convert(
    source: StrPath,
    out: StrPath,
    format: str,
    merge: bool,
    drop_fields: bool,
    overwrite: bool,
    on_progress: Callable[[int, int, int, int, str], None],
) -> tuple[str, int, int, int]: ...
def count_documents(folder: StrPath, split: str, domain: str | None) -> int: ...
def check_manifest(folder: StrPath) -> None: ...
def overview(
    folder: StrPath,
    tokenizer: Tokenizer | None,
    sample: int,
    on_progress: Callable[[int, int, int, int, str], None],
) -> str: ...
def read_document(
    folder: StrPath, split: str, domain: str | None, index: int
) -> tuple[str, int, str, list[int], str, str]: ...
def verify(
    folder: StrPath, on_progress: Callable[[int, int, int, int, str], None]
) -> tuple[int, int, int, list[tuple[str, str]]]: ...

class Dataset:
    def __init__(self, folder: StrPath, split: str, domain: str | None) -> None: ...
    @property
    def domains(self) -> list[str]: ...
    @property
    def size(self) -> int: ...
    @property
    def num_tokens(self) -> int: ...
    def document(self, index: int) -> NDArray[np.uint16 | np.int32]: ...
    def origin(self, index: int) -> tuple[str, int, str]: ...
