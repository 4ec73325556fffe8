from collections.abc import Callable, Sequence

from _typeshed import StrPath

from tokenmill._inputs import Readers
from tokenmill._runners.crew import Crew
from tokenmill._stages import UserStage

from ._tokenizer import Tokenizer

version: str

def list_options() -> list[tuple[str, str, str, bool]]: ...
def usable_cpus() -> int: ...

class PrepareOptions:
    @staticmethod
    def parse(given: Sequence[tuple[str, str]], /) -> PrepareOptions: ...
    @property
    def runner(self) -> str: ...
    @property
    def workers(self) -> int: ...
    @property
    def ray_address(self) -> str: ...

class LentParts:
    def __init__(self, libraries: str, readers: Readers, stages: list[UserStage]) -> None: ...

class Worker:
    def __init__(
        self,
        briefing: bytes,
        tokenizer: Tokenizer | None,
        options: PrepareOptions,
        lent: LentParts,
        threads: int,
        machine_threads: int,
    ) -> None: ...
    def run(self, order: bytes, on_progress: Callable[[bytes], None]) -> bytes: ...

def detect_schemas(inputs: Sequence[StrPath], lent: LentParts) -> list[str]: ...
def prepare(
    inputs: Sequence[StrPath],
    out: StrPath,
    tokenizer: Tokenizer | None,
    options: PrepareOptions,
    lent: LentParts,
    crew: Crew | None,
    on_progress: Callable[[int, int, int, int, str], None],
    on_warning: Callable[[str], None],
) -> str: ...
