"""What a call costs under a performance breakpoint, beside a conditional one."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, Workbench


def budget(bench: Workbench) -> Benchmark:
    """A budget stops twice for each call, and a condition that is false once."""
    probe = bench.build_probe("budgeted")

    def measure(tool: str) -> list[float]:
        setting = "break tiny if value < 0" if tool == PEER else "dwell break tiny 10s"
        output = bench.run([DWELL, "debug", "-batch", "-ex", setting, "-ex", "run", "--", probe])
        return [float(output.partition("each call: ")[2].split()[0])]

    targets = [Target("call under a budget", "us", 4, peer="condition")]
    return Benchmark(measure, targets, rounds=5, variants=["gdb"])
