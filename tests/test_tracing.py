"""--trace: the times are right, and the program runs as it does without them."""

import itertools
import signal
from collections import Counter, defaultdict, namedtuple

import pytest
import zstandard
from harness import MILLISECOND, query
from processors import x86_64_only

pytestmark = x86_64_only("only its code is patched")

TRACE = ("--trace", "timed_*")
TAIL_CALLS = "-foptimize-sibling-calls"
SPAN_LIMIT = 16 * 8192
PROBE_CODE = {
    f"[dwell] {name}"
    for name in ("probe_enter", "probe_leave", "probe_trampolines", "tallies_count")
}

Span = namedtuple("Span", "function tid start_ns end_ns")


def timings(recording):
    return {row["function"].rpartition("::")[2]: row for row in recording.rows("timings")}


def outcomes(recording):
    """How many calls of each function returned, and how many did not."""
    return {name: (row["calls"], row["abandoned"]) for name, row in timings(recording).items()}


def read_varints(data):
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


def spans(recording):
    sql = "SELECT location, name FROM frames JOIN functions ON function = id WHERE depth = 0"
    names = dict(query(recording.path, sql))
    tids = dict(query(recording.path, "SELECT id, tid FROM threads"))
    for (block,) in query(recording.path, "SELECT entries FROM events WHERE kind = 4"):
        count, *numbers = read_varints(zstandard.ZstdDecompressor().stream_reader(block).read())
        steps, lengths, threads, callees = (numbers[i * count :][:count] for i in range(4))
        ends = itertools.accumulate(step >> 1 ^ -(step & 1) for step in steps)
        for end, length, thread, callee in zip(ends, lengths, threads, callees):
            yield Span(names[callee], tids[thread], end - length, end)


def own_readings(recording):
    """By function: the thread, and the time inside and outside, of each call in turn."""
    readings = defaultdict(list)
    for name, *figures in map(str.split, recording.done.stdout.splitlines()):
        readings[name].append([int(figure) for figure in figures])
    return readings


def assert_between(low_ns, found_ns, high_ns, calls=1):
    """The slack is for the clock's rate, and for a probe that was dearer when it was measured."""
    assert 0.999 * low_ns - 100 * calls <= found_ns <= 1.001 * high_ns + 100 * calls


def assert_lengths_agree(recording):
    rows, readings = timings(recording), own_readings(recording)
    kept = list(spans(recording))
    for name in ("timed_spin", "timed_nap"):
        row, (tids, inside, outside) = rows[name], zip(*readings[name])
        assert (row["calls"], row["abandoned"], row["untimed"]) == (len(tids), 0, 0)
        assert_between(sum(inside), row["total_ns"], sum(outside), len(tids))
        assert_between(min(inside), row["min_ns"], min(outside))
        assert_between(max(inside), row["max_ns"], max(outside))
        middle = (len(tids) - 1) // 2
        low, high = sorted(inside)[middle], sorted(outside)[middle + 1]
        assert_between(low * 15 / 16, row["median_ns"], high * 17 / 16)
    naps = sorted((span for span in kept if span.function == "timed_nap"), key=lambda s: s.start_ns)
    assert len(naps) == 3
    for span, (tid, inside_ns, outside_ns) in zip(naps, readings["timed_nap"]):
        assert span.tid == tid and span.end_ns <= recording.summary["elapsed_ns"]
        assert_between(inside_ns, span.end_ns - span.start_ns, outside_ns)


@pytest.mark.modes("kernel", "denied")
def test_times_agree_with_the_programs_own(profiler, program):
    recording = profiler.record(*TRACE, program("timed_lengths.c"))
    assert_lengths_agree(recording)

    rows = timings(recording)
    assert rows["timed_empty"]["calls"] == 200_000
    assert rows["timed_empty"]["median_ns"] <= 25
    # Most of what these see of their own time is the probes of their 1,000 calls.
    for name, share in (("timed_outer", 0.75), ("timed_counting", 0.95)):
        with_probes_ns = min(inside for _, inside, _ in own_readings(recording)[name])
        assert rows[name]["min_ns"] < share * with_probes_ns


