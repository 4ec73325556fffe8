from collections.abc import Callable, Sequence

from _typeshed import StrPath

from tokenmill._inputs import Readers
from tokenmill._stages import UserStage

from ._tokenizer import Tokenizer

def list_options() -> list[tuple[str, str, str, bool]]: ...

class PrepareOptions:
    @staticmethod
    def parse(given: Sequence[tuple[str, str]], /) -> PrepareOptions: ...

def prepare(
    inputs: Sequence[StrPath],
    out: StrPath,
    tokenizer: Tokenizer | None,
    options: PrepareOptions,
    libraries: str,
    readers: Readers,
    stages: list[UserStage],
    on_progress: Callable[[int, int, int, int, str], None],
    on_warning: Callable[[str], None],
) -> str: ...
