"""The profile agrees with what programs measure of themselves, and with rusage."""

import os
import signal
from collections import Counter

import pytest
from harness import FIXTURES, MILLISECOND, SECOND, await_ready, wait_for_cpu, wait_until

EVERY_MODE = ("kernel", "agent", "denied", "root-kernel", "root-agent")


def assert_total_matches_rusage(recording):
    rusage_ns = recording.summary["rusage_cpu_ns"]
    assert 0.98 * rusage_ns <= recording.cpu_ns <= 1.02 * rusage_ns + recording.stolen_ns
    # The total includes whatever the threads failed to measure, so it alone would prove little.
    recording.assert_near_rusage("measured_cpu_ns")
    assert sum(row["self_ns"] for row in recording.functions) == recording.cpu_ns


@pytest.mark.modes(*EVERY_MODE)
def test_functions_threads_and_total(profiler, program):
    recording = profiler.record(program("shares.c"))
    recording.assert_accurate("large", "small", "recursive", "in_thread", "in_child")
    assert_total_matches_rusage(recording)
    assert recording.summary["rusage_cpu_ns"] == pytest.approx(recording.truth.total(), rel=0.1)
    assert recording.summary["complete_stacks"] >= 0.99
    assert recording.summary["finished"]

    measured = Counter()
    for _, tid, ns in recording.measurements():
        measured[tid] += ns
    threads = recording.rows("threads")
    assert len({row["pid"] for row in threads if row["tid"] in measured}) == 2
    for tid, ns in measured.items():
        found_ns = sum(row["cpu_ns"] for row in threads if row["tid"] == tid)
        assert found_ns == pytest.approx(ns, abs=0.03 * recording.cpu_ns + recording.stolen_ns)


def test_inlined_functions_and_their_lines(profiler, program):
    recording = profiler.record(program("hot_lines.c"))
    recording.assert_accurate("inlined_long", "inlined_short")
    recording.assert_called_through("main", "host", "inlined_long")

    source = (FIXTURES / "recording" / "hot_lines.c").read_text().splitlines()
    for row, function in zip(recording.rows("lines"), ("inlined_long", "inlined_short")):
        assert row["function"] == function and row["file"].endswith("hot_lines.c")
        assert f"line of {function}" in source[row["line"] - 1]


@pytest.mark.parametrize("hertz", [250, 1000, 5000])
def test_weights_are_measured_at_any_rate(profiler, program, hertz):
    recording = profiler.record("-F", hertz, program("work.c"), 800)
    recording.assert_accurate("work")

    summary = recording.summary
    rate = (summary["samples"] + summary["lost_samples"]) * SECOND / recording.cpu_ns
    # Without perf events, timers fire no faster than the kernel's tick, of 100 Hz at the least.
    least = hertz if profiler.mode.perf_shows != "nothing" else 100
    assert 0.7 * least <= rate <= 1.3 * hertz


@pytest.mark.modes("kernel", "agent")
def test_rate_that_the_kernel_throttles_or_drops(profiler, program):
    recording = profiler.record("-F", 20000, program("work.c"), 400)
    assert_total_matches_rusage(recording)
    accounted_ns = recording.total_ns("work") + recording.total_ns("[not sampled]")
    assert accounted_ns >= 0.97 * recording.truth["work"]


@pytest.mark.modes(*EVERY_MODE)
def test_time_in_the_kernel_goes_to_no_bystander(profiler, program):
    recording = profiler.record(program("in_kernel.c"))
    recording.assert_accurate("compute")
    assert_total_matches_rusage(recording)

    if profiler.mode.sampler == "kernel" and profiler.mode.perf_shows == "kernel":
        recording.assert_accurate("copy_zeros")
        assert recording.total_ns("[kernel]") > 0.8 * recording.truth["copy_zeros"]
    found_ns = recording.total_ns("copy_zeros") + recording.total_ns("[not sampled]")
    assert found_ns == pytest.approx(
        recording.truth["copy_zeros"], abs=0.05 * recording.cpu_ns + recording.stolen_ns
    )


def test_idle_threads_are_not_busy(profiler, program):
    recording = profiler.record(program("idle_threads.c"))
    recording.assert_accurate("work")
    assert recording.share("sleeper") < 0.02
    sleepers = [row for row in recording.rows("threads") if row["name"] == "sleeper"]
    assert sum(row["cpu_ns"] for row in sleepers) < 0.02 * recording.cpu_ns
    assert recording.summary["elapsed_ns"] > recording.truth["work"] + 190 * MILLISECOND


def test_work_outside_main(profiler, program):
    profiler.record(program("constructor.c")).assert_sampled("before_main", "after_main")


def test_samples_lost_while_dwell_is_stopped_are_reported(profiler, program):
    dwell = profiler.start("-F", 5000, program("until_eof.c"), 30000)
    pid = await_ready(dwell)
    wait_until(profiler.result.exists)
    os.kill(dwell.pid, signal.SIGSTOP)
    wait_for_cpu(pid, 1500 * MILLISECOND)
    os.kill(dwell.pid, signal.SIGCONT)
    wait_for_cpu(pid, 100 * MILLISECOND)

    recording = profiler.collect(dwell, status=7)
    assert recording.summary["lost_samples"] > 0
    assert "lost" in recording.warnings
    recording.assert_near_rusage("cpu_ns")


def test_program_too_short_to_sample_is_explained(profiler):
    recording = profiler.record("-F", 10, "true")
    assert recording.summary["samples"] == 0
    assert "sample" in recording.warnings
    assert recording.warnings.split()[-1] in recording.done.stderr
