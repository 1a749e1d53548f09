"""What the modules share: the dwell program, speaking in its voice, and questions to GDB."""

import json
import re
import signal
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gdb

_ROOT = Path(__file__).resolve().parents[3]  # the build folder, or the prefix
DWELL = str(_ROOT / "dwell" if (_ROOT / "dwell").is_file() else _ROOT / "bin" / "dwell")

_UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _voiced(message: str) -> str:
    return "dwell: " + printable(message).replace("\n", "\n       ")


def say(message: str) -> None:
    gdb.write(_voiced(message) + "\n")


class Failure(gdb.GdbError):
    """GDB prints it without a traceback, and ends the script that it is in."""

    def __init__(self, message: str) -> None:
        super().__init__(_voiced(message))
        self.message = message


def run(*arguments: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [DWELL, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        raise gdb.GdbError(done.stderr.rstrip())
    return done


def rows(result: str, view: str, *options: str) -> list[dict[str, Any]]:
    report = run("report", result, "--view", view, "--format", "json", *options)
    return list(json.loads(report.stdout)["rows"])


def time_text(ns: int) -> str:
    unit = next((unit for unit, size in _UNITS.items() if ns >= size), "ns")
    amount = ns / _UNITS[unit]
    return f"{amount:.0f} {unit}" if amount >= 100 else f"{amount:.3g} {unit}"


def parse_time(text: str) -> int:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?|\.\d+)(s|ms|us|ns)?", text.replace("µ", "u"))
    ns = round(float(match[1]) * _UNITS[match[2] or "s"]) if match else 0
    if ns == 0:
        raise Failure(f"'{text}' is not a length of time, such as 2.5, 10ms or 500us.")
    return ns


def is_local(inferior: gdb.Inferior) -> bool:
    """Whether it is a live process of this machine, rather than a core file or a remote one."""
    connection = getattr(inferior, "connection")
    return connection is not None and bool(connection.type == "native")


def begins_call(event: object) -> bool:
    """Of the two events around a call that GDB makes in the program, whether it is the first."""
    return type(event).__name__ == "InferiorCallPreEvent"


def is_any_thread_running() -> bool:
    return any(thread.is_running() for each in gdb.inferiors() for thread in each.threads())


def start_thread(body: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=body, daemon=True)
    # GDB relies on getting all signals in its main thread.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    thread.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return thread
