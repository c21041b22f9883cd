"""What nm and objdump say of a program."""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(?:(?:bnd|notrack|addr32) )*(.*)$", re.M)
DIRECT_BRANCH = re.compile(r"(?:j\w+|call\w*) +([0-9a-f]+)\b")


@dataclass(frozen=True)
class Symbol:
    name: str
    address: int
    size: int
    is_code: bool


@dataclass(frozen=True)
class Instruction:
    address: int
    end: int
    is_call: bool
    target: int | None  # of a direct call or jump


def symbols(program: Path, *options: str) -> list[Symbol]:
    text = subprocess.check_output(
        ["nm", "--quiet", "--defined-only", "--format=posix", *options, program], text=True)
    return [Symbol(name, int(address, 16), int(size[0], 16) if size else 0, kind in "tTW")
            for name, kind, address, *size in map(str.split, text.splitlines())]


def instructions(program: Path) -> list[Instruction]:
    listing = subprocess.check_output(["objdump", "-d", "--insn-width=15", program], text=True)
    found = []
    for digits, code, text in INSTRUCTION.findall(listing):
        address, branch = int(digits, 16), DIRECT_BRANCH.match(text)
        found.append(Instruction(address, address + len(code.split()), text.startswith("call"),
                                 int(branch[1], 16) if branch else None))
    return found
