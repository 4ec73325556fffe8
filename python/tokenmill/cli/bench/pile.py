"""Train ResNet-BK with and without its options on Pile-shaped text, and score each domain."""

from __future__ import annotations

import argparse

from tokenmill._recipe import flag_of
from tokenmill.cli.bench._shared import output_folder, publish
from tokenmill.cli.settings_flags import add_device, add_settings, positive_amount, settings_of

OTHER_SETS = {
    "c4": "C4",
    "wikitext103": "WikiText-103",
    "wikitext2": "WikiText-2",
    "penn_treebank": "Penn Treebank",
}
_PREPARE_DEFAULTS = {
    "tokenizer": "gpt2",
    "text_field": "text",
    "domain_field": "meta.pile_set_name",
    "val_fraction": "0.05",
    "eos": None,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from tokenmill.train.settings import OPTIONS

    add = parser.add_argument
    add(
        "--input",
        nargs="+",
        help="Pile-shaped files, folders or URLs, or one prepared folder (default: the hub's "
        "monology/pile-uncopyrighted)",
    )
    for name, default in _PREPARE_DEFAULTS.items():
        text = "as for `tokenmill prepare`" + (f" (default: {default})" if default else "")
        add(flag_of(name), default=default, metavar=name.rpartition("_")[2].upper(), help=text)
    add_settings(
        parser,
        without=("model", "tokens", "val_tokens", *OPTIONS),
        defaults={"epochs": 2, "seed": 42, "data_limit": 10**9},
    )
    add_device(parser, "auto")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--baseline-only", action="store_true", help="leave out the model with all five options")
    only("--optimized-only", action="store_true", help="leave out the model with none")
    add("--transformer", action="store_true", help="also train a transformer of the same width")
    add(
        "--eval-tokens",
        type=positive_amount,
        default=100_000,
        metavar="N",
        help="tokens to score of each domain and each other set (default: 100K)",
    )
    for name, title in OTHER_SETS.items():
        add(flag_of(name), nargs="+", metavar="FILE", help=f"held-out text of {title}")
    add("--no-fetch", action="store_true", help="don't download those four if they aren't given")
    add(
        "--output-dir",
        default="benchmark_results/pile",
        metavar="DIR",
        help="for the results, the tokens and the runs (default: benchmark_results/pile)",
    )
    add("--overwrite", action="store_true", help="prepare and train anew, where that was done")


def run(arguments: argparse.Namespace) -> None:
    from tokenmill.bench.pile import contenders
    from tokenmill.train import require
    from tokenmill.train.display import Display

    settings = settings_of(arguments) | {"val_tokens": arguments.eval_tokens}
    models = contenders.chosen(
        settings,
        baseline=not arguments.optimized_only,
        full=not arguments.baseline_only,
        transformer=arguments.transformer,
    )
    require("torch")
    require("matplotlib")
    from tokenmill.bench.pile import data, report, runs
    from tokenmill.train.devices import find_device

    device, folder = find_device(arguments.device), output_folder(arguments)
    options = {name: getattr(arguments, name) for name in _PREPARE_DEFAULTS}
    with Display() as display:
        pile = data.pile(
            arguments.input, options, arguments.data_limit, folder, arguments.overwrite, display
        )
        given = {name: getattr(arguments, name) for name in OTHER_SETS}
        others = data.others(given, not arguments.no_fetch, pile, folder, display)
        trained = runs.train_all(models, pile, others, folder, device, arguments.overwrite, display)
    report.save_files(trained, OTHER_SETS, folder)
    summary = report.summary(trained, OTHER_SETS)
    publish(arguments, report.result(trained, settings, folder), summary, folder)
