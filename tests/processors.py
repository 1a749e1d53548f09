"""For tests that need one kind of processor."""

import platform

import pytest

MACHINE = platform.machine()


def x86_64_only(why):
    return pytest.mark.skipif(MACHINE != "x86_64", reason=f"needs an x86-64 processor: {why}")
