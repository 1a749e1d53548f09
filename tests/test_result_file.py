"""What a recording leaves on disk, also when Dwell dies or the disk fills."""

import errno
import io
import re
import signal
import sqlite3
import stat
import time
from contextlib import closing

import pytest
import zstandard
from harness import MILLISECOND, Recording, await_ready, cpu_ns_of, wait_for_cpu, wait_until

one_mode = pytest.mark.modes("auto")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def file_names(folder):
    return sorted(path.name for path in folder.iterdir())


@one_mode
def test_default_names_replace_nothing(profiler):
    earlier = profiler.folder / "true.1.dwell"
    profiler.plain(profiler.dwell, "run", "true")
    content = earlier.read_bytes()
    profiler.plain(profiler.dwell, "run", "/bin/true")
    assert file_names(profiler.folder) == ["true.1.dwell", "true.2.dwell"]
    assert earlier.read_bytes() == content
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o600


@one_mode
def test_named_result_is_replaced_only_once_recording_begins(profiler):
    profiler.run("false", status=1)
    content = profiler.result.read_bytes()
    profiler.run("no-such-program", status=127)
    profiler.run("-F", "0", "true", status=125)
    profiler.run("-p", 1 << 23, status=125)
    assert profiler.result.read_bytes() == content
    assert profiler.record("true").summary["exit_status"] == 0
    assert file_names(profiler.folder) == [profiler.result.name]


@pytest.mark.modes("denied")
@pytest.mark.parametrize("name", ["missing/result.dwell", "locked/result.dwell", "locked"])
def test_unwritable_result_stops_before_the_launch(profiler, name):
    (profiler.folder / "locked").mkdir(mode=0o555)
    profiler.result = profiler.folder / name
    done = profiler.run("echo", "launched", status=125)
    assert done.stdout == "" and name in done.stderr


@one_mode
@pytest.mark.parametrize("refusal", [errno.ENOLCK, errno.ENOSYS, None])
def test_a_network_folder_whose_locks_tell_nothing(profiler, program, refusal):
    """The writer's lock goes unseen, so a reader must not undo its work."""
    profiler.preload(program("network_folder.c", "-shared", "-fPIC"))
    profiler.environment |= {"LOCK_ERRNO": str(refusal)} if refusal else {}
    profiler.run("-q", "true")
    journal = profiler.folder / f"{profiler.result.name}-journal"
    with closing(sqlite3.connect(f"file:{profiler.result}?vfs=unix-none", uri=True)) as writer:
        writer.execute("PRAGMA synchronous = OFF")
        writer.execute("UPDATE run SET value = 'written' WHERE key = 'command'")
        assert "true" in profiler.plain(profiler.dwell, "report", profiler.result).stdout
        assert journal.exists()


def unpacked_blobs(result):
    with closing(sqlite3.connect(result)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            for row in database.execute(f'SELECT * FROM "{table}"'):
                for value in row:
                    if isinstance(value, bytes) and value.startswith(ZSTD_MAGIC):
                        yield zstandard.ZstdDecompressor().stream_reader(io.BytesIO(value)).read()


def test_no_stack_memory_or_environment_reaches_the_disk(profiler, program):
    secret = "correct-horse-battery-staple"
    profiler.environment["SECRET"] = secret
    profiler.record(program("holds_secret.c")).assert_sampled()
    blobs = list(unpacked_blobs(profiler.result))
    assert blobs
    for content in (profiler.result.read_bytes(), *blobs):
        assert secret.encode() not in content
    assert file_names(profiler.folder) == [profiler.result.name, "truth"]


def test_killed_dwell_loses_at_most_a_second_and_spares_the_program(profiler, program):
    dwell = profiler.start(program("until_eof.c"))
    pid = await_ready(dwell)
    wait_for_cpu(pid, 500 * MILLISECOND)
    must_be_kept_ns = cpu_ns_of(pid)
    # The second that may be lost, and some grace for a recorder that had to wait for a CPU.
    time.sleep(1.25)
    dwell.kill()
    wait_for_cpu(pid, 200 * MILLISECOND)

    recording = profiler.collect(dwell, status=-signal.SIGKILL)
    assert recording.done.stdout == "done\n"
    assert not recording.summary["finished"] and recording.warnings
    assert recording.total_ns("work") >= 0.9 * must_be_kept_ns
    recording.assert_called_through("main", "work")


def on_small_disk(unshare, script):
    """A wrapper that mounts a small file system on "disk", then runs the script."""
    mount = "mkdir disk && mount -t tmpfs -o size=1m none disk || exit 1"
    return [*unshare, "sh", "-c", f"{mount}\n{script}", "sh"]


FILL_DISK = "cat /dev/zero >disk/filler 2>/dev/null"


@one_mode
def test_disk_that_is_full_stops_before_the_launch(profiler, unshare):
    profiler.wrapper = on_small_disk(unshare, f'{FILL_DISK}; exec "$@"')
    profiler.result = "disk/result.dwell"
    done = profiler.run("echo", "launched", status=125)
    assert done.stdout == "" and profiler.result in done.stderr
    assert re.search("full|No space", done.stderr)


def test_disk_that_fills_spares_the_program(profiler, program, unshare):
    profiler.wrapper = on_small_disk(unshare, '"$@"; status=$?; cp -p disk/result* .; exit $status')
    profiler.result = "disk/result.dwell"
    published = f"until [ -e {profiler.result} ]; do sleep 0.01; done"
    script = f"{published}; {FILL_DISK}; {program('deep_stack.c')} 3000; {program('work.c')} 1000"
    done = profiler.run("sh", "-c", script, status=125)
    assert done.stdout == "done\n" and profiler.result in done.stderr
    assert re.search("full|No space", done.stderr)
    assert not Recording(profiler.folder / "result.dwell").summary["finished"]


@pytest.mark.modes("kernel", "denied")
def test_file_size_limit_is_an_error_and_no_fatal_signal(profiler, program):
    dwell = profiler.start(program("until_eof.c"), 2000)
    pid = await_ready(dwell)
    wait_until(profiler.result.exists)
    profiler.plain("prlimit", "--fsize=4096", f"--pid={dwell.pid}")
    wait_for_cpu(pid, 200 * MILLISECOND)
    done = profiler.finish(dwell, status=125)
    assert done.stdout == "done\n" and profiler.result.name in done.stderr
