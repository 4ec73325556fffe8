"""--recipe."""

import os
import re
import warnings

import pytest
from cleaned import ENGLISH, GERMAN, cleaned, numbered_input
from prepared import cli, manifest_of, prepare, snapshot, texts_in, write

import tokenmill
from tokenmill._recipe import Recipe

WEB_FLAGS = (
    "--language en --filter gopher,c4,fineweb --set c4.terminal_punctuation=false "
    "--dedup minhash --pii"
)
ARTICLE = """The mill stands by the river, and the miller grinds the corn that farmers bring.
When the water is high, its great wheel turns all through the night.
Visitors who want to see inside should write to jo@mill.org before they come.
A small shop sells flour, bread and honey from the hives behind the barn.
In winter the path can be icy, so wear good boots and walk with care.
Children have always liked to feed the ducks on the pond below the weir."""


def recipe(tmp_path, text, name="recipe.yaml"):
    return write(tmp_path / name, text if isinstance(text, bytes) else text.encode())


def options_of(path, **given):
    chosen = Recipe(path, {"tokenizer": "bytes"} | given)
    return {name: value for name, value in chosen.options.items() if value != []}


@pytest.fixture
def articles(tmp_path):
    return numbered_input(tmp_path, [ARTICLE, GERMAN, "Too short to keep. " + ENGLISH])


def test_web_is_its_flags(tmp_path, articles):
    file = recipe(tmp_path, "recipe: web\ntokenizer: bytes\n")
    for out, flags in {"flags": WEB_FLAGS, "web": "--recipe web"}.items():
        result = cli("prepare", articles, "-o", tmp_path / out, "--tokenizer=bytes", *flags.split())
        assert (result.returncode, result.stderr) == (0, "")
    tokenmill.prepare(articles, tmp_path / "file", recipe=file)
    assert snapshot(tmp_path / "flags") == snapshot(tmp_path / "web") == snapshot(tmp_path / "file")
    assert texts_in(tmp_path / "web") == [ARTICLE.replace("jo@mill.org", "email@example.com")]


def test_flags_switch_steps_off_without_a_warning(tmp_path, articles):
    flags = "--tokenizer bytes --recipe web --filter gopher --no-pii --no-dedup --no-language"
    result = cli("prepare", articles, "-o", tmp_path / "a", *flags.split())
    assert (result.returncode, result.stderr) == (0, "")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        prepare(articles, tmp_path / "b", filter="gopher")
        off = {"pii": False, "dedup": False, "language": False}
        prepare(articles, tmp_path / "c", recipe="web", filter=["gopher"], **off)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b") == snapshot(tmp_path / "c")


def test_a_setting_that_never_had_a_step_warns(tmp_path):
    file = recipe(tmp_path, "set: {pii.ips: false}")
    for options in ({"recipe": file}, {"recipe": file, "set": "pii.ips=true", "max_rows": 5}):
        with pytest.warns(UserWarning, match=r"pii\.ips has no effect"):
            cleaned(tmp_path, [ENGLISH], **options)


def test_wrong_usage(tmp_path, articles):
    for flags, message in {
        "": "--tokenizer is required",
        "--tokenizer bytes --pii --no-pii": "--pii or --no-pii, not both",
        "--tokenizer bytes --recipe web --recipe mine.yaml": "pass --recipe once",
        "--tokenizer bytes --normalize NFKC": 'did you mean "nfkc"',
        "--tokenizer bytes --set language.sample_bytes=4K": 'a whole number from 0, not "4K"',
        "--tokenizer bytes --set minhash.words=65": 'a whole number from 1 to 64, not "65"',
        "--tokenizer bytes --recipe wbe": "wbe: cannot read the recipe: No such file.* or web",
    }.items():
        result = cli("prepare", articles, "-o", tmp_path / "out", *flags.split())
        assert result.returncode == 2
        assert all(part in result.stderr for part in message.split(".*"))
    with pytest.raises(tokenmill.UsageError, match='did you mean "strict"'):
        prepare(articles, tmp_path / "out", stritc=False)


