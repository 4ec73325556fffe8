"""Takes ten public data sets from raw rows to samples. docs/bench.md has the method."""
