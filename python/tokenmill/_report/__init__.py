"""One HTML page on what a run did."""
