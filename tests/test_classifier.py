"""--classifier, against the `fasttext` program, which also trains the models."""

import gzip
import random
import shutil
import struct
import subprocess

import pytest
from cleaned import ENGLISH, GERMAN, cleaned, numbered_input, outcome
from prepared import cli, manifest_of, prepare, write

import tokenmill

WORDS = {"en": ENGLISH.split(), "de": GERMAN.split(), "a:b": [f"水{n}" for n in range(300)]}
SUBWORDS = "-minn 2 -maxn 4 -wordNgrams 2 -bucket 2000"
KINDS = {
    "plain.bin": "",
    "tree.bin": f"-loss hs {SUBWORDS}",  # As lid.176 is.
    "each.bin": "-loss ova",
    "small.ftz": f"-loss hs {SUBWORDS}",
}


def fasttext(command, text=None):
    return subprocess.run(
        ["fasttext", *command], input=text, capture_output=True, check=True
    ).stdout.decode()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A function from a name in KINDS to that model's path."""
    folder = tmp_path_factory.mktemp("models")
    rng = random.Random(6)
    lines = [
        f"__label__{label} {' '.join(rng.choices(words, k=8))}\n"
        for _ in range(200)
        for label, words in WORDS.items()
    ]
    data = write(folder / "train.txt", "".join(lines).encode())

    def train(name):
        path = folder / name
        common = ["-input", data, "-output", path.with_suffix(""), "-thread", "1", "-dim", "10"]
        if not path.exists():
            fasttext(["supervised", *common, "-lr", "0.5", *KINDS[name].split()])
        if not path.exists():
            fasttext(["quantize", *common, "-qnorm", "-cutoff", "500", "-dsub", "3"])
        return path

    return train


def mixtures():
    rng = random.Random(7)
    words = [*WORDS["en"], *WORDS["de"], *WORDS["a:b"][:20], "unseen", "__label__en", "</s>"]
    gaps = [" ", " ", "\n", "\r\n", "\t", "\0", "\u3000"]
    return [
        "".join(rng.choice(words) + rng.choice(gaps) for _ in range(rng.randrange(1, 12))) + "end"
        for _ in range(300)
    ]


def scores_of(path, texts):
    # The program takes what follows a </s> for another line; Python's predict() ignores it.
    lines = [text.replace("\n", " ").split("</s>")[0] + "\n" for text in texts]
    scores = []
    for line in fasttext(["predict-prob", path, "-", "-1"], "".join(lines).encode()).splitlines():
        fields = line.replace("__label__", "").split()
        scores.append(dict(zip(fields[::2], map(float, fields[1::2]), strict=True)))
    return scores


def kept(tmp_path, texts, *conditions):
    return [text is not None for text in cleaned(tmp_path, texts, classifier=conditions)]


