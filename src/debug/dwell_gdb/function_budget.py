"""A budget for each call of a function."""

import re

import gdb

from .budgets import Budget, Budgets, Case, Hook, current_tid, real_frame
from .tool import say

_RETURN = re.compile(r"^[ =>]*(0x[0-9a-f]+).*?:\t(?:repz |bnd )?ret", re.MULTILINE)


def _bare(name: str) -> str:
    return re.split(r"[(<]", name)[0].rpartition(":")[2]


class FunctionBudget(Budget):
    def __init__(self, budgets: Budgets, function: str, limit_ns: int) -> None:
        super().__init__(budgets, function, limit_ns, Hook(function, self._on_entry))
        self._is_timed: dict[int, bool] = {}  # by the address of an entry
        self._returns: dict[str, Hook] = {}

    def is_live(self, case: Case) -> bool:
        # An exception, a longjmp or a tail call leaves by no return.
        return case.frame.is_valid()

    def on_new_code(self) -> None:
        """The returns are known only by their addresses, where other code may now be."""
        for hook in self._returns.values():
            hook.remove()
        self._returns.clear()
        self._is_timed.clear()

    def enable(self, is_enabled: bool) -> None:
        super().enable(is_enabled)
        self.on_new_code()

    def _on_entry(self) -> None:
        frame = real_frame(gdb.newest_frame())
        address = int(frame.pc())
        if address not in self._is_timed:
            self._is_timed[address] = self._prepare(frame)
        outer = self.cases.get(current_tid())
        is_recursion = outer and outer.frame != frame and outer.frame.is_valid()
        if self._is_timed[address] and not is_recursion:
            self.begin(frame)

    def _on_return(self) -> None:
        case = self.cases.get(current_tid())
        if case and case.frame == real_frame(gdb.newest_frame()):
            self.end(case)

    def _prepare(self, frame: gdb.Frame) -> bool:
        if self._is_inlined_in(frame):
            say(
                f"{self.subject} is inlined in {frame.name()}, and is not timed there.\n"
                "Mark it noinline, or put a region around it."
            )
            return False
        # A command that fails here would give the prompt back, with the program still running.
        if not frame.name():
            say(f"the returns of {self.subject} cannot be found, so a narrow excess may be missed.")
            return True
        listing = gdb.execute(f"disassemble {frame.pc():#x}", to_string=True) or ""
        for address in set(_RETURN.findall(listing)) - set(self._returns):
            self._returns[address] = Hook(f"*{address}", self._on_return)
        return True

    def _is_inlined_in(self, frame: gdb.Frame) -> bool:
        names = []
        block = gdb.block_for_pc(int(frame.pc()))
        while block:
            names += [_bare(block.function.name)] if block.function else []
            block = block.superblock
        return _bare(self.subject) in names[:-1] and _bare(self.subject) != names[-1]
