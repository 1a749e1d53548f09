"""Races, sudden death and want of resources change nothing for the program, and spoil no result."""

import functools
import math
import os
import random
import re
import signal
import time

import pytest
from cluster import MPIRUN, TRANSPORTS
from harness import Recording, report, run, wait_until
from stress import ALL_ANALYSES, CALLS, KILLS, RUNS, SEED, await_end, keeping_evidence

FAST = ("-q", "-F", "10000")
ANALYSES = {
    "all": ALL_ANALYSES,
    "hotspots": (),
    "threading": ("-a", "threading"),
    "io": ("-a", "io"),
    "calls": CALLS,
    "heap": ("-a", "heap"),
    "heap-sample": ("--heap-sample", "16k"),
    "regions": ("-a", "regions"),
}
MODES = ("kernel", "agent", "denied")
# Each analysis and both kinds of MPI job in each mode, events and --watch in two, and ptrace.
REPEATS = range(math.ceil(RUNS / ((len(ANALYSES) + 2) * len(MODES) + 5)) or 1)


@pytest.fixture(scope="session")
def torture(program):
    """The command, and what it prints without Dwell."""
    plugin = functools.partial(program, "torture_plugin.cc", "-shared", "-fPIC")
    command = (program("torture.cc"), plugin(), plugin("-DFRAME_BYTES=4096"))
    return command, run(*command).stdout


def whole_recording(profiler):
    recording = Recording(profiler.result)
    assert recording.summary["finished"] and "wrote over" not in recording.warnings
    assert recording.summary["samples"] > 0
    return recording


def record_unharmed(profiler, torture, *options):
    command, output = torture
    done = await_end(profiler, profiler.start(*FAST, *options, *command))
    assert (done.returncode, done.stdout, done.stderr) == (0, output, "")
    return whole_recording(profiler)


def printed(torture, name):
    return sum(map(int, re.findall(rf"^{name} (\d+)$", torture[1], re.MULTILINE)))


def total(recording, view, key, function, column):
    return sum(row[column] for row in recording.rows(view) if row[key] == function)


@pytest.mark.parametrize("repeat", REPEATS)
@pytest.mark.parametrize("analysis", ANALYSES if RUNS else ["all"])
def test_torture(profiler, torture, analysis, repeat):
    with keeping_evidence(profiler):
        recording = record_unharmed(profiler, torture, *ANALYSES[analysis])
        if analysis in ("all", "calls"):
            calls = total(recording, "calls", "callee", "descend", "calls")
            assert calls == printed(torture, "unwound")
        if analysis in ("all", "heap"):
            blocks = total(recording, "heap", "function", "swap_blocks", "allocations")
            assert blocks == printed(torture, "allocations")


@pytest.mark.modes("kernel", "agent")
@pytest.mark.parametrize("repeat", REPEATS)
def test_torture_with_events(profiler, torture, repeat):
    with keeping_evidence(profiler):
        if profiler.mode.perf_shows == "nothing":
            pytest.skip("this machine denies perf events to this user")
        record_unharmed(profiler, torture, "-a", "hardware", *(ALL_ANALYSES if repeat % 2 else ()))


@pytest.mark.modes("denied")
@pytest.mark.parametrize("repeat", REPEATS)
def test_torture_under_ptrace(profiler, torture, repeat):
    with keeping_evidence(profiler):
        recording = record_unharmed(profiler, torture, "--sampler", "ptrace")
        assert recording.summary["sampler"] == "ptrace"


@pytest.mark.modes("kernel", "agent")
@pytest.mark.usefixtures("debug_registers")
@pytest.mark.parametrize("repeat", REPEATS)
def test_torture_with_a_watch(profiler, torture, repeat):
    others = () if repeat % 2 else ("-a", "hardware", *ALL_ANALYSES)
    with keeping_evidence(profiler):
        if profiler.mode.perf_shows == "nothing":
            pytest.skip("this machine denies perf events to this user")
        recording = record_unharmed(profiler, torture, "--watch", "moves", *others)
        moves = sum(row["writes"] for row in recording.rows("writes"))
        assert sum(range(moves)) == printed(torture, "turns")


@pytest.fixture(scope="session")
def mpi_torture(torture, mpi_program):
    """The command, and what each rank prints without Dwell."""
    rank = mpi_program("../recording/torture.cc", "openmpi", "-DWITH_MPI", "-DOMPI_SKIP_MPICXX")
    command = (rank, *torture[0][1:])
    return command, run(*MPIRUN, "-n", 1, *command, env=os.environ | TRANSPORTS).stdout


