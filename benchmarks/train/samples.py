"""Other people's text, which is not in the repository."""

import os
import sys
from pathlib import Path

from benchmarks.measure import ROOT


def sample(name: str) -> Path:
    path = Path(os.environ.get("TOKENMILL_SAMPLES") or ROOT.parent / "shared/data/text") / name
    if not path.exists():
        sys.exit(f"{path} is missing; set TOKENMILL_SAMPLES to a folder that has it")
    return path
