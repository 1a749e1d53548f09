"""libdwell's benchmark harness, on code whose time is known. Its statistics have unit tests."""

import errno
import itertools
import json
import os
import re
import subprocess
import time

import pytest
from harness import BUILD, FIXTURES, ORDINARY_USER, ROOT, run

STRICT = ("-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror", "-D_GNU_SOURCE")
CASES = FIXTURES / "harness" / "cases.c"
AS_JSON = {"PATH": os.environ["PATH"], "DWELL_BENCH_FORMAT": "json"}


@pytest.fixture(scope="module")
def build(new_folder):
    def make(source, *compiler):
        binary = new_folder() / source.stem
        run(*compiler, *STRICT, f"-I{ROOT}/include", source, BUILD / "libdwell.a", "-o", binary)
        return binary

    return make


@pytest.fixture(scope="module")
def cases(build):
    return build(CASES, "gcc", "-std=c99", "-O2")


def documents(*command, **environment):
    output = run(*ORDINARY_USER, *command, env=AS_JSON | environment).stdout
    return [json.loads(line) for line in output.splitlines()]


def timings(*command):
    """By name, each with its benchmark's warnings."""
    return {
        row["name"]: row | {"warnings": "\n".join(document["warnings"])}
        for document in documents(*command)
        for row in document["rows"]
    }


def test_ratios_and_times_are_true(cases):
    slower, faster, same, spin = documents(cases, "chains")
    assert [each["verdict"] for each in (slower, faster, same)] == ["slower", "faster", "same"]
    assert slower["ratio"] == pytest.approx(2, abs=0.04)
    assert faster["ratio"] == pytest.approx(0.5, abs=0.01)
    assert slower["ratio_low"] <= slower["ratio"] <= slower["ratio_high"]
    short, long = slower["rows"]
    assert short["calls_per_run"] > 1
    assert short["best_ns"] <= short["median_low_ns"] <= short["median_ns"]
    assert short["median_ns"] <= short["median_high_ns"]
    assert long["best_ticks"] / long["best_ns"] == pytest.approx(
        short["median_ticks"] / short["median_ns"]
    )
    (row,) = spin["rows"]
    assert row["best_ns"] == pytest.approx(50_000, rel=0.01)
    assert row["flags"] == spin["warnings"] == [] and row["best_spread"] <= 0.01
    assert (row["instructions"] is None) == bool(row["why_no_counts"])


def test_a_busy_process_on_the_same_cpu(cases):
    pinned = ("taskset", "--cpu-list", str(max(os.sched_getaffinity(0))))
    with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as busy:
        try:
            chains, slices = documents(*pinned, cases, "crowded")
        finally:
            busy.kill()
    assert chains["ratio"] == pytest.approx(2, abs=0.04)
    assert sum(row["preempted_runs"] for row in chains["rows"]) > 0
    (row,) = slices["rows"]
    assert "preempted" in row["flags"] and "CPU time" in "".join(slices["warnings"])
    assert row["median_ns"] == pytest.approx(20e6, rel=0.02)


