"""`dwell merge`, on made results of nodes. Real jobs are merged in the tests that record them."""

import json
import os
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from harness import DWELL, IS_ROOT, NOBODY, ORDINARY_USER, ROOT, query, rows, run
from made_counters import Counting
from made_mpi import EPOCH_NS, node_of
from made_results import MS, Builder, alter, counted, dwell, pick, threaded

FROZEN_JOB = ROOT / "tests/results/version-1-mpi.dwell"
FROZEN = sorted(set(FROZEN_JOB.parent.glob("*.dwell")) - {FROZEN_JOB})
LATER_MS = 250


def as_node(path, number, later_ms=0):
    """Makes an ordinary result that of a node without ranks."""
    life = f"0, {1000 * MS}, 1, {number}, {EPOCH_NS + later_ms * MS}"
    node = f"INSERT INTO nodes VALUES (1, 'node{number}', 4, 0, {life}, 0, 0, 0, 0)"
    return alter(
        path, "PRAGMA synchronous = OFF;" + (ROOT / "src/store/mpi.sql").read_text() + node
    )


def write_nodes(folder, *made, later_ms=0):
    folder.mkdir(exist_ok=True)
    for number, one in enumerate(made, 1):
        as_node(one.write(folder / f"{number}.dwell"), number, later_ms * (number - 1))
    return folder


def merge(*parts):
    merged = parts[0].parent / "merged.dwell"
    dwell("merge", *parts, "-o", merged, "-q")
    return merged


def stored_warnings(path):
    return dict(query(path, "SELECT topic, message FROM warnings"))


def copy_of(frozen, path):
    return shutil.copyfile(frozen, path)


def exchange(rank, size=2, name=None, world=1, **node):
    """Rank 1 solves for 800 ms and then sends to rank 0, which has waited since 400."""
    made = node_of(size, name or f"node{rank + 1}", [], **node).rank(rank, pid=100, world=world)
    made.compute(rank, "main@5 solve@21", 0, 800 if rank else 400)
    if rank:
        made.step(made.site(rank, "MPI_Send", "main@6"), 800, 801, "send", 0, bytes=8)
    else:
        made.step(made.site(rank, "MPI_Recv", "main@7"), 400, 802, "receive", 1, bytes=8)
    return made.slice(rank, 0, 1000, 1 if rank else 402).load(0, 1000, 900).reading(1, 3, 2)


@pytest.fixture
def parts(tmp_path):
    folder = tmp_path / "节点 parts"
    folder.mkdir()
    for rank in (0, 1):
        exchange(rank).write(folder / f"node{rank + 1}.7.dwell")
    return folder


@pytest.fixture(scope="module")
def views():
    listed = dwell("report", "--help").stdout.partition("\nViews")[2]
    names = re.findall(r"^  ([a-z-]+) ", listed, re.MULTILINE)
    return [name for name in names if not name.startswith("mpi-")]


def shown(path, view, *filters):
    done = run(DWELL, "report", path, "--view", view, "--format", "json", *filters, check=False)
    return json.loads(done.stdout) if done.stdout else None


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda path: path.stem)
def test_merging_one_part_in_place_changes_no_view(frozen, views, tmp_path):
    part = as_node(copy_of(frozen, tmp_path / "part.dwell"), 1)
    hottest = ("--function", rows(part, "functions")[0]["function"])
    calls = [(view, *hottest * (view in ("annotate", "callers", "callees"))) for view in views]
    calls += [(view, "--from", "20ms") for view in ("functions", "waits", "concurrency", "io")]
    before = {call: shown(part, *call) for call in calls}
    before = {call: table for call, table in before.items() if table and table["rows"]}
    dwell("merge", part, "-o", part, "-q")
    assert query(part, "SELECT value FROM run WHERE key = 'unmatched_messages'") == [(0,)]
    assert {call: shown(part, *call) for call in before} == before and len(before) > 10
    assert os.listdir(tmp_path) == ["part.dwell"] and part.stat().st_mode & 0o777 == 0o600


