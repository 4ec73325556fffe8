"""Fine-tunes a chat model with TRL, with the loss on the assistant's tokens only.

    python examples/chat_to_trl.py OUT sharegpt.json --model HuggingFaceTB/SmolLM2-135M-Instruct

The inputs may have any schema in docs/finetune.md. `tokenmill inspect OUT/data` shows which
tokens are trained, and the model is saved in OUT/model. It needs `pip install trl`.
"""

import argparse
import sys
from pathlib import Path

import torch
from datasets import load_dataset
from transformers import AutoTokenizer
from trl import SFTConfig, SFTTrainer

import tokenmill


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--model", required=True, help="a hub id or folder, with a chat template")
    parser.add_argument("--max-length", type=int, default=1024, help="longer ones are dropped")
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--steps", type=int, default=1)
    args = parser.parse_args()

    # The Parquet files have `input_ids` and `labels`, so TRL neither tokenizes nor masks.
    data = args.out / "data"
    report = tokenmill.prepare(
        args.inputs,
        data,
        tokenizer=args.model,
        task="sft",
        format="parquet",
        max_length=args.max_length,
        dedup="exact",
    )
    print(f"{report['documents']} conversations; dropped: {report['dropped']}")

    gpu = torch.cuda.is_available()
    config = SFTConfig(
        str(args.out / "model"),
        max_length=None,  # Or TRL cuts rows at 1,024 tokens.
        max_steps=args.steps,
        per_device_train_batch_size=args.batch_size,
        use_cpu=not gpu,
        bf16=gpu,
        save_strategy="no",
        report_to="none",
    )
    trainer = SFTTrainer(
        args.model,
        args=config,
        train_dataset=load_dataset("parquet", data_files=f"{data}/train/*.parquet", split="train"),
        processing_class=AutoTokenizer.from_pretrained(args.model),
    )
    result = trainer.train()
    trainer.save_model()
    print(f"mean loss {result.training_loss:.6f}")


if __name__ == "__main__":
    try:
        main()
    except tokenmill.Error as error:
        sys.exit(f"error: {error}")
