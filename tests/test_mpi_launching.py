"""How ranks come to their node's daemon under each launcher, and what they notice of it."""

import errno
import fcntl
import os
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from cluster import LAUNCHERS, NODES, local_launcher, mpi_of
from harness import DROP_ROOT, DWELL, MILLISECOND, Recording, query, rows, run, wait_until
from terminal import END, ENTER, RIGHT, TERM, Terminal

RANKS = 4
# Each launcher's ways to choose its ranks' variables, as far as they go.
OWN_VARIABLES = {
    "openmpi": ["-x", "MINE=1", "-x", "LD_PRELOAD=libm.so.6"],
    "mpich": ["-genvlist", "UCX_TLS,UCX_NET_DEVICES", "-genv", "LD_PRELOAD", "libm.so.6"],
    "slurm-openmpi": ["--export=ALL,MINE=1,LD_PRELOAD=libm.so.6"],
    "slurm-mpich": ["-J", "test", "--export", "UCX_TLS,UCX_NET_DEVICES,LD_PRELOAD=libm.so.6"],
}


def places(result):
    return query(result, "SELECT rank, name FROM ranks JOIN nodes ON nodes.id = node ORDER BY 1")


def node_states(folder):
    parts = sorted(folder.glob("*.dwell"))
    return [row for part in parts for row in query(part, "SELECT name, finished FROM nodes")]


