"""The trace export, as the trace engine of Chrome's DevTools reads it. Times are in ms."""

import json
import subprocess
from collections import Counter, defaultdict

import pytest
from export_checks import (
    FROZEN,
    HOSTILE,
    deep,
    empty,
    export,
    hostile,
    namesakes,
)
from harness import ROOT, rows, run
from made_mpi import lopsided
from made_results import MS, THREADING, Builder, threaded, typical


def assert_nested(events):
    """Readers sort what they are given, and so would hide some overlaps."""
    calls, now = defaultdict(list), Counter()
    for event in events:
        if event["ph"] in "BE":
            assert event["ts"] >= now[event["tid"]]
            now[event["tid"]] = event["ts"]
        if event["ph"] == "B":
            calls[event["tid"]].append(event)
        elif event["ph"] == "E":
            begun = calls[event["tid"]].pop()
            assert begun["name"] == event["name"] and begun["ts"] < event["ts"]
    assert not any(calls.values())


class Trace:
    def __init__(self, model, events):
        assert_nested(events)
        assert model["complaints"] == []
        self.model = model
        self.tracks = {track["name"]: track["slices"] for track in model["tracks"]}
        slices = [slice for track in model["tracks"] for slice in track["slices"]]
        for slice in slices:
            slice["start"], slice["end"] = slice["ts"] / 1000, (slice["ts"] + slice["dur"]) / 1000
        assert len(slices) == sum(event["ph"] in "BX" for event in events)
        # The engine keeps the ends of arrows without joining them, and passes over counters.
        self.counts = [[e["ts"] / 1000, e["args"]["cores"]] for e in events if e["ph"] == "C"]
        ends = {}
        for track in model["tracks"]:
            for slice in track["slices"]:
                for direction in {"flow_out", "flow_in"} & slice.keys():
                    ends[slice["bind_id"], direction] = [track["name"], slice["start"]]
        self.arrows = [ends[id, "flow_out"] + ends[id, "flow_in"] for id in {id for id, _ in ends}]

    def slices(self, track, depth=0):
        """Those that have a length, as name, start and end."""
        return [
            (slice["name"], round(slice["start"], 6), round(slice["end"], 6))
            for slice in self.tracks[track]
            if slice["depth"] == depth and slice["end"] > slice["start"]
        ]

    def names(self, track):
        return {slice["name"] for slice in self.tracks[track]}


