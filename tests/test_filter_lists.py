"""Lengths, regexes and the block lists."""

import gzip
import json
import os
import random
import re
from urllib.parse import urlsplit

import pytest
from filter_verdicts import Dropped, our_verdicts, verdicts_of
from prepared import jsonl, manifest_of, prepare, random_texts, rejects_in, snapshot, write

import tokenmill


def test_lengths_are_in_characters_and_inclusive(tmp_path):
    texts = random_texts(300)
    least, most = sorted(map(len, texts))[100::150]
    wanted = [
        Dropped("length:short")
        if len(t) < least
        else Dropped("length:long")
        if len(t) > most
        else t
        for t in texts
    ]
    assert our_verdicts(texts, tmp_path, min_chars=least, max_chars=most) == wanted


def test_regexes_agree_with_pythons(tmp_path):
    texts = [text[:40] for text in random_texts(500)]
    drop, keep = [r"(?i)wheel WHEEL", r"^\d0 "], [r"\b\w{2}\b", "mill|🌾"]

    def verdict(text):
        broken = [f"drop_regex:{n}" for n, p in enumerate(drop, 1) if re.search(p, text)]
        broken += [f"keep_regex:{n}" for n, p in enumerate(keep, 1) if not re.search(p, text)]
        return Dropped(broken[0]) if broken else text

    got = our_verdicts(texts, tmp_path, drop_regex=drop, keep_regex=keep)
    assert got == list(map(verdict, texts))
    assert len({each for each in got if isinstance(each, Dropped)}) == 4


def test_a_regex_that_gives_up_rejects_that_record_alone(tmp_path):
    path = write(tmp_path / "in.jsonl", jsonl(["fine", "a" * 60 + "!", "aaa", "good"]))
    for workers in (1, 3):
        out = tmp_path / str(workers)
        with pytest.warns(UserWarning, match="1 bad record"):
            prepare([path], out, drop_regex=r"^(a|aa)+$", workers=workers)
        [reject] = rejects_in(out)
        assert reject["line"] == 2
        assert "--drop-regex '^(a|aa)+$' gave up" in reject["reason"]
        assert manifest_of(out)["dropped"] == {"drop_regex:1": 1}
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "3")


@pytest.mark.parametrize(("pattern", "message"), [("a(b", "parenthesis, at byte 3"), ("", "empty")])
def test_a_bad_regex_is_refused(pattern, message, tmp_path):
    with pytest.raises(tokenmill.UsageError, match=f"--keep-regex .*{message}"):
        our_verdicts(["a"], tmp_path, keep_regex=[pattern])


def test_block_words_are_whole_words_in_any_case(tmp_path):
    entries = "\ufeff# a comment\r\nspam\r\n\r\n  Free Money \nStraße\ncafé\nc++\n"
    entries += "#ad\n赌博\nガム\n🤬\nit's"
    path = write(tmp_path / "words.txt", entries.encode())
    blocked = ["SPAM!", "(spam)", "spam-like", "free\n  MONEY", "free free money", "STRASSE"]
    blocked += [
        "CAFE\u0301",
        "in C++17",
        "an #ad",
        "网上赌博网站",
        "spam邮件",
        "カ\u3099ム",
        "so🤬",
        "It’s",
    ]
    kept = [
        "spammer",
        "antispam",
        "spam1",
        "free. Money",
        "money free",
        "cafe",
        "c+",
        "ad",
        "赌场博士",
    ]
    kept += ["a comment", "カム", "spamé"]
    got = our_verdicts(blocked + kept, tmp_path, block_words=[path])
    assert got == [Dropped("block_words")] * len(blocked) + kept


def test_invisible_characters_neither_hide_a_word_nor_end_one(tmp_path):
    entries = "spam\nfree money\n❤\ufe0f\nistanbul\nشر"
    blocked = ["sp\xadam", "☀\ufe0fspam", "#\ufe0f\u20e3spam", "free\u200f money", "a ❤ b"]
    blocked += ["free\u200bmoney", "İSTANBUL", "\u202bشر\u202c"]
    kept = ["spam\xadmer", "anti\u2060spam", "sp\u200bam", "شر\u200cها"]
    path = write(tmp_path / "words.txt", entries.encode())
    got = our_verdicts(blocked + kept, tmp_path, block_words=[path])
    assert got == [Dropped("block_words")] * len(blocked) + kept


