"""Reads a recipe from YAML.

Values stay as they are spelled, for the engine to parse as it does flags. YAML's own types would
make `no` false, `010` eight and `1e-3` a string.
"""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterator

import yaml

from tokenmill import _native
from tokenmill._recipe import BUILT_IN, flag_of

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULL = {"null", "~"}
_DEEPEST = 8


class RecipeFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._specs = {name: (shape, repeats) for name, shape, _, repeats in _native.list_options()}
        self._specs |= {"recipe": ("NAME", False), "tokenizer": ("NAME", False)}
        self.options: dict[str, object] = {}
        self.places: dict[str, str] = {}  # The file and line of each flag and key of --set.
        for key, node in self._pairs(self._root()):
            name = self._option_name(key)
            self._note(flag_of(name), key, name)
            self.options[name] = self._value(name, node)

    def _root(self) -> yaml.MappingNode:
        try:
            with open(self._path, "rb") as stream:
                root = yaml.compose(stream, yaml.BaseLoader)
        except OSError as error:
            raise _native.UsageError(
                f"{self._path}: cannot read the recipe: {error.strerror}; name a YAML file, or "
                + " or ".join(BUILT_IN)
            ) from None
        except yaml.MarkedYAMLError as error:
            line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
            problem = ", ".join(filter(None, [error.context, error.problem]))
            raise _native.UsageError(
                f"{self._path}{line}: not valid YAML ({problem}); use plain spaces, not tabs or "
                "no-break ones, and put 'single quotes' around a pattern or condition"
            ) from None
        except (yaml.YAMLError, RecursionError):
            raise _native.UsageError(f"{self._path}: not YAML in UTF-8 or UTF-16") from None
        if not isinstance(root, yaml.MappingNode):
            raise _native.UsageError(
                f"{self._path}: a recipe has a line for each option, such as `language: en`"
            )
        return root

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}:{node.start_mark.line + 1}"

    def _error(self, node: yaml.Node, problem: str) -> _native.UsageError:
        return _native.UsageError(f"{self._place(node)}: {problem}")

    def _note(self, subject: str, key: yaml.Node, name: str) -> None:
        if subject in self.places:
            raise self._error(key, f'"{name}" is given twice; keep one, or make one list of them')
        self.places[subject] = self._place(key)

    def _pairs(self, mapping: yaml.MappingNode) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        for key, node in mapping.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a name")
            yield key, node

    def _option_name(self, key: yaml.Node) -> str:
        name: str = key.value.removeprefix("--").replace("-", "_")
        if name in self._specs:
            return name
        if name in {"input", "inputs", "out", "output"}:
            hint = "the inputs and the output folder are not part of a recipe"
        elif "." in name:
            hint = "a threshold goes under `set:`"
        elif near := difflib.get_close_matches(name.lower(), self._specs, 1):
            hint = f'did you mean "{near[0]}"?'
        else:
            hint = "`tokenmill prepare --help` lists the options"
        raise self._error(key, f'unknown key "{key.value}"; {hint}')

    def _value(self, name: str, node: yaml.Node) -> object:
        shape, repeats = self._specs[name]
        word = _bare_word(node)
        if name == "set":
            return {} if word == "" else False if word in {*_NULL, "false"} else self._set(node)
        if shape == "PATTERN" and _may_be_a_character_class(node):
            raise self._error(
                node, f"YAML takes the [ ] in \"{name}\" for a list; put the pattern in 'quotes'"
            )
        if isinstance(node, yaml.SequenceNode) and (repeats or shape.endswith(",...")):
            return [self._resolved(name, self._text(name, item)) for item in node.value]
        # Elsewhere `no` and `on` may be a language or a field.
        if word in {*_NULL, "false"} or (word in {"no", "off"} and shape == "NAME,..."):
            return False
        text = self._text(name, node)
        return _TRUTH.get(text.lower(), text) if not shape else self._resolved(name, text)

    def _set(self, node: yaml.Node) -> dict[str, object]:
        settings: dict[str, object] = {}
        for key, place, text in self._settings(node, []):
            self._note(key, place, key)
            if text and "," in text:
                raise self._error(place, f'"{text}" has a comma; write numbers as 0.5 and 10000')
            settings[key] = text and _TRUTH.get(text.lower(), _without_underscores(text))
        return settings

    def _settings(
        self, node: yaml.Node, names: list[str]
    ) -> Iterator[tuple[str, yaml.Node, str | None]]:
        key = ".".join(names)
        if isinstance(node, yaml.MappingNode) and len(names) < _DEEPEST:
            for name, item in self._pairs(node):
                yield from self._settings(item, [*names, name.value.replace("-", "_")])
        elif names:
            yield key, node, None if _bare_word(node) in _NULL else self._text(key, node)
        else:
            for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
                if isinstance(item, yaml.MappingNode):
                    yield from self._settings(item, [])
                    continue
                for part in self._text("set", item).split(","):
                    key, sign, text = part.partition("=")
                    if not sign:
                        raise self._error(item, f'"set" takes KEY: VALUE, not "{part}"')
                    yield key.strip(), item, text.strip()

    def _text(self, name: str, node: yaml.Node) -> str:
        quote = "put 'single quotes' around it"
        if not isinstance(node, yaml.ScalarNode):
            raise self._error(node, f'"{name}" takes one value here; if this is one, {quote}')
        text: str = node.value
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise self._error(node, f'YAML takes the ! in "{name}" for a tag; {quote}')
        if node.style is None and not text:
            raise self._error(node, f'"{name}" has no value; give it one, or `false` to unset it')
        if node.style is None and node.end_mark.line > node.start_mark.line:
            raise self._error(node, f'"{name}" runs on into the next line; check its indentation')
        if node.style is None and re.fullmatch("[“”„‘’].*[“”‘’]", text):
            raise self._error(node, f'"{name}" has curly quotes around it; use straight ones')
        if "\0" in text:
            raise self._error(node, f'in double quotes, the \\0 in "{name}" is a NUL; {quote}')
        if node.style == '"' and "\b" in text:
            raise self._error(
                node, f'in double quotes, the \\b in "{name}" is a backspace; {quote}'
            )
        return text.rstrip("\n") if node.style in {"|", ">"} else text

    def _resolved(self, name: str, text: str) -> str:
        """With a path made relative to the file."""
        shape = self._specs[name][0]
        if shape in {"N", "SEED", "SIZE"}:
            return _without_underscores(text)
        if not text or "://" in text:
            return text
        beside = os.path.join(os.path.dirname(self._path) or ".", os.path.expanduser(text))
        if name == "tokenizer":
            is_name = text in {"none", "bytes", "gpt2"}
            is_path = text.startswith((".", "~")) or text.endswith(".json")
            return beside if not is_name and (is_path or os.path.exists(beside)) else text
        if name == "recipe":
            return text if text in BUILT_IN else beside
        if name == "chat_template":
            return text if text in shape.split("|")[1:] else beside
        return beside if shape in {"FILE...", "DIR"} or name == "classifier" else text


def _bare_word(node: yaml.Node) -> str | None:
    """In lower case, unless it is quoted or no scalar."""
    is_bare = isinstance(node, yaml.ScalarNode) and node.style is None
    return node.value.lower() if is_bare else None


def _may_be_a_character_class(node: yaml.Node) -> bool:
    """As in `[0-9]`, which would be the pattern 0-9."""
    if not isinstance(node, yaml.SequenceNode) or not node.flow_style:
        return False
    return len(node.value) == 1 and _bare_word(node.value[0]) is not None


def _without_underscores(text: str) -> str:
    return text.replace("_", "") if re.fullmatch(r"\d[\d_]*", text) else text
