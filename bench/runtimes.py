"""What runtime support costs a steady workload. Each runtime has one function here."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import ROOT, Command, Workbench

PROBES = ROOT / "bench" / "probes"


def cost_of_support(bench: Workbench, title: str, command: Command) -> Benchmark:
    """The command prints how many milliseconds a fixed amount of work took, once it was warm.
    The peer is a recording with --no-runtime-support."""

    def measure(tool: str) -> list[float]:
        off = ("--no-runtime-support",) if tool == PEER else ()
        return [float(bench.run([*bench.analyser("auto", *off), *command]))]

    return Benchmark(measure, [Target(title, "ms", 1.05, peer="without")], 7, ["support"])


def support_node(bench: Workbench) -> Benchmark:
    return cost_of_support(bench, "Node.js, steady", ["node", PROBES / "steady.js"])


SUPPORT_BENCHMARKS = (
    support_node,
)  # fmt: skip
