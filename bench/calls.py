"""What -a calls costs, beside the same program built with -pg."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import ROOT, Workbench


def calls(bench: Workbench) -> Benchmark:
    probe = bench.build_probe("calls")
    source = ROOT / "bench" / "probes" / "calls.c"
    bench.run(["gcc", "-O2", "-g", "-pg", "-o", "calls-pg", source])

    def measure(tool: str) -> list[float]:
        if tool == PEER:
            output = bench.run([bench.folder / "calls-pg"])
        else:
            output = bench.run([*bench.analyser(tool, "-a", "calls"), probe])
        return [float(figure) for figure in output.split()]

    targets = [
        Target("counted call, recursive", "ns", 1, peer="-pg", aim=0.5),
        Target("counted call, 273 pairs", "ns", 1, peer="-pg", aim=0.5),
    ]
    return Benchmark(measure, targets, rounds=5)
