"""Loading, and the Python face of the tokenizer."""

import json
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import tokenizers
import xxhash
from tokenizer_families import assert_ids, expected_ids, family, native
from tokenizer_texts import cases, random_texts
from tokenizers import models, normalizers, pre_tokenizers, processors, trainers

from tokenmill import Tokenizer, _native

TEXTS = random_texts(seed=9, count=300)


def test_bytes_is_built_in():
    tokenizer = Tokenizer.load("bytes")
    assert tokenizer.encode("é<|endoftext|>") == [0xC3, 0xA9, 256]
    assert tokenizer.vocab_size == 257
    oracle = tokenizers.Tokenizer.from_buffer(tokenizer._native.files.json)
    assert_ids(tokenizer, TEXTS, expected_ids(oracle, TEXTS))


def test_file_folder_and_pickle_are_one_tokenizer(tmp_path):
    oracle = family("llama3")
    oracle.save(str(tmp_path / "tokenizer.json"))
    from_folder = Tokenizer.load(tmp_path)
    from_file = Tokenizer.load(str(tmp_path / "tokenizer.json"))
    for tokenizer in (from_folder, from_file, pickle.loads(pickle.dumps(from_file))):
        assert tokenizer.encode("a <s>") == oracle.encode("a <s>").ids
        assert repr(tokenizer) == repr(from_folder)


def test_batch_is_a_sequence_of_arrays():
    batch = Tokenizer.load("bytes").encode_batch(iter(["ab", "", "c"]))
    assert [ids.tolist() for ids in batch] == [[97, 98], [], [99]]
    assert (batch.ids.dtype, batch.offsets.tolist()) == (np.uint32, [0, 2, 2, 3])
    assert batch[-1].tolist() == [99]
    assert len(batch[1:]) == 2
    assert len(Tokenizer.load("bytes").encode_batch([])) == 0


def test_threads_share_a_tokenizer():
    oracle = family("qwen3")
    ours = native(oracle)
    expected = expected_ids(oracle, TEXTS) * 40
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: assert_ids(ours, TEXTS * 40, expected, workers=n), [1, 2, 7]))


def test_wrong_arguments():
    tokenizer = Tokenizer.load("bytes")
    with pytest.raises(TypeError, match="call encode"):
        tokenizer.encode_batch("text")
    with pytest.raises(TypeError, match="must be str, not NoneType"):
        tokenizer.encode_batch(["a", None])
    with pytest.raises(UnicodeEncodeError):
        tokenizer.encode("\ud800")
    with pytest.raises(_native.UsageError, match="-100"):
        tokenizer.decode(np.array([97, -100]))
    with pytest.raises(TypeError, match="one text"):
        tokenizer.decode([[97]])
    assert tokenizer.id_to_token(-1) is None


def test_a_setting_that_is_given_twice_is_not_native():
    stored = family("gpt2").to_str()[:-1] + ',"normalizer":{"type":"Lowercase"}}'
    with pytest.raises(_native.UnsupportedTokenizer, match="given twice"):
        native(stored)


