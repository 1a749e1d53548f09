"""What -a heap records, against programs whose every block is known."""

import math
import os
import re
import signal
from collections import Counter, namedtuple

import pytest
from harness import DWELL, await_ready, query, run, wait_until

one_mode = pytest.mark.modes("denied")
both_sources = pytest.mark.modes("kernel", "denied")

Sums = namedtuple("Sums", "allocations allocated_bytes short_lived leaked_bytes")
PAGE = os.sysconf("SC_PAGE_SIZE")
ALLOCATORS = {
    "libc.so": (),
    "libjemalloc.so": ("-l:libjemalloc.so.2",),
    "libtcmalloc_minimal.so": ("-l:libtcmalloc_minimal.so.4",),
}


def by_function(recording, *arguments):
    return {row["function"]: row for row in recording.rows("heap", *arguments)}


def sums(row):
    return Sums(*(row[column] or 0 for column in Sums._fields))


def allocations_by_stack(recording):
    folded = recording.path.with_suffix(".folded")
    options = ("--format", "folded", "--measure", "allocations", "-o", folded)
    run(DWELL, "export", recording.path, *options)
    lines = (line.rpartition(" ") for line in folded.read_text().splitlines())
    return {tuple(names.split(";")): int(count) for names, _, count in lines}


def check_entries(recording, allocator):
    found = {name: sums(row) for name, row in by_function(recording).items()}
    entries = {name: row for name, row in found.items() if name.startswith("by_")}
    entries["by_posix_memalign"] = found.get("by_posix_memalign") or found["posix_aligned"]
    assert len(entries) == (22 if "jemalloc" in allocator else 21)
    assert entries == dict.fromkeys(entries, Sums(10, 7680, 9, 768))
    assert found["fails_to_grow"] == (1, 100, 0, 100)
    assert found["holds_reserve"] == (1, 5000, 1, 0)
    assert found["in_new_handler"] == (1, 33, 1, 0)
    assert found["after_exception"].leaked_bytes == 55
    assert found["maps_and_trims"] == (1, 10 * PAGE, 0, 5 * PAGE)
    assert found["maps_and_moves"] == (2, 51 * PAGE, 1, 50 * PAGE)
    if "jemalloc" in allocator:
        assert (found["seed"], found["grows_by_rallocx"]) == ((2, 2, 1, 1), (1, 768, 0, 768))
        assert found["grows_in_place"] == (2, 210, 1, 110)

    mapped = query(recording.path, "SELECT sum(allocations) FROM heap_sites WHERE kind = 1")
    assert mapped == [(3,)], "the allocator's own mappings are not the program's"
    totals = "SELECT sum(allocations), sum({}) FROM {}"
    assert query(recording.path, totals.format("bytes", "heap_sizes")) == query(
        recording.path, totals.format("allocated_bytes", "heap_sites")
    )
    ((name,),) = query(recording.path, "SELECT allocator FROM heaps ORDER BY process DESC LIMIT 1")
    assert name.startswith(allocator)


@one_mode
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_entry(profiler, program, allocator):
    binary = program("heap_entries.cc", "-fno-builtin", *ALLOCATORS[allocator])
    recording = profiler.record("-q", "-a", "heap", binary)
    assert recording.done.stdout == profiler.plain(binary).stdout
    check_entries(recording, allocator)
    assert "missing from" not in recording.warnings


@pytest.mark.modes("kernel")
def test_preloaded_allocator_with_every_other_hook(profiler, program):
    binary = program("heap_entries.cc", "-fno-builtin")
    command = ("env", "LD_PRELOAD=libjemalloc.so.2", binary)
    check_entries(profiler.record("-q", "-a", "heap,threading,io", *command), "libjemalloc.so")


@one_mode
def test_sample_of_every_byte_is_nearly_exact(profiler, program):
    binary = program("heap_entries.cc", "-fno-builtin", *ALLOCATORS["libjemalloc.so"])
    found = by_function(profiler.record("--heap-sample", "1", binary))
    entries = [sums(row) for name, row in found.items() if name.startswith("by_")]
    assert len(entries) >= 21 and set(entries) == {Sums(10, 7680, 9, 768)}


