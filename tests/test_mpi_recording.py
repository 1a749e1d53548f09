"""A rank's books, and their recorder: exact totals whatever becomes of the detail, or the rank."""

import os
import re
import shutil
import signal
import urllib.request
from collections import Counter
from pathlib import Path

import pytest
from harness import MILLISECOND, await_ready, query, report, wait_until

pytestmark = pytest.mark.modes("auto")

SIZES = (0, 1, 4, 9, 16)
RING_STEPS = 65536


@pytest.fixture
def acts(profiler, mpi_program):
    """A job of one rank, which needs no launcher."""
    profiler.environment |= {
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self",
        "OMPI_MCA_ess_singleton_isolated": "1",
    }
    return mpi_program("acts.c", "openmpi", "-fopenmp")


def total(recording, call, column="calls", *filters):
    return sum(row[column] for row in recording.rows("mpi-calls", *filters) if row["call"] == call)


def only_rank(recording, *filters):
    (rank,) = recording.rows("mpi-ranks", *filters)
    return rank


def warnings_of(recording, view):
    return " ".join(report(recording.path, view)["warnings"])


def assert_passed(recording, count):
    """The totals are those of the act pass=COUNT."""
    sent = count // len(SIZES) * sum(SIZES)
    (site,) = (row for row in recording.rows("mpi-calls") if row["call"] == "MPI_Sendrecv")
    assert (site["function"], site["calls"]) == ("echo", count)
    assert site["sent_bytes"] == site["received_bytes"] == sent
    (pair,) = recording.rows("mpi-matrix")
    assert (pair["from"], pair["to"], pair["messages"], pair["bytes"]) == (0, 0, count, sent)
    sizes = {row["from_bytes"]: row["messages"] for row in recording.rows("mpi-sizes")}
    assert sizes == dict.fromkeys((0, 1, 4, 8, 16), 2 * count // len(SIZES))


def traced(recording, call):
    """A range of time is answered from the single calls."""
    return total(recording, call, "calls", "--from", "0.000001")


def go_on(process):
    process.stdin.write("\n")
    process.stdin.flush()


def wait_for_stored_calls(result, count):
    has_sites = "SELECT 1 FROM sqlite_master WHERE name = 'mpi_sites'"
    wait_until(lambda: result.exists() and query(result, has_sites))
    calls = "SELECT sum(calls) FROM mpi_sites WHERE call = 'MPI_Sendrecv'"
    wait_until(lambda: query(result, calls) == [(count,)])


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())


@pytest.mark.parametrize("clock", ["", "monotonic"])
def test_within_the_budget_every_call_is_traced(profiler, acts, clock):
    profiler.environment["DWELL_TRACE_CLOCK"] = clock
    recording = profiler.record("--trace-budget", 3000, acts, "pass=1000", "poll=20000")
    assert_passed(recording, 1000)
    assert total(recording, "MPI_Iprobe") == traced(recording, "MPI_Iprobe") == 20000
    assert traced(recording, "MPI_Sendrecv") == 1000
    assert only_rank(recording)["untraced_calls"] == 0
    assert "MPI" not in recording.warnings


@pytest.mark.parametrize("budget", [0, 101])
def test_past_the_budget_totals_stay_exact_and_the_loss_is_said(profiler, acts, budget):
    recording = profiler.record("--trace-budget", budget, acts, "pass=5000")
    assert_passed(recording, 5000)
    # MPI_Init takes one step, and each MPI_Sendrecv two.
    assert traced(recording, "MPI_Sendrecv") == budget // 2
    rank = only_rank(recording)
    assert rank["untraced_calls"] == rank["calls"] - (budget + 1) // 2
    said = warnings_of(recording, "mpi-waits")
    assert f"{rank['untraced_calls']:,} MPI calls" in said and f"trace budget of {budget} " in said
    sliced = only_rank(recording, "--from", "0.000001")
    assert sliced["mpi_ns"] == rank["mpi_ns"] > 0


def test_a_rank_never_waits_for_a_recorder_that_has_stopped(profiler, acts):
    process = profiler.start("-a", "mpi", acts, "pass=5", "line", "pass=100000", "line", "pass=5")
    await_ready(process)
    wait_for_stored_calls(profiler.result, 5)
    stop(process.pid)
    go_on(process)
    await_ready(process)
    process.send_signal(signal.SIGCONT)
    wait_for_stored_calls(profiler.result, 100005)
    recording = profiler.collect(process)
    assert total(recording, "MPI_Sendrecv") == 100010
    assert traced(recording, "MPI_Sendrecv") == 10 + RING_STEPS // 2
    assert only_rank(recording)["untraced_calls"] == 100000 - RING_STEPS // 2
    assert "faster than they could be stored" in warnings_of(recording, "mpi-waits")


