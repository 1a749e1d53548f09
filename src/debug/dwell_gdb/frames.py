"""Shows a frame as `frame` does. Any command, run at a stop, would set off the breakpoint's."""

import linecache
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

import gdb

from .tool import printable


def _argument(symbol: gdb.Symbol, frame: gdb.Frame) -> str:
    try:
        text = symbol.value(frame).format_string(max_depth=0, deref_refs=False)
    except gdb.error:
        text = "<unreadable>"
    return f"{symbol.print_name}={text}"


def _arguments(frame: gdb.Frame) -> list[str]:
    with suppress(RuntimeError):  # without debug data, there is no block
        block = frame.block()
        while not block.function and block.superblock:
            block = block.superblock
        symbols = cast(Iterable[gdb.Symbol], block)
        return [_argument(symbol, frame) for symbol in symbols if symbol.is_argument]
    return []


def show(frame: gdb.Frame) -> None:
    text = f"#{frame.level():<2} {frame.name() or hex(frame.pc())} ({', '.join(_arguments(frame))})"
    place = frame.find_sal()
    if place.symtab:
        text += f" at {place.symtab.filename}:{place.line}"
        linecache.checkcache()
        if source := linecache.getline(place.symtab.fullname(), place.line).rstrip():
            text += f"\n{place.line:<7} {source.expandtabs()}"
    gdb.write(printable(text) + "\n")
