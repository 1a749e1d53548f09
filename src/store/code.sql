-- The machine code of hot functions. A result without any has no such table.

CREATE TABLE routines (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL REFERENCES modules,
    function INTEGER NOT NULL REFERENCES functions,
    address INTEGER NOT NULL,
    size INTEGER NOT NULL,
    optimised INTEGER,
    instructions BLOB NOT NULL -- one zstd frame
);
