"""prepare(..., stages=[function])."""

import functools
import json
import os
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pyarrow as pa
import pytest
from cleaned import cleaned, numbered_input, outcome
from prepared import manifest_of, prepare, random_texts, snapshot, texts_in

import tokenmill
from tokenmill._fingerprint import fingerprint


def shout(texts):
    return [None if text.startswith("1") else text.upper() for text in texts]


@pytest.mark.parametrize("how", [{"runner": "single"}, {"workers": 3}])
def test_texts_are_replaced_and_dropped(tmp_path, how):
    texts = random_texts(4000)
    results, report = outcome(tmp_path, texts, stages=[shout], **how)
    assert results == shout(texts)
    assert report["dropped"] == {"custom:shout": results.count(None)}
    assert "custom:shout" in report["stages"]


def test_inputs_from_python(tmp_path):
    prepare(iter([{"text": "1"}, {"text": "a"}]), tmp_path / "out", stages=[shout])
    assert texts_in(tmp_path / "out") == ["A"]


def test_stages_run_in_order_on_what_is_left(tmp_path):
    def without(letter, texts):
        assert all(text.strip() for text in texts)
        return [letter not in text for text in texts]

    stages = [
        functools.partial(without, "a"),
        lambda texts: (text.replace("b", " ") for text in texts),
        functools.partial(without, "c"),
    ]
    results, report = outcome(tmp_path, ["a", "", "b", "c", "ac", "bd"], stages=stages)
    assert results == [None] * 5 + [" d"]
    assert report["dropped"] == {"custom:without": 2, "custom:without_2": 1, "empty": 2}


@pytest.mark.parametrize("kind", [tuple, np.array, pa.array, lambda mask: [*np.array(mask)]])
def test_a_mask_of_any_kind(tmp_path, kind):
    stages = [lambda texts: kind([text == "b" for text in texts])]
    assert cleaned(tmp_path, ["a", "b"], stages=stages) == [None, "b"]


def test_lone_surrogates_are_repaired(tmp_path):
    with pytest.warns(UserWarning, match="U\\+FFFD"):
        results, report = outcome(
            tmp_path, ["x"], stages=[lambda _: ["\ufeffa\ud800b\ud83c\udf3e"]]
        )
    assert (results, report["repaired"]) == (["\ufeffa\ufffdb🌾"], 1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: None, "None, not a list"),
        (lambda texts: "ab", "type str, not a list"),
        (set, "type set, not a list"),
        (lambda texts: texts[:1], "1 results for 2 texts"),
        (lambda texts: texts.pop() and texts, "1 results for 2 texts"),
        (lambda texts: [1, 0], "type int for a text"),
        (lambda texts: np.ones(2), "type float for a text"),
        (lambda texts: [b"a", b"b"], "type bytes for a text"),
    ],
)
def test_a_wrong_result(tmp_path, function, message):
    with pytest.raises(tokenmill.Error, match=f"the stage (lambda|set) returned .*{message}"):
        cleaned(tmp_path, ["a", "b"], stages=[function])


@pytest.mark.parametrize("stages", [shout, ["shout"], {shout}])
def test_stages_must_be_a_list_of_functions(tmp_path, stages):
    with pytest.raises(tokenmill.UsageError, match="a list of functions"):
        cleaned(tmp_path, ["a"], stages=stages)


@pytest.mark.parametrize("how", [{"runner": "single"}, {"workers": 2, "on_bad_file": "skip"}])
@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), SystemExit(3), tokenmill.Error("x")])
def test_an_exception_comes_back_as_itself(tmp_path, how, error):
    def fail(texts):
        raise error

    with pytest.raises(type(error)) as caught:
        cleaned(tmp_path, ["a"], stages=[fail], **how)
    assert caught.value is error
    assert caught.traceback[-1].name == "fail"


