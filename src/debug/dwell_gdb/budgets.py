"""Performance breakpoints: what those on functions and on regions share.

Hidden breakpoints start and end a stopwatch. When its time is up, or it ends too late, the thread
is sent a signal. The user sees the catchpoint for that signal, and can delete it, disable it or
give it commands like any other."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import gdb

from . import alarm, frames, tool
from .stopwatch import HANDOVER_NS, Stopwatch, hooks_passed
from .tool import say, time_text


class Hook(gdb.Breakpoint):
    """Calls `action`, and lets the program go on."""

    _removed: list[Hook] = []
    _last_stop = (0, 0)
    _called_there: set[Hook] = set()

    def __init__(self, where: str, action: Callable[[], None]) -> None:
        super().__init__(where, internal=True)
        self._action = action

    def stop(self) -> bool:
        if tool.is_local(gdb.selected_inferior()):
            self._action()
            self._count()
        return False

    def _count(self) -> None:
        """Several hooks at one address share a stop."""
        stop = (current_tid(), int(gdb.newest_frame().pc()))
        if stop != Hook._last_stop or self in Hook._called_there:
            hooks_passed[stop[0]] += 1
            Hook._last_stop, Hook._called_there = stop, set()
        Hook._called_there.add(self)

    def remove(self) -> None:
        """GDB may be in the middle of a walk through its breakpoints, so it is deleted later."""
        self.enabled = False
        Hook._removed.append(self)

    @staticmethod
    def delete_removed() -> None:
        while Hook._removed:
            Hook._removed.pop().delete()


@dataclass
class Case:
    """A call, or a pass through a region."""

    frame: gdb.Frame
    watch: Stopwatch
    has_ended: bool = False
    is_judged: bool = False


def real_frame(frame: gdb.Frame) -> gdb.Frame:
    """The one that it is, or is inlined in."""
    while frame.type() == gdb.INLINE_FRAME and (older := frame.older()):
        frame = older
    return frame


def current_tid() -> int:
    return gdb.selected_thread().ptid[1]


class Budget:
    counts_cases = True  # also those within the budget

    def __init__(self, budgets: Budgets, subject: str, limit_ns: int, hook: Hook) -> None:
        self.subject = subject
        self.limit_ns = limit_ns
        self.hook = hook
        self.is_enabled = True
        self.timed = self.exceeded = 0
        self.cases: dict[int, Case] = {}  # each thread's outermost
        self._budgets = budgets

    def is_live(self, case: Case) -> bool:
        """For a case of the current thread that was not seen to end."""
        return True

    def on_state(self, is_stopped: bool) -> None:
        """The program has been stopped for the user, or is about to go on."""

    def on_new_code(self) -> None:
        """A program or a library has been loaded."""

    def enable(self, is_enabled: bool) -> None:
        self.is_enabled = self.hook.enabled = is_enabled
        self.forget_cases()

    def remove(self) -> None:
        self.enable(False)
        self.hook.remove()

    def forget_cases(self) -> None:
        for tid in list(self.cases):
            self.forget(tid)

    def forget(self, tid: int) -> None:
        if case := self.cases.pop(tid, None):
            self._budgets.alarm.cancel(case.watch)

    def begin(self, frame: gdb.Frame) -> None:
        pid, tid, _ = gdb.selected_thread().ptid
        self.forget(tid)
        self.timed += 1
        self.cases[tid] = Case(frame, Stopwatch(pid, tid))
        self.cases[tid].watch.resume()
        self._budgets.alarm.set(self.cases[tid].watch, self.limit_ns)

    def end(self, case: Case) -> None:
        case.has_ended = True
        case.watch.pause()
        if case.is_judged or case.watch.elapsed_ns() <= self.limit_ns:
            self.forget(case.watch.tid)
        else:
            # It arrives before the thread's next instruction.
            alarm.interrupt(case.watch)

    def judge(self) -> Case | None:
        """The current thread's case, if it has now been found too slow."""
        case = self.cases.get(current_tid())
        if not case or case.is_judged:
            return None
        if case.watch.elapsed_ns() <= self.limit_ns:
            # The allowance for this very stop may have brought it back within the budget.
            self._budgets.alarm.set(case.watch, self.limit_ns + 4 * HANDOVER_NS)
            return None
        if not self.is_live(case):
            self.forget(case.watch.tid)
            return None
        case.is_judged = True
        case.watch.pause()
        self.exceeded += 1
        self._budgets.alarm.cancel(case.watch)
        return case


