"""Reads an epoch of `tokenmill.stream`, with its defaults."""

from benchmarks.stream.job import BATCH_SIZE, SEQ_LEN, Job
from tokenmill import Tokenizer, stream


def epoch() -> tuple[int, int]:
    tokenizer = Tokenizer.load(job.tokenizer)
    batches = stream(job.files, SEQ_LEN, BATCH_SIZE, tokenizer=tokenizer, threads=job.workers)
    return sum(batch["input_ids"].size for batch in batches), batches.stats()["tokens"]


if __name__ == "__main__":
    job = Job.given()
    job.time(epoch)
