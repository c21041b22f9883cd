"""Completion: what weft offers, and what real shells make of it when Tab is typed."""
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, TIMEOUT_S, WEFT, need, need_tool, run
from scripted import script

COMMANDS = re.findall(r"^  (\w+)  +\w", run([WEFT, "--help"]).stdout, re.M)
HOSTILE = "evil $(touch pwned) `touch pwned`;'\"\\ *:x"
SCOPED = "ns::run(int, char*)"


@pytest.fixture(scope="module")
def traced(module_weft):
    weft = module_weft
    script(weft, "other( +1 )")
    weft.trace.rename(weft.folder / "second one.weft")
    (weft.folder / "sysroot").mkdir()
    return script(weft, "main( a( +1 ) b( +1 ) c( +1 ) parse( +1 ) )",
                  ("name", "a", HOSTILE, "a", "a.c"), ("name", "b", SCOPED, "b", "b.c"),
                  ("name", "c", "esc\033[2J\nx", "c", "c.c"))


def ask(weft, *words):
    kind, *lines = weft("completion", "--candidates", "--", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines] if kind == "words" else kind


def test_every_command_is_offered(weft):
    assert ask(weft, "") == ask(weft, "help", "") == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_offered_and_every_value_is_answered(weft, command):
    options = re.findall(r"^  (?:-\w, |    )(--[\w-]+)( \S)?", weft(command, "--help").stdout, re.M)
    assert ask(weft, command, "-") == [name for name, _ in options]
    for name in (name for name, value in options if value):
        answer = ask(weft, command, name, "")
        assert isinstance(answer, list) or answer in ("files 0", "folders 0", "users 0")
        assert answer or name not in ("--format", "--by", "--sort", "--sources")
    assert list(weft.folder.iterdir()) == []


@pytest.mark.parametrize("words, answer", [
    (["report", "--format", ""], ["table", "json", "csv"]),
    (["report", "--format=c"], ["--format=csv"]),
    (["report", "-sse"], ["-sself"]),
    (["export", "--format", "js"], ["jsonl"]),
    (["record", "--sources", "sched,+m"], ["sched,+mem"]),
    (["record", "--on-full", ""], ["wait", "drop"]),
    (["record", "-F", ""], []),
    (["record", "-o", "x", ""], "program 3"),
    (["record", "--", "ls", "-"], "program 2"),
    (["trace", "ls", "--format", ""], "program 1"),
    (["ctl", "1", "s"], ["status", "snapshot"]),
    (["completion", ""], ["bash", "zsh", "fish"]),
    (["diff", "a", "-n", "3", ""], "files 0"),
    (["diff", "a", "b", ""], []),
    (["export", ""], "files 0"),
    (["report", "--input=x"], "files 8"),
    (["why", ""], [HOSTILE, SCOPED, "main", "parse"]),
    (["why", "main", ""], "files 0"),
    (["why", "-i", "second one.weft", ""], ["other"]),
    (["report", "second one.weft", "-F", ""], ["other"]),
    (["why", "-i", "sysroot", ""], []),
    (["nonsense", ""], []),
])
def test_candidates(traced, words, answer):
    assert ask(traced, *words) == answer


def test_an_unknown_shell_is_bad_usage(weft):
    assert "not one of bash, zsh, fish" in weft("completion", "csh", status=2).stderr
    weft("completion", status=2)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_printed_script_is_the_installed_one(weft, shell):
    source = ROOT / f"src/cli/completion/weft.{shell}"
    assert weft("completion", shell).stdout == source.read_text()


# Each line is completed and then run, by a `weft` that shows its arguments.
TYPED = {
    "repo\t": ["report"],
    "report --form\tjs\t": ["report", "--format", "json"],
    "report --format=c\t": ["report", "--format=csv"],
    "record --sources sched,sy\t": ["record", "--sources", "sched,syscalls"],
    "report sec\t": ["report", "second one.weft"],
    "report --input=tra\t": ["report", "--input=trace.weft"],
    "why -i second\\ one.weft ot\t": ["why", "-i", "second one.weft", "other"],
    "why ev\t": ["why", HOSTILE],
    "why ns::r\t": ["why", SCOPED],
    "record --output=x -- sha256su\t tra\t": ["record", "--output=x", "--", "sha256sum",
                                              "trace.weft"],
}
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(weft completion bash)"),
    "bash-completion": (["bash", "--norc", "-i"],
                        f"source {BASH_COMPLETION}; source <(weft completion bash)"),
    "zsh": (["zsh", "-f", "-i"],
            "weft completion zsh > ~/_weft; fpath=(~ $fpath); autoload compinit; compinit -uD"),
    "fish": (["fish", "--no-config", "-i"], "weft completion fish | source"),
}
STAND_IN = f"""#!/bin/sh
[ "$1" = completion ] && exec '{WEFT}' "$@"
printf '%s\\n' "$@" > "$HOME/arguments"
echo RAN"-IT"
"""


def type_line(terminal, keys):
    """Type the keys and Enter, and wait for the stand-in to have run."""
    os.write(terminal, keys.encode() + b"\r")
    seen = b""
    while b"RAN-IT" not in seen:
        assert select.select([terminal], [], [], TIMEOUT_S)[0], f"{keys!r} gave {seen!r}"
        seen += os.read(terminal, 65536)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(traced, tmp_path, shell):
    command, setup = SHELLS[shell]
    need_tool(command[0])
    need(shell != "bash-completion" or BASH_COMPLETION.exists(), "needs bash-completion")
    (tmp_path / "weft").write_text(STAND_IN)
    (tmp_path / "weft").chmod(0o755)
    # Otherwise fish starts reading every manual page.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    terminal, its_end = pty.openpty()
    child = subprocess.Popen(
        ["setsid", "--ctty", *command], stdin=its_end, stdout=its_end, stderr=its_end,
        cwd=traced.folder,
        env={"HOME": str(tmp_path), "PATH": f"{tmp_path}:/usr/bin:/bin", "TERM": "xterm"})
    try:
        type_line(terminal, f"{setup}; weft ready")
        for keys, arguments in TYPED.items():
            type_line(terminal, f"weft {keys}")
            assert (tmp_path / "arguments").read_text().splitlines() == arguments
        if command[0] == "bash":  # which would insert it as it is between quotes
            type_line(terminal, 'weft why "ev\t"')
            assert (tmp_path / "arguments").read_text() == "why\nev\n"
    finally:
        child.kill()
        child.wait()
        os.close(terminal)
        os.close(its_end)
    assert not (traced.folder / "pwned").exists()
