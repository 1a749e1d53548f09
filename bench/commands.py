"""`dwell bench` beside hyperfine: what it adds to a command, and how often it cries wolf."""

import json
import math
import time
from statistics import NormalDist, mean

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, ROOT, Workbench

Row = dict[str, float | str]


def _time(bench: Workbench, tool: str, runs: int, *commands: str) -> list[Row]:
    """Both warm up once, and use no shell."""
    options = ["--warmup", "1", "--runs", str(runs)]
    if tool == PEER:
        bench.run(["hyperfine", "-N", *options, "--export-json", "peer.json", *commands])
        return list(json.loads((bench.folder / "peer.json").read_text())["results"])
    return list(
        json.loads(bench.run([DWELL, "bench", "--format=json", *options, *commands]))["rows"]
    )


def bench_cost(bench: Workbench) -> Benchmark:
    runs = 500

    def measure(tool: str) -> list[float]:
        start = time.perf_counter()
        (row,) = _time(bench, tool, runs, "true")
        seconds = time.perf_counter() - start
        reported_us = float(row["median"]) * 1e6 if tool == PEER else float(row["wall_ns"]) / 1e3
        return [reported_us, seconds / runs * 1e6]

    targets = [
        Target("time that is given for `true`", "us", 1, peer="hyperfine"),
        Target("time spent on each run of it", "us", 1.25, peer="hyperfine"),
    ]
    return Benchmark(measure, targets, rounds=11, variants=["bench"])


def bench_alarms(bench: Workbench) -> Benchmark:
    """A command against itself. hyperfine gives no verdict, so its means get a z-test at 1%."""
    trials, runs = 20, 30
    (bench.folder / "input").write_bytes((ROOT / "docs" / "result-format.md").read_bytes() * 2)

    def trial(tool: str) -> tuple[bool, float]:
        first, second = _time(bench, tool, runs, "gzip -c input", "gzip -c input")
        if tool != PEER:
            return second["verdict"] != "no-different", float(second["ratio"])
        before, after = float(first["mean"]), float(second["mean"])
        error = math.hypot(float(first["stddev"]), float(second["stddev"])) / math.sqrt(runs)
        return abs(after - before) > NormalDist().inv_cdf(0.995) * error, after / before

    def measure(tool: str) -> list[float]:
        alarms, ratios = zip(*(trial(tool) for _ in range(trials)))
        return [100 * mean(alarms), 100 * mean(abs(math.log(ratio)) for ratio in ratios)]

    targets = [
        Target("itself: false alarms", "%", 1, absolute=True),
        Target("itself: error of the ratio", "%", 1, peer="hyperfine"),
    ]
    return Benchmark(measure, targets, rounds=5, variants=["bench"])
