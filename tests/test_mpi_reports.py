"""The views, filters, summary and findings of an MPI job, on results whose numbers are known."""

import pytest
from harness import report, rows, warnings
from made_mpi import Job, lopsided, node_of
from made_results import MS, alter, dwell, pick, typical

VIEWS = "efficiency ranks calls sites sizes matrix waits delays balance nodes".split()
KIB = 1024


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return lopsided().write(tmp_path_factory.mktemp("mpi") / "job.dwell")


@pytest.fixture
def write(tmp_path):
    return lambda made: made.write(tmp_path / "job.dwell")


def pair(**first):
    return Job(2).node("node1").rank(0, **first).rank(1)


def findings(path):
    return {row["kind"]: row["finding"] for row in rows(path, "findings")}


def summary(*arguments):
    return " ".join(dwell("report", *arguments).stdout.split())


def test_efficiency_is_balance_times_communication(result):
    (job,) = rows(result, "mpi-efficiency")
    assert pick([job], "ranks", "nodes", "mean_compute_ns", "most_compute_ns", "most_rank") == [
        (4, 2, 525, 900, 2)
    ]
    for row in (job, *rows(result, "summary")):
        figures = [row["load_balance"], row["communication_efficiency"], row["parallel_efficiency"]]
        assert figures == pytest.approx([525 / 900, 0.9, 0.525], abs=1e-4)
    (others,) = rows(result, "mpi-efficiency", "--rank", "0-1,3")
    assert (others["load_balance"], others["parallel_efficiency"]) == (1, 0.4)


def test_a_rank_whose_recorder_died_is_not_taken_for_an_idle_one(write):
    made = Job(2).node("node1").rank(0, mpi_ms=100)
    path = write(made.node("node2", finished=False).rank(1, 0, 300, "running", mpi_ms=30))
    for row in (*rows(path, "mpi-efficiency"), *rows(path, "summary")):
        assert (row["load_balance"], row["parallel_efficiency"]) == (1, 0.9)
    assert "stopped early (1)" in warnings(path, "mpi-efficiency")


def test_ranks(result):
    columns = ("rank", "node", "compute_ns", "mpi_ns", "wait_ns", "caused_ns", "cpu_ns", "calls")
    assert pick(rows(result, "mpi-ranks"), *columns) == [
        (0, "node1", 400, 600, 500, 0, 1000, 30),
        (1, "node1", 400, 600, 500, 0, 1000, 30),
        (2, "node2", 900, 100, 0, 1490, 1000, 30),
        (3, "node2", 400, 600, 490, 0, 1000, 30),
    ]
    assert pick(rows(result, "mpi-ranks", "--top", "1"), "rank") == [(2,)]
    part = rows(result, "mpi-ranks", "--rank", "3", "--from", "0.2", "--to", "0.4")
    assert pick(part, *columns[2:6], "calls") == [(80, 120, 98, 0, 6)]
    assert "pieces of 100 ms" in warnings(result, "mpi-ranks", "--from", "0.2", "--to", "0.25")
    assert warnings(result, "mpi-ranks", "--from", "0.2", "--to", "0.7") == ""


def test_calls_by_rank_by_site_and_by_size(result):
    columns = ("rank", "call", "function", "line", "calls", "bytes", "mean_bytes", "total_ns")
    assert pick(rows(result, "mpi-calls", "--rank", "3"), *columns) == [
        (3, "MPI_Recv", "exchange", 32, 10, 80 * KIB, 8 * KIB, 510),
        (3, "MPI_Allreduce", "converged", 41, 10, 80, 8, 80),
        (3, "MPI_Send", "exchange", 31, 10, 80 * KIB, 8 * KIB, 10),
    ]
    sites = rows(result, "mpi-sites", "--function", "exchange")
    assert pick(sites, "call", "ranks", "total_ns", "least_ns", "most_ns", "most_rank") == [
        ("MPI_Recv", 4, 540, 10, 510, 3),
        ("MPI_Send", 4, 40, 10, 10, 0),
    ]
    sizes = rows(result, "mpi-sizes", "--function", "converged")
    assert pick(sizes, "from_bytes", "to_bytes", "messages", "bytes") == [(8, 16, 40, 320)]


