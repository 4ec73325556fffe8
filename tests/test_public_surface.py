"""Programs rely on each line of data/public_surface.txt: one may be added, but none may change.

Run this file to print the surface as it is.
"""

import argparse
import inspect
import pkgutil
import re
import shlex
from pathlib import Path

import pytest
from prepared import cli, jsonl, prepare, write

import tokenmill
from tokenmill import _cli as commands
from tokenmill import _native
from tokenmill._cli import parser

PINNED = Path(__file__).parent / "data" / "public_surface.txt"
MANUAL = Path(__file__).parents[1] / "docs" / "api.md"
PROTOCOLS = {"__len__", "__getitem__", "__iter__", "__enter__", "__exit__"}
MADE_BY_USERS = {"Dataset", "Loader"}
SETTINGS = {
    "block_urls": "keep_missing=true",
    "c4": """by_sentence=true citations=true curly_bracket=true javascript=true lorem_ipsum=true
        max_word_length=9 min_line_words=1 min_sentences=1 policy=true terminal_punctuation=true""",
    "decontaminate": "fields=text min_words=2 words=3",
    "filter": "unspaced_scripts=true",
    "fineweb": """keep_unpunctuated=true max_duplicate_line_chars=1 max_newlines=1 max_short_lines=1
        min_punctuated_lines=0 short_line_length=1 terminators=.""",
    "gopher": """max_bullet_lines=1 max_duplicate_line_chars=1 max_duplicate_lines=1
        max_duplicate_paragraph_chars=1 max_duplicate_paragraphs=1 max_ellipses=1
        max_ellipsis_lines=1 max_hashes=1 max_mean_word_length=9 max_words=9 min_mean_word_length=1
        min_stop_words=1 min_words=1 min_words_with_letters=1 stop_words=the"""
    + "".join(f" max_top_{n}gram=1" for n in range(2, 5))
    + "".join(f" max_duplicate_{n}gram=1" for n in range(5, 11)),
    "language": "best_effort=true min_share=1 sample_bytes=900",
    "minhash": "bands=2 rows=2 words=2",
    "paragraphs": "min_chars=2",
    "pii": "emails=true ips=true",
}


def members_of(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("tokenmill")]
    names = {name for base in ours for name in vars(base)}
    wanted = {name for name in names if name in PROTOCOLS or not name.startswith("_")}
    return {
        name: getattr(kind, name) for name in sorted(wanted - set(getattr(kind, "_fields", ())))
    }


def call_lines(name, function):
    """The positional parameters make one line, and each keyword has its own."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    plain = [p.replace(annotation=p.empty) for p in given]
    yield f"{name}({', '.join(str(p) for p in plain if p.kind < p.KEYWORD_ONLY)})"
    yield from (f"{name}: {p}" for p in plain if p.kind >= p.KEYWORD_ONLY)


def python_lines():
    for name in tokenmill.__all__:
        value = getattr(tokenmill, name)
        if inspect.isfunction(value) or name in MADE_BY_USERS:
            yield from call_lines(name, value)
        elif hasattr(value, "_fields"):
            yield f"{name} is a tuple of {', '.join(value._fields)}"
        elif inspect.isclass(value) and issubclass(value, Exception):
            yield f"{name} is raised, and derives from {value.__base__.__name__}"
        else:
            yield name
        for member, found in members_of(value).items() if inspect.isclass(value) else ():
            full = f"{name}.{member}"
            yield from call_lines(full, found) if callable(found) else [full]
    for name, shape, _, repeats in _native.list_options():
        yield f"option {name} {shape or '(a switch)'}{' (repeats)' * repeats}"


def command_modules(group=commands, prog="tokenmill"):
    for name, command in parser.commands_of(group).items():
        yield f"{prog} {name}", command
        if hasattr(command, "COMMANDS"):
            yield from command_modules(command, f"{prog} {name}")


def actions():
    for prog, command in command_modules():
        if hasattr(command, "run"):
            yield from ((prog, action) for action in parser.parser_of(prog, command)._actions)


def flag_lines():
    for prog, action in actions():
        choices = f" {'|'.join(map(str, action.choices))}" if action.choices else ""
        value = " (a switch)" if action.nargs == 0 else choices
        if not action.option_strings:
            yield f"{prog} {action.metavar}{'...' * (action.nargs in ('+', '*'))}"
        yield from (f"{prog} {flag}{value}" for flag in action.option_strings if flag != "-h")


def surface():
    return [*python_lines(), *flag_lines()]


def test_the_surface_is_the_pinned_one():
    pinned, found = set(PINNED.read_text().splitlines()), set(surface())
    assert not pinned - found, "programs that use these would break"
    assert not found - pinned, f"these would be public for good; if so, add them to {PINNED.name}"


def test_every_module_is_private():
    names = [module.name for module in pkgutil.iter_modules(tokenmill.__path__)]
    assert "_native" in names
    assert [name for name in names if not name.startswith("_")] == []


def test_each_key_of_set_is_known(tmp_path):
    keys = [f"{step}.{key}" for step, listed in SETTINGS.items() for key in listed.split()]
    path = write(tmp_path / "in.jsonl", jsonl(["one"]))
    with pytest.warns(UserWarning, match="has no effect") as caught:
        prepare(path, tmp_path / "out", set=keys)
    idle = {re.match(r"--set (\S+)", str(warning.message))[1] for warning in caught}
    assert idle == {key.partition("=")[0] for key in keys}


@pytest.mark.parametrize("name", [name for name in tokenmill.__all__ if name != "__version__"])
def test_a_public_name_is_documented(name):
    value = getattr(tokenmill, name)
    members = members_of(value) if inspect.isclass(value) else {}
    named = {member: found for member, found in members.items() if member not in PROTOCOLS}
    assert [key for key, found in {name: value, **named}.items() if not inspect.getdoc(found)] == []
    manual = MANUAL.read_text()
    assert [word for word in (name, *named) if not re.search(rf"[`.]{word}\b", manual)] == []


def test_each_flag_has_help():
    assert [(prog, action.dest) for prog, action in actions() if not action.help] == []
    hidden = {action.dest for _, action in actions() if action.help == argparse.SUPPRESS}
    assert hidden == {"off"}  # Each --no-FLAG, which the help of --recipe describes.


def test_the_flags_of_training_and_benchmarks_state_their_defaults():
    for prog, action in actions():
        takes_value = action.option_strings and action.nargs != 0 and not action.required
        if takes_value and re.match("tokenmill (train|eval|bench)", prog):
            assert re.search(r"\((default: |required)", action.help), (prog, action.dest)


@pytest.mark.parametrize("prog", ["tokenmill", *dict(command_modules())])
def test_help_ends_in_examples_that_parse(prog, capsys):
    with pytest.raises(SystemExit, match="0"):
        parser.parse(commands, [*prog.split()[1:], "--help"])
    examples = capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()
    assert examples
    for example in examples:
        words = shlex.split(example, comments=True)
        assert words[: len(prog.split())] == prog.split()
        assert "--help" in words or parser.parse(commands, words[1:]).run


def test_the_version_is_the_package_s():
    (declared,) = re.findall(
        r'(?m)^version = "(.*)"', (MANUAL.parents[1] / "pyproject.toml").read_text()
    )
    assert (tokenmill.__version__, cli("--version").stdout) == (declared, f"tokenmill {declared}\n")


if __name__ == "__main__":
    print(*surface(), sep="\n")
