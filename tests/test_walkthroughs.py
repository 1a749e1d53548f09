"""Runs the commands of docs/walkthroughs.md, which must print what the page shows."""

import os
import re
import shutil

import pytest
from harness import ROOT

PAGE = (ROOT / "docs" / "walkthroughs.md").read_text()
SECTIONS = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", PAGE, re.M))
STEP = r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)"


def without_chance(text):
    """Times, shares, bars and sampled lines vary. Names, counts, sizes and signs must not."""
    text = re.sub(r"<?[\d.]+(%| [mun]?s\b)|(?<=±)[\d.]+%?|(?<=wordfreq.c:)\d+", "#", text)
    return " ".join(re.sub("[█-▏]", "", text).split())


@pytest.mark.modes("auto")
@pytest.mark.parametrize("question", SECTIONS, ids=lambda title: title.split()[-1].strip("?"))
def test_walkthrough(profiler, question):
    for source in (ROOT / "examples").glob("*.c"):
        shutil.copy(source, profiler.folder)
    profiler.environment["PATH"] = f"{profiler.dwell.parent}:{os.defpath}"
    profiler.environment["OMPI_MCA_rmaps_base_oversubscribe"] = "1"
    steps = re.findall(STEP, SECTIONS[question], re.M)
    assert sum(bool(shown) for _, shown in steps) >= 2
    for command, shown in steps:
        done = profiler.plain("sh", "-c", command)
        for excerpt in shown.split("..."):
            assert without_chance(excerpt) in without_chance(done.stdout + done.stderr), command
