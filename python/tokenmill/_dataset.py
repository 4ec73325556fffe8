"""Reads a prepared folder."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex

from tokenmill import _native
from tokenmill._keywords import explained
from tokenmill._paths import as_path

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tokenmill._native import Dataset as NativeDataset

_IGNORED = -100
# As in <tokenmill/training.h>.
_TRAINED = 1
_STARTS_REJECTED = 2


class Origin(NamedTuple):
    """Where a document came from. `line` counts from 1; `id` is its `--id-field`, if it has one."""

    file: str
    line: int
    id: str | None


class Conversation(NamedTuple):
    """One half of a preference pair, its prompt included."""

    input_ids: NDArray[np.uint16 | np.int32]
    labels: NDArray[np.int64]


class Pair(NamedTuple):
    """A preference pair: the better conversation, and the worse."""

    chosen: Conversation
    rejected: Conversation


def folder_url(path: str) -> str | None:
    """None if the path is a local one."""
    if "://" not in path or os.path.exists(path):
        return None
    if re.fullmatch(r"s3://[\w.-]+(/[^?\0]*)?", path):
        return path.rstrip("/")
    from tokenmill._remote import shown

    raise _native.UsageError(
        f"{shown(path).partition('?')[0]}: a prepared folder is local or s3://BUCKET/FOLDER, with "
        "no credentials or query in it; copy or mount any other first"
    )


class Dataset:
    """The documents of a prepared folder. Threads can share it, and it pickles.

    It holds one `split`, "train" or "val", and of that one `domain` or else all, one after another.
    Each domain's documents are in input order.

    It reads the formats megatron and llmc; `tokenmill.convert` makes those of the others.
    A damaged folder raises `tokenmill.Error`, on opening or on reading the document affected.

    One on s3:// only names a split or a domain for a `Loader`.
    """

    @explained({})
    def __init__(
        self, folder: str | os.PathLike[str], split: str = "train", domain: str | None = None
    ) -> None:
        mixing = "; to mix several, give a Loader one Dataset for each"
        folder = as_path("folder", folder, mixing)
        if not isinstance(split, str) or not isinstance(domain, str | None):
            raise _native.UsageError(f"split and domain each take one name{mixing}")
        url = folder_url(folder)
        self._local = None if url else _native.Dataset(folder, split, domain)
        self._folder = url or os.path.realpath(folder)
        self._split = split
        self._domain = domain

    @property
    def _native(self) -> NativeDataset:
        if self._local is None:
            raise _native.UsageError(
                f"{self._folder}: only a Loader reads a Dataset on S3; to read its documents, copy "
                "the folder to a disk"
            )
        return self._local

    @property
    def domains(self) -> list[str]:
        """All that the folder has, sorted; "" stands for the documents that have none."""
        return self._native.domains

    @property
    def task(self) -> str:
        """What a document is: text ("pretrain"), a conversation ("sft") or a pair ("dpo")."""
        return self._native.task

    def __len__(self) -> int:
        return self._native.size

    @property
    def num_tokens(self) -> int:
        """Those of all documents, BOS and EOS included."""
        return self._native.num_tokens

    def __getitem__(self, index: SupportsIndex) -> NDArray[np.uint16 | np.int32]:
        """A document's tokens: a read-only view of the shard, with no copy."""
        return self._native.document(self._position(index))

    def __iter__(self) -> Iterator[NDArray[np.uint16 | np.int32]]:
        return map(self._native.document, range(len(self)))

    def labels(self, index: SupportsIndex) -> NDArray[np.int64]:
        """A copy of a document's tokens, unshifted, with -100 for those that are not trained."""
        labels = self[index].astype("int64")
        if self.task != "pretrain":
            labels[self._native.marks(self._position(index)) != _TRAINED] = _IGNORED
        return labels

    def pair(self, index: SupportsIndex) -> Pair:
        """The two conversations of a preference pair, which its document holds end to end."""
        if self.task != "dpo":
            raise _native.UsageError(
                f"{self._folder}: it holds no preference pairs; its task is {self.task}"
            )
        ids, labels = self[index], self.labels(index)
        cut = int((self._native.marks(self._position(index)) == _STARTS_REJECTED).argmax())
        return Pair(Conversation(ids[:cut], labels[:cut]), Conversation(ids[cut:], labels[cut:]))

    def origin(self, index: SupportsIndex) -> Origin:
        """The file, line and id of a document."""
        file, line, given_id = self._native.origin(self._position(index))
        return Origin(file, line, given_id or None)

    def _position(self, index: SupportsIndex) -> int:
        if not hasattr(index, "__index__"):
            fix = "pass split= to Dataset" if isinstance(index, str) else "take them one at a time"
            raise TypeError(f"a document's index is an int, not {type(index).__name__}; {fix}")
        position, size = operator.index(index), len(self)
        if not -size <= position < size:
            raise IndexError(f"no document {position}: there are {size}, counted from 0")
        return position % size

    def __reduce__(self) -> tuple[type[Dataset], tuple[str, str, str | None]]:
        return Dataset, (self._folder, self._split, self._domain)

    def __repr__(self) -> str:
        which = f"{self._folder!r}, {self._split}"
        which += "" if self._domain is None else f", {self._domain!r}"
        if self._local is None:
            return f"<Dataset {which}>"
        return f"<Dataset {which}: {len(self)} documents, {self.num_tokens} tokens>"
