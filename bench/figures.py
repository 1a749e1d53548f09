"""A measurement of each tool, its target, and how they are printed."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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

    def line(self, variant: str, dwell: float, peer: float) -> str:
        met = dwell <= (self.limit if self.absolute else self.limit * peer)
        return LINE.format(
            self.title,
            variant,
            f"{dwell:,.1f} {self.unit:<2}",
            f"{peer:,.1f} {self.unit:<2}",
            f"{dwell / peer:.2f}" if peer > 0 else "-",
            f"<= {self.limit:g} {self.unit if self.absolute else 'x ' + self.peer}",
            "met" if met else "MISSED",
        )


@dataclass(frozen=True)
class Benchmark:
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

        def median(tool: str, index: int) -> float:
            return statistics.median(one_round[index] for one_round in figures[tool])

        return [
            target.line(variant, median(variant, index), median(PEER, index))
            for index, target in enumerate(self.targets)
            for variant in self.variants
        ]