def test_migrated_runs_are_thrown_out(cases):
    if len(cpus := os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    with subprocess.Popen([cases, "moved"], env=AS_JSON, stdout=subprocess.PIPE) as process:
        for cpu in itertools.takewhile(lambda _: process.poll() is None, itertools.cycle(cpus)):
            os.sched_setaffinity(process.pid, {cpu})
            time.sleep(0.005)
        (row,) = json.load(process.stdout)["rows"]
    assert row["migrated_runs"] > 0
    assert row["median_ns"] == pytest.approx(200_000, rel=0.05)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_code_that_was_optimised_away(cases, build, compiler):
    binary = cases if compiler == "gcc" else build(CASES, "clang", "-std=c99", "-O3")
    *singles, compared = documents(binary, "vanishing")
    rows = {each["rows"][0]["name"]: each["rows"][0] for each in singles}
    empty = {name for name, row in rows.items() if "empty" in row["flags"]}
    assert empty == {"nothing", "folded", "dead"}
    assert all((row["median_ns"] == 0) == (name in empty) for name, row in rows.items())
    assert (compared["ratio"], compared["verdict"]) == (None, "undecided")
    assert re.match("nothing: .*optimised away", compared["warnings"][0])


def test_code_that_blocks(cases):
    always, sometimes = timings(cases, "waiting").values()
    assert "blocks" in always["flags"] and always["best_ns"] > 300_000
    assert "include its waiting" in always["warnings"]
    assert sometimes["blocked_runs"] > 0 and "leave those out" in sometimes["warnings"]
    assert sometimes["median_ns"] == pytest.approx(50_000, rel=0.02)


def test_code_that_is_unsteady(cases):
    slowing, hurried, slow_start = timings(cases, "unsteady").values()
    assert "unsettled" in slowing["flags"] and "5 fastest runs never agreed" in slowing["warnings"]
    assert "few_runs" in hurried["flags"] and hurried["median_low_ns"] is None
    assert slow_start["calls_per_run"] > 10 and slow_start["mean_ns"] < 1000


def test_rare_slow_calls_win_no_comparison(cases):
    (document,) = documents(cases, "uneven")
    steady, amortised = document["rows"]
    assert document["ratio"] < 0.6 and document["verdict"] == "undecided"
    assert "uneven" in amortised["flags"] and "uneven" not in steady["flags"]
    assert amortised["mean_ns"] > 3 * amortised["median_ns"]
    assert re.search("^amortised: .*the mean is", "\n".join(document["warnings"]), re.M)


def test_cold_caches_and_a_preparing_step(cases):
    warm, cold, prepared = timings(cases, "single_calls").values()
    assert cold["calls_per_run"] == prepared["calls_per_run"] == 1
    assert cold["best_ns"] > 3 * warm["best_ns"]
    assert "coarse" in prepared["flags"] and prepared["median_ns"] < prepared["overhead_ns"] / 2


def test_awkward_names_and_options(cases):
    done = run(cases, "awkward", env=AS_JSON, errors="strict")
    assert json.loads(done.stdout)["rows"][0]["name"] == '"\\\033[2J\n\x9b ' + "\ufffd" * 4 + " 测试"
    assert re.findall(r"benchmark '(\w+)': .*(tolerance|seconds|too old)", done.stderr) == [
        ("percent", "tolerance"),
        ("negative", "seconds"),
        ("newer", "too old"),
    ]
    assert r"\u001b[2J\u000a\u009b" in run(cases, "awkward", env={}).stdout
    refused = run(cases, "waiting", env={"DWELL_BENCH_FORMAT": "xml"})
    assert refused.stdout == "" and "must be `text` or `json`" in refused.stderr


def test_a_decimal_comma_and_denied_perf_events(cases, program, new_folder):
    folder = new_folder()
    (folder / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    # Its status tells of the other categories, which are missing.
    run("localedef", "--force", "-i", folder / "source", folder / "comma", check=False)
    denied = (program("deny_perf.c"), errno.EPERM)
    (document,) = documents(*denied, cases, "awkward", LOCPATH=str(folder), LC_NUMERIC="comma")
    assert document["tolerance"] == 0.01
    assert "denied" in document["rows"][0]["why_no_counts"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_lambdas(build, compiler):
    rows = timings(build(CASES.with_name("lambdas.cc"), compiler, "-std=c++11", "-O2"))
    empty = {name: "empty" in row["flags"] for name, row in rows.items()}
    assert empty == {"few": False, "many": False, "allocate": False, "nothing": True}


def test_the_example_prints_text(build):
    output = run(build(ROOT / "examples" / "lookup.c", "gcc", "-O2"), env={}).stdout
    assert re.search(
        r"^bisect all is faster than scan all: 0\.\d+ times as long \(95%", output, re.M
    )
    assert re.search(r"^  median +[\d.]+ ns +[\d.]+ ticks +95%: ", output, re.M)
    assert re.search(r"^  runs +\d+ of 1 call, cold.*\n  counts +\S", output, re.M)
