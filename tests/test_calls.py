"""Counting calls: the counts are exact, and the program does not notice."""

import os
import re
import shlex
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import FIXTURES, await_ready, query, run
from processors import x86_64_only

pytestmark = x86_64_only("only its code is patched")

SOURCES = FIXTURES / "recording"
LEVELS = ("-O0", "-O1", "-O2", "-O3")
once = pytest.mark.modes("denied")

IN_C = {
    ("worker", "tiny"): 400000,
    ("main", "empty"): 1000,
    ("main", "forwards"): 1000,
    ("main", "skip_word"): 1000,
    ("main", "blend"): 1000,
    ("main", "strtol"): 1000,
    ("main", "branch_out"): 1,
    ("branch_out", "branch_out"): 2046,
    ("leaps", "leap"): 30,
    ("fiber", "empty"): 40,
    ("handler", "tiny"): 20,
    ("in_child", "tiny"): 500,
    ("main", "pthread_create"): 4,
}
IN_CXX = {
    ("main", "guarded"): 300,
    ("guarded", "pass_on"): 300,
    ("pass_on", "fail"): 300,
    ("guarded", "Guard::~Guard"): 300,
    ("fail", "__cxa_throw"): 100,
}
IN_FORTRAN = {("work::descend", "work::descend"): 1022, ("work::descend", "work::visit"): 1023}
IN_RUST = {
    ("calls_known::repeat", "calls_known::add"): 1500,
    ("calls_known::repeat", "getppid"): 1500,
    ("calls_known::give_up", "calls_known::add"): 7,
}


def pairs(recording, *filters):
    counts = Counter()
    for row in recording.rows("calls", *filters):
        counts[row["caller"], row["callee"]] += row["calls"]
    return counts


def callees(recording, *filters):
    counts = Counter()
    for (_, callee), calls in pairs(recording, *filters).items():
        counts[callee] += calls
    return counts


def coverage(recording):
    sql = "SELECT name, functions, patched FROM coverage JOIN modules ON modules.id = module"
    return {name: (functions, patched) for name, functions, patched in query(recording.path, sql)}


def uncounted(recording):
    return {row["function"]: row["reason"] for row in recording.rows("uncounted")}


def assert_includes(counts, expected, label=""):
    assert {key: counts[key] for key in expected} == expected, label


def record_builds(profiler, new_folder, compiler, source, variants):
    """One recording of every build, and their names."""
    binaries = [new_folder() / f"build{number}" for number in range(len(variants))]

    def build(binary, flags):
        run(*compiler, *flags.split(), SOURCES / source, "-o", binary, cwd=binary.parent)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(build, binaries, variants))
    script = " && ".join(shlex.quote(str(binary)) for binary in binaries)
    recording = profiler.record("-q", "-a", "calls", "sh", "-c", script)
    assert recording.done.stdout == profiler.plain("sh", "-c", script).stdout
    return recording, dict(zip(variants, (binary.name for binary in binaries)))


@once
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_counts_in_c_are_exact_however_it_is_built(profiler, new_folder, compiler):
    variants = (
        *LEVELS,
        "-Os -fno-plt",
        "-O2 -fno-pie -no-pie",
        "-O2 -fcf-protection -Wl,-z,ibtplt",
        "-O1 -fno-asynchronous-unwind-tables -fuse-ld=gold",
    )
    recording, names = record_builds(profiler, new_folder, [compiler], "calls_known.c", variants)
    for flags, name in names.items():
        counts = pairs(recording, "--process", name)
        assert_includes(counts, IN_C, flags)
        # A tail call counts for the function that its callee returns to.
        through_forwards = 1000 if flags[:3] in ("-O0", "-O1") else 0
        assert counts["forwards", "tiny"] in (0, through_forwards), flags
        assert counts["forwards", "tiny"] + counts["main", "tiny"] == 2000, flags


