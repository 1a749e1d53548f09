"""How long a thread would have taken without the debugger. Any of GDB's threads may use this."""

import os
import time
from typing import NamedTuple

# What the kernel may spend on handing the thread to GDB and back, which no clock sets apart.
HANDOVER_NS = 50_000


class _Reading(NamedTuple):
    wall_ns: int
    running_ns: int
    ready_ns: int
    turns: int  # on a CPU
    debugger_busy_ns: int
    debugger_turns: int


def _scheduler_counts(pid: int, tid: int) -> list[int]:
    with open(f"/proc/{pid}/task/{tid}/schedstat", "rb", buffering=0) as file:
        return [int(word) for word in file.read(128).split()]


def _read(pid: int, tid: int) -> _Reading:
    running_ns, ready_ns, turns = _scheduler_counts(pid, tid)
    _, debugger_ready_ns, debugger_turns = _scheduler_counts(os.getpid(), os.getpid())
    busy_ns = time.process_time_ns() + debugger_ready_ns
    return _Reading(time.monotonic_ns(), running_ns, ready_ns, turns, busy_ns, debugger_turns)


def _own_ns(start: _Reading, end: _Reading) -> int:
    """Running and blocked time. Waiting for a CPU is left out, since every stop causes some."""
    spent = _Reading(*(after - before for before, after in zip(start, end)))
    free_ns = spent.wall_ns - spent.ready_ns - spent.debugger_busy_ns
    handovers = min(spent.turns, spent.debugger_turns)
    return max(max(spent.running_ns, free_ns) - handovers * HANDOVER_NS, 0)


class Stopwatch:
    """It starts at once, and stands still for good when its thread has ended."""

    def __init__(self, pid: int, tid: int) -> None:
        self.pid, self.tid = pid, tid
        self._state: tuple[int, _Reading | None] = (0, None)  # one value, to change in one step
        self.resume()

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
