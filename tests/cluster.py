"""MPI launchers: for this machine, and for a cluster whose nodes are namespaces."""

import functools
import os
import signal
import subprocess
from collections import namedtuple
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import FIXTURES, run, wait_until

MPIS = ("openmpi", "mpich")
LAUNCHERS = (*MPIS, "slurm-openmpi", "slurm-mpich")
NODES = ("node1", "node2")
SKEW_SECONDS = 7
# There are more ranks than CPUs.
MPIRUN = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
# Naming the transports saves the search for hardware.
TRANSPORTS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_osc": "pt2pt",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "UCX_TLS": "tcp,self",
    "UCX_NET_DEVICES": "eth0",
}
Process = namedtuple("Process", "pid host words")


def mpi_of(launcher):
    return launcher.removeprefix("slurm-")


def local_launcher(mpi, ranks):
    """The words that start so many ranks on this machine."""
    if mpi == "mpich":
        return ["mpiexec.mpich", "-genv", "UCX_TLS", "posix,self", "-n", str(ranks)]
    settings = {"pml": "ob1", "btl": "self,vader", "mpi_yield_when_idle": "1"}
    settings |= {"oob_tcp_if_include": "lo"}
    options = [word for item in settings.items() for word in ("--mca", *item)]
    return [*MPIRUN, *options, "-n", str(ranks)]


class Cluster:
    """A head, at ADDRESS, and NODES. They share all files but those in `local`. The second node's
    monotonic clock is SKEW_SECONDS ahead. Nothing in it outlives `close`."""

    ADDRESS = "10.7.0.1"

    def __init__(self, folder):
        self.folder = folder
        self.local = folder / "local"
        self.environment = TRANSPORTS | {
            "PATH": "/usr/bin:/bin:/usr/sbin",
            "HOME": str(self.local),
            "TMPDIR": str(self.local),
            "LC_ALL": "C.UTF-8",
            "SLURM_CONF": "/run/slurm/slurm.conf",
        }
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            if name in os.environ:
                self.environment[name] = os.environ[name]
        self._holder = subprocess.Popen(
            ["unshare", "--pid", "--kill-child", "--mount-proc", "--net", "--uts"]
            + [FIXTURES / "mpi" / "cluster.sh", folder, str(SKEW_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
        )
        assert self._holder.stdout.readline() == b"ready\n"
        pid = self._holder.pid
        self._first = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        self._hosts = {self._namespace(self._first, "uts"): "head"}
        for node in NODES:
            name = self.run(folder / "remote-shell", node, "readlink /proc/self/ns/uts").stdout
            self._hosts[name.strip()] = node
        self._own = {process.pid for process in self._all_processes()}

    def words(self, *command, cwd=None):
        """The words that run a command on the head. A signal to them does not reach it."""
        enter = ("nsenter", "--target", self._first, "--pid", "--mount", "--net", "--uts")
        return [str(word) for word in (*enter, "env", "-C", cwd or self.folder, *command)]

    def start(self, *command, cwd=None, environment=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            self.words(*command, cwd=cwd),
            env=self.environment | (environment or {}),
            errors="surrogateescape",
            **(pipes | options),
        )

    def run(self, *command, cwd=None, environment=None, **options):
        options.setdefault("input", "")
        env = self.environment | (environment or {})
        return run(*self.words(*command, cwd=cwd), env=env, **options)

    def launcher(self, name, ranks=4):
        """The words that put the first half of the ranks on the first node, and the rest on the
        other. Only Slurm serves an ordinary user."""
        shell, each = self.folder / "remote-shell", (ranks + 1) // 2
        hosts = ",".join(f"{node}:{each}" for node in NODES)
        if name == "openmpi":
            remote = ("--mca", "plm_rsh_agent", shell, "--mca", "plm_rsh_no_tree_spawn", 1)
            return [*MPIRUN, *remote, "-H", hosts, "-n", ranks]
        if name == "mpich":
            remote = ("-launcher", "rsh", "-launcher-exec", shell, "-iface", "br0")
            return ["mpiexec.mpich", *remote, "-hosts", hosts, "-n", ranks]
        self._start_slurm()
        interface = {"slurm-openmpi": "pmix", "slurm-mpich": "pmi2"}[name]
        places = ("-N", 2, "-n", ranks, f"--ntasks-per-node={each}")
        return ["srun", "--quiet", f"--mpi={interface}", *places]

    @functools.cache
    def _start_slurm(self):
        self.run(FIXTURES / "mpi" / "slurm.sh", self.folder)
        wait_until(lambda: self.run("sinfo", "-h", "-o", "%D %t").stdout == "2 idle\n")
        daemons = ("munged", "slurmctld", "slurmd", "slurmscriptd")
        self._own |= {
            process.pid
            for process in self.processes()
            if any(daemon in process.words[0] for daemon in daemons)
        }

    @contextmanager
    def cut(self, node):
        """Cuts the node off from the head, but not from the other node."""
        address = self.run("getent", "hosts", node).stdout.split()[0]
        self.run("ip", "route", "add", "blackhole", address)
        try:
            yield
        finally:
            self.run("ip", "route", "delete", "blackhole", address)

    @staticmethod
    def _namespace(pid, kind):
        return os.readlink(f"/proc/{pid}/ns/{kind}")

    def _all_processes(self):
        ours = self._namespace(self._first, "pid")
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if self._namespace(entry.name, "pid") != ours:
                    continue
                words = (entry / "cmdline").read_text(errors="replace").split("\0")[:-1]
                if words:
                    host = self._hosts[self._namespace(entry.name, "uts")]
                    yield Process(int(entry.name), host, words)

    def processes(self):
        """The live ones that tests have started, with the ids by which os.kill knows them."""
        return [process for process in self._all_processes() if process.pid not in self._own]

    def daemons(self):
        """By host. Each has a sweeper, which has the same words and another name."""
        found = []
        for process in self.processes():
            with suppress(OSError):
                name = Path(f"/proc/{process.pid}/comm").read_text()
                if process.words[1:] == ["node"] and name != "file-sweeper\n":
                    found.append(process)
        return sorted(found, key=lambda process: process.host)

    def clear(self):
        for process in self.processes():
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)

    def close(self):
        self._holder.communicate()
