"""Dwell's speed beside perf's, in one run on one machine. `make bench` starts it."""
