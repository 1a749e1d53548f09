"""The waits view, against what each waiter measured."""

import os
from collections import Counter

import pytest
from harness import Recording
from wait_checks import THREADING, assert_near


def test_each_wait_has_its_reason(profiler, program):
    recording = profiler.record(*THREADING, program("wait_reasons.c"))
    found = Counter()
    for row in recording.rows("waits"):
        found[row["function"], row["reason"]] += row["wait_ns"]
    assert len(recording.truth) == 15
    for function, truth_ns in recording.truth.items():
        assert_near(found[function, function.partition("_")[0]], truth_ns, function)


@pytest.mark.modes("kernel", "denied")
def test_a_million_waits_are_counted_in_bounded_memory(profiler, program):
    def peak_bytes(waits):
        process = profiler.start("-q", *THREADING, program("wait_often.c"), waits)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss * 1024

    # AddressSanitizer would hold on to 256 MB of freed memory.
    options = profiler.environment.get("ASAN_OPTIONS", "")
    profiler.environment["ASAN_OPTIONS"] = f"{options}:quarantine_size_mb=1"
    few = peak_bytes(1000)
    assert peak_bytes(1_000_000) - few < 64 << 20
    rows = Recording(profiler.result).rows("waits")
    assert sum(row["waits"] for row in rows if row["reason"] == "semaphore") == 1_000_000


@pytest.mark.modes("auto")
def test_waiting_for_the_python_interpreter_lock_is_not_idleness(profiler):
    script = """if True:
        import threading
        def count():
            for _ in range(10_000_000):
                pass
        threads = [threading.Thread(target=count) for _ in range(3)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    """
    recording = profiler.record("-a", "threading", "python3", "-c", script)
    waits = [row for row in recording.rows("waits") if row["reason"] == "condition"]
    assert waits and not max(waits, key=lambda row: row["wait_ns"])["idle"]
