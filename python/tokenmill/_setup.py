"""What the driver and each of its workers make their engine from."""

from __future__ import annotations

import io
from collections.abc import Sequence
from contextlib import redirect_stderr

from tokenmill import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenmill._inputs import Readers
    from tokenmill._stages import UserStage
    from tokenmill._tokenizer import Tokenizer


class Setup:
    def __init__(
        self, flags: list[tuple[str, str]], tokenizer: Tokenizer | None, stages: Sequence[UserStage]
    ) -> None:
        self.flags, self.tokenizer, self.stages = flags, tokenizer, [*stages]

    def lend(self, readers: Readers) -> tuple[_native.Tokenizer | None, _native.LentParts]:
        if self.tokenizer is None:
            return None, _native.LentParts("", readers, self.stages)
        lent = _native.LentParts(self.tokenizer._library, readers, self.stages)
        return self.tokenizer._native, lent

    def packed(self) -> bytes:
        import pickle

        stages = _packed_stages(self.stages) if self.stages else b""
        return pickle.dumps((self.flags, pickle.dumps(self.tokenizer), len(self.stages), stages))

    @staticmethod
    def unpacked(packed: bytes) -> Setup:
        import pickle

        flags, tokenizer, count, stages = pickle.loads(packed)
        with redirect_stderr(io.StringIO()):  # The driver has shown the tokenizer's notice.
            loaded = pickle.loads(tokenizer)
        unpickler = pickle.Unpickler(io.BytesIO(stages))
        return Setup(flags, loaded, [unpickler.load() for _ in range(count)])


def _packed_stages(stages: list[UserStage]) -> bytes:
    """By one pickler, so that an object that two of them share stays one."""
    import cloudpickle  # Unlike pickle, it takes lambdas and what a script or a notebook defines.

    packed = io.BytesIO()
    pickler = cloudpickle.Pickler(packed)
    try:
        for stage in stages:
            pickler.dump(stage)
    except Exception as error:  # A class chooses what to raise.
        raise _native.UsageError(
            f"the stage {stage.name} can't be sent to another process ({error}); have it make that "
            "object at its first call, or use the runner threads"
        ) from error
    return packed.getvalue()