class _Verdict(gdb.Function):
    """The condition of a budget of `dwell break`: whether the program is to stop."""

    def __init__(self, should_stop: Callable[[int], bool]) -> None:
        super().__init__("_dwell_over_budget")
        self._should_stop = should_stop

    def invoke(self, *arguments: gdb.Value) -> bool:
        return self._should_stop(int(arguments[0]))


class Budgets:
    def __init__(self) -> None:
        self.by_number: dict[int, Budget] = {}
        self._catchpoints: dict[int, gdb.Breakpoint] = {}
        self._findings: dict[int, Case | None] = {}  # None for a signal that was not ours
        self._is_in_call = False
        _Verdict(self._should_stop)
        gdb.events.stop.connect(self._on_stop)
        gdb.events.inferior_call.connect(self._on_call)
        gdb.events.exited.connect(self._on_exit)
        gdb.events.new_objfile.connect(self._on_new_code)
        gdb.events.breakpoint_modified.connect(self._on_modified)
        gdb.events.breakpoint_deleted.connect(self._on_deleted)

    @cached_property
    def alarm(self) -> alarm.Alarm:
        return alarm.Alarm()

    def add(self, budget: Budget) -> int:
        # For good, or `continue` after `delete` would deliver the signal of the last stop.
        gdb.execute(f"handle {alarm.SIGNAL.name} nopass", to_string=True)
        gdb.execute(f"catch signal {alarm.SIGNAL.name}", to_string=True)
        catchpoint = max(gdb.breakpoints(), key=lambda each: each.number)
        catchpoint.condition = f"$_dwell_over_budget({catchpoint.number})"
        catchpoint.silent = True
        self.by_number[catchpoint.number] = budget
        self._catchpoints[catchpoint.number] = catchpoint
        return catchpoint.number

    def _should_stop(self, number: int) -> bool:
        signal = gdb.convenience_variable("_siginfo")
        is_ours = signal is None or int(signal["_sifields"]["_kill"]["si_pid"]) == os.getpid()
        case = self.by_number[number].judge() if is_ours and not self._is_in_call else None
        should_stop = case is not None or not is_ours
        if should_stop and self._catchpoints[number].ignore_count == 0:
            self._findings[number] = case
        return should_stop

    def _open_cases(self) -> list[Case]:
        cases = (case for budget in self.by_number.values() for case in budget.cases.values())
        return [case for case in cases if not case.has_ended and not case.is_judged]

    def _on_stop(self, _: gdb.events.StopEvent) -> None:
        running = {t.ptid[1] for each in gdb.inferiors() for t in each.threads() if t.is_running()}
        for case in self._open_cases():
            if case.watch.tid not in running:
                case.watch.pause()
        for budget in self.by_number.values():
            budget.on_state(not running)
        Hook.delete_removed()
        findings, self._findings = self._findings, {}
        for number, finding in findings.items():
            self._tell(number, finding)

    def _tell(self, number: int, case: Case | None) -> None:
        budget = self.by_number[number]
        if not case:
            say(f"the program received {alarm.SIGNAL.name}.")
        else:
            verb = "took" if case.has_ended else "has taken"
            say(
                f"budget {number} exceeded in thread {gdb.selected_thread().num}: "
                f"{budget.subject} {verb} {time_text(case.watch.elapsed_ns())}, "
                f"against {time_text(budget.limit_ns)}."
            )
            if case.frame.is_valid():
                case.frame.select()
        frames.show(gdb.selected_frame())

    def on_continue(self, event: gdb.events.ThreadEvent) -> None:
        if self._is_in_call:
            return
        for budget in self.by_number.values():
            budget.on_state(False)
        cases = self._open_cases()
        only = event.inferior_thread if gdb.parameter("non-stop") else None
        for case in cases:
            if not only or only.ptid[1] == case.watch.tid:
                case.watch.resume()
        if cases:
            self.alarm.wake()

    def _on_call(self, event: object) -> None:
        self._is_in_call = tool.begins_call(event)

    def _on_exit(self, _: gdb.events.ExitedEvent) -> None:
        for budget in self.by_number.values():
            budget.forget_cases()
        Hook.delete_removed()

    def _on_new_code(self, _: gdb.events.NewObjFileEvent) -> None:
        for budget in self.by_number.values():
            budget.on_new_code()

    def _on_modified(self, changed: gdb.Breakpoint) -> None:
        budget = self.by_number.get(changed.number)
        if budget and changed.enabled != budget.is_enabled:
            budget.enable(changed.enabled)

    def _on_deleted(self, deleted: gdb.Breakpoint) -> None:
        if budget := self.by_number.pop(deleted.number, None):
            del self._catchpoints[deleted.number]
            budget.remove()