@pytest.mark.parametrize("kind", KINDS)
def test_scores_are_fasttexts(tmp_path, model, kind):
    texts = [text for text in mixtures() if "</s>\u3000" not in text and "\u3000</s>" not in text]
    path = model(kind)
    scores = [score.get("en", 0) for score in scores_of(path, texts)]
    middling = sorted({score for score in scores if 0.01 < score < 0.99})
    assert len(middling) > 20
    for score in middling[:: len(middling) // 5]:
        # The program prints six digits.
        low, high = score - 1e-6, score + 1e-6
        between = kept(tmp_path, texts, f"{path}:en>{low}", f"{path}:en<{high}")
        assert all(inside for inside, s in zip(between, scores, strict=True) if s == score)
        assert all(
            abs(s - score) < 2e-6 for inside, s in zip(between, scores, strict=True) if inside
        )


def test_several_labels_go_by_the_highest(tmp_path, model):
    path = model("plain.bin")
    texts = [ENGLISH, GERMAN, " ".join(WORDS["a:b"])]
    assert kept(tmp_path, texts, f"{path}:en,de>0.65") == [True, True, False]
    assert kept(tmp_path, texts, f"{path}: __label__en, a:b <= 5e-1") == [False, True, False]
    conditions = [f"{path}:de<0.5", f"{model('each.bin')}:en>=0.5"]
    _, report = outcome(tmp_path, texts, classifier=conditions, workers=2)
    assert report["dropped"] == {"classifier:de": 1, "classifier:en": 1}


def test_the_manifest_knows_the_model_by_name_and_content(tmp_path, model):
    path, data = tmp_path / "at:noon.bin", numbered_input(tmp_path, [ENGLISH, GERMAN])
    shutil.copy(model("plain.bin"), path)
    flags = ["--tokenizer", "bytes", "--classifier", f"{path}:en>0.5"]
    assert cli("prepare", data, "-o", tmp_path / "out", *flags).returncode == 0
    [recorded] = manifest_of(tmp_path / "out")["recipe"]["classifier"]
    assert recorded.startswith("at:noon.bin xxh3:") and recorded.endswith(":en>0.5")
    shutil.copy(model("each.bin"), path)
    with pytest.raises(tokenmill.Error, match="--classifier was"):
        prepare(data, tmp_path / "out", classifier=f"{path}:en>0.5")


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (":fr>0.5", 'has no label "fr"; it has a:b, de, en$'),
        (":en", "takes MODEL:LABEL>SCORE.*quoted"),
        (":en=0.5", "takes MODEL:LABEL>SCORE"),
        (">0.5", "takes MODEL:LABEL>SCORE"),
        (":>0.5", "takes MODEL:LABEL>SCORE"),
        *((f":en>{score}", "a score from 0 to 1") for score in ["", "65", "0,5", "nan", "-1"]),
    ],
)
def test_a_wrong_condition(tmp_path, model, test, message):
    with pytest.raises(tokenmill.UsageError, match=message):
        kept(tmp_path, [ENGLISH], f"{model('plain.bin')}{test}")


def test_a_file_that_is_no_classifier(tmp_path, model):
    whole = model("plain.bin").read_bytes()
    for content, message in [
        (b"", "not a fastText model"),
        (gzip.compress(whole), "not a fastText model.*unpack"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (whole[:4] + struct.pack("<i", 13) + whole[8:], "newer"),
        (whole[:36] + struct.pack("<i", 2) + whole[40:], "word vectors"),
        (whole[:-4] + struct.pack("<f", float("nan")), "not numbers"),
    ]:
        with pytest.raises(tokenmill.Error, match=rf"bad\.bin: .*{message}"):
            kept(tmp_path, [ENGLISH], f"{write(tmp_path / 'bad.bin', content)}:en>0.5")
    with pytest.raises(tokenmill.Error, match=r"gone\.bin: .*No such file"):
        kept(tmp_path, [ENGLISH], f"{tmp_path / 'gone.bin'}:en>0.5")
    with pytest.raises(tokenmill.Error, match=r"(?i)folder|directory"):
        kept(tmp_path, [ENGLISH], f"{tmp_path}:en>0.5")


@pytest.mark.parametrize("kind", ["plain.bin", "small.ftz"])
def test_a_model_that_is_cut_short(tmp_path, model, kind):
    whole = model(kind).read_bytes()
    for size in [*range(4, 120, 5), *range(120, len(whole), len(whole) // 60), len(whole) - 1]:
        with pytest.raises(tokenmill.Error, match=r"cut\.bin: .*cut short"):
            kept(tmp_path, [ENGLISH], f"{write(tmp_path / 'cut.bin', whole[:size])}:en>0.5")


@pytest.mark.parametrize("kind", ["tree.bin", "small.ftz"])
def test_wrong_numbers_in_the_header_never_crash(tmp_path, model, kind):
    whole = model(kind).read_bytes()
    refused = set()
    for at in range(8, 92, 4):
        for number in (0, -1, 2**31 - 1):
            content = whole[:at] + struct.pack("<i", number) + whole[at + 4 :]
            try:
                kept(tmp_path, [ENGLISH], f"{write(tmp_path / 'odd.bin', content)}:en>=0")
            except tokenmill.Error as error:
                assert "odd.bin: " in str(error)
                refused.add(at)
    # The dimension, loss, kind, buckets, and the dictionary's sizes.
    assert refused >= {8, 32, 36, 40, 64, 68, 72, 84, 88}
