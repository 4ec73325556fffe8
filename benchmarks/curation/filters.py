"""The Gopher, C4 and FineWeb filters together, set as FineWeb sets them."""

from benchmarks.curation.bench import Bench, Outcome
from benchmarks.curation.versus_datatrove import Peer, compare

OPTIONS = ("--filter", "gopher,c4,fineweb", "--set", "c4.terminal_punctuation=false")
PEER = Peer("datatrove_filters", "the filters alone", 3e6)


def run(bench: Bench) -> Outcome:
    return compare(bench, "Gopher, C4 and FineWeb filters", OPTIONS, PEER)
