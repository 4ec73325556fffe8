"""How to get a package that is missing."""

import os
import shlex
import shutil
import sys


def pip_install(*packages: str) -> str:
    """The command for this environment, whose pip may not be the one on the PATH."""
    on_path = shutil.which("pip")
    is_ours = on_path and os.path.dirname(on_path) == os.path.dirname(sys.executable)
    pip = ["pip"] if is_ours else [sys.executable, "-m", "pip"]
    return f"`{shlex.join([*pip, 'install', *packages])}`"


def install_extra(extra: str) -> str:
    return f"run {pip_install(f'tokenmill[{extra}]')}"
