"""Adds Dwell's commands to GDB: `source` this file."""

import os
import sys

import gdb

if not hasattr(gdb, "BreakpointLocation"):
    raise gdb.GdbError("dwell: the extension needs GDB 13 or later.")
if "dwell_gdb" not in sys.modules:
    sys.path.append(os.path.dirname(os.path.realpath(__file__)))
    from dwell_gdb import commands

    commands.register()
