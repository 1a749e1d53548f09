-- The machine code of hot functions. A result without any has no such tables.

CREATE TABLE routines (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL REFERENCES modules,
    function INTEGER NOT NULL REFERENCES functions,
    address INTEGER NOT NULL,
    size INTEGER NOT NULL,
    optimised INTEGER,
    instructions BLOB NOT NULL -- one zstd frame
);

-- Functions that were hot enough, but of which some code is not there.
CREATE TABLE unlisted (
    function INTEGER PRIMARY KEY REFERENCES functions,
    reason TEXT NOT NULL
);
