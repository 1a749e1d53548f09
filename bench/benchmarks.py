"""What is measured, and the target for each figure."""

import math
import shlex
import time
from collections.abc import Callable
from pathlib import Path

from bench.calls import calls
from bench.code import annotate
from bench.commands import bench_alarms, bench_cost
from bench.debug import budget
from bench.events import faults, stat
from bench.figures import PEER, Benchmark, Comparison, Target
from bench.harness import harness_chain, harness_spread
from bench.heap import heap, heap_memory, heap_sample
from bench.itt import itt
from bench.mpi import lammps, ping_pong
from bench.regions import regions
from bench.replay import replay
from bench.runtimes import SUPPORT_BENCHMARKS
from bench.tracing import tracing
from bench.viewer import viewer, viewer_mpi
from bench.watch import watch
from bench.workbench import DWELL, PERF_STACKS, ROOT, Command, Race, Workbench

SOURCE = ROOT / "tests" / "fixtures" / "recording" / "compile_me.cc"
COMPILE = shlex.join(["g++", "-O1", "-c", str(SOURCE)])


def stall(bench: Workbench) -> Benchmark:
    """Dwell takes the whole stack, and perf takes none."""
    probe = bench.build_probe("stall")

    def measure(tool: str) -> list[float]:
        return [int(bench.run([*bench.recorder(tool), probe])) / 1e3]

    return Benchmark(measure, [Target("stall per sample, 30 frames", "us", 1.2, aim=1.1)], rounds=7)


