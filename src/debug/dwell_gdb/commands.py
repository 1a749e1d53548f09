"""The `dwell` commands. GDB shows their docstrings as help."""

import re
import shlex
from os.path import realpath

import gdb

from . import agent, listing, tool
from .budgets import Budgets
from .function_budget import FunctionBudget
from .region_budget import RegionBudget, Regions
from .session import Session
from .tool import Failure, say, time_text

# In the middle of a run it is no fault, and its advice is wrong.
_UNFINISHED = re.compile(r"^! This result is unfinished.*\n(?:  .*\n)*", re.MULTILINE)


class _Command(gdb.Command):
    name = ""
    completion = gdb.COMPLETE_NONE

    def __init__(self, session: Session, budgets: Budgets) -> None:
        super().__init__(f"dwell {self.name}", gdb.COMMAND_RUNNING, self.completion)
        self.session, self.budgets = session, budgets

    def words(self, argument: str, least: int = 0, most: int | None = None) -> list[str]:
        self.dont_repeat()
        try:
            words = shlex.split(argument)
        except ValueError:
            raise Failure("a quotation is not closed.") from None
        if len(words) < least or (most is not None and len(words) > most):
            raise self.misuse()
        return words

    def misuse(self) -> Failure:
        usage = str(self.__doc__).partition("Usage: ")[2].partition("\n")[0]
        return Failure(f"usage: {usage}")


class _Dwell(gdb.Command):
    """Profile the program between its stops, and stop it when it is slow."""

    def __init__(self) -> None:
        super().__init__("dwell", gdb.COMMAND_RUNNING, gdb.COMPLETE_NONE, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise Failure(f"there is no command 'dwell {argument}'. `help dwell` lists them.")
        gdb.execute("help dwell")


class _Start(_Command):
    """Profile from here on, until `dwell stop`.
    Usage: dwell start
    Only the time for which the program runs is counted. Each run has a result of its own."""

    name = "start"

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.words(argument, most=0)
        self.session.start()


class _Stop(_Command):
    """Stop profiling.
    Usage: dwell stop
    A later `dwell start` in the same run adds to the same result."""

    name = "stop"

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.words(argument, most=0)
        self.session.stop()


class _Report(_Command):
    """Show what has been profiled of the latest run.
    Usage: dwell report [RESULT] [--view NAME] [OPTION...]
    `dwell report --help` lists the views and options."""

    name = "report"

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = self.words(argument)
        is_recording = self.session.update_result()
        names_result = bool(words) and not words[0].startswith("-")
        if not names_result and not {"-h", "--help"} & set(words):
            words.insert(0, self.session.result())
        done = tool.run("report", *words)
        is_live = is_recording and realpath(words[0]) == realpath(self.session.result())
        gdb.write(_UNFINISHED.sub("", done.stdout) if is_live else done.stdout)
        gdb.write(done.stderr, gdb.STDERR)


class _List(_Command):
    """List source with each line's CPU time.
    Usage: dwell list [WHERE]
    WHERE is as for `list`, and is the selected frame's line if left out."""

    name = "list"
    completion = gdb.COMPLETE_LOCATION

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            listing.show(self.session.result(), argument)
        except gdb.error as error:
            raise Failure(str(error)) from None


class _Stops(_Command):
    """Choose whether each stop shows the time and hotspots since the last.
    Usage: dwell stops on|off
    It is on at first, and applies while profiling."""

    name = "stops"

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument not in ("on", "off"):
            raise self.misuse()
        self.session.shows_stops = argument == "on"


class _Options(_Command):
    """Set the options of recording, from the next run or attach on.
    Usage: dwell options [-o FILE] [-F HZ] [-a LIST] [--sampler NAME] [--no-runtime-support]
    They replace all earlier ones."""

    name = "options"

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = self.words(argument)
        if {"--", "--args", "-h", "--help"} & set(words):
            raise self.misuse()
        tool.run("debug", "--extension", *words)
        self.session.options = words


class _Break(_Command):
    """Stop the program when a call or a region exceeds its budget.
    Usage: dwell break FUNCTION TIME, or dwell break --region NAME TIME
    TIME is in seconds, or has a unit as in 10ms. The slow case's frame is selected.
    The budget gets a breakpoint's number, for `delete`, `disable`, `ignore` and `commands`."""

    name = "break"
    regions = Regions()
    completion = gdb.COMPLETE_LOCATION

    def invoke(self, argument: str, from_tty: bool) -> None:
        *subject, time = self.words(argument, least=2)
        limit_ns = tool.parse_time(time)
        is_region = subject[0] == "--region" and len(subject) == 2
        if not all(subject) or (subject[0].startswith("--") and not is_region):
            raise self.misuse()
        try:
            budget = (
                RegionBudget(self.budgets, self.regions, subject[1], limit_ns)
                if is_region
                else FunctionBudget(self.budgets, " ".join(subject), limit_ns)
            )
        except RuntimeError as error:
            raise Failure(str(error)) from None
        number = self.budgets.add(budget)
        awaited = "libdwell" if is_region else "a library that has it"
        wait = f" It waits for {awaited} to be loaded." if budget.hook.pending else ""
        say(f"budget {number}: {time_text(limit_ns)} for {budget.subject}.{wait}")


class _Budgets(_Command):
    """List the budgets of `dwell break`.
    Usage: dwell budgets"""

    name = "budgets"

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.words(argument, most=0)
        if not self.budgets.by_number:
            say("there are no budgets. `dwell break` sets one.")
            return
        row = "{:<5}{:<10}{:>8}{:>9}{:>10}  {}\n".format
        gdb.write(row("Num", "State", "Budget", "Timed", "Exceeded", "What"))
        for number, budget in self.budgets.by_number.items():
            state = "pending" if budget.hook.pending else "enabled"
            state = state if budget.is_enabled else "disabled"
            timed = budget.timed if budget.counts_cases else "-"
            figures = (time_text(budget.limit_ns), timed, budget.exceeded)
            gdb.write(row(number, state, *figures, tool.printable(budget.subject)))


class _Delete(_Command):
    """Delete budgets, or all of them.
    Usage: dwell delete [NUMBER...]"""

    name = "delete"

    def invoke(self, argument: str, from_tty: bool) -> None:
        known = [str(number) for number in self.budgets.by_number]
        numbers = self.words(argument) or known
        for number in numbers:
            if number not in known:
                raise Failure(f"there is no budget {number}. `dwell budgets` lists them.")
        if numbers:
            gdb.execute(f"delete {' '.join(numbers)}")


def register() -> None:
    # Budgets hear of a stop first and of its end last, so that they leave out the session's work.
    budgets = Budgets()
    session = Session()
    gdb.events.cont.connect(budgets.on_continue)
    agent.hide()
    _Dwell()
    for command in _Command.__subclasses__():
        command.__doc__ = str(command.__doc__).replace("\n    ", "\n")
        command(session, budgets)