# A view's key, and the columns that add up.
SUMS = {
    "functions": ("function module file line", "self_ns total_ns samples calls"),
    "lines": ("file line function source", "self_ns total_ns"),
    "modules": ("module build_id", "self_ns total_ns"),
    "loops": ("function address", "self_ns"),
    "threads": ("pid tid", "cpu_ns ready_ns blocked_ns lifetime_ns"),
    "utilization": ("function", "poor_ns ok_ns ideal_ns over_ns spin_ns"),
    "waits": ("stack reason", "wait_ns waits unfinished"),
    "locks": ("object waiter holder", "wait_ns waits"),
    "io": ("file kind", "read_bytes written_bytes wait_ns calls"),
    "calls": ("caller callee", "calls"),
    "timings": ("function", "calls total_ns"),
    "heap": ("function", "allocations allocated_bytes peak_bytes leaked_bytes"),
    "counters": ("event", "count"),
    "regions": ("name", "count total_ns self_ns"),
}


def sums(paths, view, *filters):
    keys, columns = (names.split() for names in SUMS[view])
    total = Counter()
    for row in (row for path in paths for row in rows(path, view, *filters)):
        for column in columns:
            total[(*(str(row[key]) for key in keys), column)] += row[column] or 0
    return +total


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """Two nodes for each frozen result, and a job. Returns the parts, and their merge."""
    folder = tmp_path_factory.mktemp("everything") / "parts"
    folder.mkdir()
    for number, frozen in enumerate(2 * FROZEN):
        as_node(copy_of(frozen, folder / f"frozen{number}.dwell"), 10 + number)
    with_code = folder / f"frozen{FROZEN.index(FROZEN[0].with_stem('version-1-code'))}.dwell"
    alter(with_code, "INSERT INTO unlisted VALUES (1, 'it is too large')")
    for rank in (0, 1):
        made = exchange(rank)
        made.open_call(made.site(rank, "MPI_Barrier", "main@9"), 900, "collective")
        made.write(folder / f"job{rank}.dwell")
    return sorted(folder.iterdir()), merge(folder)


def test_no_table_or_kind_of_block_is_lost(everything):
    """A new table fails this until the merge copies it, and a part here has rows of it."""
    parts, merged = everything
    schema = "".join(path.read_text() for path in (ROOT / "src/store").glob("*.sql"))
    tables = re.findall(r"CREATE TABLE (\w+)", schema)
    empty = {table for table in tables if not query(merged, f"SELECT 1 FROM {table} LIMIT 1")}
    assert empty == {"clock_readings", "open_waits"}
    kinds = re.findall(r"^    EVENTS_", (ROOT / "src/store/events.h").read_text(), re.MULTILINE)
    assert query(merged, "SELECT count(DISTINCT kind) FROM events") == [(len(kinds),)]
    assert query(merged, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda path: path.stem)
def test_views_of_two_nodes_add_up_and_share_their_code(frozen, tmp_path):
    one, other = (as_node(copy_of(frozen, tmp_path / f"{n}.dwell"), n) for n in (1, 2))
    merged = merge(one, other)
    for view in SUMS:
        once = sums([one], view)
        assert sums([merged], view) == once + once, view
    for table in ("modules", "locations", "stacks"):
        count = f"SELECT count(*) FROM {table}"
        assert query(merged, count) == query(one, count)


def test_unlike_nodes_add_up_over_time_too(everything):
    parts, merged = everything
    for filters in ((), ("--from", "20ms", "--to", "300ms")):
        assert sums([merged], "modules", *filters) == sums(parts, "modules", *filters)
    assert sums([merged], "waits") == sums(parts, "waits")


def test_a_job_becomes_an_ordinary_result(parts, tmp_path):
    before = {path: path.read_bytes() for path in parts.iterdir()}
    done = dwell("merge", parts, cwd=tmp_path)
    assert "solve" in done.stdout and "app.1.dwell" in done.stdout and done.stderr == ""
    assert {path: path.read_bytes() for path in parts.iterdir()} == before
    merged = tmp_path / "app.1.dwell"
    assert stored_warnings(merged) == {}
    places = "SELECT rank, nodes.name, pid FROM ranks JOIN process_nodes USING (process, node)"
    places += " JOIN nodes ON nodes.id = node JOIN processes ON processes.id = process"
    assert query(merged, places) == [(0, "node1", 100), (1, "node2", 100)]
    assert pick(rows(merged, "mpi-matrix"), "from", "to", "messages", "bytes") == [(1, 0, 1, 8)]
    waits = pick(rows(merged, "mpi-waits"), "pattern", "rank", "caused_by", "wait_ns")
    assert waits == [("late_sender", 0, 1, 400)]
    assert pick(rows(merged, "summary"), "processes", "threads", "cpu_ns") == [(2, 2, 1200)]


