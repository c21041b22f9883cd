"""What weft says when -F, -N or --args choose nothing."""
import subprocess

import pytest

from attaching import FUNCTIONS, attached, running
from bench.running import Running
from harness import run
from programs import build, split_debug_file


def advice(weft, program, *options):
    line, = weft.record(program, options=["--sources", "functions", *options]).stderr.splitlines()
    return line


@pytest.mark.parametrize("pattern, said, unsaid", [
    ("smal", ["`weft list /", "need @MODULE"], ["stripped", "one pattern"]),
    ("smal@small", ["`weft list /"], ["MODULE", "stripped"]),
    ("main@libnope", ["no loaded module matches 'libnope'", "small", "libc.so.6"], ["MODULE"]),
    ("puts@/lib/libc.so.6", ["not a path; write @libc.so.6"], ["weft list"]),
    ("main,small_work", ["-F takes one pattern"], ["MODULE"]),
    ("add(int, int)", ["weft list"], ["one pattern"]),
])
def test_each_mistake_has_its_own_advice(weft, pattern, said, unsaid):
    line = advice(weft, build(weft, "small", "gcc"), "-F", pattern)
    assert line.startswith(f"weft: -F '{pattern}' matched no function: ")
    assert [text for text in said if text not in line] == []
    assert [text for text in unsaid if text in line] == []


def test_args_gets_the_same_advice(weft):
    line = advice(weft, build(weft, "small", "gcc"), "-F", "main", "--args", "f@libnope")
    assert "--args 'f@libnope' matched no function: no loaded module matches" in line


def test_a_file_is_called_stripped_unless_it_has_a_debug_file(weft):
    program = build(weft, "small", "gcc", ["-g"])
    debug_file = split_debug_file(program, weft.folder / "names.debug")
    assert "small is stripped" in advice(weft, program, "-F", "small_work")
    run(["objcopy", f"--add-gnu-debuglink={debug_file}", program])
    assert "shows the names in small" in advice(weft, program, "-F", "smal")


@pytest.mark.parametrize("options", [["-N", "*"], ["-F", "main", "-N", "main"]])
def test_excluding_everything_is_said(weft, options):
    assert "-N left no function" in advice(weft, build(weft, "small", "gcc"), *options)


MISTAKES = ["-F", "wrok", "--args", "obye", "--ring", "1M", "--snapshot-on", "sevre>1s"]


def hear_mistakes(recorder):
    for option in ("-F 'wrok'", "--args 'obye'", "--snapshot-on 'sevre'"):
        recorder.expect(f"^weft: {option} matched no function")


def test_an_attach_says_it_at_once_and_not_again(weft):
    with (running(weft, build(weft, "puppet", "gcc")) as puppet,
          attached(weft, puppet.pid, *FUNCTIONS, *MISTAKES) as recorder):
        hear_mistakes(recorder)
    assert recorder.heard.count("matched no function") == 3


def test_it_is_said_once_a_launched_program_has_started_and_not_again(weft):
    with Running([weft.path, "record", *FUNCTIONS, *MISTAKES, build(weft, "puppet", "gcc")],
                 stderr=subprocess.STDOUT, **weft.run_options) as recorder:
        hear_mistakes(recorder)
        assert recorder.finish() == ""


def test_an_executable_that_only_starts_a_library(weft):
    library = weft.compile('__asm__(".text; .skip 1 << 20"); int start(void) { return 0; }', "gcc",
                           ["-shared", "-fPIC"], name="libengine.so")
    program = weft.compile("int start(void); int main(void) { return start(); }", "gcc", [library])
    assert "-F '*@libengine.so'" in weft.record(program, options=FUNCTIONS).stderr
    assert "libengine" not in weft.record(program, options=[*FUNCTIONS, "-F", "main"]).stderr
