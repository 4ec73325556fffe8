"""Runs a template on contents that are unknown, to prove what it does with any.

An unknown text can be joined to others, trimmed and written out. A question about it, such as
whether it has "</think>" in it, is answered with no, and becomes a condition of the proof. Any
other use ends the attempt, and each such conversation is then rendered on its own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.visitor import NodeTransformer

from tokenmill._chat.environment import ChatEnvironment, run

_METHODS = ("startswith", "endswith", "strip", "lstrip", "rstrip", "split", "replace")


class _Unproven(BaseException):
    """Not an Exception, some of which jinja2's filters pass over."""


class Proof:
    """Holds for contents that aren't blank and meet these conditions."""

    def __init__(self) -> None:
        self.text = ""  # With placeholders as in src/chat/placeholder.h.
        self.needles: set[str] = set()  # No content has one in it.
        self.bare: set[int] = set()  # These messages have no white space at either end.
        self.calls = 0  # Under way. What a macro writes comes back to the template as a string.


class _Slot(NamedTuple):
    proof: Proof
    message: int
    placeholder: str
    trimmed: bool = False

    def __str__(self) -> str:
        return self.placeholder[:-1] + "t" if self.trimmed else self.placeholder


def _give_up(*_: object) -> NoReturn:
    raise _Unproven


class _Unknown:
    """A string of which at least one part is a content."""

    __str__ = __repr__ = __format__ = __hash__ = __len__ = __iter__ = __getitem__ = _give_up
    __getattr__ = __int__ = __float__ = __index__ = _give_up

    def __init__(self, *parts: str | _Slot) -> None:
        self.parts = parts

    def __bool__(self) -> bool:
        return True

    def __add__(self, other: object) -> _Unknown:
        return _Unknown(*self.parts, *_parts_of(other))

    def __radd__(self, other: object) -> _Unknown:
        return _Unknown(*_parts_of(other), *self.parts)

    def __contains__(self, needle: object) -> bool:
        slot, *others = (part for part in self.parts if part != "")
        if others or not isinstance(slot, _Slot) or type(needle) is not str or not needle:
            raise _Unproven
        slot.proof.needles.add(needle)
        return False

    def __eq__(self, other: object) -> bool:
        return other is not None and other != "" and other in self

    def startswith(self, needle: object) -> bool:
        return needle in self

    endswith = startswith

    def split(self, separator: object) -> list[_Unknown]:
        return _give_up() if separator in self else [self]

    def replace(self, old: object, new: object) -> _Unknown:
        return _give_up() if old in self or type(new) is not str else self

    def strip(self, characters: str | None = None) -> _Unknown:
        slot = self.parts[0]
        if characters is None and len(self.parts) == 1 and isinstance(slot, _Slot):
            return _Unknown(slot._replace(trimmed=True))
        return self.lstrip(characters).rstrip(characters)

    def lstrip(self, characters: str | None = None) -> _Unknown:
        return self._without_end(0, str.lstrip, characters)

    def rstrip(self, characters: str | None = None) -> _Unknown:
        return self._without_end(-1, str.rstrip, characters)

    def _without_end(
        self, end: int, strip: Callable[[str, str | None], str], characters: str | None
    ) -> _Unknown:
        if characters is not None and (type(characters) is not str or characters.strip()):
            raise _Unproven
        parts = list(self.parts)
        while isinstance(part := parts[end], str):
            parts[end] = strip(part, characters)
            if parts[end]:
                return _Unknown(*parts)
            del parts[end]
        if not part.trimmed:
            part.proof.bare.add(part.message)
        return _Unknown(*parts)


def _parts_of(value: object) -> tuple[str | _Slot, ...]:
    if isinstance(value, _Unknown):
        return value.parts
    return (value,) if type(value) is str else _give_up()


def _written(value: object) -> object:
    if not isinstance(value, _Unknown):
        return value
    if any(isinstance(part, _Slot) and part.proof.calls for part in value.parts):
        raise _Unproven
    return "".join(map(str, value.parts))


def _joined(values: list[object]) -> object:
    """For the operator ~."""
    joined: Any = ""
    for value in values:
        joined += value if isinstance(value, _Unknown) else str.__str__(str(value))
    return joined


class _TildeAsFilter(NodeTransformer):
    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return nodes.Filter(nodes.List(node.nodes), "joined", [], [], None, None)


class _SymbolicEnvironment(ChatEnvironment):
    def __init__(self) -> None:
        super().__init__(finalize=_written)
        trim, string = self.filters["trim"], self.filters["string"]
        self.filters.update(
            trim=lambda v, chars=None: v.strip(chars) if type(v) is _Unknown else trim(v, chars),
            string=lambda value: value if type(value) is _Unknown else string(value),
            joined=_joined,
            attr=_give_up,
        )
        self.tests.update(string=lambda v: isinstance(v, str | _Unknown), sameas=_is_same)

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is not _Unknown:
            return super().getattr(obj, attribute)
        if attribute in _METHODS:
            return getattr(obj, attribute)
        return _give_up() if hasattr(str, attribute) else self.undefined(name=attribute)

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        proof: Proof = context.parent[" proof"]
        proof.calls += 1
        result = super().call(context, function, *arguments, **named)
        proof.calls -= 1
        return result


def _is_same(one: object, other: object) -> bool:
    return _give_up() if {type(one), type(other)} <= {str, _Unknown} else one is other


class Prover:
    def __init__(self, source: str) -> None:
        environment = _SymbolicEnvironment()
        tree = environment.parse(source)
        # These too hand what is written back to the template.
        captures = any(
            map(tree.find, (nodes.AssignBlock, nodes.FilterBlock, nodes.EvalContextModifier))
        )
        tree = _TildeAsFilter().visit(tree).set_environment(environment)
        self._template: jinja2.Template | None = None if captures else environment.from_string(tree)

    def prove(self, variables: dict[str, Any]) -> Proof | None:
        """The contents of the messages in `variables` are placeholders, or empty."""
        if self._template is None:
            return None
        proof = Proof()
        messages = [
            {**message, "content": _Unknown(_Slot(proof, number, message["content"]))}
            if message["content"]
            else message
            for number, message in enumerate(variables["messages"])
        ]
        try:
            # No template can spell a name with a space in it.
            proof.text = run(self._template, {**variables, "messages": messages, " proof": proof})
        except MemoryError:
            raise
        except (_Unproven, Exception):
            return None
        return proof
