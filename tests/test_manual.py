"""The man pages and completion, in the real man, bash, zsh and fish; the docs' commands."""

import functools
import os
import re
import shlex
import subprocess

import pytest
from harness import BUILD, DWELL, ROOT, run
from terminal import TERM, Terminal

SCRIPTS = ROOT / "src" / "cli" / "manual"


@functools.cache
def complete(*words):
    return [line.split("\t") for line in run(DWELL, "complete", *words).stdout.splitlines()]


def offered(*words):
    return [fields[1] for fields in complete(*words) if fields[0] == "word"]


def commands():
    return re.findall(r"^  ([a-z]+)  +[A-Z]", run(DWELL, "help").stdout, re.M)


@functools.cache
def man(*words):
    environment = {"PATH": os.defpath, "LC_ALL": "C.UTF-8", "MANWIDTH": "80"}
    done = run("man", "--warnings=w", "-M", BUILD, *words, env=environment)
    assert done.stderr == ""
    return done.stdout


def test_the_first_page_leads_to_all_others():
    names = [f"dwell-{command}" for command in commands()]
    assert len(names) > 10 and re.findall(r"(dwell-\w+)\(1\)", man("dwell")) == names
    pages = sorted((BUILD / "man1").iterdir())
    assert {page.stem for page in pages} == {"dwell", *names}
    assert run("lexgrog", *pages).stdout.count(" - ") == len(pages)  # as apropos reads them


def test_each_page_has_all_words_of_the_help():
    def words(text):
        return set(re.findall(r"[\w*?-]+", text.lower()))

    for command in commands():
        page = man("dwell", command)
        assert words(run(DWELL, command, "--help").stdout) - words(page) == {"usage"}
        assert page.isascii(), "options and examples must work when they are pasted"


def test_completion_offers_the_options_of_the_help():
    assert offered("") == [*commands(), "help"] and offered("help", "") == commands()
    for command in commands():
        listed = re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(DWELL, command, "--help").stdout, re.M)
        assert sorted(offered(command, "-")) == sorted(listed)


@pytest.mark.parametrize(
    "line, answer",
    [
        ("report --view mpi-s", ["word mpi-sites", "word mpi-sizes"]),
        ("diff --view=s", ["word stacks", "word summary"]),
        ("diff a b --format s", ["word svg"]),
        ("export --measure l", ["word leaked"]),
        ("run -qa heap,h", ["word heap,hotspots", "word heap,hardware"]),
        ("run --sampler p", ["word ptrace"]),
        ("monitor --sampler p", []),
        ("debug -a ", ["word threading", "word io", "word regions"]),
        ("run -F ", []),
        ("run -p ", ["pids"]),
        ("import --root=", ["folders"]),
        ("export -o ", ["files"]),
        ("report --all ", ["results"]),
        ("report -- -", ["results"]),
        ("top ", ["command 2", "results"]),
        ("run -o run --delay=1 make -o ", ["command 5"]),
        ("monitor -- -", ["command 3"]),
        ("debug -ex run ", ["files"]),
        ("debug -ex run -- ls -", ["command 5"]),
        ("bench --shell ", ["command 3"]),
        ("nonsense -", []),
        ("node ", []),
    ],
)
def test_what_may_come_next(line, answer):
    assert [" ".join(fields[:2]) for fields in complete(*line.split(" "))] == answer


# What is typed, and what Tab adds.
COMPLETIONS = [
    ("dwell mon", "itor"),
    ("old/my\\ tools/dwell mon", "itor"),
    ("dwell report --interp", "reter-frames"),
    ("dwell report --view critical-p", "ath"),
    ("dwell export --format=spee", "dscope"),
    ("dwell run --sampler=k", "ernel"),
    ("dwell run -a io,thr", "eading"),
    ("dwell report ap", "p.1.dwell"),
    ("dwell view ol", "d/"),
    ("dwell view old/t", "wo\\ words.dwell"),
    ("dwell import no", "tes.txt"),
    ("dwell export --output=no", "tes.txt"),
    ("dwell import --root o", "ld/"),
    ("dwell top old/t", "wo\\ words.dwell"),
    ("dwell run --delay=1 -q profiled-", "program"),
    ("dwell run ./b", "in/"),
    ("dwell run -- profiled-program no", "tes.txt"),
    ("dwell stat --format=csv dwell export --format pp", "rof"),
]


