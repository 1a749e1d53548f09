"""--watch: who writes a variable, counted by the processor's debug registers."""

import errno
import os
import platform
import signal
from collections import Counter

import pytest
from harness import DWELL, FIXTURES, await_ready, query, report, rows, run, wait_until

pytestmark = [pytest.mark.modes("kernel"), pytest.mark.usefixtures("debug_registers")]
SOURCE = (FIXTURES / "recording" / "watched.c").read_text().splitlines()
IS_X86 = platform.machine() == "x86_64"


@pytest.fixture(scope="module")
def library(program):
    return program("watched_library.c", "-shared", "-fPIC")


def line_of(mark):
    (number,) = (i + 1 for i, line in enumerate(SOURCE) if line.endswith(f"/* {mark} */"))
    return number


def options(*variables):
    return [word for variable in variables for word in ("--watch", variable)]


def counts(profiler, variables, *command):
    """Each variable's whole count, which its rows must add up to."""
    profiler.run("-q", *options(*variables), *command)
    whole = dict(query(profiler.result, "SELECT substr(name, 8), count FROM counters"))
    in_rows = Counter()
    for row in rows(profiler.result, "writes"):
        in_rows[row["variable"]] += row["writes"]
    assert in_rows == Counter({name: count for name, count in whole.items() if count})
    return [whole[variable] for variable in variables]


def by_line(result):
    return {(row["function"], row["line"]): row["writes"] for row in rows(result, "writes")}


THOUSAND = {("bump", line_of("bump")): 999, ("set_once", line_of("set_once")): 1}


@pytest.mark.modes("kernel", "root-agent")
def test_a_thousand_writes_count_as_a_thousand_everywhere(profiler, program):
    others = ("-e", "page-faults", *(("-a", "calls") if IS_X86 else ()))
    done = profiler.run("--watch", "counter", *others, program("watched.c"))
    result = profiler.result
    assert done.stdout == "done\n" and "anew" not in done.stderr
    assert "1,000 writes to counter" in done.stderr
    assert f"999  bump  watched.c:{line_of('bump')}" in done.stderr
    assert by_line(result) == THOUSAND
    first = rows(result, "writes")[0]
    assert first["threads"] == 6 and first["source"].endswith("/* bump */")
    if query(result, "SELECT lost_samples FROM counters WHERE pmu = 'breakpoint'") == [(0,)]:
        assert rows(result, "writes", "--function", "in_child")[0]["writes"] == 199
    assert sum(row["writes"] for row in rows(result, "writes-timeline")) == 1000
    events = {row["event"]: row["count"] for row in rows(result, "counters")}
    assert events["writes:counter"] == 1000 and events["page-faults"] > 0

    folded = result.with_suffix(".folded")
    run(DWELL, "export", result, "--format", "folded", "--measure", "writes:counter", "-o", folded)
    assert sum(int(line.split()[-1]) for line in folded.read_text().splitlines()) == 1000


def test_the_viewer(profiler, program, viewer):
    profiler.run("-q", "--watch", "counter", program("watched.c"))
    viewer.open(profiler.result)
    assert "writes:counter" in viewer.text(".track-labels")
    viewer.show("Writes")
    assert [(row["function"], row["writes"]) for row in viewer.rows("Writes")] == [
        ("bump", 999),
        ("set_once", 1),
    ]


def test_a_static_program_and_one_behind_a_script(profiler, program):
    profiler.run("-q", "--watch", "counter", program("watched.c", "-static", "-DSTATIC"))
    assert by_line(profiler.result) == THOUSAND
    once = profiler.result.rename(profiler.folder / "once.dwell")

    script = profiler.folder / "two runs.sh"
    script.write_text(
        '#!/bin/sh\ntrap "echo signalled" USR1\nkill -USR1 $$\n"$1" | cat\nexec "$1"\n'
    )
    script.chmod(0o755)
    done = profiler.run("-q", *options("counter", "nowhere"), script, program("watched.c"))
    assert done.stdout == "signalled\ndone\ndone\n"
    assert by_line(profiler.result) == {place: 2 * count for place, count in THOUSAND.items()}
    assert "variable nowhere in watched or its libraries" in str(report(profiler.result, "writes"))
    diff = run(DWELL, "diff", once, profiler.result, "--measure", "writes:counter").stdout
    assert "1,000 and 2,000 samples" in diff and "within noise" not in diff


def test_a_program_that_starts_itself_anew_is_said_to_be_unwatched(profiler, program):
    done = profiler.run("--watch", "counter", program("watched.c", "-no-pie"), "again")
    assert by_line(profiler.result) == {("set_once", line_of("set_once")): 1}
    assert "anew" in done.stderr


def test_members_elements_and_static_variables(profiler, program):
    parts = ["table[2][3]", "config.count", "config.inner[1].limit", "watched.c:parts::calls"]
    assert counts(profiler, parts, program("watched.c"), "parts") == [19, 5, 10, 5]
    split = ["wide", "config.name"]
    assert counts(profiler, split, program("watched.c"), "parts") == [7, 5]
    assert counts(profiler, ["wide"], program("watched.c"), "parts") == [7]


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_a_bit_field_has_only_its_own_bytes(profiler, program, version):
    assert counts(profiler, ["flags.level"], program("watched_bits.c", "-O0", version)) == [2]


