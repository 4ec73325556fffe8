"""Tests whose clients could call outside addresses. They are collected only under tools/offline."""

import itertools
import socket
import subprocess
import sys
import time

import pytest
from prepared import free_port

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def s3():
    """A boto3 client of a moto server, which the environment points every other client at."""
    import boto3

    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        try:
            while not is_listening(port):
                assert server.poll() is None, "moto did not start"
                time.sleep(0.05)
            yield boto3.client("s3")
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def bucket(s3):
    name = f"bucket-{next(NUMBERS)}"
    s3.create_bucket(Bucket=name)
    return name
