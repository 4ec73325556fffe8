"""`tokenmill bench pile`. docs/train.md is its manual."""
