"""Scores one model on a prepared folder, or compares two."""
