"""-a io, and the waits on descriptors of -a threading, against what each program did."""

import os
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import MILLISECOND, await_ready, wait_until

IO = ("-a", "io")
BOTH = ("-a", "io,threading")
FORTIFIED = ("-D_FORTIFY_SOURCE=2",)
one_mode = pytest.mark.modes("denied")


def by_file(recording):
    """The rows of the io view. Files in the program's folder go by their short names."""
    prefix = f"{recording.path.parent}/"
    return {row["file"].removeprefix(prefix): row for row in recording.rows("io")}


def moved(row):
    return row["read_bytes"], row["written_bytes"]


def by_function(recording, view, column):
    sums = Counter()
    for row in recording.rows(view):
        sums[row["function"]] += row[column]
    return sums


def assert_every_byte(profiler, binary):
    recording = profiler.record(*IO, binary)
    files = by_file(recording)
    claims = (recording.done.stdout + (profiler.folder / "popen").read_text()).splitlines()
    assert len(claims) == 8
    for read, written, name in (claim.split(" ", 2) for claim in claims):
        assert moved(files[name]) == (int(read), int(written)), name
    return recording


def test_every_call_is_counted_under_its_caller(profiler, program):
    recording = assert_every_byte(profiler, program("io_calls.c"))
    files = by_file(recording)
    plain = files["plain 数据.bin"]
    assert (plain["kind"], plain["calls"]) == ("file", 13)
    assert files["unix door"]["kind"] == "socket"
    written = by_function(recording, "io-stacks", "written_bytes")
    assert written["write_plainly"] == plain["written_bytes"]
    assert written["print_lines"] == files["stdio"]["written_bytes"]
    assert by_function(recording, "io-stacks", "read_bytes")["read_plainly"] == plain["read_bytes"]


@one_mode
@pytest.mark.parametrize("flags", [FORTIFIED, (*FORTIFIED, "-D_FILE_OFFSET_BITS=64")])
def test_fortified_and_64_bit_forms(profiler, program, flags):
    assert_every_byte(profiler, program("io_calls.c", *flags))


@one_mode
def test_iostreams(profiler, program):
    recording = profiler.record(*IO, program("io_streams.cc"))
    size = int(recording.done.stdout)
    assert moved(by_file(recording)["table"]) == (size, size)


@pytest.mark.modes("kernel", "denied")
def test_a_reused_descriptor_gets_the_new_name(profiler, program):
    files = by_file(profiler.record(*BOTH, program("io_reuse.c")))
    written = {name: row["written_bytes"] for name, row in files.items() if name.isdigit()}
    assert written == {str(size): size for size in (1, 2, 3, 4, 5, 7, 9, 18)}


def blocked_times(recording):
    """For each function: the file's name, and the range in which its blocked time must lie."""
    times = {}
    for line in recording.done.stdout.splitlines():
        function, least, most, name = line.split(" ", 3)
        times[function] = name, range(int(least) - 3 * MILLISECOND, int(most) + 3 * MILLISECOND)
    return times


def test_blocked_time(profiler, program):
    recording = profiler.record(*IO, program("io_blocking.c"))
    files, times = by_file(recording), blocked_times(recording)
    waited = by_function(recording, "io-stacks", "wait_ns")
    for function in ("read_pipe", "write_pipe", "read_socket", "read_terminal"):
        name, expected = times[function]
        assert waited[function] in expected, function
        assert files[name]["kind"] == function.partition("_")[2]
        assert files[name]["wait_ns"] >= waited[function]
    assert waited["never_wait"] == 0


def test_waits_on_descriptors(profiler, program):
    recording = profiler.record("-a", "threading", program("io_blocking.c"))
    waits = {(row["function"], row["reason"]): row for row in recording.rows("waits")}
    times = blocked_times(recording)
    assert len(times) == 7
    for function, (name, expected) in times.items():
        reason = "poll" if name == "-" else function.partition("_")[2]
        assert waits[function, reason]["wait_ns"] in expected, function
    assert not [function for function, _ in waits if function == "never_wait"]


@one_mode
def test_copying_is_not_waiting(profiler):
    copy = ("dd", "if=/dev/zero", "of=/dev/null", "bs=16M", "count=100")
    recording = profiler.record(*IO, *copy)
    zero = by_file(recording)["/dev/zero"]
    assert zero["read_bytes"] == 100 << 24
    assert zero["wait_ns"] < recording.cpu_ns / 4


