"""An MPI job in the viewer: its tables are those of `dwell report`, and they lead to the cause."""

from collections import Counter, defaultdict

import pytest
from cluster import local_launcher
from harness import DWELL, rows, run
from made_mpi import ENDS, lopsided, node_of
from made_results import MS, alter, dwell
from test_mpi_hangs import hung_job, recv
from test_viewer_input import HOSTILE, SHOWN, visit_every_panel
from test_viewer_numbers import reported
from viewer import LANE_HEIGHT

CALLS = ("total_ns", "calls", "sent_bytes", "received_bytes")
RANKS = ("compute_ns", "mpi_ns", "wait_ns", "caused_ns", "calls", "sent_bytes")
LOADS = ("ranks", "cpus", "peak_bytes", "received_bytes", "sent_bytes")
CLOCKS = ("clock_ahead_ns", "clock_faster_ppb", "clock_error_ns")
SPREAD = ("excess_ns", "least_ns", "mean_ns", "most_ns")
# By view: the panel, its table, the columns that name a row, and those that add up under that name.
TABLES = {
    "mpi-waits": ("MPI waits", "MPI waits", ("pattern", "call", "caused_by"), ("wait_ns", "waits")),
    "mpi-delays": ("Delays", "Delays", ("rank", "node", "function", "place", "call"), ("wait_ns",)),
    "mpi-sites": ("MPI calls", "MPI calls", ("call", "function", "place"), CALLS),
    "mpi-matrix": ("Matrix", "Pairs", ("from", "to"), ("messages", "bytes")),
    "mpi-balance": ("Balance", "Balance", ("function", "module"), SPREAD),
    "mpi-ranks": ("Ranks", "Ranks", ("rank", "node", "end"), RANKS),
    "mpi-nodes": ("Nodes", "Nodes", ("node", "clock_source"), (*LOADS, *CLOCKS)),
}
PATTERNS = {"wait_at_collective": "collective"}
EFFICIENCIES = ("parallel_efficiency", "load_balance", "communication_efficiency")
# A job's timeline has a second graph, two lanes high or nearly.
RANK_0 = 40 / LANE_HEIGHT


def summed(table, view):
    *_, names, amounts = TABLES[view]
    sums = defaultdict(Counter)
    for row in table:
        if "pattern" in row:
            row["pattern"] = PATTERNS.get(row["pattern"], row["pattern"]).replace("_", " ")
        sums[tuple(row[name] for name in names)].update({name: row[name] or 0 for name in amounts})
    return {key: dict(each) for key, each in sums.items() if any(each.values())}


def assert_same(viewer, result, view, filters, rel=0):
    """Shares of a range round row by row, so they may differ by some nanoseconds."""
    panel, table, *_ = TABLES[view]
    viewer.show(panel)
    found = summed(viewer.all_rows(table), view) if viewer.grid(table).count() else {}
    expected = summed(reported(result, view, *filters), view)
    assert found.keys() == expected.keys(), view
    for key, amounts in expected.items():
        for name, amount in amounts.items():
            slack = 50 if name.endswith("_ns") else 0
            assert found[key][name] == pytest.approx(amount, abs=slack, rel=rel), (view, key, name)
    return len(found)


def assert_all_same(viewer, result, filters):
    viewer.page.setViewportSize(width=900, height=2400)
    viewer.open(result, *filters)
    (job,) = rows(result, "mpi-efficiency", *filters)
    shown = viewer.page.locator(".figures").first().innerText()
    shares = [
        float(line[:-1]) / 100
        for line in shown.splitlines()
        if line[-1:] == "%" and " " not in line
    ]
    assert shares == pytest.approx([job[name] for name in EFFICIENCIES], abs=0.0011)
    assert sum(assert_same(viewer, result, view, filters) for view in TABLES) >= 8


def assorted():
    """The lopsided job, and then transfers that count elsewhere than where they end."""
    made = lopsided(elapsed_ns=1000 * MS)
    made.threads.append((9, 2, 109, "helper", 0, 1000 * MS))
    post, wait, poll, get = (
        made.site(1, call, f"helper@{line}")
        for line, call in enumerate(["MPI_Irecv", "MPI_Wait", "MPI_Test", "MPI_Get"], 50)
    )
    for start in range(5, 1000, 200):
        made.step(post, start, start + 1, thread=9)
        made.step(poll, start + 2, start + 12, thread=9, calls=40, gap_ms=6)
        made.step(
            wait, start + 14, start + 30, "receive", 3, 7, 300, thread=9, posted=(post, start)
        )
        made.step(get, start + 31, start + 32, "get", 2, bytes=64, thread=9)
    return made


@pytest.mark.parametrize(
    "filters", ["", "--rank 1-2 --function exchange", "--from 110.5ms --to 777ms"]
)
def test_tables(viewer, tmp_path, filters):
    assert_all_same(viewer, assorted().write(tmp_path / "r.dwell"), filters.split())


