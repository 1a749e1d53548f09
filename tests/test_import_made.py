"""`dwell import` of perf.data files that are made to order, and of damaged ones."""

import os
import platform
import random
import struct
from dataclasses import replace

import made_perf as made
import pytest
from harness import DWELL, MILLISECOND, Recording, query, run
from made_perf import CLOCK, CYCLES, INSTRUCTIONS, PID, ROUND, Event, PerfData, record, text, words
from test_symbols_debug_data import client_of, debuginfod

WHOLE = ("both", "main", "_start")


@pytest.fixture(scope="module")
def binary(program):
    return made.Binary(program("for_perf.c", "-fno-omit-frame-pointer", "-no-pie", "-g0"))


@pytest.fixture
def attempt(tmp_path):
    def attempt(content, *options):
        (tmp_path / "in").write_bytes(content if isinstance(content, bytes) else content.as_file())
        return run(DWELL, "import", "in", "-o", "r.dwell", *options, cwd=tmp_path, check=False)

    return attempt


@pytest.fixture
def imported(attempt, tmp_path):
    def imported(content):
        done = attempt(content)
        assert done.returncode == 0, done.stderr
        return Recording(tmp_path / "r.dwell", done)

    return imported


def split(binary, *events, period=MILLISECOND):
    """Seven samples in `heavy` for three in `light`, a millisecond apart."""
    data = PerfData(binary, *events)
    for i in range(100):
        data.sample(
            (i + 1) * MILLISECOND, "heavy" if i % 10 < 7 else "light", *WHOLE, period=period
        )
    return data


def assert_split(recording):
    assert recording.total_ns("heavy") == 70 * MILLISECOND
    assert recording.total_ns("light") == 30 * MILLISECOND


@pytest.mark.parametrize("kind", [81, 83])
@pytest.mark.parametrize("form", [PerfData.as_file, PerfData.as_pipe])
def test_compressed_records(binary, imported, kind, form):
    data = split(binary)
    data.compress(kind, piece=37)
    assert_split(imported(form(data)))


def test_cycles_give_an_estimate(binary, imported):
    recording = imported(split(binary, CYCLES, period=2 * MILLISECOND))
    assert_split(recording)
    assert recording.summary["cpu_time_grade"] == "estimated"
    assert "perf sampled cycles, taken here at the 2.00 GHz" in recording.warnings
    assert query(recording.path, "SELECT name, count FROM counters") == [("cycles", 200_000_000)]


def test_the_cycles_of_two_kinds_of_core_add_up(binary, imported):
    data = PerfData(binary, Event(0, 4 << 32), Event(0, 8 << 32), Event(0, 4 << 32))
    for i in range(9):
        data.sample(1000 * (i + 1), "heavy", *WHOLE, event=1 + i % 3)
    recording = imported(data)
    assert recording.summary["samples"] == 6
    assert "Left out, being repeated" in recording.warnings


def test_a_group_that_is_read_at_each_sample(binary, imported):
    group_with_ids = 0b1100
    leader = replace(CYCLES, fields=made.PLAIN | made.READ, read_format=group_with_ids)
    data = PerfData(binary, leader, INSTRUCTIONS, CLOCK)
    data.sample(1, "heavy", *WHOLE, read=words(3, 100, 1, 50, 2, 7000, 3))
    data.sample(2, "light", *WHOLE, read=words(3, 200, 1, 350, 2, 10000, 3))
    recording = imported(data)
    assert (recording.total_ns("heavy"), recording.total_ns("light")) == (7000, 3000)
    assert recording.summary["cpu_time_grade"] == "sampled"
    by_function = recording.rows("functions", "--measure", "instructions")
    assert [(row["function"], row["self_count"]) for row in by_function[:2]] == [
        ("light", 300),
        ("heavy", 50),
    ]


def test_records_are_put_in_order(binary, imported):
    """One CPU's ring has the child's sample, and the next round brings its fork from another's."""
    data = PerfData(binary)
    data.records.append(ROUND)
    data.sample(30, "in_child", "main", "_start", pid=PID + 1)
    data.records.append(ROUND)
    data.task(7, 20, PID + 1, PID)
    data.map(40, "//anon", 0x400000, 0x100000, pid=PID + 1)
    data.sample(50, "in_child", pid=PID + 1)
    data.sample(60, "heavy", *WHOLE)
    assert set(imported(data).stacks) == {
        ("_start", "main", "in_child"),
        ("[truncated]", "[unknown]"),
        ("_start", "main", "both", "heavy"),
    }


def test_a_chain_is_whole_only_at_a_root(binary, imported):
    data = PerfData(binary)
    data.sample(1, "heavy", "both", "main")
    data.sample(2, "light", "both", 0x1234, "main", "_start")
    data.sample(3, "ask_time", *WHOLE, "heavy")
    recording = imported(data)
    assert set(recording.stacks) == {
        ("[truncated]", "main", "both", "heavy"),
        ("[truncated]", "both", "light"),
        ("_start", "main", "both", "ask_time"),
    }
    assert "chain of frame pointers stops short" in recording.warnings


