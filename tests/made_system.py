"""A made result of a whole system: only a guest can record a real one."""

from harness import ROOT
from made_results import MS, Builder, alter

KERNEL_READ = "main@10 libc.so.6!read [kernel] [kernel]!ksys_read"
SOFT = ["[kernel]", "[kernel]![soft interrupt]", "[kernel]!net_rx_action"]
HARD = ["[kernel]", "[kernel]![hard interrupt]"]


def with_kernel_frames(**facts):
    """Of 200 ms, 120 are in the kernel, where no one function has as much as `parse`."""
    made = Builder(sees_kernel=1, **facts)
    made.module_facts = {
        "[kernel]": {"names": "kallsyms"},
        "[ext4]": {"names": "kallsyms", "path": "[kernel]"},
    }
    made.add("main@10 parse@20", 80)
    made.add(KERNEL_READ, 20).add(KERNEL_READ + " [ext4]!ext4_readahead", 70)
    made.add("main@10 libc.so.6!write [kernel] [kernel]!ksys_write", 30)
    return made


def write_system(path, cgroup=None):
    """Two CPUs for a second, of which 300 ms are busy."""
    made = with_kernel_frames(
        command=f"cgroup {cgroup}" if cgroup else "the whole system",
        scope="cgroup" if cgroup else "system",
        cgroup=cgroup,
        recorder_pid=200,
        elapsed_ns=1000 * MS,
        exit_status=None,
        rusage_user_ns=None,
        rusage_system_ns=None,
    )
    made.processes += [(2, None, 200, "dwell", 0, None), (3, None, 0, "[interrupts]", 0, None)]
    made.threads += [
        (2, 2, 200, "dwell", 0, None),
        (3, 3, 0, "soft interrupts", 0, None),
        (4, 3, 0, "Dwell's samples", 0, None),
    ]
    made.add("dwell!drain", 30, thread=2)
    made.add(SOFT, 55, thread=3)
    made.add(HARD, 15, thread=4)
    rows = [(0, 200, 80, 10, 55, 735, 0), (1, 30, 30, 5, 0, 865, 100)]
    values = ", ".join(str((cpu, *(ms * MS for ms in times))) for cpu, *times in rows)
    schema = (ROOT / "src/store/system.sql").read_text()
    return alter(made.write(path), f"{schema} INSERT INTO cpu_times VALUES {values}")
