"""C# under .NET and under Mono: named, whole, mixed stacks, and a program that notices nothing."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, await_ready, run

SOURCES = sorted((FIXTURES / "dotnet").glob("*.cs"))
LIBRARIES = (
    "Private.CoreLib",
    "Runtime",
    "Console",
    "Diagnostics.Process",
    "ComponentModel.Primitives",
)
FRAMEWORK = "System.Private.CoreLib.dll"
PROGRAM = "Shop.Orders.Program."
# A plain method, and an instance of a generic one.
PRECOMPILED = {
    "System.Number.FormatDecimal(Decimal, ReadOnlySpan<char>, NumberFormatInfo)",
    "System.Number.TryParseNumber(M0*&, M0*, NumberStyles, NumberBuffer&, NumberFormatInfo)",
}
both_runtimes = pytest.mark.parametrize("runtime", ["dotnet", "mono"])


@pytest.fixture(scope="module")
def dotnet_root(conda):
    return conda("dotnet") / "lib" / "dotnet"


@pytest.fixture(scope="module")
def dotnet(dotnet_root, new_folder):
    """The command that runs the fixture."""
    (compiler,) = dotnet_root.glob("sdk/*/Roslyn/bincore/csc.dll")
    (framework,) = dotnet_root.glob("shared/Microsoft.NETCore.App/*")
    assembly = new_folder() / "Shop.dll"
    references = [f"-r:{framework}/System.{name}.dll" for name in LIBRARIES]
    options = ("-noconfig", "-optimize", f"-out:{assembly}", *references)
    without_icu = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    run(dotnet_root / "dotnet", compiler, *options, *SOURCES, env=without_icu)
    settings = {
        "framework": {"name": "Microsoft.NETCore.App", "version": framework.name},
        "configProperties": {"System.Globalization.Invariant": True},
    }
    assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": settings}))
    return dotnet_root / "dotnet", assembly


@pytest.fixture(scope="module")
def mono(new_folder):
    assembly = new_folder() / "Shop.exe"
    run("mcs", "-optimize", f"-out:{assembly}", *SOURCES)
    return "mono", assembly


@pytest.fixture
def command(request, runtime):
    return request.getfixturevalue(runtime)


def files_in_tmp(recording):
    pids = {row["pid"] for row in recording.rows("threads")}
    names = ("perf-{}.map", "perfinfo-{}.map", "jit-{}.dump")
    return [
        path for pid in pids for name in names if (path := Path("/tmp", name.format(pid))).exists()
    ]


def signatures(recording, module):
    return {row["signature"] for row in recording.functions if row["module"] == module}


@both_runtimes
@pytest.mark.modes("kernel", "denied")
def test_split(profiler, command):
    recording = profiler.record_unnoticed(*command, "split")
    recording.assert_split(PROGRAM + "Heavy", PROGRAM + "Light")
    # The run is long enough for .NET to replace its code twice.
    assert [row["function"] for row in recording.functions].count(PROGRAM + "Spin") == 1
    for worker in ("Heavy", "Light"):
        chain = f"{PROGRAM}Main;{PROGRAM}Split;Truth.Work;{PROGRAM}{worker};{PROGRAM}Spin"
        exact_ns = sum(ns for stack, ns in recording.stacks.items() if chain in ";".join(stack))
        assert exact_ns > 0.95 * recording.total_ns(PROGRAM + worker)
    assert re.fullmatch(r"(\.NET|Mono): perf map", recording.summary["runtime_support"])
    assert files_in_tmp(recording) == []


@both_runtimes
@pytest.mark.modes("kernel")
def test_names(profiler, command, runtime):
    # Optimised, a lambda would jump to its callee and leave no frame.
    profiler.environment["DOTNET_TC_CallCountThreshold"] = "ffff"
    recording = profiler.record(*command, "shapes")
    assert signatures(recording, "Shop.dll" if runtime == "dotnet" else "[mono]") >= {
        PROGRAM + "Price(int)",
        PROGRAM + "Price(string, List<int>)",
        PROGRAM + "Shapes.{lambda#0}()",
        PROGRAM + "Fetch.MoveNext()",
        PROGRAM + "Compare(nint, nint)",
        "Shop.Orders.Basket<>.Lid..ctor()",
    }
    callers = {path[-2] for path in recording.paths_to("Shop.Orders.Basket<>.Weigh")}
    assert callers == {PROGRAM + "Shapes.{lambda#2}", PROGRAM + "Shapes.{lambda#3}"}
    for path in recording.paths_to(PROGRAM + "Compare"):
        assert re.search(r"Program\.Main;.*SortNatively;.*qsort_r;.*Compare", ";".join(path))
    assert any("Decimal" in stack[-1] for stack in recording.stacks if PROGRAM + "Main" in stack)
    assert recording.summary["complete_stacks"] >= 0.95


@pytest.mark.modes("denied")
@pytest.mark.parametrize("is_precompiled", "10")
def test_precompiled_methods_are_named_as_the_runtime_names_them(profiler, dotnet, is_precompiled):
    profiler.environment["DOTNET_ReadyToRun"] = is_precompiled
    profiler.environment["DOTNET_TC_CallCountThreshold"] = "ffff"
    recording = profiler.record(*dotnet, "framework")
    assert recording.total_ns("System.Number.FormatDecimal") < recording.total_ns(
        PROGRAM + "UseFramework"
    )
    assert signatures(recording, FRAMEWORK) >= PRECOMPILED
    assert recording.share("[unknown]") < 0.1 and recording.summary["complete_stacks"] >= 0.95


@both_runtimes
@pytest.mark.modes("agent")
def test_hooks_and_signals_go_unnoticed(profiler, command, runtime):
    profiler.environment |= {"DOTNET_gcServer": "0", "MONO_ENV_OPTIONS": "--optimize=-inline"}
    plain = profiler.plain(*command, "strain")
    recording = profiler.record("-q", "-F", "5000", "-a", "threading,io,heap", *command, "strain")
    assert (recording.done.stdout, recording.done.stderr) == (plain.stdout, plain.stderr)
    assert plain.stdout.startswith("300 caught\n")
    assert recording.total_ns("Strain.Churn") > 0 and "SIGURG" not in recording.warnings
    assert any("Strain.Run" in row["stack"] for row in recording.rows("waits"))
    saves = [row for row in recording.rows("io-stacks") if row["file"].endswith("/saved")]
    assert sum(row["written_bytes"] for row in saves if "Strain.Save" in row["stack"]) == 12345
    assert "Strain.Run" in {
        row["function"] for row in recording.rows("functions", "--measure", "allocations")
    }


@pytest.mark.modes("denied")
def test_apphost_behind_a_shell(profiler, dotnet, dotnet_root):
    (template,) = dotnet_root.glob("sdk/*/AppHostTemplate/apphost")
    placeholder = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2"
    host = Path(shutil.copy(template, dotnet[1].with_suffix("")))
    host.write_bytes(host.read_bytes().replace(placeholder, b"Shop.dll".ljust(64, b"\0")))
    host.chmod(0o755)
    profiler.environment["DOTNET_ROOT"] = str(dotnet_root)
    recording = profiler.record("sh", "-c", f"{host} framework; exit 3", status=3)
    assert recording.total_ns(PROGRAM + "UseFramework") > 0.75 * recording.truth["framework"]


@pytest.mark.modes("kernel")
def test_users_own_map_is_read_and_kept(profiler, dotnet):
    profiler.environment["COMPlus_PerfMapEnabled"] = "1"
    profiler.environment["COMPlus_PerfMapJitDumpPath"] = str(profiler.folder)
    recording = profiler.record(*dotnet, "framework")
    assert recording.total_ns(PROGRAM + "UseFramework") > 0.75 * recording.truth["framework"]
    (kept,) = profiler.folder.glob("perf-*.map")
    assert "UseFramework" in kept.read_text() and recording.summary["runtime_support"] is None


@pytest.mark.modes("kernel")
def test_attaching_names_the_framework_and_says_the_way_out(profiler, dotnet):
    profiler.environment["DOTNET_TieredCompilation"] = "0"
    profiler.environment["DOTNET_EnableDiagnostics"] = "0"  # a kill would leave its socket behind
    pid = await_ready(profiler.start_plain(*dotnet, "serve"))
    recording = profiler.record("-p", pid, "-d", "400ms")
    assert recording.share("System.Number.TryParseNumber") > 0.1
    assert "DOTNET_PerfMapEnabled=3" in recording.warnings and files_in_tmp(recording) == []
