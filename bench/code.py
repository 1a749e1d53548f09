"""What it takes to see inside the hot functions of a large program that has debug data."""

import time

from bench.figures import PEER, Benchmark, Target
from bench.workbench import DWELL, PERF_STACKS, Command, Workbench

FUNCTION = "_PyEval_EvalFrameDefault"
SCRIPT = """
import ast, inspect, time, typing
source = inspect.getsource(typing)
while time.process_time() < 3:
    ast.unparse(ast.parse(source))
open("ended", "w").close()
"""


def annotate(bench: Workbench) -> Benchmark:
    """The function is the interpreter's loop, of some 20,000 instructions."""

    def measure(tool: str) -> list[float]:
        bench.run([*bench.recorder(tool, perf_options=PERF_STACKS), "python3-dbg", "-c", SCRIPT])
        answer_seconds = time.time() - (bench.folder / "ended").stat().st_mtime
        view: Command = [DWELL, "report", bench.result, "--view=annotate", "--function", FUNCTION]
        if tool == PEER:
            answer_seconds += bench.seconds(bench.reporter(tool))
            view = ["perf", "annotate", "--stdio", "-i", bench.result, FUNCTION]
        return [answer_seconds * 1e3, bench.seconds(view) * 1e3]

    targets = [
        Target("end of python3-dbg to the answer", "ms", 0.2, aim=0.05),
        Target("annotating its largest function", "ms", 0.2),
    ]
    return Benchmark(measure, targets, rounds=3)