def test_the_processors_record_of_calls(binary, imported):
    data = PerfData(binary, replace(CLOCK, fields=made.PLAIN | made.BRANCHES, branch_kinds=1 << 11))
    calls = b"".join(words(binary.at[caller], 0, 0) for caller in WHOLE)
    data.sample(1, "heavy", rest=words(3) + calls)
    recording = imported(data)
    assert set(recording.stacks) == {("_start", "main", "both", "heavy")}
    assert recording.summary["call_graph"] == "lbr"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="has x86's registers")
def test_a_copy_of_the_stack_mends_a_chain(binary, imported):
    """At its first instruction `heavy` hides `both` from the chain, and the copy ends in `main`."""
    fields = made.PLAIN | made.REGISTERS | made.STACK
    data = PerfData(binary, replace(CLOCK, fields=fields, registers=0b111 << 6))
    at, top = binary.at, 0x7000_0000
    stack = words(at["both"], at["main"])
    rest = words(2, top + 64, top, at["heavy"] - 1, len(stack)) + stack + words(len(stack))
    data.sample(1, at["heavy"] - 1, "main", "_start", rest=rest)
    assert set(imported(data).stacks) == {("_start", "main", "both", "heavy")}


def test_a_whole_system_under_another_kernel(binary, imported):
    text_at = 0xFFFFFFFF81000000
    data = split(binary)
    data.records.insert(0, made.WHOLE_SYSTEM)
    data.map(0, "[kernel.kallsyms]_text", text_at, 1 << 24, b"x" * 20, text_at, -1, made.KERNEL)
    data.sample(1, *WHOLE, kernel=[text_at + 0x100000, text_at + 0x200000])
    data.sample(2, kernel=[text_at + 0x100000], pid=0, period=500 * MILLISECOND)
    data.sample(3, 0x1000, mode=made.GUEST)
    data.add(2, words(1, 25), 4)
    data.add(5, words(0, 1, 1), 5)
    recording = imported(data)
    assert_split(recording)
    assert recording.stacks["_start", "main", "both", "[kernel]"] == 1000
    assert (recording.summary["scope"], recording.summary["lost_samples"]) == ("system", 25)
    for told in (
        "another kernel",
        "0.50 s of samples in the idle task",
        "guest",
        "paused sampling",
    ):
        assert told in recording.warnings
    assert [row["pid"] for row in recording.rows("processes")] == [PID]


def test_a_trace_beside_samples_is_left_out(binary, imported):
    data = split(binary)
    data.records[5:5] = [record(70, words(1)), record(71, words(64, 0, 0, 0, 0)) + bytes(64)]
    recording = imported(data)
    assert_split(recording)
    assert "(AUXTRACE), Intel PT, is not supported" in recording.warnings


def test_slow_debug_data_changes_no_id(program, tmp_path):
    """Ids break the ties between rows. The second import finds the download in the cache."""
    whole = made.Binary(program("for_perf.c", "-fno-omit-frame-pointer", "-no-pie"))
    served = tmp_path / f"served/buildid/{whole.build_id.hex()}/debuginfo"
    served.parent.mkdir(parents=True)
    served.symlink_to(whole.path)
    run("objcopy", "--strip-debug", whole.path, tmp_path / "app")
    (tmp_path / "in").write_bytes(split(made.Binary(tmp_path / "app")).as_file())
    with debuginfod(tmp_path / "served", delay_s=0.3) as url:
        environment = os.environ | client_of(url, tmp_path / "cache")
        for name in ("slow", "quick"):
            run(DWELL, "import", "-q", "in", "-o", name, cwd=tmp_path, env=environment)
    slow, quick = (query(tmp_path / name, "SELECT * FROM functions") for name in ("slow", "quick"))
    assert slow == quick
    assert query(tmp_path / "slow", "SELECT names FROM modules WHERE name = 'app'") == [("dwarf",)]


def test_what_a_filter_dropped_is_not_lost(binary, imported):
    data = split(binary)
    data.add(13, words(5), 0)
    data.add(13, words(1000), 0, misc=1 << 15)
    assert imported(data).summary["lost_samples"] == 5


def test_mappings_that_perf_gave_up_listing(binary, imported):
    data = split(binary)
    data.map(0, "//anon", 0x7000_0000, 0x1000, mode=made.USER | 1 << 12)
    assert "--proc-map-timeout" in imported(data).warnings


