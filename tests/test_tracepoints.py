"""With privilege, tracepoints show the waits of programs that the hooks cannot enter."""

import os
import signal
from pathlib import Path

import pytest
from harness import FIXTURES, IS_ROOT, MILLISECOND, await_ready, rows, run_go, wait_until
from processors import MACHINE

pytestmark = pytest.mark.modes("root-kernel")

FUTEX = {"x86_64": "202", "aarch64": "98"}[MACHINE]
REASONS = {
    "deposit": "lock",
    "audit": "sleep",
    "await_byte": "pipe",
    "await_thread": "join",
    "await_child": "child",
    "await_signal": "signal",
}


@pytest.fixture(scope="module")
def go_program(new_folder):
    folder = new_folder()
    source = FIXTURES / "recording" / "traced_pipe.go"
    run_go("build", "-o", folder / source.stem, source, cwd=folder)
    return folder / source.stem


def assert_waits_as_measured(recording, reasons):
    waits = recording.rows("waits")
    for function, reason in reasons.items():
        found = [row for row in waits if function in row["stack"].split(" > ")]
        found_ns = sum(row["wait_ns"] for row in found if row["reason"] == reason)
        assert found_ns == pytest.approx(recording.truth[function], rel=0.03), (function, found)


def assert_ledger_lock_is_blamed(recording):
    locks = [row for row in recording.rows("locks") if row["kind"] == "mutex"]
    assert [(row["object"], row["waiter"], row["holder"]) for row in locks] == [
        ("ledger_lock", "deposit", "audit")
    ]
    assert locks[0]["wait_ns"] == pytest.approx(recording.truth["deposit"], rel=0.03)


def await_deadlock(process):
    pid = await_ready(process)

    def is_stuck(thread):
        call, _, _, expected, *_ = (thread / "syscall").read_text().split() + [""] * 3
        return (call, expected) == (FUTEX, "0x2")

    wait_until(lambda: sum(map(is_stuck, Path(f"/proc/{pid}/task").iterdir())) == 2)
    return pid


def assert_deadlock_is_shown(recording):
    cycle = {row["function"]: row for row in recording.rows("deadlocks")}
    left, right = cycle["take_left"], cycle["take_right"]
    assert (left["object"], left["holder_tid"]) == ("left_lock", right["tid"])
    assert (right["object"], right["holder_tid"]) == ("right_lock", left["tid"])
    assert "right_first" in left["stack"] and "left_first" in right["stack"]


def test_static_program(profiler, program):
    recording = profiler.record("-a", "threading", program("traced_waits.c", "-static"))
    assert recording.done.stdout == "done\n" and "not recorded" not in recording.warnings
    assert_waits_as_measured(recording, REASONS)
    assert_ledger_lock_is_blamed(recording)
    kinds = {row["object"]: row["kind"] for row in recording.rows("locks")}
    assert kinds.get("is_held") == "semaphore"


def test_attached_program(profiler, program):
    target = profiler.start_plain(program("traced_waits.c"), "await")
    dwell = profiler.start("-a", "threading", "-p", await_ready(target))
    wait_until(lambda: profiler.result.exists() or dwell.poll() is not None)
    assert profiler.finish(target).stdout == "done\n"

    recording = profiler.collect(dwell)
    assert_waits_as_measured(recording, REASONS)
    assert_ledger_lock_is_blamed(recording)
    (earlier,) = [row for row in recording.rows("waits") if row["function"] == "await_start"]
    assert (earlier["reason"], earlier["unfinished"]) == ("poll", 0)


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_deadlock_from_before_the_attach(profiler, program, optimisation):
    target = profiler.start_plain(program("traced_deadlock.c", optimisation))
    recording = profiler.record("-a", "threading", "-d", "0.5", "-p", await_deadlock(target))
    assert profiler.finish(target).stdout == "done\n"
    assert_deadlock_is_shown(recording)
    (main,) = [row for row in recording.rows("waits") if row["function"] == "main"]
    assert (main["reason"], main["unfinished"]) == ("pipe", 1)
    assert main["wait_ns"] > 100 * MILLISECOND


def test_deadlock_ended_by_an_interrupt(profiler, program):
    profiler.wrapper = ["env", "--default-signal=INT"]
    dwell = profiler.start("-a", "threading", program("traced_deadlock.c", "-static"))
    pid = await_deadlock(dwell)
    # The owners are read from the program's memory, which must be there still.
    wait_until(lambda: profiler.result.exists() and len(rows(profiler.result, "threads")) == 3)
    seen_ns = rows(profiler.result, "summary")[0]["elapsed_ns"]
    wait_until(
        lambda: rows(profiler.result, "summary")[0]["elapsed_ns"] > seen_ns + 500 * MILLISECOND
    )
    os.kill(pid, signal.SIGINT)
    assert_deadlock_is_shown(profiler.collect(dwell, status=128 + signal.SIGINT))


def test_go_program(profiler, go_program):
    recording = profiler.record("-a", "threading", go_program)
    assert_waits_as_measured(recording, {"main.awaitByte": "pipe"})
    assert {row["reason"] for row in recording.rows("waits") if "sysmon" in row["stack"]} == {
        "parked"
    }


def test_bytes_go_to_their_own_file_or_to_none(profiler, program):
    def written():
        return {Path(row["file"]).name: row["written_bytes"] for row in rows(profiler.result, "io")}

    dwell = profiler.start("-a", "io", program("traced_files.c", "-static"))
    wait_until(lambda: profiler.result.exists() and sum(written().values()) >= 300_700)
    profiler.collect(dwell)
    assert (written()["lasting"], sum(written().values())) == (300_000, 300_700)


@pytest.mark.modes("kernel")
def test_without_privilege_the_way_out_is_named_once(profiler, program):
    if IS_ROOT and not profiler.mode.launcher:
        pytest.skip("needs an ordinary user with perf events")
    recording = profiler.record("-a", "threading", program("traced_waits.c", "-static"))
    (warning,) = [line for line in recording.warnings.splitlines() if "sudo" in line]
    assert "static" in warning and "tracepoints" in warning
    assert recording.rows("concurrency")
    (auditor,) = [row for row in recording.rows("threads") if row["name"] == "auditor"]
    assert auditor["blocked_ns"] + auditor["ready_ns"] > recording.truth["audit"]
