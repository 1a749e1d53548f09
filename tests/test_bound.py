"""Real loops that are each bound by one thing are classed rightly, and found, with no PMU."""

from collections import Counter

import pytest
from harness import FIXTURES
from processors import x86_64_only

LINES = (FIXTURES / "recording/bound.c").read_text().splitlines()
CLASSES = {"chase": "memory", "floats": "float", "integers": "integer"}


def line_of(comment):
    return next(at for at, line in enumerate(LINES, 1) if f"/* {comment} */" in line)


def code_findings(recording):
    return {row["kind"]: row for row in recording.rows("findings") if row["view"] == "annotate"}


@pytest.mark.modes("kernel", "agent")
def test_memory_float_and_integer_loops_are_classed(profiler, program):
    recording = profiler.record(program("bound.c"), 150, *CLASSES)
    mix, loops = Counter(), recording.rows("loops")
    for row in recording.rows("mix"):
        mix[row["function"].replace("scramble", "integers"), row["class"]] += row["self_ns"]
    for function, kind in CLASSES.items():
        whole = sum(ns for (name, _), ns in mix.items() if name == function)
        # Some processors complete a whole turn of the integer loop at once, up to its branch.
        assert mix[function, kind] >= (0.6 if kind == "integer" else 0.75) * whole > 0
        assert next(row for row in loops if row["function"] == function)["class"] == kind
    top = max(recording.rows("annotate", "--function", "chase"), key=lambda row: row["self_ns"])
    assert (top["line"], top["access"]) == (line_of("the chased load"), "chased")
    assert top["source"].startswith("node = node->next;")


@pytest.mark.modes("auto")
@pytest.mark.parametrize(
    "function, kind, words",
    [
        ("chase", "stalled-load", f"(bound.c:{line_of('the chased load')}). Keep the data"),
        ("columns", "stalled-load", f"(bound.c:{line_of('the strided load')}). Swap the loops"),
        ("look_up", "stalled-load", f"(bound.c:{line_of('the scattered load')}). Prefetch"),
        ("floats", "scalar-loop", "a sum is vectorised only with -ffast-math"),
        ("recurrence", "scalar-loop", "several independent values"),
        ("vectors", "narrow-vectors", "128-bit floating-point loop"),
        pytest.param("extended", "x87", "rather than long double", marks=x86_64_only("x87")),
        ("divides", "division", f"(bound.c:{line_of('the division')}). Make the divisor"),
    ],
)
def test_each_fault_is_found(profiler, program, function, kind, words):
    if kind == "narrow-vectors" and " avx " not in open("/proc/cpuinfo").read():
        pytest.skip("this processor has no wider vectors")
    found = code_findings(profiler.record(program("bound.c"), 250, function))
    assert list(found) == [kind]
    assert found[kind]["function"] == function and words in found[kind]["finding"]


@pytest.mark.modes("auto")
def test_nothing_is_found_in_integer_work_or_a_lone_threads_atomics(profiler, program):
    assert code_findings(profiler.record(program("bound.c"), 200, "integers", "atomics")) == {}


@pytest.mark.modes("auto")
@pytest.mark.parametrize("debug, words", [("-g", "was compiled"), ("-g0", "as if compiled")])
def test_unoptimised_code_is_found_and_nothing_else_in_it(profiler, program, debug, words):
    found = code_findings(profiler.record(program("bound.c", "-O0", debug), 125, "floats", "chase"))
    assert list(found) == ["unoptimised"] and words in found["unoptimised"]["finding"]


@pytest.mark.modes("auto")
def test_atomics_are_found_if_the_threads_ran_at_once(profiler, program):
    """On a busy machine they may take turns instead. The fixture says which it was."""
    recording = profiler.record(program("bound.c"), 250, "contention")
    together = [float(share) for share in recording.done.stdout.split()]
    found = code_findings(recording)
    if min(together) > 0.6:
        assert f"in atomics (bound.c:{line_of('the atomic')})" in found["atomics"]["finding"]
    assert list(found) in ([[], ["atomics"]] if max(together) > 0.1 else [[]])
