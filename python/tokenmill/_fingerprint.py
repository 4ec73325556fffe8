"""Tells a function from a changed one, as far as can be seen without calling it."""

from __future__ import annotations

import argparse
import collections
import dataclasses
import datetime
import dis
import enum
import functools
import hashlib
import numbers
import pathlib
import re
import types
from collections.abc import Iterable, Iterator

_PLAIN = (
    *(str, bytes, bytearray, int, float, numbers.Number, type(None), range),
    *(pathlib.PurePath, enum.Enum, datetime.date, datetime.timedelta),
)
_SETTINGS = (argparse.Namespace, types.SimpleNamespace)
_DEEPEST = 40


def fingerprint(function: object) -> str:
    """The same in any process of one Python version, wherever the function stands in its file."""
    inner = function
    while isinstance(inner, functools.partial):
        inner = inner.func
    modules = {getattr(inner, "__module__", None) or "", "__main__"} - {"builtins"}
    walk = _Walk(modules, None)
    digest = walk.digest(function, 0)
    # Settings that no code names, such as a script's --workers, must not keep a run from resuming.
    return (_Walk(modules, walk.names).digest(function, 0) if walk.met_settings else digest).hex()


class _Walk:
    """Follows code and data, but looks inside only the functions and classes of `modules`."""

    def __init__(self, modules: set[str], wanted_settings: set[str] | None) -> None:
        self._modules = modules
        self._wanted_settings = wanted_settings
        self.names: set[str] = set()  # Those that the code spells, as names or strings.
        self.met_settings = False
        # By id. Holding each value keeps its id from being used again.
        self._seen: dict[int, tuple[object, bytes]] = {}

    def digest(self, value: object, depth: int) -> bytes:
        if isinstance(value, _PLAIN):
            return _hash([(hex(value) if type(value) is int else ascii(value)).encode()])
        if id(value) not in self._seen and depth < _DEEPEST:
            self._seen[id(value)] = value, b"cycle"
            parts = [self.digest(part, depth + 1) for part in self._parts(value)]
            if isinstance(value, set | frozenset):
                parts.sort()
            parts += [self.digest(part, depth + 1) for part in self._as_instance(value)]
            self._seen[id(value)] = value, _hash([type(value).__name__.encode(), *parts])
        return self._seen.get(id(value), (None, b"deep"))[1]

    def _parts(self, value: object) -> Iterable[object]:
        if isinstance(value, list | tuple | set | frozenset | collections.deque):
            return list(value)
        if isinstance(value, dict | types.MappingProxyType):
            return [part for pair in value.items() for part in pair]
        if isinstance(value, re.Pattern):
            return value.pattern, value.flags
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, types.BuiltinMethodType):
            return value.__name__, value.__self__
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, classmethod):
            return [value.__func__]
        if isinstance(value, types.ModuleType):
            return [value.__name__]
        if isinstance(value, types.CodeType):
            self.names.update(value.co_names, (c for c in value.co_consts if isinstance(c, str)))
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, types.FunctionType | type):
            return self._definition(value)
        if self._is_own(value):
            return []
        return [getattr(value, "__wrapped__", None) if callable(value) else None]

    def _is_own(self, value: object) -> bool:
        return type(value).__module__ in self._modules and not isinstance(value, type)

    def _as_instance(self, value: object) -> Iterable[object]:
        """What is in one's own object, even if it is also a list or dict, or in settings."""
        if self._is_own(value):
            return type(value), _attributes(value)
        if not isinstance(value, _SETTINGS) and not dataclasses.is_dataclass(type(value)):
            return []
        self.met_settings = True
        wanted = self._wanted_settings
        return [pair for pair in _attributes(value).items() if wanted is None or pair[0] in wanted]

    def _definition(self, value: types.FunctionType | type) -> Iterable[object]:
        if value.__module__ not in self._modules:
            return value.__module__, value.__qualname__, getattr(value, "__wrapped__", None)
        if isinstance(value, type):
            members = [
                (name, member)
                for name, member in vars(value).items()
                if not name.startswith("__") or isinstance(member, types.FunctionType)
            ]
            return value.__bases__, members
        used = [value.__globals__.get(name) for name in _names(value.__code__)]
        cells = [_content(cell) for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, used, cells


def _attributes(value: object) -> dict[str, object]:
    slots = {
        name: getattr(value, name, None)
        for base in type(value).__mro__
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType) and not name.startswith("__")
    }
    return slots | dict(getattr(value, "__dict__", {}))


def _names(code: types.CodeType) -> Iterator[str]:
    """The globals that it uses, but not attributes that happen to share a name with one."""
    for step in dis.get_instructions(code):
        if step.opname in {"LOAD_GLOBAL", "LOAD_NAME"}:
            yield step.argval
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _content(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # Not assigned yet.
        return None


def _hash(parts: list[bytes]) -> bytes:
    return hashlib.blake2b(b"".join(parts), digest_size=8).digest()