@pytest.mark.modes(*(MODES if RUNS else ["auto"]))
@pytest.mark.parametrize("repeat", REPEATS)
@pytest.mark.parametrize("way", ["run", "monitor"] if RUNS else ["monitor"])
def test_torture_in_a_job(profiler, mpi_torture, way, repeat):
    command, output = mpi_torture
    profiler.environment |= TRANSPORTS
    ranks = 2 if RUNS else 1
    options = (*FAST, "--sampler", profiler.mode.option, "-o", profiler.result, "-a", "mpi")
    others = () if repeat % 2 else ALL_ANALYSES
    job = (*MPIRUN, "-n", ranks, *command)
    with keeping_evidence(profiler):
        dwell = profiler.start_plain(profiler.dwell, way, *options, *others, "--", *job)
        done = await_end(profiler, dwell)
        assert (done.returncode, done.stderr) == (0, "")
        assert sorted(done.stdout.splitlines()) == sorted(ranks * output.splitlines())
        sends = total(whole_recording(profiler), "mpi-calls", "call", "MPI_Send", "calls")
        assert sends == ranks * printed(mpi_torture, "messages") > 0


@pytest.mark.modes("agent")
def test_wait_while_the_maker_of_the_lock_is_unloaded(profiler, program):
    library = program("maker_unloaded.c", "-shared", "-fPIC")
    recording = profiler.record("-a", "threading", program("maker_unloaded.c"), library)
    assert any("make_mutex" in row["object"] for row in recording.rows("locks"))


def assert_unspoilt(result, done, output):
    """The result gets its name only once the program has started, which then runs to its end."""
    if not result.exists():
        assert done.stdout in ("", output)
        return
    assert done.stdout == output
    document = report(result, "summary")
    assert document["rows"][0]["finished"] or "unfinished" in str(document["warnings"])
    report(result, "functions", "--from", "0")


@pytest.mark.parametrize("number", range(math.ceil(KILLS / len(MODES)) or 1))
def test_recorder_killed(profiler, torture, scratch, mode_name, number):
    """Every other kill then waits for a commit to begin, since those take little of the time."""
    command, output = torture
    chance = random.Random(f"{SEED} {mode_name} {number}")
    journal = profiler.result.with_name(profiler.result.name + "-journal")
    with keeping_evidence(profiler):
        dwell = profiler.start(*FAST, *chance.choice([(), ALL_ANALYSES]), *command)
        time.sleep(0.2 * chance.random() ** 2)
        while number % 2 == 0 and not journal.exists() and dwell.poll() is None:
            time.sleep(0.0002)
        dwell.kill()
        done = await_end(profiler, dwell)
        assert done.returncode in (0, -signal.SIGKILL) and done.stderr == ""
        assert_unspoilt(profiler.result, done, output)
        wait_until(lambda: not list(scratch.iterdir()))


def assert_copes(profiler, done, output, cause):
    """Dwell recorded, or said why not."""
    result = profiler.folder / "result.dwell"
    if done.returncode == 0:
        assert done.stderr == "" and Recording(result).summary["finished"]
    else:
        assert done.returncode == 125 and re.search(cause, done.stderr), done.stderr
    assert_unspoilt(result, done, output)


@pytest.mark.parametrize("limit", range(5, 33) if RUNS else [13])
def test_few_descriptors(profiler, program, limit):
    profiler.wrapper = ["prlimit", f"--nofile={limit}"]
    with keeping_evidence(profiler):
        done = await_end(profiler, profiler.start(*FAST, "-a", "io,calls", program("work.c"), 10))
        assert_copes(profiler, done, "done\n", "open files|descriptors")
        if done.returncode == 0:
            assert not any(row["problem"] for row in Recording(profiler.result).rows("modules"))


@pytest.mark.modes("auto")
@pytest.mark.parametrize("kilobytes", range(16, 400, 16) if RUNS else [176])
def test_small_disk(profiler, torture, unshare, kilobytes):
    command, output = torture
    script = f"""mkdir disk && mount -t tmpfs -o size={kilobytes}k none disk || exit 1
        "$@"; status=$?; find disk -type f -exec cp -p -t . {{}} +; exit $status"""
    profiler.wrapper = [*unshare, "sh", "-c", script, "sh"]
    profiler.result = "disk/result.dwell"
    with keeping_evidence(profiler):
        done = await_end(profiler, profiler.start(*FAST, *command))
        assert_copes(profiler, done, output, "full|No space")
        assert not list(profiler.folder.glob(".dwell-*"))


@pytest.mark.modes("auto")
def test_locked_memory_runs_out(profiler, program):
    """Each recorder takes what it can of the user's allowance, until one has to do without."""
    profiler.wrapper = ["prlimit", "--memlock=0"]
    holders = []
    with keeping_evidence(profiler):
        for number in range(8 if RUNS else 2):
            holder = profiler.start("-o", f"{number}.dwell", "sh", "-c", "echo; read line; true")
            assert holder.stdout.readline() == "\n", holder.communicate()
            holders.append(holder)
        profiler.run(program("work.c"))
        recording = Recording(profiler.result)
        recording.assert_sampled()
        # Privilege may lift the allowance.
        assert recording.summary["sampler"] == "agent" or profiler.mode.perf_shows == "kernel"
        for number, holder in enumerate(holders):
            profiler.finish(holder)
            assert Recording(profiler.folder / f"{number}.dwell").summary["finished"]
