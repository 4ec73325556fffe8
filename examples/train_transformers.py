"""Trains a small model with transformers' Trainer, from its last checkpoint if there is one.

    python examples/train_transformers.py DATA RUN
    torchrun --nproc-per-node 2 examples/train_transformers.py DATA RUN

DATA is a prepared folder.
"""

import argparse
import gc
import json
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

import tokenmill

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("run", type=Path)
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--save-every", type=int, default=50)
args = parser.parse_args()
args.run.mkdir(parents=True, exist_ok=True)  # Every rank lists it, maybe before rank 0 makes it.

training = TrainingArguments(
    args.run,
    per_device_train_batch_size=4,
    max_steps=args.steps,
    learning_rate=3e-3,
    save_steps=args.save_every,
    logging_steps=1,
    # The samples are shuffled and mixed already, and Trainer's own shuffle would undo a schedule.
    train_sampling_strategy="sequential",
    use_cpu=not torch.cuda.is_available(),
    ddp_find_unused_parameters=False,
    report_to="none",
)

# Trainer deals the samples out to the ranks, and skips those that a checkpoint has seen.
loader = tokenmill.Loader(
    args.data, seq_len=64, batch_size=training.per_device_train_batch_size, steps=args.steps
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
trainer = Trainer(LlamaForCausalLM(config), training, train_dataset=loader.samples())
trainer.train(resume_from_checkpoint=get_last_checkpoint(args.run))
if torch.distributed.is_initialized():
    # The model goes first: if it is the last to hold a gloo group, torch can deadlock freeing it.
    del trainer
    gc.collect()
    torch.distributed.destroy_process_group()
