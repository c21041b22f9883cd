"""What the plugin leaves in a folder: the streams, their truth, and a journal of what happened."""
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from bench.pt import elf
from bench.pt.options import Options, Timing

PAGE = 4096

Addresses: TypeAlias = "array[int]"


def address_hash(addresses: Iterable[int]) -> int:
    """From 0, `hash = (hash ^ address) * 0x100000001b3` in 64 bits."""
    value = 0
    for address in addresses:
        value = (value ^ address) * 0x100000001b3 % 2**64
    return value


@dataclass(frozen=True)
class Entry:
    """A line of the journal."""

    tsc: int
    kind: str
    numbers: tuple[int, ...]
    path: str


@dataclass(frozen=True)
class Mapping:
    tsc: int
    address: int
    size: int
    offset: int
    path: str
    positions: tuple[int, ...] = ()  # how many of each stream's instructions come before it


@dataclass(frozen=True)
class Turn:
    """A thread ran the instructions from `start` to before `end` of a stream."""

    tsc: int
    tid: int
    stream: int
    start: int
    end: int


@dataclass(frozen=True)
class Overflow:
    position: int  # how many of the stream's instructions come before it
    lost: int


@dataclass
class Stream:
    path: Path  # of the bare packets
    truth: Path  # of the addresses, in 8 bytes each, without those that overflows lost
    cpu: int  # or -1
    tid: int  # or -1
    count: int = 0  # of the addresses, even if they were not kept
    hash: int = 0  # their address_hash
    overflows: list[Overflow] = field(default_factory=list)

    def addresses(self) -> Addresses:
        return array("Q", self.truth.read_bytes())


def parse_entry(line: str) -> Entry:
    head, slash, path = line.partition("/")
    tsc, kind, *numbers = head.split()
    return Entry(int(tsc), kind, tuple(map(int, numbers)), slash + path)


def code_mappings(tsc: int, address: int, offset: int, path: str) -> list[Mapping]:
    """Return what the kernel would map of a file whose byte at `offset` is at `address`."""
    loaded = [each for each in elf.segments(Path(path)) if each.kind == elf.PT_LOAD]
    home = [each for each in loaded if each.offset - each.offset % PAGE <= offset][-1]
    bias = address - (home.address + offset - home.offset)
    return [Mapping(tsc, bias + each.address - each.offset % PAGE,
                    -(-(each.size + each.offset % PAGE) // PAGE) * PAGE,
                    each.offset - each.offset % PAGE, path)
            for each in loaded if each.flags & elf.PF_X]


class Recording:
    """Streams are in the order of their first use, and threads in that of their first turn."""

    def __init__(self, folder: Path, options: Options) -> None:
        self.folder = folder
        self.options = options
        self.timing = Timing(options.mtc_period)
        self.perf_data = folder / "perf.data"
        self.journal = [parse_entry(line) for line in (folder / "journal").read_text().splitlines()]
        self.streams: list[Stream] = []
        self.tids: list[int] = []
        self.mappings: list[Mapping] = []
        self.turns: list[Turn] = []
        if not self.journal or self.journal[-1].kind != "end":
            raise RuntimeError(f"the trace in {folder} did not reach its end")
        for entry in self.journal:
            self.take(entry)

    def take(self, entry: Entry) -> None:
        match entry.kind, entry.numbers:
            case "stream", (index, cpu, tid):
                self.streams.append(Stream(self.folder / f"stream.{index}",
                                           self.folder / f"truth.{index}", cpu, tid))
            case "total", (index, count, value):
                self.streams[index].count, self.streams[index].hash = count, value
            case "overflow", (index, position, lost):
                self.streams[index].overflows.append(Overflow(position, lost))
            case "thread", (tid, _):
                self.tids.append(tid)
            case "in", (index, tid, _, position):
                self.turns.append(Turn(entry.tsc, tid, index, position, position))
            case "out", (index, tid, _, position):
                turn, self.streams[index].count = self.turns.pop(), position
                self.turns.append(Turn(turn.tsc, tid, index, turn.start, position))
            case "image", (address, offset):
                found = code_mappings(entry.tsc, address, offset, entry.path)
                self.mappings += [each for each in found if each not in self.mappings]
            case "map", (position, address, size, offset):
                self.streams[self.turns[-1].stream].count = position
                self.mappings.append(Mapping(entry.tsc, address, size + -size % PAGE, offset,
                                             entry.path, tuple(s.count for s in self.streams)))

    @property
    def pid(self) -> int:
        return self.tids[0]

    @property
    def count(self) -> int:
        """The number of instructions in all streams."""
        return sum(stream.count for stream in self.streams)

    @property
    def size(self) -> int:
        """The bytes of all streams."""
        return sum(stream.path.stat().st_size for stream in self.streams)

    @property
    def output(self) -> str:
        """What the program wrote to stdout."""
        return (self.folder / "stdout").read_text()

    def addresses_by_thread(self) -> dict[int, Addresses]:
        streams = [stream.addresses() for stream in self.streams]
        threads = {turn.tid: array("Q") for turn in self.turns}
        for turn in self.turns:
            threads[turn.tid] += streams[turn.stream][turn.start:turn.end]
        return threads
