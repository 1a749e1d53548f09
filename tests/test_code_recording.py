"""Which code a recording keeps, and that it is the code that ran."""

import os
import re
import shutil
import signal

import pytest
from code_checks import assert_bounds_are_the_symbols, assert_origins_agree_with_llvm, routines_of
from harness import DWELL, query, run, wait_until
from made_code import read_routines
from processors import x86_64_only

ZEROS = ("if=/dev/zero", "of=/dev/null")


def record(folder, *command):
    run(DWELL, "run", "-q", "-o", "result.dwell", *command, cwd=folder)
    return folder / "result.dwell"


def unlisted(result):
    return query(result, "SELECT name, reason FROM unlisted JOIN functions ON id = function")


def shapes(routines, module):
    return {
        (routine.address, routine.size): [one.size for one in routine.instructions]
        for routine in routines
        if routine.module == module
    }


@pytest.fixture(scope="module")
def hot_code(program, new_folder):
    return record(new_folder(), program("hot_code.c"))


def test_hot_routines_are_kept_whole(hot_code, program):
    functions = ("inlines", "split", "bare", "main")
    assert_bounds_are_the_symbols(hot_code, program("hot_code.c"), functions)
    assert len(routines_of(hot_code, "split")) == 2
    assert {routine.optimised for routine in routines_of(hot_code, "inlines")} == {1}
    assert "[vdso]" in {routine.module for routine in read_routines(hot_code)}
    assert not routines_of(hot_code, "never_hot")


@x86_64_only("it expects x86 spellings")
def test_targets_and_variables_have_names(hot_code):
    texts = "\n".join(
        one.text
        for function in ("inlines", "split", "main")
        for routine in routines_of(hot_code, function)
        for one in routine.instructions
    )
    for expected in (
        "call inlines",
        "call clock_gettime@plt",
        r"mov \[total\], r",
        "j.* split.cold",
    ):
        assert re.search(f"^{expected}", texts, re.M), texts


def test_each_instruction_has_its_line_and_inline_chain(hot_code, program):
    assert len(assert_origins_agree_with_llvm(hot_code, program("hot_code.c"))) >= 3


def test_what_is_too_large_is_said_to_be(hot_code):
    assert unlisted(hot_code) == [("enormous", "it has more than 256 KiB of code")]


def test_stripped_code_goes_by_its_unwind_entries(hot_code, program, tmp_path):
    run("strip", program("hot_code.c"), "-o", tmp_path / "stripped")
    routines = read_routines(record(tmp_path, "./stripped"))
    found = shapes(routines, "stripped")
    for function in ("inlines", "split"):
        assert shapes(routines_of(hot_code, function), "hot_code").items() <= found.items()
    (bare,) = routines_of(hot_code, "bare")
    assert any(start <= bare.address < start + size for start, size in found)
    own = [r for r in routines if r.module == "stripped" and "@plt" not in r.function]
    assert all(r.optimised is None and r.function == f"stripped+{r.address:#x}" for r in own)


@pytest.mark.parametrize(
    "compiler, optimised",
    [
        ("gcc", 0),
        ("gcc -O0 -O1", 1),
        pytest.param("gcc -O2 -m32", 1, marks=x86_64_only("i386 code")),
        ("clang -O2", None),
    ],
)
def test_optimisation_is_known_where_flags_were_recorded(compiler, optimised, tmp_path):
    (tmp_path / "count.c").write_text("volatile int n; int main() { while (++n < 30000000); }")
    run(*compiler.split(), "-g", "count.c", "-o", "count", cwd=tmp_path)
    (main,) = routines_of(record(tmp_path, "./count"), "main")
    assert main.optimised == optimised
    assert "stop" not in {one.flow for one in main.instructions}


def test_time_in_the_kernel_counts_for_the_code_that_entered_it(tmp_path):
    result = record(tmp_path, "dd", *ZEROS, "bs=16M", "count=100")
    ((sees_kernel,),) = query(result, "SELECT value FROM run WHERE key = 'sees_kernel'")
    traits = {one.traits for routine in read_routines(result) for one in routine.instructions}
    assert "kernel" in traits or not sees_kernel


