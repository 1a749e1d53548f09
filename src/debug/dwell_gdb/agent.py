"""Keeps the user's breakpoints out of the agent, which has functions such as memcpy of its own."""

import os

import gdb


def _disable_locations(changed: gdb.Breakpoint) -> None:
    for location in getattr(changed, "locations"):
        library = gdb.solib_name(location.address) if location.enabled else None
        if library and os.path.basename(library).startswith("libdwell-"):
            location.enabled = False


def hide() -> None:
    gdb.events.breakpoint_created.connect(_disable_locations)
    gdb.events.breakpoint_modified.connect(_disable_locations)
