import csv
import io
import os
import re
import shutil
import struct

import pytest

from harness import need_tool, run

PROGRAM = r"""
#define KEPT __attribute__((noinline, used))
KEPT static int hidden(int x) { return x * 3; }
KEPT int __shown_impl(int x) { return hidden(x) + 1; }
int shown(int) __attribute__((weak, alias("__shown_impl")));
#ifdef __clang__
__attribute__((xray_never_instrument))
#endif
KEPT int plain(int x) { return x - 1; }
KEPT void leaves_by_hand(void) { __asm__ volatile("test %edi, %edi; jz 1f; ret; 1:"); }
int main(int argc, char **argv) { return shown(argc) + plain(argc); }
"""


def listed(weft, *arguments):
    return {row["name"]: row for row in weft.json("list", *arguments)["functions"]}


@pytest.fixture(scope="module")
def program(module_weft):
    return module_weft.compile(PROGRAM, flags=["-g", "-Wl,--build-id"])


def stripped_copy(program, folder):
    copy = folder / "bare"
    run(["strip", "-o", copy, program])
    return copy


def test_says_how_each_function_is_traced(weft, program):
    rows = listed(weft, program)
    assert {name: (rows[name]["tracing"], rows[name]["reason"])
            for name in ("main", "hidden", "plain", "leaves_by_hand")} == {
        "main": ("full", None),
        "hidden": ("full", None),
        "plain": ("full", None),
        "leaves_by_hand": ("entry-only", "an exit has no XRay sled"),
    }
    assert {row["module"] for row in rows.values()} == {"program"}
    assert not [name for name in rows if "+0x" in name]
    address, size = re.search(r"(\w+) (\w+) T main$", run(["nm", "-S", program]).stdout,
                              re.M).groups()
    assert (rows["main"]["address"], rows["main"]["size"]) == (hex(int(address, 16)), int(size, 16))


def test_table_and_csv(weft, program):
    lines = weft("list", "-F", "main", "-F", "_start", program).stdout.splitlines()
    assert lines[0].split() == ["ADDRESS", "SIZE", "TRACING", "REASON", "FUNCTION"]
    assert lines[1].split()[2:] == ["skipped", *"it is not entered by a call".split(), "_start"]
    assert lines[3] == "1 full, 0 entry-only, 1 skipped"
    rows = csv.DictReader(io.StringIO(weft("list", "--format", "csv", program).stdout))
    assert {row["name"] for row in rows} == set(listed(weft, program))


def test_patterns_match_any_alias(weft, program):
    assert list(listed(weft, "-F", "__shown_*", program)) == ["shown"]
    assert list(listed(weft, "-F", "shown", "-F", "main@program", "-N", "*_impl", program)) == [
        "main"]
    result = weft("list", "-F", "main@other", "-F", "main", program)
    assert result.stderr == "weft: no function of program matches 'main@other'\n"


def test_bare_name_is_looked_up_in_path(weft, program):
    result = weft("list", "program", env={"PATH": f"/nowhere:{program.parent}"})
    assert re.search(r"full +.*main$", result.stdout, re.M)


def test_a_cold_part_is_no_function(weft):
    source = """#include <stdlib.h>
    __attribute__((cold, noinline)) void rare(void) { __asm__ volatile(""); }
    int main(int argc, char **argv) { if (atoi(argv[0])) { rare(); rare(); } return argc; }"""
    plain = weft.compile(source, build="gcc")
    cold = re.search(r"(\w+) t main.cold", run(["nm", plain]).stdout)[1]
    main = listed(weft, plain)["main"]["address"]
    for binary in plain, stripped_copy(plain, weft.folder):
        rows = listed(weft, binary).values()
        assert [row["tracing"] for row in rows if row["address"] == main] == ["full"]
        assert int(cold, 16) not in [int(row["address"], 16) for row in rows]


def test_xrays_runtime_is_listed_only_on_request(weft, program):
    assert "__xray_init" not in listed(weft, program)
    assert listed(weft, "-F", "__xray_*", program)["__xray_init"]["tracing"] == "full"


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_a_librarys_only_function_is_traced_however_small(weft, level):
    library = weft.compile("int twice(int n) { return n * 2; }", "gcc", ["-shared", level])
    assert listed(weft, library)["twice"]["tracing"] == "full"


