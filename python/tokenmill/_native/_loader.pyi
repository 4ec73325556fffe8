from collections.abc import Sequence
from enum import Enum
from typing import Any

from _typeshed import StrPath

class Shuffle(Enum):
    GLOBAL = 0
    BLOCK = 1
    NONE = 2

class Packing(Enum):
    CONCAT = 0
    BEST_FIT = 1
    PAD = 2

class Mix(Enum):
    WEIGHTS = 0
    INTERLEAVE = 1
    CONCAT = 2

class Stop(Enum):
    FIRST = 0
    LAST = 1
    REPEAT = 2

class Io(Enum):
    AUTO = 0
    MMAP = 1
    PREAD = 2
    IO_URING = 3

class GpuRoute(Enum):
    COPY = 0
    RESIDENT = 1
    CUFILE = 2
    GPU_QUEUE = 3

class BatchFields:
    def __init__(self, labels: bool, position_ids: bool, cu_seqlens: bool) -> None: ...

class LoaderOptions:
    seq_len: int
    batch_size: int
    rank: int
    world_size: int
    seed: int
    shuffle: Shuffle
    window: int
    packing: Packing | None
    shift_labels: bool
    mix: Mix
    weights: list[float]
    schedule: dict[int, list[float]]
    temperature: float
    epochs: int | None
    steps: int | None
    tokens: int | None
    stop: Stop | None
    drop_last: bool
    fields: BatchFields
    bos_id: int | None
    prefetch: int
    threads: int
    cache_dir: StrPath
    cache_size: int
    io: Io
    share: bool
    fetch_command: list[str]

class ReadFigures:
    reads: int
    threads: int
    seconds: float
    cpu_seconds: float
    device_bytes: int
    median_latency: float
    p99_latency: float
    fallbacks: list[str]

def parse_size(text: str) -> int | None: ...
def time_random_reads(
    files: Sequence[StrPath],
    io: Io,
    block_bytes: int,
    depth: int,
    warm_bytes: int,
    seconds: float,
    seed: int,
) -> ReadFigures: ...

class Loader:
    def __init__(
        self, sources: Sequence[tuple[StrPath, str, str | None, int | None]], options: LoaderOptions
    ) -> None: ...
    def next(self) -> dict[str, Any] | None: ...
    def use_gpu(self, device: str, route: GpuRoute) -> None: ...
    def next_on_gpu(self, stream: int) -> dict[str, Any] | None: ...
    def gpu_read_stats(self) -> tuple[str, int, int, int, int] | None: ...
    def sample(self, n: int) -> dict[str, Any]: ...
    def rows_a_sample(self) -> int: ...
    def steps(self) -> int | None: ...
    def samples(self) -> int | None: ...
    def step(self) -> int: ...
    def next_sample(self) -> int: ...
    def skip(self, steps: int) -> None: ...
    def set_stride(self, steps: int) -> None: ...
    def start_lap(self, lap: int) -> None: ...
    def lap(self) -> int: ...
    def state(self) -> str: ...
    def load_state(self, state: str, new_weights: bool = False) -> None: ...
    def trace(
        self, step: int
    ) -> list[tuple[int, int, int, int, str, int, int | None, tuple[str, int, str] | None]]: ...
    def plan(self) -> list[tuple[int, float, int | None, int, int]]: ...
    def take_warnings(self) -> list[str]: ...
    def stats(self) -> tuple[int, float, float, int, int]: ...
