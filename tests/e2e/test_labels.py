"""No patch covers a place where control can arrive, by the compiler's own labels.

Running a program barely tests this, as most such places are never reached.
"""
import bisect
import functools
import re

import pytest

from bench.binutils import instructions, symbols
from harness import run
from labelled import CXX_BUILDS, SQLITE_BUILDS, cxx, sqlite

LABEL = re.compile(r"\.L[\w.]+")
# The call sites of an exception table, as gcc and clang mark them.
CALL_SITES = re.compile(r"^\.L(?:LSDACSB|cst_begin)\w+:\n(.*?)^\.L(?:LSDACSE|cst_end)\w+:",
                        re.M | re.S)
INSTRUCTION = re.compile(r"^\t[a-z][^#\n]*", re.M)
DATA = re.compile(r"^\t\.(?:byte|short|value|word|long|int|quad|[su]leb128)\s[^#\n]*", re.M)

# Writes a program's code as it is at exit, each byte at the offset of its address in the file.
DUMPER = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>
static int dump(struct dl_phdr_info *program, size_t size, void *file) {
    for (const Elf64_Phdr *p = program->dlpi_phdr; p < program->dlpi_phdr + program->dlpi_phnum;
         p++)
        if (p->p_type == PT_LOAD && p->p_flags & PF_X &&
            pwrite(*(int *)file, (char *)program->dlpi_addr + p->p_vaddr, p->p_memsz,
                   p->p_vaddr) != p->p_memsz)
            abort();
    return 1;
}
__attribute__((destructor)) static void at_exit(void) {
    int file = creat(getenv("DUMP"), 0600);
    dl_iterate_phdr(dump, &file);
}
"""


def built(build):
    return sqlite(build) if build in SQLITE_BUILDS else cxx(build)


def labels_in(lines):
    return {label for line in lines for label in LABEL.findall(line)}


def landing_pads(assembly):
    """A call site is a start, a length, a landing pad and an action. Control reaches the third."""
    for table in CALL_SITES.findall(assembly):
        fields = DATA.findall(table)
        assert len(fields) % 4 == 0, table
        yield from fields[2::4]


@functools.cache
def ways_in(build):
    """Return, for each kind of reference, the addresses in code that it leads to."""
    assembly = built(build).assembly.read_text()
    table = symbols(built(build).with_labels)
    by_name = {symbol.name: symbol for symbol in table}
    code = instructions(built(build).program)

    def addresses(lines):
        return {by_name[label].address for label in labels_in(lines) if by_name[label].is_code}

    return {
        "symbol": {each.address for each in table if each.is_code and not LABEL.match(each.name)},
        "operand": addresses(INSTRUCTION.findall(assembly)),
        "table entry": addresses(DATA.findall(CALL_SITES.sub("", assembly))),
        "landing pad": addresses(landing_pads(assembly)),
        "return address": {step.end for step in code if step.is_call},
        "branch target": {step.target for step in code if step.target},
    }


def patches_of(weft, program):
    patches = [range(int(patch["address"], 16), int(patch["address"], 16) + patch["size"])
               for patch in weft.json("list", "--patches", program)["patches"]]
    assert all(first.stop <= second.start for first, second in zip(patches, patches[1:]))
    return patches


def covered(build, patches):
    """Return each way in that a patch overwrites, other than with its first byte."""
    inside = {address: patch for patch in patches for address in patch[1:]}
    return [(kind, address, inside[address]) for kind, addresses in ways_in(build).items()
            for address in sorted(addresses & inside.keys())]


def describe(build, faults):
    functions = sorted((symbol.address, symbol.name) for symbol in symbols(built(build).program))
    return "\n".join(
        f"{kind} {address:#x} in {functions[bisect.bisect(functions, (address + 1,)) - 1][1]} "
        f"is inside the patch of {len(patch)} bytes at {patch.start:#x}"
        for kind, address, patch in faults)


@pytest.mark.parametrize("stripped", [False, True], ids=["symbols", "stripped"])
@pytest.mark.parametrize("build", [*SQLITE_BUILDS, *CXX_BUILDS])
def test_no_patch_covers_a_way_in(weft, build, stripped):
    program = built(build).program
    assert not any(LABEL.match(symbol.name) for symbol in symbols(program))
    if stripped:
        run(["strip", program, "-o", weft.folder / "stripped"])
        program = weft.folder / "stripped"

    patches = patches_of(weft, program)

    # A planner that patched little would pass with ease.
    assert len(patches) >= len(weft.json("list", program)["functions"]) > 200
    faults = covered(build, patches)
    assert not faults, describe(build, faults)


@pytest.mark.parametrize("build", ["gcc-O2", "clang-O2", *CXX_BUILDS])
def test_wider_patches_would_cover_every_kind_of_way_in(weft, build):
    wider = [range(patch.start - 16, patch.stop + 16)
             for patch in patches_of(weft, built(build).program)]

    kinds = {kind for kind, _, _ in covered(build, wider)}

    assert kinds == ways_in(build).keys() - ({"landing pad"} if build in SQLITE_BUILDS else set())


@pytest.mark.parametrize("build", ["gcc-O2", "clang-O0-fixed"])
def test_a_recording_overwrites_the_listed_patches_and_nothing_else(weft, build):
    program = built(build).program
    dumper = weft.compile(DUMPER, "gcc", ["-shared", "-fPIC"], name="dumper.so")
    command = ["env", f"LD_PRELOAD={dumper}", program, 10]
    run(command, env={"DUMP": str(weft.folder / "untraced")})

    weft.record(*command, env={"DUMP": str(weft.folder / "traced")})

    before, after = ((weft.folder / name).read_bytes() for name in ("untraced", "traced"))
    changed = {address for address, (old, new) in enumerate(zip(before, after, strict=True))
               if old != new}
    patches = patches_of(weft, program)
    assert len(changed) > 1000
    assert [hex(address) for address in sorted(changed.difference(*patches))] == []
    assert [hex(patch.start) for patch in patches if changed.isdisjoint(patch)] == []


@pytest.mark.parametrize("build", CXX_BUILDS)
def test_the_cxx_program_gives_the_same_result_when_traced(weft, build):
    program = cxx(build).program

    assert weft.record(program).stdout == run([program]).stdout

    interpreters = [count for name, count in weft.calls().items() if "interpret<" in name]
    assert interpreters == [100] * 24
