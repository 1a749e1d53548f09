"""Reading counts: from `dwell stat`, and from a result."""

import json
import sqlite3
from contextlib import closing

from harness import rows


class Counts:
    """What `dwell stat --format json` wrote. An event that was not counted gives None."""

    def __init__(self, text):
        document = json.loads(text)
        self.rows = {row["event"]: row for row in document["rows"]}
        self.warnings = "\n".join(document["warnings"])

    def __getitem__(self, event):
        return self.rows[event]["count"]

    def problem(self, event):
        assert self[event] is None
        return self.rows[event]["problem"]


def stat(profiler, *arguments, status=0):
    profiler.plain(
        profiler.dwell, "stat", "--format", "json", "-o", "counts", *arguments, status=status
    )
    return Counts((profiler.folder / "counts").read_text())


def stored_counters(result):
    """The rows of a result's table, by name and PMU."""
    with closing(sqlite3.connect(f"file:{result}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        return {
            (row["name"], row["pmu"]): row for row in database.execute("SELECT * FROM counters")
        }


def by_function(result, event, column="total_count"):
    return {row["function"]: row[column] for row in rows(result, "functions", "--measure", event)}
