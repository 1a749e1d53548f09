"""Tells libdwell of the budgets, and of the time for which GDB has held the program.

The block that is written is RegionControl, of src/timing/regions/control.h."""

import os
import struct
import threading
import time
from contextlib import suppress
from typing import Any

import gdb

from . import tool
from .stopwatch import HANDOVER_NS, debugger_work, ready_times_ns

BUDGET_LIMIT = 16
NAME_SIZE = 256
STOPPED_OFFSET = 8
BUDGETS_OFFSET = 16
# GDB announces no stop that it makes for a condition or a library, so the library is told often.
TELLING_INTERVAL_S = 0.002
BURST_NS = 100_000_000


def _find_block() -> int | None:
    try:
        return int(gdb.parse_and_eval("&dwell_region_control"))
    except gdb.error:
        return None


class RegionControl:
    def __init__(self) -> None:
        self._budgets: list[tuple[bytes, int]] = []
        self._changed = threading.Condition()
        self._memory = -1  # the program's, while the block's address is known
        self._pid = self._address = 0
        self._library = ""
        self._queues: tuple[int, dict[int, int]] = (0, {})  # when they were read
        self._is_current = False  # a library that is linked in comes with no event
        self._is_stopped = True
        # Earlier stops are unknown. This outweighs them, so no pass that is open now is judged.
        self._stopped_ns = time.monotonic_ns()
        teller = tool.start_thread(self._keep_telling)
        self._teller_clock = time.pthread_getcpuclockid(teller.ident or 0)
        self._told = self._read_clocks()
        gdb.events.new_objfile.connect(lambda _: self._publish())
        gdb.events.exited.connect(lambda _: self._let_go())
        getattr(gdb.events, "free_objfile").connect(self._on_unload)

    def set(self, budgets: list[tuple[bytes, int]]) -> None:
        self._budgets = budgets
        self.set_stopped(not tool.is_any_thread_running())
        self._publish()

    def set_stopped(self, is_stopped: bool) -> None:
        if not self._is_current and not is_stopped:
            self._publish()
            self._is_current = True
        with self._changed:
            self._tell()
            self._is_stopped = is_stopped
            self._changed.notify()

    def untold_ns(self) -> int:
        """In a hook: what the library has yet to hear of, from stops before the present one."""
        with self._changed:
            _, busy_ns, turns = self._read_clocks()
            return busy_ns - self._told[1] if turns - self._told[2] > 1 else 0

    def _read_clocks(self) -> tuple[int, int, int]:
        busy_ns, turns = debugger_work()
        busy_ns += turns * HANDOVER_NS - time.clock_gettime_ns(self._teller_clock)
        return time.monotonic_ns(), busy_ns, turns

    def _write(self, offset: int, data: bytes) -> None:
        with suppress(OSError):  # the program may be ending
            os.pwrite(self._memory, data, self._address + offset)

    def _tell(self) -> None:
        with self._changed:
            before, self._told = self._told, self._read_clocks()
            wall_ns, busy_ns, turns = (now - then for then, now in zip(before, self._told))
            if self._is_stopped:
                self._stopped_ns += wall_ns
            elif turns > 0 or busy_ns > wall_ns // 2:
                self._stopped_ns += max(busy_ns, 0) + self._queued_ns()
            else:
                return
            self._write(STOPPED_OFFSET, struct.pack("q", self._stopped_ns))

    def _queued_ns(self) -> int:
        """While stops come thick and fast, the waits for a CPU that follow them are theirs."""
        then_ns, before = self._queues
        now_ns, after = self._queues = time.monotonic_ns(), ready_times_ns(self._pid)
        waits_ns = [after[tid] - before[tid] for tid in after.keys() & before.keys()]
        return max(waits_ns, default=0) if now_ns - then_ns < BURST_NS else 0

    def _keep_telling(self) -> None:
        with self._changed:
            while True:
                self._changed.wait_for(lambda: self._memory >= 0 and not self._is_stopped)
                self._tell()
                self._changed.wait(TELLING_INTERVAL_S)

    def _on_unload(self, event: Any) -> None:
        if os.path.realpath(event.objfile.filename or "") == self._library:
            self._let_go()

    def _let_go(self) -> None:
        with self._changed:
            if self._memory >= 0:
                os.close(self._memory)
            self._memory = -1
            self._is_current = False

    def _publish(self) -> None:
        inferior = gdb.selected_inferior()
        address = _find_block() if inferior.pid != 0 and tool.is_local(inferior) else None
        with self._changed, suppress(OSError):
            self._let_go()
            if address is None:
                return
            # GDB's own way to write is not for other threads, nor for a program that runs.
            self._memory = os.open(f"/proc/{inferior.pid}/mem", os.O_WRONLY)
            self._pid, self._address = inferior.pid, address
            self._library = os.path.realpath(gdb.solib_name(address) or "/")
            table = (struct.pack(f"q{NAME_SIZE}s", ns, name) for name, ns in self._budgets)
            self._write(BUDGETS_OFFSET, b"".join(table))
            self._write(0, struct.pack("IIq", True, len(self._budgets), self._stopped_ns))
            self._changed.notify()
