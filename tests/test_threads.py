"""Each thread's running, ready and blocked time, and how many threads run at once."""

import os
import statistics

import pytest
from harness import MILLISECOND


def by_tid(recording):
    return {row["tid"]: row for row in recording.rows("threads")}


def on_cpus(count):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < count:
        pytest.skip(f"this machine has fewer than {count} CPUs")
    return ["taskset", "-c", ",".join(map(str, cpus[:count]))]


def test_grade_is_precise_wherever_perf_events_are_allowed(profiler, program):
    grade = "timer" if profiler.mode.perf_shows == "nothing" else "precise"
    assert profiler.record(program("work.c")).summary["cpu_time_grade"] == grade


def test_running_ready_and_blocked_make_up_a_life(profiler, program):
    recording = profiler.record(program("states.c"))
    threads = by_tid(recording)
    for row in threads.values():
        parts_ns = row["cpu_ns"] + row["ready_ns"] + row["blocked_ns"]
        assert parts_ns == pytest.approx(row["lifetime_ns"], rel=0.01, abs=MILLISECOND)

    stolen_ns = recording.stolen_ns
    truth = {tid: ns for _, tid, ns in recording.measurements()}
    for role, tid, ready_ns in map(str.split, recording.done.stdout.splitlines()):
        row = threads[int(tid)]
        if role == "sleeper":
            assert row["blocked_ns"] >= 388 * MILLISECOND > 20 * (row["cpu_ns"] - stolen_ns)
        else:
            cpu_ns, ready_ns = truth[int(tid)], int(ready_ns)
            assert row["cpu_ns"] == pytest.approx(cpu_ns, abs=0.05 * cpu_ns + stolen_ns)
            assert row["ready_ns"] == pytest.approx(ready_ns, abs=0.1 * ready_ns + stolen_ns)
            assert row["ready_ns"] > 200 * MILLISECOND > 10 * (row["blocked_ns"] - stolen_ns)


def test_threads_shorter_than_a_period_get_their_time(profiler, program):
    recording = profiler.record(program("brief_threads.c"), 200, 400)
    threads = by_tid(recording)
    lives = [map(int, line.split()) for line in recording.done.stdout.splitlines()]
    errors = [abs(threads[tid]["cpu_ns"] - ns) / ns for tid, ns in lives]
    assert len(errors) == 200 and statistics.median(errors) < 0.1


def test_threads_that_do_little_but_switch(profiler, program):
    recording = profiler.record(program("ping_pong.c"))
    threads = by_tid(recording)
    for _, tid, cpu_ns in recording.measurements():
        assert threads[tid]["cpu_ns"] == pytest.approx(cpu_ns, rel=0.2)


def test_killed_process_ends_when_it_is_killed(profiler):
    script = "sleep 0.8; timeout --foreground 0.05 tail -f /dev/null; sleep 0.6"
    threads = profiler.record("sh", "-c", script).rows("threads")
    (tail,) = [row for row in threads if row["name"] == "tail"]
    watcher_ns = max(row["lifetime_ns"] for row in threads if row["name"] == "timeout")
    assert 0 < tail["lifetime_ns"] < watcher_ns + 50 * MILLISECOND


def test_ten_thousand_threads(profiler, program):
    recording = profiler.record("-a", "threading", program("brief_threads.c"), 10_000, 0)
    assert len(recording.rows("threads")) == 10_001
    assert recording.summary["lost_samples"] == 0


def test_concurrency_of_serial_idle_and_crowded_phases(profiler, program):
    recording = profiler.record("-a", "threading", *on_cpus(2), program("phases.c"))
    serial_ns, sleep_ns, crowded_ns = map(int, recording.done.stdout.split())
    rows = recording.rows("concurrency")
    elapsed = {row["running"]: row["elapsed_ns"] for row in rows}
    assert sum(elapsed.values()) == pytest.approx(recording.summary["elapsed_ns"], rel=0.01)
    assert max(elapsed) == 2
    # On a busy machine threads wait for a CPU, which moves time to lower counts.
    assert 0.97 * sleep_ns <= elapsed[0]
    assert 0.9 * recording.truth["serial"] <= elapsed[1] <= serial_ns + crowded_ns
    assert 0 < elapsed[2] <= crowded_ns
    assert {row["running"]: row["bin"] for row in rows}[1] == "poor"


def test_function_time_by_bin(profiler, program):
    recording = profiler.record("-a", "threading", *on_cpus(2), program("phases.c"))
    rows = {row["function"]: row for row in recording.rows("utilization")}
    spinning = rows["spin"]
    assert spinning["poor_ns"] == pytest.approx(recording.truth["serial"], rel=0.3)
    assert spinning["over_ns"] > 0.5 * recording.truth["crowded"]


def test_one_thread_is_ideal_on_one_allowed_cpu(profiler, program):
    recording = profiler.record("-a", "threading", *on_cpus(1), program("phases.c"))
    bins = {row["running"]: row["bin"] for row in recording.rows("concurrency")}
    assert bins.keys() == {0, 1} and bins[1] != "poor"


@pytest.mark.modes("kernel")
def test_cgroup_quota_limits_the_usable_cpus(profiler, program, unshare):
    # A private folder stands for the hierarchy, so that the machine's own is left alone.
    script = 'mount -t tmpfs none /sys/fs/cgroup && echo "$0" > /sys/fs/cgroup/cpu.max && exec "$@"'
    profiler.wrapper = [*on_cpus(2), *unshare, "sh", "-c", script, "100000 100000"]
    recording = profiler.record("-a", "threading", program("phases.c"))
    bins = {row["running"]: row["bin"] for row in recording.rows("concurrency")}
    assert bins[1] != "poor" and bins[2] == "over"


@pytest.mark.parametrize("name", ["concurrency", "locksandwaits", "hotspots,threading"])
@pytest.mark.modes("auto")
def test_other_names_for_the_analysis(profiler, name):
    recording = profiler.record("-a", name, "sleep", "0.05")
    assert [row["reason"] for row in recording.rows("waits")][0] == "sleep"
