"""The front end and the merge, on one core, for 4,096 made-up ranks on 128 nodes."""

import os
import re
import shlex
import subprocess
import time
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, Command, CommandFailed, Workbench

REPLAY = DWELL.parent / "tests" / "replay" / "replay"
NODES = 128
SECONDS = 10
# Each rank exchanges with the neighbours of a cell in three dimensions, twice a second.
PLAY = f"--ranks 32 --peers 26 --round 0.5 --seconds {SECONDS}"
PAGE_PERIOD = 0.5
# Of which no period of Dwell's is a multiple.
SCRAPE_PERIOD = 0.93
MEGABYTE = 1 << 20


@dataclass
class Figures:
    lag_seconds: float = 0
    node_bytes_per_second: float = 0
    live_cpu_seconds: float = 0
    live_bytes: int = 0
    merge_seconds: float = 0
    peak_bytes: int = 0


def _peak_bytes(status: str) -> int:
    return sum(1024 * int(size) for size in re.findall(r"VmHWM:\s*(\d+) kB", status))


def _cpu_seconds(stat: str) -> float:
    user, system = stat.rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _values(metrics: str, name: str) -> list[float]:
    return [float(value) for value in re.findall(rf"^dwell_{name}\S* (\S+)$", metrics, re.M)]


def _watch(url: str, token: str, nodes: int, figures: Figures) -> None:
    """Asks as an open page does, and as a very eager Prometheus would."""
    web = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    place = urllib.parse.urlsplit(url)
    page = place._replace(path=place.path + "state").geturl()
    bearer = {"Authorization": f"Bearer {token}"}
    scrape = urllib.request.Request(f"http://{place.netloc}/metrics", headers=bearer)
    start = time.monotonic()
    page_due, scrape_due = start, start + 2 * SCRAPE_PERIOD
    while (due := min(page_due, scrape_due)) < start + SECONDS:
        time.sleep(max(due - time.monotonic(), 0))
        if due == page_due:
            web.open(page).read()
            page_due += PAGE_PERIOD
            continue
        metrics = web.open(scrape).read().decode()
        scrape_due += SCRAPE_PERIOD
        if len(ages := _values(metrics, "node_report_age_seconds")) < nodes:
            raise CommandFailed(f"only {len(ages)} of {nodes} nodes were heard.")
        figures.lag_seconds = max(figures.lag_seconds, max(ages) + PAGE_PERIOD)
        (received,) = _values(metrics, "link_received_bytes_total")
        figures.node_bytes_per_second = received / nodes / (time.monotonic() - start)


def _monitor(bench: Workbench, nodes: int, route: str) -> Figures:
    """The nodes get the other CPUs. As they end, their shell notes how the front end stands."""
    own, *others = sorted(os.sched_getaffinity(0))
    play = f"{shlex.quote(str(REPLAY))} --nodes {nodes} {PLAY}"
    play += " --unconnected" if route == "folder" else ""
    script = f"{play} && cat /proc/$PPID/status >status && cat /proc/$PPID/stat >stat"
    launcher = ["taskset", "-c", ",".join(map(str, others or [own])), "sh", "-c", script]
    monitor: Command = [DWELL, "monitor", "--token-file", "token", "-o", bench.result, "--"]
    command: Command = ["taskset", "-c", str(own), *monitor, *launcher]
    figures = Figures()
    with subprocess.Popen(command, cwd=bench.folder, stderr=subprocess.PIPE, text=True) as front:
        assert front.stderr
        url = front.stderr.readline().split()[-1]
        _watch(url, (bench.folder / "token").read_text(), nodes, figures)
        while front.poll() is None:
            status = Path(f"/proc/{front.pid}/status").read_text()
            figures.peak_bytes = max(figures.peak_bytes, _peak_bytes(status))
            time.sleep(0.01)
        if front.returncode != 0:
            raise CommandFailed(f"{command} gave {front.returncode}:\n{front.stderr.read()}")
    figures.merge_seconds = time.time() - (bench.folder / "stat").stat().st_mtime
    figures.live_cpu_seconds = _cpu_seconds((bench.folder / "stat").read_text())
    figures.live_bytes = _peak_bytes((bench.folder / "status").read_text())
    return figures


def replay(bench: Workbench) -> Benchmark:
    """The peer is a quarter of the job, with a quarter of its pairs."""

    def measure(route: str) -> list[float]:
        figures = _monitor(bench, NODES // 4 if route == PEER else NODES, route)
        return [
            figures.lag_seconds * 1e3,
            figures.live_cpu_seconds / SECONDS * 100,
            figures.node_bytes_per_second / 1024,
            figures.live_bytes / MEGABYTE,
            figures.peak_bytes / MEGABYTE,
            figures.merge_seconds,
        ]

    targets = [
        Target("4,096 ranks: most behind", "ms", 2000, absolute=True),
        Target("4,096 ranks: share of one core", "%", 100, absolute=True),
        Target("4,096 ranks: a node, a second", "KB", 128, absolute=True),
        Target("4,096 ranks: memory, live", "MB", 4, peer="quarter"),
        Target("4,096 ranks: memory, merging", "MB", 4, peer="quarter"),
        Target("4,096 ranks: merge and summary", "s", SECONDS, absolute=True),
    ]
    return Benchmark(measure, targets, rounds=3, variants=["link", "folder"])