@pytest.mark.parametrize("runner", ["threads", "single"])
@pytest.mark.parametrize("inputs", ["sys.argv[1]", "[{'text': 'a'}]"])
def test_ctrl_c_stops_a_function_that_would_never_end(tmp_path, runner, inputs):
    script = f"""
import signal, sys, time, tokenmill
signal.signal(signal.SIGINT, signal.default_int_handler)
def endless(texts):
    print("in", flush=True)
    while True:
        time.sleep(0.01)
tokenmill.prepare({inputs}, sys.argv[2], tokenizer="bytes", stages=[endless], runner="{runner}")
"""
    command = [sys.executable, "-c", script, numbered_input(tmp_path, ["a"]), tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"in\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].endswith(b"KeyboardInterrupt\n")
        finally:
            process.kill()


def test_a_finished_folder_notices_other_functions(tmp_path):
    path, out = numbered_input(tmp_path, ["a"]), tmp_path / "out"
    prepare(path, out, stages=[shout])
    assert re.fullmatch("shout [0-9a-f]{16}", manifest_of(out)["stages"])
    assert prepare(path, out, stages=[shout])["already_finished"]
    for stages in ([], [shout, shout], [defined("def shout(texts): return texts", "shout")]):
        with pytest.raises(tokenmill.Error, match=r"stages= was shout \w+ and is now"):
            prepare(path, out, stages=stages)


def test_a_run_resumes_only_with_the_same_function(tmp_path):
    broken = threading.Event()  # A fingerprint doesn't look inside it.

    def flaky(texts):
        if broken.is_set() and texts[-1].startswith("5999 "):
            raise ConnectionError
        return shout(texts)

    path, options = numbered_input(tmp_path, random_texts(6000)), {"shard_size": "200K"}
    prepare(path, tmp_path / "whole", stages=[flaky], **options)
    broken.set()
    with pytest.raises(ConnectionError):
        prepare(path, tmp_path / "out", stages=[flaky], runner="single", **options)
    broken.clear()
    with pytest.raises(tokenmill.Error, match="stages= was flaky"):
        prepare(path, tmp_path / "out", stages=[shout], **options)
    with pytest.warns(UserWarning, match="resuming"):
        prepare(path, tmp_path / "out", stages=[flaky], **options)
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "whole")


SOURCE = """
import functools, re
WORDS = {"a", "b", "c", "d"}
PATTERN = re.compile("p")
count = 0
@functools.cache
def helper(text): return helper(text[1:]) if text else "h"
class Rule:
    limit = 10
    def __init__(self): self.least = 20
    def check(self, text): return text in {"k", "l", "m"}
def make(extra):
    rule = Rule()
    def stage(texts, most=30, *, other):
        return [(t.count(WORDS), PATTERN, helper, rule, extra, 40) for t in texts]
    return stage
stage = functools.partial(make([50]), other=60)
"""


def defined(source, name="stage"):
    scope = {"__name__": "mine"}
    exec(source, scope)
    return scope[name]


@pytest.mark.parametrize("part", ['"a"', '"p"', '"h"', '"k"', "10", "20", "30", "40", "50", "60"])
def test_a_fingerprint_follows_code_and_data(part):
    assert fingerprint(defined(SOURCE.replace(part, '"z"'))) != fingerprint(defined(SOURCE))


@pytest.mark.parametrize(
    "source",
    [
        "held = argparse.Namespace(least=VALUE)",
        "held = types.SimpleNamespace(least=VALUE)",
        "held = dataclasses.make_dataclass('Foreign', ['least'], slots=True)(VALUE)",
        "held = collections.deque([VALUE])",
        "held = decimal.Decimal(VALUE)",
        "held = numpy.float32(VALUE)",
        "held = datetime.date(2020, 1, VALUE)",
        "class held:\n @classmethod\n def least(cls): return VALUE",
        "class held:\n @functools.cached_property\n def least(self): return VALUE",
        "class Words(set):\n def least(self): return VALUE\nheld = Words()",
        "class A: __slots__ = ['a']\nclass B(A): __slots__ = []\nheld = B()\nheld.a = VALUE",
    ],
)
def test_a_fingerprint_sees_a_threshold_wherever_it_is_held(source):
    imports = (
        "import argparse, collections, dataclasses, datetime, decimal, functools, numpy, types"
    )
    whole = f"{imports}\n{source}\ndef stage(texts): return held.least"
    one, same, other = (fingerprint(defined(whole.replace("VALUE", value))) for value in "112")
    assert one == same != other


def test_a_fingerprint_ignores_arguments_that_the_function_does_not_name():
    source = "import argparse\nargs = argparse.Namespace(least=5, workers=N_)\n"
    source += "def stage(texts): return args.least"
    assert len({fingerprint(defined(source.replace("N_", count))) for count in "12"}) == 1


def test_a_fingerprint_ignores_position_comments_and_process():
    moved = "# A comment.\n\n" + SOURCE.replace("count = 0", "count = 1")
    script = (
        "import json, sys; from tokenmill._fingerprint import fingerprint\n"
        "scope = {'__name__': 'mine'}; exec(sys.argv[1], scope)\n"
        "print(json.dumps(fingerprint(scope['stage'])))"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output([sys.executable, "-c", script, moved], env=environment)
        assert json.loads(printed) == fingerprint(defined(SOURCE))
