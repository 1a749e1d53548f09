"""What a traced call costs, beside uftrace's."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import Command, Workbench


def tracing(bench: Workbench) -> Benchmark:
    """Both patch one tiny function of an ordinary build. Dwell's figure includes counting it."""
    probe = bench.build_probe("traced")

    def recorder(tool: str) -> Command:
        if tool == PEER:
            return ["uftrace", "record", "--no-libcall", "-P", "tiny"]
        return bench.analyser(tool, "--trace", "tiny")

    def measure(tool: str) -> list[float]:
        return [float(bench.run([*recorder(tool), probe]))]

    return Benchmark(measure, [Target("traced call", "ns", 0.333, peer="uftrace")], rounds=15)
