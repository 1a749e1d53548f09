"""The unwinder against oracles: a shadow stack, objdump, and the compiler's own tables."""

import collections
import os
import re

import pytest
from harness import BUILD, FIXTURES, run
from processors import x86_64_only

pytestmark = x86_64_only("test_guest_aarch64.py has the same oracles for AArch64")

PROBES = BUILD / "tests" / "unit" / "recording"
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def step_through(folder, source, compiler, *flags, from_exec=False):
    """Returns how many instructions were checked, and the functions in which the two differ."""
    program = folder / "program"
    run(compiler, *flags, FIXTURES / "unwind" / source, "-o", program)
    environment = os.environ if from_exec else {**os.environ, "SKIP_START": "1"}
    *differences, counts = run(PROBES / "step-oracle", program, env=environment).stdout.splitlines()
    functions = set()
    for difference in differences[:20]:
        _, module, address = difference.split()
        libc = "/lib32/libc.so.6" if "-m32" in flags else LIBC
        path = libc if module == "libc.so.6" else program
        functions.add(run("addr2line", "-f", "-e", path, address).stdout.split()[0])
    # In its last instructions, longjmp's table names the frame that it is about to jump to.
    assert len(differences) < 20, differences
    return int(counts.split()[1]), functions - {"_longjmp", "__longjmp", "____longjmp_chk"}


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_instruction_agrees_with_a_shadow_stack(tmp_path, compiler, level):
    checked, differing = step_through(tmp_path, "shapes.c", compiler, level)
    assert checked > 3000 and not differing


@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=lld",
        "-fuse-ld=mold",
        "-fuse-ld=gold",
        "-static",
        "-static-pie",
        "-no-pie -fno-omit-frame-pointer",
        "-fcf-protection -Wl,-z,ibtplt",
        "-fstack-clash-protection -fstack-protector-all",
    ],
)
def test_every_linker_and_its_stubs(tmp_path, flags):
    checked, differing = step_through(tmp_path, "shapes.c", "gcc", "-O2", *flags.split())
    assert checked > 1000 and not differing


@pytest.mark.parametrize(
    "command",
    [
        "gcc -O2",
        "gcc -O0 -no-pie -fno-pie",
        "gcc -O2 -static",
        "clang -O2 -fuse-ld=lld",
        "clang -O0 -fuse-ld=mold",
    ],
)
def test_32_bit_code(tmp_path, command):
    headers = ("-idirafter", "/usr/include/x86_64-linux-gnu")
    checked, differing = step_through(tmp_path, "shapes.c", *command.split(), "-m32", *headers)
    assert checked > 1000 and not differing


def test_the_loader_and_the_start_up_and_exit_code(tmp_path):
    checked, differing = step_through(tmp_path, "shapes.c", "gcc", "-O2", from_exec=True)
    assert checked > 50_000 and not differing


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_assembly_without_unwind_tables(tmp_path, level):
    checked, differing = step_through(tmp_path, "no_tables.c", "gcc", level)
    assert checked > 50 and not differing


@pytest.mark.parametrize(
    "command",
    [
        "gcc -O2 -gz",
        "clang -O2 -fuse-ld=lld",
        "gcc -Os -m32 -idirafter /usr/include/x86_64-linux-gnu",
    ],
)
def test_tables_that_are_only_in_debug_frame(tmp_path, command):
    flags = ("-g", "-fno-asynchronous-unwind-tables")
    checked, differing = step_through(tmp_path, "shapes.c", *command.split(), *flags)
    assert checked > 1000 and not differing


def test_without_any_table_a_stack_is_right_or_cut_short(program):
    """The agent sees code so, even if it has .debug_frame."""
    binary = program("../unwind/shapes.c", "-g0", "-O2", "-fno-asynchronous-unwind-tables")
    done = run(PROBES / "step-oracle", binary, env={**os.environ, "SKIP_START": "1"})
    # libc's longjmp is left aside, as above.
    assert set(re.findall(r"^(\S+) shapes ", done.stdout, re.MULTILINE)) == {"cut-short"}


@pytest.mark.modes("kernel", "denied")
def test_debug_frame_is_read_or_the_way_out_is_named(profiler, program):
    binary = program("../unwind/writable_table.c", "-g", "-fno-asynchronous-unwind-tables")
    recording = profiler.record(binary)
    if recording.summary["sampler"] == "kernel":
        recording.assert_called_through("main", "never_returns", "work")
    else:
        assert recording.paths_to("work") == {("[truncated]", "never_returns", "work")}
        assert "-fasynchronous-unwind-tables" in recording.warnings