@one_mode
@pytest.mark.parametrize("flags", ["-O2", "-O0"])
def test_stacks_are_told_apart(profiler, program, flags):
    plugins = [program("heap_plugin.c", "-shared", "-fPIC", f"-DNAME={n}") for n in ("one", "two")]
    stacks = allocations_by_stack(
        profiler.record("-a", "heap", program("heap_stacks.c", flags), *plugins)
    )

    def count(*calls):
        return sum(number for stack, number in stacks.items() if stack[-len(calls) :] == calls)

    assert count("main", "left", "middle", "leaf") == 100
    assert count("main", "right", "middle", "leaf") == 200
    assert count("main", "shallow", "levelled", "leaf") == 100
    assert count("main", "padded", "levelled", "leaf") == 100
    assert count("main", *["recurse"] * 3001, "leaf") == 3
    assert count("in_fiber", "leaf") == 20
    assert count("main", "jumps") == 3
    assert count("run_plugin", "entry", "one") == count("run_plugin", "entry", "two") == 60
    routes = {
        int("".join(name[-1] for name in stack[-2:-13:-1]), 2): number
        for stack, number in stacks.items()
        if "take_routes" in stack
    }
    assert routes == {route: 10 + route % 7 for route in range(2048)}
    (interrupted,) = (stack for stack in stacks if "in_handler" in stack)
    assert "main" in interrupted and stacks[interrupted] == 3
    assert not any(stack[0] == "[truncated]" for stack in stacks)


@both_sources
def test_peak_and_leaks(profiler, program):
    recording = profiler.record("-a", "heap,threading,io", program("heap_lives.c"), "peak")
    found = {
        name: (row["peak_bytes"], row["leaked_bytes"])
        for name, row in by_function(recording).items()
    }
    assert found == {
        "throughout": (1000, 0),
        "early": (0, 0),
        "at_peak": (3000020, 0),
        "late": (0, 2999999),
    }
    assert query(recording.path, "SELECT peak_bytes, peak_error_bytes FROM heaps") == [(3001020, 0)]
    assert query(recording.path, "SELECT from_bytes, allocations FROM heap_sizes") == [
        (16, 1),
        (512, 1),
        (1 << 20, 1),
        (1 << 21, 2),
    ]


