"""Recording on AArch64, in the guest: the same fixtures and checks as on the host."""

import collections
import re

import pytest
from guest import CROSS_BUILD, SYSTEM, system_file
from harness import FIXTURES, run, run_go
from test_heap_recording import allocations_by_stack, by_function, check_entries, sums
from test_io import by_file, moved
from test_locks import GLOBALS
from test_stacks import assert_through_both_handlers
from test_tracepoints import REASONS, assert_ledger_lock_is_blamed, assert_waits_as_measured
from wait_checks import assert_blamed

PROBES = CROSS_BUILD / "tests" / "unit" / "recording"
PROTECTED = "-mbranch-protection=standard"
WITH_PAC_AND_SVE = "max,pauth-impdef=on"

# Level 3 denies perf events to an ordinary user, as on any stock Debian.
PARANOID = "/proc/sys/kernel/perf_event_paranoid"
MODES = {
    "kernel": f"echo 2 >{PARANOID}\nas_user dwell run --sampler kernel",
    "agent": f"echo 2 >{PARANOID}\nas_user dwell run --sampler agent",
    "denied": f"echo 3 >{PARANOID}\nas_user dwell run",
    "root": "dwell run",
}
SAMPLERS = ("kernel", "denied")
UNNOTICED = ("cancels_threads", "handles_signals", "roomy_handler")
SQL = (
    "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM c LIMIT 3000) SELECT sum(x) FROM c"
)


def scene(name, command, modes=SAMPLERS):
    """Records in a folder for each mode, where the fixture's `truth` and its output go too."""
    return "".join(
        f"mkdir -m 777 {name}-{mode}; cd {name}-{mode}\n"
        f"{MODES[mode]} -q -o result.dwell {command} >output; cd ..\n"
        for mode in modes
    )


def recording_of(outcome, name, mode):
    recording = outcome.recording(f"{name}-{mode}/result.dwell")
    assert recording.summary["sampler"] == ("kernel" if mode in ("kernel", "root") else "agent")
    return recording


@pytest.fixture(scope="module")
def go_program(new_folder):
    folder = new_folder()
    hurried = {"GOGC": "off", "GOFLAGS": "-gcflags=runtime=-dwarf=false"}
    source = FIXTURES / "recording" / "nested_calls.go"
    binary = folder / source.stem
    run_go("build", "-ldflags=-w", "-o", binary, source, cwd=folder, GOARCH="arm64", **hurried)
    return binary


@pytest.fixture(scope="module")
def plain(guest, go_program):
    """What was recorded on a processor of the first generation."""

    def build(source, *flags, name=None):
        return guest.build(f"recording/{source}", *flags, name=name)

    # A recording costs a second to start and finish, so many programs share one.
    stacks = "deep_stack 300; LD_BIND_NOT=1 tiny_calls; fibers; in_exceptions"
    in_kernel = f"{stacks}; signal_frames; generated_code anonymous; nested_calls"
    in_agent = f"{stacks}; signal_frames alternate; generated_leaf anonymous"
    unnoticed = f"sh -ec '{'; '.join(UNNOTICED)}; heap_entries'"
    script = [
        "ifconfig lo up\n",
        scene("shares", "-F 500 shares"),
        scene("stacks", f"-F 250 sh -ec '{in_kernel}'", ["kernel"]),
        scene("stacks", f"sh -ec '{in_agent}'", ["denied"]),
        scene("sqlite", f"-F 250 -a calls sqlite3 :memory: '{SQL}'", ["agent"]),
        scene("waits", "-a threading,io sh -ec 'lock_kinds >locks; io_calls'", ["denied"]),
        scene("traced", "-F 100 -a threading traced_waits", ["root"]),
        scene("unnoticed", f"-a threading,io,heap {unnoticed}", ["denied"]),
        f"{unnoticed} >output\n",
    ]
    as_they_are = "shares deep_stack signal_frames fibers generated_code io_calls"
    programs = [
        *(build(f"{name}.c") for name in (*as_they_are.split(), *UNNOTICED)),
        build("tiny_calls.c", "-fno-builtin", "-Wl,-z,lazy"),
        build("in_exceptions.cc"),
        build("lock_kinds.c", "-DFREE_LOCK_ROUNDS=1000"),
        build("generated_code.c", "-DWITHOUT_RECORD", name="generated_leaf"),
        build("traced_waits.c", "-static"),
        build("heap_entries.cc", "-fno-builtin"),
        go_program,
        system_file("usr/bin/sqlite3"),
    ]
    return guest.run("".join(script), *programs, shift=4)


