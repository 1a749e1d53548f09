"""--system and --cgroup, which only a guest may be asked for; and what each user is allowed."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from guest import system_file
from harness import MILLISECOND, report

LEVELS = (-1, 0, 1, 2, 3)
USES = ("user", "kernel", "hard_interrupt", "soft_interrupt", "idle", "elsewhere")
USES += ("not_sampled", "unrecorded")

# The guest's CPUs take turns on one clock, so all is kept to one of them at a time.
MACHINE = """
ifconfig lo up
mkfifo ready go
taskset -p 2 $$
system_jobs elder &
elder=$!
echo $elder >elder.pid
read _ <ready
cat >jobs <<END
echo >go
read _ <ready
system_jobs younger
system_jobs packets
insmod /opt/brd.ko rd_size=100000
dd if=/dev/ram0 of=/dev/null bs=1M iflag=direct
system_jobs bpf
exit 7
END
dwell run --system sh jobs 2>summary || echo $? >status
kill $elder
grep -e ' _stext$' /proc/kallsyms >stext

taskset -p 1 $$
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/club
cat >jobs <<END
system_jobs visitor /sys/fs/cgroup/club/cgroup.procs /sys/fs/cgroup/cgroup.procs
system_jobs younger
END
mkdir club
cd club
dwell run -q --cgroup club sh ../jobs
cd ..
dwell run --cgroup no/such 2>no-group || echo $? >>no-group
unshare -p -f dwell run --system 2>in-namespace || echo $? >>in-namespace

echo 0 >/sys/devices/system/cpu/cpu1/online
echo 2 >/proc/sys/kernel/kptr_restrict
timeout -s INT 1 dwell run -q --system -o quiet.dwell
"""

PARANOIA = f"""
for level in {" ".join(map(str, LEVELS))}; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    as_user dwell run -q -o run$level.dwell dd if=/dev/zero of=/dev/null bs=1M count=200
    as_user dwell run -q --system -d 0.1 -o system$level.dwell 2>refusal$level ||
        echo $? >>refusal$level
    as_user dwell doctor >doctor$level || true
done
"""


@pytest.fixture(scope="module")
def machine(guest):
    jobs = guest.build("recording/system_jobs.c")
    return guest.run(MACHINE + PARANOIA, jobs, system_file("lib/modules/**/brd.ko"), cpus=2, shift=1)
