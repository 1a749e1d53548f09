"""`dwell monitor`: the launcher, the nodes' lines to the front end, and the result at the end."""

import base64
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import zmq
from cluster import NODES, SKEW_SECONDS, local_launcher
from harness import BUILD, DWELL, MILLISECOND, SECOND, await_ready, report, rows, run, wait_until
from made_results import varints

REPLAY = BUILD / "tests" / "replay" / "replay"
MONITOR = (DWELL, "monitor")
SCRAPE = """
import sys, urllib.request as web
bearer = {"Authorization": "Bearer " + sys.argv[2]}
print(web.urlopen(web.Request(sys.argv[1] + "/metrics", headers=bearer)).read().decode())
"""


@pytest.fixture
def start(tmp_path):
    """Starts `dwell monitor -o job.dwell` with further arguments."""
    started = []

    def start(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [str(word) for word in (*MONITOR, "-o", "job.dwell", *arguments)]
        started.append(
            subprocess.Popen(words, cwd=tmp_path, text=True, start_new_session=True, **pipes)
        )
        return started[-1]

    yield start
    for process in started:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def matrix_of(result):
    return {(row["from"], row["to"]): row["messages"] for row in rows(result, "mpi-matrix")}


def assert_ring(result, size, rounds):
    assert matrix_of(result) == {(rank, (rank + 1) % size): rounds for rank in range(size)}


def test_a_job_keeps_its_streams_and_status_and_leaves_one_result(tmp_path):
    folder = tmp_path / "结果 a"
    folder.mkdir()
    script = '"$0" --seconds 0.5 --peers 1 --slow 5 --skew 2; cat; echo noise >&2; exit 3'
    done = run(*MONITOR, "sh", "-c", script, REPLAY, cwd=folder, input="typed\n", check=False)
    assert (done.returncode, done.stdout) == (3, "typed\n")
    assert "noise\n" in done.stderr and "16 ranks on 4 nodes" in done.stderr
    assert names_in(folder) == ["halo.1.dwell"]

    result = folder / "halo.1.dwell"
    (summary,) = rows(result, "summary")
    assert summary["exit_status"] == 3 and summary["command"].startswith("sh -c '")
    assert_ring(result, 16, 5)
    assert rows(result, "mpi-waits")[0]["caused_by"] in (5, 6)
    for number, node in enumerate(rows(result, "mpi-nodes")[1:], 1):
        assert node["clock_source"] == "front end"
        miss_ns = abs(node["clock_ahead_ns"] - 2 * number * SECOND)
        assert miss_ns <= 2 * node["clock_error_ns"] + MILLISECOND


@pytest.mark.parametrize(
    "arguments, status, reason",
    [
        ((), 125, "takes a launcher's command"),
        (("--system", "true"), 125, "none of -p, --system"),
        (("--sampler", "ptrace", "true"), 125, "leave out --sampler"),
        (("--listen", "nowhere0", "true"), 125, "choose from: all"),
        (("--listen", "all:0", "true"), 125, "port from 1 to 65535"),
        (("-o", "missing/x.dwell", "true"), 125, "cannot write missing/x.dwell"),
        (("/dev/null",), 126, "Permission denied"),
        (("no-such-launcher",), 127, "command not found"),
        (("-q", "true"), 0, "no MPI rank was heard"),
        (("sh", "-c", "exit 9"), 9, "ended with status 9 before any MPI rank"),
    ],
)
def test_without_a_result_there_is_a_reason_and_no_litter(tmp_path, arguments, status, reason):
    done = run(*MONITOR, *arguments, cwd=tmp_path, check=False)
    assert done.returncode == status and reason in done.stderr
    assert names_in(tmp_path) == []


def test_the_help_offers_nothing_that_a_job_refuses():
    options = {"--pid", "--system", "--cgroup", "--watch", "--paused"}
    assert options <= set(re.findall(r"--\w+", run(DWELL, "run", "--help").stdout))
    assert options & set(re.findall(r"--\w+", run(*MONITOR, "--help").stdout)) == {"--paused"}


def test_a_signal_to_the_front_end_reaches_the_launcher(start):
    monitor = start("sh", "-c", 'trap "exit 7" TERM; echo ready $$; read line')
    await_ready(monitor)
    monitor.terminate()
    assert monitor.wait(30) == 7


def is_stopped(pid):
    return "\nState:\tT" in Path(f"/proc/{pid}/status").read_text()


def test_ctrl_z_stops_the_front_end_only_with_the_launcher(tmp_path):
    script = 'trap "echo caught; trap - TSTP" TSTP; echo ready $$; read a; read b; echo $b; read c'
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    # In a session of its own the group would be an orphan, which that signal does not stop.
    with subprocess.Popen(
        [*MONITOR, "-q", "sh", "-c", script],
        cwd=tmp_path,
        text=True,
        preexec_fn=os.setpgrp,
        **pipes,
    ) as monitor:
        try:
            launcher = await_ready(monitor)
            wait_until(lambda: "\nState:\tS" in Path(f"/proc/{launcher}/status").read_text())
            os.killpg(monitor.pid, signal.SIGTSTP)
            assert monitor.stdout.readline() == "caught\n"
            print("running", file=monitor.stdin, flush=True)
            assert monitor.stdout.readline() == "running\n" and not is_stopped(monitor.pid)
            os.killpg(monitor.pid, signal.SIGTSTP)
            wait_until(lambda: is_stopped(monitor.pid))
            assert is_stopped(launcher)
        finally:
            os.killpg(monitor.pid, signal.SIGCONT)
        monitor.communicate("\n", timeout=60)
    assert monitor.returncode == 0


def test_a_long_merge_says_how_to_do_it_later(start, tmp_path):
    script = 'cd dwell-nodes-*; truncate -s 32M padding; "$0" --seconds 0.1 --peers 1'
    _, said = start("sh", "-c", script, REPLAY).communicate(timeout=60)
    assert f"for later, with:\n         dwell merge -o job.dwell {tmp_path}/dwell-nodes-" in said
    assert names_in(tmp_path) == ["job.dwell"]


def test_the_folder_is_found_beyond_a_symbolic_link(tmp_path):
    (tmp_path / "real" / "work").mkdir(parents=True)
    here = tmp_path / "link"
    here.symlink_to("real/work")
    job = (REPLAY, "--seconds", 0.1, "--peers", 1, "--unconnected")
    run(*MONITOR, "-o", "../job.dwell", *job, cwd=here, env=os.environ | {"PWD": str(here)})
    assert names_in(tmp_path / "real") == ["job.dwell", "work"]


def encode(fields):
    """Protocol buffers, from {number: whole number, bytes or such a dictionary}."""
    data = b""
    for number, value in fields.items():
        value = encode(value) if isinstance(value, dict) else value
        if isinstance(value, bytes):
            data += varints([number << 3 | 2, len(value)]) + value
        else:
            data += varints([number << 3, value])
    return data


def request(sequence, **body):
    numbers = {"report": 3, "chunk": 4}
    sender = b"\x09" + b"stranger"
    return sender + encode({2: sequence} | {numbers[name]: body[name] for name in body})


class Invited:
    """What the launcher's environment says of the front end."""

    def __init__(self, variable):
        self.text = base64.b64decode(variable.split(",")[2].replace(".", "=")).split(b"\0")[2]
        data = base64.b64decode(self.text.replace(b"_", b"="))
        self.front_key, self.key, self.secret = (data[at : at + 32] for at in (4, 38, 72))
        self.endpoint = data[data.rindex(b"tcp://") :].decode()

    def connect(self, context, *keys):
        peer = context.socket(zmq.DEALER)
        peer.linger, peer.rcvtimeo, peer.reconnect_ivl = 0, 30_000, -1
        if keys:
            peer.curve_serverkey, peer.curve_publickey, peer.curve_secretkey = keys
        ends = peer.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        ends.rcvtimeo = 30_000
        peer.connect(self.endpoint)
        return peer, ends


def listening_addresses(pid):
    own = {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}
    tables = (Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6"))
    lines = [line.split() for path in tables if path.exists() for line in path.open()]
    return {words[1].split(":")[0] for words in lines if f"socket:[{words[9]}]" in own}


def test_strangers_are_refused_and_malformed_messages_counted(start, tmp_path):
    script = 'echo "$OMPI_DWELL_JOB"; read line; "$0" --seconds 0.1 --peers 1'
    monitor = start("-q", "sh", "-c", script, REPLAY)
    invited = Invited(monitor.stdout.readline())
    assert listening_addresses(monitor.pid) == {"0100007F"}
    assert invited.text not in Path(f"/proc/{monitor.pid}/cmdline").read_bytes()

    context = zmq.Context()
    try:
        other = zmq.curve_keypair()
        for keys in ((invited.front_key, *other), (other[0], invited.key, invited.secret)):
            peer, ends = invited.connect(context, *keys)
            peer.send(request(1))
            ends.recv_multipart()
            assert not peer.poll(0)
        host, port = invited.endpoint.removeprefix("tcp://").split(":")
        with socket.create_connection((host, int(port)), timeout=30) as keyless:
            keyless.sendall(b"\xff" + bytes(8) + b"\x7f\x03\x00NULL".ljust(55, b"\0"))
            while keyless.recv(100):
                continue

        node, ends = invited.connect(context, invited.front_key, invited.key, invited.secret)
        malformed = [
            [b""],
            [b"\xff" * 50],
            [request(1, report={1: {1: b"n"}})[:-1]],
            [request(2), b"a second part"],
            [request(3, report={1: {1: b"n"}, 4: {2: 4}, 6: {2: 4}})],  # rank 4 of 4
            [request(4, chunk={1: 10, 2: 8, 3: b"too long"})],
            [request(5, chunk={1: 100_000, 3: bytes(100_000)})],
        ]
        for parts in malformed:
            node.send_multipart(parts)
        node.send(request(99))
        assert node.recv().startswith(encode({1: 99}))
    finally:
        context.destroy(linger=0)

    assert monitor.communicate("\n", timeout=60) == ("", "")
    assert names_in(tmp_path) == ["job.dwell"]
    (warning,) = report(tmp_path / "job.dwell", "summary")["warnings"]
    assert f"job's key (3) and malformed messages ({len(malformed)})" in warning
    assert_ring(tmp_path / "job.dwell", 16, 1)


def test_a_result_of_many_chunks_is_sent_whole(start, tmp_path):
    size = ("--nodes", 2, "--ranks", 64, "--peers", 1, "--frequency", 1000, "--seconds", 0.4)
    monitor = start("-q", REPLAY, *size, "--folder", "elsewhere")
    assert monitor.communicate(timeout=60) == ("", "")
    assert names_in(tmp_path) == ["elsewhere", "job.dwell"]
    assert all(path.stat().st_size > 128 << 10 for path in (tmp_path / "elsewhere").iterdir())
    assert rows(tmp_path / "job.dwell", "summary")[0]["samples"] == 128 * 400


def test_the_job_outlives_a_killed_front_end(start, tmp_path, mpi_program):
    program = mpi_program("until.c", "openmpi")
    monitor = start("-q", *local_launcher("openmpi", 2), program, tmp_path / "stop")
    await_ready(monitor)
    monitor.kill()
    monitor.wait()
    (tmp_path / "stop").touch()
    rounds, complaints = monitor.communicate(timeout=60)
    assert complaints == ""

    (folder,) = tmp_path.glob("dwell-nodes-*")
    run(DWELL, "merge", "-o", tmp_path / "job.dwell", folder)
    assert_ring(tmp_path / "job.dwell", 2, int(rounds))


class OnCluster:
    """A job with a rank on each node, under a front end on the head."""

    def __init__(self, cluster, dwell, program, folder, *options):
        self.cluster, self.folder, self.result = cluster, folder, folder / "job.dwell"
        launcher = cluster.launcher("openmpi", 2)
        self.monitor = cluster.start(
            dwell, "monitor", *options, "--", *launcher, program, folder / "stop", cwd=folder
        )
        await_ready(self.monitor)

    def notes(self):
        """Those of nodes that cannot reach the front end."""
        return [path for path in self.folder.glob("*/*.live") if path.name != "front.live"]

    def daemon(self, node):
        (found,) = (daemon.pid for daemon in self.cluster.daemons() if daemon.host == node)
        return found

    def gather(self, said, folder):
        """Does as the user was told: brings what the nodes have kept into the folder."""
        (pattern,) = re.findall(r"\$\{TMPDIR:-/tmp\}/\S+/", said)
        for node in NODES:
            move = f"mv {pattern}*.dwell {folder} || true"
            self.cluster.run(self.cluster.folder / "remote-shell", node, move)

    def finish(self):
        (self.folder / "stop").touch()
        rounds, said = self.monitor.communicate(timeout=60)
        assert self.monitor.returncode == 0, said
        return int(rounds), said


@pytest.fixture
def on_cluster(cluster, public_dwell, mpi_program, new_folder):
    program = mpi_program("until.c", "openmpi")
    return lambda *options: OnCluster(cluster, public_dwell, program, new_folder(), *options)


def test_a_cut_link_is_bridged_by_the_folder_and_then_mended(cluster, on_cluster):
    job = on_cluster("--listen", "br0", "-q", "-o", "job.dwell")
    environment = Path(f"/proc/{job.daemon('node2')}/environ").read_text()
    orders = re.search("OMPI_DWELL_JOB=[^,]*,[^,]*,([^,]*)", environment)[1]
    assert not any(orders in word for process in cluster.processes() for word in process.words)
    wait_until(lambda: not job.notes())
    with cluster.cut("node2"):
        wait_until(lambda: any(b"node2" in note.read_bytes() for note in job.notes()))
    wait_until(lambda: not job.notes())
    rounds, said = job.finish()
    assert said == "" and names_in(job.folder) == ["job.dwell", "stop"]
    assert_ring(job.result, 2, rounds)
    first, second = rows(job.result, "mpi-nodes")
    assert second["clock_source"] == "front end"
    assert abs(second["clock_ahead_ns"] - SKEW_SECONDS * SECOND) < 50 * MILLISECOND


def test_without_listen_nodes_are_followed_through_the_folder(on_cluster):
    job = on_cluster("-o", "job.dwell")
    assert any("`--listen all`" in line for line in job.monitor.stderr)
    assert len(job.notes()) == 2
    rounds, _ = job.finish()
    assert names_in(job.folder) == ["job.dwell", "stop"]
    assert_ring(job.result, 2, rounds)


def test_nodes_without_the_folder_send_their_results(cluster, on_cluster):
    result = cluster.local / "sent.dwell"
    rounds, said = on_cluster("--listen", cluster.ADDRESS, "-q", "-o", result).finish()
    assert said == ""
    assert_ring(result, 2, rounds)
    for node in NODES:
        search = f"find {cluster.local} -name '*.dwell'"
        wait_until(lambda: not cluster.run(cluster.folder / "remote-shell", node, search).stdout)


def test_what_a_killed_daemon_kept_is_pointed_to(cluster, on_cluster, new_folder):
    result = new_folder() / "job.dwell"
    job = on_cluster("--listen", "all", "-o", cluster.local / "killed.dwell", "--token-file", "t")
    url = re.search(r"http://[^/]+", job.monitor.stderr.readline())[0]
    token = (job.folder / "t").read_text()
    seconds = re.compile(r'collected_seconds_total{node="node2",rank="1"} [1-9]')
    wait_until(lambda: seconds.search(cluster.run(sys.executable, "-c", SCRAPE, url, token).stdout))
    os.kill(job.daemon("node2"), signal.SIGKILL)
    rounds, said = job.finish()
    assert "1 of 2 nodes delivered no result" in said
    assert matrix_of(cluster.local / "killed.dwell") == {(0, 1): rounds}

    folder = said.split()[-1]
    job.gather(said, result.parent)
    run(DWELL, "merge", "-o", result, folder, *result.parent.glob("node2*"))
    assert 0 < matrix_of(result)[1, 0] <= matrix_of(result)[0, 1] == rounds


def test_nodes_with_no_way_to_the_front_end_are_pointed_to(cluster, on_cluster):
    job = on_cluster("-q", "-o", cluster.local / "unheard.dwell")
    rounds, said = job.finish()
    assert "no MPI rank was heard" in said and "--listen all" in said
    job.gather(said, job.folder)
    run(DWELL, "merge", "-o", job.result, job.folder)
    assert_ring(job.result, 2, rounds)