@pytest.mark.parametrize("view", "calls sizes matrix waits delays ranks balance".split())
def test_a_range_that_holds_everything_gives_the_totals(result, view):
    whole, ranged = rows(result, f"mpi-{view}"), rows(result, f"mpi-{view}", "--to", "2")
    assert whole and sorted(map(str, whole)) == sorted(map(str, ranged))


def test_one_line_reached_by_two_stacks_is_one_site_and_headers_are_passed_over(write):
    made = pair()
    for stack in ("main@5 push@31", "main@6 push@31 libmpi_cxx.so.40!MPI::Comm::Send"):
        made.step(made.site(0, "MPI_Send", stack), 0, 10, "send", 1, bytes=100)
    found = rows(write(made), "mpi-calls")
    assert pick(found, "function", "line", "calls", "bytes") == [("push", 31, 2, 200)]


def test_a_call_that_never_returned_has_its_time(write):
    made = pair(end="died", mpi_ms=900)
    path = write(made.open_call(made.site(0, "MPI_Recv", "main@5"), 100, "all", "1"))
    assert pick(rows(path, "mpi-calls"), "calls", "unfinished", "total_ns") == [(0, 1, 900)]
    assert "Rank 0 ended without MPI_Finalize at 1.00 s" in warnings(path, "mpi-calls")
    assert "Calls that never returned (1)" in summary(path, "--view", "mpi-sites")
    polling = alter(path, "UPDATE mpi_open_calls SET leeway = 8")
    assert rows(polling, "mpi-calls") == []


def test_the_matrix_follows_the_data(write, result):
    assert sorted(pick(rows(result, "mpi-matrix"), "from", "to", "messages", "bytes")) == [
        (rank, (rank + 1) % 4, 10, 80 * KIB) for rank in range(4)
    ]
    assert "1 . . 9 . 2 . . . 9 3 9 . . ." in summary(result, "--view", "mpi-matrix")
    made = pair()
    made.step(made.site(0, "MPI_Get", "main@5 fetch@9"), 0, 1, "get", 1, bytes=64)
    made.step(made.site(1, "MPI_Send", "main@6"), 0, 1, "send", 0, bytes=8)
    path, columns = write(made), ("from", "to", "messages", "bytes", "one_sided_bytes")
    assert pick(rows(path, "mpi-matrix"), *columns) == [(1, 0, 2, 72, 64)]
    assert pick(rows(path, "mpi-matrix", "--function", "fetch"), *columns) == [(1, 0, 1, 64, 64)]


def test_waits_name_the_late_rank_and_what_it_was_doing(result):
    columns = ("pattern", "rank", "caused_by", "function", "wait_ns", "late_call", "doing")
    assert pick(rows(result, "mpi-waits"), *columns, "doing_line") == [
        ("wait_at_collective", 0, 2, "converged", 500, "MPI_Allreduce", "solve", 21),
        ("wait_at_collective", 1, 2, "converged", 500, "MPI_Allreduce", "solve", 21),
        ("late_sender", 3, 2, "exchange", 490, "MPI_Send", "solve", 21),
    ]
    columns = ("rank", "function", "line", "wait_ns")
    assert pick(rows(result, "mpi-delays", "--rank", "2"), *columns) == [(2, "solve", 21, 1490)]
    assert rows(result, "mpi-delays", "--rank", "3") == []
    assert rows(result, "mpi-delays", "--thread", "101") == []
    assert pick(rows(result, "mpi-delays", "--thread", "100"), "wait_ns") == [(1490,)]
    assert pick(rows(result, "mpi-delays", "--to", "0.1"), "wait_ns") == [
        (pytest.approx(149, abs=0.01),)
    ]


def test_waits_that_were_summed_over_late_ranks(write):
    path = alter(write(lopsided()), "UPDATE mpi_wait_totals SET late_site = 0 WHERE pattern = 0")
    assert pick(rows(path, "mpi-waits", "--rank", "3"), "caused_by", "wait_ns") == [(None, 490)]
    assert "490 ms of the waiting" in warnings(path, "mpi-waits")
    assert pick(rows(path, "mpi-delays"), "rank", "wait_ns") == [(2, 1490)]


