"""Files that are no result, are damaged, or were left by a killed writer."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard

from harness import DWELL, ROOT, rows, run
from made_results import MS, alter, dwell, encode_block, encode_events, threaded, typical, varints

EVERYTHING = ("--view", "lines", "--from", "1ms")  # reads the source and the timeline too
ACTIVITY_VIEWS = "waits locks concurrency utilization parallel-regions io-stacks".split()


@pytest.fixture
def result(tmp_path):
    return typical().write(tmp_path / "app.1.dwell")


def refusal(path):
    done = dwell("report", path, *EVERYTHING, status=1, timeout=20)
    assert done.stdout == "" and done.stderr.startswith("dwell: ") and str(path) in done.stderr
    return done.stderr


def test_the_first_version_of_the_format_still_opens(tmp_path):
    result = threaded().write(tmp_path / "bank.dwell")
    frozen = ROOT / "tests/results/version-1.dwell"
    for view in ("summary", "lines", "threads", *ACTIVITY_VIEWS):
        for filters in ((), ("--from", "0.2")):
            assert rows(frozen, view, *filters) == rows(result, view, *filters)


def test_additions_to_the_format_are_ignored(result):
    before = rows(result, "functions")
    alter(
        result,
        "CREATE TABLE later (x); ALTER TABLE stacks ADD later; INSERT INTO run VALUES ('later', 1)",
    )
    assert rows(result, "functions") == before


def test_what_is_no_result(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("hello\n" * 100)
    os.mkfifo(tmp_path / "fifo")
    alter(tmp_path / "other", "CREATE TABLE run (key, value)")
    assert "No such file" in refusal(tmp_path / "missing")
    for name, cause in {
        "empty": "the file is empty",
        "text": "it is another kind of file",
        "fifo": "it is not a regular file",
        "other": "it is another program's SQLite database",
        ".": "it is a folder",
    }.items():
        assert f"not a Dwell result: {cause}" in refusal(tmp_path / name)


def test_a_newer_result(result):
    assert "newer Dwell" in refusal(alter(result, "PRAGMA user_version = 2"))


@pytest.mark.parametrize("size", [20, 100, 4096, 30000, -1])
def test_cut_short(result, size):
    result.write_bytes(result.read_bytes()[:size])
    assert "damaged: it is cut short" in refusal(result)


def set_block(block):
    return f"UPDATE timeline SET entries = x'{block.hex()}' WHERE id = 2"


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
DAMAGE = {
    "cycle": "UPDATE stacks SET parent = 3 WHERE id = 1",
    "own parent": "UPDATE stacks SET parent = 2 WHERE id = 2",
    "missing stack": "DELETE FROM stacks WHERE id = 2",
    "missing location": "DELETE FROM locations WHERE id = 2",
    "missing frames": "DELETE FROM frames WHERE location = 2",
    "missing outer frame": "DELETE FROM frames WHERE depth = 0 AND line = 21",
    "missing function": "DELETE FROM functions WHERE id = 3",
    "missing module": "DELETE FROM modules WHERE id = 2",
    "missing file": "DELETE FROM files",
    "missing thread": "DELETE FROM threads WHERE id = 2",
    "missing process": "DELETE FROM processes WHERE id = 7",
    "missing table": "DROP TABLE totals",
    "stack beyond the end": "UPDATE totals SET stack = stack + 4294967296",
    "negative time": "UPDATE totals SET cpu_ns = -1",
    "overflowing time": "UPDATE totals SET cpu_ns = 9223372036854775807",
    "bad source": "UPDATE files SET text = x'28b52ffd00'",
    "empty block": set_block(b""),
    "short block": set_block(zstandard.compress(varints([5, 3, 3]))),
    "huge block": set_block(zstandard.compress(bytes(50_000_000))),
    "block of unknown stack": set_block(encode_block([(300 * MS, 1, 999, MS, True)])),
    "block of unknown thread": set_block(encode_block([(300 * MS, 5, 1, MS, True)])),
    "endless view": f"DROP TABLE warnings; CREATE VIEW warnings (message) AS {ENDLESS}",
    "computed column": "DROP TABLE warnings; CREATE TABLE warnings (t, message AS (hex(t)))",
    "virtual table": "DROP TABLE warnings; CREATE VIRTUAL TABLE warnings USING fts5(message)",
}


@pytest.mark.parametrize("case", DAMAGE)
def test_damage_is_named(result, case):
    assert "the result is damaged" in refusal(alter(result, DAMAGE[case]))


def set_wait(**changes):
    numbers = dict(end=9, length=5, work=0, count=1, reason=1, thread=1, stack=1, object=0)
    numbers |= dict(holder=0, holder_stack=0, waker=0, woken=0, unfinished=0) | changes
    block = encode_events([tuple(numbers.values())])
    return f"UPDATE events SET entries = x'{block.hex()}' WHERE kind = 0"


ACTIVITY_DAMAGE = {
    "missing object": "DELETE FROM objects WHERE name = 'ledger_lock'",
    "missing origin": "UPDATE objects SET origin = 999",
    "missing holder": "UPDATE wait_totals SET holder_stack = 999 WHERE reason = 'sleep'",
    "missing table": "DROP TABLE objects",
    "unknown reason": "UPDATE wait_totals SET reason = 'x' WHERE reason = 'sleep'",
    "unknown bin": "UPDATE bin_totals SET bin = bin + 4",
    "spinning as a bin of concurrency": "UPDATE concurrency SET bin = 6 WHERE running = 1",
    "negative bytes": "UPDATE io_totals SET read_bytes = -1",
    "overflowing waits": "UPDATE wait_totals SET wait_ns = 1 << 59",
    "empty block": "UPDATE events SET entries = x''",
    "wait from before the start": set_wait(length=10),
    "wait of negative time": set_wait(work=12),
    "wait for no reason": set_wait(reason=16),
    "wait without a stack": set_wait(stack=0),
    "wait of unknown holder": set_wait(holder=2),
    "wait on unknown object": set_wait(object=3),
}


@pytest.mark.parametrize("case", ACTIVITY_DAMAGE)
def test_damage_to_waits_is_named(tmp_path, case):
    result = alter(threaded().write(tmp_path / "bank.dwell"), set_wait())
    arguments = ("report", result, "--view", "waits", "--to", "1")
    assert "5 ns" in dwell(*arguments).stdout
    alter(result, ACTIVITY_DAMAGE[case])
    assert "the result is damaged" in dwell(*arguments, status=1).stderr


def test_only_the_blocks_in_range_are_read(result):
    alter(result, set_block(b"damaged"))
    for arguments, ms in (((), 1000), (("--to", "0.25"), 250), (("--from", "0.5"), 500)):
        assert rows(result, "summary", *arguments)[0]["cpu_ns"] == ms * MS
    dwell("report", result, "--to", "0.251", status=1)


@pytest.mark.parametrize("made", [typical, threaded])
def test_random_damage_never_crashes_or_hangs(tmp_path, made):
    result = made().write(tmp_path / "app.dwell")
    intact = result.read_bytes()
    in_use = [at for at, byte in enumerate(intact) if byte and at > 4096]
    views = (EVERYTHING, ("--view", "bottom-up"), ("--view", "threads", "--format", "json"), ())
    if made is threaded:
        views = [("--view", view, "--from", at) for view in ACTIVITY_VIEWS for at in ("0", "1ms")]
    statuses = set()
    for seed in range(200):
        generator, data = random.Random(seed), bytearray(intact)
        for at in generator.sample(in_use if seed % 8 else range(4096), 1 + seed % 3):
            data[at] = generator.choice([0, 1, 0x7F, 0xFF, generator.randrange(256)])
        result.write_bytes(data)
        done = run(DWELL, "report", result, *generator.choice(views), check=False, timeout=20)
        outcome = (done.returncode, done.stderr[:7])
        assert outcome in ((0, ""), (1, "dwell: ")) and "Sanitizer" not in done.stderr, seed
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def copy_in_mid_commit(result, folder):
    """What a writer leaves when it is killed with half of its pages written."""
    with closing(sqlite3.connect(result)) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = 1")
        db.execute("UPDATE totals SET cpu_ns = 0")
        db.executemany("INSERT INTO files (path) VALUES (?)", [("x" * 3000,)] * 100)
        for suffix in ("", "-journal"):
            shutil.copy(f"{result}{suffix}", folder / f"killed{suffix}")
    assert (folder / "killed").read_bytes()[: result.stat().st_size] != result.read_bytes()
    return folder / "killed"


def test_a_half_made_commit_is_undone(result, tmp_path):
    killed = copy_in_mid_commit(result, tmp_path)
    assert rows(killed, "functions") == rows(result, "functions")
    assert not (tmp_path / "killed-journal").exists()


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_a_read_only_folder(result, new_folder, killed, file_mode):
    folder = new_folder()
    program = shutil.copy(DWELL, folder)
    path = copy_in_mid_commit(result, folder) if killed else shutil.copy(result, folder)
    for name in folder.iterdir():
        name.chmod(0o755 if name.name == DWELL.name else file_mode)
    folder.chmod(0o555)
    user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    text = run(program, "report", path, *EVERYTHING, **user).stdout
    folder.chmod(0o755)
    assert text == run(DWELL, "report", result, *EVERYTHING).stdout