@pytest.fixture(scope="module")
def reader():
    """A function from a file to the model that DevTools made of it."""
    command = ["node", ROOT / "tests/trace_reader.mjs"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as node:

        def read(path):
            print(path, file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        yield read


@pytest.fixture
def load(reader, tmp_path):
    def export_and_import(result, *options):
        if isinstance(result, Builder):
            (tmp_path / "made.dwell").unlink(missing_ok=True)
            result = result.write(tmp_path / "made.dwell")
        path = export(tmp_path, "trace", result, *options)
        return Trace(reader(path), json.loads(path.read_text("ascii"))["traceEvents"])

    return export_and_import


def sample(made, stack, *moments_ms, **options):
    for moment in moments_ms:
        made.now = round(moment * MS)
        made.add(stack, **options)
    return made


def handing_over():
    """The main thread works, waits for a lock that the other holds, gets a CPU, and works on."""
    made = Builder(**THREADING, elapsed_ns=30 * MS)
    made.threads.append((2, 1, 101, "holder", 0, 20 * MS, 1))
    made.span("running", 0, 2.5).span("blocked", 2.5, 19).span("ready", 19, 20)
    made.span("running", 20, 30).span("running", 0, 20, thread=2)
    sample(made, "main@1 load@2", 1, 2)
    sample(made, "hold@7", *range(1, 21), thread=2)
    sample(made, "main@4 save@5|put@6", 20.5, 21.5, 22.5)
    lock = made.object("mutex", "the_lock")
    return made.wait("main@3 take@9", "lock", 2.5, 20, 1, lock, "hold@8", holder=2, woken=19 * MS)


def test_states_and_names(load):
    trace = load(handing_over())
    assert trace.slices("app (tid 100) state") == [
        ("running", 0, 2.5),
        ("blocked", 2.5, 19),
        ("ready", 19, 20),
        ("running", 20, 30),
    ]
    ids = {
        track["name"]: (track["process"], track["pid"], track["tid"])
        for track in trace.model["tracks"]
    }
    assert (ids["app"], ids["holder"]) == (("app", 100, 100), ("app", 100, 101))
    assert trace.counts == [[0, 1.25], [10, 1], [20, 1], [30, 0]]


def test_samples_keep_to_time_on_the_cpu(load):
    trace = load(handing_over())
    assert trace.slices("app") == [("main", 0, 2.5), ("main", 20, 22.5)]
    assert trace.slices("app", 1) == [("load", 0, 2), ("save", 2, 2.5), ("save", 20, 22.5)]
    assert trace.slices("app", 2) == [("put", 2, 2.5), ("put", 20, 22.5)]
    assert trace.slices("holder") == [("hold", 0, 20)]


def test_wait_has_its_holder_and_arrow(load):
    trace = load(handing_over())
    assert trace.slices("app (tid 100) waits") == [("lock: the_lock", 2.5, 20)]
    assert trace.tracks["app (tid 100) waits"][0]["args"] == {
        "reason": "lock",
        "object": "the_lock",
        "stack": "main > take",
        "holder": "holder (tid 101)",
        "holder_stack": "hold",
    }
    assert trace.arrows == [["holder (tid 101) waits", 19, "app (tid 100) waits", 20]]


def test_wait_names_its_kind_once(load):
    names = load(threaded()).names("pool (tid 103) waits")
    assert names == {"condition first waited on in worker (app.c:50)"}


def test_critical_path(load):
    assert load(handing_over()).slices("Critical path") == [
        ("holder (tid 101): running", 0, 2.5),
        ("holder (tid 101): awaited", 2.5, 19),
        ("app (tid 100): hand-over", 19, 20),
        ("app (tid 100): running", 20, 30),
    ]


def test_measure_chooses_the_stacks(load):
    wall = load(handing_over(), "--measure", "wall")
    assert wall.slices("app") == [("main", 0, 22.5)]
    assert wall.slices("app", 1)[2] == ("take", 2.5, 20)
    wait = load(handing_over(), "--measure", "wait")
    assert wait.slices("app", 1) == [("take", 2.5, 20)] and "holder" not in wait.tracks
    idle = load(threaded(), "--measure", "idle")
    assert idle.slices("pool") == [("worker", 10, 1000)] and "app" not in idle.tracks


def test_filters(load):
    trace = load(handing_over(), "--from", "10ms", "--to", "22ms", "--thread", "100")
    assert trace.slices("app (tid 100) state") == [
        ("blocked", 10, 19),
        ("ready", 19, 20),
        ("running", 20, 22),
    ]
    assert trace.slices("app (tid 100) waits") == [("lock: the_lock", 10, 20)]
    assert trace.slices("app") == [("main", 20, 21.5)]
    assert not any("holder" in name for name in trace.tracks) and trace.arrows == []
    assert any(name.startswith("Filters kept") for name in trace.names("Notes"))
    trace = load(handing_over(), "--function", "save")
    assert trace.slices("app") == [("main", 2, 2.5), ("main", 20, 22.5)]


def test_small_gaps_close_and_large_ones_stay(load):
    made = sample(Builder().span("running", 0, 10), "main@1", 1, 2.1, 3.1, 6)
    assert load(made).slices("app") == [("main", 0, 3.1), ("main", 5, 6)]


def test_mixed_span_says_so_and_stretches_nothing(load):
    trace = load(sample(Builder().span((2, 1, 7), 0, 10), "main@1", 4, 5.1))
    assert trace.slices("app (tid 100) state") == [("mostly blocked", 0, 10)]
    parts = {"running_ns": 2 * MS, "ready_ns": MS, "blocked_ns": 7 * MS}
    assert trace.tracks["app (tid 100) state"][0]["args"] == parts
    assert trace.slices("app") == [("main", 3, 4), ("main", 4.1, 5.1)]


def test_waits_never_overlap(load):
    made = Builder(**THREADING)
    made.threads += [(2, 1, 101, "first", 0, None), (3, 1, 102, "second", 0, None)]
    made.wait("main@1", "lock", 10, 20, holder=2, ns=4 * MS, count=0, waker=0, woken=0)
    made.wait("main@1", "lock", 10, 20, holder=3, ns=6 * MS)
    made.wait("main@2 handler@3", "sleep", 35, 40).wait("main@2", "poll", 30, 50)
    made.wait("main@4", "file", 60, 70, ns=2 * MS).wait("[no stack]", "lock", 80, 80, ns=MS)
    assert load(made).slices("app (tid 100) waits") == [
        ("lock", 10, 14),
        ("lock", 14, 20),
        ("sleep", 35, 40),
        ("poll", 40, 50),
        ("file", 68, 70),
    ]


def test_exec_gets_tracks_of_its_own(load):
    made = Builder()
    made.processes = [(1, None, 100, "sh", 0, 5 * MS), (2, 1, 100, "app", 5 * MS, None)]
    made.threads = [(1, 1, 100, "sh", 0, 5 * MS), (2, 2, 100, "app", 5 * MS, None)]
    trace = load(sample(sample(made, "shell@1", 2), "main@2", 8, thread=2))
    assert (trace.names("sh (tid 100)"), trace.names("app")) == ({"shell"}, {"main"})
    assert {track["process"] for track in trace.model["tracks"]} == {
        "Whole program",
        "sh (pid 100)",
        "app",
    }


def test_estimated_states_are_said_to_be(load):
    for result in (typical(), FROZEN):
        trace = load(result)
        assert any("estimated" in note for note in trace.names("Notes"))
        assert any("main" in trace.names(track) for track in trace.tracks)


def test_hostile_names_stay_text(load, tmp_path):
    trace = load(hostile(tmp_path))
    assert trace.names(r't\x0a\x1b"线') == {"main", *HOSTILE.values()}
    assert trace.names(r't\x0a\x1b"线 (tid 100) waits') == {r"lock: l\x0a\x1b</script>"}


def test_namesakes_stay_apart(load, tmp_path):
    result, expected = namesakes(tmp_path)
    # The first sample is at the very start, with no time before it.
    assert load(result).names("app") == {"main", *list(expected)[1:]}


def test_empty_result(load, tmp_path):
    trace = load(empty(tmp_path))
    assert "app" not in trace.tracks and any("o samples" in note for note in trace.names("Notes"))


def test_deep_stack_is_cut_visibly(load, tmp_path):
    names = [slice["name"] for slice in load(deep(tmp_path)).tracks["app"]]
    assert names == ["main"] + ["dive"] * 199 + ["[deeper calls]"]


@pytest.mark.modes("kernel", "denied")
def test_real_recording(load, profiler):
    bank = profiler.folder / "bank"
    run("gcc", "-O2", "-g", "-pthread", ROOT / "examples/bank.c", "-o", bank)
    result = profiler.record("-a", "threading", bank).path
    trace = load(result)
    threads = sorted(rows(result, "threads"), key=lambda thread: -thread["cpu_ns"])
    for thread in threads[:2]:
        (track,) = [track for track in trace.model["tracks"] if track["tid"] == thread["tid"]]
        calls = [slice for slice in track["slices"] if slice["depth"] == 0]
        drawn_ns = sum(call["end"] - call["start"] for call in calls) * MS
        assert drawn_ns == pytest.approx(thread["cpu_ns"], rel=0.25)
        for state, start, end in trace.slices(f"{thread['name']} (tid {thread['tid']}) state"):
            overlap = max(min(end, call["end"]) - max(start, call["start"]) for call in calls)
            assert state not in ("ready", "blocked") or overlap < 1e-5
    waits = Counter(slice["name"] for slices in trace.tracks.values() for slice in slices)
    assert waits["lock: ledger_lock"] > 0 and waits["wakes"] == len(trace.arrows) > 0


def test_mpi_calls_waits_and_messages(load):
    trace = load(lopsided(), "--rank", "2-3", "--from", "40.5ms", "--to", "150ms")
    tracks = {(track["process"][:15], track["name"]) for track in trace.model["tracks"]}
    assert ("Rank 3 on node2", "app (tid 101) MPI") in tracks
    assert trace.slices("app (tid 101) MPI") == [
        ("MPI_Send", 40.5, 41),
        ("MPI_Recv", 41, 92),
        ("MPI_Allreduce", 92, 100),
        ("MPI_Send", 140, 141),
        ("MPI_Recv", 141, 150),
    ]
    facts = {"caller": "exchange", "line": "app.c:32", "received_bytes": 8192, "peer": 2}
    assert facts.items() <= trace.tracks["app (tid 101) MPI"][1]["args"].items()
    waits = trace.slices("app (tid 101) MPI waits")
    assert waits == [("late_sender", 41, 90), ("late_sender", 141, 150)]
    assert trace.arrows == [["app (tid 100) MPI", 90, "app (tid 101) MPI", 92]]
