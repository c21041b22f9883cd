"""The little that the generator needs of an ELF file."""
import struct
from dataclasses import dataclass
from pathlib import Path

PT_LOAD, PT_NOTE = 1, 4
PF_X = 1
NT_GNU_BUILD_ID = 3


@dataclass(frozen=True)
class Segment:
    kind: int
    flags: int
    offset: int
    address: int
    size: int  # in the file


def segments(path: Path) -> list[Segment]:
    """Return none for a file that is absent, or is not ELF."""
    if not path.is_file():
        return []
    with path.open("rb") as file:
        header = file.read(64)
        if not header.startswith(b"\x7fELF\2\1"):
            return []
        start, size, count = struct.unpack_from("<Q14xHH", header, 32)
        file.seek(start)
        return [Segment(*struct.unpack_from("<IIQQ8xQ", file.read(size))) for _ in range(count)]


def build_id_in(notes: bytes) -> bytes | None:
    while len(notes) >= 12:
        name_size, size, kind = struct.unpack_from("<III", notes)
        start = 12 + name_size + -name_size % 4
        if kind == NT_GNU_BUILD_ID and notes[12:12 + name_size] == b"GNU\0":
            return notes[start:start + size]
        notes = notes[start + size + -size % 4:]
    return None


def build_id(path: Path) -> bytes | None:
    for segment in segments(path):
        if segment.kind == PT_NOTE:
            with path.open("rb") as file:
                file.seek(segment.offset)
                if found := build_id_in(file.read(segment.size)):
                    return found
    return None
