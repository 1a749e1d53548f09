"""The folders of src include exactly what the table in docs/architecture.md allows them."""

import functools
import re
from pathlib import Path

from harness import ROOT

SOURCE = ROOT / "src"
PAGE = (ROOT / "docs" / "architecture.md").read_text()
MAY_USE = {
    folder: set(re.findall(r"`(.+?)`", cell))
    for folder, cell in re.findall(r"^\| `src/(\w+)` \|.*\|(.*)\|$", PAGE, re.MULTILINE)
}
LIBC_ONLY = re.findall(r"`(\w+)`", re.search(r"^(.*) use only the C library", PAGE, re.M)[1])


def files_of(folder):
    found = (SOURCE / folder).rglob("*")
    return [path.relative_to(SOURCE) for path in found if path.suffix in (".c", ".h", ".S")]


@functools.cache
def includes(file):
    """Those of src as paths within it, however they are spelled; and the others by name."""
    own, foreign = set(), set()
    for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', (SOURCE / file).read_text(), re.M):
        places = (SOURCE / file.parent / name, SOURCE / name)
        if found := next((place for place in places if place.is_file()), None):
            own.add(found.resolve().relative_to(SOURCE))
        else:
            foreign.add(name)
    return own, foreign


def uses_of(folder):
    """Each file of the folder, with each header that it takes from another."""
    pairs = ((file, header) for file in files_of(folder) for header in includes(file)[0])
    return [(file, header) for file, header in pairs if header.parts[0] != folder]


def entries_allowing(header):
    return {header.parts[0], str(header)}


def test_every_folder_has_a_row():
    assert set(MAY_USE) == {path.name for path in SOURCE.iterdir() if path.is_dir()}


def test_folders_include_only_what_they_may():
    forbidden = [
        f"src/{file} includes {header}"
        for folder, allowed in MAY_USE.items()
        for file, header in uses_of(folder)
        if not allowed & entries_allowing(header)
    ]
    assert forbidden == []


def test_table_allows_nothing_that_is_unused():
    for folder, allowed in MAY_USE.items():
        used = {entry for _, header in uses_of(folder) for entry in entries_allowing(header)}
        assert allowed - used == set(), folder


def test_no_folders_depend_on_each_other():
    earlier = set()
    for folder, allowed in MAY_USE.items():
        for entry in allowed - earlier:
            assert entry.endswith(".h"), f"{folder} uses {entry}, whose row comes later"
            assert not includes(Path(entry))[0], f"{entry} brings more of src into {folder}"
        earlier.add(folder)


def test_what_runs_inside_the_program_never_reaches_glib():
    assert "agent" in LIBC_ONLY
    pending = [file for folder in LIBC_ONLY for file in files_of(folder)]
    seen = set(pending)
    while pending:
        file = pending.pop()
        own, foreign = includes(file)
        assert not [name for name in foreign if re.match("glib|gio|gmodule", name)], file
        pending += own - seen
        seen |= own
