"""Builds results from docs/result-format.md alone, so that tests know every number in them."""

import os
import sqlite3
from collections import Counter
from contextlib import closing

import zstandard

from harness import DWELL, ROOT, run

MS = 1_000_000
STAND_INS = ("[not sampled]", "[truncated]", "[kernel]")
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
    """Entries are (time_ns, thread, stack, cpu_ns, is_sample)."""
    flags, times, forecast = [], [], 0
    for entry, following in zip(entries, [*entries[1:], None]):
        time_ns, _, _, cpu_ns, is_sample = entry
        ends_moment = following is None or following[0] != time_ns
        flags.append(is_sample + 2 * ends_moment)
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

    @staticmethod
    def intern(table, key):
        return table.setdefault(key, len(table) + 1)

    def frame(self, text):
        module, _, rest = text.rpartition("!")
        name, _, line = rest.rpartition("@") if rest.rpartition("@")[2].isdigit() else (rest, 0, 0)
        module_id = self.intern(self.modules, module or (name if name in STAND_INS else "app"))
        return module_id, self.intern(self.functions, (module_id, name)), int(line) or None

    def stack(self, locations, parent=None):
        if isinstance(locations, str):
            locations = [locations] if locations in STAND_INS else locations.split()
        for location in locations:
            frames = tuple(map(self.frame, location.split("|")))
            parent = self.intern(self.stacks, (parent, self.intern(self.locations, frames)))
        return parent

    def add(self, stack, count=1, thread=1, cpu_ns=MS):
        """Adds entries, a millisecond apart. `stack` may be an id."""
        stack_id = stack if isinstance(stack, int) else self.stack(stack)
        for _ in range(count):
            self.entries.append((self.now, thread, stack_id, cpu_ns, stack != "[not sampled]"))
            self.now += MS
        return self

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
        for _, thread, stack, ns, is_sample in self.entries:
            samples[stack, thread] += is_sample
            cpu_ns[stack, thread] += ns
        blocks = [self.entries[at : at + 250] for at in range(0, len(self.entries), 250)]
        text = self.source and zstandard.compress(self.source.encode())
        return {
            "run": self.facts.items(),
            "warnings": self.warnings,
            "processes": self.processes,
            "threads": self.threads,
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

    def write(self, path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(
                "PRAGMA synchronous = OFF; PRAGMA application_id = 0x44574c4c;"
                "PRAGMA user_version = 1;" + (ROOT / "src/store/schema.sql").read_text()
            )
            for table, rows in self.tables().items():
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
