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
    """Dwell's figure must be at most `limit`: a multiple of the peer's unless `absolute`.

    `aim` is a harder limit that Dwell works toward.
    """

    title: str
    unit: str
    limit: float
    absolute: bool = False
    peer: str = "perf"
    aim: float | None = None

    def line(self, variant: str, dwell: float, peer: float, ratio: float, remark: str = "") -> str:
        """The ratio is taken round by round, so it need not be that of the two figures."""
        figure = dwell if self.absolute else ratio
        if self.aim:
            remark += f"; aim of {self.aim:g} {'met' if figure <= self.aim else 'missed'}"
        return LINE.format(
            self.title,
            variant,
            f"{dwell:,.1f} {self.unit:<2}",
            f"{peer:,.1f} {self.unit:<2}",
            f"{ratio:.{2 if ratio >= 0.2 else 3}f}" if peer > 0 else "-",
            f"<= {self.limit:g} {self.unit if self.absolute else 'x ' + self.peer}",
            ("met" if figure <= self.limit else "MISSED") + remark,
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
