"""The benchmarks' result format, and `tokenmill bench compare`."""

import json
import os
import random
import subprocess
from itertools import combinations

import pytest
from markdown_it import MarkdownIt
from prepared import COMMAND, cli, write

import tokenmill
from tokenmill._bench import _noise
from tokenmill._bench.compare import Comparison
from tokenmill._bench.result import Metric, Result

# Every release must read this.
VERSION_1 = """{"format_version": 1, "command": "formats", "settings": {"repeats": 2},
"hardware": {"cpus": 2}, "versions": {"tokenmill": "0.1.0"},
"metrics": {"a.scan": {"unit": "tokens/s", "higher_is_better": true, "values": [2.5, 3]}}}"""
NINE = [96, 97, 98, 99, 100, 101, 102, 103, 104]


def speed(*values):
    return Metric("tokens/s", True, [*values])


def seconds(*values):
    return Metric("s", False, [*values])


def times(factor, values):
    return [factor * value for value in values]


def saved(path, metrics, **members):
    empty = {"command": "formats", "settings": {}, "hardware": {}, "versions": {}}
    return str(write(path, Result(**empty | members, metrics=metrics).to_json().encode()))


def test_version_1_is_read_and_written(tmp_path):
    result = Result.load(write(tmp_path / "old.json", VERSION_1.encode()))
    assert result.metrics == {"a.scan": speed(2.5, 3)}
    assert json.loads(result.save(tmp_path).read_text()) == json.loads(VERSION_1)
    with_more = VERSION_1.replace('"unit"', '"later": 1, "unit"').replace("{", '{"x": 0, ', 1)
    for encoding in ("utf-8-sig", "utf-16"):  # The second is what PowerShell's > writes.
        assert Result.load(write(tmp_path / "new.json", with_more.encode(encoding))) == result


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (VERSION_1, " \n", "it is empty"),
        (VERSION_1, "[]", "it is not a JSON object"),
        (VERSION_1, "[" * 100_000, "nested too deeply"),
        ("}}}", "}}", r"not JSON \(line 3"),
        ("formats", "\xe9", "not UTF-8"),
        ('version": 1', 'version": 2', "format version 2, and this tokenmill reads 1"),
        ('version": 1', 'version": true', '"format_version" that is not a whole number'),
        ('"command"', '"name"', 'it has no "command"'),
        ('{"cpus": 2}', "null", '"hardware" that is not an object'),
        ('"a.scan":', '"b": 1, "a.scan":', 'the metric "b" is not a JSON object'),
        ('"a.scan":', '"a.scan": {}, "a.scan":', '"a.scan" twice'),
        ("true", '"false"', '"higher_is_better" that is not true or false'),
        ("2.5, 3", "", 'the metric "a.scan" has no values'),
        *(("2.5", bad, "no measurement") for bad in ("NaN", "1e999", '"2"', "true", "null")),
        ("2.5", "9" * 400, "no measurement"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, old, new, cause):
    path = write(tmp_path / "bad.json", VERSION_1.replace(old, new).encode("latin-1"))
    with pytest.raises(tokenmill.Error, match=rf"bad\.json: .*{cause}.*; pass a JSON file"):
        Result.load(path)


def test_what_is_no_result_file_is_refused(tmp_path):
    causes = {
        tmp_path: "Is a directory",
        tmp_path / "no": "No such file",
        "/dev/zero": "over 16 MB",
    }
    for path, cause in causes.items():
        with pytest.raises(tokenmill.Error, match=cause):
            Result.load(path)


