"""A budget for each pass through one of libdwell's regions.

The library does the timing, and calls a hook at the end of a pass that was too slow."""

import re
from functools import cached_property

import gdb

from .budgets import Budget, Budgets, Case, Hook
from .region_control import BUDGET_LIMIT, NAME_SIZE, RegionControl
from .stopwatch import Stopwatch
from .tool import Failure

_IN_LIBRARY = re.compile(r"dwell_region_|^regions_end$|^check_budgets")


def _hook_arguments(frame: gdb.Frame) -> tuple[gdb.Value, int]:
    """From the registers, since the library may have no debug data."""
    is_arm = frame.architecture().name().startswith("aarch64")
    name, ns = map(frame.read_register, ("x0", "x1") if is_arm else ("rdi", "rsi"))
    return name, int(ns)


def _is_named(address: gdb.Value, name: bytes) -> bool:
    wanted = (name + b"\0")[: NAME_SIZE - 1]
    return bytes(gdb.selected_inferior().read_memory(int(address), len(wanted))) == wanted


def _caller_of_library(frame: gdb.Frame) -> gdb.Frame:
    while older := frame.older():
        library = gdb.solib_name(int(frame.pc())) or ""
        if "/libdwell.so" not in library and not _IN_LIBRARY.search(frame.name() or ""):
            break
        frame = older
    return frame


class Regions:
    """The budgets that the library is to know of."""

    def __init__(self) -> None:
        self.budgets: list[RegionBudget] = []

    @cached_property
    def control(self) -> RegionControl:
        return RegionControl()

    def update(self) -> None:
        self.control.set([(each.name, each.limit_ns) for each in self.budgets if each.is_enabled])


class RegionBudget(Budget):
    counts_cases = False

    def __init__(self, budgets: Budgets, regions: Regions, name: str, limit_ns: int) -> None:
        if len(regions.budgets) == BUDGET_LIMIT:
            raise Failure(f"there can be only {BUDGET_LIMIT} budgets for regions. Delete one.")
        hook = Hook("dwell_region_over_budget", self._on_excess)
        super().__init__(budgets, f"region {name}", limit_ns, hook)
        self.name = name.encode()[: NAME_SIZE - 1]
        self._regions = regions
        regions.budgets.append(self)
        regions.update()

    def on_state(self, is_stopped: bool) -> None:
        self._regions.control.set_stopped(is_stopped)

    def enable(self, is_enabled: bool) -> None:
        super().enable(is_enabled)
        self._regions.update()

    def remove(self) -> None:
        self._regions.budgets.remove(self)
        super().remove()

    def _on_excess(self) -> None:
        frame = gdb.newest_frame()
        name, ns = _hook_arguments(frame)
        ns -= self._regions.control.untold_ns()
        if ns > self.limit_ns and _is_named(name, self.name):
            pid, tid, _ = gdb.selected_thread().ptid
            self.cases[tid] = Case(_caller_of_library(frame), Stopwatch(pid, tid, ns))
            self.end(self.cases[tid])