@pytest.mark.parametrize("mode", SAMPLERS)
def test_functions_have_the_time_that_they_measured(plain, mode):
    recording = recording_of(plain, "shares", mode)
    recording.assert_accurate("large", "small", "recursive", "in_thread", "in_child")
    recording.assert_called_through("main", "large")
    # This processor lets the kernel copy only those pages that a forked child has touched again.
    in_child = recording.share("in_child") if mode == "kernel" else 0
    assert recording.summary["complete_stacks"] + in_child >= 0.99


@pytest.mark.parametrize("mode", SAMPLERS)
def test_stacks_are_whole(plain, mode):
    recording = recording_of(plain, "stacks", mode)
    recording.assert_called_through("main", *["descend"] * 300, "work")
    recording.assert_called_through("main", "call_local", "saves_registers")
    recording.assert_called_through("main", "call_generated")
    recording.assert_called_through("fiber_start", "in_fiber")
    recording.assert_called_through("main", "after_fiber")
    assert_through_both_handlers(recording)

    # Most of their time is in a callee, so it is theirs only if the stacks reach them.
    recording.assert_sampled("call_through_plt", "call_vdso", "call_generated", "throw_and_catch")
    assert any(row["module"].startswith("ld-") for row in recording.functions)
    cut = [ns for stack, ns in recording.stacks.items() if stack[0] == "[truncated]"]
    assert sum(cut) < 0.03 * recording.cpu_ns


def test_go(plain):
    recording = recording_of(plain, "stacks", "kernel")
    recording.assert_called_through("main.outer", "main.inner", "main.leaf")
    assert {path[:2] for path in recording.paths_to("main.leaf")} == {
        ("runtime.goexit", "runtime.main"),
        ("runtime.goexit", "main.main.func1"),
    }


def test_real_program(plain):
    recording = recording_of(plain, "sqlite", "agent")
    assert plain.text("sqlite-agent/output") == f"{3000 * 3001 // 2}\n"
    assert recording.summary["complete_stacks"] >= 0.99
    assert recording.share("sqlite3_step") > 0.5


def test_calls_are_refused_while_the_rest_is_recorded(plain):
    assert "only x86-64" in recording_of(plain, "sqlite", "agent").warnings


def test_each_kind_of_lock_has_its_holder(plain):
    recording = recording_of(plain, "waits", "denied")
    locks = recording.rows("locks")
    for kind, names in GLOBALS.items():
        for name in names.split():
            assert assert_blamed(recording, locks, name, kind) == name
    assert "made in make_account" in assert_blamed(recording, locks, "on_heap", "mutex")


def test_tracepoints(plain):
    recording = recording_of(plain, "traced", "root")
    assert_waits_as_measured(recording, REASONS)
    assert_ledger_lock_is_blamed(recording)


def test_every_byte_of_io(plain):
    files = by_file(recording_of(plain, "waits", "denied"))
    claims = (plain.text("waits-denied/output") + plain.text("waits-denied/popen")).splitlines()
    assert len(claims) == 8
    for read, written, name in (claim.split(" ", 2) for claim in claims):
        row = files.get(name) or files[f"/work/waits-denied/{name}"]
        assert moved(row) == (int(read), int(written)), name


