"""Patches come and go while signal handlers wait at every instruction of made-up machine code."""
from attaching import FUNCTIONS, attached, changes, code_of, running
from bench.running import Running
from harness import ROOT
from machine_code import Program

COUNT = 80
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


def test_every_interrupted_instruction_goes_on_rightly(weft):
    with Running([compile_frozen(weft, seed=0), str(COUNT)], **weft.run_options) as program:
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


def test_handlers_may_wait_on_stacks_that_no_thread_is_on(weft):
    program = weft.compile(ROOT / "tests/programs/preempted.c", "gcc")

    with running(weft, program) as started:
        for _ in range(2):
            weft("record", "-p", started.pid, "-d", "10ms", *FUNCTIONS, "-F", "step_*")
            assert len(weft.calls()) == 3
        assert started.ask("") == "right"
