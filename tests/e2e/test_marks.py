"""weft/weft.h: marks and snapshots from the program's own code."""
import pytest

from attaching import FUNCTIONS, attached, running
from harness import ROOT, run

HEADER = [f"-I{ROOT}/include", "-Wall", "-Wextra", "-Werror"]
PROGRAM = """
#include <stdio.h>
#include <weft/weft.h>
#define TRACED __attribute__((noinline))
TRACED void only(const char *text) { weft_mark(text); }
TRACED long between(long a, long b) { a *= 3; weft_mark("between"); return a + b; }
void unused(void) { weft_mark("never"); }
int main(int argc, char **argv)
{
    only(argv[argc - 1]);
    printf("%ld\\n", between(argc, 4));
    weft_snapshot();
    return 0;
}
"""


def marks(weft):
    """Return each mark's text, with the call that was open."""
    found, stack = [], [None]
    for event in weft.events():
        if event["type"] == "enter":
            stack.append(event["name"].split("(")[0])
        elif event["type"] == "exit":
            stack.pop()
        elif event["type"] == "mark":
            found.append((stack[-1], event["text"], event["truncated"]))
    return found


@pytest.mark.parametrize("build, flags, cxx", [
    ("gcc", [], False), ("gcc", ["-O0", "-std=c89", "-pedantic"], False), ("clang", [], False),
    ("xray", [], False), ("gcc", ["-static", "-Os"], False), ("gcc", [], True),
    ("gcc", ["-ffunction-sections", "-Wl,--gc-sections", "-flto", "-no-pie"], False),
    ("gcc", ["-masm=intel"], False)])
def test_marks_lie_inside_their_calls(weft, build, flags, cxx):
    program = weft.compile(PROGRAM, build, [*HEADER, *flags], cxx=cxx)
    assert run([program, "first"]).stdout == "10\n"

    assert weft.record(program, "first").stdout == "10\n"

    assert [(call.split(".")[0], *rest) for call, *rest in marks(weft)] == [
        ("only", "first", False), ("between", "between", False)]


def test_a_stripped_library_needs_no_functions_traced(weft):
    weft.compile('#include <weft/weft.h>\nvoid note(void) { weft_mark("library"); }', "gcc",
                 [*HEADER, "-shared", "-fPIC", "-s"], name="libnote.so")
    program = weft.compile("void note(void); int main(void) { note(); return 0; }", "gcc",
                           ["-L.", "-lnote", "-Wl,-rpath,$ORIGIN"])

    weft.record(program)

    assert marks(weft) == [("main", "library", False)]


def test_an_inline_function_may_be_in_several_files(weft):
    shared = '#include <weft/weft.h>\n[[gnu::noinline]] inline void f() { weft_mark("f"); }\n'
    (weft.folder / "other.cpp").write_text(shared + "void g() { f(); }")
    program = weft.compile(shared + "void g(); int main() { f(); g(); }", "gcc",
                           [*HEADER, "other.cpp"], cxx=True)

    weft.record(program)

    assert marks(weft) == [("f", "f", False)] * 2


def test_no_text_harms_the_program(weft):
    program = weft.compile("""
        #include <string.h>
        #include <sys/mman.h>
        #include <weft/weft.h>
        int main(void)
        {
            char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            char *end = page + 4096;
            munmap(end, 4096);
            memset(page, 'x', 4095);
            weft_mark(end - 501);
            weft_mark(end - 502);
            end[-1] = 'y';
            weft_mark(end - 2);
            weft_mark(end);
            weft_mark(0);
            weft_mark("");
        }""", "gcc", HEADER)

    weft.record(program)

    assert [mark[1:] for mark in marks(weft)] == [
        ("x" * 500, False), ("x" * 500, True), ("xy", True), ("", True), ("", False), ("", False)]


def test_the_program_asks_for_a_snapshot(weft):
    weft.record(weft.compile(PROGRAM, "gcc", HEADER), "first", options=["--ring", "1M"])

    assert "weft_snapshot" in weft("info", "trace.1.weft").stdout
    assert weft.info("trace.1.weft")["marks"] == 2
    assert not (weft.folder / "trace.2.weft").exists()


def test_marks_follow_attach_and_ctl(weft):
    program = weft.compile("""
        #include <stdio.h>
        #include <weft/weft.h>
        int main(void)
        {
            char line[9] = "ready\\n";
            while (fputs(line, stdout), fflush(stdout), fgets(line, 9, stdin))
                weft_mark(line);
        }""", "gcc", HEADER)

    with running(weft, program) as started:
        started.ask("before")
        with attached(weft, started.pid, *FUNCTIONS):
            for action in ("disable", "enable"):
                started.ask("to " + action[:2])
                weft("ctl", started.pid, action)
            started.ask("last")
        started.ask("after")

    assert marks(weft) == [("main", "to di\n", False), ("main", "last\n", False)]
