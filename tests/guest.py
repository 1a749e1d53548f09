"""An AArch64 machine under QEMU: a PMU, and a whole system that a test may record and reconfigure.

Each run boots afresh from a RAM disk, runs one script, and hands back what that left in /work.
"""

import functools
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import FIXTURES, ROOT, Recording, run

SYSTEM = ROOT / "build-guest" / "root"
CROSS_BUILD = ROOT / "build-aarch64"
LIBRARY_FOLDERS = ("lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu")
DISK_MODULES = ("virtio_ring", "virtio", "virtio_mmio", "virtio_blk")
DISK_BYTES = 1 << 30
# Its self-tests and hardening are slow to emulate: KPTI empties QEMU's TLB at each system call.
QUICKER_KERNEL = "cryptomgr.notests kpti=0 mitigations=off init_on_alloc=0"
FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-fno-optimize-sibling-calls")
COMPILERS = {".c": "aarch64-linux-gnu-gcc", ".cc": "aarch64-linux-gnu-g++"}

# The disk's drivers come last, so that the script has the machine to itself.
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin HOME=/work LC_ALL=C
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tracefs tracefs /sys/kernel/tracing
chmod 1777 /tmp /work
cd /work
sh -ex /script </dev/null >/tmp/.output 2>/tmp/.errors
echo $? >.status
mv /tmp/.output /tmp/.errors .
for module in {" ".join(DISK_MODULES)}; do insmod /modules/$module.ko; done
tar cf /dev/vda . && sync
poweroff -f
"""

AS_USER = """#!/bin/sh
exec /usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
"""


@dataclass
class Outcome:
    folder: Path  # the guest's /work, as the script left it
    output: str

    def text(self, name):
        return (self.folder / name).read_text(errors="surrogateescape")

    def recording(self, name):
        """A result, read by the host's Dwell. Its `truth` is the file beside it."""
        return Recording(self.folder / name)


def system_file(pattern):
    """A file of the guest's packages, as in "usr/bin/sqlite3" or "lib/modules/**/brd.ko"."""
    found = sorted(SYSTEM.glob(pattern))
    assert found, f"the guest has no {pattern}: run `make guest`"
    return found[0]


@functools.cache
def libraries_of(file):
    """All that the file needs, by the name under which it asks for each."""
    dynamic = run("aarch64-linux-gnu-readelf", "--dynamic", file, check=False).stdout
    needed = {}
    for name in re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic):
        for library in (SYSTEM / folder / name for folder in LIBRARY_FOLDERS):
            if library.exists():
                needed |= {name: library} | libraries_of(library)
    return needed


def install(tree, place, file):
    for name, source in {
        place: file,
        **{f"lib/{n}": s for n, s in libraries_of(file).items()},
    }.items():
        if not (tree / name).exists():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, tree / name)


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)


def archive(tree):
    names = "\0".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    command = ("cpio", "--create", "--null", "--format=newc", "--owner=0:0", "--quiet")
    return run(*command, input=names.encode(), cwd=tree, errors=None).stdout


class Guest:
    def __init__(self, new_folder):
        self._new_folder = new_folder
        assert (CROSS_BUILD / "dwell").exists(), "Dwell is not cross-built: run `make guest`"

    @functools.cached_property
    def _base(self):
        tree = self._new_folder()
        for folder in ("proc", "sys", "dev", "tmp", "work"):
            (tree / folder).mkdir()
        install(tree, "bin/busybox", system_file("bin/busybox"))
        install(tree, "usr/bin/setpriv", system_file("usr/bin/setpriv"))
        # The C library loads this one itself, to cancel a thread.
        install(tree, "lib/libgcc_s.so.1", system_file("lib/*/libgcc_s.so.1"))
        for module in DISK_MODULES:
            install(tree, f"modules/{module}.ko", system_file(f"lib/modules/**/{module}.ko"))
        install(tree, "usr/bin/dwell", CROSS_BUILD / "dwell")
        for agent in CROSS_BUILD.glob("libdwell-*.so"):
            install(tree, f"usr/lib/dwell/{agent.name}", agent)
        run("aarch64-linux-gnu-strip", "-g", tree / "usr/bin/dwell", *tree.glob("usr/lib/dwell/*"))
        write_script(tree / "init", INIT)
        write_script(tree / "usr/bin/as_user", AS_USER)
        return archive(tree)

    def build(self, source, *flags, name=None):
        """Cross-compiles a file of tests/fixtures, as in "recording/work.c"."""
        source = FIXTURES / source
        binary = self._new_folder() / (name or source.stem + (".so" if "-shared" in flags else ""))
        run(COMPILERS[source.suffix], *FLAGS, source, *flags, "-o", binary)
        return binary

    def run(self, script, *files, cpu="cortex-a57", cpus=1, shift=0, seconds=600):
        """Runs a script, in which every command must succeed, as root in /work.

        `files` are in /opt, which is on PATH, and `as_user COMMAND` drops root. Each instruction
        takes 2 ** `shift` ns of the guest's time, so a greater one makes timed work end sooner.
        """
        tree, folder = self._new_folder(), self._new_folder()
        for file in files:
            install(tree, f"opt/{file.name}", file)
        write_script(tree / "script", f"PATH=/opt:$PATH\n{script}\n")
        initrd, disk = tree / "initrd", tree / "disk"
        initrd.write_bytes(self._base + archive(tree))
        with disk.open("wb") as blank:
            blank.truncate(DISK_BYTES)
        console = boot(initrd, disk, cpu, cpus, shift, seconds)
        run("tar", "--extract", "--no-same-owner", "--file", disk, "--directory", folder)
        shutil.rmtree(tree)

        assert (folder / ".status").exists(), f"the guest did not finish:\n{console}"
        outcome = Outcome(folder, (folder / ".output").read_text(errors="surrogateescape"))
        assert outcome.text(".status") == "0\n", outcome.output + outcome.text(".errors") + console
        return outcome


def boot(initrd, disk, cpu, cpus, shift, seconds):
    """Counting instructions makes the PMU exact, and the guest's time independent of the host's."""
    return run(
        *("qemu-system-aarch64", "-M", "virt", "-cpu", cpu, "-smp", cpus, "-m", 1024),
        *("-icount", f"shift={shift},sleep=off", "-no-reboot"),
        *("-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio"),
        *("-drive", f"if=none,id=disk,format=raw,cache=unsafe,file={disk}"),
        *("-device", "virtio-blk-device,drive=disk"),
        *("-kernel", system_file("boot/vmlinuz-*"), "-initrd", initrd),
        *("-append", f"console=ttyAMA0 quiet panic=-1 {QUICKER_KERNEL}"),
        stdin=subprocess.DEVNULL,
        timeout=seconds,
    ).stdout