def test_each_call_has_its_own_stack(profiler, acts, mpi_program):
    for name, flags in ("first.so", ()), ("second.so", ("-DOTHER",)):
        plugin = mpi_program("relay_plugin.c", "openmpi", "-shared", "-fPIC", *flags)
        shutil.copy(plugin, profiler.folder / name)
    profiler.environment["ONE_THREAD"] = "1"
    recording = profiler.record("-a", "mpi", acts, "twins=2", "twins=100", "plugins", "escape=7")
    first_address, second_address = recording.done.stdout.split()
    assert first_address == second_address
    expected = {"left": 20, "right": 40, "first": 10, "other": 20, "escape": 7, "main": 97}
    found = {
        name: total(recording, "MPI_Sendrecv", "calls", "--function", name) for name in expected
    }
    assert found == expected
    assert total(recording, "MPI_Send") == 1


def test_full_tables_keep_the_totals_and_are_said(profiler, acts):
    recording = profiler.record("-a", "mpi", acts, "branch=15", "tags=70000")
    calls = Counter()
    for row in recording.rows("mpi-calls"):
        calls[row["call"], row["function"]] += row["calls"]
    assert calls["MPI_Sendrecv", "echo"] > 31000
    assert calls["MPI_Sendrecv", "echo"] + calls["MPI_Sendrecv", "[no stack]"] == 2**15 + 70000
    assert "too many different stacks" in recording.warnings
    assert "too many different tags" in recording.warnings


def test_threads_call_at_once_and_come_and_go(profiler, acts):
    recording = profiler.record("-a", "mpi", acts, "threads=4000", "brief=1100")
    calls = 4 * 4000 + 1100
    assert total(recording, "MPI_Sendrecv") == traced(recording, "MPI_Sendrecv") == calls
    (pair,) = recording.rows("mpi-matrix")
    assert (pair["messages"], pair["bytes"]) == (calls, 2 * calls)
    assert (
        total(recording, "MPI_Sendrecv", "calls", "--thread", only_rank(recording)["pid"]) == 4000
    )
    assert query(recording.path, "SELECT value FROM run WHERE key = 'unmatched_messages'") == [(0,)]


def test_time_with_two_threads_in_mpi_counts_once(profiler, acts):
    recording = profiler.record("-a", "mpi", acts, "overlap=200")
    rank = only_rank(recording)
    assert rank["mpi_ns"] == pytest.approx(int(recording.done.stdout), rel=0.1)
    assert rank["compute_ns"] >= 200 * MILLISECOND
    assert total(recording, "MPI_Recv", "total_ns") > 1.5 * rank["mpi_ns"]


def test_children_leave_the_books_alone_and_an_exec_closes_them(profiler, acts):
    recording = profiler.record("-a", "mpi", acts, "pass=50", "children", "pass=50", "exec")
    assert recording.done.stdout == "replaced\n"
    assert total(recording, "MPI_Sendrecv") == traced(recording, "MPI_Sendrecv") == 100
    assert total(recording, "MPI_Send") == 0
    assert only_rank(recording)["end"] == "died"


@pytest.mark.modes("denied")
def test_a_killed_rank_loses_nothing_and_keeps_its_open_call(profiler, acts):
    process = profiler.start("-a", "mpi", acts, "pass=500", "poll=30", "block")
    pid = await_ready(process)
    wait_for_stored_calls(profiler.result, 500)
    wait_until(lambda: query(profiler.result, "SELECT * FROM mpi_open_calls WHERE leeway & 8 = 0"))
    stop(pid)
    wait_until(lambda: query(profiler.result, "SELECT * FROM mpi_open_calls WHERE leeway & 16"))
    os.kill(pid, signal.SIGKILL)
    recording = profiler.collect(process, 128 + signal.SIGKILL)
    assert_passed(recording, 500)
    assert traced(recording, "MPI_Iprobe") == 30
    (blocked,) = (row for row in recording.rows("mpi-calls") if row["unfinished"])
    assert (blocked["call"], blocked["function"]) == ("MPI_Recv", "listen_for")
    assert blocked["total_ns"] >= 500 * MILLISECOND
    assert query(profiler.result, "SELECT peers FROM mpi_open_calls WHERE leeway & 16") == [("0",)]
    assert only_rank(recording)["end"] == "died"


def test_figures_from_before_a_wild_write_are_kept(profiler, acts):
    process = profiler.start("-a", "mpi", acts, "pass=500", "line", "scribble=0", "pass=500")
    await_ready(process)
    wait_for_stored_calls(profiler.result, 500)
    recording = profiler.collect(process)
    assert_passed(recording, 500)
    assert "wrote over Dwell's memory" in recording.warnings