@once
@pytest.mark.parametrize(
    "compiler, source, variants, expected",
    [
        (["g++"], "calls_known.cc", ("-O1", "-O3"), IN_CXX),
        (["gfortran", "-fno-inline", "-fno-ipa-cp-clone"], "calls_known.f90", LEVELS, IN_FORTRAN),
        (["rustc"], "calls_known.rs", [f"-Copt-level={level}" for level in range(4)], IN_RUST),
    ],
    ids=["g++", "gfortran", "rustc"],
)
def test_counts_in_other_languages(profiler, new_folder, compiler, source, variants, expected):
    recording, names = record_builds(profiler, new_folder, compiler, source, variants)
    for flags, name in names.items():
        assert_includes(pairs(recording, "--process", name), expected, flags)


def test_counts_are_exact_in_every_mode_with_every_library_patched(profiler, program):
    binary = program("calls_known.c", "-g0")
    recording = profiler.record("-q", "-a", "calls,threading", "--count-in", "*", binary)
    assert recording.done.stdout == profiler.plain(binary).stdout
    counts = pairs(recording)
    assert_includes(counts, IN_C)
    assert coverage(recording)["libc.so.6"][1] > 2000
    assert callees(recording)["pthread_create"] == 4
    assert query(recording.path, "SELECT count(*) FROM processes") == [(2,)]
    assert not {"_dl_find_object", "dlsym", "_dlerror_run"} & set(callees(recording)), "the agent's"


def callgrind_counts(binary, folder):
    """How often each address in the binary was called."""
    out = folder / "callgrind.out"
    options = "--dump-instr=yes --compress-pos=no --compress-strings=no --separate-recs=1".split()
    run("valgrind", "--tool=callgrind", *options, f"--callgrind-out-file={out}", binary)
    counts, current, target = Counter(), None, None
    for line in out.read_text().splitlines():
        key, _, value = line.partition("=")
        if key == "ob":
            current = value
        elif key == "cob":
            target = value
        elif key == "calls":
            calls, address = value.split()[:2]
            if (target or current) == str(binary):
                counts[int(address, 16)] += int(calls)
            target = None
    return counts


@once
def test_every_function_of_a_stripped_program_has_callgrinds_count(profiler, program, new_folder):
    binary, folder = program("calls_known.cc", "-fno-inline-functions"), new_folder()
    symbols = re.findall(r"^(\w+) \w+ [tTwW] (\S+)$", run("nm", "-S", binary).stdout, re.MULTILINE)
    pieces = {int(address, 16) for address, name in symbols if name.endswith((".cold", "_start"))}
    functions = {int(address, 16) for address, _ in symbols} - pieces
    truth = {at: calls for at, calls in callgrind_counts(binary, folder).items() if at in functions}
    assert len(truth) > 10

    run("strip", binary, "-o", folder / "stripped")
    recording = profiler.record("-q", "-a", "calls", folder / "stripped")
    found = {
        int(name.partition("+")[2], 16): calls
        for name, calls in callees(recording).items()
        if name.startswith("stripped+")
    }
    assert found == truth


@once
@pytest.mark.parametrize("flags", [(), ("-fno-pie", "-no-pie")], ids=["pie", "fixed"])
def test_awkward_entries(profiler, program, flags):
    source = SOURCES / "calls_entries.S"
    binary = program("calls_entries.c", source, *flags)
    recording = profiler.record("-q", "-a", "calls", binary)
    assert recording.done.stdout == profiler.plain(binary).stdout

    refused = uncounted(recording)
    assert "shorter than a jump" in refused.pop("one_byte_with_no_room")
    assert "holds data" in refused.pop("holds_data")
    assert "holds data" in refused.pop("table_without_type")
    assert "computed jump" in refused.pop("start_in_table")
    assert "through a register" in refused.pop("llabs")
    assert not refused
    names = set(re.findall(r"^function (\w+)", source.read_text(), re.MULTILINE))
    expected = dict.fromkeys(names - {"one_byte_with_no_room", "holds_data", "start_in_table"}, 100)
    rounds = sum(next(n for n in range(1, 9) if number >> n <= 2) for number in range(100))
    assert_includes(callees(recording), expected | {"helper": 200 + rounds, "labs": 200})


