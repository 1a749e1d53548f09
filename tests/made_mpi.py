"""Made results of MPI jobs: merged ones, and nodes' own. Times are given in milliseconds."""

from collections import Counter

from made_results import MS, Builder, differences, encode_events, summed

KINDS = "other setup point_to_point completion barrier one_to_all all_to_one all_to_all".split()
KINDS += "loose_collective one_sided file".split()
KIND_OF = {
    "MPI_Init": "setup",
    "MPI_Finalize": "setup",
    "MPI_Wait": "completion",
    "MPI_Waitall": "completion",
    "MPI_Test": "completion",
    "MPI_Barrier": "barrier",
    "MPI_Bcast": "one_to_all",
    "MPI_Reduce": "all_to_one",
    "MPI_Allreduce": "all_to_all",
    "MPI_Alltoall": "all_to_all",
    "MPI_Put": "one_sided",
    "MPI_Get": "one_sided",
    "MPI_File_write": "file",
}
DEEDS = "none send receive probe collective put get".split()
ENDS = "running finalized aborted died".split()
NEEDS = "unknown all any collective".split()
CLOCKS = "own front_end messages calendar".split()
PATTERNS = "late_sender late_receiver wait_at_collective".split()
FIRST_KIND_OF_BLOCK, KIND_OF_STEPS = 7, 9
WORLD = 1
EPOCH_NS = 1_700_000_000 * 10**9


def ns(ms):
    return round(ms * MS)


def encode_mpi_events(kind, rows):
    """A step's communicator and ordinal are stored as differences."""
    columns = list(zip(*rows))
    if kind == KIND_OF_STEPS:
        columns[13:15] = map(differences, columns[13:15])
    return encode_events(list(zip(*columns)))