def test_a_repeated_flag_adds_to_its_list(tmp_path, articles):
    for out, flags in {
        "repeated": "--language en --language de --normalize lower --normalize space",
        "listed": "--language en,de --normalize lower,space",
    }.items():
        result = cli("prepare", articles, "-o", tmp_path / out, "--tokenizer=bytes", *flags.split())
        assert result.returncode == 0
    assert snapshot(tmp_path / "repeated") == snapshot(tmp_path / "listed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop_regex": re.compile("mill")}, "--drop-regex takes .* not a Pattern"),
        ({"drop_regex": {"mill"}}, "not a set"),
        ({"drop_regex": [b"mill"]}, "not a bytes"),
        ({"drop_regex": True}, "--drop-regex takes PATTERN, not True"),
        ({"set": {"pii.ips": [False]}}, "--set takes .* not a list"),
        ({"recipe": {"pii": True}}, "YAML file, not a dict"),
    ],
)
def test_a_keyword_of_another_type_is_not_taken_for_its_spelling(tmp_path, options, message):
    with pytest.raises(tokenmill.UsageError, match=message):
        cleaned(tmp_path, [ENGLISH], **options)


def test_keywords_win_and_settings_merge(tmp_path):
    base = "language: de\nwhere: [a>1]\nshuffle: 1\nset: {a: {x: 1, y: 2}, b.x: 3, b.y: 4}"
    recipe(tmp_path, base, "base.yaml")
    file = recipe(tmp_path, "recipe: base.yaml\nlanguage: fr\nmax-rows: 9\nset: [a.y=5]")
    given = {"max_rows": None, "where": ["b>1"], "shuffle": 0, "set": {"b": {"x": 6, "y": None}}}
    assert options_of(file, **given) == {
        "language": "fr",
        "where": ["b>1"],
        "shuffle": 0,
        "max_rows": "9",
        "set": ["a.x=1", "a.y=5", "b.x=6"],
    }


def test_the_recipe_names_the_field_of_python_inputs(tmp_path):
    prepare([{"body": "a"}], tmp_path / "out", recipe=recipe(tmp_path, "text_field: body"))
    assert texts_in(tmp_path / "out") == ["a"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("language: no", {"language": "no"}),
        ("language: [no, sv]", {"language": ["no", "sv"]}),
        (
            "text_field: on\nid_field: 010\neos: 'null'",
            {"text_field": "on", "id_field": "010", "eos": "null"},
        ),
        ("val_fraction: 1e-3\nmax_rows: 10_000", {"val_fraction": "1e-3", "max_rows": "10000"}),
        ("pii: Yes\nstrict: TRUE\noverwrite: off", {"pii": True, "strict": True}),
        ("recipe: web\npii: no\ndedup: off\nfilter: ~\nlanguage: false\nset: null", {}),
        ("set:\n  a.b: No\n  c: {d-e: 1_000, f: 0}", {"set": ["a.b=false", "c.d_e=1000", "c.f=0"]}),
        ("set:\n  - a.b: 1\n  - c.d=2, e.f=3", {"set": ["a.b=1", "c.d=2", "e.f=3"]}),
        ("set:\n  # a.b: 1\n--min-chars: 5", {"min_chars": "5"}),
        (
            "drop_regex: >\n  a{1,2}\nkeep_regex: ['\\bx', y]",
            {"drop_regex": "a{1,2}", "keep_regex": ["\\bx", "y"]},
        ),
        (
            "block_words: &lists [/a]\nblock_urls: *lists",
            {"block_words": ["/a"], "block_urls": ["/a"]},
        ),
    ],
)
def test_values_are_read_as_meant(tmp_path, text, expected):
    assert options_of(recipe(tmp_path, text)) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    text = "---\ntext_field: 本文  # A comment.\n\nset:\n  a.b: 1\n".replace("\n", newline)
    content = ("\ufeff" * (encoding == "utf-16-be") + text).encode(encoding)
    assert options_of(recipe(tmp_path, content)) == {"text_field": "本文", "set": ["a.b=1"]}


