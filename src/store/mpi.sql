-- What -a mpi saw. A result has all of these tables or, if it has no such rows, none.

CREATE TABLE nodes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    cpus INTEGER NOT NULL,
    memory_bytes INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    finished INTEGER NOT NULL,
    monotonic_ns INTEGER NOT NULL,
    realtime_ns INTEGER NOT NULL,
    clock_source INTEGER NOT NULL, -- 0 its own, 1 the front end, 2 messages, 3 the time of day
    clock_offset_ns INTEGER NOT NULL,
    clock_drift_ppb INTEGER NOT NULL,
    clock_error_ns INTEGER
);

CREATE TABLE clock_readings (
    asked_ns INTEGER PRIMARY KEY,
    answered_ns INTEGER NOT NULL,
    front_ns INTEGER NOT NULL
);

CREATE TABLE ranks (
    process INTEGER PRIMARY KEY REFERENCES processes,
    node INTEGER NOT NULL REFERENCES nodes,
    world INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    size INTEGER NOT NULL,
    library TEXT,
    ending INTEGER NOT NULL, -- 0 running, 1 finalized, 2 aborted, 3 died
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    mpi_ns INTEGER NOT NULL,
    paused_ns INTEGER NOT NULL,
    untraced_calls INTEGER NOT NULL,
    untraced_ns INTEGER NOT NULL,
    budget_spent_ns INTEGER
);

CREATE TABLE mpi_sites (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES ranks,
    stack INTEGER NOT NULL REFERENCES stacks,
    call TEXT NOT NULL,
    kind INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    sent_bytes INTEGER NOT NULL,
    received_bytes INTEGER NOT NULL,
    total_ns INTEGER NOT NULL,
    longest_ns INTEGER NOT NULL
);

CREATE TABLE mpi_sizes (
    site INTEGER NOT NULL REFERENCES mpi_sites,
    from_bytes INTEGER NOT NULL,
    messages INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (site, from_bytes)
) WITHOUT ROWID;

CREATE TABLE mpi_pairs (
    process INTEGER NOT NULL REFERENCES ranks,
    peer INTEGER NOT NULL, -- -1 for a process of another world
    deed INTEGER NOT NULL, -- 1 send, 5 put, 6 get
    messages INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (process, peer, deed)
) WITHOUT ROWID;

CREATE TABLE mpi_members (
    process INTEGER NOT NULL REFERENCES ranks,
    communicator INTEGER NOT NULL,
    position INTEGER NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (process, communicator)
) WITHOUT ROWID;

CREATE TABLE mpi_open_calls (
    thread INTEGER PRIMARY KEY REFERENCES threads,
    site INTEGER NOT NULL REFERENCES mpi_sites,
    since_ns INTEGER NOT NULL,
    need INTEGER NOT NULL, -- 0 unknown, 1 all of the peers, 2 any of them, 3 a collective
    peers TEXT,
    communicator INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    leeway INTEGER NOT NULL -- bits: 1 open sends, 2 open receives, 4 threads, 8 polls, 16 stopped
);

CREATE TABLE mpi_wait_totals (
    site INTEGER NOT NULL REFERENCES mpi_sites,
    late_site INTEGER NOT NULL, -- a site, or 0 for the least of very many
    pattern INTEGER NOT NULL, -- 0 late sender, 1 late receiver, 2 wait at a collective
    waits INTEGER NOT NULL,
    wait_ns INTEGER NOT NULL,
    longest_ns INTEGER NOT NULL,
    PRIMARY KEY (site, late_site, pattern)
) WITHOUT ROWID;

CREATE TABLE mpi_delays (
    late_site INTEGER NOT NULL REFERENCES mpi_sites,
    stack INTEGER NOT NULL REFERENCES stacks,
    wait_ns INTEGER NOT NULL,
    PRIMARY KEY (late_site, stack)
) WITHOUT ROWID;
