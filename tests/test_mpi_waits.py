"""Clocks, messages and waits: on made results of nodes, whose answers are known, and in real jobs.
Times are in milliseconds."""

import random
from collections import Counter

import pytest
from cluster import MPIS, local_launcher
from harness import query, report, rows, run
from made_mpi import node_of
from made_results import MS, dwell, pick

SENDER, RECEIVER, COLLECTIVE = "late_sender", "late_receiver", "wait_at_collective"


def merge(folder, *nodes):
    parts = [made.write(folder / f"{number}.dwell") for number, made in enumerate(nodes)]
    dwell("merge", *parts, "-o", folder / "merged.dwell", "-q")
    return folder / "merged.dwell"


def call(made, rank, name, start, end, *deed, within="main", **fields):
    """Returns what a later step takes as `posted`."""
    site = made.site(rank, f"MPI_{name}", f"{within}@1")
    made.step(site, start, end, *deed, **fields)
    return site, start


def one_node(size):
    return node_of(size, "node1", range(size))


def waits(result, *columns):
    found = rows(result, "mpi-waits")
    return sorted(pick(found, "pattern", "rank", "caused_by", "wait_ns", *columns))


def unmatched_and_early(result):
    facts = dict(query(result, "SELECT key, value FROM run"))
    return facts["unmatched_messages"], facts["early_messages"]


def warnings(result):
    return " ".join(report(result, "mpi-waits")["warnings"])


def test_a_wait_ends_when_the_late_rank_makes_its_call(tmp_path):
    made = one_node(2).compute(1, "main@1 pack@2", 0, 40).compute(1, "main@1 solve@3", 40, 100)
    call(made, 0, "Recv", 20, 105, "receive", 1)
    call(made, 1, "Send", 100, 101, "send", 0)
    call(made, 0, "Ssend", 200, 260, "send", 1)
    call(made, 1, "Recv", 250, 261, "receive", 0)
    # An eager send is over before its receive begins.
    call(made, 0, "Send", 300, 301, "send", 1)
    call(made, 1, "Recv", 400, 401, "receive", 0)
    result = merge(tmp_path, made)
    assert waits(result, "call", "late_call", "doing") == [
        (RECEIVER, 0, 1, 50, "MPI_Ssend", "MPI_Recv", "[off CPU]"),
        (SENDER, 0, 1, 80, "MPI_Recv", "MPI_Send", "solve"),
    ]
    delays = pick(rows(result, "mpi-delays"), "function", "wait_ns")
    assert delays == [("solve", 60), ("[off CPU]", 50), ("pack", 20)]
    assert unmatched_and_early(result) == (0, 0)


def test_messages_pair_by_sender_tag_and_communicator(tmp_path):
    """As with MPI_ANY_SOURCE and MPI_ANY_TAG, they are received in another order than sent."""
    made = one_node(3)
    made.members += [(1, 5, 1, 2), (2, 5, 0, 2)]
    call(made, 1, "Send", 5, 6, "send", 0, tag=1)
    call(made, 2, "Send", 30, 31, "send", 0, tag=1)
    call(made, 1, "Send", 60, 61, "send", 0, tag=2)
    call(made, 1, "Send", 95, 96, "send", 0, tag=1, communicator=5)
    call(made, 0, "Recv", 10, 32, "receive", 2, tag=1, within="a")
    call(made, 0, "Recv", 35, 62, "receive", 1, tag=2, within="b")
    call(made, 0, "Recv", 65, 97, "receive", 1, tag=1, communicator=5, within="c")
    call(made, 0, "Recv", 98, 99, "receive", 1, tag=1, within="d")
    result = merge(tmp_path, made)
    expected = [(SENDER, 0, 1, 25, "b"), (SENDER, 0, 1, 30, "c"), (SENDER, 0, 2, 20, "a")]
    assert waits(result, "function") == expected
    assert unmatched_and_early(result) == (0, 0)


def test_a_call_with_many_requests_counts_its_time_once(tmp_path):
    made = one_node(4)
    first, second = (call(made, 0, "Irecv", at, at + 1) for at in (1, 3))
    sent = call(made, 0, "Isend", 5, 6, "send", 3, ends=False)
    call(made, 0, "Waitall", 10, 100, "receive", 1, posted=first)
    call(made, 0, "Waitall", 10, 100, "receive", 2, posted=second, calls=0)
    call(made, 0, "Waitall", 10, 100, "send", 3, posted=sent, calls=0)
    call(made, 1, "Send", 30, 31, "send", 0)
    call(made, 2, "Send", 70, 71, "send", 0)
    call(made, 3, "Recv", 95, 99, "receive", 0)
    assert waits(merge(tmp_path, made)) == [(RECEIVER, 0, 3, 25), (SENDER, 0, 2, 60)]