@pytest.mark.modes("agent")
def test_times_without_the_cycle_counter_outlive_a_killed_program(profiler, program):
    profiler.environment["DWELL_TRACE_CLOCK"] = "monotonic"
    command = (program("timed_lengths.c"), "kill")
    assert_lengths_agree(profiler.record(*TRACE, *command, status=128 + signal.SIGKILL))


@pytest.mark.modes("kernel")
def test_delay_leaves_earlier_calls_out(profiler, program):
    script = f"{program('timed_lengths.c')}; sleep 1.2; {program('timed_lengths.c')}"
    recording = profiler.record(*TRACE, "--delay", "1", "sh", "-c", script)
    assert 200 <= timings(recording)["timed_spin"]["calls"] < 400


@pytest.mark.modes("agent")
def test_limit_on_address_space_leaves_room_for_the_probe(profiler, program):
    script = f"ulimit -v 650000; exec {program('timed_lengths.c')}"
    recording = profiler.record(*TRACE, "sh", "-c", script)
    assert outcomes(recording)["timed_spin"] == (200, 0)


def test_odd_ways_in_and_out_change_nothing(profiler, program):
    command = program("timed_flow.c", TAIL_CALLS)
    plain = profiler.plain(command)
    recording = profiler.record("-q", *TRACE, command)
    assert (recording.done.stdout, recording.done.stderr) == (plain.stdout, "")

    found, rows = outcomes(recording), timings(recording)
    assert found.pop("timed_alarm", (0, 0)) == (int((profiler.folder / "truth").read_text()), 0)
    assert found == {
        "timed_jumper": (75, 25),
        "timed_jump_target": (100, 0),
        "timed_recursion": (20000, 0),
        "timed_tail_start": (10, 0),
        "timed_tail_end": (10, 0),
        "timed_ping": (8, 0),
        "timed_pong": (8, 0),
        "timed_raise": (7, 3),
        "timed_handler": (7, 3),
        "timed_interrupted": (300000, 0),
        "timed_yield": (10, 0),
        "timed_fiber": (0, 2),
        "timed_shared": (101 * 2000 + 2000, 0),
        "timed_fork": (1, 0),
        "timed_vfork": (1, 0),
        "timed_exec": (0, 1),
        "timed_pair": (2, 0),
        "timed_doubles": (2, 0),
        "timed_x87": (2, 0),
        "timed_wide": (2, 0),
        "timed_gentle": (2, 0),
        "timed_backtrace": (1, 0),
    }
    assert rows["timed_tail_start"]["min_ns"] >= 100_000
    assert rows["timed_ping"]["untimed"] == rows["timed_pong"]["untimed"] == 500_000 - 8
    assert "timed_ping" in recording.warnings and "tail calls in a row" in recording.warnings
    refusals = [line for line in recording.warnings.splitlines() if line.startswith("Not timed")]
    (own,) = (line for line in refusals if "own return address" in line)
    assert "Not timed: timed_part. Such code is not entered by a call." in refusals
    (loader,) = (line for line in refusals if "dlsym" in line)
    assert "timed_whence" in own and "timed_jumps_to_whence" in own and "timed_next" in loader


@pytest.mark.modes("kernel")
def test_c_library_functions_that_need_their_return_address_are_refused(profiler, program):
    needy = ["vfork", "dlsym", "getcontext", "swapcontext", "*setjmp"]
    options = [word for name in (*needy, "usleep") for word in ("--trace", name)]
    command = program("timed_flow.c", TAIL_CALLS)
    recording = profiler.record("--count-in", "libc.so*", *options, command)
    assert recording.done.stdout == profiler.plain(command).stdout
    assert outcomes(recording) == {"usleep": (10, 0)}
    assert "own return address" in recording.warnings


@pytest.mark.modes("denied")
def test_a_file_with_its_own_way_of_catching_is_refused(profiler, program):
    recording = profiler.record("--trace", "main", program("timed_personality.c"))
    assert outcomes(recording) == {} and "LuaJIT" in recording.warnings


UNWINDERS = {
    "libgcc": (),
    "static libgcc": ("-static-libgcc", "-static-libstdc++"),
    "libunwind": ("-Wl,--no-as-needed", "-l:libunwind.so.8"),
    "LLVM's libunwind": ("-Wl,--no-as-needed", "-l:libunwind.so.1"),
}


