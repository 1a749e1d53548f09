"""A measurement of each tool, its target, and how they are printed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Protocol

# What Dwell is set beside: perf, unless a target names something else.
PEER = "peer"
SAMPLERS = ("kernel", "agent")
LINE = "{:<34} {:<8} {:>12} {:>12} {:>7}  {:<16} {}"
HEADING = LINE.format("", "with", "Dwell", "peer", "ratio", "target", "")


@dataclass(frozen=True)
class Target:
    """Dwell's figure must be at most `limit`: a multiple of the peer's unless `absolute`."""

    title: str
    unit: str
    limit: float
    absolute: bool = False
    peer: str = "perf"

    def line(self, variant: str, dwell: float, peer: float, ratio: float, remark: str = "") -> str:
        """The ratio is taken round by round, so it need not be that of the two figures."""
        met = (dwell if self.absolute else ratio) <= self.limit
        return LINE.format(
            self.title,
            variant,
            f"{dwell:,.1f} {self.unit:<2}",
            f"{peer:,.1f} {self.unit:<2}",
            f"{ratio:.2f}" if peer > 0 else "-",
            f"<= {self.limit:g} {self.unit if self.absolute else 'x ' + self.peer}",
            ("met" if met else "MISSED") + remark,
        )


class Comparison(Protocol):
    def compare(self, rounds: int | None) -> list[str]:
        """Measures, and gives the lines to print."""


def _ratio(dwell: float, peer: float) -> float:
    return dwell / peer if peer > 0 else 0 if dwell <= 0 else math.inf


@dataclass(frozen=True)
class Benchmark(Comparison):
    """`measure` takes PEER or one of `variants`, and gives a figure for each of the targets."""

    measure: Callable[[str], Sequence[float]]
    targets: Sequence[Target]
    rounds: int
    variants: Sequence[str] = SAMPLERS

    def compare(self, rounds: int | None) -> list[str]:
        """The tools take turns, so that a slow spell of the machine falls on all of them."""
        figures: dict[str, list[Sequence[float]]] = {tool: [] for tool in (PEER, *self.variants)}
        for _ in range(rounds or self.rounds):
            for tool in figures:
                figures[tool].append(self.measure(tool))

        lines = []
        for index, target in enumerate(self.targets):
            peer = [one_round[index] for one_round in figures[PEER]]
            for variant in self.variants:
                dwell = [one_round[index] for one_round in figures[variant]]
                ratio = median(map(_ratio, dwell, peer))
                lines.append(target.line(variant, median(dwell), median(peer), ratio))
        return lines
