"""From inputs to a folder of tokens."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from tokenmill import _native
from tokenmill._inputs import Readers
from tokenmill._paths import as_inputs, as_output, expanded
from tokenmill._recipe import Recipe, flag_of, spelled
from tokenmill._setup import Setup
from tokenmill._text import warn_caller
from tokenmill._tokenizer import Tokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tokenmill._inputs.objects import Given
    from tokenmill._stages import StageFunction, UserStage

Path = str | os.PathLike[str]
OptionValue = Path | float | bool | Sequence[Path] | Mapping[str, object] | None


def prepare(
    inputs: object,
    output: Path,
    *,
    tokenizer: Path | Tokenizer | None = None,
    recipe: Path | None = None,
    stages: Sequence[StageFunction] | None = None,
    **options: OptionValue,
) -> dict[str, Any]:
    """Tokenize `inputs` into the folder `output`.

    `inputs` is a file, folder, glob or URL, or a list of them; an iterable of strings or dicts; a
    `datasets.Dataset`; or an Arrow table or record batch reader.

    The keywords are the flags of `tokenmill prepare`, such as `text_field="body"`,
    `shard_size="500M"` or `strict=True`. Returns what report.json holds. Raises `tokenmill.Error`
    on failure, and reports what it set aside or repaired through `warnings`. Called again on
    the same files, it goes on from the shards that were finished.

    `recipe` is "web" or a YAML file of options, which may name the tokenizer. Keywords win over
    it, and False switches one of its options off.

    Each function in `stages` takes a list of texts and returns, for each, a string to put in its
    place, True to keep it, or None or False to drop it. Several threads may call it at once.
    """
    chosen = Recipe(recipe, {"tokenizer": tokenizer, **options})
    own = []
    if stages is not None:
        from tokenmill._stages import user_stages

        own = user_stages(stages)
    sorted_out = sort_out(inputs, chosen.options)
    return run_recipe(
        sorted_out, output, chosen, stages=own, on_progress=lambda *_: None, on_warning=warn_caller
    )


if prepare.__doc__:  # None under -OO.
    prepare.__doc__ += "\n    The options:\n\n" + "".join(
        f"    {name}: {help_text}\n" for name, _, help_text, _ in _native.list_options()
    )


def detect_schema(inputs: object) -> str:
    """The name of the schema that `prepare` would find in `inputs`: "text" for plain text.

    It looks at about 100 records of each file, and uses those up if `inputs` is an iterator. The
    names of several schemas have commas between them. Raises `tokenmill.Error` if it is ambiguous.
    """
    given = sort_out(inputs, {})
    paths, readers = (
        (as_inputs(given, {}), Readers()) if isinstance(given, list) else ([], given.readers)
    )
    detect = partial(_native.detect_schemas, paths, _native.LentParts("", readers, []))
    try:
        names = detect() if isinstance(given, list) else given.thread.serve(detect)
    finally:
        readers.close()
    return ",".join(dict.fromkeys(names)) or "text"


def sort_out(inputs: object, options: Mapping[str, OptionValue]) -> list[Path] | Given:
    if isinstance(inputs, str | bytes | os.PathLike):
        return [os.fsdecode(inputs)]
    if isinstance(inputs, list | tuple):
        from tokenmill._inputs.paths_or_texts import are_paths, as_paths, first_items

        if are_paths(first_items(inputs), True, warn_caller):
            return [*as_paths(inputs)]
    from tokenmill._inputs.objects import paths_or_given

    return paths_or_given(inputs, options, warn_caller)


def run_recipe(
    inputs: list[Path] | Given,
    output: Path,
    recipe: Recipe,
    *,
    stages: Sequence[UserStage] = (),
    on_progress: Callable[[int, int, int, int, str], None],
    on_warning: Callable[[str], None],
) -> dict[str, Any]:
    try:
        return run(
            inputs,
            output,
            recipe.tokenizer,
            recipe.options,
            stages=stages,
            on_progress=on_progress,
            on_warning=recipe.without_idle_warnings(on_warning),
        )
    except _native.UsageError as error:
        recipe.locate(error)
        raise


def run(
    inputs: list[Path] | Given,
    output: Path,
    tokenizer: Path | Tokenizer,
    options: Mapping[str, OptionValue],
    *,
    stages: Sequence[UserStage] = (),
    on_progress: Callable[[int, int, int, int, str], None],
    on_warning: Callable[[str], None],
) -> dict[str, Any]:
    flags = as_flags(options)
    parsed = _native.PrepareOptions.parse(flags)  # Before the tokenizer, which may need a download.
    output = as_output(output)
    if isinstance(inputs, list):
        inputs = [*as_inputs(inputs, options)]
    if not isinstance(tokenizer, Tokenizer) and tokenizer != "none":
        tokenizer = Tokenizer.load(tokenizer)
    setup = Setup(flags, tokenizer if isinstance(tokenizer, Tokenizer) else None, stages)
    crew = None
    if parsed.runner in ("processes", "ray"):
        from tokenmill._runners import crew_for

        crew = crew_for(parsed, setup, on_warning)
    paths, readers = (inputs, Readers()) if isinstance(inputs, list) else ([], inputs.readers)
    native, lent = setup.lend(readers)
    engine = partial(_native.prepare, paths, output, native, parsed, lent, crew)
    try:
        if isinstance(inputs, list):
            result = engine(on_progress, on_warning)
        else:
            here = inputs.thread
            if parsed.runner == "single":
                for stage in stages:
                    stage.move_to(here)
            result = here.serve(partial(engine, here.relay(on_progress), here.relay(on_warning)))
    finally:
        readers.close()
        if crew:
            crew.close()
    report: dict[str, Any] = json.loads(result)
    return report


def as_flags(options: Mapping[str, OptionValue]) -> list[tuple[str, str]]:
    flags = list(_spelled_flags(options))
    if ("text_field", "text") in flags and not any(name == "task" for name, _ in flags):
        flags.append(("task", "pretrain"))  # The engine can't tell that from its default.
    return flags


def _spelled_flags(options: Mapping[str, OptionValue]) -> Iterator[tuple[str, str]]:
    specs = {spec[0]: spec[1:] for spec in _native.list_options()}
    for name, value in options.items():
        shape, help_text, repeats = specs.get(name, ("", "", False))
        if value is True and shape:
            raise _native.UsageError(f"{flag_of(name)} takes {shape}, not True: {help_text}")
        if isinstance(value, list | tuple):
            items = [spelled(name, item) for item in value]
        else:
            items = [] if value is None else [spelled(name, value)]
        if name == "classifier" or re.match("FILE|DIR", shape):
            items = [expanded(item) for item in items]
        if items:
            yield from ((name, item) for item in (items if repeats else [",".join(items)]))
