"""The sampler for what the agent cannot enter, where perf events are denied."""

import errno
import shutil
import signal
from pathlib import Path

import pytest
from harness import IS_ROOT, MILLISECOND, await_ready, run, wait_for_cpu
from processors import x86_64_only

pytestmark = [pytest.mark.modes("denied"), x86_64_only("only there can a stop's harm be undone")]
AS_ASKED = ("--sampler", "ptrace")


def tracer_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("TracerPid:")[2].split()[0])


def test_static_program(profiler, program):
    recording = profiler.record_unnoticed(program("split.c", "-static"))
    recording.assert_split("heavy", "light")
    recording.assert_called_through("main", "heavy")
    recording.assert_near_rusage("cpu_ns")
    assert recording.summary["sampler"] == "ptrace"
    assert "ptrace" in recording.warnings and "microseconds" in recording.warnings
    assert len(recording.rows("threads")) == 2


def test_from_dynamic_to_static_and_back(profiler, program):
    command = f"{program('split.c', '-static')} {program('work.c')}; {program('work.c')}"
    recording = profiler.record("sh", "-c", command)
    recording.assert_sampled()
    recording.assert_near_rusage("cpu_ns")
    assert "not sampled:" not in recording.warnings


def test_a_dynamic_program_is_left_to_the_agent(profiler, program):
    recording = profiler.record(program("work.c"))
    assert recording.summary["sampler"] == "agent" and "ptrace" not in recording.warnings


@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])
def test_no_system_call_is_cut_short(profiler, program, flags):
    recording = profiler.record("-F", "5000", program("never_cut_short.c", "-static", *flags))
    assert min(map(recording.total_ns, ("sends", "reads"))) > 10 * MILLISECOND
    assert "could not finish" not in recording.warnings


@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])
def test_no_system_call_is_prolonged(profiler, program, flags):
    recording = profiler.record("-F", "10000", program("never_prolonged.c", "-static", *flags))
    assert recording.summary["sampler"] == "ptrace" and recording.summary["samples"] > 0


def test_signals_stops_and_status(profiler, program):
    recording = profiler.record("-F", "5000", program("pestered.c", "-static"), status=7)
    assert recording.total_ns("work") > 0


@pytest.mark.modes("auto")
def test_a_setuid_program_keeps_its_privilege(profiler, program, new_folder):
    if not IS_ROOT:
        pytest.skip("needs root")
    starter = program("execs_setuid.c", "-static")
    privileged = Path(shutil.copy(starter, new_folder()))
    privileged.chmod(0o4755)
    if run(*profiler.mode.launcher, starter, privileged, check=False).returncode != 0:
        pytest.skip("this machine ignores setuid here")
    assert "ptrace sampler" in profiler.run(*AS_ASKED, "-F", "5000", starter, privileged).stderr


def test_a_program_that_uses_ptrace_is_left_alone(profiler, program):
    recording = profiler.record_unnoticed(program("traces_child.c", "-static"))
    assert recording.summary["samples"] == 0
    assert "uses ptrace" in recording.warnings and "--sampler ptrace" in recording.warnings


@pytest.mark.parametrize("ending", ["duration", "kill"])
def test_the_program_runs_on(profiler, program, ending):
    options = ("-d", "200ms") if ending == "duration" else ()
    dwell = profiler.start(*options, "-F", "5000", program("until_input_ends.c", "-static"))
    pid = await_ready(dwell)
    wait_for_cpu(pid, 200 * MILLISECOND)
    if ending == "kill":
        dwell.kill()
        dwell.wait()
    wait_for_cpu(pid, 50 * MILLISECOND)
    assert tracer_of(pid) == 0
    profiler.finish(dwell, 0 if ending == "duration" else -signal.SIGKILL)


def test_attach(profiler, program):
    running = profiler.start_plain(program("until_input_ends.c"))
    pid = await_ready(running)
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()) > 0:
        assert "ptrace_scope" in profiler.run("-p", pid, status=125).stderr
        return
    recording = profiler.record("-p", pid, "-d", "300ms")
    assert recording.summary["sampler"] == "ptrace" and recording.summary["complete_stacks"] == 1
    assert recording.share("main") > 0.7
    assert recording.cpu_ns <= recording.summary["elapsed_ns"] * 1.1
    profiler.finish(running)


def test_where_ptrace_is_denied_too(profiler, program):
    profiler.wrapper = [program("deny_perf.c", "-DSYSTEM_CALL=SYS_ptrace"), errno.EPERM]
    profiler.wrapper += ["env", "LSAN_OPTIONS=detect_leaks=0"]  # the leak checker needs ptrace
    static = program("work.c", "-static")
    recording = profiler.record_unnoticed(static)
    assert recording.total_ns("[not sampled]") >= 0.9 * recording.truth["work"]
    assert "a static program" in recording.warnings and "SYS_PTRACE" in recording.warnings
    assert "seccomp" in profiler.run(*AS_ASKED, static, status=125).stderr
    assert "SYS_PTRACE" in profiler.plain(profiler.dwell, "doctor").stdout


def test_it_records_only_hotspots(profiler):
    assert "only the hotspots" in profiler.run(*AS_ASKED, "-a", "heap", "true", status=125).stderr