@pytest.fixture
def home(tmp_path):
    """The arguments for a shell in a folder of files to complete."""
    for name in ("app.1.dwell", "app.c", "notes.txt", "other", "old/two words.dwell", "bin/x"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "bin" / "profiled-program").touch(0o755)
    for folder in ("bin", "old/my tools"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "dwell").symlink_to(DWELL)
    own = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/bin:{os.defpath}", "TERM": TERM}
    sanitizers = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
    return {"cwd": tmp_path, "env": own | sanitizers}


@pytest.mark.parametrize(
    "shell, setup",
    [
        ("bash --norc", ". /usr/share/bash-completion/bash_completion; . {}/dwell.bash"),
        ("zsh -f", "fpath=({} $fpath); autoload compinit; compinit -uD"),
    ],
    ids=["bash", "zsh"],
)
def test_tab(shell, setup, home):
    terminal = Terminal()
    process = subprocess.Popen(shell.split(), start_new_session=True, **home, **terminal.streams())
    try:
        terminal.press(setup.format(shlex.quote(str(SCRIPTS))), "; PS1='> '\r")
        terminal.wait_for("^>$")
        for typed, added in COMPLETIONS:
            terminal.press("\x15", typed, "\t")
            terminal.wait_for(f"^> {re.escape(typed + added)}$")
        assert terminal.text.count("\n>") == 1, "the shell complained, or drew a list"
    finally:
        process.kill()
        process.wait()
        terminal.close()


def test_fish(home):
    script = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo; end"
    lines = [typed for typed, _ in COMPLETIONS]
    done = run("fish", "--no-config", "-c", script, SCRIPTS / "dwell.fish", *lines, **home)
    assert done.stderr == ""
    answers = [answer.splitlines() for answer in done.stdout.split("\n\n")[:-1]]
    assert len(answers) == len(COMPLETIONS)
    for (typed, added), answer in zip(COMPLETIONS, answers):
        start = typed.split()[-1]
        # Fish also finds what only contains the letters, and shows that if nothing starts so.
        words = {line.split("\t")[0] for line in answer if line.startswith(start)}
        assert words == {start + added.replace("\\", "")}, typed


def faults_of(words):
    """The words of a command that the option tables do not know."""
    if words[0] not in offered(""):
        return words[:1]
    faults = []
    for at, word in enumerate(words[1:], 1):
        expected = complete(*words[:at], "")
        if word == "--" or (expected[:1] == [["command", str(at + 1)]] and word[0] != "-"):
            break
        is_open = words[at - 1] in ("-e", "--measure") or word == "NAME"  # events vary by machine
        is_choice = offered(*words[:at], "") and not is_open
        if (word[0] == "-" or is_choice) and word not in offered(*words[:at], word):
            faults.append(word)
    return faults


def test_a_wrong_command_is_noticed():
    assert faults_of("report --veiw lines --format xml -x".split()) == ["--veiw", "xml", "-x"]
    assert faults_of("run -a io,nothing ./app --its-own".split()) == ["io,nothing"]


@pytest.mark.parametrize("page", ["README.md", "docs/other-tools.md", "man"])
def test_the_commands_of_a_page_exist(page):
    if page == "man":
        text = "".join(man(path.stem) for path in (BUILD / "man1").iterdir())
        lines = re.findall(r"^ {9}dwell (.*)", text, re.M)
    else:
        text = (ROOT / page).read_text()
        lines = re.findall(r"(?:`|^ {4,}(?:\$ )?)(?:sudo )?dwell ([^`#\n]+)", text, re.M)
    assert len(lines) > 20
    assert {line: faults for line in set(lines) if (faults := faults_of(shlex.split(line)))} == {}


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def links_of(page):
    """Each file that a page leads to, with the heading there if it names one."""
    text = re.sub(r"`[^`\n]*`", "", page.read_text())
    for file, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / (file or page.name)).resolve(), heading


def headings_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links_of(PAGES[0])} == set()


def test_links_stay_within_what_is_installed():
    installed = {PAGES[0], *(ROOT / "docs").iterdir()}
    broken = [
        (page.name, file.name, heading)
        for page in PAGES
        for file, heading in links_of(page)
        if file not in installed or (heading and heading not in headings_of(file))
    ]
    assert broken == []
