"""Measure a part of tokenmill on this machine, or compare two measurements."""

COMMANDS = {
    name: name for name in "pipeline formats datasets micro loader io pile plot compare".split()
}
EXAMPLES = (
    "tokenmill bench loader --quick",
    "tokenmill bench formats -o after",
    "tokenmill bench compare before/formats.json after/formats.json",
)
