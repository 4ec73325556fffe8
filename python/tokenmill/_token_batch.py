"""What `Tokenizer.encode_batch` returns."""

from collections.abc import Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray


class TokenBatch(Sequence[NDArray[np.uint32]]):
    """The ids of many texts: `batch[i]` is `ids[offsets[i]:offsets[i + 1]]`, with no copy."""

    def __init__(self, ids: NDArray[np.uint32], offsets: NDArray[np.int64]) -> None:
        self._ids = ids
        self._offsets = offsets

    @property
    def ids(self) -> NDArray[np.uint32]:
        """Those of all texts, end to end."""
        return self._ids

    @property
    def offsets(self) -> NDArray[np.int64]:
        """Where each text's ids start, and then their number."""
        return self._offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> NDArray[np.uint32]: ...
    @overload
    def __getitem__(self, index: slice) -> list[NDArray[np.uint32]]: ...
    def __getitem__(self, index: int | slice) -> NDArray[np.uint32] | list[NDArray[np.uint32]]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        return self.ids[self.offsets[chosen] : self.offsets[chosen + 1]]

    def __repr__(self) -> str:
        return f"<TokenBatch: {len(self)} texts, {len(self.ids)} ids>"
