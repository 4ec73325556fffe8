class GpuInfo:
    name: str
    index: int
    is_emulated: bool

def gpu_info(name: str, /) -> GpuInfo: ...
