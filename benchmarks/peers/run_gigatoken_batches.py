"""gigatoken, by encode_batch on a stream of batches, which touches less fresh memory."""

import gc

import gigatoken

from benchmarks.peers.job import Shard, finish, job_from_arguments, text_batches

gc.disable()
job = job_from_arguments()
tokenizer = gigatoken.Tokenizer(job.tokenizer_json)
shard = Shard(job)
for texts in text_batches(job):
    layout = tokenizer.encode_batch(texts, parallel=job.workers > 1).layout
    shard.write(layout.content.data, layout.offsets.data)
finish()
