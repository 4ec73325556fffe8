"""`tokenmill report`."""

import json
import random
import re
from collections import Counter
from html.parser import HTMLParser

import pytest
from prepared import cli, jsonl, prepare, random_texts, write

ENGLISH = "The miller opened the sluice, and the water turned the wheel for the rest of the day. "
GERMAN = "Der Müller öffnete die Schleuse, und das Wasser drehte das Rad den ganzen Tag lang. "
MARKUP = "</pre><script>alert(1)</script><img src=x onerror=alert(2)>&amp;\"'"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


def report(out, *flags):
    done = cli("report", out, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "options",
    [
        {"shard_size": "30K"},
        {"format": "llmc", "val_fraction": 0.2},
        {"format": "parquet", "shuffle": 2},
        {"tokenizer": "none"},
    ],
)
def test_sizes_by_domain_and_language(tmp_path, options):
    rng = random.Random(1)
    kinds = rng.choices([("en", ENGLISH), ("de", GERMAN)], [3, 1], k=300)
    rows = [
        {"text": text * rng.randint(2, 40), "language": language, "from": rng.choice("ab")}
        for language, text in kinds
    ]
    prepare(rows, tmp_path / "out", domain_field="from", **options)
    found = report(tmp_path / "out")

    has_tokens = "tokenizer" not in options
    for group, field in (("domains", "from"), ("languages", "language")):
        assert found[group].keys() == {row[field] for row in rows}
        for name, figures in found[group].items():
            sizes = [len(row["text"].encode()) for row in rows if row[field] == name]
            assert figures == {
                "sampled": len(sizes),
                "documents": len(sizes),
                "bytes": sum(sizes),
                "tokens": sum(sizes) + len(sizes) if has_tokens else 0,
            }
    lengths = sorted(len(row["text"].encode()) + has_tokens for row in rows)
    assert found["lengths_from"] == Counter(str(1 << n.bit_length() - 1) for n in lengths)
    assert [found["percentiles"][p] for p in ("0", "50", "100")] == [
        lengths[i] for i in (0, 149, -1)
    ]


def test_a_sample_is_not_misled_by_a_period_and_covers_a_small_domain(tmp_path):
    rows = [{"text": (GERMAN if i % 10 == 0 else ENGLISH) * 2, "from": "big"} for i in range(9950)]
    rows += [{"text": ENGLISH * 2, "from": "small"}] * 50
    prepare(rows, tmp_path / "out", domain_field="from", shard_size="200K")
    found = report(tmp_path / "out", "--sample", 1000)
    assert [found["domains"][name]["sampled"] for name in ("big", "small")] == [995, 50]
    assert found["domains"]["big"]["documents"] == 9950
    assert found["languages"]["de"]["documents"] == pytest.approx(995, abs=3 * 95)
    assert "sample of 1,045 documents" in (tmp_path / "out/report.html").read_text()


@pytest.mark.filterwarnings("ignore:1 bad record")
def test_the_funnel_and_the_largest_clusters(tmp_path):
    texts = [f"{text} and some more" for text in random_texts(200)]
    texts += [texts[150]] * 7 + [texts[3]] * 20 + [texts[9]] + ["short", "", "tiny"]
    path = write(tmp_path / "in.jsonl", jsonl(texts) + b"{broken\n")
    prepare(path, tmp_path / "out", dedup="exact", min_chars=10, shard_size="20K")
    found = report(tmp_path / "out")
    assert [tuple(step.values()) for step in found["funnel"]] == [
        ("rejected", 1, 231),
        ("empty", 1, 230),
        ("length", 2, 228),
        ("dedup", 28, 200),
    ]
    clusters = found["clusters"]
    assert [(c["kept"]["line"], c["duplicates"]) for c in clusters] == [(4, 20), (151, 7), (10, 1)]
    assert [origin["line"] for origin in clusters[0]["first_duplicates"]] == [208, 209, 210]
    for cluster in clusters:
        text = texts[cluster["kept"]["line"] - 1]
        assert cluster["text"] == text.encode()[:400].decode(errors="ignore")


@pytest.mark.filterwarnings("ignore:1 bad record")
def test_all_that_comes_from_the_data_stays_text(tmp_path):
    rows = [{"text": MARKUP * n, "id": MARKUP, "from": MARKUP} for n in (1, 1, 9)]
    lines = "".join(json.dumps(row) + "\n" for row in rows) + MARKUP + "\n"
    path = write(tmp_path / "<img src=x>.jsonl", lines.encode())
    out = tmp_path / "<script>"
    options = {"dedup": "exact", "max_chars": 200, "drop_regex": ["<object>"]}
    prepare(path, out, id_field="id", domain_field="from", **options)
    report(out)

    page = Page(out / "report.html")
    assert not page.tags & {"script", "img", "object", "link", "a", "iframe"}
    assert page.attributes <= {"lang", "charset", "http-equiv", "content", "name", "class", "style"}
    assert page.texts.count(MARKUP) == 5  # A reject, a duplicate, its cluster twice, the domain.
    assert not re.search(r"url\(|@import|https?:", (out / "report.html").read_text())


def test_a_folder_of_the_first_format_version(tmp_path, request):
    folder = request.path.parent / "data/format-version-1"
    (manifest,) = folder.rglob("manifest.json")
    found = report(manifest.parent, "-o", tmp_path / "page.html")
    assert found["domains"][""]["documents"] == json.loads(manifest.read_bytes())["documents"]
    assert "Lengths" in Page(tmp_path / "page.html").texts


@pytest.mark.parametrize(
    "name", ["report.json", "drop-examples.jsonl", "duplicates.jsonl", "manifest.json"]
)
@pytest.mark.parametrize("content", [b"{", b'{"file": 1}\n', b"\xff\n"])
def test_a_damaged_file_is_named(tmp_path, name, content):
    prepare([{"text": "twice"}] * 2, tmp_path / "out", dedup="exact")
    write(tmp_path / "out" / name, content)
    done = cli("report", tmp_path / "out")
    assert done.returncode == 1
    assert re.fullmatch(f"tokenmill: error: .*{name}: .*\n", done.stderr)
