"""Times jobs that share their loading, beside TensorSocket."""

from benchmarks.share import sweeps
from benchmarks.stream.__main__ import run_parts

if __name__ == "__main__":
    run_parts("share", __doc__, {"stream": sweeps.stream, "loader": sweeps.loader})
