"""When each thread was running, ready and blocked: as recorded, and as estimated."""

import shutil
import sqlite3
from collections import defaultdict, namedtuple
from contextlib import closing
from random import Random

import pytest
from harness import BUILD, ROOT, await_ready, query, report, rows, run, wait_for_cpu, wait_until
from made_results import MS, THREADING, Builder, alter, dwell, encode_events, pick, threaded

Span = namedtuple("Span", "thread tid start end running ready blocked")
LIST_SPANS = BUILD / "tests/unit/results/list-spans"
TIMER = {"cpu_time_grade": "timer", "sampler": "agent"}
SEES_SWITCHES = pytest.mark.modes("kernel")


def read_spans(result, *range_ns):
    """The caveat and the spans, which are checked for what their header promises."""
    output = run(LIST_SPANS, result, *range_ns).stdout
    caveat, *lines = output.splitlines()
    spans = [Span(*map(int, line.split())) for line in lines]
    for span in spans:
        assert span.end > span.start and min(span[4:]) >= 0
        assert sum(span[4:]) <= span.end - span.start
    for span, following in zip(spans, spans[1:]):
        assert (span.thread, span.end) <= (following.thread, following.start)
    return caveat, spans


def lanes(result, *range_ns):
    by_thread = defaultdict(list)
    for span in read_spans(result, *range_ns)[1]:
        by_thread[span.thread].append(span)
    return by_thread


def in_ms(result, *range_ms):
    """(start, end, running, ready, blocked) for each span of the first thread."""
    lane = lanes(result, *(ms * MS for ms in range_ms))[1]
    return [tuple(ns / MS for ns in span[2:]) for span in lane]


def span_bytes(result):
    return query(result, "SELECT sum(length(entries)) FROM events WHERE kind = 3")[0][0]


def assert_lives_are_covered(result):
    by_thread, end = lanes(result), rows(result, "summary")[0]["elapsed_ns"]
    lives = query(result, f"SELECT id, start_ns, coalesce(end_ns, {end}) FROM threads")
    assert len(lives) > 0
    for id, start_ns, end_ns in lives:
        lane = by_thread[id]
        assert sum(sum(span[4:]) for span in lane) == end_ns - start_ns
        assert all(start_ns <= span.start and span.end <= end_ns for span in lane)


def assert_spans_add_up(recording, share):
    by_tid = {lane[0].tid: lane for lane in lanes(recording.path).values()}
    for row in recording.rows("threads"):
        sums = [sum(times) for times in zip(*(span[4:] for span in by_tid[row["tid"]]))]
        margin_ns = share * row["lifetime_ns"] + recording.stolen_ns + 2 * MS
        expected = [row["cpu_ns"], row["ready_ns"], row["blocked_ns"]]
        assert sums == pytest.approx(expected, abs=margin_ns)


@pytest.mark.parametrize("analysis", ["hotspots", "threading"])
def test_work_and_sleep_by_turns(profiler, program, analysis):
    recording = profiler.record("-a", analysis, program("naps.c"), 1, 3, 40, 100)
    caveat, spans = read_spans(recording.path)
    assert (caveat == "") == (recording.summary["cpu_time_grade"] == "precise")
    assert sum(span.running for span in spans) == pytest.approx(recording.cpu_ns, abs=60 * MS)
    naps = [tuple(map(int, line.split())) for line in recording.done.stdout.splitlines()]
    if caveat and analysis == "hotspots":
        # Whether the gaps are blocked or unknown depends on how busy the machine is.
        working = [span for span in spans if span.running > span.blocked + span.ready]
        gaps = [after.start - before.end for before, after in zip(working, working[1:])]
        assert sum(gap > 90 * MS for gap in gaps) >= 2
        return
    asleep = [span for span in spans if span.blocked > 90 * MS]
    assert len(asleep) == 3
    for span, (start_ns, end_ns) in zip(asleep, naps):
        assert caveat or 99 * MS < span.blocked == span.end - span.start <= end_ns - start_ns


@SEES_SWITCHES
def test_each_short_sleep_is_a_span(profiler, program):
    recording = profiler.record(program("naps.c"), 1, 50, 1, 3)
    spans = read_spans(recording.path)[1]
    exact = [span for span in spans if span.blocked == span.end - span.start > 2 * MS]
    assert 48 <= len(exact) <= 52


