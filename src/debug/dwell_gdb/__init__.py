"""Profiling and performance breakpoints in GDB; see docs/debug.md."""
