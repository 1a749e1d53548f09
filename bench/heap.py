"""What -a heap costs: beside heaptrack, beside the bare allocator, and in memory."""

from bench.figures import PEER, Benchmark, Target
from bench.workbench import Command, Workbench

SAMPLE_BYTES = 512 << 10


def _figures(output: str) -> list[float]:
    """The probe's line, which heaptrack surrounds with its own."""
    (line,) = (line for line in output.splitlines() if line[:1].isdigit())
    return [float(figure) for figure in line.split()]


def _pairs(
    bench: Workbench, peer: Command, options: tuple[str, ...], targets: list[Target]
) -> Benchmark:
    probe = bench.build_probe("allocate")

    def measure(tool: str) -> list[float]:
        recorder = peer if tool == PEER else bench.analyser(tool, *options)
        return _figures(bench.run([*recorder, probe]))

    return Benchmark(measure, targets, rounds=5)


def heap(bench: Workbench) -> Benchmark:
    targets = [
        Target("malloc and free, one stack", "ns", 0.25, peer="heaptrack", aim=0.125),
        Target("malloc and free, 64 stacks", "ns", 0.25, peer="heaptrack", aim=0.125),
    ]
    return _pairs(bench, ["heaptrack", "-o", "peer"], ("-a", "heap"), targets)


def heap_sample(bench: Workbench) -> Benchmark:
    targets = [
        Target("sampled pair, one stack", "ns", 2, peer="bare"),
        Target("sampled pair, 64 stacks", "ns", 2, peer="bare"),
    ]
    return _pairs(bench, [], ("--heap-sample", str(SAMPLE_BYTES)), targets)


def heap_memory(bench: Workbench) -> Benchmark:
    """The peer is the same recording with a tenth of the allocations."""
    probe = bench.build_probe("allocate")
    allocations = 100_000_000

    def measure(tool: str) -> list[float]:
        sampler, count = ("auto", allocations // 10) if tool == PEER else (tool, allocations)
        readings = bench.watch_memory([*bench.analyser(sampler, "-a", "heap"), probe, str(count)])
        (program_kb,) = _figures((bench.folder / "stdout").read_text())
        return [program_kb / 1e3, max(reading.anonymous_bytes for reading in readings) / 1e6]

    targets = [
        # A byte for each allocation would be 100 MB.
        Target("100M allocations: program", "MB", 8, absolute=True),
        Target("100M allocations: recorder", "MB", 32, absolute=True),
    ]
    return Benchmark(measure, targets, rounds=1)
