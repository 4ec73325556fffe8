"""Starts the jobs whose arguments it is given at one moment, and prints their reports."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from typing import Any

LONGEST_SECONDS = 300


def main() -> None:
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("The jobs did not end."))
    signal.alarm(LONGEST_SECONDS)
    with ExitStack() as stack:
        jobs: list[Any] = []
        for arguments in json.loads(sys.argv[1]):
            command = [sys.executable, "-m", *arguments]
            job = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            jobs.append(stack.enter_context(job))
            stack.callback(job.kill)
        if any(job.stdout.readline() != "ready\n" for job in jobs):
            sys.exit("A job did not start.")
        for job in jobs:
            print(file=job.stdin, flush=True)
        print(json.dumps([json.loads(job.stdout.readline()) for job in jobs]))


if __name__ == "__main__":
    main()
