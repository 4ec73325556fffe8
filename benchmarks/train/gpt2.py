"""GPT-2 small on WikiText-2, by the method of the figure that transformers' users report.

That joins the hub's rows with blank lines, and cuts windows of 1,024 tokens that don't overlap. It
predicts no window's first token, and weighs each window's mean loss by its length.
"""

import math
from pathlib import Path

import torch
from torch import Tensor

import tokenmill
from benchmarks import tables
from benchmarks.targets import Target
from benchmarks.train.samples import sample
from tokenmill._cli.training_display import TerminalDisplay
from tokenmill._train.evaluation.figures import figures_of
from tokenmill._train.evaluation.scoring import Exam
from tokenmill._train.evaluation.transformers_model import TransformersModel
from tokenmill._train.prepared import Prepared

PUBLISHED = 29.94
WINDOW = 1024


class _Recorded(TransformersModel):
    rows: list[Tensor]

    def token_losses(self, ids: Tensor, labels: Tensor) -> Tensor:
        losses = super().token_losses(ids, labels)
        self.rows += losses.unbind()
        return losses


def on_wikitext(home: Path) -> str:
    text = "\n\n".join(_hub_rows())
    out = home / "wikitext2-joined"
    tokenmill.prepare([{"text": text}], out, tokenizer="gpt2", eos="none", overwrite=True)
    data = Prepared(out)
    model = _Recorded("gpt2", data, torch.device("cpu"))
    model.rows = []
    with TerminalDisplay() as display:
        ours = figures_of(Exam([data], "train", None).score(model, WINDOW, 1, display))

    # Its whole windows are eval's, less their last prediction. Its last one doesn't reach back.
    ids = torch.tensor(data.dataset("train")[0].astype("int64"))
    whole = len(ids) // WINDOW
    nats = sum(WINDOW * float(row[:-1].mean()) for row in model.rows[:whole])
    rest = ids[None, whole * WINDOW :]
    with torch.no_grad():
        nats += rest.numel() * float(model.token_losses(rest[:, :-1], rest[:, 1:]).mean())
    theirs = math.exp(nats / len(ids))
    rows = [
        ["Published", f"{PUBLISHED:.2f}"],
        ["By that method", f"{theirs:.3f}"],
        ["`tokenmill eval`", f"{ours['perplexity']:.3f}"],
    ]
    table = tables.table(f"GPT-2 on {len(ids):,} tokens of WikiText-2", ["", "Perplexity"], rows)
    off = Target("From the published figure", 100 * abs(theirs / PUBLISHED - 1), "%", 1, False)
    return f"{table}\n\n{tables.target_table([off])}"


def _hub_rows() -> list[str]:
    """A copy of the raw file may lack the blank rows. The word-level file has the same rows."""
    raw, words = (
        sample(name).read_text().splitlines(keepends=True)
        for name in ("wikitext2-raw.test.txt", "wikitext2.test.txt")
    )
    filled = (line for line in raw if line.strip())
    return [next(filled) if line.strip() else "" for line in words]
