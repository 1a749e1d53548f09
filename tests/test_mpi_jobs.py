"""Whole jobs on two nodes whose clocks differ by seconds: what must hold under every launcher."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from cluster import LAUNCHERS, SKEW_SECONDS, mpi_of
from harness import DROP_ROOT, DWELL, MILLISECOND, NOBODY, ROOT, SECOND, query, report, rows, run

RANKS = 4
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


class Jobs:
    """Runs jobs in a folder of their own. Slurm's are an ordinary user's."""

    def __init__(self, cluster, dwell, folder):
        self.cluster, self.dwell, self.folder = cluster, dwell, folder
        self.result = folder / "job.dwell"
        self.ranks = RANKS
        shutil.chown(folder, NOBODY)

    def words(self, launcher, *command, is_watched=True):
        user = DROP_ROOT if launcher.startswith("slurm") else ()
        monitor = (self.dwell, "monitor", "-q", "--listen", "br0", "-o", self.result, "--")
        launch = self.cluster.launcher(launcher, self.ranks)
        return [*user, *monitor * is_watched, *launch, *command]

    def watch(self, launcher, *command, **options):
        return self.cluster.run(*self.words(launcher, *command), cwd=self.folder, **options)

    def run_bare(self, launcher, *command):
        return self.cluster.run(*self.words(launcher, *command, is_watched=False), cwd=self.folder)


@pytest.fixture
def jobs(cluster, public_dwell, new_folder):
    return Jobs(cluster, public_dwell, new_folder())


def told(output, first_word):
    lines = (line.split() for line in output.splitlines())
    return [words[1:] for words in lines if words[:1] == [first_word]]


def assert_counts_are_exact(result, output):
    calls = Counter()
    for row in rows(result, "mpi-calls"):
        for column in ("calls", "sent_bytes", "received_bytes"):
            calls[row["rank"], row["call"], column] += row[column]
    assert +calls == +Counter(
        {
            (int(rank), call, column): int(figure)
            for rank, call, *figures in told(output, "call")
            for column, figure in zip(("calls", "sent_bytes", "received_bytes"), figures)
        }
    )
    pairs = [[row[key] for key in ("from", "to", "messages", "bytes")] for row in matrix(result)]
    assert len(pairs) == RANKS * RANKS
    assert sorted(pairs) == sorted([int(word) for word in line] for line in told(output, "send"))


def matrix(result):
    return rows(result, "mpi-matrix")


def assert_clocks_are_aligned(result):
    first, second = rows(result, "mpi-nodes")
    miss_ns = abs(second["clock_ahead_ns"] - first["clock_ahead_ns"] - SKEW_SECONDS * SECOND)
    assert miss_ns <= first["clock_error_ns"] + second["clock_error_ns"] + MILLISECOND
    sql = "SELECT value FROM run WHERE key IN ('early_messages', 'unmatched_messages')"
    assert query(result, sql) == [(0,), (0,)]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_counts_are_exact_and_no_message_is_early(jobs, mpi_program, launcher):
    done = jobs.watch(launcher, mpi_program("traffic.c", mpi_of(launcher)))
    assert done.stderr == ""
    assert_counts_are_exact(jobs.result, done.stdout)
    assert_clocks_are_aligned(jobs.result)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_late_ranks_are_blamed_for_their_time(jobs, mpi_program, launcher):
    done = jobs.watch(launcher, mpi_program("late.c", mpi_of(launcher)), 100, 1)
    planted, found = Counter(), Counter()
    for pattern, rank, cause, function, ns in told(done.stdout, "wait"):
        planted[pattern, int(rank), int(cause), function] += int(ns)
    for row in rows(jobs.result, "mpi-waits"):
        found[row["pattern"], row["rank"], row["caused_by"], row["function"]] += row["wait_ns"]
    assert ("late_sender", 0, RANKS - 1, "await_message") in planted
    assert {key: found[key] for key in planted} == pytest.approx(planted, rel=0.05)
    delays = rows(jobs.result, "mpi-delays", "--rank", RANKS - 1)
    assert "prepare_message" in {row["function"] for row in delays}


def test_a_batch_job_gives_the_same_without_a_front_end(jobs, mpi_program):
    record = (jobs.dwell, "run", "-a", "mpi", "-o", "nodes", mpi_program("traffic.c", "openmpi"))
    done = jobs.run_bare("slurm-openmpi", *record)
    run(DWELL, "merge", "-o", jobs.result, jobs.folder / "nodes")
    assert_counts_are_exact(jobs.result, done.stdout)
    assert_clocks_are_aligned(jobs.result)


def test_lammps_computes_the_same(jobs):
    script = shutil.copy(ROOT / "examples" / "argon.lammps", jobs.folder)
    command = ("lmp", "-log", "none", "-in", script, "-var", "cells", 12, "-var", "steps", 100)

    def thermodynamics(done):
        return re.search(r"^ *Step .*?(?=^Loop time)", done.stdout, re.M | re.S)[0]

    bare = thermodynamics(jobs.run_bare("openmpi", *command))
    assert len(bare.splitlines()) == 4
    assert thermodynamics(jobs.watch("openmpi", *command)) == bare
    assert_clocks_are_aligned(jobs.result)
    spread = {row["function"]: row for row in rows(jobs.result, "mpi-balance")}
    assert spread["LAMMPS_NS::PairLJCut::compute"]["least_ns"] > 0


def test_hpc_challenge_passes_its_own_checks_the_same(jobs):
    smaller = re.sub(r"\d+(?= +Ns)", "100", re.sub(r"\d+(?= +Ps)", "1", HPCC_INPUT.read_text()))
    (jobs.folder / "hpccinf.txt").write_text(smaller)
    jobs.ranks = 2

    def verdicts():
        path = jobs.folder / "hpccoutf.txt"
        summary = path.read_text().partition("Begin of Summary")[2]
        path.unlink()
        return dict(re.findall(r"^(Success|\w+(?:norm\w+|Err\w*|residual|_N))=(.*)", summary, re.M))

    jobs.run_bare("openmpi", "hpcc")
    bare = verdicts()
    assert bare["Success"] == "1" and len(bare) > 10
    jobs.watch("openmpi", "hpcc")
    assert verdicts() == bare
    calls = {row["call"] for row in rows(jobs.result, "mpi-sites")}
    assert calls > {"MPI_Alltoall", "MPI_Sendrecv", "MPI_Testany", "MPI_Cancel"}


def rounds_kept(result):
    pairs = matrix(result)
    assert sorted((row["from"], row["to"]) for row in pairs) == [
        (rank, (rank + 1) % RANKS) for rank in range(RANKS)
    ]
    return min(row["messages"] for row in pairs)


@pytest.mark.parametrize("launcher", ["openmpi", "mpich", "slurm-openmpi"])
def test_an_aborted_job_keeps_all_but_its_last_second(jobs, mpi_program, launcher):
    done = jobs.watch(launcher, mpi_program("doomed.c", mpi_of(launcher)), 120, check=False)
    assert done.returncode != 0
    times = dict(map(int, line.split()) for line in re.findall(r"^\d+ \d+$", done.stdout, re.M))
    assert rounds_kept(jobs.result) >= max(n for n in times if times[n] <= times[max(times)] - 1000)
    assert rows(jobs.result, "summary")[0]["exit_status"] == done.returncode


def test_all_but_the_last_second_survives_when_everything_is_killed(jobs, cluster, mpi_program):
    job = cluster.start(*jobs.words("openmpi", mpi_program("doomed.c", "openmpi")), cwd=jobs.folder)
    progress = (map(int, line.split()) for line in job.stdout)
    owed, since_ms = next((count, ms) for count, ms in progress if count == 20)
    next(ms for _, ms in progress if ms > since_ms + 1000)
    cluster.clear()
    job.communicate(timeout=60)

    (nodes,) = jobs.folder.iterdir()
    run(DWELL, "merge", "-o", jobs.result, nodes)
    assert rounds_kept(jobs.result) >= owed
    assert [node["finished"] for node in rows(jobs.result, "mpi-nodes")] == [False, False]
    assert "The recorder was killed" in " ".join(report(jobs.result, "summary")["warnings"])
