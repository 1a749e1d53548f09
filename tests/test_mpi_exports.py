"""The OTF2 export, as otf2-print reads it. Times are in milliseconds."""

import json
import os
import re
from collections import Counter, defaultdict, namedtuple

import pytest
from cluster import MPIS, local_launcher
from harness import DWELL, IS_ROOT, rows, run
from made_mpi import Job, lopsided
from made_results import MS, alter, dwell, pick, typical

Event = namedtuple("Event", "kind rank time facts")
BEGUN_BY = {
    "MPI_IRECV": "MPI_IRECV_REQUEST",
    "MPI_ISEND_COMPLETE": "MPI_ISEND",
    "NON_BLOCKING_COLLECTIVE_COMPLETE": "NON_BLOCKING_COLLECTIVE_REQUEST",
}


def facts_in(text):
    return dict(re.findall(r'(\w[\w #.]*): ((?:"[^"]*"|[^,"])*)', text))


def reference(text):
    return int(re.findall(r"<(\d+)>", text)[-1])


class Archive:
    """Checks what readers rely on, beyond what otf2-print does."""

    def __init__(self, anchor):
        done = run("otf2-print", "-Werror", "--show-all", anchor)
        assert done.stderr == "" and "INVALID" not in done.stdout
        self.text, _, events = done.stdout.partition("=== Events ===")
        groups = [int(n) for n in re.findall(r'^LOCATION_GROUP.*"MPI Rank (\d+)"', self.text, re.M)]
        locations = [facts_in(line) for line in re.findall(r"^LOCATION .*", self.text, re.M)]
        self.ranks = [groups[reference(location["Group"])] for location in locations]
        by_location = defaultdict(list)
        pattern = r"^([A-Z_]+) +(\d+) +(\d+) (.*(?:\n +ADDITIONAL.*)?)"
        for kind, location, time, rest in re.findall(pattern, events, re.M):
            first, _, more = rest.partition("\n")
            facts = facts_in(first) | {"more": more}
            rank = self.ranks[int(location)]
            by_location[int(location)].append(Event(kind, rank, int(time) / MS, facts))
        for index, location in enumerate(locations):
            assert int(location["Events"]) == len(by_location[index])
            self.assert_orderly(by_location[index])
        self.events = [event for index in sorted(by_location) for event in by_location[index]]
        start, length = map(int, re.search(r"Offset: (\d+), Length: (\d+)", self.text).groups())
        times = [event.time for event in self.events]
        assert (min(times), max(times)) == (start / MS, (start + length) / MS)

    @staticmethod
    def assert_orderly(events):
        assert [event.time for event in events] == sorted(event.time for event in events)
        regions, requests = [], {}
        for event in events:
            if event.kind == "ENTER":
                regions.append(event.facts["Region"])
            elif event.kind == "LEAVE":
                assert regions.pop() == event.facts["Region"]
            elif event.kind in BEGUN_BY:
                assert requests.pop(event.facts["Request"]) == BEGUN_BY[event.kind]
            elif "Request" in event.facts:
                assert requests.setdefault(event.facts["Request"], event.kind) == event.kind
        assert not regions and not requests

    def of(self, *kinds):
        return [event for event in self.events if event.kind in kinds]

    def calls(self):
        names = ((event.rank, event.facts["Region"].split('"')[1]) for event in self.of("ENTER"))
        return Counter((rank, name) for rank, name in names if name.startswith("MPI_"))

    def messages(self):
        """From, to, bytes and the two times, paired by counting as a reader does."""
        sends, receives = defaultdict(list), defaultdict(list)
        for event in self.of("MPI_SEND", "MPI_ISEND", "MPI_RECV", "MPI_IRECV"):
            facts = event.facts
            peer = self.ranks[reference(facts.get("Receiver") or facts["Sender"])]
            table, pair = (
                (sends, (event.rank, peer))
                if "Receiver" in facts
                else (receives, (peer, event.rank))
            )
            table[(*pair, facts["Communicator"], facts["Tag"])].append(event)
        found = []
        for key in sends | receives:
            for send, receive in zip(sends[key], receives[key], strict=True):
                assert send.time <= receive.time and send.facts["Length"] == receive.facts["Length"]
                found.append((*key[:2], int(send.facts["Length"]), send.time, receive.time))
        return sorted(found)


def export(result, *options, name="导 出.otf2"):
    done = dwell("export", result, "-o", result.parent / name, *options)
    return Archive(result.parent / name), done.stderr


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def job(tmp_path):
    return lopsided().write(tmp_path / "job.dwell")


