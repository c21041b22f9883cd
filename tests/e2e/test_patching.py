"""Ordinary code whose calls are not where they seem to be."""
import pytest

from harness import run

MEASURES = """#include <string.h>
    int main(int argc, char **argv) {
        size_t (*volatile measure)(const char *) = strlen;
        for (int i = 0; i < 1000; i++) measure(argv[0]);
    }"""

INTERPRETS = """__attribute__((noipa)) int step(int x) { return x + 1; }
    __attribute__((noipa)) int interpret(const char *code) {
        static const void *const cases[] = { &&stop, &&go_on };
        int x = 0;
        goto *cases[(int)*code++];
    go_on: x = step(x); goto *cases[(int)*code++];
    stop: return x;
    }
    int main(void) { return interpret("\\1\\1\\1") - 3; }"""


@pytest.mark.parametrize("flags, pattern", [([], "strlen@libc"), (["-static"], "strlen")])
def test_an_indirect_function_is_traced_by_its_own_name(weft, flags, pattern):
    weft.record(weft.compile(MEASURES, "gcc", flags), options=["-F", pattern, "-F", "main"])
    assert weft.calls("-F", "main") == {"main": 1, "strlen": 1000}


def test_an_excluded_implementation_stays_out(weft):
    options = ["-F", "strlen", "-F", "main", "-N", "__strlen_*"]
    weft.record(weft.compile(MEASURES, "gcc", ["-static"]), options=options)
    assert weft.calls("-F", "main") == {"main": 1}


def test_a_computed_goto_through_a_retpoline_is_no_tail_call(weft):
    flags = ["-mindirect-branch=thunk", "-fcf-protection=none"]
    weft.record(weft.compile(INTERPRETS, "gcc", flags))
    assert weft.calls("-F", "interpret")["step"] == 3


def test_a_32_bit_child_runs_untraced_for_that_reason(weft):
    (weft.folder / "old.s").write_text(
        ".globl _start; _start: mov $1, %eax; mov $7, %ebx; int $128\n")
    run(["sh", "-c", "as --32 old.s -o old.o && ld -m elf_i386 old.o -o old"], cwd=weft.folder)
    result = weft.record("sh", "-c", "./old; echo $?")
    assert result.stdout == "7\n" and "it is a 32-bit program" in result.stderr


def test_patching_a_child_is_a_stall(weft):
    weft.record("sh", "-c", "/bin/true; exit 0")
    events = [event for event in weft.events() if event["type"] in ("process", "stall")]
    started = max(i for i, event in enumerate(events) if event.get("what") == "exec")
    of_child = [event for event in events if event["pid"] == events[started]["pid"]]
    assert any(event["type"] == "stall" and event["time_ns"] == events[started]["time_ns"]
               for event in of_child)
