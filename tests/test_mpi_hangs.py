"""The view mpi-hangs on made results: what is a deadlock, and above all what is not."""

import pytest
from harness import DWELL, report, rows, run
from made_mpi import Job

SENDS, RECEIVES, THREADS, POLLING, STOPPED = 1, 2, 4, 8, 16
END_MS = 5000


def waits(call, peers, need="all", since_ms=1000, **facts):
    return {"call": call, "peers": peers, "need": need, "since_ms": since_ms, **facts}


def recv(peer, **facts):
    return waits("MPI_Recv", str(peer), **facts)


def send(peer, **facts):
    return waits("MPI_Send", str(peer), **facts)


def joins(call, peers, ordinal=1, **facts):
    return waits(call, peers, "collective", ordinal=ordinal, **facts)


def hung_job(ranks):
    """Each rank is an open call, or "computing", "finalized", "aborted", "died" or "missing"."""
    made = Job(len(ranks), elapsed_ns=END_MS * 10**6).node("node1")
    for number, rank in enumerate(ranks):
        if rank in ("finalized", "aborted", "died"):
            made.rank(number, end_ms=2000, end=rank)
        elif rank != "missing":
            made.rank(number, end_ms=END_MS, end="died")
        if rank == "computing":
            made.compute(number, "main@5 solve@21", END_MS - 3, END_MS - 1)
        elif isinstance(rank, dict):
            facts = dict(rank)
            made.open_call(made.site(number, facts.pop("call"), "main@6 exchange@31"), **facts)
    return made


@pytest.fixture
def hangs(tmp_path):
    return lambda ranks: report(hung_job(ranks).write(tmp_path / "hung.dwell"), "mpi-hangs")


def headline(table):
    (found,) = [text for text in table["warnings"] if "eadlock: " in text or "Held up" in text]
    return found


