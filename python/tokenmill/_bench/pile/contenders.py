"""The models that the benchmark trains."""

from __future__ import annotations

from typing import Any

from tokenmill._train.settings import OPTIONS, Settings


def chosen(
    given: dict[str, Any], *, baseline: bool, full: bool, transformer: bool
) -> dict[str, Settings]:
    """By the name that their files start with."""
    models = {"unigram": Settings.of_model("unigram", given)}
    for name, wanted, on in (("baseline", baseline, False), ("full", full, True)):
        if wanted:
            options = dict.fromkeys(OPTIONS, on)
            models[f"resnet_bk_{name}"] = Settings.of_model("resnet-bk", given | options)
    if transformer:
        models["transformer"] = Settings.of_model("transformer", given)
    return models