def test_times_move_to_one_clock(tmp_path):
    def made():
        return threaded().span("running", 0, 100).allocate("main@5", 1, 8, peak=8).heap(400)

    folder = write_nodes(tmp_path / "parts", made(), made(), later_ms=LATER_MS)
    merged, part = merge(folder), folder / "1.dwell"
    assert pick(rows(merged, "summary"), "elapsed_ns") == [(1000 + LATER_MS,)]
    for view in ("functions", "waits", "io"):
        first = sums([part], view, "--from", "300ms", "--to", "900ms")
        second = sums([part], view, "--from", "50ms", "--to", "650ms")
        assert sums([merged], view, "--from", "300ms", "--to", "900ms") == first + second
    assert query(merged, "SELECT peak_ns FROM heaps") == [(400 * MS,), ((400 + LATER_MS) * MS,)]
    lives = [row for row in rows(merged, "threads") if row["tid"] == 100]
    assert sorted(pick(lives, "start_ns", "lifetime_ns")) == [(0, 1000), (LATER_MS, 1000)]


def test_concurrency_is_that_of_the_whole_job(tmp_path):
    merged = merge(write_nodes(tmp_path / "parts", threaded(), threaded(), later_ms=100))
    assert pick(rows(merged, "concurrency"), "running", "elapsed_ns", "bin") == [
        (0, 600, "idle"),
        (1, 100, "poor"),
        (4, 100, "over"),
        (5, 100, "ok"),
        (8, 200, "ideal"),
    ]
    assert rows(merged, "summary")[0]["usable_millicpus"] == 8000


def test_facts_claim_only_what_holds_for_every_node(tmp_path):
    usual = {"cpus": 4, "rusage_user_ns": 5, "rusage_system_ns": 1, "major_faults": 1}
    lesser = {"sampler": "agent", "cpu_time_grade": "timer", "major_faults": None}
    lesser |= {"exit_status": 3, "analyses": "hotspots,io", "lost_samples": 7}
    first, second = Builder(**usual | {"sees_kernel": 1}), Builder(**usual | lesser)
    first.warnings = [("both", "It rained."), ("alike", "2 were lost.")]
    second.warnings = [("both", "It rained."), ("alike", "3 were lost."), ("one", "It snowed.")]
    merged = merge(write_nodes(tmp_path / "parts", first, second))
    expected = lesser | {"cpus": 8, "rusage_user_ns": 10, "sees_kernel": 0}
    facts, warnings = dict(query(merged, "SELECT * FROM run")), stored_warnings(merged)
    assert {key: facts[key] for key in expected} == expected
    assert warnings["both"] == "On every node: It rained."
    assert warnings["one"] == "On node2: It snowed."
    assert warnings["alike"] == "On node1: 2 were lost. Much the same on node2."
    assert "node2: The sampler is agent, but kernel on node1" in warnings["nodes-unlike-sampler"]
    assert "nodes-unlike-cpu_time_grade" in warnings and "nodes-unlike-frequency" not in warnings


