"""`dwell run -p` records a running process and leaves it unharmed."""

import errno
import os
import shutil
import signal

import pytest
from harness import IS_ROOT, MILLISECOND, await_ready, cpu_ns_of, wait_for_cpu, wait_until

pytestmark = pytest.mark.modes("kernel")


@pytest.fixture
def busy(profiler, program):
    """A process that has worked for a while, and that must later run to its normal end."""
    target = profiler.start_plain(program("until_eof.c"))
    wait_for_cpu(await_ready(target), 200 * MILLISECOND)
    yield target
    done = profiler.finish(target, status=7)
    assert (done.stdout, done.stderr) == ("done\n", "")


def attach(profiler, target, *options):
    dwell = profiler.start("-p", target.pid, *options)
    wait_until(lambda: profiler.result.exists() or dwell.poll() is not None)
    return dwell


@pytest.mark.parametrize("threads", [2, 1000])
def test_follows_old_and_new_threads_until_the_exit(profiler, program, threads):
    target = profiler.start_plain(program("server.c"), threads)
    await_ready(target)
    profiler.wrapper = ["prlimit", "--nofile=1024:1024"]
    dwell = attach(profiler, target)
    assert profiler.finish(target).stdout == "done\n"

    recording = profiler.collect(dwell)
    recording.assert_accurate("in_main", "in_old_thread", "in_new_thread", "in_child")
    recording.assert_called_through("main", "in_main")


def test_process_whose_main_thread_has_exited(profiler, program):
    target = profiler.start_plain(program("leader_gone.c"))
    await_ready(target)
    recording = profiler.collect(attach(profiler, target))
    assert recording.share("work") > 0.8 and recording.summary["complete_stacks"] > 0.99


def test_duration_counts_only_the_time_attached(profiler, busy):
    before_ns = cpu_ns_of(busy.pid)
    recording = profiler.collect(attach(profiler, busy, "-d", "0.5"))
    assert recording.summary["finished"] and recording.share("work") > 0.8
    assert recording.summary["elapsed_ns"] >= 490 * MILLISECOND
    assert recording.cpu_ns <= 1.02 * recording.summary["elapsed_ns"]
    assert recording.cpu_ns <= cpu_ns_of(busy.pid) - before_ns + 20 * MILLISECOND
    recording.assert_called_through("main", "work")


def test_interrupt_ends_the_recording_alone(profiler, busy):
    dwell = attach(profiler, busy)
    wait_for_cpu(busy.pid, 300 * MILLISECOND)
    os.kill(dwell.pid, signal.SIGINT)
    recording = profiler.collect(dwell)
    assert recording.summary["finished"]
    assert recording.total_ns("work") > 200 * MILLISECOND


def test_hang_up_is_ignored_under_nohup(profiler, busy):
    profiler.wrapper = ["nohup"]
    dwell = attach(profiler, busy, "-d", "0.5")
    dwell.send_signal(signal.SIGHUP)
    assert profiler.collect(dwell).summary["elapsed_ns"] == 500 * MILLISECOND


def test_target_survives_the_death_of_dwell(profiler, busy):
    dwell = attach(profiler, busy)
    dwell.kill()
    profiler.finish(dwell, status=-signal.SIGKILL)
    wait_for_cpu(busy.pid, 100 * MILLISECOND)


def test_binary_deleted_before_the_attach(profiler, program):
    binary = shutil.copy(program("until_eof.c"), profiler.folder)
    target = profiler.start_plain(binary)
    await_ready(target)
    os.unlink(binary)
    profiler.collect(attach(profiler, target, "-d", "0.3")).assert_called_through("main", "work")


def test_process_that_does_not_exist(profiler):
    beyond_any_pid = 1 << 23
    assert str(beyond_any_pid) in profiler.run("-p", beyond_any_pid, status=125).stderr
    assert not profiler.result.exists()


def test_process_of_another_user(profiler):
    if not IS_ROOT or not profiler.mode.launcher:
        pytest.skip("needs root, and an ordinary user with perf events")
    message = profiler.run("-p", os.getpid(), "-d", "0.1", status=125).stderr
    assert str(os.getpid()) in message and "root" in message and "sudo" in message


@pytest.mark.modes("denied")
def test_without_perf_events_or_ptrace_the_cure_is_named(profiler, program, busy):
    profiler.wrapper = [program("deny_perf.c", "-DSYSTEM_CALL=SYS_ptrace"), errno.EPERM]
    profiler.wrapper += ["env", "LSAN_OPTIONS=detect_leaks=0"]  # the leak checker needs ptrace
    assert "perf" in profiler.run("-p", busy.pid, "-d", "0.1", status=125).stderr
    assert not profiler.result.exists()