@pytest.mark.parametrize("gap, waited", [(0.5, 90), (81, 9)], ids=["spinning", "working"])
def test_polling_is_waiting_but_for_the_work_between(tmp_path, gap, waited):
    made = one_node(2)
    posted = call(made, 0, "Irecv", 1, 2)
    call(made, 0, "Test", 10, 100, calls=1000, gap_ms=gap)
    call(made, 0, "Test", 100, 101, "receive", 1, posted=posted)
    call(made, 1, "Send", 100, 101, "send", 0)
    assert waits(merge(tmp_path, made)) == [(SENDER, 0, 1, pytest.approx(waited))]


def test_a_probe_waits_in_place_of_its_receive(tmp_path):
    made = one_node(2)
    call(made, 0, "Probe", 10, 51, "probe", 1, ordinal=1)
    call(made, 0, "Recv", 52, 53, "receive", 1, ordinal=1)
    call(made, 1, "Send", 50, 51, "send", 0)
    assert waits(merge(tmp_path, made), "call") == [(SENDER, 0, 1, 40, "MPI_Probe")]


@pytest.mark.parametrize(
    "size, end, is_blamed",
    [(1 << 16, 101, True), (1 << 16, 90, False), (1 << 16, 300, False), (1 << 30, 101, False)],
    ids=["released by the return", "over before it", "long after it", "large enough"],
)
@pytest.mark.parametrize("pattern", [SENDER, RECEIVER, COLLECTIVE])
def test_a_rank_that_leaves_mpi_holds_up_its_transfer(tmp_path, pattern, size, end, is_blamed):
    made = one_node(2).compute(1, "main@1 solve@3", 2, 100)
    own, its = {SENDER: ("receive", "send"), RECEIVER: ("send", "receive")}.get(
        pattern, ("collective", "collective")
    )
    begun = (its, 0) if its != "receive" else ()
    posted = call(made, 1, "Start", 1, 2, *begun, bytes=size, ends=False)
    call(made, 1, "Wait", 100, max(end, 101), its, 0, bytes=size, posted=posted)
    call(made, 0, "Sendrecv", 20, end, own, 1, bytes=size)
    expected = [(pattern, 0, 1, 80, "MPI_Wait", "solve")] * is_blamed
    assert waits(merge(tmp_path, made), "late_call", "doing") == expected


@pytest.mark.parametrize(
    "name, root, ends, expected",
    [
        ("Barrier", -1, (91, 91, 91), [(0, 2, 80), (1, 2, 60)]),
        ("Allreduce", -1, (500, 500, 500), [(0, 2, 80), (1, 2, 60)]),
        ("Bcast", 1, (31, 31, 91), [(0, 1, 20)]),
        ("Bcast", 0, (91, 31, 91), [(0, 2, 80)]),
        ("Reduce", 0, (91, 31, 91), [(0, 2, 80)]),
        ("Reduce", 2, (11, 31, 91), []),
        ("Alltoallv", -1, (11, 91, 91), [(1, 2, 60)]),
    ],
)
def test_a_collective_waits_only_for_those_that_held_it(tmp_path, name, root, ends, expected):
    made = one_node(3)
    for rank, (start, end) in enumerate(zip((10, 30, 90), ends)):
        call(made, rank, name, start, end, "collective", root, bytes=8)
    assert waits(merge(tmp_path, made)) == [(COLLECTIVE, *wait) for wait in expected]


@pytest.mark.parametrize(
    "name, root, expected",
    [("Alltoall", -1, [(0, 1, 20), (1, 2, 60)]), ("Reduce", 0, [(0, 1, 20)])],
)
def test_between_two_groups_a_rank_needs_only_the_other(tmp_path, name, root, expected):
    """Ranks 0 and 2 face rank 1. A collective's tag says which group a rank is in."""
    made = one_node(3)
    ends = (500 if root < 0 else 31, 91 if root < 0 else 31, 91)
    for rank, (start, end) in enumerate(zip((10, 30, 90), ends)):
        call(made, rank, name, start, end, "collective", root, tag=1 + rank % 2, bytes=8)
    assert waits(merge(tmp_path, made)) == [(COLLECTIVE, *wait) for wait in expected]


@pytest.mark.parametrize("name, expected", [("Send", [(RECEIVER, 0, 1, 40)]), ("Bsend", [])])
def test_a_buffered_send_waits_for_no_receiver(tmp_path, name, expected):
    made = one_node(2)
    call(made, 0, name, 10, 60, "send", 1)
    call(made, 1, "Recv", 50, 70, "receive", 0)
    assert waits(merge(tmp_path, made)) == expected


