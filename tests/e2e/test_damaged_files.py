"""A damaged ELF file is refused or runs wholly unpatched. It is never patched wrongly."""
import os
import random
import re
import struct

import pytest

from harness import run
from programs import snippet

LIBRARY = """
static volatile int calls;
__attribute__((noinline)) static int inner(int n) { return n + calls++; }
int outer(int n) { return inner(n) + inner(n); }
"""
PROGRAM = """
int outer(int);
int main(void) { work(); printf("ran %d\\n", outer(20)); return 0; }
"""
RAN = "ran 41\n"
KIND = "xray"
CHOICE = ["-F", "*@program", "-F", "*@libsum"]
PT_LOAD = 1
ROUNDS = int(os.environ.get("WEFT_DAMAGE_ROUNDS", 10))


class Elf:
    """A file's bytes, and where its headers' fields lie."""

    def __init__(self, path):
        self.bytes = bytearray(path.read_bytes())
        segments, self.section_table = struct.unpack_from("<QQ", self.bytes, 32)
        segment_count, _, section_count, names = struct.unpack_from("<4H", self.bytes, 56)
        self.segments = [segments + 56 * i for i in range(segment_count)]
        headers = [self.section_table + 64 * i for i in range(section_count)]
        text = self.bytes[self.get(headers[names] + 24):]
        self.sections = {text[self.get(at, "I"):].split(b"\0", 1)[0].decode(): at
                         for at in headers}

    def get(self, at, kind="Q"):
        return struct.unpack_from("<" + kind, self.bytes, at)[0]

    def put(self, at, value, kind="Q"):
        struct.pack_into("<" + kind, self.bytes, at, value)

    def segment(self, kind, index=0):
        return [at for at in self.segments if self.get(at, "I") == kind][index]

    def extent(self, section):
        start = self.get(self.sections[section] + 24)
        return range(start, start + self.get(self.sections[section] + 32))

    def cut(self, size):
        del self.bytes[size:]

    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(self.bytes)
        path.chmod(0o755)
        return path


def overlap_code(elf):
    elf.put(elf.sections[".init"] + 32, elf.get(elf.sections[".text"] + 16) + 16
            - elf.get(elf.sections[".init"] + 16))


# The kernel and the loader do not notice these.
UNNOTICED = {
    "last byte missing": (lambda elf: elf.cut(-1), "cut short"),
    "cut in the symbols": (lambda elf: elf.cut(elf.extent(".symtab")[8]), "cut short"),
    "sections past the end": (lambda elf: elf.put(40, 1 << 40), "cut short"),
    "too many sections": (lambda elf: elf.put(60, 0xfe00, "H"), "cut short"),
    "section header size": (lambda elf: elf.put(58, 7, "H"), "wrong size"),
    "huge section": (lambda elf: elf.put(elf.sections[".symtab"] + 32, 1 << 62), "cut short"),
    "overlapping code": (overlap_code, "overlap"),
    "unwind record too long": (lambda elf: elf.put(elf.extent(".eh_frame")[0], 1 << 30, "I"),
                               "unwind|eh_frame"),
}

# These the kernel refuses, or the program would die of.
FATAL = {
    "cut in the header": lambda elf: elf.cut(30),
    "cut in the segment table": lambda elf: elf.cut(100),
    "cut in the code": lambda elf: elf.cut(elf.extent(".text")[8]),
    "cut in the data": lambda elf: elf.cut(elf.extent(".dynamic")[8]),
    "another CPU": lambda elf: elf.put(18, 0xfeed, "H"),
    "an object file": lambda elf: elf.put(16, 1, "H"),
    "segment header size": lambda elf: elf.put(54, 7, "H"),
    "no segments": lambda elf: elf.put(56, 0, "H"),
    "segments past the end": lambda elf: elf.put(32, 1 << 40),
    "segment larger than its memory": lambda elf: elf.put(elf.segment(PT_LOAD) + 40, 1),
    "impossible address": lambda elf: elf.put(elf.segment(PT_LOAD, -1) + 16, 1 << 62),
    "endless interpreter": lambda elf: elf.put(elf.extent(".interp")[-1], 65, "B"),
}


@pytest.fixture(scope="module")
def built(module_weft):
    library = module_weft.compile(LIBRARY, KIND, ["-shared", "-fPIC"], name="libsum.so")
    flags = ["-L.", "-lsum", "-Wl,-rpath,$ORIGIN"]
    return snippet(module_weft, PROGRAM, KIND, flags=flags), library


def install(weft, built, name, damage):
    """Copy the program and its library to weft's folder, damaging the one called `name`."""
    for file in built:
        elf = Elf(file)
        if file.name == name:
            damage(elf)
        elf.save(weft.folder / file.name)
    return weft.folder / "program"


def check_refused(weft, program):
    """Return what weft said."""
    weft.trace.write_text("an older trace")
    result = weft.record(program, status=125)
    assert result.stdout == "" and weft.trace.read_text() == "an older trace"
    assert str(program) in result.stderr and len(result.stderr.splitlines()) == 2
    return result.stderr


@pytest.mark.parametrize("kind", [*UNNOTICED, *FATAL])
def test_a_damaged_command_is_refused(weft, built, kind):
    damage, cause = UNNOTICED.get(kind) or (FATAL[kind], "cut short|malformed|CPU|neither")
    assert re.search(cause, check_refused(weft, install(weft, built, "program", damage)))


@pytest.mark.parametrize("name, intact", [("program", None), ("libsum.so", "program")])
@pytest.mark.parametrize("kind", UNNOTICED)
def test_a_damaged_file_met_later_runs_unpatched(weft, built, kind, name, intact):
    damage, cause = UNNOTICED[kind]
    program = install(weft, built, name, damage)
    assert weft.record("sh", "-c", f"{program}; echo $?", options=CHOICE).stdout == RAN + "0\n"
    assert {row["module"] for row in weft.report()} == {intact} - {None}
    gap, = weft.info()["gaps"]
    assert name in gap["reason"] and re.search(cause, gap["reason"])


@pytest.mark.parametrize("kind", FATAL)
def test_a_program_that_cannot_run_fails_later_as_it_does_untraced(weft, built, kind):
    command = ["sh", "-c", f"ulimit -c 0; {install(weft, built, 'program', FATAL[kind])}; echo $?"]
    untraced = run(command, cwd=weft.folder, text=False).stdout
    assert weft.record(*command, options=CHOICE, text=False).stdout == untraced
    assert weft.calls() == {}


def scramble(elf, part, chance):
    place = range(elf.section_table, len(elf.bytes)) if part == "headers" else elf.extent(part)
    for at in chance.sample(place, chance.randint(1, 4)):
        elf.bytes[at] = (elf.bytes[at] + chance.choice([-2, -1, 1, 2, 3, 16, 128])) % 256


@pytest.mark.parametrize("stripped", [False, True], ids=["symbols", "stripped"])
@pytest.mark.parametrize("part", ["headers", ".eh_frame", ".eh_frame_hdr", ".shstrtab", ".symtab"])
def test_random_damage_that_the_loader_ignores_never_changes_a_result(weft, built, part, stripped):
    files = [Elf(file).save(weft.folder / f"whole/{file.name}") for file in built]
    if stripped:
        run(["strip", "--keep-symbol=main", "--keep-symbol=outer", *files])
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        program = install(weft, files, chance.choice(files).name,
                          lambda elf: scramble(elf, part, chance))
        result = weft.record(program, options=CHOICE, status=None)
        assert (result.returncode, result.stdout) in [(0, RAN), (125, "")], f"seed {seed}"
