"""What only some processors have, on the one that fixtures/recording/mock_pmu.c plays."""

import os
from collections import namedtuple

import pytest
from counting import by_function, stat, stored_counters

pytestmark = pytest.mark.modes("kernel")

BIG, SMALL = 4, 10
Opened = namedtuple("Opened", "type cpu config config1 is_member precise no_user no_kernel")
ALDER_LAKE, SKYLAKE = 151, 85
FORMAT = {
    "format/event": "config:0-7,32-35",
    "format/umask": "config:8-15",
    "format/inv": "config:23",
    "format/ldlat": "config1:0-15",
    "caps/max_precise": "3",
}
HYBRID = {
    "cpu_core": FORMAT
    | {
        "type": BIG,
        "cpus": "0",
        "events/slots": "event=0x00,umask=0x4",
        "events/topdown-retiring": "event=0x00,umask=0x80",
        "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
    },
    "cpu_atom": FORMAT | {"type": SMALL, "cpus": "1-1023"},
}


def play(profiler, program, pmus, model=ALDER_LAKE):
    root = profiler.folder / "machine"
    files = {"proc/cpuinfo": f"vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\n"}
    for pmu, own in pmus.items():
        files |= {f"sys/bus/event_source/devices/{pmu}/{name}": own[name] for name in own}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    profiler.environment["MOCK_PMU_ROOT"] = str(root)
    profiler.preload(program("mock_pmu.c", "-shared", "-fPIC"))


@pytest.fixture
def hybrid(profiler, program):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("two kinds of core take CPUs 0 and 1")
    play(profiler, program, HYBRID)
    return profiler


def opened(profiler, cpu):
    lines = (profiler.folder / "opened").read_text().splitlines()
    events = [Opened(*map(int, line.split())) for line in lines]
    return [event for event in events if event.cpu == cpu]


def test_no_pmu_is_one_line_and_then_the_timer(profiler, program):
    play(profiler, program, {})
    work = f"{program('known_instructions.c')} 300; exit 3"
    recording = profiler.record("-a", "hardware", "sh", "-c", work, status=3)
    assert recording.done.stderr.count("PMU") == 1 and "page-faults" in recording.warnings
    assert recording.total_ns("heavy") > 0
    counters = stored_counters(recording.path)
    assert ("cycles", None) in counters and {row["count"] for row in counters.values()} == {None}

    counts = stat(profiler, "-e", "cycles,r00c0,cpu/event=1/,cpu_atom/event=1/,faults", "true")
    assert counts["page-faults"] > 0 and "no PMU" in counts.problem("r00c0")
    assert counts.problem("cpu/event=1/") and counts.problem("cpu_atom/event=1/")
    assert "no PMU" in profiler.plain(profiler.dwell, "doctor").stdout


def test_each_kind_of_core_has_its_own_counters_and_model(hybrid, program):
    work = program("known_instructions.c")
    both = f"taskset -c 0 {work} 900; taskset -c 1 {work} 900"
    recording = hybrid.record("-a", "hardware", "-F", "2000", "sh", "-c", both)
    counters = stored_counters(recording.path)
    big, small = counters["cycles", "cpu_core"], counters["cycles", "cpu_atom"]
    # Time on the other kind of core is no reason to scale.
    assert big["running_ns"] == big["enabled_ns"] and small["running_ns"] == small["enabled_ns"]
    assert big["count"] + small["count"] == pytest.approx(recording.cpu_ns, rel=0.1)
    assert min(big["count"], small["count"]) > recording.cpu_ns / 5
    assert big["is_precise"] and not any(row["problem"] for row in counters.values())
    cycles = by_function(recording.path, "cycles")
    assert cycles["heavy"] == pytest.approx(recording.total_ns("heavy"), rel=0.25)

    assert counters["branches", "cpu_core"]["count"] > 0
    assert not counters["branches", "cpu_core"]["is_sampled"]
    assert not counters["topdown-retiring", "cpu_core"]["is_sampled"]
    assert counters["topdown-retiring", "cpu_core"]["count"] > 0
    assert counters["topdown-retiring", "cpu_atom"]["is_sampled"]
    assert opened(hybrid, 0)[0][:6] == (0, 0, BIG << 32, 0, False, 2)
    assert opened(hybrid, 1)[1][:6] == (0, 1, SMALL << 32 | 1, 0, True, 2)


