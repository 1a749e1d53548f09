"""What the tests of -a threading share."""

from collections import Counter

THREADING = ("-a", "threading")


def record_unnoticed(profiler, *command):
    """Records the waits of a command, which must print just what it does without Dwell."""
    plain = profiler.plain(*command)
    (profiler.folder / "truth").unlink(missing_ok=True)
    recording = profiler.record("-q", *THREADING, *command)
    assert (recording.done.stdout, recording.done.stderr) == (plain.stdout, plain.stderr)
    return recording


def assert_near(found_ns, truth_ns, what):
    assert truth_ns > 0, f"{what} never waited"
    assert abs(found_ns - truth_ns) <= 0.03 * truth_ns, f"{what}: {found_ns:,} for {truth_ns:,} ns"


def assert_blamed(recording, locks, scene, kind, prefix=""):
    """The function wait_SCENE waited as long as it says, for hold_SCENE. Gives the object."""
    waiter = f"wait_{scene}"
    rows = [row for row in locks if row["waiter"] == prefix + waiter and row["kind"] == kind]
    by_holder = Counter()
    for row in rows:
        by_holder[row["holder"]] += row["wait_ns"]
    assert_near(by_holder[f"{prefix}hold_{scene}"], recording.truth[waiter], f"{waiter} in {rows}")
    return rows[0]["object"]
