"""Five steps of loading fine-tuning data, each done several ways. docs/bench.md has the method."""

# Each is a function in comparisons.py.
BENCHMARKS = ("oversampling", "feature_detection", "dataframe", "converter", "mixture")
