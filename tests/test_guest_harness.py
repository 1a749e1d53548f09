"""The benchmark harness on a PMU that counts exactly, where an instruction takes a nanosecond."""

import json

import pytest
from guest import CROSS_BUILD
from harness import ROOT


def test_counts_and_times(guest):
    cases = guest.build("harness/cases.c", f"-I{ROOT}/include", CROSS_BUILD / "libdwell.a")
    script = """export DWELL_BENCH_FORMAT=json
    as_user cases counted
    echo 2 > /proc/sys/kernel/perf_event_paranoid
    as_user cases counted
    DWELL_BENCH_FORMAT=text cases counted"""
    denied, counted, text = guest.run(script, cases).output.split("\n", 2)

    for row in json.loads(denied)["rows"]:
        assert row["instructions"] is None and "denied" in row["why_no_counts"]
    for row in json.loads(counted)["rows"]:
        nops = int(row["name"])
        assert row["instructions"] == pytest.approx(nops, abs=0.5)
        # Here nothing runs side by side, so the loop's few instructions take time too.
        assert nops <= row["cycles"] <= nops + 4 and nops <= row["median_ns"] <= nops + 4
        assert row["cache_misses"] is row["why_no_counts"] is None
    assert " cycles, 200.0 instructions\n" in text
