"""Waits that never end."""

import os
import signal
import time

import pytest
from harness import await_ready, report, rows
from made_results import THREADING, Builder, dwell, pick

INTERRUPTED = {"exit_status": 130, "exit_signal": 2}


def stuck(holders, **facts):
    """Each thread waits to the end for a lock that the given thread holds."""
    made = Builder(**THREADING | facts).add("main", 60)
    made.threads += [(n, 1, 99 + n, f"t{n}", 0, None, 1) for n in range(2, 5)]
    for thread, holder in holders.items():
        lock = made.object("mutex", f"lock{holder}")
        stack = f"run take{thread}@7"
        made.wait(stack, "lock", 100, 1000, thread, lock, holder=holder, unfinished=True)
    return made


def test_a_cycle_is_told_from_those_behind_it(tmp_path):
    result = stuck({1: 2, 2: 3, 3: 2, 4: 4}, **INTERRUPTED).write(tmp_path / "r")
    assert pick(rows(result, "deadlocks"), "cycle", "tid", "object", "holder_tid", "stack") == [
        (1, 101, "lock3", 102, "run > take2 (app.c:7)"),
        (1, 102, "lock2", 101, "run > take3 (app.c:7)"),
        (2, 103, "lock4", 103, "run > take4 (app.c:7)"),
        (None, 100, "lock2", 101, "run > take1 (app.c:7)"),
    ]


@pytest.mark.parametrize("view", ["summary", "functions", "waits", "locks", "critical-path"])
def test_every_view_warns(tmp_path, view):
    warning = report(stuck({2: 3, 3: 2}).write(tmp_path / "r"), view)["warnings"][0]
    assert "deadlock" in warning and "take2" in warning and "take3" in warning


def test_the_summary_says_it_once(tmp_path):
    text = dwell("report", stuck({2: 3, 3: 2}).write(tmp_path / "r")).stdout
    assert text.count("There is a deadlock") == 1 and text.endswith("--view deadlocks\n")


def test_a_chain_is_no_deadlock(tmp_path):
    document = report(stuck({1: 2, 2: 3}, **INTERRUPTED).write(tmp_path / "r"), "deadlocks")
    assert pick(document["rows"], "cycle") == [(None,), (None,)]
    assert "deadlock" not in " ".join(document["warnings"])


def interrupt(profiler, program, how):
    process = profiler.start("-a", "threading", program("hang_locks.c"), how)
    await_ready(process)
    time.sleep(0.6)
    os.killpg(process.pid, signal.SIGINT)
    return profiler.collect(process, 128 + signal.SIGINT)


@pytest.mark.parametrize(
    "how, cycle",
    [
        ("cycle", {("left_then_right", "right_lock"), ("right_then_left", "left_lock")}),
        ("self", {("lock_twice", "left_lock")}),
    ],
)
def test_a_real_deadlock(profiler, program, how, cycle):
    recording = interrupt(profiler, program, how)
    found = [row for row in recording.rows("deadlocks") if row["cycle"]]
    assert set(pick(found, "function", "object")) == cycle
    assert "There is a deadlock" in recording.done.stderr


def test_a_plain_hang(profiler, program):
    recording = interrupt(profiler, program, "condition")
    found = pick(recording.rows("deadlocks"), "cycle", "function", "object")
    assert found == [(None, "await_nothing", "never")]
    assert pick(recording.rows("findings"), "kind") == [("hang",)]


def test_a_thread_parked_at_exit_is_no_news(profiler, program):
    recording = profiler.record("-a", "threading", program("hang_locks.c"), "parked")
    assert recording.rows("deadlocks") == []
    assert {row["kind"] for row in recording.rows("findings")} <= {"ready"}
