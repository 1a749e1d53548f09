"""What `dwell monitor` shows of a running job: the terminal, the page and /metrics."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import termios
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from cluster import local_launcher
from harness import BUILD, DWELL, rows, run, wait_until
from terminal import CTRL_C, ENTER, TERM, Terminal

pytestmark = pytest.mark.records

REPLAY = BUILD / "tests" / "replay" / "replay"
MONITOR = (DWELL, "monitor", "-o", "job.dwell", "--stall-after", "1s")
ADDRESS = r"http://\S+token=[0-9a-f]{32}"
HOSTILE = "<img src=x onerror=fail()>\x1b[2J宽.c"
HOSTILE_FLAG = '-DFILE_NAME="{}"'.format(HOSTILE.replace("\x1b", "\\033"))
IDLE = ("sh", "-c", "echo idle; read line")


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **streams):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        words = [str(word) for word in (*MONITOR, *arguments)]
        environment = os.environ | {"TERM": TERM, "LC_ALL": "C.UTF-8"}
        environment["OMPI_MCA_odls_base_sigkill_timeout"] = "0"
        options = {"cwd": tmp_path, "env": environment, "text": True, "start_new_session": True}
        started.append(subprocess.Popen(words, **options, **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            # A launcher that is killed outright leaves its ranks behind.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(10)
            process.kill()


@pytest.fixture
def terminal():
    terminal = Terminal(110, 24)
    yield terminal
    terminal.close()


def scrolls_whole(terminal):
    """By the last request, since pyte does not know the one that has no numbers."""
    return re.findall(rb"\x1b\[([\d;]*)r", terminal.received)[-1] == b""


class Site:
    def __init__(self, monitor):
        self.url = re.search(ADDRESS, monitor.stderr.readline())[0]
        self.place = urlsplit(self.url)

    def ask(self, target, method="GET", **headers):
        connection = http.client.HTTPConnection(self.place.hostname, self.place.port, timeout=30)
        connection.request(method, target, headers=headers)
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer

    def get(self, path):
        status, text = self.ask(f"{path}?{self.place.query}")
        assert status == 200, text
        return text

    def state(self):
        return json.loads(self.get("/state"))

    def metrics(self):
        lines = [line.rpartition(" ") for line in self.get("/metrics").splitlines()]
        return {name: float(value) for name, _, value in lines if not name.startswith("#")}


def test_the_terminal_tells_a_slow_rank_from_a_deadlock(start, terminal, mpi_program, tmp_path):
    program = mpi_program("steered.c", "openmpi", HOSTILE_FLAG)
    monitor = start(*local_launcher("openmpi", 2), program, **terminal.streams())
    status = r".*2 ranks on 1 node.*least: rank 0.*\nIn MPI  rank 0 .*%.*\nNow"
    terminal.wait_for(rf"^line 30\n\n{status}")
    assert terminal.lines[:19] == [f"line {number}" for number in range(12, 31)]
    assert re.fullmatch(ADDRESS, terminal.lines[-1])

    terminal.press("s", ENTER)
    terminal.wait_for(r"^dwell: Held up: rank 1 waits for rank 0, which is outside MPI")
    terminal.wait_for(r"^ +rank 1: waiting in MPI_Bcast for .* s, on rank 0$")
    assert b"eadlock" not in terminal.received
    terminal.press("d", ENTER)
    cycle = "rank 0 waits in MPI_Recv for rank 1, which waits in MPI_Recv for rank 0."
    terminal.wait_for(f"^dwell: Deadlock: {cycle}(.*\n)+Deadlock: {cycle}")
    assert "main > await_neighbour (<img src=x onerror=fail()>\\x1b[2J宽.c:" in terminal.text

    terminal.press(CTRL_C)
    terminal.finish(monitor, status=1)
    assert scrolls_whole(terminal) and b"\x1b[2J" not in terminal.received
    plain = re.sub(r"\x1b\[\d*m", "", terminal.received.decode())
    assert f"Findings\r\n  * Deadlock: {cycle}" in plain
    assert terminal.text.rstrip().endswith("dwell report job.dwell --view mpi-hangs")
    hangs = rows(tmp_path / "job.dwell", "mpi-hangs")
    assert [(row["verdict"], row["waits_for"]) for row in hangs] == [
        ("deadlock", "1"),
        ("deadlock", "0"),
    ]


def test_the_page_and_the_metrics_follow_a_job_to_its_end(start, page, mpi_program):
    program = mpi_program("steered.c", "mpich", HOSTILE_FLAG)
    monitor = start(*local_launcher("mpich", 2), program, "<b>bold</b>\udcff")
    site = Site(monitor)
    page.goto(site.url)
    page.getByRole("img", name="Bytes sent").waitFor()
    page.getByRole("group", name="Least in MPI").getByText("rank 0").waitFor()
    page.getByRole("table", name="What the ranks are in").getByText("onerror").first().waitFor()
    assert socket.gethostname() in page.getByRole("table", name="Nodes").innerText()
    assert "<b>bold</b>\\xff" in page.title()
    page.getByRole("img", name="Ranks over time").hover(position={"x": 600, "y": 50})
    page.getByText("Rank 1 is on").waitFor()

    page.getByRole("button", name="Pause collection").click()
    wait_until(lambda: site.state()["is_paused"])
    print("m", file=monitor.stdin, flush=True)
    page.getByRole("alert").getByText(
        "Deadlock: mismatched collectives on one communicator, "
        "with rank 0 in MPI_Barrier and rank 1 in MPI_Allreduce."
    ).waitFor()
    assert "main (<img src=x" in page.getByRole("table", name="Who waits for whom").innerText()
    assert page.locator("img, b").count() == 0

    run("promtool", "check", "metrics", input=site.get("/metrics"))
    # The map goes blank once the node has paused.
    wait_until(lambda: site.state()["map"]["rows"][0]["percents"][-3:] == [-1] * 3)
    metrics, cells = site.metrics(), sorted(site.state()["matrix"]["cells"])
    assert [cell[:2] for cell in cells] == [[0, 1], [1, 0]]
    assert all(sent == messages * 4096 for _, _, messages, sent in cells)
    assert metrics["dwell_job_sent_messages_total"] == cells[0][2] + cells[1][2]
    assert metrics["dwell_job_paused"] == metrics['dwell_job_stalled{verdict="deadlock"}'] == 1
    labels = f'{{node="{socket.gethostname()}",rank="1"}}'
    assert metrics[f"dwell_rank_open_call_seconds{labels}"] >= 1
    page.getByRole("button", name="Resume collection").click()
    in_mpi = f"dwell_rank_mpi_seconds_total{labels}"
    wait_until(lambda: site.metrics()[in_mpi] > metrics[in_mpi])

    assert any(line.startswith("dwell: Deadlock: mismatched") for line in monitor.stderr)
    os.killpg(monitor.pid, signal.SIGINT)
    said, output = monitor.stderr.read(), monitor.stdout.read()
    assert output.startswith("".join(f"line {number}\n" for number in range(1, 31)) + "got m\n")
    assert "dwell: Deadlock" not in said and "\x1b" not in said
    assert "Collection was paused" in said
    # A page that is starved of CPU time may miss the last answer.
    page.locator("text=/dwell view job.dwell|does not answer/").waitFor()


def test_the_full_screen_and_the_page_lead_to_one_slow_rank_of_many(start, terminal, page):
    script = 'echo before; "$0" --nodes 2 --ranks 128 --slow 201 --seconds 60 --round 0.25'
    monitor = start("--screen", "sh", "-c", script, REPLAY, **terminal.streams())
    terminal.wait_for(r"256 ranks on 2 nodes.*least: rank 201(.*\n)+.*% +201: ")
    page.goto(terminal.wait_for(ADDRESS)[0])
    page.getByRole("button", name="Go to rank 201").click()
    page.getByRole("button", name="Show all ranks").click()
    page.getByText("whichever of its 2 ranks").waitFor()
    page.goto("about:blank")

    terminal.press("+" * 6)
    terminal.wait_for(r"^ +199 .*\n +200 .*\n +201 .*\n +202 .*\n +computing")
    for key, pattern in [
        ("2", r"^\d+ .* (solve|converged|exchange) \(halo.c:\d+\)"),
        ("3", r"^ +200 █+· +█+$"),
        ("4", r"^sim002 +reporting +128 "),
        ("p", r"· paused ·(.*\n)+paused$"),
        ("p5", r"^before\npaused\nresumed$"),
    ]:
        terminal.press(key)
        terminal.wait_for(pattern)
    terminal.press("q")
    terminal.wait_for(r"^In MPI  rank 0 \S+ 255, least of each 4")
    assert "before\npaused\nresumed\n" in terminal.after_screen
    terminal.press(CTRL_C)
    terminal.finish(monitor, status=128 + signal.SIGINT)
    assert scrolls_whole(terminal)


@pytest.mark.parametrize("options", [(), ("--screen",)])
def test_a_killed_front_end_leaves_the_terminal_usable(terminal, tmp_path, options):
    # The shell keeps the terminal's session alive.
    words = ["sh", "-c", '"$@" 0<&2 & echo $! > pid; exec sleep 60', "sh", *MONITOR, *options]
    environment = os.environ | {"TERM": TERM}
    job = ("sleep", "60")
    shell = subprocess.Popen(
        [*words, *job], cwd=tmp_path, env=environment, start_new_session=True, **terminal.streams()
    )
    try:
        terminal.wait_for("no rank is through MPI_Init")
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        if options:
            terminal.wait_until(lambda: termios.tcgetattr(terminal.slave) == terminal.first_modes)
        else:
            terminal.wait_until(lambda: scrolls_whole(terminal) and "MPI_Init" not in terminal.text)
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


@pytest.mark.parametrize("option", ["--no-status", "-q"])
def test_the_status_lines_can_be_left_out(start, terminal, option):
    monitor = start(option, *IDLE, **terminal.streams())
    terminal.wait_for("^idle")
    terminal.press(ENTER)
    terminal.finish(monitor)
    assert b"\x1b" not in terminal.received
    assert (b"http://" in terminal.received) == (option != "-q")


def test_each_route_needs_its_token(start, tmp_path):
    monitor = start("--token-file", "令 牌", *IDLE)
    site, token_file = Site(monitor), tmp_path / "令 牌"
    listeners = Path(f"/proc/{monitor.pid}/net/tcp").read_text()
    assert f"0100007F:{site.place.port:04X} 00000000:0000 0A" in listeners
    assert token_file.stat().st_mode & 0o777 == 0o600
    token, query = token_file.read_text(), site.place.query
    for route in ("GET /", "GET /state", "POST /pause", "POST /resume", "GET /metrics"):
        method, path = route.split()
        for wrong in ("", query[:-1], f"token={token}"):
            assert site.ask(f"{path}?{wrong}", method)[0] == 403
        assert site.ask(path, method, Authorization=f"Bearer {token}0")[0] == 403
        assert site.ask(f"{path}?{query}", method, Host="example.test")[0] == 403
        # The scraper's token is good for nothing else.
        status, _ = site.ask(path, method, Authorization=f"Bearer {token}", Host="example.test")
        assert status == (200 if path == "/metrics" else 403)
    assert site.ask(f"/pause?{query}")[0] == 404
    assert not site.state()["is_paused"]
    assert site.ask(f"/state?{query}&first=2147483647&count=-1")[0] == 200

    taken = run(*MONITOR, "--http-port", site.place.port, "echo", cwd=tmp_path, check=False)
    assert (taken.returncode, taken.stdout) == (125, "") and "already in use" in taken.stderr
    again = Site(start("--token-file", token_file, *IDLE))
    assert again.ask("/metrics", Authorization=f"Bearer {token}")[0] == 200


@pytest.mark.parametrize(
    "options, reason",
    [
        (("--stall-after", "0.1s"), "takes a second or more"),
        (("--http-port", "65536"), "takes a number up to 65535"),
        (("--http-address", "somewhere"), "no numeric address"),
        (("--token-file", "public"), "every user may open it"),
        (("--token-file", "short"), "16 characters or more"),
        (("--token-file", "."), "no ordinary file"),
        (("--screen",), "needs a terminal"),
    ],
)
def test_a_wrong_option_is_refused_before_the_job_starts(tmp_path, options, reason):
    for name, mode in (("public", 0o644), ("short", 0o600)):
        (tmp_path / name).write_text("secret")
        (tmp_path / name).chmod(mode)
    done = run(*MONITOR, *options, "echo", "started", cwd=tmp_path, input="", check=False)
    assert (done.returncode, done.stdout) == (125, "") and reason in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["public", "short"]
