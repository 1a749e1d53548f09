"""The fuzz targets, on their seeds and on each input that once found a fault."""

import platform
import re

import pytest
from fuzz.seeds import write_seeds
from harness import BUILD, ROOT, run

FOLDER = ROOT / "tests" / "fuzz"
REPLAY = BUILD / "tests" / "fuzz" / "fuzz-replay"
TARGETS = re.findall(r"\bX\((\w+)\)", (FOLDER / "fuzz.h").read_text())
SEEDED_FOR_X86 = ("eh_frame", "scanner", "go_table", "perf_ring", "calls")


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder)
    return folder


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_are_understood(target, seeds):
    """One that is refused at the door would leave the fuzzer outside."""
    if target in SEEDED_FOR_X86 and platform.machine() != "x86_64":
        pytest.skip("its seeds are for x86-64")
    files = sorted((seeds / target).iterdir())
    assert files
    said = run(REPLAY, target, *files).stdout.splitlines()
    assert said == [f"{file}: understood" for file in files]


@pytest.mark.parametrize("found", sorted(FOLDER.glob("found/*/*")), ids=lambda path: path.name)
def test_found_input(found):
    assert run(REPLAY, found.parent.name, found).stdout.endswith(("understood\n", "refused\n"))
