"""Hardware events on the guest's PMU, which counts cycles and instructions exactly."""

import pytest
from counting import Counts, by_function, stored_counters
from guest import system_file
from harness import rows

MILLIONS = 100
KNOWN = MILLIONS * 1_000_000
# The Cortex-A57 has six counters and one for cycles.
MANY = ",".join(["instructions:u"] * 10)
NAMES = ("instructions:u", "r8:u", "cpu/event=0x8/u", "inst_retired:u", "arm_ac57::INST_RETIRED:u")

SCRIPT = f"""
export LD_LIBRARY_PATH=/opt
work="known_instructions {MILLIONS}"
stat() {{ name=$1; shift; $as dwell stat --format json -o $name.json "$@"; }}
record() {{ name=$1; shift; $as dwell run -q -o $name.dwell "$@"; }}

record usual -a hardware -F 10000 $work
record raw -e cycles,r8 --sampler agent -F 3000 $work
record many -e cycles:u,{MANY} $work 1
stat names -e "{{{",".join(NAMES)}}}" $work 2
stat many -e {MANY} $work 1
stat brief -e {MANY} known_instructions 20 10
dwell stat --list --format json -o list.json
dwell doctor > doctor.txt

# Until some controller is handed down, new groups lack the one for perf events too.
echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/inner
half_inside="echo 0 > /sys/fs/cgroup/inner/cgroup.procs; exec known_instructions {MILLIONS // 2}"
halves() {{ "$@" sh -c "known_instructions {MILLIONS // 2}; $half_inside"; }}
halves stat system --system -e instructions:u
halves stat cgroup --cgroup /inner -e instructions:u
halves record system --system -e cycles:u,page-faults -F 3000
halves record cgroup --cgroup /inner -e cycles:u -F 3000

known_instructions 9000 &
record attached -p $! -d 30ms -e cycles -F 5000
kill $!

as=as_user
stat denied true
echo 2 > /proc/sys/kernel/perf_event_paranoid
record user -a hardware -F 10000 $work 2
stat user -e instructions,cycles:k,cache-misses $work

echo 1000 > /proc/sys/kernel/perf_event_max_sample_rate
record throttled -e cycles -F 10000 known_instructions 20
"""


@pytest.fixture(scope="module")
def outcome(guest):
    """On one CPU: with more, QEMU counts the instructions of each for all."""
    work = guest.build("recording/known_instructions.c")
    return guest.run(SCRIPT, work, system_file("usr/lib/*/libpfm.so.4"))


def counts(outcome, name):
    return Counts(outcome.text(f"{name}.json"))


def counters(outcome, name):
    stored = stored_counters(outcome.folder / f"{name}.dwell")
    return {name: row for (name, _), row in stored.items()}


@pytest.mark.parametrize("event", ["cycles", "instructions"])
@pytest.mark.parametrize("name", ["usual", "user"])
def test_three_quarters_and_one(outcome, name, event):
    found = by_function(outcome.folder / f"{name}.dwell", event)
    assert found["heavy"] / (found["heavy"] + found["light"]) == pytest.approx(0.75, abs=0.02)
    assert outcome.recording(f"{name}.dwell").summary["lost_samples"] == 0
    whole = counters(outcome, name)[event]["count"]
    assert found["heavy"] + found["light"] == pytest.approx(whole, rel=0.03)


def test_instruction_counts_are_the_known_number(outcome):
    named = counts(outcome, "names")
    for event in NAMES:
        assert named[event] == pytest.approx(KNOWN, rel=0.01), event
    assert counts(outcome, "user")["instructions"] == pytest.approx(KNOWN, rel=0.01)
    assert counters(outcome, "user")["instructions"]["count"] == pytest.approx(KNOWN, rel=0.01)


def test_the_whole_system_and_a_control_group(outcome):
    assert counts(outcome, "system")["instructions:u"] == pytest.approx(KNOWN, rel=0.02)
    assert counts(outcome, "cgroup")["instructions:u"] == pytest.approx(KNOWN / 2, rel=0.02)
    found = by_function(outcome.folder / "system.dwell", "cycles:u")
    assert found["heavy"] == pytest.approx(0.75 * KNOWN, rel=0.1)
    assert counters(outcome, "system")["page-faults"]["count"] > 0
    assert rows(outcome.folder / "system.dwell", "counters")[0]["ghz"] is None
    assert rows(outcome.folder / "cgroup.dwell", "counters")[0]["ghz"] > 0.5


def test_sampling_a_control_group_and_a_running_process(outcome):
    found = by_function(outcome.folder / "cgroup.dwell", "cycles:u")
    assert found["heavy"] == pytest.approx(0.75 * KNOWN / 2, rel=0.1)
    # A cycle takes a nanosecond.
    found = by_function(outcome.folder / "attached.dwell", "cycles")
    assert found["heavy"] == pytest.approx(outcome.recording("attached.dwell").cpu_ns, rel=0.15)


def test_throttling_is_told(outcome):
    assert "paused events" in outcome.recording("throttled.dwell").warnings
    assert "paused events" not in outcome.recording("usual.dwell").warnings


def test_frequency_mode_weighs_samples_by_their_periods(outcome):
    found = by_function(outcome.folder / "raw.dwell", "r8")
    assert found["heavy"] == pytest.approx(0.75 * KNOWN, rel=0.08)
    assert found["light"] == pytest.approx(0.25 * KNOWN, rel=0.15)


def test_more_events_than_counters_are_scaled(outcome):
    counted = counts(outcome, "many")
    for event in (event for event in counted.rows if event.startswith("instructions")):
        assert counted.rows[event]["counted_share"] < 0.9
        assert counted[event] == pytest.approx(KNOWN, rel=0.03), event
    for event, row in counters(outcome, "many").items():
        if event.startswith("instructions"):
            assert row["running_ns"] < 0.9 * row["enabled_ns"]
            assert row["count"] == pytest.approx(KNOWN, rel=0.03), event


def test_children_too_brief_for_every_event_to_have_a_turn(outcome):
    """Linux 6.1 loses the time for which such a child's events have waited."""
    counted = counts(outcome, "brief")
    found = [counted[event] for event in counted.rows if event.startswith("instructions")]
    assert None in found
    assert all(count is None or count == pytest.approx(20e6, rel=0.3) for count in found), found


def test_absent_events_are_not_zero(outcome):
    for event in ("cache-misses", "branch-misses"):
        row = counters(outcome, "usual")[event]
        assert row["count"] is None and "no such event" in row["problem"]
    assert "no such event" in counts(outcome, "user").problem("cache-misses")
    assert "perf_event_paranoid=1" in counts(outcome, "user").problem("cycles:k")
    assert "perf_event_paranoid is 3" in counts(outcome, "denied").problem("instructions")
    assert counts(outcome, "denied")["page-faults"] > 0
    assert not counters(outcome, "usual")["cycles"]["is_precise"]


def test_the_list_and_the_doctor_tell_what_there_is(outcome):
    listed = counts(outcome, "list").rows
    assert {"cycles", "instructions", "INST_RETIRED"} <= set(listed)
    assert "cache-misses" not in listed
    assert "armv8" in outcome.text("doctor.txt")
