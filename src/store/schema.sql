-- A Dwell result. Ids count from 1, NULL is none or unknown, and times are nanoseconds since the
-- recording began. The format is described in docs/result-format.md.

CREATE TABLE run (
    key TEXT PRIMARY KEY,
    value
) WITHOUT ROWID;

CREATE TABLE warnings (
    topic TEXT PRIMARY KEY,
    message TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE processes (
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES processes,
    pid INTEGER NOT NULL,
    name TEXT,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER
);

CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES processes,
    tid INTEGER NOT NULL,
    name TEXT,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER,
    creator INTEGER REFERENCES threads,
    ready_ns INTEGER,
    blocked_ns INTEGER,
    state INTEGER, -- while it is being recorded: 1 running, 2 ready, 3 blocked
    state_since_ns INTEGER
);

CREATE TABLE modules (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    path TEXT,
    build_id TEXT,
    names TEXT, -- dwarf, symbols, exports or none; NULL for a stand-in
    debug_path TEXT,
    problem TEXT,
    remedy TEXT
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    newer_than_code INTEGER, -- 1 if the text was changed after its module was built
    text BLOB -- one zstd frame
);

CREATE TABLE functions (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL REFERENCES modules,
    name TEXT NOT NULL,
    signature TEXT,
    file INTEGER REFERENCES files,
    line INTEGER,
    unnamed INTEGER NOT NULL
);

CREATE TABLE locations (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL REFERENCES modules,
    address INTEGER NOT NULL
);

CREATE TABLE frames (
    location INTEGER NOT NULL REFERENCES locations,
    depth INTEGER NOT NULL, -- 0 holds the code; each next one is inlined into the last
    function INTEGER NOT NULL REFERENCES functions,
    file INTEGER REFERENCES files,
    line INTEGER,
    PRIMARY KEY (location, depth)
) WITHOUT ROWID;

CREATE TABLE stacks (
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES stacks,
    location INTEGER NOT NULL REFERENCES locations
);

CREATE TABLE totals (
    stack INTEGER NOT NULL REFERENCES stacks,
    thread INTEGER NOT NULL, -- 0 for time that no thread measured
    samples INTEGER NOT NULL,
    cpu_ns INTEGER NOT NULL,
    PRIMARY KEY (stack, thread)
) WITHOUT ROWID;

CREATE TABLE timeline (
    id INTEGER PRIMARY KEY,
    first_ns INTEGER NOT NULL,
    last_ns INTEGER NOT NULL,
    entries BLOB NOT NULL -- one zstd frame
);

CREATE INDEX timeline_by_time ON timeline (last_ns, first_ns);