def on_two_nodes(ranks):
    return [(rank, NODES[2 * rank // ranks]) for rank in range(ranks)]


def descriptions(folder, name):
    return [sorted(path.read_text().splitlines()) for path in sorted(folder.glob(f"{name}.?"))]


def await_ranks(job, folder, name, count):
    wait_until(lambda: len(list(folder.glob(f"{name}.?"))) == count or job.poll() is not None)
    assert job.poll() is None, job.communicate()


def of_process(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text(errors="replace")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def check_daemon(daemon, ranks):
    held = [os.readlink(f"/proc/{daemon.pid}/fd/{fd}") for fd in range(3)]
    assert held == ["/dev/null"] * 3
    assert os.getsid(daemon.pid) not in {os.getsid(rank.pid) for rank in ranks}
    assert "libm.so.6" not in of_process(daemon.pid, "environ")


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_are_recorded_and_notice_nothing(
    cluster, launcher, mpi_program, public_dwell, new_folder
):
    folder = new_folder()
    program = mpi_program("newcomer.c", mpi_of(launcher))
    words = [*cluster.launcher(launcher), *OWN_VARIABLES[launcher], program]
    # The last is the program's own, though it looks like the launcher's.
    arguments = (0, "gate", "--export=NONE")
    outer = script(folder / "launch", '"$@"')
    monitor = (public_dwell, "monitor", "-q", "-o", "r.dwell", outer)
    job = cluster.start(*monitor, *words, "seen", *arguments, cwd=folder, stdin=subprocess.DEVNULL)
    await_ranks(job, folder, "seen", RANKS)

    processes = cluster.processes()
    ranks = [process for process in processes if process.words[0] == str(program)]
    assert [daemon.host for daemon in cluster.daemons()] == list(NODES)
    for daemon in cluster.daemons():
        check_daemon(daemon, ranks)
    with_agent = [one for one in processes if "libdwell-agent" in of_process(one.pid, "maps")]
    assert with_agent == ranks and len(ranks) == RANKS
    orders = of_process(cluster.daemons()[0].pid, "environ").split(",")[2]
    assert len(orders) > 200
    assert not any(orders[100:140] in word for one in processes for word in one.words)

    (folder / "gate").touch()
    output, errors = job.communicate(timeout=60)
    assert (job.returncode, errors, output.count("rank ")) == (0, "", RANKS)
    wait_until(lambda: not cluster.daemons())
    recording = Recording(folder / "r.dwell")
    assert places(recording.path) == on_two_nodes(RANKS)
    assert query(recording.path, "SELECT finished FROM nodes") == [(1,), (1,)]
    assert len(query(recording.path, "SELECT id FROM processes")) == RANKS
    recording.assert_called_through("main", "work")
    # The kernel stamps the second node's samples by another clock than its ranks read.
    working = rows(recording.path, "mpi-ranks", "--function", "work")
    assert [row["cpu_ns"] > 15 * MILLISECOND for row in working] == [True] * RANKS

    cluster.run(outer, *words, "bare", *arguments, cwd=folder, stdin=subprocess.DEVNULL, input=None)
    assert descriptions(folder, "seen") == descriptions(folder, "bare")


def test_a_batch_job_of_an_ordinary_user_can_be_merged_at_once(
    cluster, mpi_program, public_dwell, new_folder, program
):
    folder = new_folder()
    wrapper = script(folder / "wrapper", f'{mpi_program("newcomer.c", "mpich")} "$@"')
    folder.chmod(0o777)
    launcher = [*DROP_ROOT, *cluster.launcher("slurm-mpich"), program("deny_perf.c"), errno.EPERM]
    record = (public_dwell, "run", "-a", "mpi,heap", "-o", "各 node")
    done = cluster.run(*launcher, *record, wrapper, "seen", 3, cwd=folder, check=False)
    assert node_states(folder / "各 node") == [(node, 1) for node in NODES]
    assert done.returncode == 3 and done.stderr.count("dwell merge '各 node'") == 1

    run(DWELL, "merge", "各 node", "-o", "r.dwell", cwd=folder)
    recording = Recording(folder / "r.dwell")
    assert places(recording.path) == on_two_nodes(RANKS)
    assert (recording.summary["sampler"], recording.summary["exit_status"]) == ("agent", 3)
    recording.assert_called_through("main", "work")
    assert {row["end"] for row in rows(recording.path, "heap-processes")} == {"exited"}

    cluster.run(*launcher, wrapper, "bare", 3, cwd=folder, check=False)
    seen = descriptions(folder, "seen")
    # Here the script is the rank, and has the agent too.
    seen = [[line for line in lines if not line.startswith("parent has")] for lines in seen]
    assert seen == descriptions(folder, "bare")


def test_daemons_finish_when_slurm_cancels_the_job(cluster, mpi_program, public_dwell, new_folder):
    folder = new_folder()
    record = (*cluster.launcher("slurm-mpich", 2), public_dwell, "run", "-a", "mpi", "-o", "parts")
    job = cluster.start(*record, mpi_program("newcomer.c", "mpich"), "seen", 0, "gate", cwd=folder)
    await_ranks(job, folder, "seen", 2)
    cluster.run("scancel", "--user", "root")
    wait_until(lambda: not cluster.daemons())
    job.communicate(timeout=60)
    assert node_states(folder / "parts") == [(node, 1) for node in NODES]


@pytest.mark.parametrize("has_room", (True, False))
def test_ranks_that_come_at_once_share_one_daemon(has_room, tmp_path):
    """Either way, there are more perf events than a process may have descriptors."""
    ranks, limit = (64, 320) if has_room else (32, 80)
    limited = ("prlimit", f"--nofile={limit + os.cpu_count()}")
    record = (*limited, DWELL, "run", "-q", "-a", "mpi,io", "-o", "parts")
    rank = ("sh", "-c", ": >here.$PMI_RANK; exec flock --shared gate true")
    with open(tmp_path / "gate", "w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        words = (*local_launcher("mpich", ranks), *record, *rank)
        job = subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.DEVNULL)
        wait_until(lambda: len(list(tmp_path.glob("here.*"))) == ranks)
    assert job.wait(timeout=60) == 0
    (part,) = (tmp_path / "parts").glob("*.dwell")
    ((recorded,),) = query(part, "SELECT count(*) FROM processes WHERE name = 'sh'")
    assert (recorded == ranks) == has_room and node_states(part.parent)[0][1] == 1
    refusal = f"{ranks - recorded} of the ranks ran unrecorded: the node's daemon may open no more"
    assert (refusal in Recording(part).warnings) != has_room


@pytest.mark.parametrize("flags", ((), ("-fsanitize=address",)))
def test_a_rank_that_waits_for_its_result_is_as_good_as_gone(flags, mpi_program, tmp_path):
    record = (DWELL, "run", "-q", "-a", "mpi", "-o", "parts")
    # The leak check sleeps, after the destructors.
    words = ("env", "PMI_RANK=0", "LSAN_OPTIONS=detect_leaks=0", *record)
    done = run(*words, mpi_program("straggler.c", "mpich", *flags), cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (5, "done", "")
    assert node_states(tmp_path / "parts")[0][1] == 1


def test_the_ranks_of_an_application_file_are_recorded(
    cluster, mpi_program, public_dwell, new_folder
):
    folder = new_folder()
    program = mpi_program("newcomer.c", "openmpi")
    lines = [f"-n 1 -H {node} {program} seen 0" for node in NODES]
    (folder / "jobs").write_text("# one on each\n\n" + "\n".join(lines))
    launcher = cluster.launcher("openmpi")
    words = (*launcher[: launcher.index("-H")], "--app", "jobs")
    cluster.run(public_dwell, "monitor", "-q", "-o", "r.dwell", *words, cwd=folder)
    assert places(folder / "r.dwell") == on_two_nodes(2)


def test_a_job_outlives_its_daemons(cluster, mpi_program, public_dwell, new_folder):
    """Two jobs at once write to one folder, and each of their daemons has another fate."""
    folder = new_folder()
    record = [*cluster.launcher("mpich", 2), public_dwell, "run", "-q", "-a", "mpi", "-o", "parts"]
    jobs, seen = [], []
    for name in ("first", "second"):
        words = (*record, mpi_program("newcomer.c", "mpich"), name, 0, "gate")
        jobs.append(cluster.start(*words, cwd=folder, stdin=subprocess.DEVNULL))
        await_ranks(jobs[-1], folder, name, 2)
        seen += [daemon for daemon in cluster.daemons() if daemon not in seen]
    killed, stopped, ended, _ = seen
    for part in (folder / "parts").glob("*.dwell"):
        wait_until(lambda: query(part, "SELECT 1 FROM sqlite_schema WHERE name = 'nodes'"))
    os.kill(killed.pid, signal.SIGKILL)
    os.kill(stopped.pid, signal.SIGSTOP)
    os.kill(ended.pid, signal.SIGTERM)
    wait_until(lambda: ended not in cluster.daemons())

    (folder / "gate").touch()
    for job in jobs:
        # A rank would give a daemon that was at work 20 s.
        output, errors = job.communicate(timeout=15)
        assert (job.returncode, errors, output.count("rank ")) == (0, "", 2)
    os.kill(stopped.pid, signal.SIGCONT)
    wait_until(lambda: not cluster.daemons())
    parts = [Recording(path) for path in (folder / "parts").glob("*.dwell")]
    finished = [query(part.path, "SELECT finished FROM nodes") == [(1,)] for part in parts]
    assert sorted(finished) == [False, True, True, True]
    assert sum("ended by a signal" in part.warnings for part in parts) == 1


def test_ranks_run_on_where_dwell_is_missing(cluster, mpi_program, public_dwell, new_folder):
    folder = new_folder()
    hidden = Path(shutil.copytree(public_dwell.parent, cluster.local / "dwell"))
    # The first node has the libraries but no program, and the second has nothing.
    staged = shutil.copytree(hidden, folder / "staged", ignore=shutil.ignore_patterns("dwell"))
    cluster.run(cluster.folder / "remote-shell", NODES[0], f"cp -r {staged} {hidden}")
    words = (*cluster.launcher("mpich"), mpi_program("newcomer.c", "mpich"), "seen", 0)
    done = cluster.run(hidden / "dwell", "monitor", *words, cwd=folder, check=False)
    assert done.stdout.count("rank ") == RANKS
    assert done.stderr.count("runs unrecorded on node1: Dwell did not start there") == 1
    assert "libdwell-usher.so' cannot be loaded" in done.stderr


def test_a_folder_that_cannot_be_written_is_told_and_the_job_runs(mpi_program, tmp_path):
    (tmp_path / "file").touch()
    record = (DWELL, "run", "-a", "mpi", "-o", "file/parts")
    words = (*local_launcher("mpich", 2), *record, mpi_program("newcomer.c", "mpich"), "seen", 0)
    done = run(*words, cwd=tmp_path)
    assert done.stdout.count("rank ") == 2
    assert done.stderr.count("runs unrecorded") == 1 and "Not a directory" in done.stderr


def test_jobs_in_a_row_and_one_without_a_launcher_make_one_result(mpi_program, tmp_path):
    program = mpi_program("newcomer.c", "mpich")
    wrapper = script(tmp_path / "wrapper", f'exec {program} "$@"')
    launcher = " ".join(local_launcher("mpich", 2))
    jobs = (f"{launcher} {wrapper} a 0", f"{launcher} -genvnone {program} b 0", f"{program} c 7")
    text = " && LD_AUDIT=:$LD_AUDIT ".join(jobs)
    words = (DWELL, "monitor", "-q", "-o", "r.dwell", script(tmp_path / "jobs", text))
    done = run(*words, cwd=tmp_path, check=False)
    assert (done.returncode, done.stderr) == (7, "")
    worlds = query(tmp_path / "r.dwell", "SELECT count(*) FROM ranks GROUP BY world ORDER BY 1")
    assert worlds == [(1,), (2,), (2,)]
    assert "variable LD_AUDIT=" in descriptions(tmp_path, "c")[0]


def test_run_records_a_job_on_its_own_machine(mpi_program, tmp_path):
    job = (*local_launcher("mpich", 2), mpi_program("newcomer.c", "mpich"), "seen", 0)
    run(DWELL, "run", "-a", "mpi", "-o", "r.dwell", *job, cwd=tmp_path)
    calls = rows(tmp_path / "r.dwell", "mpi-calls")
    assert sum(row["calls"] for row in calls if row["call"] == "MPI_Barrier") == 4
    assert rows(tmp_path / "r.dwell", "mpi-waits")
    assert "dwell monitor" not in Recording(tmp_path / "r.dwell").warnings
    run(DWELL, "run", "-o", "plain.dwell", *job, cwd=tmp_path)
    assert "dwell monitor" in Recording(tmp_path / "plain.dwell").warnings


def test_run_points_to_monitor_when_ranks_are_elsewhere(
    cluster, mpi_program, public_dwell, new_folder
):
    launcher = cluster.launcher("mpich", 2)
    launcher[launcher.index("-hosts") + 1] = f"head,{NODES[0]}"
    job = (
        *launcher,
        "-genv",
        "UCX_NET_DEVICES",
        "all",
        mpi_program("newcomer.c", "mpich"),
        "seen",
        0,
    )
    done = cluster.run(public_dwell, "run", "-a", "mpi", *job, cwd=new_folder())
    assert "sees only the ranks on its own machine" in " ".join(done.stderr.split())


def test_top_shows_a_job_rank_by_rank(mpi_program, tmp_path):
    job = (*local_launcher("mpich", 2), mpi_program("newcomer.c", "mpich"), "seen", "0", "gate")
    with closing(Terminal(columns=120)) as screen:
        words = ("env", f"TERM={TERM}", DWELL, "top", "-a", "mpi", "-o", "r.dwell", *job)
        top = subprocess.Popen(words, cwd=tmp_path, start_new_session=True, **screen.streams())
        try:
            screen.wait_for(r"2 ranks[\s\S]*output +mpi-ranks +mpi-sites +mpi-waits")
        finally:
            (tmp_path / "gate").touch()
        screen.press(RIGHT * 3, END)
        screen.wait_for_selection(r"^ *1 ")
        screen.press(ENTER)
        screen.wait_for(r"rank 1[\s\S]* work ")
        screen.wait_for("exit status 0")
        screen.press("q")
        screen.finish(top)
    assert rows(tmp_path / "r.dwell", "mpi-waits")


def test_mpi_calls_need_a_command():
    done = run(DWELL, "run", "-a", "mpi", "-p", 1, check=False)
    assert done.returncode == 125 and "MPI calls are recorded only" in done.stderr


def test_the_doctor_names_the_mpis_that_have_wrappers(public_dwell, tmp_path):
    assert "Open MPI (libmpi.so.40), MPICH" in " ".join(run(DWELL, "doctor").stdout.split())
    lacking = shutil.ignore_patterns("*-mpich.so")
    copy = Path(shutil.copytree(public_dwell.parent, tmp_path / "dwell", ignore=lacking))
    assert "For MPICH, build Dwell" in " ".join(run(copy / "dwell", "doctor").stdout.split())
