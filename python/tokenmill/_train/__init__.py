"""Small models that judge data by training on it. docs/train.md is the manual."""

import importlib.util

from tokenmill import Error
from tokenmill._extras import install_extra


def require(package: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise Error(f"this needs {package}; {install_extra('train')}")
