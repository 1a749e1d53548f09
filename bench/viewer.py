"""The viewer on a large profile, beside speedscope on the same one."""

import shutil

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, ROOT, Command, CommandFailed, Workbench

SAMPLES = 1_000_000
HERTZ = 20_000


def viewer(bench: Workbench) -> Benchmark:
    """Dwell's time includes making the page. Speedscope's file is ready, and its page is loaded."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or "chromium"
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
        driver = ROOT / "bench" / "viewer.mjs"
        first, *answers = map(float, bench.run(["node", driver, chromium, *opened]).split())
        return [making * 1e3 + first, *answers]

    targets = [
        Target("first view, a million samples", "ms", 1, peer="speedscope"),
        Target("a filter or zoom: median", "ms", 100, absolute=True),
        Target("a filter or zoom: slowest of 15", "ms", 100, absolute=True),
    ]
    return Benchmark(measure, targets, rounds=3, variants=["viewer"])
