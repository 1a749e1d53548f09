-- What threads waited for, read and wrote, and how many ran at once. A result has all of these
-- tables or, if it has no such rows, none. In a key, 0 is none.

CREATE TABLE objects (
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES processes,
    kind TEXT NOT NULL,
    name TEXT,
    address INTEGER NOT NULL,
    instances INTEGER NOT NULL,
    origin INTEGER REFERENCES stacks,
    origin_is_making INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    elapsed_ns INTEGER NOT NULL,
    thread_ns INTEGER NOT NULL
);

CREATE TABLE wait_totals (
    thread INTEGER NOT NULL REFERENCES threads,
    stack INTEGER NOT NULL REFERENCES stacks,
    reason TEXT NOT NULL,
    object INTEGER NOT NULL,
    holder_stack INTEGER NOT NULL,
    joined_thread INTEGER NOT NULL,
    waits INTEGER NOT NULL,
    wait_ns INTEGER NOT NULL,
    longest_ns INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,
    PRIMARY KEY (thread, stack, reason, object, holder_stack, joined_thread)
) WITHOUT ROWID;

-- Waits in progress, which are in no total and no block yet. Older results lack this table.
CREATE TABLE open_waits (
    thread INTEGER PRIMARY KEY REFERENCES threads,
    stack INTEGER NOT NULL REFERENCES stacks,
    reason TEXT NOT NULL,
    object INTEGER NOT NULL,
    holder_thread INTEGER NOT NULL,
    start_ns INTEGER NOT NULL
);

CREATE TABLE io_totals (
    thread INTEGER NOT NULL REFERENCES threads,
    stack INTEGER NOT NULL REFERENCES stacks,
    object INTEGER NOT NULL,
    reads INTEGER NOT NULL,
    read_bytes INTEGER NOT NULL,
    writes INTEGER NOT NULL,
    written_bytes INTEGER NOT NULL,
    other_calls INTEGER NOT NULL,
    wait_ns INTEGER NOT NULL,
    major_faults INTEGER NOT NULL,
    PRIMARY KEY (thread, stack, object)
) WITHOUT ROWID;

CREATE TABLE concurrency (
    running INTEGER NOT NULL,
    bin INTEGER NOT NULL,
    elapsed_ns INTEGER NOT NULL,
    PRIMARY KEY (running, bin)
) WITHOUT ROWID;

CREATE TABLE bin_totals (
    stack INTEGER NOT NULL REFERENCES stacks,
    thread INTEGER NOT NULL,
    bin INTEGER NOT NULL,
    cpu_ns INTEGER NOT NULL,
    PRIMARY KEY (stack, thread, bin)
) WITHOUT ROWID;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    -- 0 waits, 1 concurrency, 2 I/O, 3 thread states, 4 calls, 5 heap levels, 6 counters' samples
    kind INTEGER NOT NULL,
    first_ns INTEGER NOT NULL,
    last_ns INTEGER NOT NULL,
    entries BLOB NOT NULL -- one zstd frame
);
