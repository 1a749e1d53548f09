"""`dwell bench` on real commands. tests/unit/race has its statistics, on made-up times."""

import csv
import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from harness import DWELL, MILLISECOND, run, wait_until
from terminal import CTRL_C, Terminal

MEBIBYTE = 1 << 20
# Its third run hangs, in a child of the shell.
HANGS_LATER = "echo >>log; [ $(wc -l <log) -lt 3 ] || { sleep 600 & echo $! >pid; wait; }"


@pytest.fixture
def bench(tmp_path):
    def call(*arguments, status=0, **options):
        done = run(DWELL, "bench", *arguments, check=False, cwd=tmp_path, **options)
        assert done.returncode == status, done.stderr
        return done

    return call


def rows_of(done):
    return json.loads(done.stdout)["rows"]


def await_hang(folder):
    file = folder / "pid"
    wait_until(lambda: file.exists() and file.read_text().endswith("\n"))
    return int(file.read_text())


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_each_command_runs_once_a_round_after_its_prepare_step(bench, tmp_path):
    prepares = [f"--prepare=printf {letter} >>log" for letter in "abc"]
    commands = [f"printf {letter} >>log" for letter in "ABC"]
    rows = rows_of(bench("-w", 2, "-r", 20, "--view=runs", "--format=json", *prepares, *commands))
    log = (tmp_path / "log").read_text()
    assert log[::2].upper() == log[1::2]
    rounds = [log[1::2][at : at + 3] for at in range(0, len(log) // 2, 3)]
    assert len(rounds) == 22 and {"".join(sorted(order)) for order in rounds} == {"ABC"}
    assert len(set(rounds)) > 2
    assert len(rows) == 60
    assert all(rounds[row["round"] + 1][row["turn"] - 1] == row["name"] for row in rows)


def test_times_memory_and_ratio_are_the_commands_own(bench, program):
    work = program("work.c", "-static")
    large = "dd if=/dev/zero of=/dev/null bs=32M count=1"
    done = bench("-w", 0, "-r", 3, "--format=json", f"{work} 10", f"{work} 40", large, "sleep 0.05")
    brief, long, large, sleep = rows_of(done)
    assert 40 * MILLISECOND <= long["user_ns"] + long["system_ns"] < 60 * MILLISECOND
    assert long["user_ns"] > long["system_ns"] and large["system_ns"] > large["user_ns"]
    assert 2.5 < long["cpu_ratio"] < 4.5
    assert sleep["user_ns"] + sleep["system_ns"] < 20 * MILLISECOND
    assert 50 * MILLISECOND <= sleep["min_ns"] <= sleep["wall_ns"] <= sleep["max_ns"]
    assert 32 * MEBIBYTE < large["peak_bytes"] < 36 * MEBIBYTE
    # A child of Dwell itself would start with more than this.
    assert brief["peak_bytes"] < MEBIBYTE
    assert (brief["verdict"], brief["shell_ns"]) == ("baseline", 0)
    assert (long["verdict"], long["confidence"]) == ("unknown", 0.75)
    assert "takes 10 runs of each command" in json.loads(done.stdout)["warnings"][0]


def test_a_command_is_no_different_from_itself(bench):
    """One in a hundred may be a false alarm, so three of eight would be once in 18,000 times."""
    texts = [bench("-r", 15, "true", "true").stdout for _ in range(8)]
    assert sum("B is no different from A" in text for text in texts) >= 6


def test_a_difference_is_told_net_of_the_shell_and_the_prepare_step(bench, tmp_path):
    shell = tmp_path / "slow 壳"
    shell.write_text('#!/bin/sh\nsleep 0.01; exec sh "$@"\n')
    shell.chmod(0o755)
    options = ("-w", 0, "-r", 1, "--shell", shell, "--format=json")
    (row,) = rows_of(bench(*options, "--prepare=sleep 0.5", "sleep 0.2"))
    assert row["shell_ns"] >= 10 * MILLISECOND and row["wall_ns"] < 450 * MILLISECOND
    text = bench("-w", 0, "-r", 12, "-n", "old", "-n", "新\x1b", "sleep 0.06", "true").stdout
    assert "新\\x1b is faster than old" in text and "times as fast (" in text


def test_csv_goes_to_a_file_and_commands_get_no_input(bench, tmp_path):
    command = 'test -z "$(cat)" && test $(ls /proc/$$/fd | wc -l) -le 4'
    done = bench("-r", 2, "-n", "=1+1", "-o", "a b.csv", command, input="typed\n")
    (row,) = csv.DictReader((tmp_path / "a b.csv").open())
    assert (row["name"], row["command"], row["runs"], done.stdout) == ("'=1+1", command, "2", "")


@pytest.mark.parametrize(
    "arguments, told",
    [
        (
            ["true", "echo out; echo err >&2; exit 3"],
            "status 3. It printed:\n       out\n       err",
        ),
        (["seq 500000; printf '\\033[2J'; false"], "       500000\n       \\x1b[2J\n"),
        (["kill -SEGV $$"], "was killed by signal 11"),
        (["-i", "--prepare", "echo why; false", "true"], "prepare step `echo why; false` failed"),
        (["-i", "./missing"], "cannot run ./missing: No such file"),
        (["sleep", "1"], "put a command in quotes"),
    ],
)
def test_a_failure_stops_it_with_the_output(bench, arguments, told):
    done = bench(*arguments, status=1)
    assert told in done.stderr and len(done.stderr) < 30_000 and done.stdout == ""


def test_ignored_failures_are_counted(bench):
    done = bench("-i", "-r", 2, "--format=json", "false")
    assert rows_of(done)[0]["failures"] == 2 and "failed in 2 of its 2 runs" in done.stdout


@pytest.mark.parametrize(
    "call, told",
    [
        ("", "from 1 to 26 commands"),
        ("true " * 27, "from 1 to 26 commands"),
        ("true ' '", "command 2 is empty"),
        ("-r 0 true", "--runs takes"),
        ("-r 1 -d 1 true", "not both"),
        ("--prepare a --prepare b true", "once for each command"),
        ("-n x -n x true true", "two commands are called 'x'"),
        ("--format xml true", "no format 'xml'"),
    ],
)
def test_wrong_calls(bench, call, told):
    assert told in bench(*shlex.split(call), status=2).stderr


@pytest.mark.modes("auto")
def test_ctrl_c_clears_the_bar_and_gives_what_there_is(profiler):
    terminal = Terminal(columns=80)
    profiler.environment["TERM"] = "linux"
    process = profiler.start_plain(profiler.dwell, "bench", HANGS_LATER, **terminal.streams())
    await_hang(profiler.folder)
    terminal.wait_for(r"^\[.*\] (warming up|timing), round \d")
    terminal.press(CTRL_C)
    terminal.finish(process, 128 + signal.SIGINT)
    terminal.close()
    assert terminal.lines[0] == "Dwell bench  1 run, after 1 to warm up"
    assert "! Interrupted" in terminal.text


@pytest.mark.modes("auto")
@pytest.mark.parametrize("start", ["", "trap '' TERM; "], ids=["obeyed", "ignored"])
def test_a_signal_to_dwell_alone_ends_the_whole_command(profiler, start):
    process = profiler.start_plain(profiler.dwell, "bench", "--format=json", start + HANGS_LATER)
    pid = await_hang(profiler.folder)
    os.kill(process.pid, signal.SIGTERM)
    assert rows_of(profiler.finish(process, 128 + signal.SIGTERM))[0]["runs"] == 1
    wait_until(lambda: has_ended(pid))


@pytest.mark.modes("denied")
def test_profile_shows_the_diff_of_results_that_it_keeps(profiler, program):
    commands = [f"{program('work.c')} {ms}" for ms in (15, 80)]
    done = profiler.plain(profiler.dwell, "bench", "-r", 2, "--profile", "--format=json", *commands)
    assert len(rows_of(done)) == 2
    assert done.stderr.endswith("dwell diff bench.1/A*.dwell --vs bench.1/B*.dwell\n")
    before, after = (sorted(profiler.folder.glob(f"bench.1/{side}*.dwell")) for side in "AB")
    assert 5 < len(before) == len(after) <= 12
    assert "Slower as a whole" in done.stderr
    diff = rows_of(run(DWELL, "diff", "--format=json", *before, "--vs", *after))
    (work,) = (row for row in diff if row["function"] == "work")
    assert work["after_total_ns"] > 2 * work["before_total_ns"]


@pytest.mark.modes("auto")
def test_profile_turns_to_wall_time_if_the_difference_is_waiting(profiler):
    options = ("-w", 0, "-r", 12, "--profile")
    text = profiler.plain(profiler.dwell, "bench", *options, "sleep 0", "sleep 0.06").stdout
    assert (
        "B is slower than A" in text
        and "1 function became slower" in text
        and "--measure wall" in text
    )
