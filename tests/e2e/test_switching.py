"""Patches come and go while signal handlers wait at every instruction of made-up machine code."""
import pytest

from attaching import FUNCTIONS, attached, changes, code_of
from bench.running import Running
from harness import ROOT
from machine_code import Program

COUNT = 400
ALL = "f[0-9]*"
# Each leaves neighbours, which lend each other islands, in different states.
SWITCHES = [("disable", "f*[13579]"), ("disable", "f*[024]"), ("enable", "f*[15]"),
            ("disable", "functions"), ("enable", "functions"), ("enable", ALL)]


def compile_frozen(weft, seed):
    (weft.folder / "made_up.s").write_text(Program(seed, COUNT).assembly())
    return weft.compile(ROOT / "tests/programs/frozen.c", "gcc", ["made_up.s", "-pthread"])


def thaw(program):
    assert program.ask("") == "0 wrong"


def freeze(program):
    assert int(program.ask("")) > 2 * COUNT


@pytest.mark.parametrize("seed", range(2))
def test_every_interrupted_instruction_goes_on_rightly(weft, seed):
    with Running([compile_frozen(weft, seed), str(COUNT)], **weft.run_options) as program:
        program.expect(r"\d+")
        original = code_of(program.pid)
        with attached(weft, program.pid, *FUNCTIONS, "-F", ALL):
            thaw(program)
            for action, what in SWITCHES:
                freeze(program)
                before = code_of(program.pid)
                weft("ctl", program.pid, action, what)
                assert changes(before, code_of(program.pid))
                thaw(program)
            freeze(program)
        # The islands' handlers now wait in stubs, so those must stay until the next attach.
        thaw(program)
        weft("record", "-p", program.pid, "-d", "1ms", *FUNCTIONS)
        assert changes(original, code_of(program.pid)) == []
        program.finish(0)
