"""GDB's listing of source, with each line's time beside it."""

import os
import re
from collections import Counter
from functools import cache

import gdb

from . import tool


def _listed_lines(where: str) -> list[tuple[int, str]]:
    listing = gdb.execute(f"list {where}", to_string=True) or ""
    if listing.startswith("file: "):
        raise tool.Failure(f"'{where}' is in several places: say which, as in FILE:LINE.")
    return [(int(number), text) for number, text in re.findall(r"^(\d+)\t(.*)", listing, re.M)]


def _current_line() -> tuple[str, int]:
    """Of the selected frame; line 0 if there is none."""
    place = gdb.selected_frame().find_sal() if gdb.selected_thread() else None
    return (place.symtab.fullname(), place.line) if place and place.symtab else ("", 0)


def _definition(where: str) -> str:
    """GDB lists a function at its first instruction, which may be inlined from another file."""
    symbols = [gdb.lookup_global_symbol(where), *gdb.lookup_static_symbols(where)]
    functions = [symbol for symbol in symbols if symbol and symbol.is_function]
    if len(functions) != 1:
        return where
    return f"-source '{functions[0].symtab.fullname()}' -line {functions[0].line}"


def show(result: str, where: str) -> None:
    current = _current_line()
    if not where and current[1] == 0 and gdb.selected_thread():
        raise tool.Failure("this frame has no lines. Go `up`, name a place, or build with -g.")
    if not where and current[1] != 0:
        where = f"-source '{current[0]}' -line {current[1]}"
    lines = _listed_lines(where and _definition(where))
    _, places = gdb.decode_line()
    assert places
    symtab = places[0].symtab
    # The result has the path that the compiler gave, which `set substitute-path` does not change.
    real_path = cache(os.path.realpath)
    names = {real_path(symtab.fullname()), real_path(symtab.filename)}

    own: Counter[int] = Counter()
    total: Counter[int] = Counter()
    # Code without lines has its share too.
    all_ns = sum(row["self_ns"] for row in tool.rows(result, "functions"))
    for row in tool.rows(result, "lines"):
        if row["file"] and real_path(row["file"]) in names:
            own[row["line"]] += row["self_ns"]
            total[row["line"]] += row["total_ns"]

    gdb.write(f"{'Self':>8} {'Total':>8} {'Share':>6}    {tool.printable(symtab.filename)}\n")
    for number, text in lines:
        times = [tool.time_text(ns) if ns else "" for ns in (own[number], total[number])]
        share = f"{total[number] / all_ns:.1%}" if total[number] else ""
        mark = "=>" if (symtab.fullname(), number) == current else ""
        source = tool.printable(text.rstrip().expandtabs())
        gdb.write(f"{times[0]:>8} {times[1]:>8} {share:>6} {mark:2} {number:<5} {source}\n")
