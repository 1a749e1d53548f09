"""What runtime support costs a steady workload. Each runtime has one function here."""

import json
from pathlib import Path

from bench.figures import PEER, Benchmark, Target
from bench.workbench import ROOT, Command, Workbench

PROBES = ROOT / "bench" / "probes"
PYTHON = ROOT / "build-conda" / "python3.13" / "bin" / "python3"


def cost_of_support(bench: Workbench, title: str, command: Command) -> Benchmark:
    """The command prints how many milliseconds a fixed amount of work took, once it was warm.
    The peer is a recording with --no-runtime-support."""

    def measure(tool: str) -> list[float]:
        off = ("--no-runtime-support",) if tool == PEER else ()
        return [float(bench.run([*bench.analyser("auto", *off), *command]))]

    return Benchmark(measure, [Target(title, "ms", 1.05, peer="without")], 7, ["support"])


def support_node(bench: Workbench) -> Benchmark:
    return cost_of_support(bench, "Node.js, steady", ["node", PROBES / "steady.js"])


def support_java(bench: Workbench) -> Benchmark:
    return cost_of_support(bench, "Java, steady", ["java", PROBES / "Steady.java"])


def compile_csharp(bench: Workbench) -> Path:
    """Both runtimes run what Mono's compiler makes."""
    program = bench.folder / "Steady.exe"
    bench.run(["mcs", "-optimize", f"-out:{program}", PROBES / "Steady.cs"])
    return program


def support_dotnet(bench: Workbench) -> Benchmark:
    program = compile_csharp(bench)
    framework = {"name": "Microsoft.NETCore.App", "version": "10.0.0"}
    options = {"framework": framework, "configProperties": {"System.Globalization.Invariant": True}}
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    dotnet = ROOT / "build-conda" / "dotnet" / "lib" / "dotnet" / "dotnet"
    return cost_of_support(bench, ".NET, steady", [dotnet, program])


def support_mono(bench: Workbench) -> Benchmark:
    return cost_of_support(bench, "Mono, steady", ["mono", compile_csharp(bench)])


def support_python(bench: Workbench) -> Benchmark:
    return cost_of_support(bench, "Python, steady", [PYTHON, PROBES / "steady.py", "mixed"])


def support_python_calls(bench: Workbench) -> Benchmark:
    return cost_of_support(bench, "Python, only calls", [PYTHON, PROBES / "steady.py", "calls"])


SUPPORT_BENCHMARKS = (
    support_dotnet,
    support_mono,
    support_java,
    support_python,
    support_python_calls,
    support_node,
)  # fmt: skip
