"""The figures that tokenmill aims for, beside those measured."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    measured: float
    unit: str
    bound: float
    at_least: bool

    def met(self) -> bool:
        return self.measured >= self.bound if self.at_least else self.measured <= self.bound