def test_every_entry_of_the_heap(plain):
    check_entries(recording_of(plain, "unnoticed", "denied"), "libc.so")


def test_programs_with_every_hook_are_undisturbed(plain):
    assert plain.text("unnoticed-denied/output") == plain.text("output")
    recording_of(plain, "unnoticed", "denied").assert_sampled()


# For each: how it is built, and the least number of instructions.
STEPPED = {
    "gcc": (f"aarch64-linux-gnu-gcc shapes.c -O2 {PROTECTED} -fstack-clash-protection", 3000),
    "clang": (
        "clang --target=aarch64-linux-gnu shapes.c -O0 -static -mbranch-protection=pac-ret+b-key",
        1000,
    ),
    "assembly": ("aarch64-linux-gnu-gcc no_tables.c -O2 -Wl,-z,now", 50),
    "sve": ("aarch64-linux-gnu-gcc vectors_aarch64.c -O2 -march=armv8.2-a+sve", 30),
}


@pytest.fixture(scope="module")
def stepped_programs(new_folder):
    folder = new_folder()
    for name, (command, _) in STEPPED.items():
        run(*command.split(), "-o", folder / name, cwd=FIXTURES / "unwind")
    return folder


@pytest.fixture(scope="module")
def modern(guest, stepped_programs):
    """What was recorded on a processor with pointer authentication and SVE."""
    script = scene("signed", "-F 250 -a heap signed_returns")
    script += "".join(f"SKIP_START=1 step-oracle /opt/{name} >{name}\n" for name in STEPPED)
    signed = guest.build("recording/signed_returns.c", PROTECTED, "-fno-builtin")
    files = (signed, PROBES / "step-oracle", *stepped_programs.iterdir())
    # On a slower clock, a tick falls within every stepped clock_gettime, which then tries for ever.
    return guest.run(script, *files, cpu=WITH_PAC_AND_SVE, shift=2)


@pytest.mark.parametrize("mode", SAMPLERS)
def test_signed_return_addresses(modern, mode):
    recording = recording_of(modern, "signed", mode)
    calls = ("main", *["descend"] * 8)
    recording.assert_called_through(*calls, "work")
    assert sums(by_function(recording)["allocate"]) == (10, 1230, 10, 0)
    (stack,) = (stack for stack in allocations_by_stack(recording) if "allocate" in stack)
    assert stack[0] == "_start" and stack[-10:] == (*calls, "allocate")


@pytest.mark.parametrize("name", STEPPED)
def test_every_instruction_agrees_with_a_shadow_stack(modern, stepped_programs, name):
    *differences, counts = modern.text(name).splitlines()
    assert int(counts.split()[1]) > STEPPED[name][1] and len(differences) < 30, differences
    for _, module, address in map(str.split, differences):
        file = stepped_programs / name if module == name else system_file(f"lib/*/{module}")
        span = (f"--start-address={address}", f"--stop-address={int(address, 16) + 4}")
        # longjmp's table names the frame that it is about to jump to.
        assert "longjmp" in run("aarch64-linux-gnu-objdump", "-d", *span, file).stdout


def test_scanned_frames_agree_with_the_unwind_tables():
    library = system_file("lib/*/libc.so.6")
    listing = run("aarch64-linux-gnu-objdump", "-d", "-j", ".text", library).stdout
    addresses = re.findall(r"^ +([0-9a-f]+):\t\w+ \t(?!nop)", listing, re.MULTILINE)[::41]
    probe = ("qemu-aarch64", "-L", SYSTEM, PROBES / "scan-probe", library)
    answers = run(*probe, input="\n".join(addresses) + "\n").stdout.split()[1::2]
    verdicts = collections.Counter(verdict for verdict in answers if verdict != "no-oracle")
    assert verdicts["agrees"] > max(0.9 * verdicts.total(), 4000)
    assert verdicts["differs"] < 0.001 * verdicts.total()