def test_a_brief_visit_to_the_small_cores_spoils_nothing(hybrid, program):
    hybrid.wrapper = ["taskset", "-c", "1"]
    work = ("taskset", "-c", "0", program("known_instructions.c"), 4000)
    counts = stat(hybrid, "-e", "task-clock,ra5,topdown", *work)
    assert counts["ra5"] == pytest.approx(counts["task-clock"], rel=0.03)
    assert "ra5" not in counts.warnings and "Gracemont" not in counts.warnings
    assert counts.rows.get("pipeline:retiring", {}).get("pmu") != "cpu_atom"


def test_an_event_that_opens_and_stays_at_zero(profiler, program):
    pmu = FORMAT | {"type": BIG, "caps/pmu_name": "skylake"}
    play(profiler, program, {"cpu": pmu}, SKYLAKE)
    events = "cycles,cache-misses,r20d1,topdown,branches:pp,bus-cycles"
    recording = profiler.record("-e", events, program("known_instructions.c"), 900)
    counters = {name: row for (name, _), row in stored_counters(recording.path).items()}
    assert "leave out :p" in counters.pop("branches:pp")["problem"]
    assert "hypervisor" in counters.pop("bus-cycles")["problem"]
    assert all(row["count"] > 0 and row["is_sampled"] for row in counters.values())
    assert [name for name in counters if counters[name]["is_precise"]] == ["cycles", "r20d1"]


def test_names_become_the_codes_that_sysfs_describes(hybrid):
    names = "cpu/event=0x1c0,umask=2,inv/,mem-loads,cpu_core/mem-loads,ldlat=30/u,r1234"
    counts = stat(
        hybrid, "-e", names, "-e", "cpu_atom/branches/,L1-dcache-loads,topdown-retiring", "true"
    )
    codes = [[(e.type, e.config, e.config1) for e in opened(hybrid, cpu)] for cpu in (0, 1)]
    assert codes == [
        [(BIG, 0x1008002C0, 0), (BIG, 0x1CD, 3), (BIG, 0x1CD, 30), (BIG, 0x1234, 0)],
        [(SMALL, 0x1008002C0, 0), (SMALL, 0x1234, 0), (0, SMALL << 32 | 4, 0)],
    ]
    assert "no such event" in counts.problem("L1-dcache-loads")
    assert "behind slots" in counts.problem("topdown-retiring")
    wide = hybrid.plain(hybrid.dwell, "stat", "-e", "cpu/umask=256/", "true", status=125)
    assert "up to 8 bits" in wide.stderr
    listed = hybrid.plain(hybrid.dwell, "stat", "--list", "--format", "csv").stdout
    assert "cpu_core/topdown-retiring/" in listed and "L1-dcache-loads" not in listed


def test_counters_that_take_turns_or_never_get_one(hybrid, program):
    events = "task-clock,ra0,ra1,ra6,{r1,ra2},{r2,r3,r4,r5,r6,r7}"
    hybrid.wrapper = ["taskset", "-c", "0"]
    counts = stat(hybrid, "-e", events, program("known_instructions.c"), 200)
    for event in ("ra0", "r1", "ra2", "r2", "r7"):
        assert counts[event] == pytest.approx(counts["task-clock"], rel=0.03), event
    assert counts.rows["ra0"]["counted_share"] == pytest.approx(0.25, abs=0.01)
    assert counts.rows["r7"]["counted_share"] == 1
    assert "hardly got a turn" in counts.problem("ra1")
    assert "hardly got a turn" in counts.problem("ra6")
    members = [event.config for event in opened(hybrid, 0) if event.is_member]
    assert members == [3, 4, 5, 7]


def test_precision_and_samples_are_given_up_only_where_they_must_be(hybrid, program):
    recording = hybrid.record("-e", "r1:p,ra4:pp,ra3,r2:ppp", program("known_instructions.c"), 300)
    counters = stored_counters(recording.path)
    assert [event.precise for event in opened(hybrid, 0)] == [1, 0, 0, 3]
    big = [counters[name, "cpu_core"] for name in ("r1:p", "ra4:pp", "ra3", "r2:ppp")]
    assert [row["is_precise"] for row in big] == [False, False, False, True]
    assert [row["is_sampled"] for row in big] == [True, True, False, True]
    assert "sample ra4:pp as precisely" in recording.warnings
    assert by_function(recording.path, "r2:ppp")["heavy"] > 0
