"""Runs `tokenmill bench loader` with every peer, in an environment of their own and offline."""

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks.contenders import install_peers
from benchmarks.measure import ROOT
from benchmarks.parts import CACHE, Section, save_report
from benchmarks.targets import Target
from tokenmill._bench import _loader_report, loader
from tokenmill._bench.result import Result

LEADS = {"memmap": 2, "megatron-core": 10, "litdata": 10, "mosaicml-streaming": 10}


def targets(result: Result) -> list[Target]:
    ours = _loader_report.medians(result, "tokenmill")
    found = [
        Target(f"Lead over {name}", ours["speed"] / theirs["speed"], "x", lead, True)
        for name, lead in LEADS.items()
        if (theirs := _loader_report.medians(result, name))
    ]
    for action in loader.LARGE_RUN_ACTIONS:
        large = _loader_report.medians(result, action)
        found.append(Target(f"Time to {action}", large["first_batch"] * 1e3, " ms", 100, False))
        found.append(Target(f"Memory to {action}", large["memory"] / 1e6, " MB", 50, False))
    return found


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.loader", description=__doc__)
    add = parser.add_argument
    add("--peers", nargs="*", choices=list(loader.PEERS), default=list(loader.PEERS))
    add("--dir", type=Path, default=CACHE / "tokenmill-bench", help="for the peers and results")
    arguments = parser.parse_args()
    home = arguments.dir.resolve()
    home.mkdir(parents=True, exist_ok=True)
    python = install_peers(home / "loader-peers")
    offline = [str(ROOT / "tools/offline"), str(python)]
    result = loader.run(
        loader.Settings(peers=arguments.peers, peer_python=offline, folder=str(home)),
        partial(print, file=sys.stderr),
    )
    result.save(home)
    save_report(home / "loader.md", [Section(_loader_report.markdown(result), targets(result))])


if __name__ == "__main__":
    main()
