"""The check that `make gpu-check` packs. docs/gpu.md says how to run it."""