ANY = waits("MPI_Recv", "0-2", "any")
BARRIER = joins("MPI_Barrier", "0-2")
# The ranks, and then the verdict, the causes and a part of the headline.
CASES = {
    "receives": (
        [recv(1), recv(0), recv(0)],
        "deadlock 0,1 rank 0 waits in MPI_Recv for rank 1, which waits in MPI_Recv for rank 0.",
    ),
    "sends": ([send(1), send(0)], "deadlock 0,1 MPI_Send for rank 0."),
    "itself": ([recv(0), "computing"], "deadlock 0 for itself"),
    "some_of_all": ([recv(1), recv(0), "computing"], "deadlock 0,1 rank 0 waits"),
    "sends_to_one_who_receives_elsewhere": ([send(1), recv(2), recv(0)], "deadlock 0,1,2 MPI_Send"),
    "two_cycles": ([recv(1), recv(0), recv(3), recv(2)], "deadlock 0,1,2,3 1 more cycle."),
    "finalized": ([recv(1), "finalized"], "deadlock 1 rank 1, which has called MPI_Finalize."),
    "aborted": ([recv(1), recv(2), "aborted"], "deadlock 2 rank 1 waits in MPI_Recv for rank 2"),
    "died": ([BARRIER, BARRIER, "died"], "deadlock 2 MPI_Barrier for rank 2, which has died."),
    "mismatch": (
        [BARRIER, joins("MPI_Allreduce", "0-2"), joins("MPI_Allreduce", "0-2")],
        "deadlock 0,1-2 with rank 0 in MPI_Barrier and ranks 1-2 in MPI_Allreduce.",
    ),
    "two_communicators": (
        [joins("MPI_Barrier", "0-1", communicator=number) for number in (1, 2)],
        "deadlock 0,1 for rank 0, on another communicator.",
    ),
    "barrier_and_receive": ([BARRIER, BARRIER, recv(0)], "deadlock 0,2 MPI_Barrier for rank 2"),
    "any_source": ([ANY, ANY, ANY], "deadlock 0-1 peers such as rank 1"),
    "awaited_receives": (
        [waits("MPI_Wait", peer, leeway=RECEIVES) for peer in "10"],
        "deadlock 0,1 MPI_Wait",
    ),
    "long_transfer": ([send(1), recv(0)], "possible_deadlock 0,1 long transfer"),
    "posted_receives": (
        [send(1, leeway=RECEIVES), send(0, leeway=RECEIVES)],
        "possible_deadlock 0,1 long transfer",
    ),
    "threads": ([recv(1), recv(0, leeway=THREADS)], "possible_deadlock 0,1 another thread"),
    "polls": ([recv(1), waits("MPI_Iprobe", "0", leeway=POLLING)], "possible_deadlock 0,1 polls"),
    "debugged": ([recv(1), recv(0, leeway=STOPPED)], "possible_deadlock 0,1 by a debugger"),
    "left_the_reduce": ([joins("MPI_Reduce", "0-1"), "finalized"], "possible_deadlock 1 left it"),
    "slow": (
        [recv(1), recv(2), "computing"],
        "held_up 2 ranks 0-1 wait for rank 2, which is outside MPI, last seen in solve (",
    ),
    "any_source_but_one_computes": ([ANY, ANY, "computing"], "held_up 2 in solve"),
    "halo_with_one_slow": (
        [waits("MPI_Waitall", "1"), waits("MPI_Waitall", "0,2"), "computing"],
        "held_up 2 in solve",
    ),
    "unheard": ([recv(1), "missing"], "held_up 1 has not been heard from"),
    "call_just_begun": ([recv(1), recv(0, since_ms=END_MS - 10)], "held_up 1 rank 0 waits"),
    "all_have_entered": ([BARRIER] * 3, "held_up 0-2 which all have entered"),
    "gone_ahead": (
        [joins("MPI_Barrier", "0-1", ordinal=2), joins("MPI_Bcast", "0-1")],
        "held_up 1 rank 1 is in MPI_Bcast",
    ),
    "non_blocking_collective": ([joins("MPI_Wait", "0-2"), BARRIER, BARRIER], "held_up 0,1-2 all"),
    "unknown_need": ([recv(1), waits("MPI_File_write", None, "unknown")], "held_up 1 not known"),
    "damaged_peers": ([recv(1), recv("0-99999999999")], "held_up 1 not known"),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict_and_causes(hangs, case):
    ranks, expected = CASES[case]
    verdict, causes, words = expected.split(" ", 2)
    table = hangs(ranks)
    assert {row["verdict"] for row in table["rows"]} == {verdict}
    assert ",".join(sorted(row["ranks"] for row in table["rows"] if row["is_cause"])) == causes
    assert words in headline(table)
    assert sum(row["rank_count"] for row in table["rows"]) == len(ranks)


def test_a_job_that_ended_well_has_none(hangs):
    assert hangs(["finalized", "finalized"])["rows"] == []


def test_thousands_of_ranks_fold_into_a_few_rows(hangs):
    ring = [recv((rank + 1) % 2048) for rank in range(2048)]
    everyone = [waits("MPI_Waitall", f"0-{rank - 1},{rank + 1}-4095") for rank in range(2048, 3072)]
    table = hangs(ring + everyone + [joins("MPI_Barrier", "0-4095")] * 1024)
    assert "round a cycle of 2,048 ranks" in headline(table)
    assert [(row["ranks"], row["call"], row["waits_for"]) for row in table["rows"]] == [
        ("0-2047", "MPI_Recv", "each other"),
        ("2048-3071", "MPI_Waitall", "some of 0-4095"),
        ("3072-4095", "MPI_Barrier", "0-3071"),
    ]
    assert table["rows"][0]["stack"].startswith("main > exchange (")
    assert table["rows"][0]["wait_ns"] == 4 * 10**9


def test_a_ring_is_told_by_its_offset(hangs):
    (row,) = hangs([recv((rank - 1) % 16) for rank in range(16)])["rows"]
    assert (row["ranks"], row["waits_for"]) == ("0-15", "rank-1")


def test_a_deadlock_leads_the_summary_to_its_view(tmp_path):
    result = hung_job([recv(1), recv(0)]).write(tmp_path / "hung.dwell")
    (finding,) = [row for row in rows(result, "findings") if row["view"].startswith("mpi-")]
    assert (finding["kind"], finding["view"]) == ("mpi-deadlock", "mpi-hangs")
    summary = " ".join(run(DWELL, "report", result).stdout.split())
    assert "Findings * Deadlock: rank 0 waits in MPI_Recv for rank 1," in summary
    assert "lasted 4.00 s when the job was last seen, with rank 0 in main > exchange (" in summary
    assert "2 ranks hung for the last 4.00 s" in summary
    assert summary.endswith("--view mpi-hangs")


@pytest.mark.parametrize("since_ms, is_hang", [(1000, True), (3900, False)])
def test_a_wait_that_the_end_cut_into_is_a_hang_only_if_long(tmp_path, since_ms, is_hang):
    result = hung_job([recv(1, since_ms=since_ms), "computing"]).write(tmp_path / "hung.dwell")
    assert rows(result, "mpi-hangs")
    assert ("mpi-hang" in [row["kind"] for row in rows(result, "findings")]) == is_hang
