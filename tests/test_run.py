"""`dwell run` as a command: statuses, signals, the terminal, and limits on time."""

import fcntl
import os
import pty
import select
import signal
import termios
import time

import pytest
from harness import MILLISECOND, SECOND, Recording, await_ready, rows, wait_for_cpu, wait_until

one_mode = pytest.mark.modes("auto")
each_sampler = pytest.mark.modes("kernel", "denied")
FORWARDED = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"]


@each_sampler
def test_streams_and_status_are_the_programs(profiler):
    dwell = profiler.start("-q", "sh", "-c", "cat; echo complaint >&2; exit 42")
    done = profiler.finish(dwell, status=42, input="some input")
    assert (done.stdout, done.stderr) == ("some input", "complaint\n")
    assert Recording(profiler.result).summary["exit_status"] == 42


@one_mode
@pytest.mark.parametrize("separator", [[], ["--"]])
def test_options_after_the_command_are_the_programs(profiler, separator):
    arguments = ["-q", "--", "--help", "", "two words", "\udcff"]
    done = profiler.run(*separator, "printf", "[%s]", *arguments)
    assert done.stdout == "".join(f"[{argument}]" for argument in arguments)


def test_summary_follows_on_stderr(profiler, program):
    done = profiler.run(program("work.c"))
    assert done.stdout == "done\n"
    for expected in ("work", "fixture.h:", profiler.result.name, "dwell report"):
        assert expected in done.stderr
    assert "\x1b" not in done.stderr and "\r" not in done.stderr


@each_sampler
@pytest.mark.parametrize(
    "command, status", [("no-such-program", 127), ("./no-such-file", 127), ("/etc/passwd", 126)]
)
def test_command_that_cannot_run(profiler, command, status):
    assert command in profiler.run(command, status=status).stderr
    assert list(profiler.folder.iterdir()) == []


@one_mode
@pytest.mark.parametrize(
    "options, culprit",
    [
        (["--no-such-option"], "--no-such-option"),
        (["--sampler", "psychic"], "psychic"),
        (["-a", "astrology"], "astrology"),
        (["-F", "0"], "-F"),
        (["-F", "fast"], "fast"),
        (["-F", "99999999999999999999"], "-F"),
        (["-d", "-1"], "-d"),
        (["-d", "nan"], "-d"),
        (["--delay", "soon"], "soon"),
        (["-p", "1x"], "-p"),
    ],
)
def test_bad_option_stops_before_the_launch(profiler, options, culprit):
    done = profiler.run(*options, "echo", "launched", status=125)
    assert done.stdout == "" and culprit in done.stderr
    assert list(profiler.folder.iterdir()) == []


@one_mode
def test_nothing_to_run(profiler):
    assert "command" in profiler.run(status=125).stderr.lower()


@each_sampler
@pytest.mark.parametrize("name", FORWARDED)
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to dwell", "to the group"])
def test_signal_reaches_the_program_once(profiler, program, name, send):
    number = signal.Signals[name]
    dwell = profiler.start(program("counts_signals.c"), number.value)
    await_ready(dwell)
    send(dwell.pid, number)
    assert profiler.finish(dwell).stdout == "1\n"


def test_interrupt_ends_with_a_whole_result(profiler, program):
    profiler.wrapper = ["env", "--default-signal=INT"]
    dwell = profiler.start(program("until_eof.c"))
    wait_for_cpu(await_ready(dwell), 300 * MILLISECOND)
    os.killpg(dwell.pid, signal.SIGINT)
    dwell.wait(timeout=60)
    recording = profiler.collect(dwell, status=128 + signal.SIGINT)
    assert recording.summary["finished"] and recording.share("work") > 0.8
    assert "work" in recording.done.stderr


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@each_sampler
def test_program_keeps_the_terminal(profiler, program):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal):
        script = f"read line && exec {program('counts_signals.c')} $line"
        dwell = profiler.start("sh", "-c", script, stdin=terminal, preexec_fn=take_terminal)
        keys.write(b"%d\n" % signal.SIGINT)
        await_ready(dwell)
        keys.write(b"\x03")
        assert profiler.finish(dwell).stdout == "1\n"


@each_sampler
def test_output_ends_when_the_program_closes_it(profiler):
    dwell = profiler.start("sh", "-c", "exec >&-; read line; exit 5")
    assert select.select([dwell.stdout], [], [], 30)[0] and dwell.stdout.read() == ""
    profiler.finish(dwell, status=5)


@each_sampler
def test_reader_of_the_summary_has_gone(profiler, program):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer):
        dwell = profiler.start(program("work.c"), stderr=writer)
    assert profiler.collect(dwell).summary["finished"]


def test_duration_ends_the_recording_but_not_the_program(profiler, program):
    dwell = profiler.start("-d", "0.5", program("until_eof.c"))
    pid = await_ready(dwell)
    assert select.select([dwell.stderr], [], [], 60)[0], "no summary while the program runs"
    wait_until(lambda: rows(profiler.result, "summary")[0]["finished"])
    wait_for_cpu(pid, 500 * MILLISECOND)

    recording = profiler.collect(dwell, status=7)
    assert recording.done.stdout == "done\n"
    assert recording.summary["elapsed_ns"] >= 0.49 * SECOND
    assert recording.share("work") > 0.8
    assert recording.cpu_ns < recording.truth["work"] - 400 * MILLISECOND


def test_delay_skips_the_start(profiler, program):
    dwell = profiler.start("--delay", "1", program("slow_start.c"))
    await_ready(dwell)
    time.sleep(1.1)
    recording = profiler.collect(dwell)
    assert recording.total_ns("start_up") == 0
    recording.assert_sampled("work")
    most_ns = recording.truth["work"] + recording.truth["start_up"] / 2 + recording.stolen_ns
    assert recording.cpu_ns < most_ns
