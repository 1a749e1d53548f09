"""Hardware events on the guest's PMU, which counts cycles and instructions exactly."""

import pytest
from counting import Counts, by_function, stored_counters

MILLIONS = 200
KNOWN = MILLIONS * 1_000_000
# The Cortex-A57 has six counters and one for cycles.
MANY = ",".join(["instructions:u"] * 10)

SCRIPT = f"""
work="known_instructions {MILLIONS}"
stat() {{ name=$1; shift; $as dwell stat --format json -o $name.json "$@"; }}
record() {{ name=$1; shift; $as dwell run -q -o $name.dwell "$@"; }}

record usual -a hardware -F 10000 $work
record many -e "cycles:u,{MANY}" -F 10000 $work 2
record raw -e "cycles,r8,cpu/inst_retired/u" --sampler agent -F 2000 $work
stat usual $work
stat names -e "{{cycles,instructions}}:u,r8:u,cpu/event=0x8/u,inst_retired:u,INST_RETIRED:u" $work 2
stat many -e {MANY} $work 2
stat system --system -e instructions:u $work
dwell stat --list --format json -o list.json
dwell doctor > doctor.txt

as=as_user
stat denied $work
echo 2 > /proc/sys/kernel/perf_event_paranoid
record user -a hardware -F 10000 $work 2
stat user -e instructions,cycles:k $work
"""


@pytest.fixture(scope="module")
def outcome(guest):
    return guest.run(SCRIPT, guest.build("recording/known_instructions.c"), cpus=2)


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
    if event == "instructions":
        assert found["heavy"] + found["light"] == pytest.approx(KNOWN, rel=0.1)


def test_instruction_counts_are_the_known_number(outcome):
    named = counts(outcome, "names")
    for event in ("instructions:u", "r8:u", "cpu/event=0x8/u", "inst_retired:u", "INST_RETIRED:u"):
        assert named[event] == pytest.approx(KNOWN, rel=0.01), event
    assert counts(outcome, "usual")["instructions"] == pytest.approx(KNOWN, rel=0.05)
    assert counts(outcome, "user")["instructions"] == pytest.approx(KNOWN, rel=0.01)
    assert counts(outcome, "system")["instructions:u"] == pytest.approx(KNOWN, rel=0.01)
    assert counters(outcome, "user")["instructions"]["count"] == pytest.approx(KNOWN, rel=0.01)
    assert counters(outcome, "raw")["cpu/inst_retired/u"]["count"] == pytest.approx(KNOWN, rel=0.01)


def test_frequency_mode_weighs_samples_by_their_periods(outcome):
    found = by_function(outcome.folder / "raw.dwell", "cpu/inst_retired/u")
    assert found["heavy"] == pytest.approx(0.75 * KNOWN, rel=0.05)
    assert found["light"] == pytest.approx(0.25 * KNOWN, rel=0.1)


def test_more_events_than_counters_are_scaled(outcome):
    counted = counts(outcome, "many")
    for event in (event for event in counted.rows if event.startswith("instructions")):
        assert counted.rows[event]["counted_share"] < 0.9
        assert counted[event] == pytest.approx(KNOWN, rel=0.03), event
    for event, row in counters(outcome, "many").items():
        if event.startswith("instructions"):
            assert row["running_ns"] < 0.9 * row["enabled_ns"]
            assert row["count"] == pytest.approx(KNOWN, rel=0.03), event


def test_absent_events_are_not_zero(outcome):
    for event in ("cache-misses", "branch-misses"):
        assert "no such event" in counts(outcome, "usual").problem(event)
        row = counters(outcome, "usual")[event]
        assert row["count"] is None and "no such event" in row["problem"]
    assert "perf_event_paranoid=1" in counts(outcome, "user").problem("cycles:k")
    assert "perf_event_paranoid is 3" in counts(outcome, "denied").problem("instructions")
    assert counts(outcome, "denied")["page-faults"] > 0
    assert not counters(outcome, "usual")["cycles"]["is_precise"]


def test_the_list_and_the_doctor_tell_what_there_is(outcome):
    listed = counts(outcome, "list").rows
    assert {"cycles", "instructions", "INST_RETIRED"} <= set(listed)
    assert "cache-misses" not in listed
    assert "armv8" in outcome.text("doctor.txt")