@pytest.mark.modes("kernel", "agent")
def test_spans_add_up_to_the_threads_view(profiler, program):
    recording = profiler.record(program("states.c"))
    if recording.summary["cpu_time_grade"] == "precise":
        assert_lives_are_covered(recording.path)
        assert_spans_add_up(recording, 0.02)
        spans = read_spans(recording.path)[1]
        assert sum(span.ready == span.end - span.start for span in spans) >= 20
    running_ns = sum(span.running for span in read_spans(recording.path)[1])
    assert running_ns == pytest.approx(recording.cpu_ns, abs=30 * MS + recording.stolen_ns)


@SEES_SWITCHES
def test_fast_switching_makes_few_spans(profiler, program):
    recording = profiler.record(program("ping_pong.c"))
    assert_lives_are_covered(recording.path)
    assert_spans_add_up(recording, 0.12)
    assert span_bytes(recording.path) < 10 * recording.summary["elapsed_ns"] / MS


@SEES_SWITCHES
def test_a_crowd_makes_few_spans(profiler, program):
    recording = profiler.record(program("naps.c"), 500, 60, 0, 5)
    assert_lives_are_covered(recording.path)
    assert len(read_spans(recording.path)[1]) < 500 * 30 + recording.summary["elapsed_ns"] / 1e5


@SEES_SWITCHES
@pytest.mark.parametrize("options", [(), ("--delay", "0.1"), ("-d", "0.1")])
def test_lanes_follow_fork_exec_and_the_recording_window(profiler, options):
    recording = profiler.record(*options, "sh", "-c", "sleep 0.05; sleep 0.1; exec sleep 0.1")
    assert_lives_are_covered(recording.path)


@SEES_SWITCHES
def test_a_thread_that_was_running_before_the_attach(profiler, program):
    target = profiler.start_plain(program("until_eof.c"))
    pid = await_ready(target)
    recorder = profiler.start("-p", pid)
    wait_until(profiler.result.exists)
    wait_for_cpu(pid, 200 * MS)
    profiler.finish(target, status=7)
    recording = profiler.collect(recorder)
    assert_lives_are_covered(recording.path)
    assert_spans_add_up(recording, 0.02)


@SEES_SWITCHES
def test_a_live_result_has_the_present_state_without_new_spans(profiler, tmp_path):
    recorder = profiler.start("sh", "-c", "echo ready $$; read line; true")
    await_ready(recorder)

    def snapshot_after(elapsed_ns):
        wait_until(profiler.result.exists)
        sql = "SELECT value FROM run WHERE key = 'elapsed_ns'"
        wait_until(lambda: query(profiler.result, sql)[0][0] > elapsed_ns)
        copy = tmp_path / f"{elapsed_ns}.dwell"
        with closing(sqlite3.connect(profiler.result)) as db:
            db.execute("BEGIN").execute(sql)
            shutil.copy(profiler.result, copy)
        return copy, query(copy, sql)[0][0]

    _, ready_ns = snapshot_after(0)
    first, first_ns = snapshot_after(ready_ns + 400 * MS)
    second, second_ns = snapshot_after(first_ns)
    (present,) = read_spans(second, second_ns - 1, second_ns)[1]
    assert present.start < first_ns and present.end == second_ns
    assert present.blocked == present.end - present.start
    assert span_bytes(first) == span_bytes(second)
    assert_lives_are_covered(profiler.collect(recorder).path)


def with_states(**facts):
    made = Builder(**facts)
    made.threads += [(4, 1, 101, "sleeper", 100 * MS, 700 * MS)]
    made.add("main", 100).span("running", 0, 100).span("blocked", 100, 700, thread=4)
    return made.span("ready", 100, 200).span((100, 40, 60), 200, 600)


def test_a_range_has_the_whole_spans_that_touch_it(tmp_path):
    result = with_states().write(tmp_path / "app.dwell")
    assert read_spans(result)[0] == ""
    assert in_ms(result, 100, 201) == [(100, 200, 0, 100, 0), (200, 600, 100, 40, 60)]


def test_the_present_state_lasts_to_the_last_commit(tmp_path):
    made = with_states(finished=0).span("blocked", 600)
    # As a reader finds it if the recorder commits between its loading and its reading of blocks.
    made.span("blocked", 600, 1100).span("running", 1100, 1200).span("ready", 0, 9, thread=5)
    result = made.write(tmp_path / "app.dwell")
    assert in_ms(result)[3:] == in_ms(result, 999, 1000) == [(600, 1000, 0, 0, 400)]
    assert len(in_ms(result, 0, 600)) == 3 and in_ms(result, 1000, 2000) == []