LONG_LIST = "".join(f"word{n}\n" for n in range(250_000)) + "café\r\nspam"
SAVED_LISTS = {
    "gzip": lambda: gzip.compress(LONG_LIST.encode(), 1),
    "utf-16": lambda: LONG_LIST.encode("utf-16"),
    "joined": lambda: "café\n".encode("utf-8-sig") + "spam\n".encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", SAVED_LISTS)
def test_a_list_is_read_however_it_was_saved(form, tmp_path):
    path = write(tmp_path / "list", SAVED_LISTS[form]())
    got = our_verdicts(["café", "spam", "ham"], tmp_path, block_words=[path])
    assert got == [Dropped("block_words"), Dropped("block_words"), "ham"]
    got = url_verdicts(["a.café", "a.spam", "a.ham"], [], tmp_path, block_urls=[path])
    assert got == [Dropped("block_urls:domain"), Dropped("block_urls:domain"), "t"]


@pytest.mark.parametrize(
    "line", ["spam,ham", "spam;3", "spam\t3", '["spam"]', "spam*", "spam|ham", "spam # why"]
)
def test_a_word_list_in_another_form_gets_a_warning(line, tmp_path):
    path = write(tmp_path / "words.txt", line.encode())
    with pytest.warns(UserWarning, match="1 of 1 entries, such as '.*spam.*an entry a line"):
        assert our_verdicts(["spam"], tmp_path, block_words=[path]) == ["spam"]


def test_a_long_list_of_phrases_agrees_with_a_plain_search(tmp_path):
    rng = random.Random(0)
    words = [f"w{i}" for i in range(60)]
    entries = {" ".join(rng.choices(words, k=rng.randint(3, 6))) for _ in range(40_000)}
    path = write(tmp_path / "words.txt", "\n".join(sorted(entries)).upper().encode())
    documents = [rng.choices(words, k=20) for _ in range(500)]

    def verdict(terms):
        runs = {" ".join(terms[at : at + n]) for at in range(len(terms)) for n in range(3, 7)}
        return Dropped("block_words") if runs & entries else " ".join(terms)

    got = our_verdicts(list(map(" ".join, documents)), tmp_path, block_words=[path])
    assert got == list(map(verdict, documents))
    assert 100 < got.count(Dropped("block_words")) < 400


def url_verdicts(urls, entries, folder, **options):
    rows = "".join(json.dumps({"text": "t", "url": url}) + "\n" for url in urls)
    listed = write(folder / "urls.txt", "\n".join(entries).encode())
    path = write(folder / "in.jsonl", rows.encode())
    return verdicts_of(path, folder / "out", **{"block_urls": [listed]} | options)


def test_block_urls_takes_domains_and_prefixes_as_lists_spell_them(tmp_path):
    entries = [
        "#note",
        "Bad.com",
        "*.star.org",
        "0.0.0.0 hosts.net # why",
        "https://root.io/",
        "xxx",
    ]
    entries += ["10.1.2.3", "blog.com/users/eve/", "http://www.shop.com/Sale?id=1"]
    entries += ["::1\tone.net two.net", "https://www.home.org/", "wild.org/ads/*", "[::2]"]
    domain, prefix = Dropped("block_urls:domain"), Dropped("block_urls:prefix")
    cases = {
        "http://bad.com": domain,
        "HTTPS://me:pw@WWW.a.BAD.com.:8080/x?y#z": domain,
        "bad.com/?to=http://good.com": domain,
        "//star.org": domain,
        "http://a.hosts.net?q": domain,
        "http://root.io/deep": domain,
        "http://any.xxx/": domain,
        "http://10.1.2.3:80/": domain,
        "https://www.blog.com/users/eve/post": prefix,
        "https://shop.com/sale?id=12": prefix,
        "http://one.net": domain,
        "http://two.net": domain,
        "http://[::2]:80/": domain,
        "http://www.home.org/a": domain,
        "http://home.org/a": prefix,
        "http://wild.org/ads/1": prefix,
        "http://wild.org/": "t",
        "http://other.home.org/": "t",
        "http://why/": "t",
        "http://notbad.com": "t",
        "http://bad.com.au/": "t",
        "http://bad.com@good.com/bad.com": "t",
        "good.com/?to=http://bad.com": "t",
        "http://blog.com/users/evelyn/": "t",
        "http://blog.com/": "t",
        "http://[::1]:80/": "t",
        ":///": "t",
        "": Dropped("missing_field:url"),
        None: Dropped("missing_field:url"),
    }
    with pytest.warns(UserWarning, match='2 records dropped for having no field "url"'):
        assert url_verdicts(cases, entries, tmp_path) == list(cases.values())
    assert url_verdicts([None], entries, tmp_path, set="block_urls.keep_missing=true") == ["t"]


def test_a_long_list_of_urls_agrees_with_a_plain_search(tmp_path):
    rng = random.Random(0)

    def host(labels):
        return ".".join(f"h{rng.randrange(70)}" for _ in range(labels))

    def page(most):
        return "".join(rng.choices("ab/", k=rng.randint(1, most)))

    domains = {host(3) for _ in range(100_000)}
    prefixes = {f"{host(2)}/{page(4)}" for _ in range(20_000)}
    urls = [f"https://{host(rng.randint(2, 4))}/{page(6)}" for _ in range(2000)]

    def verdict(url):
        labels, rest = urlsplit(url).hostname.split("."), url.removeprefix("https://")
        if any(".".join(labels[at:]) in domains for at in range(len(labels))):
            return Dropped("block_urls:domain")
        is_listed = any(rest[:end] in prefixes for end in range(len(rest) + 1))
        return Dropped("block_urls:prefix") if is_listed else "t"

    got = url_verdicts(urls, sorted(domains | prefixes), tmp_path)
    assert got == list(map(verdict, urls))
    assert len(set(got)) == 3


def test_block_urls_knows_a_wet_records_address(tmp_path):
    record = "WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: {}\r\n"
    record += "Content-Length: 4\r\n\r\n{}\r\n\r\n"
    records = record.format("http://a.bad.com/", "drop") + record.format("http://ok.com/", "keep")
    path, out = write(tmp_path / "in.wet", records.encode()), tmp_path / "out"
    prepare([path], out, block_urls=[write(tmp_path / "urls.txt", b"bad.com")])
    assert manifest_of(out)["dropped"] == {"block_urls:domain": 1}
    assert [bytes(ids[:-1].tolist()) for ids in tokenmill.Dataset(out)] == [b"keep"]


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("block_words", gzip.compress(b"spam" + bytes(508)), "unpack or convert"),
        ("block_words", gzip.compress(b"spam")[:-9], "(truncated|cut short|ends)"),
        ("block_words", b"ok\ncaf\xe9", "line 2 is not UTF-8"),
        ("block_words", b"# nothing\n", "lists nothing"),
        ("block_urls", b"ok.com\r\n||ads.com^", "line 2 is neither a domain nor a URL"),
        ("block_urls", b"ads.com,ads", "line 1 is neither"),
        ("block_urls", b"ads.com/a\tads", "line 1 is neither"),
        ("block_urls", b'["ads.com"]', "line 1 is neither"),
        ("block_urls", b"caf\xe9.com", "line 1 is not UTF-8"),
        ("block_urls", None, "No such file"),
    ],
    ids=range(10),
)
def test_a_list_that_cant_be_used_is_named(option, content, message, tmp_path):
    path = tmp_path / "list.txt"
    if content is not None:
        write(path, content)
    with pytest.raises(tokenmill.Error, match=rf"list\.txt: .*{message}"):
        our_verdicts(["a"], tmp_path, **{option: [path]})


def test_a_stray_line_in_a_long_list_is_only_warned_of(tmp_path):
    entries = ["a b", *(f"site{n}.com" for n in range(200))]
    with pytest.warns(UserWarning, match="1 of its lines can't be used; line 1 is neither"):
        got = url_verdicts(["site199.com", "a.com"], entries, tmp_path)
    assert got == [Dropped("block_urls:domain"), "t"]


def test_a_run_is_tied_to_its_lists_content_not_their_place(tmp_path):
    path, out = write(tmp_path / "in.jsonl", jsonl(["a", "b", "c"])), tmp_path / "out"
    prepare([path], out, block_words=[write(tmp_path / "words.txt", b"a")])
    prepare([path], out, block_words=[write(tmp_path / "moved/words.txt", b"a")])
    with pytest.raises(tokenmill.Error, match="--overwrite"):
        prepare([path], out, block_words=[write(tmp_path / "words.txt", b"b")])


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_a_list_that_is_no_file_is_refused(tmp_path, out, make):
    make(tmp_path / "list")
    with pytest.raises(tokenmill.Error, match="list: it is a folder, a pipe"):
        prepare([{"text": "mill"}], out, block_words=tmp_path / "list")
