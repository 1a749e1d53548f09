"""Builds results from docs/result-format.md alone, so that tests know every number in them."""

import os
import sqlite3
from collections import Counter, namedtuple
from contextlib import closing

import zstandard

from harness import DWELL, ROOT, run

MS = 1_000_000
STAND_INS = ("[not sampled]", "[truncated]", "[kernel]", "[no stack]", "[dwell probe]")
BINS = "none idle poor ok ideal over spin".split()
REASONS = "other lock condition semaphore barrier futex parked join".split()
REASONS += "sleep signal child poll file pipe socket terminal".split()
STATES = "unknown running ready blocked".split()
HEAP_ENDS = "running killed replaced exited".split()
THREADING = {"analyses": "hotspots,threading,io", "wait_source": "hooks", "usable_millicpus": 4000}
Wait = namedtuple(
    "Wait",
    "start end ns count reason thread stack object holder holder_stack waker woken unfinished",
)
RUN = {
    "command": "./app --fast",
    "program": "app",
    "sampler": "kernel",
    "cpu_time_grade": "precise",
    "frequency": 1000,
    "stack_bytes": 65528,
    "frame_limit": 32768,
    "sees_kernel": 0,
    "finished": 1,
    "elapsed_ns": 1000 * MS,
    "lost_samples": 0,
    "out_of_stack_samples": 0,
    "exit_status": 0,
    "exit_signal": 0,
}


def varints(numbers):
    data = bytearray()
    for number in numbers:
        while number >= 0x80:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def differences(numbers):
    return [zigzag(number - last) for last, number in zip([0, *numbers], numbers)]