def test_cxx_names(weft):
    program = weft.compile("""namespace geometry {
        template <class T> __attribute__((noinline)) T twice(T x) { return x + x; } }
        int main(int argc, char **) { return geometry::twice(argc) + geometry::twice(1.0 * argc); }
        """, cxx=True)
    rows = listed(weft, "-F", "geometry::twice<*>", program)
    assert {name: row["symbol"] for name, row in rows.items()} == {
        "int geometry::twice<int>(int)": "_ZN8geometry5twiceIiEET_S1_",
        "double geometry::twice<double>(double)": "_ZN8geometry5twiceIdEET_S1_",
    }


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_names(weft, flags):
    source = "mod lexer { pub fn next() {} } fn main() { lexer::next() }"
    (weft.folder / "demo.rs").write_text(source)
    run([need_tool("rustc"), *flags, "-Cprefer-dynamic", "demo.rs"], cwd=weft.folder)
    assert set(listed(weft, "-F", "demo::*", "./demo")) == {"demo::lexer::next", "demo::main"}


@pytest.mark.parametrize("flags", [[], ["-fno-asynchronous-unwind-tables"]])
def test_stripped_functions_are_named_by_address(weft, flags):
    program = weft.compile(PROGRAM, flags=flags)
    address = listed(weft, program)["hidden"]["address"]
    name = f"bare+{address}"
    assert listed(weft, "-F", name, stripped_copy(program, weft.folder))[name]["tracing"] == "full"


def link_debug_file(bare, source, debug_file):
    debug_file.parent.mkdir(exist_ok=True)
    run(["objcopy", "--only-keep-debug", source, debug_file])
    run(["objcopy", f"--add-gnu-debuglink={debug_file}", bare])


@pytest.mark.parametrize("place", ["bare.debug", ".debug/bare.debug"])
def test_debug_link_gives_names_unless_its_checksum_fails(weft, program, place):
    bare = stripped_copy(program, weft.folder)
    link_debug_file(bare, program, weft.folder / place)
    assert listed(weft, bare)["hidden"]["tracing"] == "full"
    with open(weft.folder / place, "ab") as debug_file:
        debug_file.write(b"x")
    assert "hidden" not in listed(weft, bare)


def test_debug_file_of_another_build_is_not_used(weft, program):
    other = weft.compile(PROGRAM, flags=["-g", "-Wl,--build-id=0x" + "12" * 20], name="other")
    bare = stripped_copy(program, weft.folder)
    link_debug_file(bare, other, weft.folder / "bare.debug")
    assert "hidden" not in listed(weft, bare)


def test_go_code_is_skipped(weft):
    program = weft.compile('__asm__(".pushsection .go.buildinfo, \\"a\\"; .byte 0; .popsection");'
                           "int main(void) { return 0; }", "gcc",
                           flags=["-fno-asynchronous-unwind-tables"])
    assert listed(weft, program)["main"]["reason"] == "Go code, whose stacks move"


def changed(data, offset, form, value):
    return data[:offset] + struct.pack(form, value) + data[offset + struct.calcsize(form):]


@pytest.mark.parametrize("spoil, message", [
    (lambda data: b"", "is not an ELF file"),
    (lambda data: b"plain words\n" * 20, "is not an ELF file"),
    (lambda data: b"#!/bin/sh\n", "is a script"),
    (lambda data: data[:40], "is cut short"),
    (lambda data: data[:-1], "is cut short"),
    (lambda data: changed(data, 4, "B", 1), "is a 32-bit program"),
    (lambda data: changed(data, 16, "H", 1), "is neither a program nor a shared library"),
    (lambda data: changed(data, 18, "H", 183), "is for another CPU"),
    (lambda data: changed(data, 54, "H", 7), "is a malformed ELF file"),
])
def test_bad_file_gets_one_error(weft, program, spoil, message):
    (weft.folder / "bad").write_bytes(spoil(program.read_bytes()))
    result = weft("list", "bad", status=1)
    error, remedy = result.stderr.splitlines()
    assert f"/bad {message}" in error and remedy.strip() and not result.stdout


def test_what_is_no_file(weft):
    os.mkfifo(weft.folder / "pipe")
    assert "is not a regular file" in weft("list", "pipe", status=1).stderr
    assert "Is a directory" in weft("list", ".", status=1).stderr
    assert "here or in PATH" in weft("list", "no-such-program", status=1).stderr
    assert "name a program" in weft("list", status=2).stderr


def test_names_stay_text(weft, program):
    shutil.copy(program, weft.folder / "odd")
    run(["objcopy", "--redefine-sym", "hidden=\x1b[2Jhidden", weft.folder / "odd"])
    assert "\x1b" not in weft("list", "odd").stdout
    assert "\x1b[2Jhidden" in listed(weft, "odd")
