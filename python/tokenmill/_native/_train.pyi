from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._folders import Dataset
from ._tokenizer import Tokenizer

def scan_core(
    starts: NDArray[np.bool_],
    active: NDArray[np.bool_],
    a: NDArray[np.floating[Any]],
    eta: NDArray[np.floating[Any]],
    g: NDArray[np.floating[Any]],
) -> None: ...
def sweep_core(
    starts: NDArray[np.bool_],
    active: NDArray[np.bool_],
    g: NDArray[np.floating[Any]],
    g_gradient: NDArray[np.floating[Any]],
    a_gradient: NDArray[np.floating[Any]],
    eta_gradient: NDArray[np.floating[Any]],
) -> None: ...

class ScoredText:
    def __init__(
        self,
        dataset: Dataset,
        tokenizer: Tokenizer,
        bos: int | None,
        eos: int | None,
        max_tokens: int,
    ) -> None: ...
    @property
    def documents(self) -> int: ...
    @property
    def tokens(self) -> int: ...

class RollingWindows:
    def __init__(self, text: ScoredText, context: int, unit_tokens: int) -> None: ...
    def next(self, most_tokens: int) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None: ...
    def add_losses(self, losses: NDArray[np.float32]) -> None: ...
    def units(self) -> NDArray[np.float64]: ...