def encode_block(entries):
    """Entries are (time_ns, thread, stack, cpu_ns, is_sample), and then perhaps a bin."""
    flags, times, forecast = [], [], 0
    for entry, following in zip(entries, [*entries[1:], None]):
        time_ns, _, _, cpu_ns, is_sample, *bin = entry
        ends_moment = following is None or following[0] != time_ns
        flags.append(is_sample + 2 * ends_moment + 4 * sum(bin))
        forecast += cpu_ns // 1000
        if ends_moment:
            times.append(zigzag(time_ns // 1000 - forecast))
            forecast = time_ns // 1000
    numbers = [len(entries), *flags]
    numbers += differences([entry[1] for entry in entries])
    numbers += [entry[2] for entry in entries]
    numbers += differences([entry[3] for entry in entries if entry[4]])
    numbers += [entry[3] for entry in entries if not entry[4]]
    return zstandard.compress(varints(numbers + times))


def encode_events(rows):
    """Each row is its numbers, of which the first is the time at which it ends."""
    ends, *columns = zip(*rows)
    numbers = [len(rows), *differences(ends), *(number for column in columns for number in column)]
    return zstandard.compress(varints(numbers))


def wait_numbers(wait):
    length = wait.end - wait.start
    woken = wait.woken and 1 + zigzag(wait.end - wait.woken)
    head = (wait.end, length, zigzag(length - wait.ns), wait.count, REASONS.index(wait.reason))
    return (*head, *wait[5:11], woken, int(wait.unfinished))


def span_numbers(spans):
    """Each span is (start, end, thread, running, ready, blocked)."""
    last_end = 0
    for start, end, thread, *known in spans:
        times = [end - start - sum(known), *known]
        most = times.index(max(times))
        yield (end, zigzag(start - last_end), thread, most, *times[:most], *times[most + 1 :])
        last_end = end


def summed(rows, key_length):
    sums = {}
    for row in rows:
        key, amounts = row[:key_length], row[key_length:]
        sums[key] = [a + b for a, b in zip(sums.get(key, [0] * len(amounts)), amounts)]
    return [(*key, *amounts) for key, amounts in sums.items()]


class Builder:
    """A stack is a list of locations, root first, or the same joined by spaces. A location is a
    frame, or frames joined by "|", outermost first. A frame is [MODULE!]FUNCTION[@LINE]."""

    def __init__(self, **facts):
        self.facts = RUN | facts
        self.modules, self.functions, self.locations, self.stacks = {}, {}, {}, {}
        self.module_facts, self.warnings, self.source = {}, [], None
        self.processes = [(1, None, 100, "app", 0, None)]
        self.threads = [(1, 1, 100, "app", 0, None)]
        self.entries, self.now = [], 0
        self.objects, self.waits, self.slices, self.transfers = [], [], [], []
        self.spans, self.present_states, self.open_waits = [], {}, []
        self.calls, self.coverage, self.reasons, self.timings, self.buckets = [], [], [], [], []
        self.heap_sites, self.heaps, self.heap_sizes = [], [], []
        self.call_spans, self.heap_levels = [], []

    @staticmethod
    def intern(table, key):
        return table.setdefault(key, len(table) + 1)

    def frame(self, text):
        module, _, rest = text.rpartition("!")
        name, _, line = rest.rpartition("@") if rest.rpartition("@")[2].isdigit() else (rest, 0, 0)
        module_id = self.intern(self.modules, module or (name if name in STAND_INS else "app"))
        return module_id, self.intern(self.functions, (module_id, name)), int(line) or None

    def location(self, text):
        return self.intern(self.locations, tuple(map(self.frame, text.split("|"))))

    def stack(self, locations, parent=None):
        if isinstance(locations, str):
            locations = [locations] if locations in STAND_INS else locations.split()
        for location in locations:
            parent = self.intern(self.stacks, (parent, self.location(location)))
        return parent

    def add(self, stack, count=1, thread=1, cpu_ns=MS, bin="none"):
        """Adds entries, a millisecond apart. `stack` may be an id."""
        stack_id = stack if isinstance(stack, int) else self.stack(stack)
        for _ in range(count):
            entry = (self.now, thread, stack_id, cpu_ns, stack != "[not sampled]")
            self.entries.append((*entry, BINS.index(bin)))
            self.now += MS
        return self

    def object(self, kind, name=None, origin=None, made=False, region_ms=(0, 0, 0)):
        """Returns its id. `region_ms` is a region's runs, elapsed time and thread time."""
        id = 3 * len(self.objects) + 2
        runs, elapsed, threads = region_ms
        place = (origin and self.stack(origin), made)
        self.objects.append(
            (id, 1, kind, name, 64 * id, 1, *place, runs, elapsed * MS, threads * MS)
        )
        return id

    def wait(self, stack, reason, start_ms, end_ms, thread=1, object=0, held_in=None, **fields):
        """`fields` are those of a Wait. The holder, if there is one, wakes it at its end."""
        start, end, holder = int(start_ms * MS), int(end_ms * MS), fields.get("holder", 0)
        waker = 0 if fields.get("unfinished") else holder
        held = (holder, self.stack(held_in) if held_in else 0, waker, waker and end, False)
        wait = Wait(start, end, end - start, 1, reason, thread, self.stack(stack), object, *held)
        self.waits.append(wait._replace(**fields))
        return self

    def open_wait(self, stack, reason, start_ms, thread=1, object=0, holder=0):
        """A wait in progress. The result is now unfinished."""
        self.facts |= {"finished": 0, "exit_status": None}
        self.open_waits.append((thread, self.stack(stack), reason, object, holder, start_ms * MS))
        return self

    def running(self, count, bin, start_ms, end_ms):
        length = (end_ms - start_ms) * MS
        self.slices.append((end_ms * MS, length, length, count, BINS.index(bin)))
        return self

    def io(self, stack, object, at_ms, thread=1, read=0, written=0, wait_ms=0, other=0, faults=0):
        """One read and one write, if they have bytes."""
        moved = (int(read > 0), read, int(written > 0), written)
        place = (at_ms * MS, thread, self.stack(stack), object)
        self.transfers.append((*place, *moved, other, wait_ms * MS, faults))
        return self

    def span(self, state, start_ms, end_ms=None, thread=1):
        """`state` is "running", "ready" or "blocked", or the milliseconds of each of the three.
        With no end, it is the thread's present state. The result now has recorded states."""
        self.facts["thread_states"] = 1
        if end_ms is None:
            self.present_states[thread] = (STATES.index(state), round(start_ms * MS))
            return self
        start, end = round(start_ms * MS), round(end_ms * MS)
        if isinstance(state, str):
            times = [(end - start) * (name == state) for name in STATES[1:]]
        else:
            times = [round(ms * MS) for ms in state]
        self.spans.append((start, end, thread, *times))
        return self

    def call(self, caller, callee, calls, process=1):
        """Both are locations. The caller may be None."""
        self.calls.append(
            (process, self.location(caller) if caller else 0, self.location(callee), calls)
        )
        return self

    def covered(self, module, functions, patched, problem=None):
        self.coverage.append((self.intern(self.modules, module), functions, patched, problem))
        return self

    def uncounted(self, callee, reason):
        self.reasons.append((self.location(callee), reason))
        return self

    def timed(self, callee, lengths, abandoned=0, untimed=0, probe_ns=20):
        """`lengths` gives the number of calls for each length, in nanoseconds."""
        id, total = self.location(callee), sum(ns * calls for ns, calls in lengths.items())
        counts = (sum(lengths.values()), abandoned, untimed)
        extremes = (min(lengths, default=0), max(lengths, default=0))
        self.timings.append((id, *counts, total, *extremes, probe_ns))
        for ns, calls in lengths.items():
            width = 1 << max(ns.bit_length() - 5, 0)
            self.buckets.append((id, ns - ns % width, ns - ns % width + width, calls))
        return self

    def call_span(self, callee, start_ms, end_ms, thread=1):
        start, end = round(start_ms * MS), round(end_ms * MS)
        self.call_spans.append((end, end - start, thread, self.location(callee)))
        return self

    def allocate(self, stack, count, bytes, short=0, peak=0, live=(0, 0), process=1, **flags):
        """`live` is the blocks and bytes still held. The flags are `mapping` and `runtime`."""
        key = (process, self.stack(stack), flags.get("mapping", False))
        self.heap_sites.append(
            (*key, count, bytes, short, peak, *live, flags.get("runtime", False))
        )
        return self

    def heap(self, peak_ms, end="exited", process=1, allocator="libc.so.6", **facts):
        """Its peak is that of its sites so far. The facts are error, resident and untracked."""
        peak = sum(site[6] for site in self.heap_sites if site[0] == process)
        rest = (facts.get("error", 0), facts.get("resident"), facts.get("untracked", 0))
        self.heaps.append((process, allocator, HEAP_ENDS.index(end), peak, peak_ms * MS, *rest))
        return self

    def sizes(self, from_bytes, to_bytes, count, bytes, process=1):
        self.heap_sizes.append((process, from_bytes, to_bytes, count, bytes))
        return self

    def level(self, at_ms, blocks, mappings=0, resident=None, process=1):
        resident = 0 if resident is None else resident + 1
        self.heap_levels.append((round(at_ms * MS), process, blocks, mappings, resident))
        return self

    def thread_rows(self):
        for thread in self.threads:
            yield (*thread, None, None, None)[:9] + self.present_states.get(thread[0], (None, None))

    def wait_totals(self):
        groups = {}
        for wait in self.waits:
            joined = wait.holder if wait.reason == "join" else 0
            key = (wait.thread, wait.stack, wait.reason, wait.object, wait.holder_stack, joined)
            groups.setdefault(key, []).append(wait)
        for key, waits in groups.items():
            count, ns = sum(wait.count for wait in waits), sum(wait.ns for wait in waits)
            longest = max(wait.end - wait.start for wait in waits)
            yield (*key, count, ns, longest, sum(wait.unfinished * wait.count for wait in waits))

    def activity_tables(self):
        waits, spans = list(map(wait_numbers, self.waits)), list(span_numbers(self.spans))
        kinds = enumerate(
            [waits, self.slices, self.transfers, spans, self.call_spans, self.heap_levels]
        )
        binned = [
            (entry[2], entry[1], entry[5], entry[3]) for entry in self.entries if any(entry[5:])
        ]
        return {
            "objects": self.objects,
            "wait_totals": list(self.wait_totals()),
            "open_waits": self.open_waits,
            "io_totals": summed([row[1:] for row in self.transfers], 3),
            "concurrency": summed([(row[3], row[4], row[2]) for row in self.slices], 2),
            "bin_totals": summed(binned, 3),
            "events": [
                (None, kind, 0, max(row[0] for row in rows), encode_events(rows))
                for kind, rows in kinds
                if rows
            ],
        }

    def call_tables(self):
        return {
            "calls": summed(self.calls, 3),
            "coverage": self.coverage,
            "uncounted": self.reasons,
            "timings": self.timings,
            "timing_buckets": summed(self.buckets, 3),
        }

    def heap_tables(self):
        return {"heap_sites": self.heap_sites, "heaps": self.heaps, "heap_sizes": self.heap_sizes}

    def module_row(self, name, id):
        facts = {} if name in STAND_INS else {"path": f"/opt/{name}", "names": "dwarf"}
        facts |= self.module_facts.get(name, {})
        columns = ("path", "build_id", "names", "debug_path", "problem", "remedy")
        return (id, name, *map(facts.get, columns))

    def function_rows(self):
        for (module, name), id in self.functions.items():
            place = (1, 10 * id) if module == self.modules.get("app") else (None, None)
            yield (id, module, os.fsencode(name), None, *place, "+0x" in name)

    def tables(self):
        samples, cpu_ns = Counter(), Counter()
        for _, thread, stack, ns, is_sample, *_ in self.entries:
            samples[stack, thread] += is_sample
            cpu_ns[stack, thread] += ns
        blocks = [self.entries[at : at + 250] for at in range(0, len(self.entries), 250)]
        text = self.source and zstandard.compress(self.source.encode())
        return {
            "run": self.facts.items(),
            "warnings": self.warnings,
            "processes": self.processes,
            "threads": self.thread_rows(),
            "modules": [self.module_row(*item) for item in self.modules.items()],
            "files": [(1, "/src/app.c", 0, text)],
            "functions": self.function_rows(),
            "locations": [(id, frames[0][0], 16 * id) for frames, id in self.locations.items()],
            "frames": [
                (id, depth, function, line and 1, line)
                for frames, id in self.locations.items()
                for depth, (_, function, line) in enumerate(frames)
            ],
            "stacks": [(id, *node) for node, id in self.stacks.items()],
            "totals": [(*key, samples[key], ns) for key, ns in cpu_ns.items()],
            "timeline": [
                (None, block[0][0], block[-1][0], encode_block(block)) for block in blocks
            ],
        }

    def optional_tables(self):
        return {
            "activity.sql": self.activity_tables(),
            "calls.sql": self.call_tables(),
            "heap.sql": self.heap_tables(),
        }

    def write(self, path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(
                "PRAGMA synchronous = OFF; PRAGMA application_id = 0x44574c4c;"
                "PRAGMA user_version = 1;" + (ROOT / "src/store/schema.sql").read_text()
            )
            tables = self.tables()
            for schema, group in self.optional_tables().items():
                if any(group.values()):
                    db.executescript((ROOT / "src/store" / schema).read_text())
                    tables |= group
            for table, rows in tables.items():
                rows = list(rows)
                if rows:
                    marks = ", ".join("?" * len(rows[0]))
                    db.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            db.execute("UPDATE functions SET name = CAST(name AS TEXT)")
            db.commit()
        return path


def typical(**facts):
    """One second of CPU time: three threads in two processes, inlining and recursion."""
    made = Builder(**{"rusage_user_ns": 990 * MS, "rusage_system_ns": 10 * MS} | facts)
    made.processes.append((7, 1, 200, "child", 800 * MS, 990 * MS))
    made.threads += [
        (2, 1, 101, "worker", 600 * MS, 900 * MS),
        (9, 7, 200, "child", 800 * MS, None),
    ]
    made.source = "".join(f"    statement({line});\n" for line in range(1, 60))
    main = "_start libc.so.6!__libc_start_main main@"
    made.add(main + "5 parse@21|peek@31", 300)
    made.add(main + "5 parse@22", 100)
    made.add(main + "6 eval@41 eval@41 eval@42", 150)
    made.add(main + "6 eval@41 apply@51 eval@43 libc.so.6!memcpy", 50)
    made.add("libc.so.6!clone3 work@55 parse@22", 200, thread=2)
    made.add("libc.so.6!clone3 work@56 libc.so.6!memcpy", 100, thread=2)
    made.add(main + "7", 90, thread=9)
    made.add("[not sampled]", 6, thread=9)
    return made.add("[not sampled]", 1, thread=0, cpu_ns=4 * MS)


def threaded(**facts):
    """A bank: main and a teller contend with an auditor, while a pool of two has nothing to do."""
    made = Builder(**THREADING | facts)
    made.threads = [
        (1, 1, 100, "app", 0, None, None, 30 * MS, 670 * MS),
        (3, 1, 101, "teller", 0, 900 * MS, 1, 0, 750 * MS),
        (4, 1, 102, "auditor", 0, None, 1),
        (5, 1, 103, "pool", 0, None, 1),
        (6, 1, 104, "pool", 0, None, 1),
    ]
    made.source = "".join(f"    statement({line});\n" for line in range(1, 60))
    made.add("main@5 load@11", 100, bin="poor")
    made.add("main@6 mix@15", 200, bin="ideal")
    made.add("teller@20 mix@15", 100, thread=3, bin="over")
    made.add("teller@21 libc.so.6!pthread_spin_lock", 30, thread=3, bin="spin")
    made.add("teller@22 libc.so.6!pthread_mutex_unlock [kernel]", 20, thread=3, bin="poor")
    made.running(1, "poor", 0, 100).running(4, "ideal", 100, 300).running(4, "over", 300, 400)
    made.running(0, "idle", 400, 1000)

    ledger = made.object("mutex", "ledger_lock")
    account = made.object("mutex", origin="open_account@12", made=True)
    queue = made.object("condition", origin="worker@50")
    region = made.object("omp-barrier", origin="solve@33", region_ms=(5, 100, 400))
    audit = {"object": ledger, "holder": 4, "held_in": "auditor@40 audit@44"}
    deposit = "main@7 deposit@41|std::mutex::lock|__gthread_mutex_lock"
    made.wait(deposit, "lock", 100, 400, **audit).wait(deposit, "lock", 500, 600, **audit)
    made.wait("teller@23 deposit@42", "lock", 0, 50, 3, **audit)
    made.wait("teller@24 lock@28", "lock", 50, 70, 3, ledger, "main@7 deposit@43", holder=1)
    made.wait("teller@25 move@26", "lock", 100, 300, 3, account, "main@8 close@9", holder=1)
    made.wait("teller@27 solve@33 libgomp.so.1!GOMP_barrier", "barrier", 300, 360, 3, region)
    made.wait("libgomp.so.1!gomp_thread_start", "parked", 400, 820, 3, region)
    made.wait("main@9", "join", 630, 900, holder=3)
    made.wait("auditor@40 audit@43", "sleep", 100, 390, 4)
    for thread in (5, 6):
        made.wait("worker@50", "condition", 10, 1000, thread, queue, unfinished=True)

    data, pipe = made.object("file", "/data/in.db"), made.object("pipe", "pipe:[77]")
    made.io("main@5 load@11 libc.so.6!fread", data, 50, read=3 << 19, wait_ms=4, other=2, faults=7)
    made.io("teller@29 save@30", data, 700, 3, written=512, wait_ms=1)
    return made.io("teller@29 save@31", pipe, 800, 3, written=2048, wait_ms=20)


def counted(**facts):
    """One second of an interpreter, with -a calls: `lookup` is cheap from one caller and dear from
    another, `peek` is inlined, `eval` recurses, `tiny` could not be patched and `parse` is timed.
    """
    made = Builder(**{"analyses": "hotspots,calls", "dropped_call_spans": 0} | facts)
    made.source = "".join(f"    statement({line});\n" for line in range(1, 60))
    main = "libc.so.6!__libc_start_main main@"
    made.add(main + "5 parse@21|peek@31", 100)
    made.add(main + "5 parse@21|peek@32 lookup@35", 50)
    made.add(main + "5 parse@22", 150)
    made.add(main + "6 eval@41 eval@41 eval@42", 200)
    made.add(main + "6 eval@41 eval@43 lookup@35", 300)
    made.add(main + "6 eval@45 libc.so.6!memcpy", 80)
    made.add(main + "6 eval@46 tiny@50", 20)
    made.add([*(main + "6 eval@41 eval@43 lookup").split(), "[dwell probe]"], 100)

    made.covered("app", 200, 199).uncounted("tiny", "it is shorter than a jump")
    made.call("libc.so.6!__libc_start_main", "main", 1).call("main@5", "parse", 100)
    made.call("parse@21|peek@32", "lookup", 50_000).call("main@6", "eval", 100)
    made.call("eval@41", "eval", 3900).call("eval@43", "lookup", 1000)
    made.call("eval@45", "libc.so.6!memcpy", 8000).call("main@7", "report", 1)
    made.timed("parse", {1 * MS: 60, 4 * MS: 38, 40 * MS: 1}, abandoned=1)
    return made.call_span("parse", 0, 40).call_span("parse", 50, 54).call_span("parse", 60, 61)


def allocating(**facts):
    """A program with -a heap: a table that makes the peak, churn, a leak, a mapping, and a buffer
    of the C library's own. Its child is killed."""
    made = Builder(**{"analyses": "hotspots,heap", "heap_sample_bytes": 0} | facts)
    made.processes.append((7, 1, 200, "child", 800 * MS, 990 * MS))
    made.threads.append((9, 7, 200, "child", 800 * MS, 990 * MS))
    made.source = "".join(f"    statement({line});\n" for line in range(1, 60))
    made.add("main@5 load@11", 400).add("main@6 format@21", 500).add("main@9", 100, thread=9)
    kib, mib = 1 << 10, 1 << 20
    made.allocate("main@5 load@11|grow@15", 8, 8 * mib, peak=6 * mib)
    made.allocate("main@5 load@12", 1, 2 * mib, peak=2 * mib, mapping=True)
    made.allocate("main@6 format@21", 100_000, 3_200_000, short=99_000)
    made.allocate("main@7 remember@31 libc.so.6!strdup", 50, 5000, peak=1000, live=(40, 4000))
    buffer = "main@8 libc.so.6!puts libc.so.6!_IO_file_doallocate"
    made.allocate(buffer, 1, 4 * kib, live=(1, 4 * kib), runtime=True)
    made.heap(400, resident=10 * mib)
    made.sizes(32, 64, 100_000, 3_200_000).sizes(64, 128, 50, 5000)
    made.sizes(4 * kib, 8 * kib, 1, 4 * kib).sizes(mib, 2 * mib, 8, 8 * mib)
    made.sizes(2 * mib, 4 * mib, 1, 2 * mib)
    made.level(100, 2 * mib, 0, 3 * mib).level(400, 6 * mib + 1000, 2 * mib, 10 * mib)
    made.level(600, 4000, 0, 4 * mib).level(1000, 4000 + 4 * kib)

    made.allocate("main@9 hoard@41", 3, 3 * mib, peak=3 * mib, live=(3, 3 * mib), process=7)
    made.heap(980, "killed", process=7, resident=5 * mib).sizes(mib, 2 * mib, 3, 3 * mib, 7)
    return made.level(850, mib, 0, 3 * mib, 7).level(980, 3 * mib, 0, 5 * mib, 7)


def alter(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


def dwell(*arguments, status=0, environment=None, **options):
    """Runs Dwell in a UTF-8 locale, and checks its exit status."""
    inherited = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    env = inherited | {"LC_ALL": "C.UTF-8"} | (environment or {})
    done = run(DWELL, *arguments, check=False, env=env, encoding="utf-8", **options)
    assert done.returncode == status, done.stderr
    return done


def pick(rows, *columns):
    """The columns of each row as a tuple, with times in milliseconds."""
    return [
        tuple(row[name] / MS if name.endswith("_ns") else row[name] for name in columns)
        for row in rows
    ]