def test_names_of_cxx_and_fortran_and_variables_of_libraries(profiler, program, library):
    cxx = program("watched_names.cc", library)
    names = ["app::stats.inherited", "Stats::made", "rival::level", "copied.first"]
    assert counts(profiler, names, cxx) == [3, 1, 1, 1]
    assert "R_X86_64_COPY" in run("readelf", "-rW", cxx).stdout or not IS_X86
    names = ["watched_library:copied.second", "only_here", "counter"]
    assert counts(profiler, names, cxx) == [11, 10, 9]
    refusal = profiler.run("--watch", "level", cxx, status=125).stderr
    assert "2 variables" in refusal and "watched_names:rival::level" in refusal

    names = ["STATE::Steps", "grid(3,4)", "origin%x"]
    assert counts(profiler, names, program("watched.f90")) == [5, 12, 2]

    names = ["watched_library.so:only_here", "counter"]
    assert counts(profiler, names, program("watched.c"), "load", library) == [10, 1]


@pytest.mark.skipif(not IS_X86, reason="needs x86's string instructions")
@pytest.mark.modes("kernel", "root-kernel")
def test_writes_by_a_repeating_instruction_and_by_the_kernel(profiler, program):
    dwell = profiler.start("-q", *options("pair[0]", "pair[1]"), program("watched.c"), "oddly")
    profiler.finish(dwell, input="x")
    found = rows(profiler.result, "writes")
    own = [(row["variable"], row["line"]) for row in found if row["function"] == "oddly"]
    assert sorted(own) == [("pair[0]", line_of("rep")), ("pair[1]", line_of("rep"))]
    others = [(row["function"], row["caller"]) for row in found if row["function"] != "oddly"]
    assert others == ([("[kernel]", "oddly")] if profiler.mode.perf_shows == "kernel" else [])


@pytest.mark.modes("kernel", "agent")
def test_a_flood_hides_no_rare_writer_and_its_cost_is_not_the_programs(profiler, program):
    dwell = profiler.start("--watch", "counter", program("watched.c"), "flood", 20000)
    recording = profiler.collect(dwell)
    assert query(profiler.result, "SELECT count FROM counters") == [(20002,)]
    own_ns = {row["function"]: row["self_ns"] for row in recording.functions}
    assert own_ns.get("bump", 0) < 0.25 * recording.cpu_ns
    document = report(profiler.result, "writes")
    if "in no row" not in str(document["warnings"]):
        assert [row["writes"] for row in document["rows"]] == [20000, 2]


def test_attaching_with_a_recorder_that_falls_behind_loses_only_callers(profiler, program):
    target = profiler.start_plain(program("watched.c"), "wait")
    dwell = profiler.start("-q", "--watch", "counter", "-p", await_ready(target))
    wait_until(profiler.result.exists)
    os.kill(dwell.pid, signal.SIGSTOP)
    profiler.finish(target, input="\n")
    os.kill(dwell.pid, signal.SIGCONT)
    profiler.finish(dwell)
    assert by_line(profiler.result) == {("bump", line_of("bump")): 1099}
    ((lost,),) = query(profiler.result, "SELECT lost_samples FROM counters")
    assert ("are estimates" in str(report(profiler.result, "writes")["warnings"])) == (lost > 0)


def test_a_script_is_let_go_when_the_recording_ends(profiler):
    dwell = profiler.start(
        *("-q", "-d", "50ms", "--watch", "nowhere"),
        *("sh", "-c", "read line; grep TracerPid /proc/$$/status; exit 3"),
    )
    finished = "SELECT value FROM run WHERE key = 'finished'"
    wait_until(lambda: profiler.result.exists() and query(profiler.result, finished) == [(1,)])
    assert profiler.finish(dwell, status=3, input="\n").stdout.split() == ["TracerPid:", "0"]


@pytest.mark.parametrize(
    "variables, cause",
    [
        (["countr"], "no global or static variable countr"),
        (["other.c:counter"], "counter in other.c"),
        (["counter,config"], "Give each --watch one name"),
        (["config->count"], "is no pointer"),
        (["each_thread"], "thread-local"),
        (["main"], "-a calls"),
        (["table"], "its 128 bytes need 16"),
        (["table[4][0]"], "index 4 is not from 0 to 3"),
        (["table[1]"], "takes 2 indices"),
        (["config.size"], "There are: name, count, low, inner, pointer"),
        (["config.pointer[0]"], "through a pointer"),
        ([f"table[0][{i}]" for i in range(17)], "Watch fewer"),
    ],
)
def test_what_cannot_be_watched_is_refused_before_the_program_starts(
    profiler, program, variables, cause
):
    done = profiler.run(*options(*variables), program("watched.c"), status=125)
    assert cause in done.stderr and done.stdout == ""
    assert not list(profiler.folder.iterdir())


def test_a_missing_command_and_denied_perf_events(profiler, program):
    assert "not found" in profiler.run("--watch", "x", "no-such-command", status=127).stderr
    denied = (program("deny_perf.c"), errno.EPERM, profiler.dwell, "run", "--watch", "counter")
    done = profiler.plain(*denied, program("watched.c"), status=125)
    assert "needs perf events" in done.stderr and "PERFMON" in done.stderr and done.stdout == ""


@pytest.mark.skipif(not IS_X86, reason="runs a 32-bit x86 program")
def test_32_bit_program(profiler, program):
    binary = program("split_32_bit.c", "-m32")
    assert counts(profiler, ["rounds"], binary) == [2]