def test_code_takes_the_best_names_that_any_node_has(tmp_path):
    """Made locations get their addresses in turn, so the first of each node is the same code."""
    stripped, whole = Builder(), Builder()
    stripped.module_facts["app"] = {"build_id": "ab", "names": "none", "path": "/local/app"}
    whole.module_facts["app"] = {"build_id": "ab"}
    stripped.add("app+0x10", 10).add("[kernel]!old_kernel", 1)
    stripped.add([stripped_only := "app+0x10@1"], 5)
    whole.add("solve@21", 100).add("[kernel]!new_kernel", 2)
    folder = write_nodes(tmp_path / "parts", stripped, whole)
    assert stripped.location(stripped_only) == 3
    alter(folder / "1.dwell", "UPDATE functions SET file = NULL; UPDATE frames SET line = NULL")
    merged = merge(folder)
    functions = pick(rows(merged, "functions"), "function", "self_ns")
    assert functions == [("solve", 115), ("new_kernel", 2), ("old_kernel", 1)]
    assert ("solve", 21, 110) in pick(rows(merged, "lines"), "function", "line", "self_ns")
    assert stored_warnings(merged)["nodes-names"].startswith("On node1: app has poorer names")


def test_two_builds_of_one_path_stay_apart(tmp_path):
    old, new = Builder().add("solve@21", 10), Builder().add("refine@21", 20)
    old.module_facts["app"], new.module_facts["app"] = {"build_id": "ab"}, {"build_id": "cd"}
    merged = merge(write_nodes(tmp_path / "parts", old, new))
    assert pick(rows(merged, "modules"), "build_id", "self_ns") == [("cd", 20), ("ab", 10)]
    assert "node2" in stored_warnings(merged)["nodes-builds"]


def test_each_node_scales_its_own_counters(tmp_path):
    half, whole, without = Counting(), Counting(), Counting()
    half.events(half.counter("cycles", counted=0.5), "halved", 300, 1)
    whole.events(whole.counter("cycles"), "whole", 300, 1)
    without.absent("cycles", "there is no PMU")
    merged = merge(write_nodes(tmp_path / "parts", half, whole, without))
    functions = rows(merged, "functions", "--measure", "cycles")
    assert pick(functions, "function", "self_count") == [("halved", 600), ("whole", 300)]
    assert stored_warnings(merged)["nodes-counters"].startswith("On node3:")


def test_a_cluster_sums_to_more_than_a_node_may_hold_but_not_without_end(tmp_path):
    made = Counting()
    made.events(made.counter("cycles"), "solve", 300, 1)
    folder = write_nodes(tmp_path / "parts", made, made)
    for part in folder.iterdir():
        alter(part, f"UPDATE counters SET count = {1 << 58}")
    assert pick(rows(merge(folder), "counters"), "count") == [(1 << 59,)]
    for excess in ("counters SET count = 3 << 58", "threads SET end_ns = 3 << 58"):
        for part in folder.iterdir():
            alter(part, f"UPDATE counters SET count = 1; UPDATE {excess}")
        refusal = dwell("merge", folder, "-o", tmp_path / "more", status=1).stderr
        assert "more than one result holds" in refusal
    assert sorted(os.listdir(tmp_path)) == ["merged.dwell", "parts"]


def test_timings_keep_their_extremes(tmp_path):
    folder = write_nodes(tmp_path / "parts", counted(), counted(), counted())
    columns = "calls, total_ns, least_ns, most_ns, probe_ns"
    for number, row in enumerate(("0, 0, 0, 0, 0", "1, 50, 50, 50, 10", "3, 90, 20, 40, 30"), 1):
        alter(folder / f"{number}.dwell", f"UPDATE timings SET ({columns}) = ({row})")
    assert query(merge(folder), f"SELECT DISTINCT {columns} FROM timings") == [(4, 140, 20, 50, 25)]


def test_rows_that_a_running_node_has_yet_to_describe_are_passed_over(parts):
    made = exchange(1, finished=False)
    made.facts["finished"] = 0
    made.step(made.site(1, "MPI_Barrier", "main@9"), 100, 101, "collective")
    alter(
        made.write(parts / "growing"), "DELETE FROM mpi_sizes; DELETE FROM mpi_sites WHERE id = 2"
    )
    merged = merge(parts / "node1.7.dwell", parts / "growing")
    calls = rows(merged, "mpi-calls", "--from", "1ms")
    assert pick(calls, "call", "calls") == [("MPI_Recv", 1), ("MPI_Send", 1)]


