"""The views and exports of calls and timings, on results whose every number is known."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest

from export_checks import deep, empty, export, hostile
from harness import report, rows, run, warnings
from made_results import MS, Builder, alter, counted, dwell, typical

US = 1000


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return counted().write(tmp_path_factory.mktemp("calls") / "app.1.dwell")


def columns(found, *names):
    return [tuple(row[name] for name in names) for row in found]


def by_function(found, *names):
    return {row["function"]: tuple(row[name] for name in names) for row in found}


def test_each_arc_has_its_own_cost(result):
    found = rows(result, "calls")
    assert columns(found, "caller", "callee", "calls", "total_ns", "total_per_call_ns") == [
        ("parse", "lookup", 50_000, 50 * MS, 1 * US),
        ("eval", "memcpy", 8000, 80 * MS, 10 * US),
        ("eval", "eval", 3900, 500 * MS, None),
        ("eval", "lookup", 1000, 300 * MS, 300 * US),
        ("main", "eval", 100, 600 * MS, 6 * MS),
        ("main", "parse", 100, 300 * MS, 3 * MS),
        ("__libc_start_main", "main", 1, 900 * MS, 900 * MS),
        ("main", "report", 1, 0, None),
    ]
    assert columns(found[:2], "inlined_caller", "line") == [("peek", 32), (None, 45)]


def test_flat_profile_leaves_out_probes_and_never_shows_unknown_as_zero(result):
    names = ("self_ns", "calls", "self_per_call_ns", "total_per_call_ns", "counted")
    assert by_function(rows(result, "flat"), *names) == {
        "lookup": (350 * MS, 51_000, 6863, 6863, "all"),
        "parse": (250 * MS, 100, 2500 * US, 3 * MS, "all"),
        "eval": (200 * MS, 4000, 50 * US, 6 * MS, "all"),
        "memcpy": (80 * MS, 8000, 10 * US, 10 * US, "some"),
        "tiny": (20 * MS, None, None, None, "left out"),
        "main": (0, 1, None, 900 * MS, "all"),
        "report": (0, 1, None, None, "all"),
        "__libc_start_main": (0, None, None, None, "none"),
    }


def test_time_per_call_is_of_the_counted_calls_alone(tmp_path):
    made = Builder(analyses="calls").covered("app", 2, 2)
    made.add("main@1 hash@5", 10).add("main@2|hash@5", 30).call("main@1", "hash", 5)
    made.add("main@3 libz!crc", 8).add("main@4 libz!deflate libz!crc", 50)
    made.call("main@3", "libz!crc", 4).call(None, "hash", 5)
    result = made.write(tmp_path / "a.dwell")
    found = by_function(rows(result, "flat"), "calls", "total_per_call_ns")
    assert (found["hash"], found["crc"], found["main"]) == ((10, MS), (4, 2 * MS), (None, None))
    assert (None, "hash", 5) in columns(rows(result, "calls"), "caller", "callee", "calls")
    assert "not entered" in by_function(rows(result, "uncounted"), "reason")["main"][0]


def test_an_ifunc_has_the_time_of_its_variant(tmp_path):
    made = Builder(analyses="calls").covered("app", 2, 2)
    made.add("main@1 libc!__strcmp_avx2", 8).call("main@1", "libc!strcmp", 4)
    made.add("main@2 libc!qsort libc!__strcmp_avx2", 3).call("main@2", "libc!qsort", 1)
    made.add("main@3 libc!free", 1).add("main@3 libc!_int_free", 5).call("main@3", "libc!free", 1)
    found = by_function(rows(made.write(tmp_path / "a.dwell"), "flat"), "calls", "self_ns")
    assert (found["strcmp"], found["__strcmp_avx2"]) == ((4, 8 * MS), (None, 3 * MS))
    assert (found["free"], found["_int_free"]) == ((1, MS), (None, 5 * MS))


def test_call_graph_lists_callers_and_then_callees(result):
    found = rows(result, "call-graph", "--function", "parse")
    assert columns(found, "entry", "relation", "function", "calls", "total_per_call_ns") == [
        ("parse", None, "parse", 100, 3 * MS),
        ("parse", "called by", "main", 100, 3 * MS),
        ("parse", "calls", "lookup", 50_000, US),
    ]
    text = dwell("report", result, "--view", "call-graph").stdout
    assert re.search(r"1,000 +300 us +called by +├ eval", text)


def test_the_views_of_source_give_calls_to_the_inlined_caller(result):
    callers = rows(result, "callers", "--function", "lookup")
    assert by_function(callers, "calls") == {"eval": (1000,), "peek": (50_000,)}
    callees = rows(result, "callees", "--function", "main")
    assert by_function(callees, "calls") == {"eval": (100,), "parse": (100,), "report": (1,)}
    functions = by_function(rows(result, "functions"), "calls")
    assert [functions[name] for name in ("lookup", "peek", "tiny")] == [(51_000,), (None,), (None,)]


@pytest.mark.parametrize("options", [("--to", "0.2"), ("--thread", "100")])
def test_filtered_time_is_not_divided_by_whole_counts(result, options):
    assert "whole processes" in warnings(result, "flat", *options)
    found = by_function(rows(result, "flat", *options), "calls", "total_per_call_ns")
    assert found["parse"] == (100, None)


def test_function_and_module_filters_divide_only_whole_times(result):
    names = ("self_per_call_ns", "total_per_call_ns")
    under = by_function(rows(result, "flat", "--function", "parse"), *names)
    assert (under["parse"], under["lookup"]) == ((2500 * US, 3 * MS), (None, None))
    assert by_function(rows(result, "flat", "--module", "app"), *names)["eval"] == (50 * US, None)


def test_counts_follow_the_process_filter(tmp_path):
    made = counted()
    made.processes.append((7, 1, 200, "child", 0, None))
    made.threads.append((9, 7, 200, "child", 0, None))
    made.add("main@5 parse@22", 6, thread=9).call("main@5", "parse", 3, process=7)
    result = made.write(tmp_path / "a.dwell")
    found = rows(result, "calls", "--process", "child")
    assert columns(found, "callee", "calls", "total_per_call_ns") == [("parse", 3, 2 * MS)]
    assert by_function(rows(result, "flat"), "calls")["parse"] == (103,)


def test_what_was_not_counted_is_said(tmp_path):
    made = counted().uncounted("idle", "odd").covered("libz", 90, 0, "its code is sealed")
    result = made.covered("libm", 100, 50).write(tmp_path / "a.dwell")
    assert columns(rows(result, "uncounted"), "function", "reason", "self_ns") == [
        ("tiny", "it is shorter than a jump", 20 * MS),
        ("idle", "odd", 0),
    ]
    said = warnings(result, "calls")
    assert "libz were not counted: its code is sealed" in said and "50 of the 100" in said


@pytest.mark.parametrize("view", ["calls", "flat", "call-graph", "timings", "timing-histogram"])
def test_a_plain_recording_says_how_to_get_calls(tmp_path, view):
    found = report(typical().write(tmp_path / "a.dwell"), view)
    assert found["rows"] == [] and "dwell run -" in found["warnings"][-1]


def test_percentiles_are_within_the_stated_error(tmp_path):
    made = Builder(analyses="calls").timed("stuck", {}, abandoned=2, untimed=3)
    made.timed("step", {ns: 1 for ns in range(100, 50_100, 100)})
    made.timed("step@2", {ns: 1 for ns in range(50_100, 100_100, 100)})
    result = made.write(tmp_path / "a.dwell")
    step, stuck = rows(result, "timings")
    assert columns([step], "calls", "min_ns", "mean_ns", "max_ns") == [(1000, 100, 50_050, 100_000)]
    assert (step["median_ns"], step["p99_ns"]) == pytest.approx((50_000, 99_000), rel=1 / 32)
    assert columns([stuck], "calls", "min_ns", "median_ns", "abandoned") == [(0, None, None, 2)]
    assert "3 of the traced calls" in warnings(result, "timings")
    for bar in rows(result, "timing-histogram"):
        inside = [ns for ns in range(100, 100_100, 100) if bar["from_ns"] <= ns < bar["to_ns"]]
        assert bar["calls"] == len(inside)
    text = dwell("report", result, "--view", "timing-histogram").stdout
    bars = [int(calls) for calls in re.findall(r"s +(\d+) +[\d.]+%", text)]
    assert sum(bars) == 1000 and len(bars) <= 24


def test_a_length_of_zero_is_a_figure(tmp_path):
    result = Builder(analyses="calls").timed("nothing", {0: 5}).write(tmp_path / "a.dwell")
    assert re.search(r"5( +0 s){5}", dwell("report", result, "--view", "timings").stdout)


def test_a_partial_count_divides_no_time(tmp_path):
    result = counted().uncounted("libc.so.6!memcpy", "some bypass it").write(tmp_path / "a.dwell")
    assert ("memcpy", 8000, None) in columns(
        rows(result, "calls"), "callee", "calls", "total_per_call_ns"
    )
    assert by_function(rows(result, "flat"), "calls")["memcpy"] == (None,)


def test_summary(result):
    text = dwell("report", result).stdout
    assert "63,102 counted · 199 of 200 functions patched · 100 ms in probes" in text
    assert re.search(r"most called +lookup 51,000 · memcpy 8,000 · eval 4,000", text)
    assert re.search(r"traced +parse 99 timed · median 1.00 ms", text)


def drawn(folder, *arguments):
    """The lines of each node, of each edge and of the legend, as Graphviz draws them."""
    done = run("dot", "-Tsvg", export(folder, "dot", *arguments))
    assert done.stderr == ""
    picture = ElementTree.fromstring(done.stdout)

    def lines(group):
        return [text.text.strip() for text in group.findall("{*}text")]

    nodes, edges = (picture.findall(f".//*[@class='{kind}']") for kind in ("node", "edge"))
    return list(map(lines, nodes)), list(map(lines, edges)), " ".join(lines(picture.find("{*}g")))


def test_dot_draws_counts_where_they_are_known(tmp_path, result):
    nodes, edges, legend = drawn(tmp_path, result)
    assert ["eval", "app", "total 600 ms (66.7%)", "self 200 ms (22.2%)", "4,000 calls"] in nodes
    assert ["tiny", "app", "total 20.0 ms (2.2%)", "self 20.0 ms (2.2%)"] in nodes
    assert ["300 ms", "1,000 calls"] in edges and ["20.0 ms"] in edges
    assert "7 of 8 functions" in legend and "report" not in [node[0] for node in nodes]


def test_dot_prunes_a_plain_recording_and_says_so(tmp_path):
    made = Builder()
    for number in range(200):
        made.add(f"main f{number}", cpu_ns=(number + 1) * MS)
    nodes, edges, legend = drawn(tmp_path, made.write(tmp_path / "a.dwell"))
    assert {node[0] for node in nodes} == {"main", *(f"f{number}" for number in range(161, 200))}
    assert len(edges) == 39 and "40 of 201 functions" in legend


def test_dot_keeps_names_as_text(tmp_path):
    names = ['a"];x[b="', "back\\N\\", "&lt;<b>", "函数"]
    nodes, *_ = drawn(tmp_path, Builder().add(names).write(tmp_path / "a.dwell"))
    assert sorted(node[0] for node in nodes) == sorted(names)


@pytest.mark.parametrize("make", [hostile, deep, empty])
def test_dot_of_odd_results(tmp_path, make):
    assert "of CPU time" in drawn(tmp_path, make(tmp_path))[2]


def test_callgrind_has_the_real_counts(tmp_path, result):
    profile = export(tmp_path, "callgrind", result)
    text = run("callgrind_annotate", "--tree=calling", "--threshold=100", profile).stdout
    found = set(re.findall(r"> +\S*:(\w+) \(([\d,]+)x\)", text))
    assert {("lookup", "50,000"), ("lookup", "1,000"), ("eval", "3,900"), ("report", "1")} <= found


def test_timed_calls_nest_in_the_trace(tmp_path):
    made = counted(dropped_call_spans=7).call_span("lookup", 10, 20).call_span("eval", 52, 58)
    trace = export(tmp_path, "trace", made.write(tmp_path / "a.dwell"), "--to", "55ms").read_text()
    events = [event for event in json.loads(trace)["traceEvents"] if event.get("cat") == "timed"]
    found = " ".join(f"{event['ph']}{event['name']}{event['ts'] / 1000:g}" for event in events)
    assert found == "Bparse0 Blookup10 Elookup20 Eparse40 Bparse50 Beval52 Eeval54 Eparse54"
    assert "7 timed calls have no slice" in trace


def test_a_delay_cuts_counts_and_times_alike(tmp_path):
    result = alter(counted().write(tmp_path / "a.dwell"), "REPLACE INTO run VALUES ('delay_ns', 5)")
    assert by_function(rows(result, "flat"), "total_per_call_ns")["parse"] == (3 * MS,)
