"""`make install`, the package, the tarball, the notices, and the script that installs packages."""

import json
import os
import re
import shlex
import tarfile
import textwrap

import pytest
from harness import BUILD, DWELL, FIXTURES, ROOT, run

UNCOMPRESSED = {"DPKG_DEB_COMPRESSOR_TYPE": "none"}


@pytest.fixture(scope="module")
def prefix(new_folder):
    """An installed tree, which has then been moved."""
    staging = new_folder() / "to stage"
    run("make", "-C", ROOT, "install", f"BUILD={BUILD}", "PREFIX=/opt/x", f"DESTDIR={staging}")
    return (staging / "opt" / "x").rename(staging / "my tools")


@pytest.mark.modes("agent")
def test_installed_dwell_finds_its_agent(profiler, program, prefix):
    assert (prefix / "lib" / "dwell" / "libdwell-agent.so").is_file()
    profiler.dwell = profiler.folder / "link"
    profiler.dwell.symlink_to(prefix / "bin" / "dwell")
    profiler.record(program("work.c")).assert_sampled()
    in_gdb = profiler.plain(profiler.dwell, "debug", "-F", "99", "-batch", "-ex", "dwell start")
    assert in_gdb.stdout == "dwell: profiling will start with the program.\n" and not in_gdb.stderr


def test_installed_library_is_found_by_pkg_config(prefix, tmp_path):
    paths = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    environment = os.environ | paths
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "dwell", env=environment).stdout)
    assert all(str(prefix) in flag for flag in flags if flag != "-ldwell")
    run("gcc", FIXTURES / "libdwell" / "user.c", *flags, "-o", tmp_path / "user")
    assert run(tmp_path / "user", env=environment).stdout.endswith(" 1\n")
    assert (prefix / "lib" / "libdwell.a").is_file()
    assert (prefix / "include" / "dwell.f90").is_file()


def test_every_library_is_installed(prefix):
    built = {path.name for path in BUILD.glob("libdwell-*.so")}
    assert {"libdwell-envoy.so", "libdwell-jvmti.so", "libdwell-mpi.so"} <= built
    assert {path.name for path in (prefix / "lib" / "dwell").glob("*.so")} == built


@pytest.mark.parametrize(
    "path",
    [
        "man/man1/dwell-run.1",
        "doc/dwell/examples/particles.c",
        "bash-completion/completions/dwell",
        "zsh/site-functions/_dwell",
        "fish/vendor_completions.d/dwell.fish",
    ],
)
def test_manual_and_completion_are_installed(prefix, path):
    assert "dwell" in (prefix / "share" / path).read_text()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_a_users_build_folder_to_that_user(tmp_path):
    (tmp_path / "meson.build").write_text("project('x')\ninstall_data('meson.build')\n")
    run("meson", "setup", "build", cwd=tmp_path)
    run("chown", "-R", "65534", tmp_path / "build")
    make = ("make", "-f", ROOT / "Makefile", "-o", "build/build.ninja", "install", "BUILD=build")
    run(*make, f"PREFIX={tmp_path}/l'été", cwd=tmp_path)
    assert (tmp_path / "l'été/share/x/meson.build").is_file()
    assert {path.stat().st_uid for path in (tmp_path / "build").rglob("*")} == {65534}


def preact_licence():
    return (ROOT / "web/node_modules/preact/LICENSE").read_text()


def test_an_exported_page_carries_its_notices(tmp_path):
    (tmp_path / "in.folded").write_text("main;work 5\n")
    run(DWELL, "import", "-q", "in.folded", cwd=tmp_path)
    assert preact_licence() in run(DWELL, "export", "--format", "html", cwd=tmp_path).stdout
    bundled = json.loads((ROOT / "web/package.json").read_text())["dependencies"]
    assert set(bundled) == {"esbuild", "preact"}, "a new package needs its notice"


@pytest.mark.modes("agent")
def test_package_works_and_depends_on_little(profiler, program, prefix, new_folder):
    folder = new_folder()
    settings = {"DEBFULLNAME": "A Tester", "DEBEMAIL": "a@example.org"}
    done = run(ROOT / "scripts" / "deb", prefix, folder, env=os.environ | settings | UNCOMPRESSED)
    assert "warning" not in done.stderr
    (package,) = folder.glob("dwell_*.deb")
    lines = run("dpkg-deb", "--field", package, "Depends", "Suggests", "Maintainer").stdout
    fields = dict(line.split(": ", 1) for line in lines.splitlines())
    assert "libc6 (>= " in fields["Depends"] and "libsqlite3" in fields["Depends"]
    assert not re.search("mpi|zmq|i386|lib32|jre|dwell", fields["Depends"])
    assert "libzmq5" in fields["Suggests"]
    assert fields["Maintainer"] == "A Tester <a@example.org>"
    run("dpkg-deb", "--extract", package, folder)
    assert (folder / "usr/share/man/man1/dwell.1.gz").is_file()
    assert (folder / "usr/share/zsh/vendor-completions/_dwell").is_file()
    profiler.dwell = folder / "usr" / "bin" / "dwell"
    profiler.record(program("work.c")).assert_sampled()
    notices = (folder / "usr/share/doc/dwell/copyright").read_text()
    assert "libiberty" in notices and textwrap.indent(preact_licence(), "    ") in notices


def test_tarball_has_the_viewer_and_asks_for_no_npm(tmp_path):
    run("make", "-C", ROOT, "dist", f"BUILD={tmp_path}")
    (tarball,) = tmp_path.glob("dwell-*.tar.gz")
    with tarfile.open(tarball) as archive:
        assert not [name for name in archive.getnames() if "node_modules" in name]
    run("tar", "-xzf", tarball, "-C", tmp_path)
    tree = tmp_path / tarball.name.removesuffix(".tar.gz")
    assert "page_start[]" in (tree / "prebuilt" / "viewer.c").read_text()
    assert "live_page[]" in (tree / "prebuilt" / "live_page.c").read_text()
    assert not run(tree / "scripts" / "packages", "fetch", "build", "i386").stdout


@pytest.fixture
def install_lint_packages(tmp_path):
    """Runs the script against stand-ins for dpkg and apt, and gives the lines of its output."""

    def install(*dpkg_lines):
        stand_ins = {
            "dpkg-query": "printf '%s\\n' " + " ".join(f"'{line}'" for line in dpkg_lines),
            "apt-get": 'echo apt-get "$@"',
            "sudo": 'exec "$@"',
        }
        for name, script in stand_ins.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        environment = {"PATH": f"{tmp_path}:{os.defpath}"}
        done = run(ROOT / "scripts" / "packages", "install", "lint", env=environment)
        return done.stdout.splitlines()

    if not os.path.exists("/etc/debian_version"):
        pytest.skip("the script installs only on Debian and Ubuntu")
    return install


PRESENT = [
    f"installed {name} "
    for name in ("clang-format", "clang-tidy", "flake8", "shellcheck", "python3-typeshed", "jq")
]


def test_missing_packages_are_announced_then_installed(install_lint_packages):
    announcement, update, install = install_lint_packages(*PRESENT, "config-files mypy ")
    assert announcement.endswith(": black mypy")
    assert update.endswith(" update") and install.endswith("recommends black mypy")


def test_no_call_to_apt_when_nothing_is_missing(install_lint_packages):
    assert install_lint_packages(*PRESENT, "installed renamed black (= 1), mypy") == []
