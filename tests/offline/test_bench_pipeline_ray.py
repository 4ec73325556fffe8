"""`tokenmill bench pipeline` with all of its runners."""

from pathlib import Path

from pipeline_bench import bench, metrics_in, stage_files, write_rows
from prepared import random_texts

from tokenmill._bench.result import Result


def test_one_command_runs_all_four_and_counts_rays_processes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_rows(Path("in.jsonl"), random_texts(1000))
    flags = ["--input=in.jsonl", "--tokenizer=bytes", "--repeats=1", "--workers=1", "--actors=2"]
    status, out, err = bench(capsys, "pipeline", *flags, "--output-dir=.")
    assert status == 0, err
    assert "All runners wrote the same files." in out
    assert stage_files(Path("intermediate/ray")) == stage_files(Path("intermediate/single"))
    result = Result.load("pipeline.json")
    assert result.settings["workers"] == {"single": 1, "threads": 1, "multi": 1, "ray": 2}
    assert "ray" in result.versions
    # Ray's servers and actors are each larger than a whole run on one thread.
    peaks = {runner: float(row["peak_mb"]) for runner, row in metrics_in(tmp_path).items()}
    assert peaks["ray"] > 4 * peaks["single"] > 0
    assert result.metrics["ray.start_up"].median > result.metrics["ray.secs"].median / 2
    assert len([*tmp_path.glob("*.png")]) == 5
