"""What `dwell monitor` costs a job."""

import json
import re
from pathlib import Path

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, ROOT, Command, CommandFailed, Workbench

TRACING_ATTEMPTS = 5
LAUNCHERS: dict[str, Command] = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    + ["--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "0"],
    "mpich": ["mpiexec.mpich", "-bind-to", "core", "-genv", "UCX_TLS", "posix,self", "-n", "2"],
}


def _monitor(bench: Workbench, tool: str, *options: str) -> Command:
    if tool == PEER:
        return []
    bench.result.unlink(missing_ok=True)
    return [DWELL, "monitor", "-q", "--sampler", tool, *options, "-o", bench.result, "--"]


def _untraced_calls(bench: Workbench) -> int:
    ranks = bench.run([DWELL, "report", bench.result, "--view", "mpi-ranks", "--format", "json"])
    return sum(int(rank["untraced_calls"]) for rank in json.loads(ranks)["rows"])


def ping_pong(bench: Workbench) -> Benchmark:
    """All of its calls fit the usual trace budget."""
    budgets = {"traced": (), "past the budget": ("--trace-budget", "1000")}
    cases = [(mpi, name) for mpi in LAUNCHERS for name in budgets]
    for mpi in LAUNCHERS:
        bench.run([f"mpicc.{mpi}", "-O2", "-g", "-o", mpi, ROOT / "bench/probes/ping_pong.c"])

    def one_way_ns(tool: str, mpi: str, name: str) -> float:
        """A call that finds its ring full costs less, so a traced run must have none."""
        for _ in range(TRACING_ATTEMPTS):
            job = [*_monitor(bench, tool, *budgets[name]), *LAUNCHERS[mpi], bench.folder / mpi]
            way_ns = float(bench.run(job))
            if tool == PEER or name != "traced" or _untraced_calls(bench) == 0:
                return way_ns
        raise CommandFailed(f"{job!r} left calls untraced in each of {TRACING_ATTEMPTS} runs")

    def measure(tool: str) -> list[float]:
        return [one_way_ns(tool, mpi, name) for mpi, name in cases]

    targets = [Target(f"{mpi}, {name}", "ns", 1.5, peer="bare") for mpi, name in cases]
    return Benchmark(measure, targets, rounds=9)


def lammps(bench: Workbench) -> Benchmark:
    """By its own clock, which leaves out the launch and the merge, but not the daemon's start."""
    program: list[str | Path] = ["lmp", "-log", "none", "-in", ROOT / "examples/argon.lammps"]
    program += ["-var", "steps", "3000"]

    def measure(tool: str) -> list[float]:
        output = bench.run([*_monitor(bench, tool), *LAUNCHERS["openmpi"], *program])
        (seconds,) = re.findall(r"^Loop time of (\S+)", output, re.MULTILINE)
        return [float(seconds) * 1e3]

    return Benchmark(measure, [Target("LAMMPS, two ranks", "ms", 1.03, peer="bare")], rounds=5)