def test_paths_are_relative_to_the_file(tmp_path):
    text = (
        "tokenizer: mine\nblock_words: [a.txt, /b.txt, ~/c]\nclassifier: m.bin:en>0.5\ntmp_dir: t"
    )
    file = recipe(tmp_path, text)
    assert Recipe(file, {}).tokenizer == "mine"  # A hub id.
    (tmp_path / "mine").mkdir()
    assert Recipe(file, {}).tokenizer == f"{tmp_path}/mine"
    assert options_of(file) == {
        "block_words": [f"{tmp_path}/a.txt", "/b.txt", os.path.expanduser("~/c")],
        "classifier": f"{tmp_path}/m.bin:en>0.5",
        "tmp_dir": f"{tmp_path}/t",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pii: true\nlangauge: en", ':2: unknown key "langauge"; did you mean "language"'),
        ("Tokeniser: gpt2", ':1: unknown key "Tokeniser"; did you mean "tokenizer"'),
        ("pii.ips: false", ":1: .* goes under `set:`"),
        ("inputs: a.jsonl", ":1: .* not part of a recipe"),
        (
            "set:\n  pii:\n    email: no",
            r':3: --set has no key "pii.email"; did you mean "pii.emails"',
        ),
        ("set: {language.min_share: 50}", ":1: language.min_share takes a number from 0 to 1"),
        ("set:\n  language.min_share: 0,5", ':2: "0,5" has a comma'),
        ("set: pii.ips", ':1: "set" takes KEY: VALUE'),
        ("set: &a {b: *a}", ":1: .* takes one value"),
        ("drop_regex: [0-9]", ":1: YAML takes .* for a list"),
        ('recipe: "old\\01.yaml"', ":1: in double quotes.* NUL"),
        ("\nmax_rows: many", ":2: --max-rows takes a whole number"),
        ("pii: maybe", ":1: --pii takes true or false"),
        ("language: english", ':1: --language has no code "english"'),
        ("max_rows: 1\nmax-rows: 2", ':2: "max_rows" is given twice'),
        ("set:\n  a.b: 1\n  a: {b: 2}", ':3: "a.b" is given twice'),
        ("eos: [SEP]", ':1: "eos" takes one value .* quotes'),
        ("drop_regex: #ad", ':1: "drop_regex" has no value'),
        ('drop_regex: "\\bad"', ":1: in double quotes.* backspace"),
        ("drop_regex:\n  - a\n   - b", ":2: .* runs on into the next line"),
        ("drop_regex: “ad”", ":1: .* curly quotes"),
        ("where: !a b", ":1: .* tag"),
        ("eos: !!python/object/apply:os.getcwd []", ":1: .* takes one value"),
        ("drop_regex: [0-9]+", ":1: not valid YAML"),
        ("set:\n\ta.b: 1", ":2: not valid YAML"),
        ("pii: true\n---\npii: false", ":2: not valid YAML"),
        ("recipe: recipe.yaml", ": the recipe builds on itself"),
        ("", ": a recipe has a line for each option"),
        ("language:en", ": a recipe has a line for each option"),
        ("text_field: é".encode("latin-1"), ": not YAML in UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_line(tmp_path, text, message):
    with pytest.raises(tokenmill.UsageError, match=rf"recipe\.yaml{message}"):
        cleaned(tmp_path, [ENGLISH], recipe=recipe(tmp_path, text))


def test_a_keywords_mistake_is_not_blamed_on_the_file(tmp_path):
    with pytest.raises(tokenmill.UsageError, match=r"^--max-rows"):
        cleaned(tmp_path, [ENGLISH], recipe=recipe(tmp_path, "max_rows: 1"), max_rows="x")


def test_yaml_is_imported_only_for_a_file(tmp_path, articles):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    flags = ["-o", tmp_path / "out", "--tokenizer", "bytes", "--recipe", "web"]
    result = cli("prepare", articles, *flags, env=environment)
    assert "tokenmill._recipe" in result.stderr and "yaml" not in result.stderr
    assert manifest_of(tmp_path / "out")["recipe"]["language"] == "en"