@pytest.mark.parametrize(
    ("base", "new", "threshold", "verdict"),
    [
        (speed(*NINE), speed(*times(1.08, NINE)), None, "better"),
        (speed(*NINE), speed(*times(0.92, NINE)), None, "worse"),
        (seconds(*NINE), seconds(*times(1.08, NINE)), None, "worse"),
        (seconds(*NINE), seconds(*times(0.92, NINE)), None, "better"),
        (speed(*NINE), speed(*times(0.92, NINE)), 0.1, "within noise"),
        # One wild repeat neither hides a change nor makes one.
        (speed(*NINE), speed(*times(0.5, NINE[1:]), 500), None, "worse"),
        (speed(*NINE), speed(*NINE[1:], 1), None, "within noise"),
        # Large but uncertain, then certain but small.
        (speed(50, 80, 100, 150, 200), speed(40, 60, 70, 140, 190), None, "within noise"),
        (speed(*range(1000, 1005)), speed(*range(1020, 1025)), None, "within noise"),
        (speed(*range(1000, 1005)), speed(*range(1020, 1025)), 0.01, "better"),
        (speed(100), speed(91), None, "within noise"),
        (speed(100), speed(89), None, "worse"),
        (speed(100), speed(91), 0.02, "worse"),
        (speed(70, 100, 105), speed(80), None, "within noise"),
        (speed(95, 100, 105), speed(80), None, "worse"),
        (seconds(100, 100, 100), seconds(101, 101, 101), None, "worse"),
        (seconds(100, 100, 100), seconds(100.1, 100.1, 100.1), None, "within noise"),
        (seconds(0), seconds(0), 0, "within noise"),
        (seconds(0), seconds(1), None, "worse"),
        (speed(-10), speed(-5), None, "better"),
    ],
)
def test_verdicts(tmp_path, base, new, threshold, verdict):
    paths = saved(tmp_path / "a", {"m": base}), saved(tmp_path / "b", {"m": new})
    comparison = Comparison(*paths, threshold)
    found = json.loads(comparison.to_json(), parse_constant=pytest.fail)
    assert found["metrics"]["m"]["verdict"] == verdict
    assert f"| {verdict}" in comparison.for_terminal(show_all=True)


def test_p_values_equal_a_count_of_all_orders(monkeypatch):
    def u_of(first, second):
        wins = sum(a > b for a in first for b in second)
        return min(wins, len(first) * len(second) - wins)

    rng = random.Random(0)
    for _ in range(40):
        size, values = rng.randint(1, 5), rng.sample(range(100), rng.randint(6, 10))
        all_u = [u_of(some, set(values) - set(some)) for some in combinations(values, size)]
        found = u_of(values[:size], values[size:])
        expected = sum(u <= found for u in all_u) / len(all_u)
        assert _noise.p_value(values[:size], values[size:]) == pytest.approx(expected)
    first, second = ([rng.gauss(mean, 1) for _ in range(60)] for mean in (0, 0.4))
    exact = _noise.p_value(first, second)
    monkeypatch.setattr(_noise, "MOST_EXACT_STEPS", 0)
    assert _noise.p_value(first, second) == pytest.approx(exact, abs=0.002)


@pytest.mark.parametrize("repeats", [5, 9])
def test_noise_is_seldom_taken_for_a_change(repeats):
    rng = random.Random(repeats)
    runs = [speed(*(rng.lognormvariate(0, 0.5) for _ in range(repeats))) for _ in range(1000)]
    assert sum(map(_noise.is_real, runs[::2], runs[1::2])) <= 10


@pytest.fixture
def pair(tmp_path):
    base = {"up": speed(100), "down": speed(*NINE), "same": speed(5), "gone": speed(1)}
    new = {"up": speed(150), "down": speed(*times(0.5, NINE)), "same": speed(5), "added": speed(2)}
    return (
        saved(tmp_path / "a.json", base | {"unit": speed(1)}, hardware={"cpus": 2}),
        saved(tmp_path / "b.json", new | {"unit": seconds(9)}, hardware={"cpus": 8}),
    )


def cells_in(text):
    lines = (line for line in text.splitlines() if line.startswith("| ") and "---" not in line)
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]