@pytest.mark.modes("kernel", "denied")
@pytest.mark.parametrize("ending", ["exit", "exec"])
def test_full_rings_cost_only_stacks(profiler, program, ending):
    process = profiler.start(*IO, program("io_flood.c"), ending)
    await_ready(process)
    os.kill(process.pid, signal.SIGSTOP)
    print(file=process.stdin, flush=True)
    size = int(process.stdout.readline())
    os.kill(process.pid, signal.SIGCONT)
    recording = profiler.collect(process)
    files = by_file(recording)
    assert (moved(files["flood"]), moved(files["last"])) == ((0, size), (0, 77))
    assert by_function(recording, "io-stacks", "written_bytes")["[no stack]"] > 0
    assert "fell behind" in recording.warnings


def test_a_killed_program_keeps_its_bytes(profiler, program):
    recording = profiler.record(*IO, program("io_flood.c"), "killed", status=128 + signal.SIGKILL)
    assert moved(by_file(recording)["last"]) == (0, 77)


@one_mode
def test_too_many_pipes_are_merged(profiler, program):
    recording = profiler.record(*IO, program("io_flood.c"), "pipes")
    files = by_file(recording)
    pipes = [row["written_bytes"] for row in files.values() if row["kind"] == "pipe"]
    assert sum(pipes) == 25000 and len(pipes) <= 20001
    assert "[other pipes]" in files and "[other pipes]" in recording.warnings
    assert moved(files["last"]) == (0, 77)


@one_mode
def test_a_long_path(profiler):
    name = "/".join(["a folder " * 20] * 4) + "/file"
    recording = profiler.record(*IO, "sh", "-c", 'mkdir -p "${0%/*}"; echo four > "$0"', name)
    assert moved(by_file(recording)[name]) == (0, 5)


@pytest.mark.modes("kernel", "denied")
def test_real_programs(profiler):
    script = """
        dd if=/dev/urandom of=dd.out bs=1000 count=300 status=none
        cp --reflink=never dd.out cp.out
        xz -T2 -k cp.out
        python3 -c 'open("python.out", "wb").write(open("cp.out.xz", "rb").read())'
    """
    files = by_file(profiler.record(*BOTH, "sh", "-ec", script))
    packed = (profiler.folder / "cp.out.xz").stat().st_size
    assert moved(files["dd.out"]) == moved(files["cp.out"]) == (300_000, 300_000)
    assert moved(files["cp.out.xz"]) == (packed, packed)
    assert moved(files["python.out"]) == (0, packed)


@pytest.mark.modes("kernel", "agent")
def test_major_faults(profiler, program):
    # /tmp may be in memory, where no page can be dropped.
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as mapped:
        os.chown(mapped.name, profiler.folder.stat().st_uid, -1)
        recording = profiler.record(*IO, program("io_mapped.c"), mapped.name)
    faults = int(recording.done.stdout)
    assert recording.summary["major_faults"] >= faults > 0
    if profiler.mode.perf_shows != "nothing":
        assert by_file(recording)[mapped.name]["major_faults"] == faults
        assert by_function(recording, "io-stacks", "major_faults")["touch_pages"] == faults


@pytest.mark.modes("kernel", "denied")
def test_a_read_that_never_ends_is_shown(profiler, program):
    process = profiler.start("-a", "threading", program("io_flood.c"), "exit")
    pid = await_ready(process)
    wait_until(lambda: Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "S")
    time.sleep(0.2)
    os.kill(pid, signal.SIGKILL)
    waits = profiler.collect(process, 128 + signal.SIGKILL).rows("waits")
    assert sum(row["wait_ns"] for row in waits if row["reason"] == "pipe") > 150 * MILLISECOND


def test_errors_signals_and_cancellation_are_unchanged(profiler, program):
    binary = program("io_undisturbed.c")
    plain = profiler.plain(binary)
    recording = profiler.record("-q", *BOTH, binary)
    assert (recording.done.stdout, recording.done.stderr) == (plain.stdout, plain.stderr)
    assert by_file(recording)["log"]["written_bytes"] == int((profiler.folder / "size").read_text())


@one_mode
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_programs(profiler, program, sanitizer):
    assert_every_byte(profiler, program("io_calls.c", f"-fsanitize={sanitizer}"))