def word_level():
    tokenizer = tokenizers.Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
    special = ["[UNK]", "<s>", "</s>"]
    trainer = trainers.WordLevelTrainer(special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator(TEXTS, trainer)
    return tokenizer


def lower_cased():
    tokenizer = family("gpt2")
    tokenizer.normalizer = normalizers.Lowercase()
    return tokenizer


def assert_falls_back(path, oracle, capsys):
    ours = Tokenizer.load(path)
    (notice,) = capsys.readouterr().err.splitlines()
    assert "using `tokenizers`" in notice
    texts = TEXTS + cases()
    for parse in (True, False):
        assert_ids(ours, texts, expected_ids(oracle, texts, parse), parse_special_tokens=parse)
    ids = ours.encode("the mill")
    assert ours.decode(ids) == oracle.decode(ids)
    assert ours.vocab_size == max(oracle.get_vocab().values()) + 1


@pytest.mark.parametrize("make", [word_level, lower_cased])
def test_other_kinds_fall_back(make, tmp_path, capsys):
    oracle = make()
    oracle.enable_truncation(4)
    oracle.save(str(tmp_path / "tokenizer.json"))
    oracle.no_truncation()
    assert_falls_back(tmp_path, oracle, capsys)


def test_fingerprint_follows_the_meaning_of_ids():
    def fingerprint(stored):
        return native(json.dumps(stored))._native.fingerprint

    stored = json.loads(family("gpt2").to_str())
    original = fingerprint(stored)
    vocab = stored["model"]["vocab"] = dict(reversed(stored["model"]["vocab"].items()))
    assert fingerprint(stored) == original
    vocab["a"], vocab["b"] = vocab["b"], vocab["a"]
    assert fingerprint(stored) != original


def test_fingerprint_is_as_documented():
    oracle = family("qwen3")
    hashes = (xxhash.xxh3_128_intdigest(t.encode(), seed=i) for t, i in oracle.get_vocab().items())
    assert native(oracle)._native.fingerprint == f"{sum(hashes) % 2**128:032x}"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"model": {"vocab": {"a"', "damaged"),
        ("", "damaged"),
        ("[1]", 'no "model"'),
        ('{"eos_token": "</s>"}', "pass the tokenizer.json"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ('{"model": {"type": "BPE", "vocab": 3}}', "cannot load it either"),
    ],
)
def test_bad_file(content, message, tmp_path):
    (tmp_path / "mine.json").write_text(content)
    with pytest.raises(_native.Error, match=f"mine.json: .*{message}"):
        Tokenizer.load(tmp_path / "mine.json")


def test_dropout_is_refused(tmp_path):
    oracle = family("gpt2")
    oracle.model.dropout = 0.1
    oracle.save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(_native.Error, match="other ids on every run"):
        Tokenizer.load(tmp_path)


def test_missing_path(tmp_path):
    with pytest.raises(_native.Error, match=r"has no tokenizer\.json"):
        Tokenizer.load(tmp_path)
    with pytest.raises(_native.Error, match="no such tokenizer"):
        Tokenizer.load(tmp_path / "absent.json")


class Hub(BaseHTTPRequestHandler):
    """Serves owner/model, which has no config."""

    def do_HEAD(self):
        found = self.path.startswith("/owner/model/") and self.path.endswith("/tokenizer.json")
        body = family("gpt2").to_str().encode() if found else b""
        self.send_response(200 if found else 404)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(body)))
        if not found:
            codes = {"model": "EntryNotFound", "gated": "GatedRepo"}
            self.send_header("X-Error-Code", codes.get(self.path.split("/")[2], "RepoNotFound"))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def load_from_hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever).start()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))}
    environment |= {
        "HF_HOME": str(tmp_path),
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    script = (
        "import sys, tokenmill\n"
        "try: print(tokenmill.Tokenizer.load(sys.argv[1]).encode('the mill'))\n"
        "except tokenmill._native.Error as error: print(error)\n"
        "print('huggingface_hub' in sys.modules)"
    )

    def load(name, **settings):
        command = [sys.executable, "-c", script, name]
        return subprocess.check_output(command, env=environment | settings, text=True).splitlines()

    yield load
    server.shutdown()
    server.server_close()


def test_hub_id_is_downloaded_once(load_from_hub):
    ids = str(family("gpt2").encode("the mill").ids)
    assert load_from_hub("owner/model") == [ids, "True"]
    assert load_from_hub("owner/model") == [ids, "False"]


def test_hub_failures_name_the_fix(load_from_hub):
    assert "accept its terms" in load_from_hub("owner/gated")[0]
    assert "no such file, folder or hub model" in load_from_hub("owner/absent")[0]
    assert "cannot be reached" in load_from_hub("owner/model", HF_HUB_OFFLINE="1")[0]
