"""What the function source tells its allocation listener of real allocators."""
from collections import namedtuple
from pathlib import Path

import pytest

from harness import ROOT, WEFT, need, need_tool, run

DUMP = WEFT.parent / "tests/unit/allocation_dump"
SOURCE = ROOT / "tests/programs/allocators.cpp"
JEMALLOC = Path("/usr/lib/x86_64-linux-gnu/libjemalloc.so.2")
MARK = 54321

Heard = namedtuple("Heard", "kind pid time address size caller")


def build(weft, source, *flags, compiler="gcc"):
    if isinstance(source, str):
        (weft.folder / "program.c").write_text(source)
        source = "program.c"
    run([need_tool(compiler), "-O2", "-g", "-no-pie", "-fno-builtin", "-w", "-D_GNU_SOURCE", source,
         *flags, "-o", "program"],
        cwd=weft.folder)
    return weft.folder / "program"


def listen(weft, program, *options):
    """Return the program's output, and what the listener heard."""
    need(DUMP.exists(), "the unit tests are not built")
    output = run([DUMP, *options, program], cwd=weft.folder).stdout
    rows = map(str.split, (weft.folder / "allocations.txt").read_text().splitlines())
    return output, [Heard(kind, *map(int, numbers)) for kind, *numbers in rows]


def described(program, heard):
    """Return the events between the marks, as the program prints them."""
    first, last = [index for index, event in enumerate(heard) if event.size == MARK]
    heard = heard[first + 1:last]
    places = run(["addr2line", "-e", program, *(hex(event.caller - 1) for event in heard
                                                if event.kind == "made")]).stdout.splitlines()
    lines = (place.rsplit(":", 1)[1].split()[0] for place in places)
    return [f"made {event.address} {event.size} {next(lines)}" if event.kind == "made"
            else f"{event.kind} {event.address}" for event in heard]


@pytest.mark.parametrize("flags", [[], ["-static"], ["-DJEMALLOC", JEMALLOC]],
                         ids=["glibc", "static", "jemalloc"])
def test_each_block_is_heard_once_with_the_line_that_asked_for_it(weft, flags):
    need(JEMALLOC not in flags or JEMALLOC.exists(), "jemalloc is not installed")
    program = build(weft, SOURCE, *flags, compiler="g++")
    output, heard = listen(weft, program, "-F", "main")
    wanted, got = output.splitlines(), described(program, heard)
    # The exception's own block is made inside `new`, and freed after it.
    assert got.pop().startswith("freed")
    assert got == wanted
    assert [event.time for event in heard] == sorted(event.time for event in heard)
    assert not [remark for remark in weft.info()["remarks"] if "heap" in remark]


def test_allocators_are_ordinary_calls_with_values(weft):
    program = build(weft, "#include <stdlib.h>\nint main(void) { free(malloc(123)); }")
    _, (made, freed) = listen(weft, program)
    replay = weft("replay").stdout
    assert f"malloc(size: 123, caller: {made.caller:#x}) = {made.address:#x}" in replay
    assert f"free(block: {freed.address:#x}, " in replay
    weft.record(program)
    assert "malloc" not in weft.calls()


def test_excluded_allocators_are_left_alone(weft):
    program = build(weft, "#include <stdlib.h>\nint main(void) { free(malloc(123)); }")
    _, heard = listen(weft, program, "-N", "malloc@libc.so*")
    assert [event.kind for event in heard] == ["freed"]
    assert "malloc" not in weft.calls()


def test_allocators_that_cannot_be_patched_are_remarked_on(weft):
    program = build(weft, "#include <stdlib.h>\nint main(void) { free(malloc(1)); }",
                    compiler="musl-gcc")
    assert listen(weft, program)[1] == []
    assert any("allocators in libc.so could not" in remark for remark in weft.info()["remarks"])


def test_threads_and_children_are_heard(weft):
    program = build(weft, """
        #include <pthread.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static void *work(void *size)
        {
            for (int i = 0; i < 3000; i++)
                free(malloc((size_t)size));
            return NULL;
        }
        int main(void)
        {
            pthread_t other;
            if (!fork())
                _exit(!!work((void *)1001));
            pthread_create(&other, NULL, work, (void *)1002);
            work((void *)1003);
            pthread_join(other, NULL);
            wait(NULL);
        }""")
    _, heard = listen(weft, program)
    pids = {size: [event.pid for event in heard if event.size == size]
            for size in (1001, 1002, 1003)}
    assert [len(each) for each in pids.values()] == [3000] * 3
    assert set(pids[1002]) == set(pids[1003]) != set(pids[1001])


def test_a_block_whose_address_was_not_seen_is_counted(weft):
    program = build(weft, """
        #include <stddef.h>
        static char pool[1 << 16];
        __attribute__((noipa)) int posix_memalign(void **block, size_t alignment, size_t size)
        {
            *block = pool + alignment;
            return 0;
        }
        int main(void)
        {
            void *block;
            return posix_memalign(&block, 64, 10) + posix_memalign(&block, 128, 10);
        }""")
    assert listen(weft, program)[1] == []
    assert any(remark.startswith("2 heap blocks have no name") for remark in weft.info()["remarks"])


def test_the_budget_drops_the_allocators_and_ends_all_names(weft):
    program = build(weft, """
        #include <stdlib.h>
        int main(void)
        {
            for (int i = 0; i < 20000000; i++)
                free(malloc(16));
        }""")
    _, heard = listen(weft, program, "-b", "0.05")
    assert [event.kind for event in heard].count("missed") == 1
    assert heard[-1][:2] == ("missed", -1)
    assert any("dropped the allocators" in remark for remark in weft.info()["remarks"])
    assert 0 < weft.calls()["malloc"] < 20000000
