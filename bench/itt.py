"""What VTune's annotations cost, beside libdwell's own regions."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, ROOT, Workbench

ITTAPI = ROOT / "build-conda" / "ittapi-new"


def itt(bench: Workbench) -> Benchmark:
    source = ROOT / "bench" / "probes" / "itt.c"
    headers = (f"-I{ROOT / 'include'}", f"-I{ITTAPI / 'include'}")
    libraries = (DWELL.with_name("libdwell.a"), ITTAPI / "lib" / "libittnotify.a")
    bench.run(["gcc", "-O2", *headers, "-o", "itt", source, *libraries])

    def measure(tool: str) -> list[float]:
        recorder = bench.recorder("auto" if tool == PEER else tool)
        task, overlapped, region = map(float, bench.run([*recorder, "./itt"]).split())
        return [region, region] if tool == PEER else [task, overlapped]

    targets = [
        Target("ITT task", "ns", 1.5, peer="region"),
        Target("overlapped ITT task", "ns", 3, peer="region"),
    ]
    return Benchmark(measure, targets, rounds=5)
