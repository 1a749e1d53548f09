"""Stacks are whole where they can be, and marked as cut where they cannot."""

import re

import pytest


def assert_truncated(recording, function):
    assert {path[0] for path in recording.paths_to(function)} == {"[truncated]"}
    assert recording.summary["complete_stacks"] < 0.2
    assert "truncated" in recording.done.stderr


def assert_whole_or_cure_named(recording, *calls):
    """For a stack that lies beyond the reach of the kernel sampler's copy."""
    if recording.summary["sampler"] == "agent":
        recording.assert_called_through(*calls)
        assert "--sampler agent" not in recording.warnings
    else:
        assert_truncated(recording, calls[-1])
        assert "--sampler agent" in recording.warnings


def test_stack_that_overruns_the_default_copy_of_perf(profiler, program):
    recording = profiler.record(program("deep_stack.c"), 1500)
    recording.assert_called_through("main", *["descend"] * 1500, "work")
    assert {path[0] for path in recording.paths_to("work")} == {"_start"}
    recording.assert_sampled()


def test_ten_thousand_frames(profiler, program):
    recording = profiler.record(program("deep_stack.c"), 10000)
    assert_whole_or_cure_named(recording, "main", *["descend"] * 10000, "work")
    recording.assert_sampled()


@pytest.mark.modes("agent", "denied")
def test_more_frames_than_the_agent_keeps(profiler, program):
    recording = profiler.record(program("deep_stack.c"), 50000)
    assert_truncated(recording, "work")
    recording.assert_sampled()


def test_fortran_array_of_a_megabyte_on_the_stack(profiler, program):
    recording = profiler.record(program("huge_frame.f90", "-frecursive", "-fno-inline"))
    assert_whole_or_cure_named(recording, "grid::solve", "grid::relax")


def test_page_of_the_stack_that_was_never_touched(profiler, program):
    recording = profiler.record(program("untouched_stack.c", "-fno-stack-clash-protection"))
    assert_whole_or_cure_named(recording, "with_unused_buffer", "work")


def test_prologues_epilogues_plt_and_vdso(profiler, program):
    recording = profiler.record(program("tiny_calls.c", "-fno-builtin"))
    recording.assert_sampled("call_local", "call_through_plt", "call_vdso")
    recording.assert_called_through("main", "call_local", "saves_registers")
    assert recording.share("[truncated]") < 0.01
    assert any("vdso" in row["module"] for row in recording.functions)


def test_lazy_binding_in_the_loader(profiler, program):
    binary = program("tiny_calls.c", "-fno-builtin", "-Wl,-z,lazy")
    recording = profiler.record("env", "LD_BIND_NOT=1", binary)
    recording.assert_sampled("call_through_plt", "call_vdso")
    in_loader = [row for row in recording.functions if row["module"].startswith("ld-")]
    assert sum(row["self_ns"] for row in in_loader) > 0.1 * recording.cpu_ns
    assert recording.summary["complete_stacks"] >= 0.99


def assert_through_both_handlers(recording):
    calls = ["main", "interrupted", "outer_handler", "inner_handler"]
    for path in recording.paths_to("inner_handler"):
        assert path[0] == "_start" and [name for name in path if name in calls] == calls


def test_nested_signal_handlers(profiler, program):
    recording = profiler.record(program("signal_frames.c"))
    recording.assert_sampled()
    assert_through_both_handlers(recording)


def test_signal_handlers_on_an_alternate_stack(profiler, program):
    recording = profiler.record(program("signal_frames.c"), "alternate")
    recording.assert_sampled()
    if profiler.mode.sampler == "agent":
        assert_through_both_handlers(recording)
    else:
        assert_whole_or_cure_named(recording, "inner_handler")


def test_fiber_ends_whole_at_its_start(profiler, program):
    recording = profiler.record(program("fibers.c"))
    recording.assert_sampled("in_fiber", "after_fiber")
    recording.assert_called_through("fiber_start", "in_fiber")
    recording.assert_called_through("main", "after_fiber")
    assert not any("main" in path for path in recording.paths_to("in_fiber"))


def test_call_to_a_function_that_never_returns(profiler, program):
    binary = program("noreturn.c", "-fno-align-functions", "-fno-reorder-functions")
    recording = profiler.record(binary)
    recording.assert_called_through("main", "ends_in_call", "never_returns")
    assert recording.total_ns("bystander") == 0


@pytest.mark.parametrize("memory", ["anonymous", "memfd"])
def test_generated_code_with_a_frame_pointer(profiler, program, memory):
    recording = profiler.record(program("generated_code.c"), memory)
    recording.assert_sampled()
    recording.assert_called_through("main", "call_generated")
    hottest = max(recording.functions, key=lambda row: row["self_ns"])
    assert re.search(r"\[unknown\]|memfd|\+0x", hottest["function"])
