"""What counting and sampling events cost. Page faults serve, since every machine has them."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, PERF_STACKS, Command, Race, Workbench


def stat(bench: Workbench) -> Race:
    def command(tool: str) -> Command:
        return ["perf" if tool == PEER else DWELL, "stat", "true"]

    return Race(bench, command, Target("counting `true`", "ms", 1), rounds=51, variants=["stat"])


def faults(bench: Workbench) -> Benchmark:
    """Both take stacks, and sample time as well."""
    probe = bench.build_probe("faults")

    def measure(tool: str) -> list[float]:
        if tool == PEER:
            recorder = bench.recorder(tool, 1000, (*PERF_STACKS, "-e", "task-clock,page-faults"))
        else:
            recorder = bench.analyser(tool, "-e", "page-faults")
        return [float(bench.run([*recorder, probe]))]

    return Benchmark(measure, [Target("a page fault, sampled", "ns", 1.2)], rounds=7)
