"""Workers in other processes, for --runner processes and ray. src/engine/crew/ gives the orders."""

from __future__ import annotations

from collections.abc import Callable

from tokenmill import _native
from tokenmill._runners.crew import Crew, Launcher
from tokenmill._setup import Setup


def crew_for(options: _native.PrepareOptions, setup: Setup, warn: Callable[[str], None]) -> Crew:
    """Starts nothing yet: a run that is refused, or has nothing left to do, needs no worker."""
    launcher: Launcher
    if options.runner == "ray":
        from tokenmill._runners.ray_actors import RayActors

        launcher = RayActors(options.ray_address)
    else:
        from tokenmill._runners.processes import Processes

        launcher = Processes()
    return Crew(launcher, setup.packed(), options.workers, warn)
