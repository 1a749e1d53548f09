-- What a merge of several nodes adds.

CREATE TABLE process_nodes (
    process INTEGER PRIMARY KEY REFERENCES processes,
    node INTEGER NOT NULL REFERENCES nodes
);
