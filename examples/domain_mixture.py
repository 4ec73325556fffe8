"""Trains on a weighted mixture of domains, and goes on exactly where it was stopped.

    python examples/domain_mixture.py OUT pile/ --weight Pile-CC 0.7 --weight Github 0.3

Ctrl-C or SIGTERM saves a checkpoint, and the same command goes on from it. A domain with no
weight is left out. It needs torch.
"""

import argparse
import signal
import sys
import threading
from pathlib import Path

import torch

import tokenmill


def train(loader: tokenmill.Loader, vocab_size: int, checkpoint: Path) -> None:
    torch.manual_seed(0)
    # It predicts a token from the one before. Put your own model here.
    model = torch.nn.Sequential(torch.nn.Embedding(vocab_size, 32), torch.nn.Linear(32, vocab_size))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)

    # The loader's state is a small dict, which belongs in the same file as the model's.
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)

    # The step under way is finished first, so that the three states agree.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    for batch in loader:
        logits = model(batch["input_ids"])
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), batch["labels"].flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {loader.step}: loss {loss.item():.6f}", flush=True)

        leaving = stop.is_set() or loader.step == len(loader)
        if leaving or loader.step % 500 == 0:
            unfinished = checkpoint.with_suffix(".tmp")
            torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(checkpoint)
        if leaving:
            print(f"saved step {loader.step} of {len(loader)} in {checkpoint}")
            break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument(
        "--weight", nargs=2, action="append", required=True, metavar=("DOMAIN", "SHARE")
    )
    parser.add_argument("--tokenizer", default="gpt2")
    parser.add_argument("--text-field", default="text")
    parser.add_argument("--domain-field", default="meta.pile_set_name")
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()

    # The second time, this finds its work done.
    data = args.out / "data"
    report = tokenmill.prepare(
        args.inputs,
        data,
        tokenizer=args.tokenizer,
        text_field=args.text_field,
        domain_field=args.domain_field,
    )

    loader = tokenmill.Loader(
        {tokenmill.Dataset(data, domain=name): float(share) for name, share in args.weight},
        seq_len=64,
        batch_size=8,
        steps=args.steps,
        shift_labels=True,
        return_tensors="pt",
    )
    print(loader.plan())
    train(loader, report["tokenizer"]["vocab_size"], args.out / "checkpoint.pt")


if __name__ == "__main__":
    try:
        main()
    except tokenmill.Error as error:
        sys.exit(f"error: {error}")
