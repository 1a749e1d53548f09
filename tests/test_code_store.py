"""The block of a routine's instructions, as the reader takes it from files that it cannot trust."""

import random
import sqlite3
from contextlib import closing

import pytest
import zstandard
from harness import DWELL, rows, run_capped
from made_code import Instruction, Origin, add_routine, plain_block
from made_results import Builder, varints

START = 16
ORIGINS = [Origin(0, 1, 1, 5), Origin(1, 2, 1, 31), Origin(0, 1, 0, 0)]
LOOP = [
    Instruction("mov rax, [rax]", 3, traits="loads moves", reads=1, addresses_by=1, origin=2),
    Instruction("sub rcx, 0x1", work="integer", reads=2, writes=2, step=-1, origin=1),
    Instruction("jne ", 2, "branch", target=START, origin=1),
    Instruction("call far_away", 5, "call", target=2**63, origin=3),
    Instruction("ret", 1, "return"),
]
PLAIN = plain_block(START, LOOP, ORIGINS)


@pytest.fixture
def result(tmp_path):
    path = Builder(vector_bits=256).add("main@5|peek@31", 100).write(tmp_path / "made.dwell")
    add_routine(path, 1, START, LOOP, ORIGINS)
    return path


def change(result, sql, *values):
    with closing(sqlite3.connect(result)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute(sql, values)


def annotate(result):
    """With too little memory for a block that has its way."""
    return run_capped(DWELL, "report", result, "--view", "annotate", "--function", "main")


def annotate_block(result, plain):
    change(result, "UPDATE routines SET instructions = ?", zstandard.compress(plain))
    return annotate(result)


def assert_damaged(done):
    assert done.returncode == 1 and "the result is damaged" in done.stderr, done.stderr


def test_documented_block_is_read(result):
    listed = [
        row["instruction"]
        for row in rows(result, "annotate", "--function", "main")
        if row["instruction"]
    ]
    assert listed == ["mov rax, [rax]", "sub rcx, 0x1", "jne 0x10", "call far_away", "ret"]


def with_last(**fields):
    return plain_block(START, [*LOOP[:-1], LOOP[-1]._replace(**fields)], ORIGINS)


def test_hostile_blocks_are_refused(result):
    chain = [Origin(parent, 1, 1, 1) for parent in range(1000)]
    blocks = {
        "empty": b"",
        "cut short": PLAIN[:-1],
        "too long": PLAIN + b"\0",
        "countless origins": varints([2**60]) + bytes(1 << 20),
        "countless instructions": varints([0, 2**60]) + bytes(1 << 20),
        "a bomb": bytes(300 << 20),
        "beyond the routine": with_last(size=2),
        "no size": plain_block(START, [*LOOP, Instruction("nop", 0)], ORIGINS),
        "endless text": with_last(text="x" * 256),
        "no such origin": with_last(origin=4),
        "no such function": plain_block(START, LOOP, [*ORIGINS, Origin(0, 99, 1, 1)]),
        "no such file": plain_block(START, LOOP, [*ORIGINS, Origin(0, 1, 99, 1)]),
        "parent before the first": plain_block(START, LOOP, [*ORIGINS, Origin(-1, 1, 1, 1)]),
        "endless inlining": plain_block(START, LOOP, chain),
    }
    for name, plain in blocks.items():
        done = annotate_block(result, plain)
        assert done.returncode == 1 and "the result is damaged" in done.stderr, name


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE routines SET instructions = 'text'",
        "UPDATE routines SET size = 0",
        "UPDATE routines SET size = 1 << 40",
        "UPDATE routines SET address = -2",
        "UPDATE routines SET function = 99",
        "INSERT INTO unlisted VALUES (99, 'why')",
        "DROP TABLE unlisted",
    ],
)
def test_damaged_rows_are_refused(result, sql):
    change(result, sql)
    assert_damaged(annotate(result))


def test_mutated_blocks_are_read_or_refused(result):
    chance, statuses = random.Random(6), set()
    for _ in range(80):
        plain = bytearray(PLAIN)
        for _ in range(chance.randint(1, 2)):
            plain[chance.randrange(len(plain))] = chance.choice((0, 1, 2, 0x7F, 0x80, 0xFF))
        done = annotate_block(result, bytes(plain))
        statuses.add(done.returncode)
        if done.returncode:
            assert_damaged(done)
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    "sql, reason",
    [
        ("SELECT 1", "too few samples for code of its size"),
        ("INSERT INTO unlisted VALUES (1, 'it was too long')", "it was too long"),
        ("DELETE FROM run WHERE key = 'vector_bits'", "from a Dwell that kept no instructions"),
        ("UPDATE modules SET names = 'none', problem = 'it is gone'", "not be used: it is gone"),
    ],
)
def test_missing_code_is_explained(result, sql, reason):
    change(result, "DELETE FROM routines")
    change(result, sql)
    done = annotate(result)
    assert reason in " ".join((done.stdout + done.stderr).split())