@pytest.mark.modes("kernel", "denied")
def test_counts_survive_signals_forks_exec_and_a_kill(profiler, program):
    binary = shlex.quote(str(program("calls_lives.c")))
    script = f"for trial in signals children exec killed; do {binary} $trial; done; true"
    recording = profiler.record("-q", "-a", "calls", "sh", "-c", script)
    said = [int(line) for line in recording.done.stdout.split()]
    assert len(said) == 5 and pairs(recording)["ticks", "tick"] == sum(said)


@once
def test_dead_threads_take_no_room(profiler, program):
    """Under a limit of addresses there are 4,096 pages, so a page each would be too many."""
    profiler.wrapper = ["prlimit", f"--as={1 << 46}"]
    recording = profiler.record("-q", "-a", "calls", program("calls_lives.c"), "threads", 5000)
    assert pairs(recording)["ticks", "tick"] == 50000
    assert "too low" not in recording.warnings


@once
@pytest.mark.parametrize("patched", [False, True], ids=["plain", "patched"])
def test_a_library_loaded_where_another_was(profiler, program, patched):
    one, two = (program("calls_plugin.c", "-shared", "-fPIC", f"-DINNER={n}") for n in ("a", "b"))
    options = ("--count-in", "calls_plugin") if patched else ()
    command = (program("calls_lives.c"), "plugins", one, two, one)
    recording = profiler.record("-q", "-a", "calls", *options, *command)
    within = {("run", "a"): 20 * patched, ("run", "b"): 10 * patched}
    assert_includes(pairs(recording), {("a", "tick"): 20, ("b", "tick"): 10} | within)
    assert callees(recording)["set_up"] == 3 * patched
    assert pairs(recording)["main", "strcmp"] > 0, "an IFUNC goes by the name that is called"


@once
def test_a_sanitized_program_is_counted(profiler, program):
    profiler.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    binary = program("calls_lives.c", "-fsanitize=address")
    recording = profiler.record("-q", "-a", "calls", binary, "threads", 20)
    assert pairs(recording)["ticks", "tick"] == 200 and recording.done.stderr == ""


@once
def test_a_full_table_is_owned_up_to(profiler, program):
    """Each live thread has a page of its own, and under a limit of addresses there are 4,096."""
    profiler.wrapper = ["prlimit", f"--as={1 << 46}"]
    recording = profiler.record("-q", "-a", "calls", program("calls_lives.c"), "crowd", 4200)
    lost = int(re.search(r"too low: (\d+) calls", recording.warnings)[1])
    missing = 42000 - pairs(recording)["ticks", "tick"]
    assert 0 < missing <= lost < 2 * missing


@once
def test_quick_stubs_leave_room_for_later_programs(profiler, program):
    """Under a limit of addresses, these plans fit only if most have the short stubs."""
    profiler.wrapper = ["prlimit", f"--as={1 << 46}"]
    copies = [shutil.copy(program("calls_many.c"), profiler.folder / f"m{i}") for i in range(9)]
    recording = profiler.record("-q", "-a", "calls", "sh", "-c", "; ".join(map(str, copies)))
    assert pairs(recording)["main", "last"] == 9


@once
def test_a_delay_leaves_out_the_earlier_calls(profiler, program):
    process = profiler.start("-q", "-a", "calls", "--delay", "1.5", program("calls_lives.c"), "cue")
    await_ready(process)
    time.sleep(2)
    assert pairs(profiler.collect(process))["ticks", "tick"] == 50


@once
def test_a_stopped_recorder_holds_nothing_up_for_long(profiler, program):
    script = f"echo ready $$; read cue; {shlex.quote(str(program('calls_lives.c')))}"
    process = profiler.start("-q", "-a", "calls", "sh", "-c", script)
    await_ready(process)
    os.kill(process.pid, signal.SIGSTOP)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "777\n"
    os.kill(process.pid, signal.SIGCONT)
    assert "ran unpatched" in profiler.collect(process).warnings


