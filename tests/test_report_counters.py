"""Events in reports, exports and diffs, on made results."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from export_checks import FROZEN, export
from harness import report, rows, run
from made_counters import COUNTER_SAMPLES, Counting, hybrid, with_events
from made_results import alter, dwell, encode_events, pick

M = 1_000_000
VIEWS = ("counters", "hardware", "hardware-lines", "pipeline")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return with_events().write(tmp_path_factory.mktemp("counters") / "app.dwell")


def by(key, found):
    return {row[key]: row for row in found}


def weights(result, view, measure, *options, key="function"):
    found = rows(result, view, "--measure", measure, *options)
    return {row[key]: row["self_count"] for row in found if row["self_count"]}


def test_any_view_of_stacks_takes_an_event(result):
    cycles = {"chase": 1500 * M, "add": 885 * M, "pick": 600 * M, "rare": 15 * M}
    assert weights(result, "functions", "cycles") == cycles
    assert weights(result, "top-down", "cycles") == cycles
    assert weights(result, "modules", "page-faults", key="module") == {"libc.so.6": 750, "app": 240}
    assert weights(result, "lines", "branch-misses", key="line") == {35: 7_600_000, 41: 400_000}
    callers = rows(result, "callers", "--measure", "page-faults", "--function", "memset")
    assert pick(callers, "function", "total_count") == [("fill", 750)]
    text = dwell("report", result, "--measure", "page-faults").stdout
    assert "990 in 99 samples, which cover 99.0%" in text


def test_filters_apply_to_events(result):
    assert weights(result, "functions", "cycles", "--thread", "worker") == {"add": 885 * M}
    assert weights(result, "functions", "cycles", "--function", "decide") == {"pick": 600 * M}
    ranged = ("--from", "400ms", "--to", "510ms")
    assert weights(result, "functions", "cycles", *ranged) == {"chase": 300 * M, "pick": 30 * M}
    assert pick(rows(result, "hardware", *ranged), "function", "self_ns", "cache_misses") == [
        ("chase", 100, 1 * M),
        ("pick", 10, 200_000),
    ]


def test_multiplexed_events_are_scaled_and_called_estimates(result):
    found = report(result, "functions", "--measure", "cache-misses")
    assert found["rows"][0]["self_count"] == 2 * 450 * 10_000
    assert ["estimates, scaled up from 50.0%" in warning for warning in found["warnings"]] == [True]
    assert report(result, "functions", "--measure", "cycles")["warnings"] == []


def test_counters_of_one_name_add_up_each_with_its_own_scale(tmp_path):
    result = hybrid().write(tmp_path / "hybrid.dwell")
    assert weights(result, "functions", "cycles") == {"main": 300_000 + 4 * 25_000}
    found = report(result, "counters")
    counts = by("event", found["rows"])
    assert pick([counts["cycles"]], "count", "pmu") == [(400_000, "cpu_core, cpu_atom")]
    assert counts["branch-misses"]["miss_rate"] is None
    assert "Not counted: part of branch-misses" in found["warnings"][0]


@pytest.mark.parametrize(
    "measure, status, words",
    [
        ("ref-cycles", 1, "was not counted: this processor has no such event"),
        ("branches", 1, "counted, but not sampled"),
        ("cycels", 2, "has the events cycles, instructions, cache-misses"),
    ],
)
def test_an_event_without_stacks_is_an_error(result, measure, status, words):
    for command in (("report",), ("export", "--format", "folded"), ("diff", result)):
        done = dwell(*command, result, "--measure", measure, status=status)
        assert words in done.stderr and done.stdout == ""


def test_what_the_samples_miss_is_said(tmp_path):
    made = Counting().add("main", 100)
    made.events(made.counter("cycles", 1000, lost=7), "main", 6, 100).counter("page-faults", 3)
    result = made.write(tmp_path / "thin.dwell")
    warnings = " ".join(report(result, "functions", "--measure", "cycles")["warnings"])
    for words in ("only 6 samples", "lost: 7 of cycles", "cover only 60.0% of cycles"):
        assert words in warnings
    assert pick(rows(result, "hardware"), "cycles", "page_faults") == [(600, None)]
    assert "has no samples" in dwell("report", result, "--measure", "page-faults").stdout


def test_counts_and_their_ratios(result):
    found = report(result, "counters")
    counts = by("event", found["rows"])
    assert pick([counts["cycles"]], "count", "ghz", "cpi") == [(3000 * M, 3, 1)]
    assert counts["instructions"]["ipc"] == 1
    misses = counts["cache-misses"]
    assert pick([misses], "miss_rate", "counted_share", "is_estimate") == [(0.2, 0.5, True)]
    assert misses["per_thousand_instructions"] == pytest.approx(10 / 3)
    assert counts["branch-misses"]["miss_rate"] == 0.02
    assert pick([counts["page-faults"]], "per_second", "sampled_share") == [(1000, 0.99)]
    assert counts["ref-cycles"]["count"] is None and counts["ref-cycles"]["ghz"] is None
    assert found["warnings"][0].startswith("Not counted: ref-cycles.")
    text = dwell("report", result, "--view", "counters", environment={"COLUMNS": "80"}).stdout
    assert "20.0% of references, 3.33 MPKI" in text and "…" not in text
    assert "whole run" in report(result, "counters", "--thread", "worker")["warnings"][-1]


def test_ratios_pair_only_events_of_the_same_code(tmp_path):
    made = Counting().add("main", 100)
    for name, period in (("instructions", 50), ("cycles:up", 30), ("instructions:u", 10)):
        made.events(made.counter(name), "main", 100, period)
    result = made.write(tmp_path / "user.dwell")
    counts = rows(result, "counters")
    assert pick(counts, "ipc", "cpi") == [(None, None), (None, 3), (pytest.approx(1 / 3), None)]
    found = rows(result, "hardware")
    assert pick(found, "cpi", "instructions", "instructions_2") == [(3, 1000, 5000)]


def test_events_by_function_and_line(result):
    found = rows(result, "hardware")
    assert pick(found, "function", "self_ns", "cycles", "cpi", "cache_mpki", "page_faults") == [
        ("chase", 500, 1500 * M, 6, 36, 0),
        ("add", 295, 885 * M, pytest.approx(885 / 2344), None, 240),
        ("pick", 200, 600 * M, 1.5, None, 0),
        ("rare", 5, 15 * M, None, None, 0),
        ("memset", 0, 0, None, None, 750),
    ]
    assert found[2]["branch_mpki"] == 19 and found[3]["cpi_error"] is None
    assert found[2]["cpi_error"] == pytest.approx(1.5 * 1.96 * (1 / 200 + 1 / 200) ** 0.5)
    assert rows(result, "hardware", "--measure", "page-faults")[0]["function"] == "memset"
    lines = report(result, "hardware-lines", "--measure", "page-faults", "--top", "2")
    assert pick(lines["rows"], "line", "source", "self_ns", "cpi", "page_faults") == [
        (42, "statement(42);", 0, None, 240),
        (21, "statement(21);", 500, 6, 0),
    ]
    assert "75.8% of page-faults has no source line" in lines["warnings"][-1]


def test_an_absent_event_is_never_zero(tmp_path):
    made = Counting().add("main", 100)
    made.absent("cycles", "there is no PMU")
    made.events(made.counter("page-faults", pmu="software"), "main", 60, 1)
    result = made.write(tmp_path / "faults.dwell")
    (row,) = rows(result, "hardware")
    assert [name for name, value in row.items() if value is not None] == [
        *("function", "module", "self_ns", "page_faults")
    ]
    assert "Cycles" not in dwell("report", result, "--view", "hardware").stdout


def test_results_without_counters_say_so(tmp_path):
    made = Counting().add("main", 1000)
    made.warnings.append(("hardware", "No hardware event was recorded: there is no PMU."))
    made.absent("cycles", "there is no PMU")
    result = made.write(tmp_path / "virtual.dwell")
    for view in VIEWS:
        old = report(FROZEN, view)
        assert old["rows"] == [] and "-a hardware" in old["warnings"][-1]
        assert report(result, view)["warnings"] == [made.warnings[0][1]]
    summary = dwell("report", result).stdout
    assert summary.count("no PMU") == 1 and "Events" not in summary


def test_the_summary_names_what_stands_out(result):
    text = dwell("report", result, environment={"COLUMNS": "80"}).stdout
    section = text.partition("\nEvents")[2].partition("\n\n")[0]
    for words in ("estimates", "3.00 GHz", "chase 6.00", "pick 95.0%", "not counted: ref-cycles"):
        assert words in section
    assert len(section.splitlines()) <= 8 and max(map(len, text.splitlines()[:-1])) <= 80


def test_findings_rest_on_the_counts(tmp_path, result):
    found = by("kind", rows(result, "findings"))
    assert re.match(r"chase .* 36.0 cache misses .* 6.00 cycles", found["cache-misses"]["finding"])
    made = with_events()
    made.events(made.counters[5][0], "main@6 decide@31|pick@35", 380, 40_000)
    made.counters[3] = (*made.counters[3][:4], 1.0, {"problem": "one kind of core lacks it"})
    other = by("kind", rows(made.write(tmp_path / "branchy.dwell"), "findings"))
    assert re.match(r"pick .* every 26.3 cycles", other["branch-misses"]["finding"])
    assert "branch-misses" not in found and "cache-misses" not in other


def test_names_of_events_stay_text(tmp_path):
    names = ["=1+1,\x1b[31m</svg>\nfn=x", "function", "a-b", "a.b", "7"]
    made = Counting().add("main", 100)
    for count, name in enumerate(names, 1):
        made.events(made.counter(name), "main", 100, count)
    result = made.write(tmp_path / "odd.dwell")
    alter(result, "UPDATE counters SET name = CAST(x'ff' AS TEXT) WHERE name = '7'")
    table = dwell("report", result, "--view", "hardware", "--format", "csv").stdout
    (row,) = csv.DictReader(io.StringIO(table))
    assert all(re.fullmatch(r"[a-z]\w*", name) for name in row) and row["function"] == "main"
    assert list(rows(result, "hardware")[0].values())[-5:] == [100, 200, 300, 400, 500]
    for view in ("summary", *VIEWS):
        assert "\x1b" not in dwell("report", result, "--view", view).stdout
    assert "\x1b" not in dwell("diff", result, result, "--measure", names[0]).stdout
    ElementTree.parse(export(tmp_path, "svg", result, "--measure", names[0]))
    lines = export(tmp_path, "callgrind", result).read_text().splitlines()
    (events,) = [line.split()[1:] for line in lines if line.startswith("events:")]
    assert len(set(events)) == 2 + len(names) and "fn=x" not in " ".join(line[:4] for line in lines)


def block(*row):
    entries = encode_events([row]).hex()
    return f"UPDATE events SET entries = x'{entries}' WHERE kind = {COUNTER_SAMPLES}"


@pytest.mark.parametrize(
    "damage, cause",
    [
        ("DROP TABLE counter_totals", "no such table"),
        ("DELETE FROM counters WHERE name = 'cycles'", "missing"),
        ("UPDATE counter_totals SET stack = stack + 999", "missing"),
        ("UPDATE counter_totals SET thread = 99 WHERE thread = 2", "missing"),
        ("UPDATE counter_totals SET count = -1", "out of range"),
        ("UPDATE counter_totals SET count = 1 << 59", "out of range"),
        ("UPDATE counters SET count = 1 << 59", "out of range"),
        ("UPDATE counters SET enabled_ns = 1 << 55, running_ns = 1", "out of range"),
        (
            "WITH n(id) AS (SELECT 100 UNION SELECT id + 1 FROM n WHERE id < 2000)"
            " INSERT INTO counters SELECT id, id, 1, 1, 1, 1, 1, 1, 1, 1, 1 FROM n",
            "impossibly many",
        ),
        (block(5 * M, 0, 1, 1, 1), "belongs to no counter"),
        (block(5 * M, 2, 1, 1, 1), "missing"),
        (block(5 * M, 1, 1, 999, 1), "missing"),
        (block(5 * M, 7, 1, 1, 1 << 60), "out of range"),
        (block(5 * M, 1, 1, 1), "cannot be decoded"),
    ],
    ids=range(14),
)
def test_damage_is_refused(tmp_path, result, damage, cause):
    copy = tmp_path / "damaged.dwell"
    copy.write_bytes(result.read_bytes())
    done = dwell("report", alter(copy, damage), "--view", "hardware", "--from", "1ms", status=1)
    assert "damaged" in done.stderr and cause in done.stderr


def test_pprof_has_every_event_and_addresses(tmp_path, result):
    profile = export(tmp_path, "pprof", result, "--measure", "cache-misses")
    raw = run("go", "tool", "pprof", "-raw", profile).stdout
    types = raw.partition("Samples:\n")[2].splitlines()[0].split()
    assert types[:3] == ["samples/count", "cache-misses/count[dflt]", "cpu/nanoseconds"]
    samples = [line.split() for line in re.findall(r"^ +([\d ]+): [\d ]+$", raw, re.M)]
    assert dict(zip(types, (sum(map(int, column)) for column in zip(*samples)))) == dict(
        zip(types, (500, 10 * M, 1000 * M, 3000 * M, 3000 * M, 8 * M, 990), strict=True)
    )
    assert re.search(r": 0x20 M=1 chase /src/app.c:21", raw) and "are estimates" in raw


def test_callgrind_has_every_event(tmp_path, result):
    profile = export(tmp_path, "callgrind", result)
    options = ("--threshold=100", "--show-percs=no", "--auto=no", "--inclusive=yes")
    shown = "cpu_ns,cycles_count,cache_misses_count,page_faults_count"
    done = run("callgrind_annotate", *options, f"--show={shown}", f"--sort={shown}", profile)
    text = done.stdout.replace(",", "")
    assert re.search(r"705000000 +2115000000 +9800000 +750  /src/app.c:main", text)
    assert re.search(r"0 +0 +0 +750  /src/app.c:fill", text) and done.stderr == ""


def test_other_exports_take_an_event_or_refuse(tmp_path, result):
    options = (result, "--measure", "page-faults")
    folded = export(tmp_path, "folded", *options).read_text().splitlines()
    assert sorted(folded) == ["main;fill;memset 750", "work;add 240"]
    profiles = json.loads(export(tmp_path, "speedscope", *options).read_text())["profiles"]
    assert pick(profiles, "unit", "weights") == [("none", [750]), ("none", [240])]
    assert "990 page-faults" in export(tmp_path, "svg", *options).read_text()
    assert "990 of page-faults" in export(tmp_path, "dot", *options).read_text()
    assert "cannot be weighed" in dwell("export", *options, "--format", "trace", status=2).stderr


def compared(tmp_path, event, factor, *options, status=0, counted=1.0):
    paths = []
    for side, samples in (("before", 5000), ("after", round(5000 * factor))):
        made = Counting().add("main work", 10).add("main rest", 10)
        counter = made.counter(event, counted=counted)
        made.events(counter, "main work", samples, M).events(counter, "main rest", 5000, M)
        paths.append(made.write(tmp_path / f"{event}-{factor}-{counted}-{side}.dwell"))
    done = dwell("diff", *paths, "--measure", event, "--format", "json", *options, status=status)
    return by("function", json.loads(done.stdout)["rows"])


def test_a_diff_trusts_one_run_of_instructions_but_not_of_cycles(tmp_path):
    found = compared(tmp_path, "instructions", 1.2, "--fail-above", "5", status=1)
    work = pick([found["work"]], "verdict", "before_self_count", "after_self_count")
    assert work == [("larger", 5000 * M, 6000 * M)] and found["rest"]["verdict"] == "noise"
    assert compared(tmp_path, "instructions", 1.02)["work"]["verdict"] == "noise"
    assert compared(tmp_path, "instructions", 1.2, counted=0.5)["work"]["verdict"] == "maybe-larger"
    assert compared(tmp_path, "cycles", 1.2)["work"]["verdict"] == "maybe-larger"
