-- What -a heap saw. A result has all of these tables or, if it has no such rows, none.

CREATE TABLE heap_sites (
    process INTEGER NOT NULL REFERENCES processes,
    stack INTEGER NOT NULL REFERENCES stacks,
    kind INTEGER NOT NULL, -- 0 for blocks, 1 for mappings
    allocations INTEGER NOT NULL,
    allocated_bytes INTEGER NOT NULL,
    short_lived INTEGER NOT NULL,
    peak_bytes INTEGER NOT NULL,
    live_blocks INTEGER NOT NULL,
    live_bytes INTEGER NOT NULL,
    is_runtime INTEGER NOT NULL,
    PRIMARY KEY (process, stack, kind)
) WITHOUT ROWID;

CREATE TABLE heaps (
    process INTEGER PRIMARY KEY REFERENCES processes,
    allocator TEXT,
    ending INTEGER NOT NULL, -- 0 running, 1 killed, 2 replaced by exec, 3 exited
    peak_bytes INTEGER NOT NULL,
    peak_ns INTEGER NOT NULL,
    peak_error_bytes INTEGER NOT NULL,
    peak_resident_bytes INTEGER,
    untracked INTEGER NOT NULL
);

CREATE TABLE heap_sizes (
    process INTEGER NOT NULL REFERENCES processes,
    from_bytes INTEGER NOT NULL,
    to_bytes INTEGER NOT NULL,
    allocations INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (process, from_bytes)
) WITHOUT ROWID;