def stall_floor(bench: Workbench) -> Benchmark:
    """The same probe under plain perf events, with no recorder."""
    probe = bench.build_probe("stall")
    library = bench.build_probe("plain_event", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/src")

    def measure(kind: str) -> list[float]:
        output = bench.run(["env", f"LD_PRELOAD={library}", f"PLAIN_EVENT={kind}", probe])
        return [int(output) / 1e3]

    target = Target("that stall, without Dwell", "us", 1.2, peer="bare", aim=1.1)
    return Benchmark(measure, [target], rounds=7, variants=["short", "whole", "signal"])


def startup(bench: Workbench) -> Race:
    def command(tool: str) -> Command:
        return [*bench.recorder(tool), "true"]

    return Race(bench, command, Target("recording `true`", "ms", 0.5), rounds=21)


def answer(bench: Workbench) -> Benchmark:
    """Dwell's answer is the summary of `dwell run`; perf's takes a second command."""

    def measure(tool: str) -> list[float]:
        recorder = bench.recorder(tool, perf_options=PERF_STACKS)
        bench.run([*recorder, "sh", "-c", f"{COMPILE} && echo > ended"])
        seconds = time.time() - (bench.folder / "ended").stat().st_mtime
        if tool == PEER:
            seconds += bench.seconds(bench.reporter(tool))
        return [seconds * 1e3, bench.result.stat().st_size / 1e3]

    targets = [
        Target("end of a compile to the answer", "ms", 0.2, aim=0.05),
        Target("result of that compile", "kB", 1),
    ]
    return Benchmark(measure, targets, rounds=3)


def long_compile(bench: Workbench) -> tuple[int, Command]:
    """A rate and a command that give about 60,000 samples."""
    samples, least_seconds = 60000, 15
    once = bench.seconds(["sh", "-c", COMPILE])
    compiles = math.ceil(least_seconds / once)
    return round(samples / (compiles * once)), ["sh", "-c", " && ".join([COMPILE] * compiles)]


def memory(bench: Workbench) -> Benchmark:
    """The higher of the recorder's peak and the report's."""
    hertz, command = long_compile(bench)

    def measure(tool: str) -> list[float]:
        recorder = bench.recorder(tool, hertz, PERF_STACKS)
        readings = bench.watch_memory([*recorder, *command])
        readings += bench.watch_memory(bench.reporter(tool))
        return [max(reading.peak_bytes for reading in readings) / 1e6]

    return Benchmark(measure, [Target("peak memory, about 60,000 samples", "MB", 0.1)], rounds=1)


def import_(bench: Workbench) -> Benchmark:
    """Both tools read one recording of perf's. Dwell imports it, and reports on the result."""
    hertz, command = long_compile(bench)
    bench.run([*bench.recorder(PEER, hertz, PERF_STACKS), *command])
    commands: list[Command] = [
        [DWELL, "import", bench.result, "-o", "imported"],
        [DWELL, "report", "imported", "--view", "top-down"],
    ]

    def measure(tool: str) -> list[float]:
        start = time.perf_counter()
        steps = [bench.reporter(PEER)] if tool == PEER else commands
        readings = [reading for step in steps for reading in bench.watch_memory(step)]
        return [time.perf_counter() - start, max(reading.peak_bytes for reading in readings) / 1e6]

    targets = [
        Target("perf.data of 60,000 samples, time", "s", 0.2),
        Target("the same, peak memory", "MB", 0.1),
    ]
    return Benchmark(measure, targets, rounds=3, variants=["import"])


def growth(bench: Workbench) -> Benchmark:
    """The file of a long run against a short one's, and memory within the long run."""
    probe = bench.build_probe("steady")
    # Buffers reach their full size, and the rarer stacks turn up, within the short run.
    hertz, short_seconds, long_seconds = 8000, 10, 30

    def measure(tool: str) -> list[float]:
        sizes, samples = [], []
        for seconds in (short_seconds, long_seconds):
            recorder = bench.recorder(tool, hertz, PERF_STACKS)
            readings = bench.watch_memory([*recorder, probe, str(seconds)])
            sizes.append(bench.result.stat().st_size)
            samples.append(bench.count_samples(tool))
        steady = [r for r in readings if short_seconds <= r.seconds <= long_seconds]
        added_memory = steady[-1].anonymous_bytes - steady[0].anonymous_bytes
        added_samples = samples[1] - samples[0]
        return [(sizes[1] - sizes[0]) / added_samples, added_memory / added_samples]

    targets = [
        Target("steady program: file, per sample", "B", 8, absolute=True),
        # Memory comes by the page, so less than a byte a sample is none.
        Target("steady program: memory, per sample", "B", 1, absolute=True),
    ]
    return Benchmark(measure, targets, rounds=1)


def lock(bench: Workbench) -> Benchmark:
    """The peer is the same probe without Dwell."""
    probe = bench.build_probe("lock")

    def measure(tool: str) -> list[float]:
        recorder = [] if tool == PEER else bench.analyser(tool, "-a", "threading")
        return [float(figure) for figure in bench.run([*recorder, probe]).split()]

    targets = [
        Target("free lock, one thread", "ns", 2, peer="bare"),
        Target("free lock, threaded", "ns", 2, peer="bare"),
    ]
    return Benchmark(measure, targets, rounds=5)


def threading(bench: Workbench) -> Race:
    """The peer is Dwell's plain sampling. Small blocks make the threads meet often."""
    compiler = bench.run(["g++", "-print-prog-name=cc1plus"]).strip()
    (bench.folder / "input").write_bytes(Path(compiler).read_bytes()[: 16 << 20])

    def command(tool: str) -> Command:
        recorder = (
            bench.recorder("auto") if tool == PEER else bench.analyser(tool, "-a", "threading")
        )
        return [*recorder, "xz", "-T2", "-3", "--block-size=256K", "-kf", "input"]

    return Race(bench, command, Target("xz -T2 under -a threading", "ms", 1.05, peer="plain"), 10)


BENCHMARKS: dict[str, Callable[[Workbench], Comparison]] = {
    benchmark.__name__.rstrip("_"): benchmark
    for benchmark in (
        *(stall, stall_floor, startup, answer, memory, growth, lock, threading),
        *(calls, tracing, heap, heap_sample, heap_memory, viewer, viewer_mpi),
        *(annotate, stat, faults, watch),
        *(bench_cost, bench_alarms),
        *(ping_pong, lammps, replay),
        budget,
        import_,
        *SUPPORT_BENCHMARKS,
        *(regions, itt, harness_chain, harness_spread),
    )
}