def test_communicators_keep_apart(tmp_path):
    made = one_node(4)
    made.members += [(rank + 1, 7 + rank % 2, 1 - rank // 2, 2) for rank in range(4)]
    for rank, start in enumerate((10, 80, 40, 30)):
        call(made, rank, "Barrier", start, 100, "collective", communicator=7 + rank % 2)
    assert waits(merge(tmp_path, made)) == [(COLLECTIVE, 0, 2, 30), (COLLECTIVE, 3, 1, 50)]


def test_untraced_calls_shift_no_pair(tmp_path):
    """The sender drops the second of its steps, and its budget ends before the fourth."""
    made = node_of(2, "node1", [0]).rank(1, untraced_calls=2, untraced_ms=2, budget_spent_ms=350)
    for number, late in enumerate((1, 2, 4, 8)):
        at = 100 * number + 100
        call(made, 0, "Recv", at, at + 20, "receive", 1)
        call(made, 1, "Send", at + late, at + 19, "send", 0, traced=number % 2 == 0)
    result = merge(tmp_path, made)
    assert waits(result, "waits") == [(SENDER, 0, 1, 5, 2)]
    assert unmatched_and_early(result) == (2, 0)
    assert "--trace-budget" in warnings(result)


def test_no_rank_takes_the_blame_for_a_missing_node(tmp_path):
    made = node_of(4, "node1", [0, 1])
    call(made, 0, "Recv", 1, 9, "receive", 3)
    # The first barrier is held by a rank that is missing, and the second by rank 1.
    for rank, start, end in (0, 10, 100), (1, 20, 100), (0, 200, 300), (1, 295, 300):
        call(made, rank, "Barrier", start, end, "collective")
    result = merge(tmp_path, made)
    assert waits(result) == [(COLLECTIVE, 0, 1, 95)]
    assert "2 of 4 ranks are missing" in warnings(result)
    assert unmatched_and_early(result) == (1, 0)


class Clock:
    """A node with one rank, whose clock is `ahead` of the true one and gains `ppm`. Its recording
    begins at the true time `begins`, and its time of day is `calendar` off."""

    def __init__(self, size, rank, ahead=0, ppm=0, begins=0, calendar=0):
        self.rank, self.begins, self.rate = rank, begins, 1 + ppm / 1e6
        self.monotonic = 10**6 + ahead + begins * self.rate
        clocks = {"monotonic_ms": self.monotonic, "realtime_ms": begins + calendar}
        self.made = node_of(size, f"node{rank + 1}", [], **clocks)
        self.call("Init", 50, 90 + rank, rank_from=90 + rank)

    def own(self, true):
        return (true - self.begins) * self.rate

    def call(self, name, start, end, *deed, rank_from=None, **fields):
        if rank_from:
            self.made.rank(self.rank, self.own(rank_from))
        call(self.made, self.rank, name, self.own(start), self.own(end), *deed, **fields)

    def read_front_end(self, at, there=0.02, back=0.02):
        times = (self.monotonic + self.own(true) for true in (at - there, at + back))
        self.made.reading(*times, 5000 + at)


def send(sender, receiver, at, waited, latency=0.01):
    receiver.call("Recv", at - waited, at + latency, "receive", sender.rank)
    sender.call("Send", at, at + 0.001, "send", receiver.rank)


def clocks_of(result):
    return pick(rows(result, "mpi-nodes"), "clock_source", "clock_ahead_ns", "clock_faster_ppb")


def test_a_late_receiver_is_found_though_its_clock_is_a_little_off(tmp_path):
    sender, receiver = Clock(2, 0), Clock(2, 1, ahead=7000)
    for at in (200, 900):
        sender.read_front_end(at)
        receiver.read_front_end(at, there=0.02, back=1)
    for one, other, at in ((sender, receiver, 300), (receiver, sender, 600)):
        one.call("Ssend", at, at + 100.05, "send", other.rank)
        other.call("Recv", at + 100, at + 100.03, "receive", one.rank)
    result = merge(tmp_path, sender.made, receiver.made)
    expected = {(RECEIVER, 0, 1): 100, (RECEIVER, 1, 0): 100}
    assert {wait[:3]: wait[3] for wait in waits(result)} == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_front_end", [False, True])
def test_skewed_and_drifting_clocks_are_corrected(tmp_path, has_front_end, seed):
    """Over ten minutes, clocks drift apart by thousands of times a message's latency."""
    chance, size = random.Random(seed), 5
    skews = [(0, 0)] + [(chance.uniform(1, 9e4), chance.uniform(5, 200)) for _ in range(size - 1)]
    nodes = [
        Clock(size, rank, *skew, begins=chance.uniform(0, 40), calendar=chance.uniform(-3e3, 3e3))
        for rank, skew in enumerate(skews)
    ]
    planted = Counter()
    for at in range(1000, 600_000, 1000):
        sender = chance.choice(nodes)
        receiver = nodes[(sender.rank + chance.choice((-1, 1))) % size]
        waited = chance.uniform(1, 3)
        send(sender, receiver, at, waited, 0.002 + chance.expovariate(100))
        planted[SENDER, receiver.rank, sender.rank] += waited
        if has_front_end:
            chance.choice(nodes).read_front_end(at + 500, *(chance.uniform(0.02, 1) for _ in "ab"))
    result = merge(tmp_path, *(node.made for node in nodes))
    assert unmatched_and_early(result) == (0, 0)
    assert {wait[:3]: wait[3] for wait in waits(result)} == pytest.approx(planted, rel=0.005)
    for (source, ahead, ppb), (true_ahead, ppm) in list(zip(clocks_of(result), skews))[1:]:
        assert source == ("front end" if has_front_end else "messages")
        assert (ahead, ppb / 1000) == pytest.approx((true_ahead, ppm), abs=0.05)
    assert "clock" not in warnings(result)


def test_readings_alone_align_nodes_that_talk_one_way(tmp_path):
    first, second = Clock(2, 0), Clock(2, 1, ahead=7000, ppm=80, calendar=-900)
    for at in range(1000, 60_000, 1000):
        first.read_front_end(at)
        second.read_front_end(at)
        send(second, first, at + 500, waited=10, latency=5)
    result = merge(tmp_path, first.made, second.made)
    assert waits(result) == [(SENDER, 0, 1, pytest.approx(590, rel=0.001))]


@pytest.mark.parametrize("ppm", [0, 50])
def test_collectives_alone_align_nodes_though_one_is_always_late(tmp_path, ppm):
    """Causality leaves 50 ms open, and so would allow for no drift."""
    chance, nodes = random.Random(1), (Clock(2, 0), Clock(2, 1, 7000, ppm, calendar=2000))
    for at in range(1000, 601_000, 1000):
        for node, start in zip(nodes, (at - 50, at)):
            node.call("Allreduce", start, at + chance.uniform(0.02, 0.1), "collective", bytes=8)
    result = merge(tmp_path, *(node.made for node in nodes))
    assert waits(result) == [(COLLECTIVE, 0, 1, pytest.approx(600 * 50, rel=0.001))]
    assert clocks_of(result)[1][2] == pytest.approx(1000 * ppm, rel=0.01)


def test_a_barrier_between_groups_says_nothing_of_the_clocks_within_one(tmp_path):
    nodes = [Clock(3, rank, ahead=1000 * rank) for rank in range(3)]
    for node, group, start, end in zip(nodes, (1, 2, 1), (300, 310, 400), (311, 401, 401)):
        node.read_front_end(200)
        node.call("Barrier", start, end, "collective", tag=group)
        node.read_front_end(500)
    result = merge(tmp_path, *(node.made for node in nodes))
    assert [ahead for _, ahead, _ in clocks_of(result)] == pytest.approx([0, 1000, 2000], abs=0.1)


@pytest.mark.parametrize("calendar", [0, -3000])
def test_a_clock_that_cannot_be_measured_is_named(tmp_path, calendar):
    first, second = Clock(2, 0), Clock(2, 1, ahead=7000, calendar=calendar)
    send(second, first, 500, waited=100)
    result = merge(tmp_path, first.made, second.made)
    assert unmatched_and_early(result) == (0, 0)
    assert waits(result) == [(SENDER, 0, 1, pytest.approx(100, abs=1.1))]
    assert "The clock of node2" in warnings(result)


def test_messages_that_no_clock_explains_are_counted(tmp_path):
    first, second = Clock(2, 0), Clock(2, 1, ahead=7000)
    for at in (200, 400, 600):
        send(first, second, at, waited=20, latency=-5)
        send(second, first, at + 100, waited=20, latency=1)
    result = merge(tmp_path, first.made, second.made)
    assert unmatched_and_early(result)[1] >= 3
    assert "seemed to arrive before they were sent" in warnings(result)


@pytest.mark.parametrize("mpi", MPIS)
def test_a_real_job_that_overlaps_is_blamed_rightly(public_dwell, mpi_program, tmp_path, mpi):
    result, job = tmp_path / "late.dwell", (mpi_program("late.c", mpi), 100, 1, "overlap")
    done = run(public_dwell, "run", "-a", "mpi", "-o", result, *local_launcher(mpi, 2), *job)
    planted, found = Counter(), Counter()
    for _, pattern, rank, cause, function, ns in map(str.split, done.stdout.splitlines()):
        planted[pattern, int(rank), int(cause), function] += int(ns) / MS
    for *key, waited, function in waits(result, "function"):
        found[(*key, function)] += waited
    assert (RECEIVER, 1, 0, "overlap") in planted and len(planted) == 3
    assert {key: found[key] for key in planted} == pytest.approx(planted, rel=0.05)
    delays = set(pick(rows(result, "mpi-delays"), "rank", "function"))
    assert delays >= {(1, "prepare_message"), (0, "make_room"), (1, "dawdle")}
