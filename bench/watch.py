"""What a write to a watched variable costs."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import PERF_STACKS, ROOT, Workbench


def watch(bench: Workbench) -> Benchmark:
    """Both take a stack at every write. perf needs an address, and so a program that is no PIE."""
    source = ROOT / "bench" / "probes" / "writes.c"
    bench.run(["gcc", "-O2", "-g", "-no-pie", "-o", "writes", source])
    symbols = (line.split() for line in bench.run(["nm", "writes"]).splitlines())
    address = next(symbol[0] for symbol in symbols if symbol[-1] == "counter")

    def measure(tool: str) -> list[float]:
        if tool == PEER:
            event = f"mem:0x{address}/8:w"
            recorder = ["perf", "record", "--no-bpf-event", *PERF_STACKS, "-c", "1", "-e", event]
            return [float(bench.run([*recorder, "-o", bench.folder / "perf.data", "./writes"]))]
        return [float(bench.run([*bench.analyser(tool, "--watch", "counter"), "./writes"]))]

    return Benchmark(measure, [Target("a write, watched", "ns", 1.2)], rounds=5)