def test_threads_view_of_a_range(tmp_path):
    result = with_states().write(tmp_path / "app.dwell")

    def view(*filters):
        return pick(rows(result, "threads", *filters), "name", "cpu_ns", "ready_ns", "blocked_ns")

    assert view("--from", "50ms", "--to", "0.3") == [("app", 50, 110, 15), ("sleeper", 0, 0, 200)]
    assert view("--to", "0.1") == [("app", 100, 0, 0)]
    assert view("--from", "0.7") == [("app", 0, 0, 0)]
    (row,) = rows(result, "threads", "--to", "0.3", "--function", "main")
    assert row["ready_ns"] is row["blocked_ns"] is None


def test_threads_view_of_a_range_gives_no_estimates(tmp_path):
    result = threaded().write(tmp_path / "app.dwell")
    found = rows(result, "threads", "--from", "0.95")
    assert sorted(row["name"] for row in found) == ["app", "auditor", "pool", "pool"]
    assert {(row["ready_ns"], row["blocked_ns"]) for row in found} == {(None, None)}
    text = dwell("report", result, "--view", "threads", "--from", "0.95").stdout
    assert "no context switches" in " ".join(text.split())


def set_spans(*spans):
    """A span is its end, twice its gap to the last, its thread, its main state and three times."""
    return f"UPDATE events SET entries = x'{encode_events(spans).hex()}' WHERE kind = 3"


DAMAGE = {
    "empty span": set_spans((9, 18, 1, 1, 0, 0, 0)),
    "ends before it starts": set_spans((9, 20, 1, 1, 0, 0, 0)),
    "starts before the recording": set_spans((9, 1, 1, 1, 0, 0, 0)),
    "more time than length": set_spans((9, 0, 1, 1, 0, 5, 5)),
    "unknown state": set_spans((9, 0, 1, 4, 0, 0, 0)),
    "no thread": set_spans((9, 0, 0, 1, 0, 0, 0)),
    "missing thread": set_spans((9, 0, 3, 1, 0, 0, 0)),
    "overlap": set_spans((9, 0, 1, 1, 0, 0, 0), (20, 1, 1, 2, 0, 0, 0)),
    "too few columns": set_spans((9, 0, 1, 1)),
    "unknown present state": "UPDATE threads SET state = 4, state_since_ns = 0",
    "present state without a start": "UPDATE threads SET state = 1",
    "missing column": "ALTER TABLE threads DROP COLUMN state",
}


@pytest.mark.parametrize("case", DAMAGE)
def test_damage_is_named(tmp_path, case):
    result = alter(with_states().write(tmp_path / "app.dwell"), set_spans((9, 0, 1, 1, 0, 5, 4)))
    arguments = ("report", result, "--view", "threads", "--to", "1")
    assert "5 ns" in dwell(*arguments).stdout
    alter(result, DAMAGE[case])
    assert "the result is damaged" in dwell(*arguments, status=1).stderr


def test_random_spans_are_refused_or_keep_the_promises(tmp_path):
    result, generator, statuses = with_states().write(tmp_path / "app.dwell"), Random(1), set()
    for _ in range(60):
        numbers = [9, 0, 1, 1, 0, 5, 4, 30, 0, 1, 3, 1, 1, 1]
        numbers[generator.randrange(14)] = generator.choice([0, 2, 4, 1 << 32, 1 << 60, 1 << 62])
        alter(result, set_spans(numbers[:7], numbers[7:]))
        done = run(LIST_SPANS, result, check=False)
        statuses.add(done.returncode)
        assert "damaged" in done.stderr if done.returncode else len(read_spans(result)[1]) == 2
    assert statuses == {0, 1}


def sampled(ready_ms, blocked_ms, *bursts_ms, **facts):
    """One thread, sampled every 4 ms from the start to the end of each burst."""
    made = Builder(**TIMER | facts)
    made.threads = [(1, 1, 100, "app", 0, None, None, ready_ms * MS, blocked_ms * MS)]
    for start, end in bursts_ms:
        for at in range(start + 4, end + 1, 4):
            made.now = at * MS
            made.add("main", cpu_ns=4 * MS)
    return made


@pytest.mark.parametrize(
    "totals_ms, gap",
    [((20, 380), [(200, 600, 0, 0, 400)]), ((390, 10), [(200, 600, 0, 400, 0)]), ((99, 301), [])],
)
def test_a_gap_between_samples_has_a_state_only_if_the_totals_tell(tmp_path, totals_ms, gap):
    result = sampled(*totals_ms, (0, 200), (600, 1000)).write(tmp_path / "app.dwell")
    assert in_ms(result) == [(0, 200, 200, 0, 0), *gap, (600, 1000, 400, 0, 0)]
    assert in_ms(result, 50, 60)[0][1] == 200
    assert "estimated from the samples and" in read_spans(result)[0]
    assert "dwell doctor" in read_spans(result)[0]


