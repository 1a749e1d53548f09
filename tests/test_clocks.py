"""libdwell's clocks against the program's own, and `dwell clocks`."""

import csv
import json
import os
import time
from pathlib import Path

import pytest
from harness import BUILD, DWELL, FIXTURES, ORDINARY_USER, ROOT, run

TIMERS = FIXTURES / "libdwell" / "timers.c"
FLAGS = ("-O2", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}/include")
COUNTERS = {"cycles", "cycles-unfenced", "cycles-serialized"}
CPU_CLOCKS = {"thread-cpu", "process-cpu", "clock", "times"}
CLOCKS = {"monotonic"} | COUNTERS | CPU_CLOCKS
MIGRATED, TOO_SHORT, UNRELIABLE = 1, 2, 4
CPUS = sorted(os.sched_getaffinity(0))
SOURCES = Path("/sys/devices/system/clocksource/clocksource0/available_clocksource")
KERNEL_TRUSTS_COUNTER = bool({"tsc", "arch_sys_counter"} & set(SOURCES.read_text().split()))


@pytest.fixture(scope="module")
def timers(new_folder):
    binary = new_folder() / "timers"
    run("gcc", *FLAGS, TIMERS, BUILD / "libdwell.a", "-o", binary)
    return binary


@pytest.fixture
def distrusting(tmp_path):
    """The words that run a command as if the kernel had dropped the counter."""
    words = ["unshare", "--user", "--map-root-user", "--mount"]
    if run(*words, "true", check=False).returncode != 0:
        pytest.skip("this machine denies user namespaces to this user")
    (tmp_path / "sources").write_text("tsc-early hpet acpi_pm \n")
    return [*words, "sh", "-c", f'mount --bind "$0" {SOURCES} && exec "$@"', tmp_path / "sources"]


def figures(*command):
    lines = map(str.split, run(*command).stdout.splitlines())
    found = {name: [float(number) for number in numbers] for name, *numbers in lines}
    assert set(found) == CLOCKS
    return found


def flagged(found, flag):
    return {name for name, numbers in found.items() if int(numbers[-1]) & flag}


def assert_accurate(found, error):
    for name, (least_ns, ns, most_ns, tick_ns, _) in found.items():
        # times() rounds user and system time apart.
        slack_ns = 2 * tick_ns + error * most_ns
        assert least_ns - slack_ns <= ns <= most_ns + slack_ns, name


def test_each_clock_agrees_with_the_programs_own(timers):
    found = figures(*ORDINARY_USER, timers, "accuracy")
    assert_accurate(found, 0.001)
    assert flagged(found, TOO_SHORT) == {"times"}
    assert flagged(found, UNRELIABLE) <= (set() if KERNEL_TRUSTS_COUNTER else COUNTERS)


def test_clocks_keep_time_on_aarch64(tmp_path):
    sources = [ROOT / "src" / "timing" / f"{name}.c" for name in ("clocks", "cycles", "timer")]
    compiler = ("aarch64-linux-gnu-gcc", "-static", *FLAGS, f"-I{ROOT}/src")
    run(*compiler, TIMERS, *sources, "-o", tmp_path / "timers")
    assert_accurate(figures("qemu-aarch64", tmp_path / "timers", "accuracy"), 0.01)


def test_an_empty_interval_is_too_short(timers):
    assert flagged(figures(timers, "empty"), TOO_SHORT) == CLOCKS


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_migration_spoils_only_a_counter_that_the_kernel_distrusts(timers, distrusting):
    assert flagged(figures(timers, "move", CPUS[0], CPUS[0]), MIGRATED) == set()
    moved = figures(timers, "move", *CPUS[:2])
    assert flagged(moved, MIGRATED) == CLOCKS
    assert flagged(moved, UNRELIABLE) == (set() if KERNEL_TRUSTS_COUNTER else COUNTERS)
    assert flagged(figures(*distrusting, timers, "move", *CPUS[:2]), UNRELIABLE) == COUNTERS


def test_cpu_time_of_another_thread_or_process_is_unreliable(timers):
    assert flagged(figures(timers, "thread"), UNRELIABLE) - COUNTERS == {"thread-cpu"}
    assert flagged(figures(timers, "child"), UNRELIABLE) - COUNTERS == CPU_CLOCKS


def test_misuse_and_denied_system_calls_are_flagged_and_harmless(timers):
    assert run(timers, "misuse").stderr == ""


def survey(*command):
    document = json.loads(run(*command, "clocks", "--format", "json").stdout)
    assert document["view"] == "clocks"
    rows = {row["clock"]: row for row in document["rows"]}
    assert set(rows) == CLOCKS
    (chosen,) = (row for row in rows.values() if row["recommended"])
    return rows, chosen, document["warnings"]


def test_survey_finds_what_is_known_of_the_clocks(public_dwell):
    rows, chosen, _ = survey(*ORDINARY_USER, public_dwell)
    assert rows["times"]["resolution_ns"] == 10**9 // os.sysconf("SC_CLK_TCK")
    assert rows["clock"]["tick_ns"] == 1000 and rows["clock"]["resolution_ns"] % 1000 == 0
    assert rows["monotonic"]["resolution_ns"] >= time.clock_getres(time.CLOCK_MONOTONIC) * 1e9
    assert rows["cycles-unfenced"]["cost_ns"] < rows["cycles-serialized"]["cost_ns"]
    for row in rows.values():
        assert row["shortest_interval_ns"] >= 100 * (row["resolution_ns"] + row["cost_ns"] - 2)
    assert rows["times"]["drift_ppm"] is None
    counter = rows["cycles"]
    assert abs(counter["drift_ppm"]) - counter["drift_margin_ppm"] < 1000
    assert counter["synchronized"] == KERNEL_TRUSTS_COUNTER
    assert (counter["skew_bound_ns"] is None) == (len(CPUS) == 1)
    assert chosen["clock"] in ("monotonic", "cycles") and chosen["reason"]


def test_survey_on_one_cpu_with_a_distrusted_counter(distrusting):
    rows, chosen, warnings = survey(*distrusting, "taskset", "-c", CPUS[0], DWELL)
    assert chosen["clock"] == "monotonic" and "kernel's clock sources" in chosen["reason"]
    assert chosen["reason"] in warnings
    assert rows["cycles"]["synchronized"] is False and rows["cycles"]["skew_bound_ns"] is None


def test_text_and_csv():
    text = run(DWELL, "clocks", env=os.environ | {"COLUMNS": "80"}).stdout
    assert CLOCKS <= set(text.split()) and "\nRecommended: " in text
    assert max(map(len, text.splitlines())) <= 80
    rows = list(csv.DictReader(run(DWELL, "clocks", "--format", "csv").stdout.splitlines()))
    assert {row["clock"] for row in rows} == CLOCKS
    assert [row["recommended"] for row in rows].count("true") == 1


@pytest.mark.parametrize("words, cause", [(["--format", "xml"], "'xml'"), (["x"], "no arguments")])
def test_wrong_calls(words, cause):
    done = run(DWELL, "clocks", *words, check=False)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr
