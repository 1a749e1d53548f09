"""`dwell stat`."""

import csv
import os
import signal
from pathlib import Path

import pytest
from counting import Counts, stat
from harness import IS_ROOT, await_ready, run, wait_until

FAULTERS = ("few", "in_thread", "in_child", "flood", "after_flood")


def true_faults(profiler):
    lines = map(str.split, (profiler.folder / "truth").read_text().splitlines())
    return sum(int(count) for function, _, count in lines if function in FAULTERS)


def perf_stat(profiler, events, *command):
    done = profiler.plain("perf", "stat", "-x", ",", "-e", events, *command)
    return [line.partition(",")[0] for line in done.stderr.splitlines()]


@pytest.mark.modes("kernel", "denied")
def test_counts_cover_threads_and_children(profiler, program):
    counts = stat(profiler, program("software_events.c"))
    assert 0 <= counts["page-faults"] - true_faults(profiler) < 1000
    assert counts["context-switches"] >= 30
    cpu_ns = counts["user-clock"] + counts["system-clock"]
    assert 0.9 * cpu_ns <= counts["task-clock"] <= counts["wall-clock"]
    if profiler.mode.perf_shows != "kernel":
        assert counts.problem("cpu-migrations")
    if profiler.mode.perf_shows == "nothing":
        assert "seccomp" in counts.problem("cycles")


@pytest.mark.modes("root-kernel")
def test_the_launch_is_left_out_as_perf_leaves_it_out(profiler):
    counts = stat(profiler, "-e", "faults,faults:u,faults:k,faults", "sh", "-c", "/bin/true; :")
    (peer,) = perf_stat(profiler, "page-faults", "sh", "-c", "/bin/true; :")
    assert counts["page-faults"] == pytest.approx(int(peer), rel=0.15)
    assert counts["page-faults"] == counts["page-faults#2"]
    assert counts["page-faults"] == counts["page-faults:u"] + counts["page-faults:k"]


@pytest.mark.modes("kernel")
def test_a_real_pmu_agrees_with_perf(profiler, program):
    command = (program("known_instructions.c"), 400, 2)
    peer = perf_stat(profiler, "instructions:u", *command)
    if "<not supported>" in peer:
        pytest.skip("this machine has no PMU")
    counts = stat(profiler, "-e", "instructions:u", *command)
    assert counts["instructions:u"] == pytest.approx(400e6, rel=0.01)
    # On a hybrid processor perf gives a line for each kind of core, and scales each to the whole.
    if len(peer) == 1:
        assert counts["instructions:u"] == pytest.approx(int(peer[0]), rel=0.01)


@pytest.mark.modes("kernel")
def test_the_names_of_libpfm(profiler):
    # No processor has both Intel's event and AMD's, and libpfm4 also names the kernel's own.
    names = ("MEM_LOAD_RETIRED.L3_MISS:u", "RETIRED_UOPS", "perf::PERF_COUNT_SW_PAGE_FAULTS:u")
    counts = stat(profiler, "-e", ",".join(names), "-e", "faults:u", "true")
    assert counts[names[2]] == counts["page-faults:u"] > 0
    assert None in (counts[names[0]], counts[names[1]])
    assert "libpfm" not in run("ldd", profiler.dwell).stdout


@pytest.mark.modes("kernel", "denied")
def test_attaching(profiler, program):
    target = profiler.start_plain(program("software_events.c"), "wait")
    pid = await_ready(target)
    idle = stat(profiler, "-p", pid, "-d", "50ms")
    assert idle["page-faults"] < 5 and idle["wall-clock"] >= 50e6

    dwell = profiler.start_plain(profiler.dwell, "stat", "--format", "json", "-p", pid)
    wait_until(lambda: has_let_go_of_input(dwell.pid))
    target.stdin.write("\n")
    target.stdin.flush()
    counts = Counts(profiler.finish(dwell).stderr)
    assert 0 <= counts["page-faults"] - true_faults(profiler) < 1000


def has_let_go_of_input(pid):
    """Dwell does that once it is counting."""
    return os.readlink(f"/proc/{pid}/fd/0") == "/dev/null"


@pytest.mark.modes("auto")
def test_the_program_does_not_notice(profiler):
    state = "ls /proc/self/fd; env; grep -E '^(Sig[BI]|Cpus_a)' /proc/self/status; ulimit -n; cat"
    plain = profiler.finish(profiler.start_plain("sh", "-c", state), input="typed")
    started = profiler.start_plain(profiler.dwell, "stat", "sh", "-c", state)
    counted = profiler.finish(started, input="typed")
    assert counted.stdout == plain.stdout and "page-faults" in counted.stderr


@pytest.mark.modes("kernel")
def test_a_setuid_program_gives_no_zeros(profiler):
    if not profiler.mode.launcher and IS_ROOT:
        pytest.skip("this machine denies perf events to an ordinary user")
    is_confined = "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()
    if is_confined or os.statvfs("/usr/bin").f_flag & os.ST_NOSUID:
        pytest.skip("this machine ignores setuid")
    counts = stat(profiler, "-e", "faults,faults:u", "/usr/bin/mount", "--version")
    assert counts["page-faults"] > 20 and "setuid" in counts.problem("page-faults:u")

    (row,) = profiler.record("-e", "faults", "/usr/bin/mount", "--version").rows("counters")
    assert row["count"] is None and "setuid" in row["problem"]


@pytest.mark.modes("auto")
def test_statuses_and_signals(profiler):
    assert stat(profiler, "sh", "-c", "exit 9", status=9)["page-faults"] > 0
    assert stat(profiler, "-d", "20ms", "sh", "-c", "sleep 0.2; exit 4", status=4)["wall-clock"] > 0
    for arguments, status, complaint in [
        (["./missing"], 127, "cannot run"),
        (["/"], 126, "cannot run"),
        ([], 125, "takes a command"),
        (["--format", "xml", "true"], 125, "no format 'xml'"),
        (["-p", "1", "true"], 125, "-p goes with"),
        (["-p", "4194304"], 125, "no such process"),
        (["-e", "cycle", "true"], 125, "Did you mean cycles"),
        (["-o", "/dev/full", "true"], 125, "cannot write"),
        (["-o", "no/folder", "true"], 125, "cannot write"),
    ]:
        assert complaint in profiler.plain(profiler.dwell, "stat", *arguments, status=status).stderr

    dwell = profiler.start_plain(profiler.dwell, "stat", "sh", "-c", "echo ready $$; exec sleep 60")
    await_ready(dwell)
    dwell.send_signal(signal.SIGTERM)
    assert "page-faults" in profiler.finish(dwell, 128 + signal.SIGTERM).stderr


@pytest.mark.modes("kernel")
def test_csv_on_stdout_and_the_list(profiler):
    done = profiler.plain(profiler.dwell, "stat", "--format", "csv", "-o", "-", "true")
    counted = {row["event"]: row["count"] for row in csv.DictReader(done.stdout.splitlines())}
    assert int(counted["page-faults"]) > 0

    listed = Counts(profiler.plain(profiler.dwell, "stat", "--list", "--format", "json").stdout)
    assert "page-faults" in listed.rows
    assert ("cycles" in listed.rows) == (counted["cycles"] != "")
    assert ("cpu-migrations" in listed.rows) == (profiler.mode.perf_shows == "kernel")