def test_a_node_that_was_killed_keeps_what_it_committed(tmp_path):
    killed = Builder(elapsed_ns=600 * MS).add("main", 100).span("running", 0, 100)
    killed.span("blocked", 100).open_wait("main@9", "sleep", 100)
    killed.facts |= {"analyses": "hotspots,threading", "wait_source": "hooks"}
    folder = write_nodes(tmp_path / "parts", Builder(thread_states=1).add("main", 900), killed)
    with closing(sqlite3.connect(folder / "2.dwell")) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = 1")
        db.execute("UPDATE totals SET cpu_ns = 0")
        db.executemany("INSERT INTO files (path) VALUES (?)", [("x" * 3000,)] * 100)
        hot = shutil.copytree(folder, tmp_path / "hot")
    assert (hot / "2.dwell-journal").exists()
    merged = merge(hot)
    assert pick(rows(merged, "summary"), "cpu_ns", "finished") == [(1000, False)]
    assert pick(rows(merged, "threads"), "lifetime_ns") == [(1000,), (600,)]
    assert pick(rows(merged, "waits"), "wait_ns", "unfinished") == [(500, 1)]
    assert re.match("On node2: .* from 0.60 s on", stored_warnings(merged)["nodes-cut-short"])


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE timeline SET entries = x'00'",
        "DROP TABLE stacks",
        "DELETE FROM mpi_sizes; DELETE FROM mpi_sites",
    ],
)
def test_a_damaged_part_is_left_out_and_its_ranks_are_named(parts, damage):
    alter(parts / "node2.7.dwell", damage)
    merged = parts.parent / "merged.dwell"
    assert "1 file was left out" in dwell("merge", parts, "-o", merged, "-q").stderr
    warnings = stored_warnings(merged)
    assert "node2.7.dwell: the result is damaged" in warnings["nodes-unreadable"]
    assert warnings["nodes-absent"].startswith("1 of 2 ranks is missing (1)")
    assert pick(rows(merged, "summary"), "cpu_ns") == [(400,)]
    assert sorted(os.listdir(parts.parent)) == ["merged.dwell", parts.name]


def test_files_that_are_no_part_of_the_job_change_nothing(parts):
    (parts / "notes.txt").write_text("stray")
    shutil.copy(parts / "node1.7.dwell", parts / "again.dwell")
    Builder().add("main").write(parts / "plain.dwell")
    for _ in range(2):
        done = dwell("merge", parts, parts / "node2.7.dwell", "-o", parts / "all.dwell", "-q")
    assert done.stdout == "" and done.stderr.count("is left out") == 4
    for reason in ("it repeats", "merged already", "not recorded with -a mpi"):
        assert reason in done.stderr
    assert pick(rows(parts / "all.dwell", "summary"), "cpu_ns") == [(1200,)]
    assert stored_warnings(parts / "all.dwell") == {}


def test_jobs_in_one_folder_are_told_apart(parts):
    for rank in (0, 2):
        again = exchange(rank, 3, f"node{rank // 2 + 1}", world=2, realtime_ms=5000)
        again.write(parts / f"again{rank}.dwell")
    merged = parts.parent / "merged.dwell"
    refusal = dwell("merge", parts, "-o", merged, status=1).stderr
    assert "2 jobs" in refusal and refusal.count("2 ranks on 2 nodes") == 2 and not merged.exists()
    dwell("merge", parts, "-o", merged, "--job", "3", status=1)
    for job, worlds in (("1", [1, 1]), ("2", [2, 2]), ("all", [1, 1, 2, 2])):
        dwell("merge", parts, "-o", merged, "--job", job, "-q")
        assert query(merged, "SELECT world FROM ranks") == [(world,) for world in worlds]
    assert stored_warnings(merged)["nodes-absent"].startswith("1 of 5 ranks is missing (1)")

    exchange(1, name="node9").write(parts / "impostor.dwell")
    assert "both have rank 1" in dwell("merge", parts, "--job", "1", status=1, cwd=parts).stderr