@one_mode
def test_neighbours_are_told_apart(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_lives.c"), "crowds")
    sizes = [i % 25 if i % 100 < 97 else 10 * i for i in range(5000)]
    assert sums(by_function(recording)["early"]) == (5000, sum(sizes), 1, sum(sizes[::3]))
    buckets = Counter((1 << size.bit_length()) // 2 for size in sizes)
    assert dict(query(recording.path, "SELECT from_bytes, allocations FROM heap_sizes")) == buckets


@one_mode
def test_slow_destructor_of_a_library_frees_in_time(profiler, program):
    plugin = program("heap_plugin.c", "-shared", "-fPIC", "-DNAME=one", "-DLINGER_SECONDS=2")
    script = f"import ctypes; ctypes.CDLL('{plugin}').entry()"
    recording = profiler.record("-a", "heap", "python3", "-S", "-c", script)
    assert sums(by_function(recording)["one"]) == (1, 24, 0, 0)


@both_sources
def test_threads(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_lives.c"), "threads")
    found = by_function(recording)
    assert sums(found["in_thread"]) == (40000, 40000000, 0, 8000)
    assert sums(found["in_key"]) == (8, 320, 0, 0)
    assert sums(found["in_timer"]) == (2, 77, 1, 7)
    assert sum(row["leaked_bytes"] for row in found.values()) < 8007 + 1000

    ((peak, error),) = query(recording.path, "SELECT peak_bytes, peak_error_bytes FROM heaps")
    at_barrier = 20004000
    assert found["in_thread"]["peak_bytes"] <= at_barrier <= peak + error
    assert 0 < error < at_barrier / 50


@both_sources
def test_each_process_has_its_own_figures(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_lives.c"), "forks")
    held = query(
        recording.path,
        "SELECT sum(allocations), sum(live_bytes), ending FROM heaps JOIN heap_sites"
        " USING (process) GROUP BY process ORDER BY process",
    )
    killed, replaced, exited = 1, 2, 3
    assert held == [(2, 50, exited), (1, 1, exited), (1, 2, replaced), (1, 3, killed)]
    assert "The heap of 1 child process(es) was not recorded" in recording.warnings


@one_mode
def test_parent_of_a_daemon_is_not_taken_for_killed(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_lives.c"), "daemonises")
    assert by_function(recording)["early"]["leaked_bytes"] == 5


@both_sources
@pytest.mark.parametrize("story", ["killed", "outlives_main"])
def test_killed_program_loses_nothing(profiler, program, story):
    process = profiler.start("-a", "heap", program("heap_lives.c"), story)
    pid = await_ready(process)
    resident = "SELECT 1 FROM heaps WHERE peak_resident_bytes >= 40 << 20"
    command = ("sqlite3", "-readonly", profiler.result, resident)
    wait_until(lambda: run(*profiler.mode.launcher, *command, check=False).stdout)
    os.kill(pid, signal.SIGKILL)
    recording = profiler.collect(process, 128 + signal.SIGKILL)
    row = by_function(recording)["at_peak"]
    assert (row["allocations"], row["peak_bytes"]) == (40, 40 << 20)
    assert query(recording.path, "SELECT ending FROM heaps") == [(1,)]
    levels = recording.rows("heap-timeline")
    assert 40 << 20 <= max(level["heap_bytes"] for level in levels) < 41 << 20
    assert 40 << 20 <= max(level["resident_bytes"] or 0 for level in levels) < 50 << 20


@one_mode
def test_only_the_runtimes_own_blocks_are_excused(profiler, program):
    stories = ("leaks_through_libc", "uses_runtime")
    found = by_function(profiler.record("-a", "heap", program("heap_lives.c"), *stories))
    assert found["uses_runtime"]["allocations"] > 20
    assert [name for name, row in found.items() if row["leaked_bytes"]] == ["leaks_through_libc"]
    leaked = "SELECT sum(live_blocks) FROM heap_sites WHERE NOT is_runtime"
    assert query(profiler.result, leaked) == [(4,)]


@one_mode
def test_rusts_runtime_is_excused(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_runtime.rs"))
    assert [row["leaked_bytes"] for row in recording.rows("leaks")] == [777]


@one_mode
def test_own_operator_new(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_own_new.cc"))
    assert recording.done.stdout == "3 made, 2 freed\n"
    assert sums(by_function(recording)["entry"]).leaked_bytes == 100
    assert sum(row["leaked_bytes"] for row in by_function(recording).values()) == 100


@one_mode
def test_own_operator_new_of_a_library_in_a_c_program(profiler, program):
    plugin = program("heap_own_new.cc", "-shared", "-fPIC")
    command = ("python3", "-S", "-c", f"import ctypes; ctypes.CDLL('{plugin}').entry()")
    assert profiler.run("-a", "heap", *command).stdout == "3 made, 2 freed\n"


@one_mode
def test_weak_reference_to_jemalloc_that_is_bound_lazily(profiler, program):
    binary = program("heap_lives.c", "-fuse-ld=gold", "-Wl,-z,lazy")
    recording = profiler.record("-a", "heap", binary, "asks_for_jemalloc")
    assert sums(by_function(recording)["early"]) == (1, 10, 1, 0)
    assert [row["end"] for row in recording.rows("heap-processes")] == ["exited"]


@one_mode
def test_leak_sanitizer_finds_no_leak_of_the_loaders(profiler, program):
    binary = program("heap_lives.c", "-fsanitize=address")
    stacks = allocations_by_stack(profiler.record("-a", "heap", binary, "loads"))
    assert any("loads" in stack for stack in stacks)


@one_mode
def test_allocator_in_the_executable_is_named(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_own_new.cc", "-DOWN_MALLOC"))
    assert "linked into the executable" in recording.warnings
    assert recording.done.stdout == "3 made, 2 freed\n"


@one_mode
def test_estimates_are_within_their_error(profiler, program):
    distance, total = 4096, 40_000_000
    binary = program("heap_lives.c")
    found = by_function(profiler.record("--heap-sample", distance, binary, "sizes"))
    tolerance = 6 / math.sqrt(total / distance)
    assert sums(found["early"]) == pytest.approx((1_000_000, total, 1_000_000, 0), rel=tolerance)
    assert sums(found["late"]) == pytest.approx((10_000, total, 0, total), rel=tolerance)
    assert sums(found["at_peak"]) == (40, total, 40, 0)


@one_mode
def test_delay_leaves_out_what_came_before(profiler, program):
    process = profiler.start("-a", "heap", "--delay", "1", program("heap_lives.c"), "waits")
    await_ready(process)
    command = ("sqlite3", "-readonly", profiler.result, "SELECT 1 FROM heaps")
    wait_until(lambda: run(*profiler.mode.launcher, *command, check=False).stdout)
    found = by_function(profiler.collect(process))
    assert {name: sums(row) for name, row in found.items()} == {"late": (1, 300, 0, 300)}


@one_mode
def test_duration_ends_while_the_program_runs(profiler, program):
    process = profiler.start("-a", "heap", "-d", "1", program("heap_lives.c"), "waits")
    await_ready(process)
    assert process.stderr.readline()
    recording = profiler.collect(process)
    found = by_function(recording)
    assert found["early"]["allocations"] == 2 and "late" not in found
    assert query(recording.path, "SELECT ending FROM heaps") == [(0,)]


@one_mode
def test_little_address_space(profiler, program):
    command = ("prlimit", f"--as={64 << 20}", program("heap_lives.c"), "peak")
    assert by_function(profiler.record("-a", "heap", *command))["at_peak"]["peak_bytes"] == 3000020


@one_mode
def test_small_blocks_among_large_ones_take_little_address_space(profiler, program):
    command = ("prlimit", f"--as={304 << 20}", program("heap_lives.c"), "spreads")
    found = by_function(profiler.record("-a", "heap", *command))
    assert found["early"]["allocations"] == found["spreads"]["allocations"] == 16384


@one_mode
def test_no_room_is_said(profiler, program):
    recording = profiler.record("-a", "heap", program("heap_lives.c"), "exhausts")
    ((untracked,),) = query(recording.path, "SELECT untracked FROM heaps")
    assert by_function(recording)["late"]["allocations"] + untracked == 3000
    assert "missing from the heap's figures" in recording.warnings


@pytest.fixture
def interrupted(program):
    return program("heap_signals.c", program("heap_signals.c", "-DLIBRARY", "-shared", "-fPIC"))


@one_mode
def test_thread_stopped_in_a_hook_does_not_hang_the_others(profiler, interrupted):
    recording = profiler.record("-a", "heap", interrupted, "stops")
    assert "a signal handler interrupted" in recording.warnings
    assert "no memory" not in recording.warnings
    assert any("after_resuming" in stack for stack in allocations_by_stack(recording))


@one_mode
@pytest.mark.parametrize("story", ["jumps", "cleans_up", "leaves"])
def test_calls_missed_for_a_signal_handler_are_said(profiler, interrupted, story):
    preload = ("env", "LD_PRELOAD=libjemalloc.so.2") if story == "jumps" else ()
    recording = profiler.record("-a", "heap", *preload, interrupted, story)
    assert ("a signal handler interrupted" in recording.warnings) == (story != "leaves")


SQL = """CREATE TABLE t AS
WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c LIMIT 9000)
SELECT x, printf('%x', x * x) AS y FROM c; CREATE INDEX i ON t(y); SELECT max(y), count(*) FROM t"""


@one_mode
def test_agrees_with_heaptrack(profiler):
    command = ("sqlite3", ":memory:", SQL)
    recording = profiler.record("-q", "-a", "heap", *command)
    assert recording.done.stdout == profiler.plain(*command).stdout
    profiler.plain("heaptrack", "-o", "peer", *command)
    (trace,) = profiler.folder.glob("peer.*")
    profiler.plain("heaptrack_print", "-H", "sizes", trace)
    lines = (profiler.folder / "sizes").read_text().splitlines()
    theirs = Counter()
    for size, count in (map(int, line.split()) for line in lines):
        theirs[(1 << size.bit_length()) // 2] += count
    ours = Counter(dict(query(recording.path, "SELECT from_bytes, allocations FROM heap_sizes")))
    assert ours.total() > 9000
    # heaptrack brings the C++ library with it, whose emergency pool is one block.
    assert not ours - theirs and (theirs - ours).total() <= 1


@pytest.mark.modes("agent")
def test_real_programs_are_undisturbed(profiler):
    script = (
        "echo '#include <utility>\nint f(int a) { return std::exchange(a, 1); }' |"
        " g++ -O2 -xc++ -S -o - - &&"
        ' python3 -c "import json, threading; t = threading.Thread(target=lambda: '
        'print(json.dumps([str(n) for n in range(9)]))); t.start()"'
    )
    recording = profiler.record("-q", "-a", "heap,threading,io", "sh", "-c", script)
    assert recording.done.stdout == profiler.plain("sh", "-c", script).stdout
    allocations = {row["name"]: row["allocations"] for row in recording.rows("heap-processes")}
    assert not re.search("missing from|not recorded", recording.warnings)
    assert allocations["cc1plus"] > 1000 and allocations["python3"] > 1000
    assert query(recording.path, "SELECT max(untracked) FROM heaps") == [(0,)]


@pytest.mark.modes("agent")
@pytest.mark.parametrize("source", ["cancels_threads.c", "forks_among_threads.c"])
def test_awkward_programs_are_undisturbed(profiler, program, source):
    hooked = profiler.run("-q", "-a", "heap", program(source))
    assert (hooked.stdout, hooked.stderr) == (profiler.plain(program(source)).stdout, "")
