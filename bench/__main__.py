"""Runs benchmarks and prints their figures. A missed target is a figure too, and no failure."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.benchmarks import BENCHMARKS
from bench.figures import HEADING
from bench.workbench import CommandFailed, Workbench


def parse_arguments() -> argparse.Namespace:
    known = ", ".join(BENCHMARKS)
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {known}; all by default")
    parser.add_argument("--rounds", type=int, help="how many runs each median is taken from")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark '{name}'; there are {known}")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print(HEADING, flush=True)
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="dwell-bench-") as folder:
            try:
                lines = BENCHMARKS[name](Workbench(Path(folder))).compare(arguments.rounds)
            except CommandFailed as failure:
                sys.exit(f"bench: {failure}\nMost benchmarks need perf events; see `dwell doctor`.")
        print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    main()
