"""Interrupts a thread of the program when its time is up.

The signal is SIGSTOP, which no thread can block or wait for. GDB catches it and never passes it on.
"""

import ctypes
import signal
import threading
import time

from .stopwatch import Stopwatch
from .tool import start_thread

SIGNAL = signal.SIGSTOP
SHORTEST_WAIT_NS = 100_000
LONGEST_WAIT_NS = 10**9
# The signal is lost if it meets one of those that GDB stops threads with.
REPEAT_NS = 20_000_000

_libc = ctypes.CDLL(None)


def interrupt(watch: Stopwatch) -> None:
    _libc.tgkill(watch.pid, watch.tid, SIGNAL)


class Alarm:
    def __init__(self) -> None:
        self._limits_ns: dict[Stopwatch, int] = {}
        self._changed = threading.Condition()
        self._next_look_ns = 0
        start_thread(self._keep_watch)

    def set(self, watch: Stopwatch, limit_ns: int) -> None:
        with self._changed:
            is_set = watch in self._limits_ns
            self._limits_ns[watch] = limit_ns
            if is_set or time.monotonic_ns() + limit_ns < self._next_look_ns:
                self._changed.notify()

    def cancel(self, watch: Stopwatch) -> None:
        with self._changed:
            self._limits_ns.pop(watch, None)

    def wake(self) -> None:
        """After stopwatches have been resumed."""
        with self._changed:
            self._changed.notify()

    def _look_at(self, watch: Stopwatch) -> int:
        """Returns how long it has left."""
        elapsed_ns = watch.elapsed_ns()
        if watch.goes and elapsed_ns > self._limits_ns[watch]:
            interrupt(watch)
            self._limits_ns[watch] = elapsed_ns + REPEAT_NS
        return self._limits_ns[watch] - elapsed_ns

    def _keep_watch(self) -> None:
        with self._changed:
            while True:
                left_ns = [self._look_at(watch) for watch in self._limits_ns if watch.goes]
                wait_ns = max(min([*left_ns, LONGEST_WAIT_NS]), SHORTEST_WAIT_NS)
                self._next_look_ns = time.monotonic_ns() + wait_ns
                self._changed.wait(wait_ns / 1e9)
