"""A stream in its process: signals, exits, forks, the garbage collector and PyTorch."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from itertools import islice

import pytest
from file_server import serving
from loader_data import ids_of
from prepared import jsonl, random_texts, write
from stream_data import stream

import tokenmill

CONTENT = jsonl(random_texts(300))


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.jsonl", CONTENT)


def python(code, source, **options):
    start = "import os, sys, threading, tokenmill\n"
    start += "def stream(**options):\n"
    start += "    return tokenmill.stream(sys.argv[1], 64, 2, tokenizer='bytes', **options)\n"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", start + code, source], **pipes, **options)


def test_ctrl_c_ends_the_wait_for_files_that_are_being_examined(monkeypatch):
    def stall(request):
        if request == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            answered.append(go_on.wait(20))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    answered, go_on = [], threading.Event()
    with serving("mill/set") as server:
        server.files, server.before = {"a.jsonl": CONTENT, "b.jsonl": CONTENT}, stall
        with pytest.raises(KeyboardInterrupt):
            stream([f"{server.url}/{name}" for name in server.files])
        assert not answered
        go_on.set()


def test_a_signal_handler_can_save_the_state_and_end_a_wait(source):
    class Interrupted(Exception):
        pass

    def handle(*_):
        states.append(batches.state_dict())
        raise Interrupted

    def stalling(texts):
        if not go_on.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            go_on.wait(60)
        return texts

    states, go_on = [], threading.Event()
    batches = stream(source, stages=[stalling])
    before = signal.signal(signal.SIGUSR1, handle)
    try:
        with pytest.raises(Interrupted):
            next(iter(batches))
    finally:
        go_on.set()
        signal.signal(signal.SIGUSR1, before)
    assert states == [batches.state_dict()]
    assert ids_of(batches) == ids_of(stream(source))


def test_a_stages_exception_reaches_the_loop_which_can_go_on(source):
    failures = [KeyError("once")]

    def flaky(texts):
        if failures:
            raise failures.pop()
        return texts

    batches = stream(source, stages=[flaky], threads=2)
    with pytest.raises(KeyError, match="once"):
        ids_of(batches)
    assert ids_of(batches) == ids_of(stream(source))


def test_ctrl_c_ends_a_wait_for_a_server_that_hangs():
    code = "batches = stream(threads=2)\nprint(flush=True)\ninput()\nnext(iter(batches))"
    asked, over = threading.Event(), threading.Event()
    with serving("mill/set") as server:
        server.files["in"] = CONTENT
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        with python(code, f"{server.url}/in", stdin=subprocess.PIPE, env=environment) as process:
            try:
                process.stdout.readline()
                server.before = lambda _: asked.set() or (over.wait(120) and 500)
                print(file=process.stdin, flush=True)
                assert asked.wait(60)
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == -signal.SIGINT
                assert process.stderr.read().endswith("KeyboardInterrupt\n")
            finally:
                over.set()
                process.kill()


ENDINGS = {
    "at work": "batches = stream(threads=3, stop='repeat'); next(iter(batches))",
    "in a stage that never returns": """
inside = threading.Event()
def spin(texts):
    inside.set()
    while True: pass
threading.Thread(target=list, args=[stream(stages=[spin])], daemon=True).start()
threading.excepthook = lambda _: None
inside.wait()""",
    "forked": """
batches = iter(stream(threads=2, buffer_tokens=999)); next(batches)
if os.fork() == 0:
    try:
        next(batches)
    except tokenmill.Error as error:
        sys.exit("survive a fork" not in str(error))
    sys.exit(1)
assert os.wait()[1] == 0 and len(list(batches)) > 100""",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_process_exits_quietly(ending, source):
    environment = os.environ | {"PYTHONWARNINGS": "ignore::DeprecationWarning"}  # Of fork().
    with python(ENDINGS[ending], source, env=environment) as process:
        try:
            assert (*process.communicate(timeout=60), process.returncode) == ("", "", 0)
        finally:
            process.kill()


@pytest.mark.parametrize("how", ["closed", "dropped", "collected on its own thread"])
def test_its_threads_end(how, source):
    def collecting(texts):
        threads.add(threading.get_native_id())
        if how.startswith("collected") and begun.is_set():
            let_go.wait(60)
            gc.collect()
        begun.set()
        return texts

    threads, begun, let_go = set(), threading.Event(), threading.Event()
    batches = stream(source, stages=[collecting], stop="repeat")
    next(iter(batches))
    if how == "closed":
        batches.close()
        with pytest.raises(tokenmill.Error, match="the stream is closed"):
            next(iter(batches))
    elif how != "dropped":
        batches.cycle = batches
    del batches
    let_go.set()
    deadline = time.monotonic() + 60
    while threads & set(map(int, os.listdir("/proc/self/task"))):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_torch_tensors_and_dataloaders(source):
    import torch
    from torch.utils.data import DataLoader, IterableDataset

    class MadeInWorkers(IterableDataset):
        def __iter__(self):
            yield from stream(source)

    loader = DataLoader(stream(source, return_tensors="pt"), batch_size=None)
    batches = [*islice(loader, 5)]
    assert batches[0]["labels"].dtype == torch.int64
    assert ids_of(batches) == ids_of(islice(stream(source), 5))
    with pytest.raises(tokenmill.UsageError, match="worker would get the same batches"):
        next(iter(DataLoader(MadeInWorkers(), batch_size=None, num_workers=2)))
