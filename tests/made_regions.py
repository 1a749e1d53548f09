"""Results with regions, frames, marks and counters, built as made_results builds the others."""

import struct

from made_results import MS, THREADING, Builder, differences, encode_events, varints

KINDS = "region frame mark counter stray".split()


def histogram(lengths):
    buckets = {}
    for ns in lengths:
        width = 1 << max(ns.bit_length() - 7, 0)
        buckets[ns - ns % width, width] = buckets.get((ns - ns % width, width), 0) + 1
    numbers, last_end = [], 0
    for (start, width), count in sorted(buckets.items()):
        numbers += [start - last_end, width, count]
        last_end = start + width
    return varints(numbers)


class Annotated(Builder):
    """A region is named by its path, as in "request/parse"."""

    def __init__(self, **facts):
        super().__init__(**facts)
        self.regions, self.instances, self.stays = {}, [], []

    def node(self, path, kind="region"):
        parent, _, name = path.rpartition("/")
        return self.intern(self.regions, (self.node(parent) if parent else None, kind, name))

    def instance(self, path, start_ms, end_ms, thread=1, kind="region", value=0.0, state="kept"):
        """`state` may also be "dropped" or "open"."""
        start, end = round(start_ms * MS), round(end_ms * MS)
        self.instances.append((self.node(path, kind), thread, start, end, value, state))
        return self

    def instant(self, kind, path, at_ms, **facts):
        return self.instance(path, at_ms, at_ms, kind=kind, **facts)

    def stay(self, path, start_ms, end_ms, thread=1):
        self.stays.append((end_ms * MS, (end_ms - start_ms) * MS, thread, self.node(path)))
        return self

    def work(self, path, stack, start_ms, end_ms, thread=1):
        """Samples, with that region innermost."""
        self.now = start_ms * MS
        self.add(stack, end_ms - start_ms, thread, bin="poor")
        return self.stay(path, start_ms, end_ms, thread) if path else self

    def region_totals(self):
        parents = {id: parent for (parent, _, _), id in self.regions.items()}
        for key in dict.fromkeys(row[:2] for row in self.instances):
            own = [row[2:] for row in self.instances if row[:2] == key]
            ended = [end - start for start, end, _, state in own if state != "open"]
            total = sum(end - start for start, end, _, _ in own)
            inner = sum(r[3] - r[2] for r in self.instances if (parents[r[0]], r[1]) == key)
            values = [row[2] for row in own]
            yield (
                *(None, *key, len(ended), sum(row[3] == "dropped" for row in own)),
                *(len(own) - len(ended), total - sum(ended), total, total - inner),
                *(min(ended, default=0), max(ended, default=0), own[-1][1]),
                *(values[-1], min(values), max(values), sum(values) / len(values)),
                histogram(ended),
            )

    def optional_tables(self):
        tables = super().optional_tables()
        kept = [row for row in self.instances if row[5] != "dropped"]
        bits = [struct.unpack("q", struct.pack("d", row[4]))[0] for row in kept]
        wrapped = [(b - a + 2**63) % 2**64 - 2**63 for a, b in zip([0, *bits], bits)]
        spans = [
            (end, end - start, thread, region, *differences([step]))
            for (region, thread, start, end, *_), step in zip(kept, wrapped)
        ]
        tables["activity.sql"]["events"] += [
            (None, kind, 0, max(row[0] for row in rows), encode_events(rows))
            for kind, rows in ((12, spans), (13, self.stays))
            if rows
        ]
        nodes = [(id, up, KINDS.index(kind), name) for (up, kind, name), id in self.regions.items()]
        return tables | {
            "regions.sql": {"regions": nodes, "region_totals": list(self.region_totals())}
        }


def served(**facts):
    """A server's second. Both threads handle requests and call `scan` from several regions. `eval`
    recurses, `flush` never ends, and a frame of the main thread's spans the worker's request."""
    made = Annotated(**THREADING | facts)
    made.threads.append((2, 1, 101, "worker", 0, None))
    made.work(None, "main setup", 0, 100).instant("mark", "ready", 100)
    made.instance("request", 100, 400).instance("request/parse", 100, 200)
    made.work("request/parse", "main handle scan", 100, 200)
    made.instance("request/eval", 200, 380).instance("request/eval/eval", 250, 300)
    made.work("request/eval", "main handle run", 200, 250)
    made.work("request/eval/eval", "main handle run scan", 250, 300)
    made.stay("request/eval", 300, 301).wait("main handle run", "lock", 300, 380)
    made.work("request", "main handle", 380, 400).wait("main", "sleep", 400, 500)
    made.instance("request", 500, 600, 2).instance("request/parse", 500, 540, 2)
    made.work("request/parse", "work handle scan", 500, 540, 2)
    made.work("request", "work handle", 540, 600, 2)
    made.instant("mark", "request/miss", 550, thread=2).instant("mark", "request/miss", 390)
    made.instance("request", 700, 701, state="dropped").work("request", "main handle", 700, 701)
    made.instance("flush", 800, 1000, state="open").work("flush", "main save scan", 800, 1000)
    made.instance("draw", 520, 620, kind="frame").instant("stray", "", 750, state="dropped")
    for at_ms, thread, value in ((100, 1, -2.5), (500, 2, 12_345_678_901), (800, 1, 7.5)):
        made.instant("counter", "queue", at_ms, thread=thread, value=float(value))
    return made.running(1, "poor", 0, 1000).io("main save", made.object("file", "/o"), 900, read=5)