def test_nodes_ranks_calls_and_messages(job):
    archive, warnings = export(job)
    assert warnings == ""
    parents = re.findall(r'"MPI Rank (\d)".*Parent: "node::(\w+)"', archive.text)
    assert parents == [("0", "node1"), ("1", "node1"), ("2", "node2"), ("3", "node2")]
    assert "Ticks per Seconds: 1000000000" in archive.text and "2023-11-1" in archive.text
    assert re.search(r'"MPI_Allreduce".*Role: COLL_ALL2ALL, Paradigm: "MPI"', archive.text)
    names = ("MPI_Send", "MPI_Recv", "MPI_Allreduce")
    assert archive.calls() == {(rank, name): 10 for rank in range(4) for name in names}
    assert re.search(r'"exchange".*app\.c:31', archive.of("ENTER")[1].facts["more"])
    assert len(archive.messages()) == 40 and (2, 3, 8192, 190, 192) in archive.messages()
    ends = Counter(event.facts["Operation"] for event in archive.of("MPI_COLLECTIVE_END"))
    assert ends == {"ALLREDUCE": 40} and len(archive.of("MPI_COLLECTIVE_BEGIN")) == 40


def test_filters_leave_no_half_of_a_message(job):
    archive, warnings = export(job, "--rank", "2-3")
    assert archive.ranks == [2, 3] and "20 sends, receives or collectives" in warnings
    assert {message[:2] for message in archive.messages()} == {(2, 3)}
    assert len(archive.of("MPI_COLLECTIVE_END")) == 20

    # Rank 1's first message is sent before the range, and received in it.
    archive, warnings = export(job, "--from", "50ms", "--to", "250ms")
    assert [m[3:] for m in archive.messages() if m[0] == 1] == [(140, 192)]
    assert "other side is filtered out" in warnings and "Filters kept" in archive.text

    archive, _ = export(job, "--function", "converged")
    assert {name for _, name in archive.calls()} == {"MPI_Allreduce"}
    before = files_in(job.parent)
    done = dwell("export", job, "-o", job.parent / "导 出.otf2", "--function", "solve", status=1)
    assert "The filters keep none" in done.stderr and files_in(job.parent) == before


def test_requests_windows_polls_threads_and_a_call_that_never_returned(tmp_path):
    made = Job(3).node("no\x1bde\n").rank(0).rank(1).rank(2, end="died", end_ms=500)
    made.threads.append((9, 2, 999, "helper", 0, None))
    made.members += [(1, 5, 1, 2), (2, 5, 0, 2)]
    on = {"communicator": 5, "bytes": 16}

    def call(rank, name, start, *deed, **fields):
        site = made.site(rank, f"MPI_{name}", "main@1")
        made.step(site, start, start + 1, *deed, **fields)
        return site, start

    sent = call(0, "Isend", 10, "send", 1, ends=False, **on)
    begun = call(0, "Ibcast", 12, "collective", 1, ends=False, **on)
    call(0, "Test", 14, calls=70)
    call(0, "Waitall", 30, "send", 1, posted=sent, **on)
    call(0, "Waitall", 30, "collective", 1, posted=begun, calls=0, **on)
    call(0, "Put", 40, "put", 1, **on)
    call(0, "Send", 42, "send", 1, **on)
    first, second = call(1, "Irecv", 5), call(1, "Irecv", 7)
    call(1, "Bcast", 20, "collective", 1, **on)
    call(1, "Wait", 22, "receive", 0, posted=first, **on)
    call(1, "Wait", 50, "receive", 0, posted=second, thread=9, **on)
    made.open_call(made.site(2, "MPI_Recv", "main@2"), 100, "all", "0")

    archive, _ = export(made.write(tmp_path / "made.dwell"))
    assert archive.ranks == [0, 1, 2, 1] and r"no\x1bde\x0a" in archive.text
    assert archive.messages() == [(0, 1, 16, 10, 23), (0, 1, 16, 42, 51)]
    assert [event[:3] for event in archive.events if event.kind not in ("ENTER", "LEAVE")] == [
        ("MPI_ISEND", 0, 10),
        ("NON_BLOCKING_COLLECTIVE_REQUEST", 0, 12),
        ("MPI_ISEND_COMPLETE", 0, 31),
        ("NON_BLOCKING_COLLECTIVE_COMPLETE", 0, 31),
        ("RMA_PUT", 0, 40),
        ("RMA_OP_COMPLETE_BLOCKING", 0, 41),
        ("MPI_SEND", 0, 42),
        ("MPI_IRECV_REQUEST", 1, 5),
        ("MPI_COLLECTIVE_BEGIN", 1, 20),
        ("MPI_COLLECTIVE_END", 1, 21),
        ("MPI_IRECV", 1, 23),
        ("MPI_RECV", 1, 51),
    ]
    assert archive.of("MPI_COLLECTIVE_END")[0].facts["Root"].startswith('0 ("app (tid 101)"')
    assert re.search(r'"polls".*; 70\)', archive.of("ENTER")[3].facts["more"])
    _, entry, leave, _ = (event for event in archive.events if event.rank == 2)
    assert (entry.time, leave.time) == (100, 500) and "unfinished" in entry.facts["more"]