@pytest.mark.modes("agent")
@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_exceptions_and_cancellation_pass_through(profiler, program, unwinder):
    expected = {
        "timed_thrower": (160, 40),
        "timed_second_hop": (160, 40),
        "timed_first_hop": (160, 40),
        "timed_guarded": (80, 20),
        "timed_rethrower": (90, 10),
        "timed_catcher": (100, 0),
    }
    command = [program("timed_unwinding.cc", TAIL_CALLS, *UNWINDERS[unwinder])]
    if unwinder == "libgcc":
        command.append("cancel")
        expected |= {"timed_leaver": (0, 2), "timed_thread": (0, 2)}
    recording = profiler.record(*TRACE, *command)
    assert recording.done.stdout == profiler.plain(*command).stdout
    assert outcomes(recording) == expected


@pytest.mark.modes("kernel")
def test_rust_panics_pass_through(profiler, program):
    command = program("timed_panics.rs")
    recording = profiler.record("--trace", "*::timed_panicker", command)
    assert recording.done.stdout == profiler.plain(command).stdout
    assert outcomes(recording) == {"timed_panicker": (15, 5)}


def test_stacks_stay_whole_and_probes_are_set_apart(profiler, program):
    command = program("timed_stacks.c", TAIL_CALLS)
    recording = profiler.record("-F", "10000", "-a", "threading,heap", *TRACE, command)

    inside = Counter()
    for stack, ns in recording.stacks.items():
        assert stack[0] != "[truncated]" and "[anonymous]" not in stack, stack
        assert "[dwell probe]" not in stack[:-1], stack
        # The agent itself runs that code as it starts, to measure it.
        assert "main" not in stack or not PROBE_CODE & set(stack), stack
        for phase in ("counting", "timed_timing", "timed_work", "tableless"):
            if phase in stack:
                assert stack[stack.index("main") :][:3] == ("main", "timed_all", phase)
                inside[phase, stack[-1] == "[dwell probe]"] += ns
        assert "timed_leaf" not in stack or "timed_timing" in stack or stack.count("main") == 1
        assert "counted_leaf" not in stack or "counting" in stack
    recording.assert_sampled("counting", "timed_timing", "timed_work")
    recording.assert_called_through("tableless", "calls_at_once", "bare_loop")
    assert inside["counting", True] > 0.1 * recording.total_ns("counting")
    assert inside["timed_timing", True] > 0.6 * recording.total_ns("timed_timing")
    assert inside["timed_work", True] < 0.05 * recording.total_ns("timed_work")

    # The hooks walk through trampolines too, even from a traced function that jumped to them.
    assert "timed_lock" in [row["function"] for row in recording.rows("waits")]
    leaks = {row["function"]: row["leaked_bytes"] for row in recording.rows("heap")}
    assert leaks["timed_allocate"] == 12345


@pytest.mark.modes("kernel")
def test_spans_are_bounded_and_keep_the_long_calls_and_all_of_the_run(profiler, program):
    recording = profiler.record(*TRACE, program("timed_stacks.c", TAIL_CALLS))
    kept = list(spans(recording))
    calls = sum(row["calls"] for row in timings(recording).values())
    ((dropped,),) = query(recording.path, "SELECT value FROM run WHERE key = 'dropped_call_spans'")
    assert len(kept) < SPAN_LIMIT < calls == len(kept) + int(dropped)
    assert len(set(kept)) > 0.99 * len(kept)

    by_name = {span.function: span for span in kept}
    assert by_name["timed_work"].end_ns - by_name["timed_work"].start_ns >= 160 * MILLISECOND
    flood = by_name["timed_timing"]
    assert by_name["timed_all"].start_ns < flood.start_ns < flood.end_ns
    short = [s for s in kept if s.function == "timed_leaf" and s.tid == flood.tid]
    assert all(flood.start_ns <= span.start_ns <= flood.end_ns for span in short)
    thirds = Counter(3 * (s.start_ns - flood.start_ns) // (flood[3] - flood[2]) for s in short)
    assert all(thirds[third] > len(short) / 20 for third in range(3))
