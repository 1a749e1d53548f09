"""What the libraries that enter a program need from it, and which of its names they take."""

import functools
import re
from collections import defaultdict

import pytest
from harness import BUILD, run
from preloaded_symbols import FROM_TOOLCHAIN, LIBRARIES, WHILE_SAMPLING
from processors import MACHINE, x86_64_only

BUILT = [name for name in LIBRARIES if MACHINE == "x86_64" or not name.endswith("32")]
each_library = pytest.mark.parametrize("library", BUILT)


def path_of(library):
    return BUILD / f"libdwell-{library}.so"


@functools.cache
def headers(library):
    return run(
        "readelf", "--wide", "--dynamic", "--segments", "--dyn-syms", path_of(library)
    ).stdout


def symbols(library, defined):
    rows = re.findall(r" (?:GLOBAL|WEAK) +(?:DEFAULT|PROTECTED) +(\w+) ([^@\s]+)", headers(library))
    # An absolute symbol is the name of a version.
    return {name for section, name in rows if section != "ABS" and (section != "UND") == defined}


def as_in_source(name):
    """The C library's headers rename functions, by its release and by the compiler's defaults."""
    return re.sub(r"^__(isoc\d+_)?|(64)?(_chk|_2)?$", "", name)


def unlisted(imported, allowed):
    known = {as_in_source(name) for name in allowed | FROM_TOOLCHAIN}
    return {name for name in imported if as_in_source(name) not in known}


def test_every_library_is_listed():
    assert set(BUILD.glob("libdwell-*.so")) == {path_of(library) for library in BUILT}


@each_library
def test_loading_changes_nothing_else(library):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", headers(library))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    assert not re.search(r"\((RPATH|RUNPATH|TEXTREL)\)", headers(library))
    # An executable stack would become every thread's.
    assert re.search(r"GNU_STACK.* RW +\w+$", headers(library), re.MULTILINE)
    # The usher hooks nothing, so it is never entered from a signal handler.
    assert "BIND_NOW" in headers(library) or library == "usher"


@each_library
def test_imports_are_the_listed_ones(library):
    imported = symbols(library, defined=False)
    assert imported and unlisted(imported, LIBRARIES[library].imports) == set()


@each_library
def test_exports_are_the_listed_ones(library):
    listed = LIBRARIES[library]
    exported = symbols(library, defined=True)
    generated = {name for name in exported if re.fullmatch(listed.generated, name)}
    assert exported - generated == listed.exports
    assert bool(generated) == bool(listed.generated)


def names_reached(library, start):
    """The dynamic symbols that a function names, or any function that it calls or points to."""
    code = run("objdump", "-d", "--no-show-raw-insn", "-j", ".text", path_of(library)).stdout
    named = defaultdict(set)
    # Static functions that share a name count as one.
    for function, body in re.findall(r"^\w+ <(.+)>:\n((?:.+\n)+)", code, re.MULTILINE):
        named[function] |= set(re.findall(r"<([^+>]+)", body))
    reached, pending = set(), {start}
    while pending:
        reached |= pending
        pending = {name for function in pending for name in named[function]} - reached
    return {name.partition("@")[0] for name in reached if "@" in name}


@x86_64_only("elsewhere a disassembly does not name what an instruction points to")
@pytest.mark.parametrize("library", ["agent", "hooks-heap"])
def test_a_sample_calls_only_what_is_safe_in_a_signal_handler(library):
    reached = names_reached(library, "on_signal")
    # It is called through a pointer, from deep in the unwinder.
    assert "_dl_find_object" in reached
    assert unlisted(reached, WHILE_SAMPLING) == set()