def test_jitter_does_not_break_up_a_steady_thread(tmp_path):
    made = Builder(**TIMER)
    for sample in range(1, 251):
        made.now = 4 * MS * sample + 300_000 * (sample % 2)
        made.add("main", cpu_ns=4 * MS)
    assert in_ms(made.write(tmp_path / "app.dwell")) == [(0, 1000, 1000, 0, 0)]


def test_a_sample_after_a_wait_tells_of_time_before_it(tmp_path):
    made = sampled(400, 400, (0, 100), (299, 303), **THREADING)
    made.wait("main", "lock", 103, 302, ns=99 * MS).wait("main", "lock", 103, 302, ns=100 * MS)
    assert in_ms(made.write(tmp_path / "app.dwell")) == [
        (0, 103, 103, 0, 0),
        (103, 302, 0, 0, 199),
        (302, 303, 1, 0, 0),
    ]


def test_samples_inside_a_wait_are_running_as_far_as_they_fit(tmp_path):
    made = sampled(400, 400, (96, 140), (497, 501), **THREADING)
    made.wait("main", "lock", 100, 300).wait("main", "sleep", 500, 600)
    assert in_ms(made.write(tmp_path / "app.dwell")) == [
        (96, 100, 4, 0, 0),
        (100, 300, 40, 0, 160),
        (497, 500, 3, 0, 0),
        (500, 600, 1, 0, 99),
    ]


def test_a_live_thread_runs_on_after_its_last_sample(tmp_path):
    result = sampled(0, 500, (500, 996), finished=0).write(tmp_path / "app.dwell")
    assert in_ms(result)[-1] == (500, 1000, 500, 0, 0)


def test_an_old_result_gets_estimates():
    caveat, spans = read_spans(ROOT / "tests/results/version-1.dwell")
    assert "the waits" in caveat and "record again" in caveat
    assert [span[2:] for span in spans if span.tid == 103] == [(10 * MS, 1000 * MS, 0, 0, 990 * MS)]


def wall_by_function(result, *filters):
    found = rows(result, "functions", "--measure", "wall", *filters)
    return dict(pick(found, "function", "self_ns"))


@pytest.mark.parametrize("whole_run", [(), ("--to", "9")])
def test_wall_time_is_cpu_time_and_all_waits_with_spinning_once(tmp_path, whole_run):
    made = Builder(**THREADING).add("main work", 100, bin="poor").add("main work", 10, bin="spin")
    made.add("main lock spin", 30, bin="spin").wait("main lock", "lock", 100, 300)
    made.wait("main rest", "parked", 300, 1000)
    result = made.write(tmp_path / "app.dwell")
    assert wall_by_function(result, *whole_run) == {
        "main": 0,
        "work": 100,
        "lock": 200,
        "rest": 700,
    }
    part = wall_by_function(result, "--from", "50ms", "--to", "0.4")
    assert part == {"main": 0, "work": 50, "lock": 200, "rest": 100}
    folded = dwell("export", result, "--format", "folded", "--measure", "wall", *whole_run).stdout
    assert f"main;work {100 * MS}\n" in folded and f"main;rest {700 * MS}\n" in folded
    assert "Ready time has no stack" in " ".join(
        dwell("report", result, "--measure", "wall", *whole_run).stdout.split()
    )


def test_wall_time_warns_of_missing_waits_and_of_lost_samples(tmp_path):
    result = Builder(lost_samples=50).add("main", 100).write(tmp_path / "app.dwell")
    document = report(result, "functions", "--measure", "wall")
    assert pick(document["rows"], "function", "self_ns") == [("main", 100)]
    for words in ("only the CPU time", "dwell run -a threading", "lost"):
        assert any(words in warning for warning in document["warnings"])


def test_wall_time_is_a_life_less_its_ready_time(profiler, program):
    recording = profiler.record("-a", "threading", program("states.c"))
    for row in recording.rows("threads"):
        wall_ms = sum(wall_by_function(recording.path, "--thread", row["tid"]).values())
        # A wait includes any ready time within it.
        margin_ns = 0.05 * row["lifetime_ns"] + recording.stolen_ns
        assert row["lifetime_ns"] - row["ready_ns"] - margin_ns <= wall_ms * MS
        assert wall_ms * MS <= row["lifetime_ns"] + MS
