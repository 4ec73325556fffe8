"""The stubs in python/tokenmill/_native say what the native module has, and it describes each."""

import ast
import enum
import re
from pathlib import Path

import pytest

from tokenmill import _native

STUBS = Path(_native.__file__).with_name("_native")


def declared(body):
    """By name. An attribute has no node of its own."""
    found = {}
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.AnnAssign | ast.Assign):
            found[(node.target if isinstance(node, ast.AnnAssign) else node.targets[0]).id] = None
    return found


def own_names(value):
    if isinstance(value, enum.EnumMeta):
        return set(value.__members__)
    constructs = hasattr(vars(value).get("__init__"), "__nb_signature__")
    return {name for name in vars(value) if not name.startswith("_")} | (
        {"__init__"} if constructs else set()
    )


STUBBED = declared(
    node for path in STUBS.glob("*.pyi") for node in ast.parse(path.read_text()).body
)


def parameters(definition):
    """Their names, and how many have a default."""
    given = definition.args
    names = ["" for argument in given.posonlyargs if argument.arg != "self"]
    return names + [a.arg for a in given.args if a.arg != "self"], len(given.defaults)


def check_function(function, node):
    for signature, doc, _ in function.__nb_signature__:
        # nanobind's array types and its marks for defaults are not Python.
        python = re.sub(r"(?<=ndarray)\[.*?\]|(?<=\\)\d+", "", signature).replace("\\", "...")
        (bound,) = ast.parse(python + ": ...").body
        assert parameters(bound) == parameters(node), signature
        assert doc or node.name == "__init__", f"{signature} has no docstring"


def test_the_stubs_have_every_name():
    assert set(STUBBED) == own_names(_native)


@pytest.mark.parametrize("name", sorted(name for name, node in STUBBED.items() if node))
def test_a_stub_agrees_with_its_binding(name):
    value, node = getattr(_native, name), STUBBED[name]
    if isinstance(node, ast.FunctionDef):
        check_function(value, node)
        return
    assert value.__doc__
    members = declared(node.body)
    assert set(members) - {"__init__"} == own_names(value) - {"__init__"}
    for member, stub in members.items():
        if hasattr(found := getattr(value, member), "__nb_signature__"):
            check_function(found, stub)