def test_the_command_reports_every_kind_of_change(pair, tmp_path):
    done = cli("bench", "compare", pair[0], "--output", tmp_path / "report.md", pair[1])
    assert done.returncode == 0
    assert "warning: the runs differ in hardware," in done.stderr
    assert cells_in(done.stdout) == [
        ["Differs", "Base", "New"],
        ["hardware: cpus", "2", "8"],
        ["Metric", "Unit", "Base", "New", "Change", "Verdict"],
        ["down", "tokens/s", "100 ±4%", "50.0 ±4%", "-50.0%", "worse"],
        ["up", "tokens/s", "100", "150", "+50.0%", "better (few repeats)"],
        ["gone", "tokens/s", "1.00", "", "", "only in base"],
        ["added", "tokens/s", "", "2.00", "", "only in new"],
        ["unit", "tokens/s / s", "1.00", "9.00", "", "not comparable (another unit or direction)"],
    ]
    report = (tmp_path / "report.md").read_text()
    assert cells_in(report)[2:-1] == cells_in(done.stdout)[2:-1]
    assert "**Warning:** the runs differ in hardware" in report
    summary = "1 worse, 1 better, 1 within noise, 1 only in base, 1 only in new, 1 not comparable"
    assert summary in report
    assert summary in done.stdout
    assert "| same " in cli("bench", "compare", *pair, "--show-all").stdout


def test_a_regression_can_fail_the_command(pair):
    command = ["bench", "compare", "--json", *pair, "--fail-on-regression"]
    done = cli(*command)
    assert (done.returncode, json.loads(done.stdout)["summary"]["worse"]) == (1, 1)
    assert "1 metric got worse" in done.stderr
    assert cli(*command, "--threshold", "60%").returncode == 0
    assert cli(*command, "--threshold", "0.6").returncode == 2
    unread, pipe = os.pipe()
    os.close(unread)
    assert subprocess.run([*COMMAND, *command], stdout=pipe, check=False).returncode != 0
    os.close(pipe)


def test_a_report_never_replaces_a_result(pair):
    before = Result.load(pair[1])
    assert cli("bench", "compare", *pair, "--output", pair[1]).returncode == 2
    assert Result.load(pair[1]) == before


def test_only_hardware_and_settings_warn(tmp_path):
    def compared(metric="m", **members):
        base = saved(tmp_path / "a", {"m": speed(1)})
        return Comparison(base, saved(tmp_path / "b", {metric: speed(1)}, **members))

    assert compared(versions={"numpy": "9"}).warning() is None
    assert "versions: numpy" in compared(versions={"numpy": "9"}).for_terminal(show_all=False)
    assert "differ in settings," in compared(settings={"repeats": 3}).warning()
    with pytest.raises(tokenmill.Error, match=r"`bench formats` and .* `bench loader`"):
        compared(command="loader")
    with pytest.raises(tokenmill.Error, match="no metric in common"):
        compared(metric="other")


@pytest.mark.parametrize(
    "name",
    [
        "<img src=x>",
        "[a](b) *c* www.d.e",
        "a|b\\|c",
        "`<b>``",
        "a\n\n# b\r",
        "\x1b[2J\u202e\ud800",
        "",
    ],
    ids=ascii,
)
def test_names_stay_text(tmp_path, name):
    def compared(text):
        metrics = {text: Metric(text, True, [1])}
        base = saved(tmp_path / "<i>a", metrics, command=text, settings={text: text})
        return Comparison(base, saved(tmp_path / "b", metrics, command=text))

    def structure(comparison):
        page = comparison.markdown(show_all=True).encode().decode()
        blocks = MarkdownIt().enable("table").parse(page)
        return [token.type for block in blocks for token in (block, *(block.children or ()))]

    odd, plain = compared(name), compared("plain")
    assert structure(odd) == structure(plain)
    assert "html_inline" not in structure(odd)
    lines = odd.for_terminal(show_all=True).split("\n")
    assert all(map(str.isprintable, lines))
    assert len(lines) == len(plain.for_terminal(show_all=True).split("\n"))
