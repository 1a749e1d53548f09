"""Dwell records with what the machine allows, and `dwell doctor` says what that is."""

import re
import shutil

import pytest
from harness import AGENT, Recording, await_ready

DENIALS = ("denied-EPERM", "denied-EACCES", "denied-ENOSYS")
CURE = re.compile(r"sysctl|seccomp|--cap-add|CONFIG_PERF_EVENTS")


@pytest.mark.modes("auto", "root-auto", *DENIALS)
def test_auto_picks_the_sampler_by_trying(profiler, program):
    recording = profiler.record(program("work.c"))
    recording.assert_sampled()
    if profiler.mode.sampler == "kernel":
        assert recording.summary["cpu_time_grade"] == "precise"
    else:
        assert recording.summary["cpu_time_grade"] == "timer"
        assert CURE.search(recording.done.stderr)


@pytest.mark.modes(*DENIALS)
def test_kernel_sampler_denied_stops_before_the_launch(profiler):
    done = profiler.run("--sampler", "kernel", "echo", "launched", status=125)
    assert done.stdout == "" and CURE.search(done.stderr)
    assert not profiler.result.exists()


@pytest.mark.modes("kernel", "agent")
@pytest.mark.parametrize("limit", [0, 65536])
def test_little_locked_memory(profiler, program, limit):
    profiler.wrapper = ["prlimit", f"--memlock={limit}:{limit}"]
    profiler.record(program("work.c")).assert_sampled()


@pytest.mark.modes("auto")
def test_recorders_that_share_the_locked_memory(profiler, program):
    first = profiler.start("-o", "first.dwell", "sh", "-c", "echo ready $$; read line || true")
    await_ready(first)
    profiler.wrapper = ["prlimit", "--memlock=0:0"]
    profiler.run(program("work.c"))
    Recording(profiler.result).assert_sampled()
    profiler.finish(first)


@pytest.mark.modes("agent")
def test_agent_missing_is_said_before_the_launch(profiler):
    profiler.dwell = shutil.copy(profiler.dwell, profiler.folder)
    done = profiler.run("echo", "launched", status=125)
    assert done.stdout == "" and AGENT.name in done.stderr


@pytest.mark.modes("kernel", "root-kernel", *DENIALS)
def test_doctor_names_a_cure_just_where_there_is_a_limit(profiler):
    advice = profiler.plain(profiler.dwell, "doctor").stdout
    assert "kernel" in advice and "agent" in advice
    assert bool(CURE.search(advice)) == (profiler.mode.perf_shows != "kernel")


@pytest.mark.modes("denied")
def test_doctor_sees_a_filter_that_the_sysctl_does_not_show(profiler):
    assert "seccomp" in profiler.plain(profiler.dwell, "doctor").stdout
