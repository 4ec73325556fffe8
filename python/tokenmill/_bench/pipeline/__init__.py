"""Normalizes, tokenizes and formats one data set on each runner. docs/bench.md has the method."""

# The benchmark's name for each runner, and the engine's.
RUNNERS = {"single": "single", "threads": "threads", "multi": "processes", "ray": "ray"}
STAGES = ("normalized", "tokenized", "formatted")
SOURCE_DEFAULTS = {"text_split": "line"}  # Where they differ from those of `prepare`.
