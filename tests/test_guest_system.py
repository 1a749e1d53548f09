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
REFUSALS = {
    "dwell run --cgroup no/such": "no such group in /sys/fs/cgroup",
    "dwell run --cgroup club": "cgroup.subtree_control",
    "unshare -p -f dwell run --system": "--pid=host",
    "dwell run --system -p $$": "only one of --system, --cgroup and -p",
    "dwell run --system --sampler agent": "leave out --sampler",
    "dwell run --cgroup club -a heap": "leave out --cgroup",
    "dwell run --system -a threading": "a command or -p PID",
}

REFUSE = "mkdir /sys/fs/cgroup/club\n" + "".join(
    f"{command} -d 0.01 -o refused.dwell 2>no{i} || echo status $? >>no{i}\n"
    for i, command in enumerate(REFUSALS)
)

# The guest's CPUs take turns on one clock, so all is kept to one of them at a time.
SYSTEM = """
ifconfig lo up
mkfifo ready go
taskset -p 2 $$
system_jobs elder &
echo $! >elder.pid
read _ <ready
cat >jobs <<END
echo >go
read _ <ready
system_jobs younger
system_jobs packets
insmod /opt/brd.ko rd_size=100000
dd if=/dev/ram0 of=/dev/null bs=1M iflag=direct
system_jobs bpf
system_jobs hoard
exit 7
END
dwell run -q --system sh jobs || echo $? >status
kill $!
grep ' _stext$' /proc/kallsyms >stext
"""

CGROUP = """
taskset -p 1 $$
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir club
cat >club/jobs <<END
system_jobs visitor /sys/fs/cgroup/club/cgroup.procs /sys/fs/cgroup/cgroup.procs
system_jobs younger
END
(cd club && dwell run -q --cgroup club sh jobs)
"""

LIMITED = """
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 2 >/proc/sys/kernel/kptr_restrict
timeout -s INT 1 dwell run -q --system -F 100 -o quiet.dwell
dwell run -q --system -a io -e page-faults -o more.dwell dd if=/dev/zero of=zeros bs=1M count=20
rm zeros
echo 0 >/proc/sys/kernel/kptr_restrict
"""

PARANOIA = f"""
for level in {" ".join(map(str, LEVELS))}; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    as_user dwell run -q -o run$level.dwell dd if=/dev/zero of=/dev/null bs=1M count=200
    as_user dwell run -q --system -d 0.05 -o system$level.dwell 2>refusal$level ||
        echo status $? >>refusal$level
    as_user dwell doctor >doctor$level
done
"""


@pytest.fixture(scope="module")
def outcome(guest):
    files = guest.build("recording/system_jobs.c"), system_file("lib/modules/**/brd.ko")
    return guest.run(REFUSE + SYSTEM + CGROUP + LIMITED + PARANOIA, *files, cpus=2, shift=1)


@pytest.fixture(scope="module")
def system(outcome):
    return outcome.recording("system.1.dwell")


def words(text):
    return " ".join(text.split())


def assert_all_time_is_accounted_for(recording):
    *cpus, total = recording.rows("cpus")
    for cpu in cpus:
        assert sum(cpu[f"{use}_ns"] or 0 for use in USES) == recording.summary["elapsed_ns"]
    busy_ns = total["busy_share"] * len(cpus) * recording.summary["elapsed_ns"]
    assert recording.cpu_ns == pytest.approx(busy_ns, rel=0.002)
    assert total["unrecorded_ns"] == 0


def assert_near_truth(recording, function):
    """The guest's CPU clocks include interrupts, which take up to 8% there."""
    assert 0.9 <= recording.total_ns(function) / recording.truth[function] <= 1.01


def test_processes_old_and_new_have_their_time_and_whole_stacks(outcome, system):
    assert (outcome.text("status"), system.summary["scope"]) == ("7\n", "system")
    system.assert_called_through("main", "elder", "elder_work")
    system.assert_called_through("main", "younger_work")
    for function, pid, _ in system.measurements()[:2]:
        assert_near_truth(system, function)
        (process,) = system.rows("processes", "--function", function)
        assert (process["pid"], process["process"]) == (pid, "system_jobs")


def test_threads_that_never_ran_are_left_out(outcome, system):
    (thread,) = system.rows("threads", "--process", outcome.text("elder.pid").strip())
    assert thread["start_ns"] == 0 and thread["blocked_ns"] > thread["cpu_ns"]


def test_busy_and_idle_time_add_up(system):
    assert_all_time_is_accounted_for(system)
    unused, used, _ = system.rows("cpus")
    assert unused["idle_ns"] > 0.9 * system.summary["elapsed_ns"]
    assert used["user_ns"] > system.total_ns("elder_work") + system.total_ns("younger_work")
    assert not [stack for stack in system.stacks if "do_idle" in stack]


def test_interrupts_are_not_their_victims(system):
    system.assert_called_through("[kernel]", "[soft interrupt]")
    for path in system.paths_to("net_rx_action"):
        assert path[:2] == ("[kernel]", "[soft interrupt]")
    assert system.total_ns("net_rx_action") > 0.1 * system.truth["send_packets"]
    both_ns = system.total_ns("net_rx_action") + system.total_ns("send_packets")
    assert both_ns == pytest.approx(0.93 * system.truth["send_packets"], rel=0.08)

    total = system.rows("cpus")[-1]
    assert total["hard_interrupt_ns"] == system.total_ns("[hard interrupt]")
    assert total["soft_interrupt_ns"] == system.total_ns("[soft interrupt]")
    sources = {row["name"] for row in system.rows("threads", "--process", "[interrupts]")}
    assert sources >= {"arch_timer", "soft interrupts", "Dwell's samples"}