def test_code_is_kept_for_events_too(tmp_path):
    result = record(
        tmp_path, "-F", 1, "-e", "page-faults", "dd", *ZEROS, "bs=64M", "count=1", "conv=swab"
    )
    assert read_routines(result)
    assert query(result, "SELECT total(samples) < 2 FROM totals") == [(1,)]


@pytest.mark.modes("kernel")
@x86_64_only("the fixture has x86 instructions")
def test_flat_profile_stays_within_the_budget_and_leaves_room(profiler, program):
    result = profiler.record("-F", 10000, program("flat_code.c")).path
    kept = dict(
        query(result, "SELECT name, size FROM routines JOIN functions f ON f.id = function")
    )
    assert "late" in kept
    assert 0 < sum(size for name, size in kept.items() if "flat" in name) <= (768 + 128) * 1024
    left_out = dict(unlisted(result))
    assert left_out and not left_out.keys() & kept.keys()
    assert all("filled the room for code" in reason for reason in left_out.values())


def test_a_file_in_which_no_sample_lands_has_its_text(tmp_path):
    (tmp_path / "next.h").write_text("static inline void *next(void **p) { return *p; }\n")
    (tmp_path / "walk.c").write_text(
        '#include "next.h"\nvoid *walk(void *p, long n) { while (n--) p = next(p); return p; }\n'
    )
    (tmp_path / "main.c").write_text(
        "void *walk(void *, long), *p = &p;\nint main(void) { return !walk(p, 50000000); }\n"
    )
    run("gcc", "-O2", "-g", "main.c", "walk.c", cwd=tmp_path)
    kept = query(record(tmp_path, "./a.out"), "SELECT path FROM files WHERE text NOT NULL")
    assert {os.path.basename(path) for path, in kept} >= {"main.c", "walk.c", "next.h"}


def test_replaced_binaries_keep_the_code_that_ran(program, tmp_path):
    original = program("loses_its_file.c")
    shutil.copy(original, tmp_path / "app")
    shutil.copy(program("hot_code.c"), tmp_path / "other")
    result = record(tmp_path, "./app", "other")
    assert_bounds_are_the_symbols(result, original, ["after_loss"])
    (routine,) = routines_of(result, "after_loss")
    span = (f"--start-address={routine.address}", f"--stop-address={routine.address+routine.size}")
    dump = run("objdump", "-d", "--no-show-raw-insn", *span, original).stdout
    addresses = [int(address, 16) for address in re.findall(r"^ +(\w+):", dump, re.M)]
    assert [one.address for one in routine.instructions] == addresses


def test_overwritten_library_gives_no_code(program, tmp_path):
    """Each function is too large for its few samples to have it listed before the end."""
    flags = ("-shared", "-fPIC", "-fpatchable-function-entry=65000")
    first, second = (program("plugin.c", *flags, f"-DWORK={name}") for name in ("first", "second"))
    host = program("plugin_host.c")
    # Dwell would keep a copy of a small file.
    script = f"cp {first} p.so; truncate -s 5M p.so; {host} ./p.so; sleep 0.5;"
    script += f"cp {second} p.so; {host} ./p.so"
    result = record(tmp_path, "-F", 30, "sh", "-c", script)
    assert routines_of(result, "second") and not routines_of(result, "first")
    assert unlisted(result) == [("first", "its file was overwritten during the run")]


@pytest.mark.modes("agent")
def test_killed_recording_has_code(profiler):
    def has_code():
        tables = profiler.result.exists() and query(
            profiler.result, "SELECT name FROM sqlite_schema"
        )
        return tables and ("routines",) in tables

    process = profiler.start("sh", "-c", "while :; do :; done")
    wait_until(has_code)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert read_routines(profiler.result)
    assert query(profiler.result, "SELECT value FROM run WHERE key = 'finished'") == [(0,)]
