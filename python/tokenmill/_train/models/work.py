"""Counts the arithmetic that a model does, from the shapes that its parts are really given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

# Real additions, multiplications and divisions in a step of src/train/causal_core.cc.
_SCAN_FLOPS = 8
_SWEEP_FLOPS = 14
_ADAMW_FLOPS = 15  # For each parameter, with clipping.


@contextmanager
def counting(model: nn.Module) -> Iterator[Counter[str]]:
    """A part's `work` takes the arguments of its `forward`, and leaves out its children."""
    counts: Counter[str] = Counter()

    def count(part: nn.Module, arguments: tuple[Any, ...]) -> None:
        counts.update(part.work(*arguments))

    def count_linear(part: nn.Linear, arguments: tuple[Tensor]) -> None:
        counts["matrix_flops"] += 2 * arguments[0].numel() * part.out_features

    with ExitStack() as hooks:
        for part in model.modules():
            if isinstance(part, nn.Linear):
                hooks.enter_context(part.register_forward_pre_hook(count_linear))
            elif hasattr(part, "work"):
                hooks.enter_context(part.register_forward_pre_hook(count))
        yield counts


def summary(counts: Mapping[str, int], steps: int, parameters: int) -> dict[str, Any]:
    """FLOPs are means for a step."""
    matrix, core = counts.get("matrix_flops", 0), counts.get("core_steps", 0)
    totals = {
        "forward_flops": matrix + _SCAN_FLOPS * core,
        "backward_flops": 2 * matrix + _SWEEP_FLOPS * core,
        "optimizer_flops": _ADAMW_FLOPS * parameters * steps,
    }
    tokens = counts.get("tokens")
    return {
        **{name: total // steps for name, total in totals.items()},
        "total_flops_per_step": sum(totals.values()) // steps,
        "total_training_flops": sum(totals.values()),
        "expert_share": counts["expert_tokens"] / tokens if tokens else None,
        "core_share": counts["core_tokens"] / tokens if tokens else None,
    }
