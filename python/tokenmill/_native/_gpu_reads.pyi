from collections.abc import Sequence
from enum import Enum

from _typeshed import StrPath

from ._loader import ReadFigures

class ReadWay(Enum):
    COPY = 0
    CUFILE = 1
    GPU_QUEUE = 2

class ReadStats:
    mode: str
    evidence: str
    gpu_seconds: float
    gpu_hits: int
    merged_misses: int
    host_hits: int
    disk_reads: int

class DeviceReadFigures:
    reads: ReadFigures
    stats: ReadStats
    refusal: str

def cufile_facts() -> tuple[int, bool]: ...
def time_device_reads(
    device: str,
    files: Sequence[StrPath],
    way: ReadWay,
    block_bytes: int,
    depth: int,
    warm_bytes: int,
    seconds: float,
    seed: int,
    gpu_cache_bytes: int,
    host_cache_bytes: int,
) -> DeviceReadFigures: ...
