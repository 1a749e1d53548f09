"""Recording events with -e and -a hardware, on the kernel's own software events."""

import os
import re
import signal

import pytest
from counting import by_function, stat, stored_counters
from harness import MILLISECOND, await_ready, wait_for_cpu, wait_until

RARE = {"few": 100, "in_thread": 40, "in_child": 60, "after_flood": 80}  # the pages of each


def assert_faults_match(recording):
    found, truth = by_function(recording.path, "page-faults", "self_count"), recording.truth
    # The truth also holds the faults of the calls that the function makes, and the agent's.
    for name, pages in RARE.items():
        assert pages - 3 <= found[name] <= truth[name] + 3, name
    assert found["flood"] == pytest.approx(truth["flood"], rel=0.03)
    whole = stored_counters(recording.path)["page-faults", "software"]
    assert 0 <= whole["count"] - sum(truth[name] for name in (*RARE, "flood")) < 2000
    assert whole["running_ns"] == whole["enabled_ns"]


@pytest.mark.modes("kernel", "root-agent")
def test_rare_events_are_exact_and_a_flood_costs_no_timer_sample(profiler, program):
    recording = profiler.record("-a", "io", "-e", "faults,cs", program("software_events.c"))
    assert_faults_match(recording)
    assert recording.summary["lost_samples"] == 0

    switches = stored_counters(recording.path)["context-switches", "software"]
    if profiler.mode.perf_shows == "kernel":
        found = by_function(recording.path, "context-switches")
        assert found["naps"] == pytest.approx(recording.truth["naps"], abs=3)
    else:
        assert switches["count"] is None and "perf_event_paranoid=1" in switches["problem"]
        assert "context-switches" in recording.done.stderr


@pytest.mark.modes("kernel")
def test_a_kernel_that_mixes_up_samples_of_one_fault(profiler, program):
    profiler.preload(program("mixed_samples.c", "-shared", "-fPIC"))
    events = ("-a", "io", "-e", "faults,faults:u,major-faults")
    recording = profiler.record(*events, program("software_events.c"))
    assert_faults_match(recording)
    assert "Counted but not sampled: page-faults:u, major-faults. " in recording.warnings
    again = stored_counters(recording.path)["page-faults:u", "software"]
    assert again["count"] > recording.truth["flood"] and not again["is_sampled"]


@pytest.mark.modes("kernel")
def test_attaching(profiler, program):
    target = profiler.start_plain(program("software_events.c"), "wait")
    dwell = profiler.start("-e", "page-faults", "-p", await_ready(target))
    wait_until(profiler.result.exists)
    profiler.finish(target, input="\n")
    assert_faults_match(profiler.collect(dwell))


@pytest.mark.modes("kernel")
def test_too_few_descriptors_cost_events_and_never_the_timer(profiler, program):
    target = profiler.start_plain(program("server.c"), 300)
    limit = 128 + 16 * os.cpu_count()
    profiler.wrapper = ["prlimit", f"--nofile={limit}:{limit}"]
    attached = profiler.record("-e", "page-faults", "-d", "20ms", "-p", await_ready(target))
    assert re.search(r"counted in only \d+ of 30\d threads", attached.warnings)

    launched = profiler.record("-e", ",".join(["task-clock"] * 200), program("work.c"))
    launched.assert_sampled()
    problems = {row["problem"] for row in stored_counters(launched.path).values()}
    assert any("too few descriptors" in (problem or "") for problem in problems)


@pytest.mark.modes("kernel")
def test_lost_samples_are_told_and_leave_the_count_right(profiler):
    dwell = profiler.start("-e", "task-clock", "sh", "-c", "echo ready $$; while :; do :; done")
    pid = await_ready(dwell)
    dwell.send_signal(signal.SIGSTOP)
    wait_for_cpu(pid, 300 * MILLISECOND)
    dwell.send_signal(signal.SIGCONT)
    dwell.send_signal(signal.SIGTERM)
    counter = stored_counters(profiler.collect(dwell, 128 + signal.SIGTERM).path)
    assert counter["task-clock", "software"]["lost_samples"] > 50
    assert counter["task-clock", "software"]["count"] >= 280 * MILLISECOND


@pytest.mark.modes("kernel")
def test_a_delay_skips_counts_as_well_as_samples(profiler):
    recording = profiler.record("-e", "page-faults", "--delay", "0.3", "sleep", "0.4")
    everything = stat(profiler, "sleep", "0")["page-faults"]
    assert stored_counters(recording.path)["page-faults", "software"]["count"] < everything / 3


@pytest.mark.modes("denied")
def test_denied_events_are_one_warning_and_time_is_still_sampled(profiler, program):
    recording = profiler.record(
        "-a", "hardware", "sh", "-c", f"{program('known_instructions.c')} 600; exit 7", status=7
    )
    (line,) = [line for line in recording.warnings.splitlines() if "hardware event" in line]
    assert "seccomp" in line and "--cap-add PERFMON" in line
    assert recording.total_ns("heavy") > 0
    assert {row["count"] for row in stored_counters(recording.path).values()} == {None}


@pytest.mark.modes("auto")
@pytest.mark.parametrize(
    "events, complaint",
    [
        ("cache-mises", "Did you mean cache-misses"),
        ("cycles,pagefaults", "Did you mean page-faults"),
        ("cycles:z", "no event 'cycles:z'"),
        ("cycles:G", "no event 'cycles:G'"),
        ("r12345678123456789", "no event"),
        ("\x1b[2J", r"no event '\x1b[2J'"),
        ("nowhere/event=1/", "no PMU 'nowhere'"),
        ("software/colour=1/", "no event or field 'colour'"),
        ("software/config=x/", "takes a number"),
        ("software/config=1/x", "PMU/TERMS/"),
        (",".join(["cs"] * 300), "the most is 256"),
        *(
            (malformed, "is not a list of events")
            for malformed in ("", "cs,", "{cs", "cs}", "{}", "{{cs}}", "{cs}x", "cpu/event=1")
        ),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_wrong_name_launches_nothing(profiler, events, complaint):
    assert complaint in profiler.run("-e", events, "touch", "launched", status=125).stderr
    assert list(profiler.folder.iterdir()) == []
