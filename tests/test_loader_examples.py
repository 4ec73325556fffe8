"""Runs the training examples, on one process and on two."""

import functools
import gc
import json
import multiprocessing
import os
import re
import runpy
import shutil
import socket
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from loader_data import prepared

from tokenmill import Loader

EXAMPLES = Path(__file__).parents[1] / "examples"
# Processes fork from one that has done the imports, which take far longer than the training.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["transformers.models.llama.modeling_llama", "transformers.trainer"]
)


@pytest.fixture
def data(tmp_path):
    return prepared(tmp_path / "data", documents=200)


def run_example(command, environment, seen):
    """Notes the rows that the model is given, and what is printed."""
    import torch
    from transformers import LlamaForCausalLM

    forward = LlamaForCausalLM.forward

    @functools.wraps(forward)
    def watched(self, input_ids, **rest):
        assert not (rest.get("use_cache") or self.config.use_cache)
        assert "position_ids" in rest
        with seen.open("a") as file:
            print(json.dumps(input_ids.tolist()), file=file)
        return forward(self, input_ids, **rest)

    destroy = torch.distributed.destroy_process_group

    def destroy_as_last_holder():
        # Otherwise the process hangs as it ends, now and then.
        group = weakref.ref(torch.distributed.group.WORLD)
        assert torch.nn.parallel.DistributedDataParallel not in map(type, gc.get_objects())
        destroy()
        assert group() is None

    torch.distributed.destroy_process_group = destroy_as_last_holder
    LlamaForCausalLM.forward = watched
    torch.set_num_threads(1)
    os.environ.update(environment)
    sys.argv = command
    sys.stdout = sys.stderr = seen.with_suffix(".log").open("w", buffering=1)
    runpy.run_path(command[0], run_name="__main__")


def train(example, data, run, processes, *flags):
    """Returns the rows of each step, and what rank 0 printed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [str(EXAMPLES / example), str(data), str(run), *flags]
    seen = [data.with_name(f"seen-{rank}") for rank in range(processes)]
    started = []
    for rank, path in enumerate(seen):
        path.unlink(missing_ok=True)
        place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": processes, "MASTER_PORT": port}
        place |= {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
        environment = {name: str(value) for name, value in place.items() if processes > 1}
        environment |= {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
        started.append(PROCESSES.Process(target=run_example, args=(command, environment, path)))
        started[-1].start()
    try:
        for process, path in zip(started, seen, strict=True):
            process.join(timeout=300)
            assert process.exitcode == 0, path.with_suffix(".log").read_text()
    finally:
        for process in started:
            process.kill()
    by_rank = [list(map(json.loads, path.read_text().splitlines())) for path in seen]
    return np.concatenate(by_rank, axis=1).tolist(), seen[0].with_suffix(".log").read_text()


def unbroken(data, steps):
    return [batch["input_ids"].tolist() for batch in Loader(data, 64, 8, steps=steps)]


def test_a_ddp_run_resumed_as_one_process_is_the_unbroken_run(data, tmp_path):
    def losses(printed):
        return list(map(float, re.findall(r"loss (\S+)", printed)))

    loop, steps = "train_pytorch.py", "--steps=20"
    before, printed_before = train(loop, data, tmp_path / "run", 2, steps, "--stop-at=7")
    after, printed_after = train(loop, data, tmp_path / "run", 1, steps)
    whole, printed = train(loop, data, tmp_path / "whole", 1, steps)
    assert len(before) == 7
    assert before + after == whole == unbroken(data, 20)
    assert losses(printed_before + printed_after) == pytest.approx(losses(printed), abs=1e-3)
    assert losses(printed)[-1] < losses(printed)[0] / 2


def test_trainer_on_two_processes_resumes_where_it_was(data, tmp_path):
    run, flags = tmp_path / "run", ("--steps=6", "--save-every=4")
    whole, _ = train("train_transformers.py", data, run, 2, *flags)
    assert whole == unbroken(data, 6)
    shutil.rmtree(run / "checkpoint-6")
    resumed, _ = train("train_transformers.py", data, run, 2, *flags)
    assert resumed == whole[4:]
