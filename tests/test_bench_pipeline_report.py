"""`tokenmill bench plot`, and the report on a sweep."""

import json
from pathlib import Path

import pytest
from pipeline_bench import bench

from tokenmill._bench import _plots
from tokenmill._bench.pipeline import metrics_csv, report
from tokenmill._bench.pipeline.sweep import Sweep
from tokenmill._bench.pipeline.trial import Trial
from tokenmill._bench.result import Result

CSV = "runner,rows,secs,rows_per_sec,peak_mb,bytes_out\nsingle,10,2.5,4,30,900\n"
PLOTS = ["throughput", "memory", "execution_time", "combined_metrics", "efficiency_scatter"]


@pytest.fixture
def plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *flags):
        Path("m.csv").write_bytes(content)
        return bench(capsys, "plot", "--metrics=m.csv", *flags)

    return run


def test_five_plots_show_each_row_and_take_names_as_text(plot, monkeypatch):
    def save_page(page, path, save=_plots.save_page):
        save(page, path)
        texts[path.stem] = {
            text.get_text() for text in page.findobj(lambda x: hasattr(x, "get_text"))
        }

    texts = {}
    monkeypatch.setattr(_plots, "save_page", save_page)
    status, out, err = plot(f"{CSV}single,10,5,2,70,900\n_$\\x$,10,1,10,0,900\n".encode(), "--json")
    assert status == 0, err
    assert json.loads(out) == {"plots": [f"{name}.png" for name in PLOTS]}
    for name in PLOTS:
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert {"single", "single'", "_$\\x$"} <= texts[name]
    assert {"4.00", "2.00", "10.0"} <= texts["throughput"]
    assert {"30.0", "70.0"} <= texts["memory"]
    assert {"2.50", "5.00", "1.00"} <= texts["execution_time"]


@pytest.mark.parametrize(
    "content",
    [
        CSV.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CSV.replace(",", ";").replace(".", ",").encode(),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace(",", ", ").replace("runner", "Runner").encode(),
    ],
)
def test_metrics_as_spreadsheets_save_them(content, tmp_path):
    (tmp_path / "m.csv").write_bytes(content)
    assert metrics_csv.read(tmp_path / "m.csv") == [("single", 10, 2.5, 4, 30, 900)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (CSV.partition("\n")[0], "it has 0 rows"),
        (CSV.replace("peak_mb", "peak"), "its first line lacks the columns peak_mb"),
        (CSV + "ray,1\n", "line 3 has 2 fields, not 6"),
        (CSV.replace("2.5", "nan"), "line 2 has 'nan' for secs"),
        (CSV.replace("30", "-30"), "line 2 has '-30' for peak_mb"),
        (CSV + "\xff", "it is not UTF-8 text"),
    ],
)
def test_bad_metrics_are_named(plot, content, cause):
    status, _, err = plot(content.encode("latin-1"))
    assert status == 1
    assert f"m.csv: {cause}" in err


def test_the_report_follows_the_measurements():
    # Seconds to start, and rows a second after that.
    model = {"single": (1, 1000), "threads": (2, 2000), "multi": (2.01, 2000), "ray": (12, 800)}
    sizes, workers = [10, 100, 100_000], dict.fromkeys(model, 1)
    settings = {"input": "<b>|", "tokenizer": "gpt2", "repeats": 1}
    settings |= {"tokens": [50 * rows for rows in sizes], "repeated_rows": [False] * 3}
    result = Result("pipeline", settings, {"cpu": "x", "cpus": 2, "file_system": "ext4"}, {})
    sweep = Sweep(result, sizes, workers, [1])
    for point in (point for rows in sizes for point in sweep.points(rows)):
        start, rate = model[point.runner]
        seconds = start + point.rows / rate
        Trial(point.rows, 0, seconds, start, 0, start * 10**7).record(result, point.name)

    page = report.markdown(sweep, 3.6, None)
    assert "- From 10 to 100 rows, use `single`.\n" in page
    assert "- At 100,000 rows, use `threads`, or `multi` (within noise).\n" in page
    assert "use `single`: 10.0 MB" in page
    # 12 + n / 2400 = 2 + n / 2000
    assert "at 40% of" in page
    assert "3 of them overtake this one from 120,000 rows" in page
    # 100,000 tokens a second, at 0.001 a second.
    assert "|threads|0.100|10,002|10.0|" in page.replace(" ", "")
    assert r"`<b>\x7c`" in page
    assert "repeated rows" not in page
