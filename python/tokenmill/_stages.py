"""Users' own functions as stages of prepare()."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Set

from tokenmill import _native
from tokenmill._fingerprint import fingerprint
from tokenmill._inputs.calling_thread import CallingThread

StageFunction = Callable[[list[str]], Iterable[str | bool | None]]

_RESULTS = (str, bool, type(None))


class UserStage:
    """What bindings/user_stages.cc calls."""

    def __init__(self, function: StageFunction, name: str) -> None:
        self._function = function
        self.name = name
        self.fingerprint = fingerprint(function)

    def move_to(self, thread: CallingThread) -> None:
        function = self._function
        self._function = lambda texts: thread.call(lambda: function(texts))

    def __call__(self, texts: list[str]) -> list[object]:
        count = len(texts)  # The function may change the list.
        returned = self._function(texts)
        if isinstance(returned, str | bytes | Mapping | Set) or not isinstance(returned, Iterable):
            raise self._wrong(f"{_kind(returned)}, not a list")
        results: list[object] = list(returned)
        if len(results) != count:
            raise self._wrong(f"{len(results):,} results for {count:,} texts")
        if not all(issubclass(kind, _RESULTS) for kind in set(map(type, results))):
            results = [self._unwrapped(result) for result in results]
        return results

    def _unwrapped(self, result: object) -> object:
        """The Python value in a scalar of NumPy, PyTorch or Arrow."""
        for method in ("tolist", "as_py"):
            if hasattr(result, method):
                result = getattr(result, method)()
        if not isinstance(result, _RESULTS):
            raise self._wrong(f"{_kind(result)} for a text")
        return result

    def _wrong(self, what: str) -> _native.Error:
        return _native.Error(
            f"the stage {self.name} returned {what}; it takes a list of texts and must return, for "
            "each, a string to put in its place, True to keep it, or None or False to drop it"
        )


def user_stages(functions: Iterable[StageFunction]) -> list[UserStage]:
    if not isinstance(functions, list | tuple) or not all(map(callable, functions)):
        raise _native.UsageError("stages takes a list of functions, as in stages=[my_filter]")
    stages: dict[str, UserStage] = {}
    for function in functions:
        name = stem = _name_of(function)
        number = 1
        while name in stages:
            number += 1
            name = f"{stem}_{number}"
        stages[name] = UserStage(function, name)
    return list(stages.values())


def _name_of(function: object) -> str:
    if isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        return _name_of(function.func)
    name = str(getattr(function, "__name__", type(function).__name__))
    return re.sub(r"\W+", "_", name.strip("<>")) or "stage"


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"
