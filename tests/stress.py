"""What the tests of survival share: the torture program, and the evidence of a run that failed."""

import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import BUILD, run

# Set by `make stress`. Without them, each test runs a few cases.
RUNS = int(os.environ.get("STRESS_RUNS", 0))
KILLS = int(os.environ.get("STRESS_KILLS", 0))
SEED = int(os.environ.get("STRESS_SEED", 1))
PATIENCE_SECONDS = 60

CALLS = ("--count-in", "torture_plugin*", "--trace", "descend", "--trace", "handle")
ALL_ANALYSES = ("-a", "threading,io,heap,regions", *CALLS)


def members_of(session):
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getsid(int(folder.name)) == session:
                yield folder


def note_stacks(session, notes):
    """Where each thread of a session is, in the kernel and in its own code."""
    for folder in members_of(session):
        for name in ("status", "wchan", "syscall", "stack"):
            for file in folder.glob(f"task/*/{name}"):
                with suppress(OSError):
                    notes.write(f"== {file}\n{file.read_text()}\n")
        stacks = ("gdb", "-batch", "-nx", "-p", folder.name, "-ex", "thread apply all backtrace")
        with suppress(subprocess.TimeoutExpired):
            notes.write(run(*stacks, check=False).stdout)


def await_end(profiler, process):
    """Waits until Dwell and the program have both closed their output."""
    try:
        stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        with open(profiler.folder / "hang", "w", errors="replace") as notes:
            note_stacks(process.pid, notes)
        raise AssertionError(f"it hung: {process.args}") from None
    told = f"$ {shlex.join(process.args)}\n{stdout}{stderr}status {process.returncode}\n"
    (profiler.folder / "output").write_text(told, errors="replace")
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


@contextmanager
def keeping_evidence(profiler):
    """If the body fails, keeps the profiler's folder: a race may not show again for days."""
    try:
        yield
    except AssertionError as failure:
        (BUILD / "stress").mkdir(exist_ok=True)
        kept = tempfile.mkdtemp(dir=BUILD / "stress")
        shutil.copytree(profiler.folder, kept, dirs_exist_ok=True)
        raise AssertionError(f"the evidence is in {kept}") from failure
