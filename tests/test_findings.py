"""What the summary says in plain words."""

import pytest
from harness import rows
from made_results import MS, THREADING, Builder, dwell, pick, threaded, typical


def findings(made, folder):
    return dict(pick(rows(made.write(folder / "r"), "findings"), "kind", "finding"))


def bank(sleep_ms):
    made = Builder(**THREADING).add("main", 200)
    made.threads.append((2, 1, 101, "auditor", 0, None, 1))
    ledger = made.object("mutex", "ledger_lock")
    made.wait("main pay@41", "lock", 200, 940, 1, ledger, "auditor audit@52", holder=2)
    return made.wait("auditor audit@51 nap", "sleep", *sleep_ms, thread=2)


@pytest.mark.parametrize("sleep_ms, ending", [((210, 930), " across a sleep."), ((0, 200), ".")])
def test_a_lock_and_what_its_holder_did_meanwhile(tmp_path, sleep_ms, ending):
    start = "74% of main's time is spent waiting for ledger_lock (app.c:41), held by audit()"
    assert findings(bank(sleep_ms), tmp_path) == {"lock": start + ending}


def busy(ready_ms=0, blocked_ms=0, **facts):
    made = Builder(**THREADING | facts)
    made.threads = [(1, 1, 100, "app", 0, None, None, ready_ms * MS, blocked_ms * MS)]
    return made.add("main parse", 1000 - min(ready_ms + blocked_ms, 900), bin="poor")


def imbalanced():
    made = busy()
    region = made.object("omp-barrier", origin="solve@33", region_ms=(5, 500, 1000))
    return made.wait("solve", "barrier", 0, 400, 1, region, holder=1, count=0)


def reading(calls, bytes, wait_ms):
    made = busy(blocked_ms=wait_ms)
    place = (MS, 1, made.stack("main load@9"), made.object("file", "/data/in"))
    made.transfers.append((*place, calls, bytes, 0, 0, 0, wait_ms * MS, 0))
    return made


FAULTS = {
    "serial": (busy().running(1, "poor", 0, 700).running(4, "ideal", 700, 1000), "70%", "parse"),
    "ready": (busy(ready_ms=500), "no CPU for 50%"),
    "oversubscription": (busy(ready_ms=3900, usable_millicpus=2000), "4.0 threads", "2 CPUs"),
    "spinning": (busy().add("main take", 1000, bin="spin"), "50% of the CPU time", "take"),
    "imbalance": (imbalanced(), "solve (app.c:33)", "40%"),
    "io": (reading(3, 3 << 20, 600), "600 ms", "/data/in", "load", "3.00 MiB"),
    "tiny-io": (reading(400_000, 400_000, 0), "400,000 reads from /data/in", "1 B"),
    "page-faults": (busy(major_faults=5000), "5,000 major"),
    "critical-path": (busy(blocked_ms=600).wait("main nap", "sleep", 400, 1000), "60%", "nap"),
    "waiting": (busy(blocked_ms=800, analyses="hotspots"), "80% of the threads' time"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_each_fault_is_found_alone(tmp_path, kind):
    made, *phrases = FAULTS[kind]
    found = findings(made, tmp_path)
    assert list(found) == [kind]
    for phrase in phrases:
        assert phrase in found[kind]


@pytest.mark.parametrize(
    "made", [typical(), busy(20, 30).running(1, "poor", 0, 1000), reading(400_000, 1 << 30, 40)]
)
def test_a_healthy_program_has_none(tmp_path, made):
    assert findings(made, tmp_path) == {}


def test_waiting_leads_to_another_recording(tmp_path):
    text = dwell("report", FAULTS["waiting"][0].write(tmp_path / "r")).stdout
    assert "thread time: 20.0% running · 0% ready · 80.0% blocked" in text
    assert text.endswith("  dwell run -a threading ./app --fast\n")


def test_everything_fits_one_screen(tmp_path):
    lines = dwell("report", threaded().write(tmp_path / "r")).stdout.splitlines()
    assert {"Findings", "Threading", "I/O"} <= {line.split("  ")[0] for line in lines}
    assert len(lines) <= 34 and max(map(len, lines[:-1])) <= 80
