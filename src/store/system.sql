-- What --system and --cgroup saw.

CREATE TABLE cpu_times (
    cpu INTEGER PRIMARY KEY,
    task_ns INTEGER NOT NULL,
    user_ns INTEGER, -- part of task_ns
    hard_interrupt_ns INTEGER,
    soft_interrupt_ns INTEGER,
    idle_ns INTEGER NOT NULL,
    unrecorded_ns INTEGER NOT NULL
);
