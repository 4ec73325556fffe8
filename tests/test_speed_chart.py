from PIL import Image

from benchmarks import chart


def test_the_chart_shows_the_manual_s_figures():
    figures = chart.panels((chart.DOCS / "performance.md").read_text())
    with Image.open(chart.DOCS / "speed.png") as drawn:
        assert drawn.text["Description"] == repr(figures), "run `make chart`"
