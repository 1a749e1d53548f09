"""Made results with counters, from docs/result-format.md alone."""

import sqlite3
from contextlib import closing

from harness import ROOT
from made_results import MS, Builder, encode_events, summed

COUNTER_SAMPLES = 6


class Counting(Builder):
    def __init__(self, **facts):
        super().__init__(**{"analyses": "hotspots,hardware"} | facts)
        self.counters, self.counter_samples = [], []

    def counter(self, name, count=..., pmu="cpu", counted=1.0, **fields):
        """Returns its id. Without `count`, that is what its samples add up to, scaled up.
        The fields are problem, lost, sampled, precise and kernel."""
        id = 2 * len(self.counters) + 1
        self.counters.append((id, name, count, pmu, counted, fields))
        return id

    def absent(self, name, problem):
        return self.counter(name, None, None, 0, problem=problem, sampled=False)

    def events(self, counter, stack, samples, period, thread=1, at_ms=0):
        """Adds samples of `period` events each, a millisecond apart."""
        place = (counter, thread, self.stack(stack))
        self.counter_samples += [((at_ms + i) * MS, *place, period) for i in range(samples)]
        return self

    def counter_rows(self):
        for id, name, count, pmu, counted, fields in self.counters:
            if count is ...:
                count = round(sum(row[4] for row in self.counter_samples if row[1] == id) / counted)
            times = (1000 * MS, round(1000 * MS * counted), fields.get("lost", 0))
            flags = (fields.get("sampled", True), fields.get("precise", 0), fields.get("kernel", 1))
            yield (id, name, pmu, fields.get("problem"), count, *times, *flags)

    def activity_tables(self):
        tables = super().activity_tables()
        if rows := sorted(self.counter_samples):
            tables["events"].append((None, COUNTER_SAMPLES, 0, rows[-1][0], encode_events(rows)))
        return tables

    def write(self, path):
        super().write(path)
        rows = [(id, stack, thread, 1, n) for _, id, thread, stack, n in self.counter_samples]
        with closing(sqlite3.connect(path)) as db:
            db.executescript(
                "PRAGMA synchronous = OFF;" + (ROOT / "src/store/counters.sql").read_text()
            )
            db.executemany(f"INSERT INTO counters VALUES (?{', ?' * 10})", self.counter_rows())
            db.executemany("INSERT INTO counter_totals VALUES (?, ?, ?, ?, ?)", summed(rows, 3))
            db.commit()
        return path


def with_events(**facts):
    """One second at 3 GHz. `chase` misses the cache, `decide` mispredicts, `add` runs well in a
    thread of its own, and `rare` has too few samples for a ratio. Cache misses were counted half
    of the time, cache references were not sampled, and there is no ref-cycles."""
    made = Counting(**facts)
    made.threads.append((2, 1, 101, "worker", 0, None))
    made.source = "".join(f"    statement({line});\n" for line in range(1, 60))
    cycles, instructions = made.counter("cycles"), made.counter("instructions")
    made.counter("cache-references", 50_000_000, sampled=False)
    cache = made.counter("cache-misses", counted=0.5)
    made.counter("branches", 400_000_000, sampled=False)
    branch = made.counter("branch-misses")
    faults = made.counter("page-faults", 1000, "software")
    made.absent("ref-cycles", "this processor has no such event")
    for stack, thread, ms, instruction_samples, cache_samples, branch_samples in (
        ("main@5 chase@21", 1, 500, 125, 450, 0),
        ("main@6 decide@31|pick@35", 1, 200, 200, 40, 380),
        ("work@50 add@41", 2, 295, 1172, 10, 20),
        ("main@7 rare@45", 1, 5, 3, 0, 0),
    ):
        when = (thread, made.now // MS)
        made.add(stack, ms, thread).events(cycles, stack, ms, 3_000_000, *when)
        made.events(instructions, stack, instruction_samples, 2_000_000, *when)
        made.events(cache, stack, cache_samples, 10_000, *when)
        made.events(branch, stack, branch_samples, 20_000, *when)
    made.events(faults, "main@4 fill@11 libc.so.6!memset", 75, 10)
    return made.events(faults, "work@50 add@42", 24, 10, 2, 700)


ZEN = "ls_not_halted_cyc ex_ret_ops de_no_dispatch_per_slot.no_ops_from_frontend".split()
ZEN += ["de_no_dispatch_per_slot.backend_stalls", "de_src_op_disp.all"]


def with_pipeline():
    """The same on Zen 4, which has six slots in a cycle."""
    made = with_events(pipeline_models="cpu=zen4")
    counters = [made.counter(name) for name in ZEN]
    for stack, samples, slots in (
        ("main@5 chase@21", 500, (600, 300, 4800, 900)),
        ("work@50 add@41", 300, (4800, 600, 600, 4800)),
        ("main@7 rare@45", 5, (3000, 0, 3000, 3000)),
    ):
        for counter, period in zip(counters, (1000, *slots)):
            made.events(counter, stack, samples, period)
    return made


def hybrid():
    """Two kinds of core. The small one can sample its pipeline, but lacks branch-misses."""
    made = Counting(pipeline_models="cpu_core=lioncove,cpu_atom=gracemont").add("main@5", 1000)
    for pmu, counted, samples in (("cpu_core", 1, 300), ("cpu_atom", 0.25, 25)):
        made.events(made.counter("cycles", pmu=pmu, counted=counted), "main@5", samples, 1000)
    made.events(made.counter("branch-misses", pmu="cpu_core"), "main@5", 100, 10)
    made.counter("branch-misses", None, "cpu_atom", problem="no such event", sampled=False)
    made.counter("branches", 50_000, "cpu_core", sampled=False)
    parts = [f"topdown-{part}" for part in "retiring fe-bound be-bound bad-spec".split()]
    for name, count in zip(["slots", *parts], (1000, 400, 100, 300, 200)):
        made.counter(name, count, "cpu_core", sampled=False)
    for name, period in zip(["cpu_clk_unhalted.core", *parts], (100, 100, 50, 300)):
        made.events(made.counter(name, pmu="cpu_atom"), "main@5", 200, period)
    return made
