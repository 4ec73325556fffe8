"""What to say of an option that we don't have, be it a flag or a keyword."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping

from tokenmill._native import UsageError
from tokenmill._text import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ParamSpec, TypeVar

    _Given = ParamSpec("_Given")
    _Result = TypeVar("_Result")

# The options of Megatron-LM, datatrove and `datasets`, and other likely guesses.
NOT_OF_PREPARE = {
    "input": "name the inputs first, with no flag in front",
    "append_eod": "each document ends in EOS unless you pass --eos none",
    "partitions": "the inputs are split among the workers as they are",
    "resume": "the same command goes on from where it stopped",
    "force": "pass --overwrite",
    "seed": "pass --shuffle SEED; nothing else is random",
    "seq_len": "documents are stored whole, and the Loader takes seq_len",
    **dict.fromkeys(("output_prefix", "output_dir"), "name a folder with -o"),
    **dict.fromkeys(("json_key", "json_keys", "text_key", "text_column"), "pass --text-field"),
    **dict.fromkeys(("num_proc", "num_workers", "threads", "jobs", "j"), "pass --workers"),
    **dict.fromkeys(
        ("tokenizer_type", "tokenizer_model", "vocab_file", "merge_file", "model"),
        "pass --tokenizer with a hub id or a tokenizer.json",
    ),
}


def refuse_unknown(
    given: Collection[str], known: Collection[str], fixes: Mapping[str, str]
) -> None:
    for name in given:
        if name not in known:
            near = nearest(name, known)
            fix = fixes.get(name) or (f'did you mean "{near}"?' if near else "help() lists them")
            raise UsageError(f"there is no option {name}; {fix}")


def explained(
    fixes: Mapping[str, str],
) -> Callable[[Callable[_Given, _Result]], Callable[_Given, _Result]]:
    """The function then answers a keyword that it lacks with its fix, or the nearest one."""

    def decorate(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
        code = function.__code__
        known = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

        @functools.wraps(function)
        def checked(*positional: _Given.args, **keywords: _Given.kwargs) -> _Result:
            refuse_unknown(keywords, known, fixes)
            return function(*positional, **keywords)

        return checked

    return decorate
