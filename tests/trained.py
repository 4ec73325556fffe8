"""What the tests of `train`, `eval` and `bench pile` share."""

import contextlib
import io
import json
import random
from typing import NamedTuple

import torch
from prepared import prepare

from tokenmill import _cli as cli

TINY = "--d-model 16 --n-layers 2 --seq-len 32 --batch-size 8".split()
PHRASES = {
    "Wikipedia (en)": ["the mill ", "grinds ", "the grain. ", "a river ", "turns it. "],
    "Github": ["x = 1;", "if (x) {", "}\n", "return y;", "y += x;"],
    "DM Mathematics": [f"{n * 7919 % 1000}+" for n in range(200)],
}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def command(*arguments):
    """In this process, since a new one takes seconds to import torch."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), one_thread():
        try:
            status = cli.main([*map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, out.getvalue(), err.getvalue())


def json_of(*arguments):
    outcome = command(*arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


@contextlib.contextmanager
def one_thread():
    """The tests' processes already use every CPU."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def pile_rows(count, seed=0):
    rng = random.Random(seed)
    return [
        {
            "text": "".join(rng.choices(PHRASES[name], k=rng.randint(2, 12))),
            "meta": {"pile_set_name": name},
        }
        for name in rng.choices(list(PHRASES), k=count)
    ]


def prepared_pile(out, count=300, seed=0, **options):
    usual = {"domain_field": "meta.pile_set_name", "val_fraction": 0.25}
    prepare(pile_rows(count, seed), out, **usual | options)
    return out
