"""Runtime support as such: whom it reaches, what it says, and that it leaves nothing behind."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import DWELL, await_ready, run, wait_until

pytestmark = pytest.mark.modes("kernel")

ON = "Node.js: jitdump, interpreted frames"
BUSY = (
    "const t = process.cpuUsage(); while (process.cpuUsage(t).user < 2e5) for (let i = 1e6; i--; );"
)
READY = "console.log('ready', process.pid); require('fs').readSync(0, Buffer.alloc(1));"


@pytest.fixture(scope="module")
def launcher(program):
    return lambda *flags: program("../runtimes/launcher.c", *flags)


@pytest.mark.modes("kernel", "denied")
def test_through_make_a_script_an_empty_environment_and_system(profiler, launcher, scratch):
    script = profiler.folder / "script"
    script.write_text(f"#!/bin/sh\nenv -i {launcher()} -c '/usr/bin/node -p process.env'\n")
    script.chmod(0o755)
    (profiler.folder / "Makefile").write_text("all:\n\t@./script\n")
    recording = profiler.record_unnoticed("make")
    assert recording.summary["runtime_support"] == ON and not list(scratch.iterdir())
    assert f"runtime support for {ON}" in run(DWELL, "report", recording.path).stdout


def test_only_runtimes_that_ran_are_listed(profiler):
    assert profiler.record_unnoticed("sh", "-c", "env").summary["runtime_support"] is None


def test_a_plain_program_gets_nothing_loaded(profiler):
    assert "libdwell" not in profiler.run("cat", "/proc/self/maps").stdout
    assert "libdwell-envoy" in profiler.run("env", "cat", "/proc/self/maps").stdout
    off = profiler.run("--no-runtime-support", "env", "cat", "/proc/self/maps")
    assert "libdwell" not in off.stdout


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_launcher(profiler, launcher, sanitizer):
    recording = profiler.record_unnoticed(launcher(f"-fsanitize={sanitizer}"), "node", "-p", "1")
    assert recording.summary["runtime_support"] == ON


@pytest.mark.modes("kernel", "denied")
def test_turned_off(profiler):
    recording = profiler.record("--no-runtime-support", "node", "-e", BUSY)
    assert recording.summary["runtime_support"] == "Node.js: off"
    assert not any("top level" in row["function"] for row in recording.functions)


def test_a_static_launcher_that_is_given_a_runtime(profiler, launcher):
    static = launcher("-static")
    for command in ([static], ["env", static]):
        recording = profiler.record_unnoticed(*command, "node", "-p", "process.env")
        assert recording.summary["runtime_support"] == ON
    profiler.record_unnoticed(static, "-n", "someone", "node")


def test_a_runtime_out_of_reach_gets_a_warning_whose_way_out_works(profiler, launcher):
    command = (launcher("-static"), "-c", f"exec node -e '{BUSY}'")
    recording = profiler.record(*command)
    assert recording.summary["runtime_support"] is None
    assert "runtime support did not reach" in recording.warnings

    advice = recording.warnings.partition("NODE_OPTIONS='")[2].partition("'")[0]
    profiler.environment["NODE_OPTIONS"] = advice
    recording = profiler.record(*command)
    (pid,) = {row["pid"] for row in recording.rows("threads") if row["name"] == "node"}
    Path(f"/tmp/perf-{pid}.map").unlink()  # The user asked for it, so it must still be there.
    assert "did not reach" not in recording.warnings
    assert any("top level" in row["function"] for row in recording.functions)


def test_a_folder_in_which_nothing_may_be_executed(profiler, scratch):
    mounting = ("unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o noexec x "$0" && "$@"', scratch)
    if subprocess.run([*mounting, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("needs the right to mount")
    assert "(top level" in profiler.plain(*mounting, DWELL, "run", "node", "-e", BUSY).stderr


def test_a_dwell_inside_the_program_names_the_code_for_both(profiler, scratch):
    recording = profiler.record(DWELL, "run", "-q", "-o", "inner.dwell", "node", "-e", BUSY)
    assert ON in run(DWELL, "report", profiler.folder / "inner.dwell").stdout
    assert any("top level" in row["function"] for row in recording.functions)
    assert "did not reach" not in recording.warnings and not list(scratch.iterdir())


def test_a_limit_on_file_size_kills_nothing(profiler):
    profiler.record_unnoticed("sh", "-c", "ulimit -f 8; node -p 1")


def test_nothing_is_left_when_dwell_is_killed(profiler, scratch):
    dwell = profiler.start("node", "-e", READY + "console.log('unharmed')")
    pid = await_ready(dwell)
    assert list(scratch.glob(f"*/jit-{pid}.dump"))
    dwell.kill()
    wait_until(lambda: not list(scratch.iterdir()))
    assert profiler.finish(dwell, -signal.SIGKILL, input="\n").stdout == "unharmed\n"


def test_nothing_is_left_when_the_whole_group_is_killed(profiler, scratch):
    dwell = profiler.start("node", "-e", READY)
    await_ready(dwell)
    assert list(scratch.iterdir())
    os.killpg(dwell.pid, signal.SIGKILL)
    wait_until(lambda: not list(scratch.iterdir()))


def test_nothing_is_left_when_descriptors_run_out(profiler, scratch):
    for limit in range(5, 14):
        profiler.wrapper = ["prlimit", f"--nofile={limit}"]
        profiler.run("sh", "-c", ":", status=125)
    wait_until(lambda: not list(scratch.iterdir()))


def test_a_program_that_outlives_the_recording_is_left_in_peace(profiler, scratch):
    script = "echo ready $$; read line; cat /proc/self/maps; node -p 1"
    dwell = profiler.start("-q", "-d", "50ms", "sh", "-c", script)
    await_ready(dwell)
    wait_until(lambda: not list(scratch.iterdir()))
    done = profiler.finish(dwell, input="\n")
    assert "libdwell" not in done.stdout and done.stdout.endswith("\n1\n") and done.stderr == ""


def test_attaching_says_how_to_start_it(profiler):
    node = profiler.start_plain("node", "-e", "console.log('ready', process.pid); for (;;);")
    recording = profiler.record("-p", await_ready(node), "-d", "0.5")
    assert "Dwell did not start" in recording.warnings and "--perf-basic-prof" in recording.warnings


@pytest.mark.parametrize("ending", ["whole", "outlived", "dwell killed", "the user's"])
def test_perf_maps_in_tmp(profiler, program, scratch, ending):
    options = ["-d", "1s"] if ending == "outlived" else []
    asked_for = ["asked"] if ending == "the user's" else []
    dwell = profiler.start(*options, "env", program("../runtimes/map_writer.c"), *asked_for)
    perf_map = Path(f"/tmp/perf-{await_ready(dwell)}.map")
    if ending == "dwell killed":
        dwell.kill()
    if ending in ("outlived", "dwell killed"):
        wait_until(lambda: not perf_map.exists())
    profiler.finish(dwell, -signal.SIGKILL if ending == "dwell killed" else 0)
    wait_until(lambda: not list(scratch.iterdir()))
    assert perf_map.exists() == bool(asked_for)
    perf_map.unlink(missing_ok=True)
