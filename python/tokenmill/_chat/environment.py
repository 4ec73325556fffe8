"""jinja2, set up as transformers does it."""

from __future__ import annotations

import datetime
import json
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

# What a template takes for today, so that a run can be repeated.
TODAY = datetime.datetime(2025, 1, 1)
_DICT_ATTRIBUTES = frozenset(dir(dict))


class _GenerationTag(Extension):
    """Renders the body alone: masks don't rely on the tag, which few templates have."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.Scope(body, lineno=line)


def _check_public(name: object) -> None:
    """Python itself looks up such names, and would find the template's values."""
    if str(name).startswith("_"):
        raise jinja2.exceptions.SecurityError(f"a namespace can't have the attribute {name!r}")


class _PublicNamespace(Namespace):
    def __setitem__(self, name: str, value: Any) -> None:
        _check_public(name)
        super().__setitem__(name, value)


def _dict(*pairs: Any, **named: Any) -> dict[Any, Any]:
    """Not the class, whose methods could change a dict that is passed to them."""
    return dict(*pairs, **named)


def _namespace(*pairs: Any, **named: Any) -> Namespace:
    values = dict(*pairs, **named)
    for name in values:
        _check_public(name)
    return _PublicNamespace(values)


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """jinja2's own sorts keys and escapes HTML."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


class ChatEnvironment(ImmutableSandboxedEnvironment):
    def __init__(self, **settings: Any) -> None:
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[_GenerationTag, "jinja2.ext.loopcontrols"],
            **settings,
        )
        self.filters["tojson"] = _to_json
        self.globals.update(
            dict=_dict,
            namespace=_namespace,
            raise_exception=_raise_exception,
            strftime_now=TODAY.strftime,
        )
        self._verdicts: dict[tuple[type, str], bool] = {}

    def getattr(self, obj: Any, attribute: str) -> Any:
        """The sandbox would get to a message's member only through an AttributeError."""
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """The sandbox's verdict depends on the type and the name alone, and is slow to reach."""
        key = (type(obj), attr)
        if key not in self._verdicts:
            self._verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return self._verdicts[key]


def run(template: jinja2.Template, variables: dict[str, Any]) -> str:
    """As `render`, less its copying and its costly tracebacks. `variables` includes the globals."""
    return "".join(template.root_render_func(template.new_context(variables, shared=True)))
