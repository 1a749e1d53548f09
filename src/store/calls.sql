-- What -a calls counted and timed. A result has all of these tables or, if it has no such rows,
-- none. A callee is the location of a function's first instruction.

CREATE TABLE calls (
    process INTEGER NOT NULL REFERENCES processes,
    caller INTEGER NOT NULL, -- the location of the call; 0 if it is unknown
    callee INTEGER NOT NULL REFERENCES locations,
    calls INTEGER NOT NULL,
    PRIMARY KEY (process, caller, callee)
) WITHOUT ROWID;

CREATE TABLE coverage (
    module INTEGER PRIMARY KEY REFERENCES modules,
    functions INTEGER NOT NULL,
    patched INTEGER NOT NULL,
    problem TEXT
);

CREATE TABLE uncounted (
    callee INTEGER PRIMARY KEY REFERENCES locations,
    reason TEXT NOT NULL
);

CREATE TABLE timings (
    callee INTEGER PRIMARY KEY REFERENCES locations,
    calls INTEGER NOT NULL,
    abandoned INTEGER NOT NULL,
    untimed INTEGER NOT NULL,
    total_ns INTEGER NOT NULL,
    least_ns INTEGER NOT NULL,
    most_ns INTEGER NOT NULL,
    probe_ns INTEGER NOT NULL
);

CREATE TABLE timing_buckets (
    callee INTEGER NOT NULL REFERENCES locations,
    from_ns INTEGER NOT NULL,
    to_ns INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (callee, from_ns, to_ns)
) WITHOUT ROWID;