def test_registers_of_an_unknown_layout_leave_the_chain(binary, imported):
    fields = made.PLAIN | made.REGISTERS | made.STACK
    data = PerfData(binary, replace(CLOCK, fields=fields, registers=1))
    with_vectors = 2 | 4
    data.sample(1, "heavy", *WHOLE, rest=words(with_vectors, 0, 2**40, 0))
    recording = imported(data)
    assert set(recording.stacks) == {("_start", "main", "both", "heavy")}
    assert "newer layout" in recording.warnings


def test_a_file_that_is_cut_short(binary, imported):
    content = split(binary).as_file()
    recording = imported(content[: len(content) // 2])
    assert 40 < recording.summary["samples"] < 50
    assert "in is cut short" in recording.warnings
    assert_split(recording := imported(content[:-4]))
    assert "cut short after its samples" in recording.warnings


def test_what_is_not_supported_is_named(binary, attempt, tmp_path):
    def having(feature, content):
        data = split(binary)
        data.features[feature] = content
        return data

    only_trace = PerfData(binary)
    only_trace.records.append(record(70, words(4)))
    (tmp_path / "r.dwell").write_text("earlier")
    for content, name in (
        (b"2ELIFREP" + bytes(200), "big-endian"),
        (b"PERFFILE" + bytes(200), "version 1"),
        (having(6, text("s390x")), "another processor architecture, s390x"),
        (having(6, text("s390x")).as_pipe(), "another processor architecture, s390x"),
        (having(19, b""), "perf stat record"),
        (having(24, words(1)), "DIR_FORMAT"),
        (having(27, struct.pack("<5I", 0, 2, 0, 0, 0)), "is not zstd"),
        (only_trace, "Arm SPE"),
        (split(binary, Event(2, 300)), "only tracepoints"),
        (PerfData(binary), "no samples"),
    ):
        done = attempt(content)
        assert done.returncode == 1 and name in done.stderr, done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "r.dwell"]
    assert (tmp_path / "r.dwell").read_text() == "earlier"


def test_damage_is_told_with_its_offset(binary, attempt, tmp_path):
    absurd = PerfData(binary)
    absurd.sample(1, "heavy", period=2**63)
    for bad in (
        struct.pack("<IHH", 9, 0, 0),
        record(9, words(1)),
        record(81, b"rubbish!"),
        absurd.records[-1],
    ):
        data = split(binary)
        data.records.insert(50, bad)
        content = data.as_file()
        offset = content.index(b"".join(data.records[50:]))
        done = attempt(content)
        assert done.returncode == 1 and f"in is damaged at offset {offset}: " in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("form", [PerfData.as_file, PerfData.as_pipe])
def test_any_damage_gives_a_result_or_an_error(binary, attempt, form):
    data = PerfData(binary, CYCLES, CLOCK)
    data.features[11] = struct.pack("<I", 2) + text("perf") + text("record")
    data.task(7, 1, PID + 1, PID)
    for i in range(4):
        data.sample(i + 2, "heavy", *WHOLE, event=1 + i % 2, pid=PID + i // 2)
    data.task(4, 9, PID + 1, PID)
    chance, statuses = random.Random(1), set()
    for _ in range(24):
        content = bytearray(form(data))
        for _ in range(3):
            content[chance.randrange(8, len(content))] = chance.choice((0, 1, 0x7F, 0xFF))
        done = attempt(bytes(content))
        assert done.returncode in (0, 1) and "Dwell result" not in done.stderr, done.stderr
        assert done.returncode == 0 or done.stderr.startswith(("dwell: in is", "dwell: cannot imp"))
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_the_command_line(binary, attempt, tmp_path):
    for wrong in (["--format", "x"], ["--unit", "ms"], ["--root", "none"], ["-o", "in"], ["more"]):
        assert attempt(split(binary), *wrong).returncode == 2
    assert run(DWELL, "import", "none", cwd=tmp_path, check=False).returncode == 1
    for _ in range(2):
        assert run(DWELL, "import", "-q", "in", cwd=tmp_path).stdout == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "in",
        "made.1.dwell",
        "made.2.dwell",
    ]


def test_a_perf_map_names_only_what_it_is_sure_of(binary, attempt, tmp_path):
    data = PerfData(binary)
    data.map(1, "//anon", 0x10000, 0x1000)
    data.task(7, 2, PID + 1, PID)
    data.sample(3, 0x10010, "_start", pid=PID + 1)
    data.sample(4, 0x10110, "main", "_start")
    (tmp_path / "root/tmp").mkdir(parents=True)
    lines = "10000 100 only one\n10100 100 first\n10100 100 second"
    (tmp_path / f"root/tmp/perf-{PID}.map").write_text(lines)
    assert attempt(data, "--root", "root").returncode == 0
    recording = Recording(tmp_path / "r.dwell")
    assert set(recording.stacks) == {("_start", "only one"), ("_start", "main", "[unknown]")}
    assert "had several names" in recording.warnings
