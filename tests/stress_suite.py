"""A real test suite passes under Dwell as it does without. Only `make stress` runs this."""

import functools
import re

import pytest

# Those of CPython's that use threads, signals, processes, descriptors and libraries.
PARTS = """threading thread threadsignals threading_local queue signal os posix fork1 wait3 wait4
    popen subprocess select poll epoll selectors fcntl io fileio mmap pty time resource
    faulthandler gc exceptions ctypes""".split()


def outcomes(start, part):
    process = start("/usr/bin/python3", "-m", "test", "--verbose", f"test_{part}")
    output, _ = process.communicate(timeout=900)
    (count,) = re.findall(r"^Ran (\d+) tests? in", output, re.MULTILINE)[-1:]
    failures = set(re.findall(r"^(?:FAIL|ERROR): .*", output, re.MULTILINE))
    return process.returncode, int(count), failures


@pytest.mark.modes("denied")
@pytest.mark.parametrize("part", PARTS)
def test_cpython(profiler, part):
    """The agent with all its hooks, which is the most that a program could notice."""
    record = functools.partial(profiler.start, "-q", "-a", "threading,io,heap,regions,calls")
    assert outcomes(record, part) == outcomes(profiler.start_plain, part)