@pytest.mark.parametrize("entry", ["PMPI_Recv", "MPI_RECV", "pmpi_recv__", "mpi_recv_f08ts_"])
def test_a_rank_that_only_hands_a_delay_on_is_not_blamed(write, entry):
    made = Job(4).node("node1")
    for rank in range(4):
        made.rank(rank, mpi_ms=800 * (rank > 0))
    receive = [made.site(rank, "MPI_Recv", "main@5") for rank in range(4)]
    send = [made.site(rank, "MPI_Send", "main@6") for rank in range(2)]
    made.late("late_sender", receive[1], send[0], 0, 800, "main@4 load@11 libc.so.6!read")
    for rank in (2, 3):
        spinning = f"main@5 libmpi.so.40!{entry} libopen-pal.so.40!opal_progress"
        made.late("late_sender", receive[rank], send[1], 0, 800, spinning)
    path = write(made)
    assert pick(rows(path, "mpi-delays"), "rank", "function", "call", "wait_ns") == [
        (1, "main", "MPI_Recv", 1600),
        (0, "load", None, 800),
    ]
    assert {row["doing"] for row in rows(path, "mpi-waits")} == {"load", "MPI_Recv in main"}
    assert findings(path)["late-rank"].startswith("Rank 0 holds the others up")


def test_each_functions_spread(result, write):
    columns = ("function", "mean_ns", "most_ns", "most_rank", "least_ns", "is_mpi")
    assert pick(rows(result, "mpi-balance"), *columns)[:2] == [
        ("solve", 525, 900, 2, 400, False),
        ("MPI_Recv", 135, 510, 3, 10, True),
    ]
    path = write(pair().compute(0, "main@5 dump@9", 0, 10))
    (row,) = rows(path, "mpi-balance")
    assert pick([row], "ranks", "mean_ns", "least_ns", "least_rank") == [(1, 5, 0, 1)]
    assert "much of this spread is chance" in warnings(path, "mpi-balance")


def test_nodes(result):
    columns = ("node", "ranks", "cpu_use", "sent_bytes", "clock_ahead_ns", "clock_source")
    assert pick(rows(result, "mpi-nodes"), *columns) == [
        ("node1", 2, 0.5, 80 * KIB, 0, "front end"),
        ("node2", 2, 0.5, 80 * KIB, 7000, "front end"),
    ]


def test_a_rank_takes_in_its_children_and_what_it_was_before_exec(write):
    made = Job(2).node("node1").rank(1, pid=50)
    made.processes = [(1, None, 50, "sh", 0, MS), (2, 1, 50, "app", MS, None)]
    made.processes += [(3, 2, 51, "gzip", MS, None), (4, None, 52, "mpirun", 0, None)]
    made.threads = [(id, id, pid, name, 0, None) for id, _, pid, name, *_ in made.processes]
    for id, _, _, name, *_ in made.processes:
        made.add(name, thread=id)
    path = write(made)
    kept = rows(path, "functions", "--rank", "1")
    assert {row["function"] for row in kept} == {"sh", "app", "gzip"}
    assert pick(rows(path, "functions", "--rank", "1", "--process", "gzip"), "function") == [
        ("gzip",)
    ]
    ranks = {row["name"]: row["rank"] for row in rows(path, "threads")}
    assert ranks == {"sh": 1, "app": 1, "gzip": 1, "mpirun": None}


@pytest.mark.parametrize("typed", ["4", "0,9", "3-1", "-1", "one", "", "1,"])
def test_a_list_that_means_no_rank_is_refused(result, typed):
    assert "no rank matches" in dwell("report", result, f"--rank={typed}", status=1).stderr


def test_the_summary_leads_to_the_late_rank(result):
    shown = summary(result)
    assert (
        "Rank 2, on node2, holds the others up: they wait for it for 1.49 s, 37% of all ranks' "
        "time. For 100% of that it is in solve (app.c:21)."
    ) in shown
    assert "parallel efficiency 52.5% · load balance 58.3% · communication 90.0%" in shown
    assert "MPI_Allreduce 33.0% · converged (app.c:41)" in shown
    assert "MPI_" not in shown.partition("Top functions")[2]
    assert shown.endswith("--view mpi-waits")
    assert summary(result, "--rank", "0-1").endswith("--view mpi-sites --rank 0-1")


def test_time_that_was_not_sampled_is_not_taken_for_the_programs_own(write):
    made = pair().compute(0, "main@5 solve@21", 0, 100).add("[not sampled]", 300)
    top, _, rest = summary(write(made)).partition("Top functions")[2].partition("Data quality")
    assert "100%" in top and "[not sampled]" not in top and "is [not sampled]" in rest