def test_a_thread_stands_for_its_rank_where_figures_have_no_threads(viewer, tmp_path):
    result = assorted().write(tmp_path / "r.dwell")
    viewer.open(result, "--thread", "helper")
    assert assert_same(viewer, result, "mpi-sites", ["--thread", "helper"]) == 4
    assert assert_same(viewer, result, "mpi-matrix", ["--thread", "helper"]) == 1
    assert assert_same(viewer, result, "mpi-nodes", ["--rank", "1"]) == 1
    viewer.show("Ranks")
    assert "choosing a thread keeps all of its rank" in viewer.text()


def test_ranks_whose_recording_stopped_are_not_judged(viewer, tmp_path):
    made = lopsided().node("node3", finished=False).rank(4, end_ms=100, end="running")
    viewer.open(made.write(tmp_path / "r.dwell"))
    assert "Load balance\n58.3%" in viewer.text().replace("\n\n", "\n")
    assert "leave out 1 rank whose recording stopped early" in viewer.text()


def test_ranks_of_one_number_in_two_jobs_are_summed(viewer, tmp_path):
    result = lopsided().write(tmp_path / "r.dwell")
    alter(result, "UPDATE ranks SET world = 2, rank = rank - 2 WHERE rank >= 2")
    assert assert_same(viewer.open(result), result, "mpi-balance", []) == 4
    assert "several MPI jobs" in viewer.text() and "rank 0 of job 2" in viewer.text(".timeline")


def test_a_real_job(viewer, mpi_program, tmp_path):
    result = tmp_path / "r.dwell"
    program = mpi_program("steered.c", "openmpi")
    run(
        DWELL,
        "monitor",
        "-q",
        "-o",
        result,
        "--",
        *local_launcher("openmpi", 3),
        program,
        input="q",
    )
    assert_all_same(viewer, result, [])
    (first, *_) = (row for row in rows(result, "mpi-sites") if row["call"] == "MPI_Sendrecv")
    viewer.show("MPI calls")
    viewer.grid("MPI calls").getByText("MPI_Sendrecv").click()
    sizes = viewer.role("listitem", within=viewer.role("region", "Message sizes"))
    assert sizes.getAttribute("title").startswith("4.00 KiB to under 8.00 KiB: ")
    assert f"Calls\n{first['calls']}, on 3 ranks" in viewer.text(".detail")


@pytest.fixture
def job(viewer, tmp_path):
    return viewer.open(lopsided().write(tmp_path / "r.dwell"))


def test_from_the_summary_to_the_late_line_by_pointer(job):
    assert "Rank 2, on node2, holds the others up" in job.text(".findings")
    top = job.role("region", "Top functions").innerText()
    assert "solve" in top and "100%" in top and "MPI_" not in top
    job.role("button", "See the evidence").first().click()
    assert job.rows("MPI waits")[0]["caused_by"] == 2
    assert "Waiting\nranks 0-1" in job.text(".detail")
    job.click("Show it on the timeline")
    assert "collective, 50.0 ms" in job.tooltip_at(job.timeline_point(0.5, RANK_0))
    job.role("button", within=job.role("region", "Meanwhile rank 2 was mostly in")).click()
    assert job.current_line().strip() == "statement(21);"


def test_from_the_delays_to_the_late_line_by_keyboard(job):
    job.press("4")
    job.grid("Delays").waitFor()
    job.press("Enter")
    assert job.current_line().strip() == "statement(21);"
    assert job.text(".filters") == "rank 2"

    def ranks_after_typing(text):
        job.press("r")
        job.page.keyboard.type(text + "\n")
        return [row["rank"] for row in job.rows("Ranks")]

    job.show("Ranks")
    assert ranks_after_typing("0,2-3") == [0, 2, 3]
    assert ranks_after_typing("7") == [0, 2, 3]
    assert job.evaluate(".rank-field", "(field) => field.validationMessage") == "No such rank"


def test_arrows(job):
    """Rank 2 sends at 90 ms, and rank 3 has it at 92 ms."""
    job.visit(f"{job.file.as_uri()}#window={80 * MS}-{100 * MS}")
    middle = job.timeline_point(0.55, RANK_0 + 2.5)
    told = job.tooltip_at(middle)
    for words in ("rank 2 → rank 3", "8.00 KiB", "MPI_Send at", "2.00 ms later", "for 49.0 ms"):
        assert words in told
    assert "→" not in job.tooltip_at(job.timeline_point(0.8, RANK_0 + 2.5))
    assert "For\nrank 2's MPI_Send" in job.tooltip_at(job.timeline_point(0.2, RANK_0 + 3))
    colours = [job.timeline_colour(0.1, RANK_0 + rank, below=4) for rank in (2, 3)]
    assert colours == ["running", "mpi-wait"]
    job.role("checkbox", "Messages").click()
    assert "→" not in job.tooltip_at(middle)


