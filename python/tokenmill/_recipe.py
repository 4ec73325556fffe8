"""A run's options, from a recipe and from the flags or keywords that win over it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping

from tokenmill import _native
from tokenmill._keywords import NOT_OF_PREPARE, refuse_unknown
from tokenmill._paths import as_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# FineWeb's steps. The engine fixes their order.
BUILT_IN = {
    "web": {
        "language": "en",
        "filter": "gopher,c4,fineweb",
        "set": {"c4.terminal_punctuation": False},
        "dedup": "minhash",
        "pii": True,
    }
}


def spelled(name: str, value: object) -> str:
    """As on the command line."""
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    elif name == "device":
        value = str(value)  # It may be a torch.device.
    # Any object has a str(), and that of a set or a compiled pattern would pass for a pattern.
    if not isinstance(value, str) and not hasattr(value, "__float__"):
        raise _native.UsageError(
            f"{flag_of(name)} takes strings, numbers or paths, not a {type(value).__name__}"
        )
    text = str(value).lower() if isinstance(value, bool) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _native.UsageError(f"the value of {flag_of(name)} is not UTF-8") from None
    return text


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_names() -> list[str]:
    return ["tokenizer", *(name for name, *_ in _native.list_options())]


def _settings(value: object, prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Each key in a value of `set`, with its KEY=VALUE, or with None to restore its default."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            name = prefix + spelled("set", key)
            if isinstance(item, Mapping):
                yield from _settings(item, name + ".")
            else:
                yield name, None if item is None else f"{name}={spelled('set', item)}"
        return
    for items in value if isinstance(value, list | tuple) else [value]:
        for item in spelled("set", items).split(","):
            yield item.partition("=")[0].strip(), item


class Recipe:
    """`given` has the options by name. None leaves one to the recipe, and False unsets it."""

    def __init__(self, recipe: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> None:
        refuse_unknown(given, option_names(), NOT_OF_PREPARE)
        self.options: dict[str, Any] = {}
        self._settings: dict[str, str | None] = {}
        self._places: dict[str, str] = {}  # Where a file gave a flag or a key of --set.
        self._may_be_idle: set[str] = set()  # Keys whose step may have been switched off since.
        if recipe is not None:
            if not isinstance(recipe, str | os.PathLike):
                raise _native.UsageError(
                    f'recipe takes "web" or the path of a YAML file, not a {type(recipe).__name__}'
                )
            self._add_recipe(recipe, [])
        self._add(given, {})
        self.options["set"] = [item for item in self._settings.values() if item]
        self.tokenizer = self.options.pop("tokenizer", None)
        if self.tokenizer is None:
            raise _native.UsageError(
                "--tokenizer is required, unless a recipe names one: a hub id such as gpt2, a "
                "tokenizer.json, a folder that holds one, bytes, or none"
            )

    def _add_recipe(self, recipe: str | os.PathLike[str], within: list[str]) -> None:
        if isinstance(recipe, str) and recipe in BUILT_IN:
            self._add(BUILT_IN[recipe], {})
            return
        from tokenmill._recipe_file import RecipeFile

        path = as_path("recipe", recipe)
        if os.path.realpath(path) in within:
            raise _native.UsageError(f"{path}: the recipe builds on itself")
        file = RecipeFile(path)
        if base := file.options.pop("recipe", None):
            self._add_recipe(str(base), [*within, os.path.realpath(path)])
        self._add(file.options, file.places)

    def _add(self, options: Mapping[str, Any], places: Mapping[str, str]) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        if options.keys() & self.options.keys():
            self._may_be_idle.update(self._settings)
        for name, value in options.items():
            self._places.pop(flag_of(name), None)
            if name == "set" and value is False:
                self._settings.clear()
            elif name == "set":
                for key, item in _settings(value):
                    self._settings[key] = item
                    self._may_be_idle.discard(key)
                    self._places.pop(key, None)
            elif name == "eos" and value is False:
                self.options[name] = "none"  # To unset it would bring the tokenizer's own back.
            elif value is False:
                self.options.pop(name, None)
            else:
                self.options[name] = value
        self._places.update(places)

    def without_idle_warnings(self, warn: Callable[[str], None]) -> Callable[[str], None]:
        """Switching a recipe's step off leaves its settings idle, which is no mistake."""
        expected = tuple(f"--set {key} has no effect" for key in self._may_be_idle)
        return lambda message: None if message.startswith(expected) else warn(message)

    def locate(self, error: Exception) -> None:
        """Puts the file and line in front of its message, if a file gave what it is about."""
        about = re.match(r'(?:--set has no key ")?([^\s":]+)', str(error))
        if about and about[1] in self._places:
            error.args = (f"{self._places[about[1]]}: {error}",)