def test_a_process_that_frees_its_memory_has_no_stack_to_cut_short(system):
    paths = system.paths_to("exit_mmap")
    assert paths and {path[0] for path in paths if "do_exit" in path} == {"[kernel]"}


def test_dwell_and_kernel_threads_are_processes_too(system):
    (recorder,) = system.rows("processes", "--function", "[dwell]")
    assert recorder["process"] == "dwell" and recorder["user_ns"] > 0
    daemons = [row for row in system.rows("processes") if row["process"] == "rcu_sched"]
    assert [row["user_ns"] for row in daemons] == [0]


def test_code_that_was_loaded_meanwhile_is_named(outcome, system):
    modules = Counter()
    for row in system.functions:
        modules[row["module"], row["function"].rpartition("_")[2]] += row["total_ns"]
    assert modules["[brd]", "bio"] > 5 * MILLISECOND
    assert modules["[bpf]", "down"] > 0.8 * system.truth["run_bpf"]
    system.assert_called_through("main", "run_bpf")
    assert all("read" in path for path in system.paths_to("brd_submit_bio"))

    with closing(sqlite3.connect(system.path)) as db:
        query = "SELECT min(address), max(address) FROM locations JOIN modules m ON module = m.id"
        least, most = db.execute(query + " WHERE names = 'kallsyms'").fetchone()
    assert 0 <= least < most < 1 << 26 < int(outcome.text("stext").split()[0], 16)


def test_a_control_group_has_only_its_members_time(outcome):
    group = outcome.recording("club/cgroup.1.dwell")
    assert group.summary["cgroup"] == "/sys/fs/cgroup/club"
    assert set(group.truth) == {"before_joining", "as_member", "after_leaving", "younger_work"}
    assert {row["function"] for row in group.functions} & set(group.truth) == {"as_member"}
    group.assert_called_through("main", "visitor", "as_member")
    assert_near_truth(group, "as_member")
    assert group.cpu_ns == pytest.approx(group.truth["as_member"], rel=0.05)
    assert_all_time_is_accounted_for(group)


def test_an_idle_machine_with_a_cpu_offline_is_recorded_until_ctrl_c(outcome):
    quiet = outcome.recording("quiet.dwell")
    assert quiet.summary["finished"] and [row["cpu"] for row in quiet.rows("cpus")] == [0, None]
    assert quiet.cpu_ns < 0.2 * quiet.summary["elapsed_ns"]
    assert_all_time_is_accounted_for(quiet)


def test_hidden_addresses_leave_the_stand_in_and_say_why(outcome):
    more = outcome.recording("more.dwell")
    assert more.share("[kernel]") > 0.2
    assert {row["function"] for row in more.functions if row["module"] == "[kernel]"} == {
        "[kernel]",
        "[hard interrupt]",
    }
    assert "sysctl kernel.kptr_restrict=1" in more.warnings
    assert more.rows("cpus")[-1]["soft_interrupt_ns"] is None


def test_io_and_events_combine_with_it(outcome):
    more = outcome.recording("more.dwell")
    assert sum(row["written_bytes"] for row in more.rows("io", "--process", "dd")) >= 10 << 20
    faults = report(more.path, "functions", "--process", "dd", "--measure", "page-faults")
    assert sum(row["self_count"] for row in faults["rows"]) > 50


def test_refusals_name_the_way_out(outcome):
    for i, way_out in enumerate(REFUSALS.values()):
        refusal = words(outcome.text(f"no{i}"))
        assert way_out in refusal and refusal.endswith("status 125")
    assert not (outcome.folder / "refused.dwell").exists()


@pytest.mark.parametrize("level", LEVELS)
def test_an_ordinary_user_gets_what_the_level_allows(outcome, level):
    dd = outcome.recording(f"run{level}.dwell")
    assert dd.summary["sampler"] == ("agent" if level == 3 else "kernel")
    if level <= 1:
        assert dd.share("[kernel]") > 0.9 and dd.share("vfs_read") > 0.5
    elif level == 2:
        assert dd.share("[not sampled]") > 0.9 and "time in the kernel" in dd.warnings
    else:
        assert dd.summary["cpu_time_grade"] == "timer" and dd.share("[kernel]") == 0

    refusal = words(outcome.text(f"refusal{level}"))
    if level <= 0:
        system = outcome.recording(f"system{level}.dwell")
        assert refusal == "" and "Hard interrupts count as" in system.warnings
        assert system.rows("cpus")[-1]["hard_interrupt_ns"] is None
        assert_all_time_is_accounted_for(system)
    else:
        assert f"perf_event_paranoid is {level}" in refusal
        assert refusal.endswith("perf_event_paranoid=0 status 125")


@pytest.mark.parametrize("level", LEVELS)
def test_the_doctor_agrees(outcome, level):
    lines = outcome.text(f"doctor{level}").splitlines()
    allowed = {line[9:24].strip() for line in lines if line.startswith("ok")}
    highest = {"perf events": 2, "kernel time": 1, "kernel names": 1, "whole system": 0}
    assert allowed & set(highest) == {check for check in highest if level <= highest[check]}
