"""libdwell's harness beside Google Benchmark, which is judged by the steadier of its times: CPU."""

import json
import os
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, ROOT, Workbench

FUNCTIONS = ("chain", "format", "sort")
FIGURES = ("best", "median")
PROCESSES = 12


def build(bench: Workbench) -> Path:
    source = ROOT / "bench" / "probes" / "harnesses.cc"
    libraries = (DWELL.with_name("libdwell.a"), "-lbenchmark")
    bench.run(["g++", "-O2", f"-I{ROOT / 'include'}", "-o", "harnesses", source, *libraries])
    return bench.folder / "harnesses"


def google_times(output: str) -> list[float]:
    return [row["cpu_time"] for row in json.loads(output)["benchmarks"]]


def harness_chain(bench: Workbench) -> Benchmark:
    """How far from 2 the ratio of two chains is: 0.04 is 2%."""
    probe = build(bench)
    pinned = ("taskset", "--cpu-list", str(max(os.sched_getaffinity(0))))

    def error_percent(tool: str) -> float:
        if tool == PEER:
            short, long = google_times(bench.run([*pinned, probe, "google", "chains"]))
            ratio = long / short
        else:
            ratio = json.loads(bench.run([*pinned, probe, "dwell", "chains"]))["ratio"]
        return abs(ratio / 2 - 1) * 100

    def measure(tool: str) -> list[float]:
        alone = error_percent(tool)
        with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as busy:
            try:
                return [alone, error_percent(tool)]
            finally:
                busy.kill()

    targets = [
        Target("double chain, error", "%", 2, absolute=True),
        Target("the same, sharing its CPU", "%", 2, absolute=True),
    ]
    return Benchmark(measure, targets, rounds=5, variants=["harness"])


def variation_percent(times: Sequence[float]) -> float:
    return statistics.stdev(times) / statistics.mean(times) * 100


def harness_spread(bench: Workbench) -> Benchmark:
    """A spread takes many processes, so the two take their turns here, within one round."""
    probe = build(bench)
    times: dict[str, list[list[float]]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)

    def run(harness: str) -> str:
        start = time.perf_counter()
        output = bench.run([probe, harness, "mixture"])
        seconds[harness].append(time.perf_counter() - start)
        return output

    for _ in range(PROCESSES):
        times[PEER].append(google_times(run("google")))
        rows = [json.loads(line)["rows"][0] for line in run("dwell").splitlines()]
        for figure in FIGURES:
            times[figure].append([row[f"{figure}_ns"] for row in rows])

    def measure(tool: str) -> list[float]:
        taken = statistics.median(seconds["google" if tool == PEER else "dwell"])
        return [*map(variation_percent, zip(*times[tool])), taken * 1e3]

    targets = [Target(f"spread of `{name}`", "%", 1, peer="Google") for name in FUNCTIONS]
    targets.append(Target("timing the three", "ms", 1, peer="Google"))
    return Benchmark(measure, targets, rounds=1, variants=FIGURES)
