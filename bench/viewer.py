"""The viewer on a large profile, beside speedscope on the same one; and on a large MPI job."""

import shutil

from bench.figures import PEER, Benchmark, Target
from bench.replay import REPLAY
from bench.workbench import DWELL, ROOT, Command, CommandFailed, Workbench

SAMPLES = 1_000_000
HERTZ = 20_000


def _browse(bench: Workbench, *opened: str) -> list[float]:
    """The milliseconds to the first view, and to the median and the slowest answer."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or "chromium"
    output = bench.run(["node", ROOT / "bench" / "viewer.mjs", chromium, *opened])
    return [float(figure) for figure in output.split()]


def viewer(bench: Workbench) -> Benchmark:
    """Dwell's time includes making the page. Speedscope's file is ready, and its page is loaded."""
    # Some of each thread's time goes unsampled.
    seconds = 1.25 * SAMPLES / HERTZ
    bench.run([*bench.recorder("agent", HERTZ), bench.build_probe("forest"), str(seconds)])
    if (samples := bench.count_samples("agent")) < SAMPLES:
        raise CommandFailed(f"the large profile has only {samples:,} samples.")
    export: Command = [DWELL, "export", bench.result, "--format"]
    # Its lightest input, without times or threads. Its own format, at this size, crashes its tab.
    bench.run([*export, "folded", "-o", "profile.txt"])

    def measure(tool: str) -> list[float]:
        if tool == PEER:
            making, opened = 0.0, ["speedscope", "profile.txt"]
        else:
            making = bench.seconds([*export, "html", "-o", "page.html"])
            opened = ["dwell", "page.html"]
        first, *answers = _browse(bench, *opened)
        return [making * 1e3 + first, *answers]

    targets = [
        Target("first view, a million samples", "ms", 1, peer="speedscope"),
        Target("a filter or zoom: median", "ms", 100, absolute=True),
        Target("a filter or zoom: slowest of 15", "ms", 100, absolute=True),
    ]
    return Benchmark(measure, targets, rounds=3, variants=["viewer"])


def viewer_mpi(bench: Workbench) -> Benchmark:
    """Ten seconds of 4,096 ranks on 128 nodes. The peer is the same job on two nodes."""
    for tool, nodes in {PEER: 2, "viewer": 128}.items():
        shape = ["--nodes", str(nodes), "--ranks", "32", "--seconds", "10"]
        bench.run([REPLAY, *shape, "--folder", tool])
        bench.run([DWELL, "merge", "-o", f"{tool}.dwell", tool])

    def measure(tool: str) -> list[float]:
        export: Command = [DWELL, "export", f"{tool}.dwell", "--format", "html", "-o", "page.html"]
        making = bench.seconds(export)
        size = (bench.folder / "page.html").stat().st_size
        return [making, size / 1e6, *_browse(bench, "job", "page.html")]

    targets = [
        Target("4,096 ranks: making the page", "s", 10, absolute=True),
        Target("its size", "MB", 20, absolute=True),
        Target("first view", "ms", 2000, absolute=True),
        Target("a panel or filter: median", "ms", 100, absolute=True),
        Target("a panel or filter: slowest of 32", "ms", 300, absolute=True),
    ]
    return Benchmark(measure, targets, rounds=3, variants=["viewer"])
