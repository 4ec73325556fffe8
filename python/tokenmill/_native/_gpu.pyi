class GpuInfo:
    name: str
    index: int
    is_emulated: bool

def gpu_info(name: str, /) -> GpuInfo: ...
def gpu_array_bytes(capsule: object) -> bytes: ...