@once
def test_what_cannot_be_counted_is_said(profiler, program):
    patterns = ("--count-in", "libnone", "--trace", "no_such*")
    recording = profiler.record("-q", *patterns, program("calls_lives.c"), "protected")
    assert recording.done.stdout == "777\n777\n"
    assert "forbids making its code writable" in recording.warnings
    assert "--count-in 'libnone'" in recording.warnings
    assert "--trace 'no_such*'" in recording.warnings
    assert pairs(recording)["ticks", "tick"] == 777


@once
@pytest.mark.parametrize(
    "flag, reason",
    [("-fsplit-stack", "too small for a probe"), ("-Wl,-Ttext-segment=0x200000000", "above 1 GB")],
)
def test_a_file_that_is_not_safe_to_patch_runs_as_it_is(profiler, program, flag, reason):
    recording = profiler.record("-q", "-a", "calls", program("calls_lives.c", flag))
    assert recording.done.stdout == "777\n" and reason in recording.warnings
    assert coverage(recording) == {"calls_lives": (0, 0)}


@once
def test_a_fault_is_still_thrown_as_an_exception(profiler, program):
    binary = program("calls_faults.cc", "-fnon-call-exceptions")
    recording = profiler.record("-q", "-a", "calls", binary)
    assert recording.done.stdout == "caught 2\n"
    assert "thrown as an exception" in uncounted(recording)["load"]


@once
def test_a_program_that_forbids_itself_getcpu_ends(profiler, program):
    recording = profiler.record("-q", "-a", "calls", program("calls_sandbox.c"))
    assert recording.done.returncode == 0 and pairs(recording)["main", "getppid"] == 10


@once
def test_code_that_the_loader_rewrites_is_left_alone(profiler, program):
    binary = program("calls_lives.c", "-fno-pie", "-mcmodel=large", "-pie", "-Wl,-z,notext")
    recording = profiler.record("-q", "-a", "calls", binary)
    assert recording.done.stdout == "777\n" and "build it with -fPIC" in recording.warnings


@once
@pytest.mark.parametrize("flag", ["-fplt", "-fno-plt"])
def test_a_call_that_passes_through_the_executables_plt_counts_once(profiler, program, flag):
    library = program("calls_address.c", "-shared", "-fPIC", "-DLIBRARY", flag)
    binary = program("calls_address.c", "-fno-pie", "-no-pie", library)
    counts = pairs(profiler.record("-q", "--count-in", "calls_address", binary))
    assert (counts["ask_often", "getppid"], counts["main", "getppid"]) == (10, 1)


@pytest.mark.modes("kernel", "agent")
def test_a_sample_in_a_stub_has_its_functions_stack(profiler, program):
    recording = profiler.record("-F", "10000", "-a", "calls", program("calls_busy.c"))
    assert_includes(pairs(recording), {("both", "left"): 16000000, ("both", "right"): 8000000})
    probed = [stack for stack in recording.stacks if stack[-1] == "[dwell probe]"]
    found = {stack[stack.index("main") + 1 : -1] for stack in probed if "both" in stack}
    assert found - {("both",)} == {("both", "left"), ("both", "right")}
    assert not any(stack[0] == "[truncated]" for stack in probed)


SQL = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) "
    "SELECT i % 7, sum(i), max(printf('%x', i)) FROM n GROUP BY 1 ORDER BY 2"
)
PYTHON = (
    "import json, re, zlib; print(zlib.crc32(json.dumps(re.split('a+', str(dir(re)))).encode()))"
)


@once
@pytest.mark.parametrize(
    "command",
    [
        ("sqlite3", ":memory:", SQL),
        ("python3", "-c", PYTHON),
        ("xz", "-T2", "-1", "-c", "/usr/bin/xz"),
    ],
    ids=lambda command: command[0],
)
def test_real_programs_are_unchanged_and_nearly_all_patched(profiler, command):
    recording = profiler.record("-q", "-a", "calls", "--count-in", "*", *command)
    assert recording.done.stdout == profiler.plain(*command).stdout
    assert len(coverage(recording)) >= 3
    for name, (functions, patched) in coverage(recording).items():
        assert patched >= 0.99 * functions > 0, name
    assert sum(callees(recording).values()) > 10000