def test_findings_tell_uneven_work_from_costly_communication(tmp_path):
    def find(name, *mpi_ms):
        made = pair()
        for rank, ms in enumerate(mpi_ms):
            made.compute(rank, "main@5 solve@21", 0, 1000 - ms)
            made.step(made.site(rank, "MPI_Bcast", "main@6"), 1000 - ms, 1000, "collective", 0)
        return findings(made.write(tmp_path / name))

    assert find("healthy", 50, 100) == {}
    assert find("uneven", 50, 650) == {
        "rank-imbalance": "The ranks are unevenly loaded: rank 0 is outside MPI for 950 ms, "
        "against a mean of 650 ms. The most uneven function is solve."
    }
    assert find("chatty", 600, 600) == {
        "communication": "Even the busiest rank spends 60% of the run in MPI. Of all time there, "
        "100% is in MPI_Bcast, from main (app.c:6)."
    }


def test_what_the_trace_budget_cut_is_said_where_it_matters(write):
    made = pair(untraced_calls=1, untraced_ms=300, budget_spent_ms=400)
    site = made.site(0, "MPI_Send", "main@5")
    made.step(site, 300, 400, "send", 1, bytes=8)
    path = write(made.step(site, 500, 800, "send", 1, bytes=8, traced=False))
    said = "75.0% of the time in MPI, were counted but not traced: the trace budget of 1,000,000"
    assert pick(rows(path, "mpi-matrix"), "messages", "bytes") == [(2, 16)]
    assert warnings(path, "mpi-matrix") == warnings(path, "mpi-waits", "--to", "0.3") == ""
    assert said in warnings(path, "mpi-waits") and said in summary(path)
    assert said in warnings(path, "mpi-matrix", "--from", "0.1")


def test_doubts_about_waits(tmp_path):
    own = node_of(4, "node1", [0, 1]).write(tmp_path / "own")
    assert "`dwell merge`" in warnings(own, "mpi-waits")
    assert {row["wait_ns"] for row in rows(own, "mpi-ranks")} == {None}
    path = lopsided(unmatched_messages=5, early_messages=2).write(tmp_path / "rough")
    said = warnings(alter(path, f"UPDATE nodes SET clock_error_ns = id * {10 * MS}"), "mpi-waits")
    assert "5 sends or receives lack their other half" in said
    assert "2 messages seemed to arrive before they were sent" in said
    assert "node2 is aligned to within 20.0 ms, and the mean wait between nodes is 50.0 ms" in said
    assert "clock of" not in warnings(alter(path, "UPDATE ranks SET node = 2"), "mpi-waits")


def test_a_diff_says_when_the_numbers_of_ranks_differ(result, write):
    said = dwell("diff", result, write(lopsided(size=6)))
    assert "numbers of ranks: 4 in" in " ".join((said.stdout + said.stderr).split())


def test_two_jobs_are_judged_apart(write):
    path = write(Job(1).node("node1").rank(0, mpi_ms=500).rank(1, 0, 400, world=2, mpi_ms=0))
    assert pick(rows(path, "mpi-efficiency"), "parallel_efficiency") == [(0.5,), (1,)]
    assert "several MPI jobs" in warnings(path, "mpi-calls")


def test_results_without_ranks_say_why(tmp_path):
    plain = typical().write(tmp_path / "plain")
    for view in VIEWS:
        document = report(plain, f"mpi-{view}")
        assert document["rows"] == [] and "MPI was not recorded" in document["warnings"][0]
    assert rows(plain, "summary")[0]["parallel_efficiency"] is None
    assert "MPI_Init" in summary(typical(analyses="hotspots,mpi").write(tmp_path / "serial"))


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM ranks WHERE rank = 2",
        "DELETE FROM nodes WHERE id = 2",
        "UPDATE ranks SET rank = -5",
        "UPDATE ranks SET end_ns = -1",
        "UPDATE mpi_sites SET kind = 99",
        "UPDATE mpi_sites SET total_ns = 1 << 62",
        "UPDATE mpi_wait_totals SET late_site = late_site + 1000",
        "UPDATE events SET entries = x'00'",
        "DROP TABLE mpi_pairs",
    ],
)
def test_damage_is_named(write, damage):
    path = alter(write(lopsided()), damage)
    done = dwell("report", path, "--view", "mpi-ranks", "--to", "2", status=1)
    assert "the result is damaged" in done.stderr
