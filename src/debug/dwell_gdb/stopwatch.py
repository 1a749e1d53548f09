"""How long a thread would have taken without the debugger. Any of GDB's threads may use this."""

import os
import re
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

# What the kernel may spend on handing a thread to GDB and back, which no clock sets apart.
HANDOVER_NS = 50_000

# For each thread, the hidden breakpoints that it has been let past.
hooks_passed: Counter[int] = Counter()

_STATUS = re.compile(rb"\nState:\t(.).*\nvoluntary_ctxt_switches:\t(\d+)", re.DOTALL)


class _Reading(NamedTuple):
    wall_ns: int
    running_ns: int
    ready_ns: int
    turns: int  # on a CPU
    halts: int  # sleeps, and stops for the debugger other than the present one
    hooks: int
    debugger_busy_ns: int
    debugger_turns: int


def _read_file(pid: int, tid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/task/{tid}/{name}", "rb", buffering=0) as file:
        return file.read()


def debugger_work() -> tuple[int, int]:
    """The time for which GDB has run or waited for a CPU, and its turns on one."""
    _, ready_ns, turns = map(int, _read_file(os.getpid(), os.getpid(), "schedstat").split())
    return time.process_time_ns() + ready_ns, turns


def ready_times_ns(pid: int) -> dict[int, int]:
    """How long each thread has waited for a CPU. Threads may be missing while some end."""
    times_ns = {}
    with suppress(OSError):
        for tid in map(int, os.listdir(f"/proc/{pid}/task")):
            times_ns[tid] = int(_read_file(pid, tid, "schedstat").split()[1])
    return times_ns


def _read(pid: int, tid: int) -> _Reading:
    running_ns, ready_ns, turns = map(int, _read_file(pid, tid, "schedstat").split())
    status = _STATUS.search(_read_file(pid, tid, "status"))
    halts = int(status[2]) - (status[1] == b"t") if status else 0
    own = (running_ns, ready_ns, turns, halts, hooks_passed[tid])
    return _Reading(time.monotonic_ns(), *own, *debugger_work())


def _own_ns(start: _Reading, end: _Reading) -> int:
    """Running and blocked time. Waiting for a CPU is left out, since every stop causes some."""
    spent = _Reading(*(after - before for before, after in zip(start, end)))
    own_ns = spent.running_ns
    # Blocked time is only an estimate, so it is not guessed at where the thread never slept. A hook
    # halts it twice: at the breakpoint, and after the step over that.
    if spent.halts > max(2 * spent.hooks, 1):
        own_ns = max(own_ns, spent.wall_ns - spent.ready_ns - spent.debugger_busy_ns)
    return max(own_ns - min(spent.turns, spent.debugger_turns) * HANDOVER_NS, 0)


class Stopwatch:
    """It is for a thread that is stopped. It stands still for good when the thread has ended."""

    def __init__(self, pid: int, tid: int, earlier_ns: int = 0) -> None:
        self.pid, self.tid = pid, tid
        self._state: tuple[int, _Reading | None] = (earlier_ns, None)  # to change in one step

    @property
    def goes(self) -> bool:
        return self._state[1] is not None

    def elapsed_ns(self) -> int:
        earlier_ns, since = self._state
        now = since and self._read()
        return earlier_ns + (_own_ns(since, now) if since and now else 0)

    def pause(self) -> None:
        self._state = (self.elapsed_ns(), None)

    def resume(self) -> None:
        if not self.goes:
            self._state = (self._state[0], self._read())

    def _read(self) -> _Reading | None:
        try:
            return _read(self.pid, self.tid)
        except OSError:
            self._state = (self._state[0], None)
            return None