def test_wrong_calls_change_nothing(parts, tmp_path):
    part, empty = parts / "node1.7.dwell", tmp_path / "empty"
    empty.mkdir()
    growing = alter(shutil.copy(part, empty / "growing"), "REPLACE INTO run VALUES ('finished', 0)")
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    for arguments, status, message in (
        ((), 2, "takes the folder"),
        ((parts, "--job", "0"), 2, "--job takes"),
        ((tmp_path / "absent",), 1, "no file or folder"),
        ((empty,), 1, "there is no result in"),
        ((FROZEN[0],), 1, "not recorded with -a mpi"),
        ((parts, "-o", part), 1, "one of the files to merge"),
        (("-o", *parts.iterdir()), 1, "it is a node's own result"),
        ((growing, "-o", growing), 1, "may still be at work"),
        ((parts, "-o", tmp_path / "absent/out"), 1, "No such file"),
    ):
        assert message in dwell("merge", *arguments, status=status, cwd=empty).stderr
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == before


def test_no_room_leaves_the_part_as_it_was(parts):
    part = parts / "node1.7.dwell"
    before = part.read_bytes()
    done = run("prlimit", "--fsize=70000", DWELL, "merge", part, "-o", part, check=False)
    assert done.returncode == 1 and "File too large" in done.stderr and "-o FILE" in done.stderr
    assert part.read_bytes() == before and len(os.listdir(parts)) == 2


def test_parts_in_a_read_only_folder(parts, new_folder, public_dwell):
    folder, elsewhere = shutil.copytree(parts, new_folder() / "parts"), new_folder()
    if IS_ROOT:
        os.chown(elsewhere, NOBODY, NOBODY)
    folder.chmod(0o555)
    command = (*ORDINARY_USER, public_dwell, "merge", ".")
    assert "Permission denied" in run(*command, cwd=folder, check=False).stderr
    run(*command, "-o", elsewhere / "job.dwell", cwd=folder)
    folder.chmod(0o755)
    assert pick(rows(elsewhere / "job.dwell", "summary"), "cpu_ns") == [(1200,)]


def test_more_nodes_than_descriptors(tmp_path):
    for rank in range(24):
        exchange(rank, 24).write(tmp_path / f"{rank}.dwell")
    run("prlimit", "--nofile=16", DWELL, "merge", ".", "-o", "job", "-q", cwd=tmp_path)
    assert stored_warnings(tmp_path / "job") == {}
    solving = rows(tmp_path / "job", "functions", "--from", "0.5ms")[0]
    assert solving["self_ns"] == (400 + 23 * 800) * MS


def test_the_first_version_of_a_real_job_still_opens(tmp_path):
    """Of fixtures/mpi/late.c on two nodes, whose clocks were 7 s apart. It measured these waits."""
    measured_ms = {
        ("late_sender", 0, 3, "await_message"): 136.6,
        ("late_receiver", 3, 0, "hand_over"): 92.0,
        ("wait_at_collective", 0, 2, "agree"): 192.6,
        ("wait_at_collective", 1, 2, "agree"): 189.9,
        ("wait_at_collective", 3, 2, "agree"): 187.6,
    }
    for filters in ((), ("--from", "1ms")):
        waits = rows(FROZEN_JOB, "mpi-waits", *filters)
        causes = pick(waits, "pattern", "rank", "caused_by", "function")
        found_ms = {cause: row["wait_ns"] / MS for cause, row in zip(causes, waits)}
        assert {key: found_ms[key] for key in measured_ms} == pytest.approx(measured_ms, abs=0.3)
        flows = pick(rows(FROZEN_JOB, "mpi-matrix", *filters), "from", "to", "messages", "bytes")
        assert flows == [(3, 0, 4, 16)]
        ranks = pick(rows(FROZEN_JOB, "mpi-ranks", *filters), "rank", "node", "calls")
        assert ranks == [(0, "node1", 16), (1, "node1", 12), (2, "node2", 12), (3, "node2", 16)]
    delays = set(pick(rows(FROZEN_JOB, "mpi-delays"), "rank", "function", "line"))
    assert delays >= {(3, "prepare_message", 52), (0, "make_room", 53), (2, "dawdle", 54)}
    nodes = rows(FROZEN_JOB, "mpi-nodes")
    assert nodes[1]["clock_ahead_ns"] == pytest.approx(7000 * MS, abs=MS) and nodes[1]["sent_bytes"]
    dwell("export", FROZEN_JOB, "--format", "html", "-o", tmp_path / "reads every block.html")
