"""Keeps a recording of each run in step with GDB: its clock goes only while the program does."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gdb

from . import tool
from .recorder import Progress, Recorder
from .tool import Failure, say, time_text

# A shorter step says more about the debugger than about the program.
SHORTEST_STEP_NS = 1_000_000
HOTSPOTS_SHOWN = 3


class Session:
    def __init__(self) -> None:
        self.options: list[str] = []
        self.shows_stops = True
        self._is_profiling = False  # from `dwell start` to `dwell stop`, over any number of runs
        self._result = ""  # of the latest run that was profiled
        self._is_in_call = False
        self._forget_run()
        inferior = gdb.selected_inferior()
        self._pid = inferior.pid if tool.is_local(inferior) else 0

        self._ticket = os.memfd_create("dwell-ticket")
        self._ticket_path = f"/proc/{os.getpid()}/fd/{self._ticket}"
        self._wrapper = shlex.join([tool.DWELL, "debug-wrapper", self._ticket_path])
        if not gdb.parameter("exec-wrapper"):
            gdb.execute(f"set exec-wrapper {self._wrapper}")

        self._listen("new_thread", self._on_thread)
        self._listen("cont", self._on_continue)
        self._listen("stop", self._on_stop)
        self._listen("inferior_call", self._on_call)
        self._listen("exited", self._on_exit)
        self._listen("gdb_exiting", lambda _: self._end(-1, 0))

    def start(self) -> None:
        if self._is_profiling:
            say("already profiling.")
        elif self._pid == 0 and gdb.selected_inferior().pid != 0:
            raise Failure("only a live process on this machine can be profiled.")
        elif self._pid == 0:
            say("profiling will start with the program.")
        elif self._now.path:
            since = f"{self._now.elapsed_ns / 1e9:.6f}"
            say(f"profiling again. For this part alone: dwell report --from {since}")
        else:
            self._begin()
        self._is_profiling = True
        if tool.is_any_thread_running():
            self._set_clock(True)

    def stop(self) -> None:
        if not self._is_profiling:
            raise Failure("not profiling. `dwell start` begins.")
        self._is_profiling = False
        self._set_clock(False)
        if self._now.path:
            self._order("commit")
            self._tell_total()

    def update_result(self) -> bool:
        """Returns whether one is being recorded."""
        if self._now.path:
            self._order("commit")
        return bool(self._now.path)

    def result(self) -> str:
        """The path of the latest result, which is brought up to date."""
        self.update_result()
        if not self._result:
            raise Failure("nothing has been profiled. Say `dwell start`, and let the program run.")
        return self._result

    def _forget_run(self) -> None:
        self._recorder: Recorder | None = None
        self._is_launching = False
        self._clock_goes = False
        self._now = self._shown = Progress()

    def _listen(self, name: str, handle: Callable[[Any], None]) -> None:
        def listener(event: Any) -> None:
            try:
                handle(event)
            except gdb.GdbError as failure:
                gdb.write(f"{failure}\n", gdb.STDERR)

        getattr(gdb.events, name).connect(listener)

    def _order(self, word: str, first: int = 0, second: int = 0) -> None:
        assert self._recorder
        try:
            self._now = self._recorder.order(word, first, second)
        except Failure:
            self._is_profiling = False
            self._forget_run()
            raise

    def _begin(self) -> None:
        if not self._recorder:
            self._attach()
        self._order("begin")
        assert self._recorder
        self._result = os.path.join(self._recorder.folder, self._now.path)
        say(f"profiling into {self._now.path}.")

    def _attach(self) -> None:
        try:
            self._recorder = Recorder(self._ticket_path, [*self.options, "-p", str(self._pid)])
        except Failure as failure:
            self._is_profiling = False
            advice = (
                "\nTo get the agent, `run` the program from this GDB, through a shell and with "
            )
            advice += "Dwell's exec-wrapper."
            raise Failure(failure.message + advice * ("agent" in failure.message)) from None

    def _set_clock(self, goes: bool) -> None:
        if goes and not self._now.path:
            self._begin()
        if goes != self._clock_goes:
            self._order("run" if goes else "hold")
            self._clock_goes = goes

    def _on_thread(self, event: gdb.events.NewThreadEvent) -> None:
        inferior = event.inferior_thread.inferior
        if self._pid != 0 or not tool.is_local(inferior):
            return
        self._pid = inferior.pid
        is_wrapped = gdb.parameter("exec-wrapper") == self._wrapper
        if is_wrapped and gdb.parameter("startup-with-shell") and not inferior.was_attached:
            self._prepare_launch(inferior)

    def _prepare_launch(self, inferior: gdb.Inferior) -> None:
        """The process is still GDB's shell. If the agent is ever to get in, it must do so now."""
        shown = gdb.execute("show args", to_string=True) or ""
        arguments = gdb.string_to_argv(shown.partition('"')[2].rpartition('"')[0])
        command = [str(inferior.progspace.filename), *arguments]
        # No profile may be wanted. If one is, `dwell start` attaches, and meets the same obstacle.
        with suppress(Failure):
            self._recorder = Recorder(self._ticket_path, [*self.options, "--", *command])
            self._is_launching = True

    def _on_continue(self, _: gdb.events.ThreadEvent) -> None:
        if self._is_launching:
            self._is_launching = False
            os.ftruncate(self._ticket, 0)
            self._order("follow", self._pid)
        if self._is_profiling and self._pid != 0 and not self._is_in_call:
            self._set_clock(True)

    def _on_call(self, event: object) -> None:
        self._is_in_call = tool.begins_call(event)

    def _on_stop(self, event: gdb.events.StopEvent) -> None:
        if not self._clock_goes or tool.is_any_thread_running():
            return
        self._set_clock(False)
        if self.shows_stops and not _is_silent(event):
            self._tell_step()

    def _on_exit(self, event: gdb.events.ExitedEvent) -> None:
        others = [other for other in gdb.inferiors() if other != event.inferior]
        heirs = [other.pid for other in others if other.pid != 0 and tool.is_local(other)]
        if self._pid in heirs:
            return
        self._pid = heirs[0] if heirs else 0
        if heirs and self._recorder:
            self._order("follow", self._pid)
        elif hasattr(event, "exit_code"):
            self._end(event.exit_code, 0)
        else:
            signal = gdb.convenience_variable("_exitsignal")
            self._end(*((-1, 0) if signal is None else (128 + int(signal), int(signal))))

    def _end(self, status: int, signal: int) -> None:
        os.ftruncate(self._ticket, 0)
        if recorder := self._recorder:
            self._order("end", status, signal)
            recorder.close()
            if self._now.path:
                self._tell_total()
        self._forget_run()

    def _tell_total(self) -> None:
        elapsed_ns, cpu_ns, path = self._now
        say(f"{time_text(elapsed_ns)} elapsed and {time_text(cpu_ns)} of CPU are in {path}.")

    def _tell_step(self) -> None:
        before, self._shown = self._shown, self._now
        elapsed_ns = self._now.elapsed_ns - before.elapsed_ns
        cpu_ns = self._now.cpu_ns - before.cpu_ns
        if elapsed_ns < SHORTEST_STEP_NS:
            say(f"under {time_text(SHORTEST_STEP_NS)} since the last stop.")
            return
        text = f"{time_text(elapsed_ns)} since the last stop"
        if cpu_ns >= SHORTEST_STEP_NS:
            since = ("--from", f"{before.elapsed_ns + 1}ns", "--top", str(HOTSPOTS_SHOWN))
            hotspots = [
                f"{row['function']} {row['self_share']:.0%}"
                for row in tool.rows(self.result(), "functions", *since)
                if row["self_share"] >= 0.01
            ]
            text += f", {time_text(cpu_ns)} of CPU: {', '.join(hotspots)}"
        say(text + ".")


def _is_silent(event: gdb.events.StopEvent) -> bool:
    """Whether it is a script's own stop, which GDB does not show either."""
    hits = getattr(event, "breakpoints", [])
    return bool(hits) and all(hit.is_valid() and hit.silent for hit in hits)