class Job(Builder):
    """Rank R is process R + 1, whose main thread has that id too. A site is named by its id."""

    def __init__(self, size, **facts):
        """Without `unmatched_messages=None` and `early_messages=None`, it has been merged."""
        usual = {"command": f"mpirun -n {size} ./app", "analyses": "hotspots,mpi"}
        usual |= {"trace_budget": 1_000_000, "unmatched_messages": 0, "early_messages": 0}
        super().__init__(**usual | facts)
        self.size, self.processes, self.threads = size, [], []
        self.nodes, self.readings, self.ranks, self.members = [], [], [], []
        self.sites, self.site_totals, self.site_ranks = {}, {}, {}
        self.transfer_sizes, self.pairs = [], []
        self.open_calls, self.delays, self.ordinals = [], [], Counter()
        self.loads, self.rank_slices, self.steps = [], [], []
        self.messages, self.mpi_waits = [], []

    def node(self, name, cpus=4, finished=True, monotonic_ms=0, realtime_ms=0, **clock):
        """The ranks that follow are on it. `clock` has source, offset_ms, drift_ppb, error_ms."""
        life = (0, self.facts["elapsed_ns"], finished, ns(monotonic_ms), EPOCH_NS + ns(realtime_ms))
        found = (CLOCKS.index(clock.get("source", "own")), ns(clock.get("offset_ms", 0)))
        found += (clock.get("drift_ppb", 0), ns(clock.get("error_ms", 0)))
        self.nodes.append((len(self.nodes) + 1, name, cpus, 16 << 30, *life, *found))
        return self

    def reading(self, asked_ms, answered_ms, front_ms):
        self.readings.append((ns(asked_ms), ns(answered_ms), ns(front_ms)))
        return self

    def load(self, start_ms, end_ms, busy_ms, used=1 << 30, received=0, sent=0, node=None):
        times = (ns(end_ms), ns(end_ms) - ns(start_ms))
        self.loads.append((*times, node or len(self.nodes), ns(busy_ms), used, received, sent))
        return self

    def rank(self, rank, start_ms=0, end_ms=1000, end="finalized", world=WORLD, **facts):
        """Its time in MPI is that of its calls, unless there is `mpi_ms`. The other facts are pid,
        paused_ms, untraced_calls, untraced_ms and budget_spent_ms."""
        id, pid = rank + 1, facts.get("pid", 100 + rank)
        self.processes.append((id, None, pid, "app", 0, ns(end_ms)))
        self.threads.append((id, id, pid, "app", 0, ns(end_ms)))
        place = (id, len(self.nodes), world, rank, self.size, "Open MPI 4.1.4", ENDS.index(end))
        self.ranks.append(((*place, ns(start_ms), ns(end_ms)), facts))
        self.members.append((id, WORLD, rank, self.size))
        return self

    def compute(self, rank, stack, start_ms, end_ms):
        """A sample at the end of each millisecond."""
        self.now = ns(start_ms) + MS
        return self.add(stack, end_ms - start_ms, thread=rank + 1)

    def site(self, rank, call, stack):
        id = self.intern(self.sites, (rank + 1, self.stack(stack), call))
        self.site_totals.setdefault(id, Counter())
        self.site_ranks[id] = rank
        return id

    def step(self, site, start_ms, end_ms, deed="none", peer=-1, tag=0, bytes=0, **fields):
        """A call, which is added to the totals. The fields are a StoreMpiStep's: thread, calls,
        gap_ms, begins, ends, communicator, ordinal; `posted`, which is (site, ms); and `traced`."""
        rank, start, end = self.site_ranks[site], ns(start_ms), ns(end_ms)
        calls, gap = fields.get("calls", 1), ns(fields.get("gap_ms", 0))
        posted_site, posted_ms = fields.get("posted", (site, start_ms))
        begins = deed != "none" and fields.get("begins", "posted" not in fields)
        ends = deed != "none" and fields.get("ends", True)
        totals, length = self.site_totals[site], (end - start - gap) * (calls > 0)
        totals.update(calls=calls, ns=length)
        totals["longest"] = max(totals["longest"], length // max(calls, 1))

        sent, received = (0, bytes) if deed in ("receive", "probe", "get") else (bytes, 0)
        communicator = fields.get("communicator", WORLD)
        channel = (rank, deed, communicator, *((peer, tag) if deed != "collective" else ()))
        if begins or deed == "receive":
            self.ordinals[channel] += 1
        if deed != "probe" and (begins or deed == "receive"):
            self.site_totals[posted_site].update(sent=sent, received=received)
            self.transfer_sizes.append((posted_site, 1 << bytes.bit_length() >> 1, 1, bytes))
        if begins and deed in ("send", "put", "get"):
            self.pairs.append((rank + 1, peer, DEEDS.index(deed), 1, bytes))
        if fields.get("traced", True):
            call = (end, end - start, fields.get("thread", rank + 1), site, calls, gap)
            act = (int(begins), int(ends), DEEDS.index(deed), start - ns(posted_ms), posted_site)
            key = (peer + 1, tag + 1, communicator, fields.get("ordinal", self.ordinals[channel]))
            self.steps.append((*call, *act, *key, sent, received))
        return self

    def slice(self, rank, start_ms, end_ms, mpi_ms, calls=0, sent=0):
        times = (ns(end_ms), ns(end_ms) - ns(start_ms))
        self.rank_slices.append((*times, rank + 1, ns(mpi_ms), calls, sent))
        return self

    def open_call(self, site, since_ms, need, peers=None, communicator=WORLD, ordinal=0, leeway=0):
        call = (self.site_ranks[site] + 1, site, ns(since_ms), NEEDS.index(need), peers)
        self.open_calls.append((*call, communicator, ordinal, leeway))
        return self

    def message(self, send_site, receive_site, start_ms, end_ms, bytes, tag=0):
        times = (ns(end_ms), ns(end_ms) - ns(start_ms))
        threads = (self.site_ranks[send_site] + 1, self.site_ranks[receive_site] + 1)
        self.messages.append((*times, *threads, send_site, receive_site, tag + 1, bytes))
        return self

    def late(self, pattern, site, late_site, start_ms, end_ms, doing=None):
        """A wait. `doing` is the stack in which the late rank spent it."""
        length = ns(end_ms) - ns(start_ms)
        place = (self.site_ranks[site] + 1, site, late_site, PATTERNS.index(pattern))
        self.mpi_waits.append((ns(end_ms), length, *place))
        if doing:
            self.delays.append((late_site, self.stack(doing), length))
        return self

    def rank_rows(self):
        called_ns = Counter()
        for (process, _, call), id in self.sites.items():
            called_ns[process] += self.site_totals[id]["ns"] * (KIND_OF.get(call) != "setup")
        for head, facts in self.ranks:
            mpi_ns = ns(facts["mpi_ms"]) if "mpi_ms" in facts else called_ns[head[0]]
            untraced = (facts.get("untraced_calls", 0), ns(facts.get("untraced_ms", 0)))
            spent = facts.get("budget_spent_ms")
            yield (*head, mpi_ns, ns(facts.get("paused_ms", 0)), *untraced, spent and ns(spent))

    def site_rows(self):
        for (process, stack, call), id in self.sites.items():
            kind, totals = KINDS.index(KIND_OF.get(call, "point_to_point")), self.site_totals[id]
            sums = (totals[name] for name in ("calls", "sent", "received", "ns", "longest"))
            yield (id, process, stack, call, kind, *sums)

    def wait_rows(self):
        lengths = {}
        for _, length, _, *key in self.mpi_waits:
            lengths.setdefault(tuple(key), []).append(length)
        return [(*key, len(each), sum(each), max(each)) for key, each in lengths.items()]

    def activity_tables(self):
        tables = super().activity_tables()
        kinds = (self.loads, self.rank_slices, self.steps, self.messages, self.mpi_waits)
        for kind, rows in enumerate(kinds, FIRST_KIND_OF_BLOCK):
            rows = sorted(rows, key=lambda row: row[0])
            for block in (rows[at : at + 8192] for at in range(0, len(rows), 8192)):
                times = (min(row[0] - row[1] for row in block), block[-1][0])
                tables["events"].append((None, kind, *times, encode_mpi_events(kind, block)))
        return tables

    def optional_tables(self):
        return super().optional_tables() | {
            "mpi.sql": {
                "nodes": self.nodes,
                "clock_readings": self.readings,
                "ranks": list(self.rank_rows()),
                "mpi_sites": list(self.site_rows()),
                "mpi_sizes": summed(self.transfer_sizes, 2),
                "mpi_pairs": summed(self.pairs, 3),
                "mpi_members": self.members,
                "mpi_open_calls": self.open_calls,
                "mpi_wait_totals": self.wait_rows(),
                "mpi_delays": summed(self.delays, 2),
            }
        }


def node_of(size, name, ranks, **node):
    """A node's own result, with these ranks and nothing done yet."""
    made = Job(size, unmatched_messages=None, early_messages=None).node(name, **node)
    for rank in ranks:
        made.rank(rank)
    return made


def lopsided(size=4, ranks_per_node=2, **facts):
    """Ten rounds of 100 ms. Rank 2 solves for 90 ms and the others for 40; each then sends 8 KiB to
    the next, and all reduce. So rank 3 waits for a late sender, and the rest at the collective."""
    made = Job(size, **facts)
    made.source = "".join(f"    statement({line});\n" for line in range(1, 60))
    for rank in range(size):
        if rank % ranks_per_node == 0:
            number = rank // ranks_per_node + 1
            made.node(f"node{number}", source="front_end", offset_ms=7000 * (number - 1))
            for start in (0, 500):
                made.load(start, start + 500, 500 * ranks_per_node, received=40960, sent=40960)
        made.rank(rank, pid=100 + rank % ranks_per_node)
    places = {
        "MPI_Send": "main@6 exchange@31",
        "MPI_Recv": "main@6 exchange@32",
        "MPI_Allreduce": "main@7 converged@41",
    }
    send, receive, reduce = (
        [made.site(rank, *place) for rank in range(size)] for place in places.items()
    )
    solving = "main@5 solve@21"
    for start in range(0, 1000, 100):
        for rank in range(size):
            solved, before = start + (90 if rank == 2 else 40), (rank - 1) % size
            received = start + (92 if rank in (2, 3) else 42)
            made.compute(rank, solving, start, solved)
            times = (solved, solved + 1, received, start + 100)
            for (call, stack), begin, end in zip(places.items(), times, times[1:]):
                made.compute(rank, f"{stack} libmpi.so.40!{call}", begin, end)
            made.step(send[rank], solved, solved + 1, "send", (rank + 1) % size, bytes=8192)
            made.step(receive[rank], solved + 1, received, "receive", before, bytes=8192)
            made.step(reduce[rank], received, start + 100, "collective", bytes=8)
            made.slice(rank, start, start + 100, start + 100 - solved, 3, 8192)
            sent = start + (90 if before == 2 else 40)
            made.message(send[before], receive[rank], sent, received, 8192)
            if rank == 3:
                made.late("late_sender", receive[3], send[2], solved + 1, sent, solving)
            elif rank != 2:
                cause = (reduce[2], received, start + 92, solving)
                made.late("wait_at_collective", reduce[rank], *cause)
    return made
