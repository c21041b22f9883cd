"""The user's own BPF programs, given with --bpf."""
import pytest

from harness import ROOT, need_root
from live_lines import calls, trace

PRELUDE = """#include <linux/bpf.h>
#include <weft/bpf.h>
char licence[] SEC("license") = "Dual MIT/GPL";
"""

EVERY_TYPE = PRELUDE + """
enum colour { RED = 1, BLUE = 7 };
typedef struct {
    signed char small; __u64 large; _Bool yes; enum colour known, unknown; void *pointer;
    int low : 3; unsigned high : 20; char text[8], cut[4]; short list[2];
    struct { int x; struct { int y; }; } inner; int untouched;
} sample;

SEC("raw_tp/sched_process_exec") int at_exec(void *context) {
    if (!weft_is_traced())
        return 0;
    sample *event = weft_begin(sample);
    if (!event)
        return 0;
    event->small = -5, event->large = -1, event->yes = 1, event->known = BLUE, event->unknown = 3;
    event->pointer = (void *)0xabc, event->low = -2, event->high = 999999;
    __builtin_memcpy(event->text, "a\\n\\"", 3), __builtin_memcpy(event->cut, "abc", 3);
    event->list[0] = 4, event->list[1] = -4, event->inner.x = 8, event->inner.y = 9;
    weft_submit(event);
    return 0;
}"""

EVERY_CALL = PRELUDE + """
struct before { long number; };
struct after { long again; };
SEC("raw_tp/sys_enter") int enter(__u64 *arguments) {
    struct before *event = weft_begin(struct before);
    if (event)
        event->number = arguments[1], weft_submit_for_syscall(event);
    return 0;
}
SEC("raw_tp/sys_exit") int leave(__u64 *arguments) {
    struct after *event = weft_begin(struct after);
    if (event)
        event->again = arguments[1], weft_submit_for_syscall(event);
    return 0;
}"""


@pytest.fixture
def weft(weft):
    need_root()
    return weft


def test_the_example_gives_one_line_for_each_openat(weft):
    command = ["sh", "-c", "cat /etc/passwd >copy"]
    own = calls(trace(weft, *command))
    example = weft.compile_bpf(ROOT / "examples/openat.bpf.c")
    lines = calls(trace(weft, *command, options=["--bpf", example]))

    assert sorted(line.text.split("(")[0] for line in lines) == sorted(
        line.text.split("(")[0] for line in own)
    opens = [line.text for line in calls(lines, "openat")]
    assert all(text.startswith("openat(path: ") for text in opens)
    assert 'openat(path: "/etc/passwd", access: READING, uid: 0) = 3' in opens
    assert 'openat(path: "copy", access: WRITING, uid: 0) = 3' in opens


def test_the_example_reads_an_untouched_page(weft):
    program = weft.compile(ROOT / "tests/cases/syscalls/untouched_page.c", "gcc")
    options = ["--bpf", weft.compile_bpf(ROOT / "examples/openat.bpf.c")]
    lines = trace(weft, program, options=options)
    assert any('path: "/dev/././null"' in line.text for line in lines)


def test_fields_are_decoded_from_their_types(weft):
    options = ["--bpf", weft.compile_bpf(ROOT / "examples/openat.bpf.c"),
               "--bpf", weft.compile_bpf(EVERY_TYPE, "types")]
    lines = trace(weft, "env", "true", options=options)
    assert [line.text for line in lines if line.text.startswith("sample")] == [
        'sample(small: -5, large: 18446744073709551615, yes: true, known: BLUE, unknown: 3, '
        'pointer: 0xabc, low: -2, high: 999999, text: "a\\n\\"", cut: "abc"..., list: [4, -4], '
        'inner.x: 8, inner.y: 9, untouched: 0)']


def test_fields_stay_with_their_call_beside_wefts_own_and_unwanted_ones(weft):
    options = ["--bpf", weft.compile_bpf(EVERY_CALL, "calls"), "-e", "close,getpid,gettid,futex"]
    weft.record("sh", "-c", "echo $$", options=options)
    found = [event for event in weft.events() if event["type"] == "syscall"]
    numbers = {"close": 3, "getpid": 39}
    assert {call["name"] for call in found} == set(numbers)
    assert [call["args"] for call in found] == [
        {"number": numbers[call["name"]], "again": call["result"]} for call in found]


@pytest.mark.parametrize("source, complaint", [
    (PRELUDE + 'SEC("kprobe/vfs_read") int f(void *c) { return 0; }', "f is not a tracepoint"),
    (PRELUDE + 'SEC("tracepoint/no/such") int f(void *c) { return 0; }', "no tracepoint no/such"),
    (PRELUDE + 'SEC("raw_tp/sys_enter") int f(int **c) { return **c; }', "WEFT_BPF_LOG=1"),
    ('__attribute__((section("raw_tp/sys_enter"))) int f(void *c) { return 0; }', "<weft/bpf.h>"),
])
def test_a_bad_object_is_named_and_nothing_runs(weft, source, complaint):
    result = weft("trace", "--bpf", weft.compile_bpf(source, "bad"), "touch", "ran", status=125)
    assert "bad.bpf.o" in result.stderr and complaint in result.stderr
    assert not (weft.folder / "ran").exists()


@pytest.mark.parametrize("path, complaint", [("none.o", "No such file"), ("/bin/sh", "not a BPF")])
def test_what_is_no_object_is_refused(weft, path, complaint):
    assert complaint in weft("trace", "--bpf", path, "true", status=125).stderr