@pytest.mark.modes("kernel", "denied")
def test_a_frame_pointer_in_the_red_zone_is_read_or_given_up(profiler, program):
    recording = profiler.record(program("../unwind/red_zone.c", "-O0"))
    if recording.summary["sampler"] == "kernel":
        assert ("[truncated]", "inner", "leaf") in recording.paths_to("leaf")
        assert ("main", "inner", "leaf") not in {path[-3:] for path in recording.paths_to("leaf")}
    else:
        recording.assert_called_through("main", "outer", "inner", "leaf")


@pytest.mark.modes("kernel", "denied")
def test_two_code_segments_that_start_in_one_page(profiler, program):
    binary = program("../unwind/far_code.c", "-fuse-ld=lld", "-Wl,--section-start=.far=0x400400")
    offsets = re.findall(r"LOAD +(\w+) .* R E", run("readelf", "-lW", binary).stdout)
    assert [int(offset, 16) // 4096 for offset in offsets[:2]] == [0, 0]
    profiler.record(binary).assert_called_through("main", "work")


@pytest.mark.parametrize("place", ["anonymous", "memfd", "file", "program"])
def test_every_instruction_of_generated_code(program, tmp_path, place):
    """V8 has its builtins in the program itself, and .NET its code in a memfd and in PE files."""
    done = run(
        PROBES / "step-oracle",
        program("../unwind/generated.c", "-O2", "-fomit-frame-pointer"),
        place,
        env={**os.environ, "SKIP_START": "1"},
        cwd=tmp_path,
    )
    *differences, counts = done.stdout.splitlines()
    assert int(counts.split()[1]) > 150 and not differences


@pytest.mark.modes("kernel", "denied")
def test_sampled_generated_code_hides_no_caller(profiler, program):
    generated = program("../unwind/generated.c", "-O2", "-fomit-frame-pointer")
    recording = profiler.record("-a", "heap", generated, "memfd", "spin")
    recording.assert_sampled("run_shapes")
    through = ("main", "run_shapes", *["[unknown]"] * 7)
    recording.assert_called_through(*through, "idle")
    for stack in recording.stacks:
        assert "[unknown]" not in stack or stack[stack.index("[unknown]") - 1] == "run_shapes"
    assert recording.summary["complete_stacks"] > 0.99
    (allocation,) = [row for row in recording.rows("heap") if row["function"] == "allocate"]
    assert allocation["allocations"] == 1


@pytest.mark.modes("kernel", "denied")
def test_a_table_in_another_segment_than_its_index(profiler, program):
    binary = program("../unwind/writable_table.c")
    assert re.search(r"\.eh_frame .* WA ", run("readelf", "-SW", binary).stdout)
    profiler.record(binary).assert_called_through("main", "never_returns", "work")


@pytest.fixture(scope="module")
def libc_instructions():
    """For each instruction: its text, objdump's length, ours, and how the scanner fared."""
    listing = run("objdump", "-dw", "--insn-width=16", "-j", ".text", LIBC).stdout
    found = re.findall(r"^ +([0-9a-f]+):\t([0-9a-f ]+)\t(.*)", listing, re.MULTILINE)
    addresses = "".join(f"{address}\n" for address, _, _ in found)
    answers = run(PROBES / "scan-probe", LIBC, input=addresses).stdout.splitlines()
    assert len(answers) == len(found) > 100_000
    return [
        (text, len(code.split()), int(answer.split()[0]), answer.split()[1])
        for (_, code, text), answer in zip(found, answers)
    ]


def test_instruction_lengths_agree_with_objdump(libc_instructions):
    # objdump shows a `wait` and the x87 instruction after it as one.
    differing = {text for text, theirs, ours, _ in libc_instructions if theirs != ours}
    assert not {text for text in differing if not text.startswith("f")}


def test_scanned_frames_agree_with_the_unwind_tables(libc_instructions):
    verdicts = collections.Counter(
        verdict
        for text, _, _, verdict in libc_instructions
        if verdict != "no-oracle" and not re.search(r"\bnop|xchg +%ax|int3", text)
    )
    assert verdicts["agrees"] > 0.9 * verdicts.total()
    assert verdicts["differs"] < 0.001 * verdicts.total()
