"""The --help of `train`, `eval` and the commands of `bench`."""

import argparse
import importlib
import shlex

import pytest
from pipeline_bench import bench

from tokenmill.cli.bench import COMMANDS

MODULES = {"train": "train", "eval": "evaluate"} | {f"bench {n}": f"bench.{n}" for n in COMMANDS}


@pytest.fixture(params=MODULES)
def command(request):
    module = importlib.import_module(f"tokenmill.cli.{MODULES[request.param]}")
    parser = argparse.ArgumentParser(f"tokenmill {request.param}", allow_abbrev=False)
    module.add_arguments(parser)
    return module, parser


def test_the_examples_are_calls_of_the_command(command):
    module, parser = command
    assert module.EXAMPLES
    for example in module.EXAMPLES:
        assert example.startswith(parser.prog)
        parser.parse_args(shlex.split(example.removeprefix(parser.prog), comments=True))
    # Neither is wrapped.
    assert max(map(len, [module.__doc__, *module.EXAMPLES])) <= 78


def test_each_flag_that_takes_a_value_states_its_default(command):
    for action in command[1]._actions:
        assert action.help, action.dest
        if action.option_strings and action.nargs != 0 and not action.required:
            assert "(default: " in action.help or "(required" in action.help, action.dest


@pytest.mark.parametrize("name", COMMANDS)
def test_help_ends_with_the_examples(name, capsys):
    status, out, _ = bench(capsys, name, "--help")
    assert status == 0
    assert out.rpartition("\n\n")[2].startswith(f"examples:\n  tokenmill bench {name}")


def test_bench_alone_lists_its_commands(capsys):
    status, _, err = bench(capsys)
    assert (status, err.count("\n")) == (2, 1)
    assert ", ".join(COMMANDS) in err
