"""What a region costs, beside the calls and the counter reads that it cannot do without."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, ROOT, Workbench


def regions(bench: Workbench) -> Benchmark:
    source = ROOT / "bench" / "probes" / "regions.c"
    headers = (f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}")
    bench.run(["gcc", "-O2", *headers, "-o", "regions", source, DWELL.with_name("libdwell.a")])

    def measure(tool: str) -> list[float]:
        idle, calls, readings = map(float, bench.run(["./regions"]).split())
        if tool == PEER:
            return [calls, readings]
        return [idle, float(bench.run([*bench.recorder(tool), "./regions"]).split()[0])]

    targets = [
        Target("idle region", "ns", 1, peer="calls"),
        Target("recorded region", "ns", 2, peer="reads"),
    ]
    return Benchmark(measure, targets, rounds=5)
