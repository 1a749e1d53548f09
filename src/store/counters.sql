-- What -a hardware saw. A result has both of these tables or neither.

-- One event on one kind of core.
CREATE TABLE counters (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    pmu TEXT,
    problem TEXT,
    count INTEGER, -- of the whole run, scaled up; NULL if it was not counted
    enabled_ns INTEGER NOT NULL,
    running_ns INTEGER NOT NULL,
    lost_samples INTEGER NOT NULL,
    is_sampled INTEGER NOT NULL,
    is_precise INTEGER NOT NULL,
    sees_kernel INTEGER NOT NULL
);

CREATE TABLE counter_totals (
    counter INTEGER NOT NULL REFERENCES counters,
    stack INTEGER NOT NULL REFERENCES stacks,
    thread INTEGER NOT NULL,
    samples INTEGER NOT NULL,
    count INTEGER NOT NULL, -- not scaled
    PRIMARY KEY (counter, stack, thread)
) WITHOUT ROWID;
