"""32-bit x86 programs, mostly by the fixtures of the 64-bit tests."""

import re
import shutil

import pytest
from harness import AGENT, await_ready, run
from processors import x86_64_only
from test_attach import attach
from test_locks import GLOBALS
from wait_checks import THREADING, assert_blamed

pytestmark = [x86_64_only("it runs 32-bit x86 programs"), pytest.mark.modes("kernel", "denied")]

TIME64 = ("-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64")


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-fno-pie", "-fno-omit-frame-pointer")])
def test_split(profiler, program, flags):
    recording = profiler.record_unnoticed(program("split_32_bit.c", "-m32", *flags))
    assert recording.done.stdout == "32-bit\n"
    recording.assert_split("heavy", "light")
    recording.assert_called_through("in_thread", "returns_structure", "heavy")
    recording.assert_called_through("main", "light")
    assert not [stack for stack in recording.stacks if "heavy" in stack and "dwell" in str(stack)]


@pytest.mark.modes("kernel")
def test_static_program(profiler, program):
    recording = profiler.record(program("split_32_bit.c", "-m32", "-static"))
    recording.assert_split("heavy", "light")


def test_plt_thunks_and_vdso(profiler, program):
    recording = profiler.record(program("tiny_calls.c", "-m32", "-fno-builtin"))
    recording.assert_called_through("main", "call_local", "saves_registers")
    assert recording.share("[truncated]") < 0.01
    assert any(row["function"].startswith("__vdso_clock_gettime") for row in recording.functions)


def test_signal_frames(profiler, program):
    recording = profiler.record(program("signal_frames.c", "-m32"))
    calls = ["_start", "main", "interrupted", "outer_handler", "inner_handler"]
    for path in recording.paths_to("inner_handler"):
        assert [name for name in path if name in calls] == calls


@pytest.mark.modes("denied")
def test_fiber_ends_whole_at_its_start(profiler, program):
    recording = profiler.record(program("fibers.c", "-m32"))
    recording.assert_called_through("makecontext", "fiber_start", "in_fiber")


@pytest.mark.modes("kernel")
def test_cpp_whose_tables_hold_plain_pointers(profiler, program):
    recording = profiler.record_unnoticed(
        program("in_exceptions.cc", "-m32", "-no-pie", "-fno-pie")
    )
    recording.assert_sampled()
    assert recording.summary["complete_stacks"] >= 0.95


@pytest.mark.modes("denied")
@pytest.mark.parametrize(
    "source", ["blocks_signals.c", "cancels_threads.c", "roomy_handler.c", "waits_for_signals.c"]
)
def test_program_notices_no_hook(profiler, program, source):
    binary = program(source, "-m32", *TIME64)
    plain = profiler.plain(binary)
    (profiler.folder / "truth").unlink()
    hooked = profiler.record("-q", "-a", "threading,io", binary)
    assert (hooked.done.stdout, hooked.done.stderr) == (plain.stdout, plain.stderr)
    hooked.assert_sampled()


@pytest.mark.modes("denied")
@pytest.mark.parametrize("parent, child", [("-m64", "-m32"), ("-m32", "-m64")])
def test_each_class_starts_the_other_in_every_way(profiler, program, parent, child):
    worker = program("work.c", child, "-DDEFAULT_MS=30")
    recording = profiler.record("-q", program("spawns.c", parent), worker)
    assert recording.done.stderr == "" and "was not sampled" not in recording.warnings
    assert recording.total_ns("work") > 0.7 * recording.truth["work"]
    assert len({tid for name, tid, _ in recording.measurements() if name == "work"}) == 13


@pytest.mark.modes("denied")
def test_script_goes_by_its_interpreter(profiler, program):
    script = profiler.folder / "script"
    script.write_text(f"#!{program('prints_state.c', '-m32')}\n")
    script.chmod(0o755)
    profiler.record_unnoticed("env", script).assert_sampled()
    assert "LD_PRELOAD" not in (profiler.folder / "state").read_text()


def test_locks(profiler, program):
    flags = TIME64 if profiler.mode.sampler == "agent" else ()
    binary = program("lock_kinds.c", "-m32", "-DFREE_LOCK_ROUNDS=1000", *flags)
    recording = profiler.record(*THREADING, binary)
    locks = recording.rows("locks")
    for kind, names in GLOBALS.items():
        for name in names.split():
            assert assert_blamed(recording, locks, name, kind) == name
    assert "made in make_account" in assert_blamed(recording, locks, "on_heap", "mutex")


@pytest.mark.modes("denied")
def test_io_is_counted_as_in_a_64_bit_build(profiler, program):
    def count(*flags):
        rows = profiler.record("-a", "io", program("io_streams.cc", *flags)).rows("io")
        files = (row for row in rows if row["file"].startswith(str(profiler.folder)))
        return {row["file"]: (row["read_bytes"], row["written_bytes"]) for row in files}

    assert count("-m32") == count() != {}


@pytest.mark.modes("kernel")
def test_attach(profiler, program):
    target = profiler.start_plain(program("server.c", "-m32"), 2)
    await_ready(target)
    dwell = attach(profiler, target)
    profiler.finish(target)
    recording = profiler.collect(dwell)
    recording.assert_sampled("in_main", "in_old_thread", "in_new_thread", "in_child")
    recording.assert_called_through("main", "in_main")
    assert recording.summary["complete_stacks"] >= 0.95


@pytest.mark.modes("root-kernel")
def test_tracepoints_are_refused(profiler, program):
    recording = profiler.record("-a", "threading,io", program("work.c", "-m32", "-static"))
    assert "not recorded in work, nor in any other 32-bit program" in recording.warnings
    assert recording.rows("io") == []
    recording.assert_called_through("main", "work")


@pytest.mark.modes("kernel")
def test_instructions_are_classed(profiler, program):
    mix = profiler.record(program("work.c", "-m32")).rows("mix")
    assert {"integer", "branch"} & {
        row["class"] for row in mix if row["function"] in ("work", "spin")
    }


@pytest.mark.modes("denied")
def test_analyses_that_take_a_64_bit_build_say_so(profiler, program):
    recording = profiler.record("-a", "heap,calls", program("work.c", "-m32"))
    for missing in ("The heap was", "Calls were"):
        assert f"{missing} not recorded in work, nor in any other 32-bit" in recording.warnings
    recording.assert_sampled()


@pytest.mark.modes("denied")
def test_dwell_that_was_built_without_the_32_bit_agent(profiler, program):
    folder = profiler.folder / "dwell"
    folder.mkdir()
    shutil.copy(profiler.dwell.with_name(AGENT.name), folder)
    profiler.dwell = shutil.copy(profiler.dwell, folder)
    command = ("env", program("work.c", "-m32"))
    assert profiler.record_unnoticed(*command).share("work") > 0.5
    recording = profiler.record("--sampler", "agent", *command)
    assert re.search("work was not sampled.*32-bit.*gcc-multilib", recording.warnings)
    assert "gcc-multilib" in run(profiler.dwell, "doctor", check=False).stdout
