"""Where the build is, and how tests run Dwell and read its answers."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
BUILD = Path(os.environ.get("DWELL_BUILD", ROOT / "build")).resolve()
DWELL = BUILD / "dwell"


def run(*command, check=True, **options):
    """Runs a command to its end and captures its output as text."""
    options.setdefault("timeout", 120)
    options.setdefault("errors", "surrogateescape")
    done = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert not check or done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stderr}"
    return done


def report(result, view, *arguments):
    """One view of a result, as the parsed JSON document."""
    command = [DWELL, "report", result, "--view", view, "--format", "json", *arguments]
    return json.loads(run(*command).stdout)


def rows(result, view, *arguments):
    return report(result, view, *arguments)["rows"]