def test_untraced_calls_shift_no_message(tmp_path):
    """There are enough to go through the files in which steps are sorted."""
    made = Job(2).node("node1").rank(0).rank(1, untraced_calls=100, untraced_ms=50)
    send, receive = made.site(0, "MPI_Send", "main@1"), made.site(1, "MPI_Recv", "main@2")
    for at in range(1, 401):
        made.step(send, at, at + 0.25, "send", 1, bytes=at)
        made.step(receive, at, at + 0.5, "receive", 0, bytes=at, traced=at % 4 > 0)
    archive, warnings = export(made.write(tmp_path / "made.dwell"))
    assert archive.messages() == [(0, 1, at, at, at + 0.5) for at in range(1, 401) if at % 4]
    assert "100 MPI calls" in warnings and "100 MPI calls" in archive.text


def test_many_ranks_need_few_descriptors(tmp_path):
    made = Job(100).node("node1")
    for rank in range(100):
        made.rank(rank).step(made.site(rank, "MPI_Barrier", "main@1"), rank, 200, "collective")
    result = made.write(tmp_path / "made.dwell")
    run("prlimit", "--nofile=20", DWELL, "export", result, "-o", tmp_path / "a.otf2")
    assert len(Archive(tmp_path / "a.otf2").of("MPI_COLLECTIVE_END")) == 100


def test_an_archive_replaces_an_earlier_one_whole(job, tmp_path):
    folder = tmp_path / "folder"
    dwell("export", job, "--format", "otf2", "-o", folder)
    (folder / "notes").write_text("mine")
    dwell("export", job, "--format", "otf2", "-o", f"{folder}/", "--rank", "3")
    assert Archive(folder / "traces.otf2").ranks == [3]
    assert sorted(os.listdir(folder)) == ["notes", "traces", "traces.def", "traces.otf2"]
    assert sorted(os.listdir(folder / "traces")) == ["0.def", "0.evt"]


@pytest.mark.parametrize("obstacle", ["a", "a.def", "a.otf2", "a/0.evt", "b/notes"])
def test_nothing_but_an_archive_is_replaced(job, tmp_path, obstacle):
    dwell("export", job, "-o", tmp_path / "b.otf2")
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("the user's own")
    before = files_in(tmp_path)
    done = dwell("export", job, "-o", tmp_path / f"{obstacle[0]}.otf2", status=1)
    assert "would be lost" in done.stderr and files_in(tmp_path) == before


def test_wrong_calls_and_results_leave_nothing(job, tmp_path):
    plain = typical().write(tmp_path / "plain.dwell")
    damaged = alter(lopsided().write(tmp_path / "bad.dwell"), "UPDATE events SET entries = x'00'")
    before = files_in(tmp_path)
    for status, cause, arguments in (
        (2, "several files", [job]),
        (1, "MPI was not recorded", [plain, "-o", tmp_path / "out"]),
        (1, "damaged", [damaged, "-o", tmp_path / "out"]),
        (1, "No such file", [job, "-o", tmp_path / "no" / "a.otf2"]),
        (1, "Not a directory", [job, "-o", job]),
    ):
        assert cause in dwell("export", "--format", "otf2", *arguments, status=status).stderr
    assert files_in(tmp_path) == before


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
@pytest.mark.parametrize("pages", [12, 17, 18, 19])
def test_a_full_disk_keeps_the_earlier_archive(job, tmp_path, pages):
    """An archive takes ten pages, and the last two are its definitions and its anchor."""
    script = f"""
        mount -t tmpfs -o nr_blocks={pages} none "$1" && cd "$1" && "$2" export "$3" -o a.otf2 &&
        ! "$2" export "$3" -o a.otf2 && otf2-print -Werror --silent a.otf2 >&2 && ls -A"""
    (tmp_path / "disk").mkdir()
    done = run("unshare", "--mount", "sh", "-c", script, "sh", tmp_path / "disk", DWELL, job)
    assert done.stdout.split() == ["a", "a.def", "a.otf2"]
    assert "cannot write a.otf2: No space left" in done.stderr


@pytest.mark.parametrize("mpi", MPIS)
def test_a_real_job_is_exported_whole(public_dwell, mpi_program, tmp_path, mpi):
    result, job = tmp_path / "job.dwell", (*local_launcher(mpi, 3), mpi_program("traffic.c", mpi))
    run(public_dwell, "run", "-a", "mpi", "-o", result, *job, 2)
    archive, warnings = export(result)
    assert "only calls" not in warnings
    calls, messages, sizes = Counter(), Counter(), Counter()
    for row in rows(result, "mpi-calls"):
        calls[row["rank"], row["call"]] += row["calls"]
    assert archive.calls() == calls
    for *pair, size, _, _ in archive.messages():
        messages[tuple(pair)] += 1
        sizes[tuple(pair)] += size
    matrix = pick(rows(result, "mpi-matrix"), "from", "to", "messages", "bytes")
    assert sorted((*pair, messages[pair], sizes[pair]) for pair in messages) == sorted(matrix)
    assert len(archive.of("MPI_IRECV")) == len(archive.of("MPI_ISEND_COMPLETE")) == 18

    events = json.loads(dwell("export", result, "--format", "trace").stdout)["traceEvents"]
    slices = [event for event in events if event["cat"] == "mpi" and event["ph"] == "B"]
    assert len(slices) == calls.total()
    assert sum("flow_in" in event for event in events) == messages.total()
