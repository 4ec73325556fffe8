"""Trains a small model with a plain PyTorch loop, and goes on from its checkpoint if there is one.

    python examples/train_pytorch.py DATA RUN
    torchrun --nproc-per-node 2 examples/train_pytorch.py DATA RUN

DATA is a prepared folder. A run may be resumed with another number of processes.
"""

import argparse
import gc
import json
import os
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM

import tokenmill

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("run", type=Path)
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--global-batch-size", type=int, default=8)
parser.add_argument("--save-every", type=int, default=50)
parser.add_argument("--stop-at", type=int, help="leave after this step, as a time limit would")
args = parser.parse_args()

rank, world_size = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
device = torch.device("cpu")
if torch.cuda.is_available():
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    torch.cuda.set_device(device)
if world_size > 1:
    torch.distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")

# It takes its rank from torch.distributed.
loader = tokenmill.Loader(
    args.data,
    seq_len=64,
    batch_size=args.global_batch_size // world_size,
    steps=args.steps,
    return_tensors="pt",
    device=device,
)

torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=json.loads((args.data / "manifest.json").read_text())["tokenizer"]["vocab_size"],
    hidden_size=64,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=4,
    use_cache=False,  # With a cache, transformers attends across the documents of a row.
)
model = LlamaForCausalLM(config).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)

parts = {"model": model, "optimizer": optimizer, "loader": loader}
checkpoint = args.run / "checkpoint.pt"
if checkpoint.exists():
    for name, state in torch.load(checkpoint, map_location=device).items():
        parts[name].load_state_dict(state)

trained = torch.nn.parallel.DistributedDataParallel(model) if world_size > 1 else model
if rank == 0:
    args.run.mkdir(parents=True, exist_ok=True)
    print(loader.plan())

for batch in loader:
    # The mean over all ranks' labels, so that the loss doesn't depend on how rows are dealt out.
    labels = (batch["labels"] != -100).sum()
    if world_size > 1:
        torch.distributed.all_reduce(labels)
    loss = trained(**batch, num_items_in_batch=labels).loss
    (loss * world_size).backward()
    optimizer.step()
    optimizer.zero_grad()

    loss = loss.detach()
    if world_size > 1:
        torch.distributed.all_reduce(loss)
    if rank == 0:
        print(f"step {loader.step}: loss {loss:.6f}")
    if rank == 0 and (loader.step % args.save_every == 0 or loader.step == args.stop_at):
        unfinished = checkpoint.with_suffix(".tmp")
        torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
        unfinished.replace(checkpoint)
    if loader.step == args.stop_at:
        break

if rank == 0:
    print(f"waited for data {loader.stats()['wait_share']:.1%} of the time")
if world_size > 1:
    # The model goes first: if it is the last to hold a gloo group, torch can deadlock freeing it.
    del trained
    gc.collect()
    torch.distributed.destroy_process_group()
