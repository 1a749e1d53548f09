"""Runs Dwell and perf on equal terms, in a scratch folder."""

import json
import os
import re
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.figures import PEER, SAMPLERS, Comparison, Target

ROOT = Path(__file__).resolve().parent.parent
DWELL = Path(os.environ.get("DWELL_BUILD", ROOT / "build")).resolve() / "dwell"
PERF_STACKS = ("-z", "--call-graph", "dwarf")

Command = Sequence[str | Path]


class CommandFailed(Exception):
    """Its message has the command and what it printed."""


@dataclass(frozen=True)
class MemoryReading:
    """Of one process, without its children, which rusage would include."""

    seconds: float
    peak_bytes: int
    anonymous_bytes: int


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.result = folder / "result"
        # perf keeps its cache under HOME, and no debuginfod server may take part.
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def build_probe(self, name: str, *options: str) -> Path:
        source = ROOT / "bench" / "probes" / f"{name}.c"
        self.run(["gcc", "-O2", "-g", "-pthread", *options, "-o", name, source])
        return self.folder / name

    def recorder(self, tool: str, hertz: int = 1000, perf_options: Command = ()) -> Command:
        """The words that record the command after them into a fresh `result`."""
        self.result.unlink(missing_ok=True)
        common: Command = ["-F", str(hertz), "-o", self.result, "--"]
        if tool == PEER:
            return ["perf", "record", "--no-bpf-event", *perf_options, *common]
        return [DWELL, "run", "--sampler", tool, *common]

    def analyser(self, sampler: str, *options: str) -> Command:
        """Dwell's recorder, with further options."""
        *start, separator = self.recorder(sampler)
        return [*start, *options, separator]

    def reporter(self, tool: str) -> Command:
        if tool == PEER:
            return ["perf", "report", "--stdio", "--no-inline", "-i", self.result]
        return [DWELL, "report", self.result, "--view", "top-down"]

    def count_samples(self, tool: str) -> int:
        if tool == PEER:
            return len(self.run(["perf", "script", "-G", "-F", "tid", "-i", self.result]).split())
        summary = self.run([DWELL, "report", self.result, "--view", "summary", "--format", "json"])
        return int(json.loads(summary)["rows"][0]["samples"])

    def run(self, command: Command) -> str:
        self._finish(self._start(command))
        return (self.folder / "stdout").read_text(errors="replace")

    def seconds(self, command: Command) -> float:
        start = time.perf_counter()
        self._finish(self._start(command))
        return time.perf_counter() - start

    def watch_memory(self, command: Command) -> list[MemoryReading]:
        start = time.perf_counter()
        process = self._start(command)
        readings = []
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if sizes := re.findall(r"^(?:VmHWM|RssAnon):\s*(\d+) kB", status, re.MULTILINE):
                peak, anonymous = (1024 * int(size) for size in sizes)
                readings.append(MemoryReading(time.perf_counter() - start, peak, anonymous))
            time.sleep(0.003)
        self._finish(process)
        return readings

    def _start(self, command: Command) -> subprocess.Popen[bytes]:
        with open(self.folder / "stdout", "w") as out, open(self.folder / "stderr", "w") as errors:
            return subprocess.Popen(
                command, cwd=self.folder, env=self._environment, stdout=out, stderr=errors
            )

    def _finish(self, process: subprocess.Popen[bytes]) -> None:
        if process.wait() != 0:
            errors = (self.folder / "stderr").read_text(errors="replace")
            raise CommandFailed(f"{process.args!r} gave {process.returncode}:\n{errors}")


@dataclass(frozen=True)
class Race(Comparison):
    """Whole commands, timed by `dwell bench`. `command` takes PEER or one of `variants`."""

    bench: Workbench
    command: Callable[[str], Command]
    target: Target  # in ms
    rounds: int
    variants: Sequence[str] = SAMPLERS

    def compare(self, rounds: int | None) -> list[str]:
        commands = [shlex.join(map(str, self.command(tool))) for tool in (PEER, *self.variants)]
        options = ["--runs", str(rounds or self.rounds), "--format", "json"]
        options += ["--prepare", shlex.join(["rm", "-f", str(self.bench.result)])]
        peer, *rows = json.loads(self.bench.run([DWELL, "bench", *options, *commands]))["rows"]
        return [
            self.target.line(
                variant,
                row["wall_ns"] / 1e6,
                peer["wall_ns"] / 1e6,
                row["ratio"],
                f" ({row['ratio_low']:.2f} to {row['ratio_high']:.2f})"
                if row["confidence"]
                else "",
            )
            for variant, row in zip(self.variants, rows)
        ]
