-- What the program said of itself. A result has both of these tables or neither.

CREATE TABLE regions (
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES regions,
    kind INTEGER NOT NULL, -- 0 nested, 1 frame, 2 mark, 3 counter, 4 an end with no beginning
    name TEXT NOT NULL
);

CREATE TABLE region_totals (
    id INTEGER PRIMARY KEY,
    region INTEGER NOT NULL REFERENCES regions,
    thread INTEGER NOT NULL REFERENCES threads,
    count INTEGER NOT NULL,
    dropped INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,
    unfinished_ns INTEGER NOT NULL,
    total_ns INTEGER NOT NULL,
    self_ns INTEGER NOT NULL,
    least_ns INTEGER NOT NULL,
    most_ns INTEGER NOT NULL,
    last_ns INTEGER NOT NULL,
    last_value REAL NOT NULL,
    least_value REAL NOT NULL,
    most_value REAL NOT NULL,
    mean_value REAL NOT NULL,
    histogram BLOB
);