@pytest.mark.parametrize("seed", range(1, 5))
def test_any_scribbling_leaves_a_result_that_can_be_read(profiler, acts, seed):
    scribbles = (f"scribble={seed}", "pass=500", "poll=5", f"scribble={seed + 4}")
    recording = profiler.record("-a", "mpi", acts, "branch=4", "pass=500", *scribbles)
    assert "Data quality" in recording.done.stderr
    for view in ("mpi-calls", "mpi-matrix", "mpi-sizes", "mpi-waits", "mpi-ranks"):
        report(recording.path, view, "--from", "0.000001")


def test_scribbling_on_calls_that_are_yet_to_be_read(profiler, acts):
    unread = ("pass=2000", "scribble=2")
    process = profiler.start("-a", "mpi", acts, "pass=500", "line", *unread, "line")
    await_ready(process)
    wait_for_stored_calls(profiler.result, 500)
    stop(process.pid)
    print(file=process.stdin, flush=True)
    await_ready(process)
    process.send_signal(signal.SIGCONT)
    recording = profiler.collect(process)
    assert total(recording, "MPI_Sendrecv", "calls", "--from", "0.000001") >= 500
    assert "wrote over Dwell's memory" in recording.warnings


@pytest.mark.modes("kernel", "denied")
def test_other_analyses_and_openmp_combine_with_it(profiler, acts):
    # At this rate, the rings outlast a sanitized recorder's first look at MPI's libraries.
    analyses = ("-F", 250, "-a", "mpi,heap,threading,io,calls")
    recording = profiler.record(*analyses, acts, "everything=50")
    assert total(recording, "MPI_Sendrecv", "calls", "--function", "pass") == 100
    (block,) = (row for row in recording.rows("heap") if row["function"] == "allocate")
    assert block["leaked_bytes"] == 12345
    (file,) = (row for row in recording.rows("io") if row["file"].endswith("/written"))
    assert file["written_bytes"] == 777
    calls = {(row["caller"], row["callee"]): row["calls"] for row in recording.rows("calls")}
    assert calls["pass", "echo"] == 100
    assert any("everything" in row["waiter"] for row in recording.rows("locks"))
    workers = recording.rows("threads", "--function", "crunch")
    assert len([row for row in workers if row["cpu_ns"] > 40 * MILLISECOND]) == 2


def test_a_pause_leaves_out_just_its_own_calls(profiler, acts):
    monitor = (profiler.dwell, "monitor", "-o", profiler.result, "--")
    process = profiler.start_plain(*monitor, acts, "pass=10", "line", "tags=7", "line", "twins=0")
    site, token = re.search(r"(http://\S+/)(\?\S+)", process.stderr.readline()).groups()
    await_ready(process)
    (part,) = profiler.folder.glob("*/*.dwell")
    wait_for_stored_calls(part, 10)

    urllib.request.urlopen(f"{site}pause{token}", b"").close()
    wait_until(lambda: query(part, "SELECT 1 FROM ranks WHERE paused_ns > 0"))
    collected = "SELECT end_ns - start_ns - paused_ns FROM ranks"
    before = query(part, collected)
    go_on(process)
    await_ready(process)
    urllib.request.urlopen(f"{site}resume{token}", b"").close()
    wait_until(lambda: query(part, collected) > before)

    recording = profiler.collect(process)
    assert total(recording, "MPI_Sendrecv") == traced(recording, "MPI_Sendrecv") == 10 + 30
    assert recording.rows("mpi-matrix")[0]["messages"] == 10 + 30
    assert only_rank(recording)["paused_ns"] > 0
    assert "Collection was paused" in recording.warnings


def test_the_load_counts_each_byte_once_and_rdma_too(profiler, acts, unshare):
    """On a mock of /sys, since no test machine has such a port."""
    port = "/sys/class/infiniband/hca0/ports/1/counters"
    script = (
        f"mount -t tmpfs none /sys/class; mkdir -p {port}; ln -s $PWD/port_xmit_data {port};"
        f'ln -s $PWD/port_rcv_data {port}; exec "$@"'
    )
    profiler.wrapper = [*unshare, "--net", "sh", "-ec", script, "-"]

    def count(sent, received):
        for name, words in ("port_xmit_data", sent), ("port_rcv_data", received):
            (profiler.folder / "next").write_text(f"{words}\n")
            (profiler.folder / "next").rename(profiler.folder / name)

    count(5000, 70)
    process = profiler.start("-a", "mpi", acts, "line", "everything=0")
    await_ready(process)
    count(6000, 100)
    recording = profiler.collect(process)
    (node,) = recording.rows("mpi-nodes")
    assert (node["sent_bytes"], node["received_bytes"]) == (4000, 120)
    assert node["cpus"] == os.cpu_count()
    assert node["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert 0 < node["peak_bytes"] < node["memory_bytes"]
    busy_ns = node["cpu_use"] * node["cpus"] * (node["end_ns"] - node["start_ns"])
    assert busy_ns > 0.5 * recording.cpu_ns
