"""Train ResNet-BK with and without its options, and score each domain."""

from __future__ import annotations

import argparse

from tokenmill._bench.pile import contenders
from tokenmill._cli.bench import _flags
from tokenmill._cli.bench._output import output_folder, publish
from tokenmill._cli.flags import positive_amount
from tokenmill._cli.training_display import TerminalDisplay
from tokenmill._cli.training_flags import add_device, add_settings, settings_of
from tokenmill._recipe import flag_of
from tokenmill._train import require
from tokenmill._train.settings import OPTIONS

OTHER_SETS = {
    "c4": "C4",
    "wikitext103": "WikiText-103",
    "wikitext2": "WikiText-2",
    "penn_treebank": "Penn Treebank",
}
PREPARE_OPTIONS = ("eos", "val_fraction", *_flags.READING_OPTIONS)
EXAMPLES = (
    "tokenmill bench pile --input pile/00.jsonl.zst --data-limit 10M --epochs 1",
    "tokenmill bench pile --input corpus/ --no-domain-field --baseline-only",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    content = "the results, the tokens and the runs"
    _flags.add_output_folder(parser, content, "benchmark_results/pile")
    add_device(parser, "auto")
    add = parser.add_argument
    only = parser.add_mutually_exclusive_group().add_argument
    only("--baseline-only", action="store_true", help="leave out the model with all five options")
    only("--optimized-only", action="store_true", help="leave out the model with none")
    add("--transformer", action="store_true", help="also train a transformer of the same width")
    add("--overwrite", action="store_true", help="prepare and train anew, where that was done")
    _add_data_flags(parser.add_argument_group("the text to train on"))
    add_settings(
        parser,
        without=("model", "tokens", "val_tokens", *OPTIONS),
        defaults={"epochs": 2, "seed": 42, "data_limit": 10**9},
        spellings={"seq_len": ["--n-seq"]},  # As ResNet-BK's own benchmark has it.
    )
    _add_scoring_flags(parser.add_argument_group("scoring"))


def _add_data_flags(flags: _flags.Flags) -> None:
    add = flags.add_argument
    add(
        "--input",
        action="extend",
        nargs="+",
        metavar="INPUT",
        help="Pile-shaped files, folders or URLs, or one prepared folder (default: the hub's "
        "monology/pile-uncopyrighted)",
    )
    text = "as `tokenmill prepare` takes it (default: gpt2)"
    add("--tokenizer", default="gpt2", metavar="NAME", help=text)
    _flags.add_from_prepare(flags, ["domain_field"], {"domain_field": "meta.pile_set_name"})
    add(
        "--no-domain-field",
        dest="domain_field",
        action="store_const",
        const=None,
        help="the text has no domains, so score it as one",
    )
    _flags.add_from_prepare(flags, PREPARE_OPTIONS, {"val_fraction": "0.05"})


def _add_scoring_flags(flags: _flags.Flags) -> None:
    add = flags.add_argument
    add(
        "--val-tokens",
        type=positive_amount,
        default="100K",
        metavar="N",
        help="held-out tokens to score of each domain and each other set (default: 100K)",
    )
    for name, title in OTHER_SETS.items():
        text = f"held-out text of {title} (default: fetched)"
        add(flag_of(name), action="extend", nargs="+", metavar="INPUT", help=text)
    add("--no-fetch", action="store_true", help="leave out those of the four that aren't given")


def run(arguments: argparse.Namespace) -> None:
    settings = settings_of(arguments)
    models = contenders.chosen(
        settings,
        baseline=not arguments.optimized_only,
        full=not arguments.baseline_only,
        transformer=arguments.transformer,
    )
    require("torch")
    require("matplotlib")
    from tokenmill._bench.pile import data, report, runs
    from tokenmill._train.devices import find_device

    device, folder = find_device(arguments.device), output_folder(arguments)
    options = _flags.given_for(arguments, ("tokenizer", "domain_field", *PREPARE_OPTIONS))
    with TerminalDisplay() as display:
        pile = data.pile(
            arguments.input, options, arguments.data_limit, folder, arguments.overwrite, display
        )
        given = _flags.given_for(arguments, OTHER_SETS)
        others = data.others(given, not arguments.no_fetch, pile, folder, display)
        trained = runs.train_all(models, pile, others, folder, device, arguments.overwrite, display)
    report.save_files(trained, OTHER_SETS, folder)
    summary = report.summary(trained, OTHER_SETS)
    publish(arguments, report.result(trained, settings, folder), summary, folder)