def test_matrix_and_spread(job):
    job.show("Matrix")
    job.role("img", "Communication matrix").focus()
    job.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
    assert "rank 1 → rank 2\nMessages\n10\nBytes\n80.0 KiB" in job.role("tooltip").innerText()
    job.show("Balance")
    bars = job.page.locator(".rank-chart button").all()
    assert [bar.getAttribute("title") for bar in bars][1:3] == ["rank 1: 400 ms", "rank 2: 900 ms"]


def test_a_job_that_hung(viewer, tmp_path):
    made = hung_job([recv(1), recv(0), recv(0), "computing"])
    made.source = "".join(f"statement({line});\n" for line in range(1, 40))
    result = made.write(tmp_path / "r.dwell")
    viewer.open(result).role("button", "See the evidence").first().click()
    assert "Deadlock: rank 0 waits in MPI_Recv for rank 1" in viewer.text()
    found, expected = viewer.rows("Hangs"), rows(result, "mpi-hangs")
    assert found == [{name: row[name] for name in found[0]} for row in expected]
    assert "never returned" in viewer.tooltip_at(viewer.timeline_point(0.5, RANK_0))
    viewer.press("Enter")
    assert viewer.current_line() == "statement(31);"


def test_one_nodes_own_result(viewer, tmp_path):
    result = node_of(4, "node2", [2, 3]).write(tmp_path / "r.dwell")
    texts = visit_every_panel(viewer.open(result))
    assert "dwell merge" in texts["MPI waits"] and "Hangs" not in texts


def test_users_text_stays_text(viewer, tmp_path):
    made = lopsided()
    made.open_call(made.site(0, "MPI_Recv", "main@6"), 0, "all", "1")
    result = made.write(tmp_path / "r.dwell")
    for names in ("nodes SET name", "functions SET name", "files SET path", "threads SET name"):
        alter(result, f"UPDATE {names} = '{HOSTILE}'")
    alter(
        result,
        f"UPDATE mpi_sites SET call = '{HOSTILE}'; UPDATE ranks SET ending = {ENDS.index('died')}",
    )
    viewer.open(result)
    for panel in ("Hangs", "Efficiency", "MPI waits", "Delays", "MPI calls", "Ranks", "Nodes"):
        viewer.show(panel)
        assert SHOWN[9:] in viewer.text() and viewer.page.locator("img").count() == 0, panel
    assert SHOWN in viewer.tooltip_at(viewer.timeline_point(0.03, RANK_0))
    assert "onerror" not in viewer.file.read_text()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """It has more calls, waits and messages than a page takes. Rank 100 is slow."""
    folder = tmp_path_factory.mktemp("large")
    shape = ("--nodes", 8, "--ranks", 32, "--slow", 100, "--peers", 2, "--skew", 0)
    times = ("--seconds", 2.5, "--round", 0.01, "--frequency", 100)
    run(DWELL.parent / "tests/replay/replay", *shape, *times, "--folder", folder / "nodes")
    dwell("merge", "-o", folder / "r.dwell", folder / "nodes")
    return folder / "r.dwell"


def test_a_job_beyond_the_pages_bounds(viewer, large):
    viewer.open(large, state="view=mpi-efficiency")
    assert "The timeline has only the longest" in viewer.text()
    assert "Each row is the one of 2 ranks that computes most." in viewer.text()
    box = viewer.role("img", "Ranks by time").boundingBox()
    told = viewer.tooltip_at((box["x"] + box["width"] / 2, box["y"] + 20 + 101))
    assert "rank 100\nCompute\n85.0%" in told

    viewer.visit(f"{viewer.file.as_uri()}#ranks=100&window={500 * MS}-{510 * MS}")
    assert "MPI_Allreduce" in viewer.tooltip_at(viewer.timeline_point(0.95, RANK_0))

    viewer.page.setViewportSize(width=900, height=8000)
    viewer.visit(f"{viewer.file.as_uri()}#range={510 * MS}-{1990 * MS}")
    for view in ("mpi-sites", "mpi-ranks"):
        assert_same(viewer, large, view, ["--from", "510ms", "--to", "1990ms"], rel=0.03)
        assert "is an estimate" in viewer.text()
    viewer.show("Matrix")
    assert "totals for the whole run" in viewer.text()


def test_a_page_for_some_ranks_has_all_of_theirs(viewer, large):
    filters = ["--rank", "99-101", "--from", "510ms", "--to", "1990ms"]
    viewer.open(large, *filters)
    for view in ("mpi-sites", "mpi-waits", "mpi-matrix"):
        assert assert_same(viewer, large, view, filters) > 2
        assert "the page" not in viewer.text().lower()
    assert "not every call" not in viewer.text(".timeline")
