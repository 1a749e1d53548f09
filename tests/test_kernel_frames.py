"""The kernel's frames under a program's own, and the reports on a whole system."""

import json
import sqlite3
from contextlib import closing

import pytest
from harness import SECOND, report, rows
from made_results import Builder, alter, dwell, pick
from made_system import with_kernel_frames, write_system


@pytest.mark.modes("root-kernel")
def test_kernel_frames_are_named_under_their_caller(profiler, program):
    recording = profiler.record(program("in_kernel.c"))
    (path,) = {path[-4:] for path in recording.paths_to("[kernel]") if "read" in path}
    assert path == ("main", "copy_zeros", "read", "[kernel]")
    for path in recording.paths_to("vfs_read"):
        assert path.count("[kernel]") == 1 and path[0] != "[truncated]"
    assert recording.total_ns("vfs_read") > 0.8 * recording.truth["copy_zeros"]
    assert not [stack for stack in recording.stacks if stack[-1] == "[kernel]"]

    in_kernel = recording.rows("summary", "--module", "[kernel]")[0]["cpu_ns"]
    assert in_kernel == recording.total_ns("[kernel]")
    (process,) = recording.rows("processes")
    assert process["kernel_ns"] == in_kernel
    assert process["user_ns"] == pytest.approx(
        recording.truth["compute"], abs=0.05 * recording.cpu_ns + recording.stolen_ns
    )

    with closing(sqlite3.connect(recording.path)) as db:
        query = "SELECT address FROM locations JOIN modules m ON module = m.id WHERE name = ?"
        offsets = [address for (address,) in db.execute(query, ["[kernel]"])]
    assert len(offsets) > 3 and all(0 <= offset < 1 << 28 for offset in offsets)


@pytest.mark.modes("root-kernel")
def test_a_brief_program_does_not_wait_for_the_kernels_symbols(profiler):
    modules = profiler.record("true").rows("modules")
    assert modules and all(row["names"] != "kallsyms" for row in modules)


def test_a_programs_summary_keeps_the_kernel_to_one_row(tmp_path):
    result = with_kernel_frames().write(tmp_path / "app.dwell")
    summary = dwell("report", result).stdout
    functions, kernel = summary.split("Top functions")[1].split("In the kernel")
    assert [line.split()[0] for line in functions.strip().splitlines()[1:]] == ["60.0%", "40.0%"]
    assert "[kernel]" in functions and "ext4_readahead" not in functions
    assert "read 45.0% · write 15.0%" in kernel and "ext4_readahead 35.0%" in kernel

    closer = dwell("report", result, "--module", "[kernel]").stdout
    assert "120 ms" in closer and "ext4_readahead" in closer.split("Top functions")[1]


def test_a_diff_pools_the_kernel_if_only_one_side_has_its_functions(tmp_path):
    bare = Builder(sees_kernel=1).add("main@10 parse@20", 80)
    bare.add("main@10 libc.so.6!read [kernel]", 90).add("main@10 libc.so.6!write [kernel]", 30)
    old, new = bare.write(tmp_path / "old.dwell"), with_kernel_frames().write(
        tmp_path / "new.dwell"
    )
    pooled = json.loads(dwell("diff", old, new, "--format", "json").stdout)
    assert {row["function"] for row in pooled["rows"]} == {
        "main",
        "parse",
        "read",
        "write",
        "[kernel]",
    }
    (warning,) = [text for text in pooled["warnings"] if "kernel" in text]
    assert "as one function" in warning
    assert "ext4_readahead" in dwell("diff", new, new, "--format", "json").stdout


def test_processes_split_user_from_kernel_time(tmp_path):
    result = write_system(tmp_path / "system.dwell")
    columns = ("process", "cpu_ns", "user_ns", "kernel_ns")
    assert pick(rows(result, "processes"), *columns) == [
        ("app", 200, 80, 120),
        ("[interrupts]", 70, 0, 70),
        ("dwell", 30, 30, 0),
    ]
    assert pick(rows(result, "processes", "--function", "read"), *columns) == [("app", 90, 0, 90)]
    (early,) = rows(result, "processes", "--to", "50ms")
    assert early["kernel_ns"] == 0 and early["user_ns"] == pytest.approx(SECOND / 20, rel=0.03)


def test_kernel_time_that_was_not_seen_is_not_zero(tmp_path):
    result = Builder(sees_kernel=0).add("main", 60).write(tmp_path / "app.dwell")
    (row,) = rows(result, "processes")
    assert (row["user_ns"], row["kernel_ns"]) == (None, None)
    document = report(result, "cpus")
    assert document["rows"] == [] and "--system" in document["warnings"][-1]


def test_a_systems_summary_leads_with_cpus_and_processes(tmp_path):
    result = write_system(tmp_path / "system.dwell")
    summary = dwell("report", result).stdout
    headings = [line.split("  ")[0] for line in summary.splitlines() if line[:1].isalpha()]
    assert headings[1:4] == ["CPUs", "Top processes", "Top functions"]
    for fact in ("15.0% busy, of 2", "80.0% idle", "5.0% unrecorded", "2 processes"):
        assert fact in summary
    assert "recorder 10.0% · timer interrupts 5.0%" in summary
    assert "thread time" not in summary and max(map(len, summary.splitlines()[:-1])) <= 80

    columns = ("cpu", "user_ns", "kernel_ns", "idle_ns")
    assert pick(rows(result, "cpus"), *columns) == [
        (0, 80, 120, 735),
        (1, 30, 0, 865),
        (None, 110, 120, 1600),
    ]


def test_a_systems_summary_adds_up_processes_of_one_name(tmp_path):
    rename = "UPDATE processes SET name = 'cc1' WHERE name IN ('app', 'dwell')"
    summary = dwell("report", alter(write_system(tmp_path / "system.dwell"), rename)).stdout
    (line,) = [line for line in summary.splitlines() if "cc1" in line]
    assert " ".join(line.split()[2:]) == "230 ms cc1 2 procs 52.2% in the kernel"


def test_a_groups_absence_is_not_called_idle(tmp_path):
    total = rows(write_system(tmp_path / "cgroup.dwell", "/sys/fs/cgroup/app"), "cpus")[-1]
    assert (total["idle_ns"], total["elsewhere_ns"]) == (None, 1.6 * SECOND)


@pytest.mark.parametrize(
    "damage",
    ["user_ns = task_ns + 1", "idle_ns = -1", "hard_interrupt_ns = 1 << 62", "task_ns = 'x'"],
)
def test_damaged_cpu_times_are_refused(tmp_path, damage):
    result = alter(write_system(tmp_path / "system.dwell"), f"UPDATE cpu_times SET {damage}")
    assert "damaged" in dwell("report", result, "--view", "cpus", status=1).stderr
